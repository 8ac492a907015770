"""Any suite as a source of pairs: it is listed, matched and selected, and then run."""

from collections import Counter
from collections.abc import Iterator, Sequence

from perfwatch.measure.plan import Plan
from perfwatch.measure.sharing.records import ALTERNATE
from perfwatch.measure.suite.adapter import Listing, Reach, Suite
from perfwatch.measure.suite.roster import MatchedCase, NothingToCompare, loading_cases, match
from perfwatch.model.names import short_name
from perfwatch.model.result import SAME_CODE_METHOD, Failure, Verdict
from perfwatch.model.sampling import Batch, JobState, Order
from perfwatch.units import some_of

_MOST_REASONS = 3
_ON_THE_CANDIDATE = (None, Verdict.BROKEN, Verdict.NEW)
_NO_IMPORT = (
    "loads no Python module of the project that both sides can import on its own, so its import "
    "cannot be timed. Name other cases in --only."
)
_NOT_COMPARED = {
    Verdict.SKIPPED: "cases that are skipped",
    Verdict.BROKEN: "cases that fail without the change too",
    Verdict.NEW: "cases that the baseline cannot run",
}


class SuiteSource:
    def __init__(self, plan: Plan, suite: Suite) -> None:
        self._plan, self._suite = plan, suite
        # Holds the cases that are not run. `skipped` is the verdict that changes no other.
        self._rest = JobState([], ALTERNATE, ended=Verdict.SKIPPED)
        self._why_timed: list[str] = []
        self.jobs = {f"{plan.name}/": self._rest}
        try:
            listings = suite.list()
            self._start(match(plan, listings, suite.edit), listings["candidate"])
        except NothingToCompare as error:
            self._rest.ended = Verdict.FAILED
            self._rest.failures.append(Failure(side="candidate", case=plan.name, reason=str(error)))
        self._rest.caveats += suite.caveats()
        self._review()

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        yield from self._suite.take(orders)
        self._review()

    def _start(self, cases: Sequence[MatchedCase], listing: Listing) -> None:
        verdicts = {case.name: case.meaning.verdict for case in cases}
        runnable = [name for name, verdict in verdicts.items() if verdict is None]
        is_blind = self._plan.changes_dependencies and not self._suite.sees_dependencies
        if self._plan.select == "changed" and not is_blind:
            broken = [name for name, verdict in verdicts.items() if verdict is Verdict.BROKEN]
            # What cannot be loaded may reach anything, which is no gap if only prose has changed.
            broken = broken if broken and self._changes_product() else []
            reach = self._suite.reach([*runnable, *broken])
            reached: dict[str, bool | None] = {
                name: name in reach and reach[name].meets_change for name in verdicts
            }
        else:
            reach = dict.fromkeys(runnable, Reach())
            reached = dict.fromkeys(verdicts)
        followed = [name for name, verdict in verdicts.items() if verdict in _ON_THE_CANDIDATE]
        followed += (name for name in loading_cases(self._plan, listing) if name not in verdicts)
        reached |= dict.fromkeys(self._suite.follow(followed), True)
        timed = {}
        for case in cases:
            self._rest.unpaired += case.uncompared(reached=reached[case.name] is not False)
            self._rest.failures += (f for f in case.failures() if f not in self._rest.failures)
            if verdicts[case.name] is None and case.name in reach:
                timed[case.name] = case.edit
            elif verdicts[case.name] is None:
                self._rest.unpaired += (
                    metric.without_values(case.name, Verdict.UNCHANGED, method=SAME_CODE_METHOD)
                    for metric in case.metrics
                )
        jobs = self._suite.start(timed)
        if self._plan.asks_for_import and not (cases or jobs or self._plan.shard_part):
            raise NothingToCompare(_NO_IMPORT)
        # The added cases are few and run the change, so a short budget goes to them first.
        for name in sorted(jobs, key=timed.__contains__):
            self.jobs[name], jobs[name].reached = jobs[name], reached.get(name, True)
        self._rest.trace, self._rest.grow = self._suite.trace, self._suite.grow
        reasons = Counter(filter(None, (reach[name].reason for name in timed)))
        self._why_timed = [
            f"the cases that {reason} were timed ({count:,} of {len(cases):,})"
            for reason, count in reasons.most_common(_MOST_REASONS)
        ]

    def _changes_product(self) -> bool:
        has_code = any(change.is_product for change in self._plan.changes)
        return has_code or self._plan.changes_dependencies or self._suite.changes_data()

    def _review(self) -> None:
        explained = [case for job in self.jobs.values() for case in job.unpaired if case.notes]
        said = [
            f"{which} were not compared: {some_of(map(short_name, names))}"
            for verdict, which in _NOT_COMPARED.items()
            if (names := dict.fromkeys(c.name for c in explained if c.verdict is verdict))
        ]
        self._rest.warnings[:] = [*said, *self._suite.warnings(), *self._why_timed]
