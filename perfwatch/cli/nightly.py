from typing import TYPE_CHECKING, Any

import click

from perfwatch.cli.history import place_options
from perfwatch.cli.options import Outputs, emit, measuring_options, output_options
from perfwatch.cli.publish import say
from perfwatch.errors import PerfwatchError

if TYPE_CHECKING:
    from perfwatch.workflows.history.place import HistoryPlace


@click.command("nightly")
@measuring_options
@place_options
@click.option("--bisect", is_flag=True, help="After a regression, look for the commit to blame.")
@click.option("--issue", is_flag=True, help="Keep a GitHub issue open while nights fail.")
@click.option("--accept", metavar="REASON", help="Measure nothing, and make HEAD the new anchor.")
@output_options
def command(
    place: "HistoryPlace",
    bisect: bool,
    issue: bool,
    accept: str | None,
    outputs: Outputs,
    **given: Any,
) -> int:
    """Measure HEAD against earlier nights, and record it.

    HEAD is compared with the last recorded commit and with a fixed anchor, which catches slow
    creep. The first night sets the anchor, and only --accept moves it.
    """
    from perfwatch.cli.progress import show_progress
    from perfwatch.forges.github import GitHub
    from perfwatch.workflows.ci.night import failed_night
    from perfwatch.workflows.nightly.followup import keep_issue
    from perfwatch.workflows.nightly.run import accept_level, run_nightly
    from perfwatch.workflows.shared.project import Options, open_project

    options = Options(**given)
    if accept is not None:
        if bisect or issue or outputs != Outputs():
            raise click.UsageError("--accept measures nothing, so it has no report to give.")
        say(accept_level(open_project(".", options), place, accept))
        return 0
    github = GitHub.from_environment() if issue else None
    try:
        project = open_project(".", options)
        with show_progress() as progress:
            night = run_nightly(project, place, bisect=bisect, progress=progress)
    except (PerfwatchError, OSError) as error:
        if github is None:
            raise
        night = failed_night(error, options)
    return emit(keep_issue(github, night, options, place) if github else night, outputs)
