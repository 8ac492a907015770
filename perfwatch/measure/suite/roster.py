"""Which of a suite's cases are compared: matching the sides, `--only` and shards. No I/O."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from perfwatch.config.schema import MAX_CASES
from perfwatch.measure.failures import Attempt, Edit, Ending, Meaning, RunOutcome, meaning_of_fact
from perfwatch.measure.plan import Plan
from perfwatch.measure.selection import matches
from perfwatch.measure.sources.reliability import failures_in, uncompared
from perfwatch.measure.suite.adapter import ListedCase, Listing
from perfwatch.model.metric import Metric
from perfwatch.model.result import SIDES, CaseResult, Failure, SideName, Verdict
from perfwatch.units import some_of

_ABSENT = RunOutcome(Ending.ABSENT)
_OTHER_TERMS = RunOutcome(
    Ending.CRASHED,
    "is measured in other terms than on the baseline. Keep the unit, rename it, or give both "
    "sides the same benchmarks with `from_candidate`.",
)


@dataclass(frozen=True)
class MatchedCase:
    name: str
    sides: Mapping[SideName, ListedCase]
    attempt: Attempt
    edit: Edit
    # The case itself, or the file or module that hides it on a side.
    at_fault: str

    @cached_property
    def meaning(self) -> Meaning:
        return meaning_of_fact(self.attempt, self.edit)

    @property
    def metrics(self) -> list[Metric]:
        """Those that can be compared."""
        if self.meaning.verdict:
            return []
        old, new = (self.sides[side] for side in SIDES)
        shared = {each.key for each in old.metrics}
        return [each for each in new.metrics if each.key in shared and each.name not in new.unknown]

    @property
    def blames_candidate(self) -> bool:
        return self.meaning.verdict is Verdict.FAILED

    def failures(self) -> list[Failure]:
        found = self.meaning
        is_shown = found.verdict in (Verdict.FAILED, Verdict.BROKEN)
        return list(failures_in(self.at_fault, self.attempt, found.failed)) if is_shown else []

    def uncompared(self, *, reached: bool = True) -> Iterator[CaseResult]:
        """The results that it has without being run."""
        # A harness may name a case that it did not run, and not its metrics.
        ran = {side: case for side, case in self.sides.items() if case.outcome == RunOutcome()}
        metrics = {s: {m.key: m for m in case.metrics} for s, case in (ran or self.sides).items()}
        every = {key: metric for each in metrics.values() for key, metric in each.items()}
        if verdict := self.meaning.verdict:
            yield from uncompared(self.name, every.values(), self.attempt, verdict, reached=reached)
            return
        for key, metric in every.items():
            if key not in metrics["baseline"]:
                yield metric.without_values(self.name, Verdict.NEW)
            elif key not in metrics["candidate"]:
                yield metric.without_values(self.name, Verdict.REMOVED)
            elif reason := self.sides["candidate"].unknown.get(metric.name):
                yield metric.without_values(self.name, Verdict.INCONCLUSIVE, notes=(reason,))


class NothingToCompare(Exception):
    """The message holds the fact and the remedy."""

    def __init__(self, reason: str, side: SideName = "candidate") -> None:
        super().__init__(reason)
        self.side = side


def match(
    plan: Plan, listings: Mapping[SideName, Listing], edit: Callable[[str], Edit]
) -> list[MatchedCase]:
    """This shard's part of the selected cases of either side. Raises NothingToCompare."""
    selection = plan.selection
    listed = {name: case for side in SIDES for name, case in listings[side].cases.items()}
    taken = {name: case for name, case in listed.items() if selection.takes(name, *case.groups)}
    for start in (start for side in SIDES for start in listings[side].broken):
        if selection.may_take_under(start) and not any(
            _is_in(name, case.groups, start) for name, case in listed.items()
        ):
            # It stands for its cases, which neither side could name.
            taken[start[:-1]] = ListedCase([start[:-1]])
    if len(taken) > MAX_CASES:
        raise NothingToCompare(
            f"has more cases than the limit of {MAX_CASES:,}. Select fewer, here or with --only."
        )
    candidate = listings["candidate"]
    if not (candidate.broken or taken.keys() & candidate.cases or loading_cases(plan, candidate)):
        raise NothingToCompare(_why_empty(plan, candidate))
    return [
        _matched(name, taken[name], listings, Edit.ADDED if plan.may_be_new else edit(name))
        for name in selection.share(taken, lambda name: taken[name].module)
    ]


def loading_cases(plan: Plan, listing: Listing) -> list[str]:
    """If the import is asked for by name, one case of each file, to learn what the suite loads."""
    by_file = {
        case.module or tuple(case.groups[:1]): name
        for name, case in (listing.cases.items() if plan.asks_for_import else ())
        if case.outcome == RunOutcome() and not matches(plan.exclude, name, *case.groups)
    }
    return list(by_file.values())


def _matched(
    name: str, case: ListedCase, listings: Mapping[SideName, Listing], edit: Edit
) -> MatchedCase:
    sides, outcomes, at_fault = {}, {}, name
    for side in SIDES:
        broken = listings[side].broken
        if name in listings[side].cases:
            sides[side] = listings[side].cases[name]
            outcomes[side] = sides[side].outcome
        elif start := next((each for each in broken if _is_in(name, case.groups, each)), None):
            outcomes[side], at_fault = broken[start], start[:-1]
        else:
            outcomes[side] = _ABSENT
    if len(sides) == len(SIDES) and set(outcomes.values()) == {RunOutcome()}:
        old, new = ({metric.key for metric in each.metrics} for each in sides.values())
        outcomes["candidate"] = RunOutcome() if old & new else _OTHER_TERMS
    attempt = Attempt(outcomes["baseline"], outcomes["candidate"])
    return MatchedCase(name, sides or {"candidate": case}, attempt, edit, at_fault)


def _is_in(name: str, groups: Sequence[str], start: str) -> bool:
    return name.startswith(start) or start[:-1] in groups


def _why_empty(plan: Plan, listing: Listing) -> str:
    if listing.why_empty and not listing.cases:
        return listing.why_empty
    like = some_of(list(listing.cases)[:3]) or listing.example
    narrowed = plan.selection.flags and f" that {plan.selection.flags} selects"
    return f"has no benchmark{narrowed}. Names are like {like}."
