"""A CI job's check: the event gives the commits, and whatever goes wrong becomes a result."""

import glob
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from perfwatch.checkout.repository import Repository
from perfwatch.config.load import CONFIG_NAMES, find_config
from perfwatch.errors import CheckoutError, ConfigError, InputError, PerfwatchError
from perfwatch.forges import workflow_commands
from perfwatch.forges.job import CiJob, Event, Forge
from perfwatch.model.result import ExitStatus, Result, Side, worst
from perfwatch.workflows.check import run_check
from perfwatch.workflows.ci.author import for_author, merged_tip
from perfwatch.workflows.ci.baseline import choose_baseline
from perfwatch.workflows.ci.publish import gather
from perfwatch.workflows.shared.lab import Progress
from perfwatch.workflows.shared.origin import authenticated, origin_url
from perfwatch.workflows.shared.project import Options, open_project
from perfwatch.workflows.shared.trailers import read_trailers


def refuse_privileged(job: CiJob) -> None:
    if job.event is Event.PRIVILEGED:
        raise ConfigError(
            f"perfwatch measures nothing under {job.event_name}, where a pull request's code "
            "would get this repository's secrets. Measure on pull_request, and for forks "
            "publish the `results` from a second workflow on workflow_run."
        )


def check_job(forge: Forge, options: Options, base: str | None, progress: Progress) -> Result:
    """The checked-out commit against the event's baseline."""
    try:
        project = open_project(".", options)
        # Only fetching commits gets the token. No git that runs beside a build has it.
        token = forge.git_token(origin_url(project.repository))
        trusted = authenticated(project.repository, token)
        baseline, candidate = choose_baseline(trusted, forge.job, base), trusted.resolve("HEAD")
        # The check reads them again, from what is then in the clone.
        read_trailers(trusted, baseline, candidate, fetch=True)
        tip = merged_tip(trusted, forge.job)
        result = run_check(project, baseline, candidate, progress)
        # The verdict is in, and a branch that cannot be read may not lose it.
        with suppress(CheckoutError):
            result = for_author(result, project, forge.job, tip)
        return result
    except (PerfwatchError, OSError) as error:
        return could_not_check(error, forge.job, options)


def gather_job(forge: Forge, options: Options, patterns: Sequence[str]) -> Result:
    """The results that other jobs measured. Each pattern is a file, a folder or a glob."""
    try:
        return gather([path for pattern in patterns for path in _result_files(pattern)], forge)
    except InputError as error:
        # Nothing in a foreign file may cause a comment until the file has proved valid.
        if forge.job.foreign_results:
            raise
        return could_not_check(error, forge.job, options)


def result_name(options: Options) -> str:
    """Distinct for each shard, so that all can be downloaded into one folder."""
    shard = "".join(each if each.isalnum() else "-" for each in options.shard or "")
    return f"result-{shard}" if shard else "result"


def set_outputs(result: Result, **paths: Path | None) -> None:
    """Called before commenting, so that a job which is cancelled there still has them."""
    checked = result.exit_status in (ExitStatus.PASSED, ExitStatus.FAILED)
    verdicts = [benchmark.verdict for benchmark in result.benchmarks]
    workflow_commands.set_outputs(
        {
            "verdict": (worst(verdicts) if verdicts else "") if checked else "error",
            "passed": str(result.passed).lower(),
            **{name: str(path.resolve()) for name, path in paths.items() if path},
        }
    )


def _result_files(pattern: str) -> list[Path]:
    if os.path.isdir(pattern):
        found = list(Path(pattern).rglob("*.json"))
    else:
        names = [pattern] if os.path.exists(pattern) else glob.glob(pattern, recursive=True)
        found = list(map(Path, names))
    if not found:
        raise InputError(f"There is no result in {pattern}. See whether the measuring jobs ran.")
    return sorted(found)


def could_not_check(error: Exception, job: CiJob, options: Options) -> Result:
    """It replaces an earlier push's comment, which may say "passed"."""
    return Result(
        baseline=Side(label="the baseline"),
        candidate=Side(commit=job.commit) if job.commit else Side(label="the checkout"),
        benchmarks=(),
        errors=(str(error),),
        config=None if options.command else _config_path(options),
    )


def _config_path(options: Options) -> str:
    """As `open_project` would have named it, had it got that far."""
    with suppress(PerfwatchError, ValueError):
        start = Path.cwd().resolve()
        root = Repository.containing(start).root
        path = Path(options.config) if options.config else find_config(start, root)
        return path.resolve().relative_to(root).as_posix()
    return Path(options.config or CONFIG_NAMES[0]).as_posix()
