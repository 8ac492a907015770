"""A CI job's night. It pushes its record, and whatever goes wrong becomes a result."""

from dataclasses import replace
from pathlib import Path

from perfwatch.checkout.repository import Repository
from perfwatch.errors import ConfigError, PerfwatchError
from perfwatch.forges.job import CiJob, Event, Forge
from perfwatch.model.history import Overview
from perfwatch.model.nightly import NightResult
from perfwatch.workflows.ci.action import could_not_check
from perfwatch.workflows.history.archive import read_overview
from perfwatch.workflows.history.place import HistoryPlace
from perfwatch.workflows.nightly.run import run_nightly
from perfwatch.workflows.shared.lab import Progress
from perfwatch.workflows.shared.origin import origin_url
from perfwatch.workflows.shared.project import Options, open_project

_RECORDED_EVENTS = (Event.SCHEDULE, Event.MANUAL, Event.PUSH)


def is_night(job: CiJob, asked: bool | None, options: Options, *, compares: bool) -> bool:
    """`compares` is true if the job names its own baseline, or results to publish."""
    usual = job.event is Event.SCHEDULE and not compares
    if not (usual if asked is None else asked):
        return False
    if job.event not in _RECORDED_EVENTS:
        raise ConfigError(
            f"A night records its commit for good, which does not suit {job.event_name!r}. "
            "Run it on schedule, workflow_dispatch or push."
        )
    if compares or options.shard:
        raise ConfigError(
            "A night takes neither `base`, `results` nor `shard`. To split one, give each job "
            "its own `only`."
        )
    if options.command:
        # `perfwatch nightly --accept` could never name such a benchmark.
        raise ConfigError("A night takes no `command`. Put the benchmark in a config file.")
    return True


def nightly_job(
    forge: Forge, options: Options, place: HistoryPlace, bisect: bool, progress: Progress
) -> NightResult:
    try:
        project = open_project(".", options)
        place = replace(place, token=forge.git_token(origin_url(project.repository)))
        night = run_nightly(project, place, bisect=bisect, progress=progress)
        pages = {"source_pages": forge.job.source_pages, "manual_pages": forge.job.manual_pages}
        return night.model_copy(update=pages)
    except (PerfwatchError, OSError) as error:
        return failed_night(error, options, forge.job)


def whole_history(forge: Forge, place: HistoryPlace) -> Overview:
    repository = Repository.containing(Path.cwd())
    place = replace(place, token=forge.git_token(origin_url(repository)))
    return read_overview(place.open(repository, writing=False))


def failed_night(error: Exception, options: Options, job: CiJob | None = None) -> NightResult:
    """So that the issue tells of a night that could not start, as when HEAD does not build."""
    return NightResult(**dict(could_not_check(error, job or CiJob(Event.OTHER), options)))
