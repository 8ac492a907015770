"""The search for the commit to blame. It is given its history and its measurements.

Comparisons on the way only steer, so they may be short and may be wrong. Whatever is reported has
regressed in a full comparison of its own two ends.
"""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple, Protocol

from perfwatch.gate.bisect.symptom import Symptom
from perfwatch.model.bisect import Answer, Blame, Comparison
from perfwatch.model.result import BenchmarkResult

# Inside a long stretch of broken commits the search would otherwise build every one.
MOST_SKIPPED = 30
# A steering comparison may take this many times as long as the proof that the ends differ.
_STEERING_FACTOR = 2
_SHORTEST_STEERING_S = 5.0


class CommitGraph(Protocol):
    def line(self, good: str, bad: str) -> Sequence[str]:
        """A chain of parents and children from `good` to `bad`, with both."""
        ...

    def branches(self, parent: str, commit: str) -> Sequence[tuple[str, str]]:
        """The fork point and the tip of each branch that `commit` merged into `parent`."""
        ...


# Baseline, candidate and the seconds to spend (None for the full budget) give a result, or the
# reason why there can be none.
Measure = Callable[[str, str, float | None], BenchmarkResult | str]


class _Located(NamedTuple):
    answer: Answer
    span: Comparison
    merge: str | None = None


def find_blame(
    history: CommitGraph,
    measure: Measure,
    symptom: Symptom,
    good: str,
    bad: str,
    ends: BenchmarkResult,
) -> Blame:
    total = symptom.read(good, bad, ends)
    steering_s = max(_STEERING_FACTOR * ends.seconds, _SHORTEST_STEERING_S)
    search = _CommitSearch(history, measure, symptom, total, steering_s)
    rest = None
    try:
        found = search.locate(total)
        rest = search.rest(found)
    except KeyboardInterrupt:
        found = _Located("interrupted", search.narrowest)
    return Blame(
        benchmark=symptom.benchmark,
        case=symptom.cases[0].name if symptom.cases else None,
        unit=symptom.unit,
        answer=found.answer,
        span=found.span,
        merge=found.merge,
        total=total,
        rest=rest,
        comparisons=tuple(search.comparisons.values()),
    )


class _CommitSearch:
    def __init__(
        self,
        history: CommitGraph,
        measure: Measure,
        symptom: Symptom,
        total: Comparison,
        steering_s: float,
    ) -> None:
        self._history, self._measure, self._symptom = history, measure, symptom
        self._total, self._steering_s = total, steering_s
        self.comparisons = {(total.baseline, total.candidate): total}
        self._in_full = set(self.comparisons)
        self.narrowest = total

    def locate(self, total: Comparison) -> _Located:
        """Search between the ends of a comparison that regressed."""
        line = self._history.line(total.baseline, total.candidate)
        half = self._symptom.size(total) / 2

        def is_past_half(comparison: Comparison) -> bool:
            return self._symptom.size(comparison) >= half

        # First the commit that crosses the threshold. If that is only the last straw of a creep,
        # a large step may still lie further on, and it would cross the half-way mark.
        steps = []
        for is_late in (lambda each: each.is_bad or is_past_half(each), is_past_half):
            before, after = self._boundary(line, self._since(line[0]), is_late)
            steps.append(self._compare(line[before], line[after]))
            if steps[-1].is_bad:
                return (
                    self._name(steps[-1]) if after == before + 1 else _Located("skipped", steps[-1])
                )
        span = self._trim(line, total)
        if len(self._history.line(span.baseline, span.candidate)) == 2:
            return self._name(span)
        ruled_out = all(step.outcome == "not regressed" for step in steps)
        return _Located("spread" if ruled_out else "unsettled", span)

    def rest(self, found: _Located) -> Comparison | None:
        """A second regression, looked for only if the span leaves much unexplained."""
        end, size = found.merge or found.span.candidate, self._symptom.size
        if end == self._total.candidate or size(found.span) >= 0.75 * size(self._total):
            return None
        rest = self._compare(end, self._total.candidate, steering=True)
        return rest if rest.is_bad else None

    def _name(self, step: Comparison) -> _Located:
        """The commit itself or, for a merge, the one in its branch that is to blame."""
        self.narrowest = step
        for fork, tip in self._history.branches(step.baseline, step.candidate):
            # From its own fork point, since a branch lacks what the main line has gained since.
            branch = self._compare(fork, tip)
            if branch.is_bad and (inner := self.locate(branch)).answer in ("commit", "skipped"):
                return inner._replace(merge=step.candidate)
        return _Located("commit", step)

    def _trim(self, line: Sequence[str], total: Comparison) -> Comparison:
        """Drop the commits at either end over which nothing got worse."""
        quarter = self._symptom.size(total) / 4

        def has_moved(comparison: Comparison) -> bool:
            large = self._symptom.size(comparison) >= quarter
            return large or self._symptom.is_surely_worse(comparison)

        def until_bad(commit: str) -> Comparison:
            return self._compare(commit, total.candidate, steering=True)

        start, _ = self._boundary(line, self._since(line[0]), has_moved)
        line = line[start:]
        _, end = self._boundary(line, until_bad, lambda each: not has_moved(each))
        span = self._compare(line[0], line[end])
        return span if span.is_bad else total

    def _since(self, good: str) -> Callable[[str], Comparison]:
        return lambda commit: self._compare(good, commit, steering=True)

    def _boundary(
        self,
        line: Sequence[str],
        probe: Callable[[str], Comparison],
        is_late: Callable[[Comparison], bool],
    ) -> tuple[int, int]:
        """The last early and the first late position. Those between them were skipped."""
        early, late, skipped = 0, len(line) - 1, set[int]()
        while (position := _next_position(early, late, skipped)) is not None:
            comparison = probe(line[position])
            if comparison.outcome == "skipped":
                skipped.add(position)
            elif is_late(comparison):
                late = position
            else:
                early = position
        return early, late

    def _compare(self, baseline: str, candidate: str, *, steering: bool = False) -> Comparison:
        key = (baseline, candidate)
        known = self.comparisons.get(key)
        if known and (steering or known.is_bad or key in self._in_full):
            return known
        result = self._measure(baseline, candidate, self._steering_s if steering else None)
        if isinstance(result, str):
            comparison = Comparison(
                baseline=baseline, candidate=candidate, outcome="skipped", reason=result
            )
        else:
            comparison = self._symptom.read(baseline, candidate, result)
        self.comparisons[key] = comparison
        if not steering:
            self._in_full.add(key)
        if steering and comparison.is_bad and baseline == self.narrowest.baseline:
            self.narrowest = comparison
        return comparison


def _next_position(early: int, late: int, skipped: set[int]) -> int | None:
    """The middle of the longest run of untried commits, since broken ones come in runs."""
    between = range(early + 1, late)
    if sum(position in between for position in skipped) >= MOST_SKIPPED:
        return None
    runs = [list(run) for broken, run in groupby(between, skipped.__contains__) if not broken]
    longest = max(runs, key=len, default=None)
    return longest[len(longest) // 2] if longest else None
