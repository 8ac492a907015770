"""The key `format`, for a harness that perfwatch calls and does not drive."""

from collections.abc import Sequence
from pathlib import Path

from perfwatch.adapters.reported.filters import narrowed
from perfwatch.adapters.reported.job import HarnessJob
from perfwatch.config.command import invocation
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Command
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.sources.driver import Driver
from perfwatch.measure.suite.adapter import Adapter
from perfwatch.model.series import Selector

# Where harnesses look when the command names no file.
_USUAL_FOLDERS = ("bench", "benches", "benchmarks")


class ReportedAdapter(Adapter):
    key = "format"

    @property
    def own_paths(self) -> tuple[str, ...]:
        return _USUAL_FOLDERS

    @property
    def why_unsplittable(self) -> str | None:
        command = Command(invocation(self.command, {}).argv, Path(), {}, Path())
        if narrowed(str(self.format), command, [Selector("case")], []) is None:
            return "perfwatch cannot make its command run only some of its cases"
        return None

    def open(self, plan: Plan, runner: Runner, changed: Sequence[str]) -> Driver:
        names = (name for name in plan.tasks if plan.selection.may_take_under(f"{name}/"))
        return Driver(runner, (HarnessJob(plan, name, runner, changed) for name in names))
