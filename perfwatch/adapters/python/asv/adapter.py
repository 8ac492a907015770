"""The key `python`."""

from collections.abc import Iterable, Sequence

from perfwatch.adapters.python.adapter import PythonAdapter
from perfwatch.adapters.python.asv.suite import AsvSuite
from perfwatch.adapters.python.detect import find_suites
from perfwatch.config.values import TreePath
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.suite.source import SuiteSource
from perfwatch.measure.suite.survey import Proposal, Survey


class AsvAdapter(PythonAdapter):
    key = "python"
    takes_too = frozenset({"metrics", "better"})

    python: TreePath

    @property
    def own_paths(self) -> tuple[str, ...]:
        return (self.python,)

    @property
    def definition(self) -> list[object]:
        return [self.command, self.python, self.params, self.env]

    @classmethod
    def detect(cls, survey: Survey) -> Iterable[Proposal]:
        """pytest's suites too, since they share one build and one PYTHONPATH with these."""
        return find_suites(survey)

    def open(self, plan: Plan, runner: Runner, changed: Sequence[str]) -> SuiteSource:
        return SuiteSource(plan, AsvSuite(plan, runner, changed, self.python))
