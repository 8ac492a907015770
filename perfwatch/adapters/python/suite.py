"""What asv suites and pytest's tests have in common: workers, and recording what cases reach."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence

from perfwatch.adapters.python.reach.decision import Record
from perfwatch.adapters.python.reach.difference import find_difference
from perfwatch.adapters.python.reach.survey import reasons_to_time, seen_to_be_reached
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.reach.trees import differing_paths
from perfwatch.measure.suite.adapter import Reach, Suite
from perfwatch.model.result import SideName

# With fewer cases, each has its first turn soon whatever the order.
_FEWEST_TO_ORDER = 10


class PythonSuite(Suite):
    def __init__(self, plan: Plan, runner: Runner, changed: Sequence[str]) -> None:
        self.plan, self.runner, self.changed = plan, runner, changed
        self._roots = {side: site.root for side, site in runner.sites.items()}
        self._checkout = runner.sites["candidate"].checkout

    @abstractmethod
    def record(
        self, side: SideName, watch: Mapping[str, object], names: Sequence[str], seed: int
    ) -> Mapping[str, Sequence[Record]]:
        """A `Recording`."""

    def reach(self, names: Sequence[str]) -> Mapping[str, Reach]:
        paths = differing_paths(self._roots["baseline"], self._roots["candidate"])
        difference = find_difference(self._roots, paths)
        return reasons_to_time(difference, self._checkout, names, self.record)

    def likely_reached(self, names: Sequence[str]) -> Collection[str]:
        """A function's first parameters, mostly its cheapest, stand for all."""
        paths = (path for path in self.changed if path.endswith(".py"))
        if len(names) < _FEWEST_TO_ORDER:
            return ()
        if not (difference := find_difference(self._roots, paths)).functions:
            return ()
        firsts: dict[str, str] = {}
        first_of = {name: firsts.setdefault(name.partition("[")[0], name) for name in names}
        reached = seen_to_be_reached(difference, self._checkout, [*firsts.values()], self.record)
        return [name for name in names if first_of[name] in reached]
