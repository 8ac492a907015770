from pathlib import Path

import click

from perfwatch.cli.options import FILE, combined
from perfwatch.report.escape import lines, log_safe

comment_options = combined(
    click.option(
        "--comment",
        type=click.Choice(["always", "on-problem", "never"]),
        default="always",
        show_default=True,
        help="When to comment. on-problem still updates an earlier comment.",
    ),
    click.option(
        "--accept-label",
        default="perfwatch:accept",
        show_default=True,
        metavar="LABEL",
        help="The label that lets a pull request pass with its regressions.",
    ),
    click.option(
        "--author",
        metavar="LOGIN",
        help="The account of a GitHub App's token. [default: github-actions[bot]]",
    ),
)


def say(message: str) -> None:
    click.echo(log_safe(lines(message)), err=True)


@click.command("publish")
@click.argument("results", nargs=-1, required=True, type=FILE, metavar="RESULT.json...")
@comment_options
@click.option(
    "--pull-request",
    type=click.IntRange(min=1),
    metavar="NUMBER",
    help="Where to comment. [default: the CI job's own]",
)
@click.option(
    "--exit-zero",
    is_flag=True,
    help="Exit with 0 whatever the verdict, if another job is the gate.",
)
def command(
    results: tuple[Path, ...],
    comment: str,
    accept_label: str,
    author: str | None,
    pull_request: int | None,
    exit_zero: bool,
) -> int:
    """Keep one comment on the pull request up to date, and exit as the check did.

    Several files are the shards of one check, and are merged. The token is GITHUB_TOKEN, or in
    GitLab CI, GITLAB_TOKEN. A failure to comment is a warning.
    """
    from perfwatch.forges.detect import detect_forge
    from perfwatch.report.headline import headline
    from perfwatch.workflows.ci.publish import gather, in_job, publish

    forge = detect_forge(author=author, number=pull_request)
    result = in_job(gather(results, forge), forge, accept_label)
    click.echo(headline(result))
    for error in result.errors:
        say(f"perfwatch: {error}")
    say(publish(result, forge, comment))
    return 0 if exit_zero or forge.job.foreign_results else result.exit_status
