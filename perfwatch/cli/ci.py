"""The entry point of action.yml and of the GitLab job. Each flag is also PERFWATCH_INPUT_NAME."""

import os
import sys
import tempfile
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perfwatch.cli.check import choosing_options
from perfwatch.cli.options import Outputs, emit, measuring_options
from perfwatch.cli.publish import comment_options, say
from perfwatch.errors import PerfwatchError

if TYPE_CHECKING:
    from perfwatch.forges.job import Forge
    from perfwatch.workflows.history.place import HistoryPlace
    from perfwatch.workflows.shared.project import Options

_PREFIX = "PERFWATCH_INPUT"


class _Lines(click.types.StringParamType):
    """One value a line, since names and paths may hold spaces."""

    def split_envvar_value(self, rv: str) -> list[str]:
        return [line.strip() for line in rv.splitlines() if line.strip()]


class _FromInputs(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.auto_envvar_prefix = _PREFIX
        for parameter in self.params:
            if parameter.multiple:
                parameter.type = _Lines()
        try:
            rest = super().parse_args(ctx, args)
        except click.UsageError as error:
            _tell_runner(error.format_message())
            raise
        # A benchmark may run perfwatch itself.
        for name in [name for name in os.environ if name.startswith(_PREFIX)]:
            del os.environ[name]
        return rest


@click.command("ci", cls=_FromInputs, hidden=True)
@click.option("--base", metavar="COMMIT", help="The baseline, in place of the event's.")
@measuring_options
@click.option("--command", metavar="LINE", help="Time this in place of the config's benchmarks.")
@choosing_options
@click.option("--results", multiple=True, metavar="PATH", help="Publish these; measure nothing.")
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the reports. [default: a new temporary one]",
)
@click.option("--html", is_flag=True, help="Also draw the report, and a night's dashboard.")
@click.option(
    "--nightly", type=bool, help="Do a night's work, and push it. [default: on a schedule]"
)
@click.option("--history-branch", metavar="NAME", help="A night's data branch.")
@click.option("--bisect", type=bool, default=True, help="Let a night look for the commit to blame.")
@click.option("--issue", type=bool, default=True, help="Keep a GitHub issue while nights fail.")
@comment_options
@click.option("--token-stdin", is_flag=True, help="Read the token from standard input.")
def command(**inputs: Any) -> int:
    """Do a CI job's whole work: choose the baseline, measure, and publish."""
    from perfwatch.forges.detect import detect_forge

    token = _take_token() if inputs["token_stdin"] else None
    try:
        return _run(detect_forge(token, inputs["author"]), inputs)
    except PerfwatchError as error:
        _tell_runner(str(error))
        raise


def _tell_runner(error: str) -> None:
    """Later steps read the outputs, even where there is no result."""
    from perfwatch.forges import workflow_commands
    from perfwatch.report.annotations import annotation
    from perfwatch.report.escape import block

    workflow_commands.set_outputs({"verdict": "error", "passed": "false"})
    workflow_commands.add_summary(f"### ❌ perfwatch could not check\n\n{block(error)}")
    workflow_commands.send_commands([annotation("error", error)])


def _take_token() -> str | None:
    """A benchmark can read the environment and the open files of every process above it."""
    token = sys.stdin.read().strip()
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    return token or None


def _run(forge: "Forge", inputs: dict[str, Any]) -> int:
    from perfwatch.cli.progress import show_progress
    from perfwatch.forges import workflow_commands
    from perfwatch.workflows.ci import action
    from perfwatch.workflows.ci.night import is_night
    from perfwatch.workflows.ci.publish import in_job, publish

    if not inputs["results"]:
        action.refuse_privileged(forge.job)
    options = _options(inputs)
    folder = inputs["output"] or tempfile.mkdtemp(prefix="perfwatch-", dir=os.getenv("RUNNER_TEMP"))
    stem = Path(folder, action.result_name(options))
    suffixes = {"json": ".json", "markdown": ".md"} | ({"html": ".html"} if inputs["html"] else {})
    outputs = Outputs({name: stem.with_suffix(suffix) for name, suffix in suffixes.items()})
    outputs.verify()
    compares = bool(inputs["base"] or inputs["results"])
    if is_night(forge.job, inputs["nightly"], options, compares=compares):
        return _run_night(forge, options, outputs, inputs)
    with workflow_commands.commands_ignored():
        if inputs["results"]:
            result = action.gather_job(forge, options, inputs["results"])
        else:
            with show_progress() as progress:
                result = action.check_job(forge, options, inputs["base"], progress)
        result = in_job(result, forge, inputs["accept_label"])
        status = emit(result, outputs)
    action.set_outputs(result, **outputs.files)
    # A cancelled run has usually been replaced by a newer one, and a shard is not the verdict.
    silent = result.interrupted or options.shard
    say(publish(result, forge, "never" if silent else inputs["comment"]))
    # The run that measured a fork is the gate.
    return 0 if forge.job.foreign_results else status


def _run_night(forge: "Forge", options: "Options", outputs: Outputs, inputs: dict[str, Any]) -> int:
    from perfwatch.cli.progress import show_progress
    from perfwatch.forges import workflow_commands
    from perfwatch.report.annotations import annotations
    from perfwatch.report.nightly import render_night_within
    from perfwatch.workflows.ci.action import set_outputs
    from perfwatch.workflows.ci.night import nightly_job
    from perfwatch.workflows.history.place import HistoryPlace
    from perfwatch.workflows.nightly.followup import keep_issue

    place = HistoryPlace(branch=inputs["history_branch"], push=True)
    github = forge.issues() if inputs["issue"] else None
    with workflow_commands.commands_ignored():
        with show_progress() as progress:
            night = nightly_job(forge, options, place, inputs["bisect"], progress)
        night = keep_issue(github, night, options, place) if github else night
        status = emit(night, outputs)
        page = outputs.files.get("html")
        dashboard = _dashboard(forge, place, page.with_name("dashboard")) if page else None
    set_outputs(night, dashboard=dashboard, **outputs.files)
    workflow_commands.add_summary(render_night_within(night, workflow_commands.MAX_SUMMARY_BYTES))
    workflow_commands.send_commands(annotations(night))
    return status


def _dashboard(forge: "Forge", place: "HistoryPlace", folder: Path) -> Path | None:
    """A page that cannot be drawn does not change the night's verdict."""
    from perfwatch.files import write_text
    from perfwatch.report.html import render_dashboard
    from perfwatch.workflows.ci.night import whole_history

    try:
        write_text(folder / "index.html", render_dashboard(whole_history(forge, place)))
    except PerfwatchError as error:
        say(f"The dashboard was not drawn. {error}")
        return None
    return folder


def _options(inputs: dict[str, Any]) -> "Options":
    from perfwatch.workflows.shared.project import Options

    given = {field.name: inputs.get(field.name, field.default) for field in fields(Options)}
    given["command"] = inputs["command"] and [inputs["command"].strip()]
    return Options(**given)
