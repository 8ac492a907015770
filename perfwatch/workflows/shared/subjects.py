"""Giving each planned benchmark the source of pairs that fits it."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from perfwatch.adapters.python.imports import OwnImports
from perfwatch.measure.coverage.reading import NotedSource
from perfwatch.measure.own_code.guard import OwnCode
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.process.site import Site
from perfwatch.measure.sources.driver import Driver
from perfwatch.measure.sources.numbers import NumberJob
from perfwatch.measure.sources.timed import command_jobs
from perfwatch.measure.suite.adapter import Adapter
from perfwatch.model.result import SideName
from perfwatch.model.sampling import PairSource, Subject

_RARE_RUNS_S = 3.0


@contextmanager
def open_subjects(
    plans: Sequence[Plan], sites: Mapping[SideName, Site], changed: Sequence[str], scratch: Path
) -> Iterator[list[Subject]]:
    """`changed` lists the paths that differ between the sides. On leaving, every process ends."""
    with ExitStack() as stack:
        runner = stack.enter_context(Runner(sites, scratch))
        imports = OwnImports(runner, changed)
        own_code = OwnCode(runner, changed, stack)
        subjects = []
        for plan in map(imports.protect, plans):
            paths = [each.path for each in plan.changes]
            source = NotedSource(_source(plan, runner, changed), sites["candidate"], paths)
            subject = Subject(
                plan.name,
                own_code.guard(source, plan),
                plan.benchmark.judge,
                plan.benchmark.min_pairs,
                plan.benchmark.epsilon,
                plan.benchmark.penalty,
                alpha_share=plan.selection.fraction,
                read=source.read,
                rare_runs_s=_RARE_RUNS_S if _is_plain_command(plan) else 0,
                accepts=plan.accepts,
            )
            subjects.append(subject)
        yield subjects


@contextmanager
def open_unguarded(
    sites: Mapping[SideName, Site], changed: Sequence[str], scratch: Path, plan: Plan
) -> Iterator[PairSource]:
    """For runs whose opens are watched, to which the guard would add its own."""
    with (
        tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as runs,
        Runner(sites, Path(runs)) as runner,
    ):
        yield _source(OwnImports(runner, changed).protect(plan), runner, changed)


def _is_plain_command(plan: Plan) -> bool:
    """Each of its runs does the work once. Suites and servers repeat it within a run."""
    return not (isinstance(plan.benchmark, Adapter) or plan.benchmark.serve)


def _source(plan: Plan, runner: Runner, changed: Sequence[str]) -> PairSource:
    if plan.stand_in:
        return plan.stand_in(plan, runner)
    if isinstance(plan.benchmark, Adapter):
        return plan.benchmark.open(plan, runner, changed)
    if plan.benchmark.serve:
        from perfwatch.measure.service.source import service_source

        return service_source(plan, runner)
    if plan.benchmark.format == "number":
        return Driver(runner, (NumberJob(plan, name) for name in plan.tasks))
    return Driver(runner, command_jobs(plan, runner.lane))
