"""The keys that all suites of Python have."""

from collections.abc import Sequence
from typing import ClassVar

from pydantic import Field

from perfwatch.adapters.python.profile import sample_function
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.profile.folded import Batches
from perfwatch.measure.suite.adapter import Adapter
from perfwatch.model.metric import ALLOCATIONS, RETAINED, TIME, Metric


class PythonAdapter(Adapter):
    takes_too: ClassVar[frozenset[str]] = frozenset({"metrics"})
    offered_metrics = (TIME, ALLOCATIONS, RETAINED)
    loads_own_code = can_sample = True

    interpreter: str = Field(default="python3", min_length=1)

    @property
    def program(self) -> tuple[str, ...]:
        return (self.interpreter,)

    @property
    def measured(self) -> tuple[Metric, ...]:
        """Beside another metric, `retained` is added only to a case that leaks."""
        return tuple(each for each in super().measured if each != RETAINED) or (RETAINED,)

    def sample(
        self, plan: Plan, runner: Runner, changed: Sequence[str], job: str, wanted_s: float
    ) -> Batches:
        return sample_function(self, plan, runner, changed, job, wanted_s)
