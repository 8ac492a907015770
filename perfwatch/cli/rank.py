from pathlib import Path
from typing import Any

import click

from perfwatch.cli.options import FILE, Outputs, deliver, outputs_named


def _choice(*choices: str) -> click.Choice[str]:
    return click.Choice(choices, case_sensitive=False)


def _epsilons(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> list[float]:
    try:
        return [float(text) for text in texts]
    except ValueError as error:
        raise click.BadParameter(
            "write one number with a decimal point, and repeat the flag for several: "
            "--epsilon 0 --epsilon 0.5"
        ) from error


@click.command("rank", context_settings={"show_default": True})
@click.argument("files", nargs=-1, required=True, type=FILE, metavar="FILE...")
@click.option(
    "--method",
    type=_choice("sequential", "monte-carlo", "crs4eas"),
    default="sequential",
    help="A variant of pDSC (both are plain DSC at epsilon 0), or a chess rating.",
)
@click.option(
    "--test",
    type=_choice("ks", "ad"),
    default="ks",
    help="Kolmogorov-Smirnov or Anderson-Darling, for each pair of algorithms.",
)
@click.option("--alpha", default=0.05, help="Significance level.")
@click.option(
    "--epsilon",
    "epsilons",
    multiple=True,
    metavar="FLOAT",
    callback=_epsilons,
    help="Runs this close count as equal. Repeat it to see how the ranking moves. "
    "[default: 0, or 1e-7 for crs4eas]",
)
@click.option("--better", type=_choice("lower", "higher"), help="For tables. [default: lower]")
@click.option(
    "--omnibus",
    type=_choice("friedman", "iman-davenport"),
    default="friedman",
    help="The test over problems. Two algorithms get Wilcoxon's.",
)
@click.option("--control", metavar="NAME", help="Compare the rest with it. [default: the best]")
@click.option("--one-sided", is_flag=True, help="Test only whether --control is better.")
@click.option("--shuffles", default=1000, help="Monte-Carlo: orders of the runs to try.")
@click.option("--alpha-p", default=0.05, help="Monte-Carlo: share of shuffles that must reject.")
@click.option("--seed", default=0, help="Monte-Carlo: seed of the shuffles.")
@click.option("--allow-unequal-runs", is_flag=True, help="Pair as many runs as both sides have.")
@outputs_named("json", "markdown", "html")
def command(files: tuple[Path, ...], outputs: Outputs, **options: Any) -> int:
    """Rank several algorithms or versions.

    Each FILE is a table with the columns problem, algorithm and value, one run a row,
    or a result that perfwatch wrote with --json.
    """
    from perfwatch.report.html import render_ranks
    from perfwatch.report.ranking import dump_ranking, render_ranking, show_ranking
    from perfwatch.workflows.rank import rank

    outputs.spare(files)
    outcome = rank(files, **options)
    deliver(
        outcome,
        outputs,
        show_ranking,
        json=dump_ranking,
        markdown=render_ranking,
        html=render_ranks,
    )
    return 0
