"""A red result in, the same result with the causes of its regressions out."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from perfwatch.checkout.hunks import Hunk
from perfwatch.checkout.workspace import Revision
from perfwatch.gate.explain.search import FoundCauses, find_causes
from perfwatch.gate.explain.slowdown import BrokenError, OutOfTimeError, Pairs, Slowdown, Undone
from perfwatch.gate.explain.tries import ENOUGH, shares_recovered
from perfwatch.measure.plan import Plan
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.explanation import Explanation
from perfwatch.model.names import short_name
from perfwatch.model.result import BenchmarkResult, CaseResult, Result, Verdict
from perfwatch.report.wording import with_metric
from perfwatch.units import plural
from perfwatch.workflows.explain.answers import causes_of, notes_on, printable, suspects_of
from perfwatch.workflows.explain.clues import gather_clues
from perfwatch.workflows.explain.hotspots import find_hotspots
from perfwatch.workflows.explain.trees import CheckedChange, Trees, key_of, narrowed
from perfwatch.workflows.shared.lab import Lab

_MOST_SEARCHES = 5
# Of a benchmark that regressed only as a whole, the cases that stand for it.
_MOST_TOGETHER = 8
# Of the time that is left: for one search while other cases wait, and for its profile.
_FOR_A_SEARCH, _FOR_A_PROFILE = 0.75, 1 / 3
_INTERRUPTED = "The search for causes was interrupted."


class Interrupted(KeyboardInterrupt):
    def __init__(self, result: Result) -> None:
        # With what was found so far.
        self.result = result


@dataclass(frozen=True, eq=False)
class _Regression:
    plan: Plan
    benchmark: BenchmarkResult
    cases: Sequence[CaseResult]

    @cached_property
    def slowdown(self) -> Slowdown:
        return Slowdown.of(self.cases)


def explain(
    lab: Lab,
    result: Result,
    baseline: Revision,
    candidate: Revision,
    seconds: float,
    *,
    benchmarks_from: Revision | None = None,
) -> Result:
    """`result` is what the lab gave for these revisions. Its verdicts stay, whatever happens.

    Raises Interrupted after Ctrl-C.
    """
    found = {each.gate_verdict for each in result.benchmarks}
    found |= {case.verdict for case in result.each_case() if not case.accepted}
    if seconds <= 0 or result.interrupted or Verdict.REGRESSED not in found:
        return result
    since, inquiry, notices = time.monotonic(), _Inquiry(lab, result), list[str]()
    try:
        hunks = list(filter(inquiry.can_matter, lab.workspace.hunks(baseline, candidate)))
        change = CheckedChange(baseline, candidate, benchmarks_from or candidate, hunks)
        with closing(Trees(lab, change, since + seconds)) as trees:
            inquiry.run(trees, hunks)
    except KeyboardInterrupt:
        notices.append(_INTERRUPTED)
    except Exception as error:  # The verdict is in, and no fault here may lose it.
        notices.append(printable(f"The search for causes failed: {error}"))
    if inquiry.waiting:
        notices.append(
            f"No cause was sought for {plural(len(inquiry.waiting), 'regression')}, such as "
            f"{short_name(inquiry.waiting[0].cases[0].name)}. "
            "To seek it, name the case with `--only`."
        )
    update = {
        "benchmarks": tuple(inquiry.benchmarks.values()),
        "seconds": result.seconds + time.monotonic() - since,
    }
    caveats = (Caveat(CaveatKind.NOTE, text) for text in notices)
    result = result.model_copy(update=update).with_caveats(caveats)
    if _INTERRUPTED in notices:
        raise Interrupted(result)
    return result


def _regressions(result: Result, lab: Lab) -> Iterator[_Regression]:
    by_name = {plan.name: plan for plan in lab.project.plans}
    for benchmark in result.benchmarks:
        groups = [[c] for c in benchmark.cases if c.verdict is Verdict.REGRESSED and not c.accepted]
        if not groups and benchmark.gate_verdict is Verdict.REGRESSED:
            groups = [_worst_of(benchmark)]
        for cases in groups:
            if cases and Slowdown.of(cases).size > 0:
                plans = lab.grown if cases[0].grown else by_name
                yield _Regression(plans[benchmark.name], benchmark, cases)


def _worst_of(benchmark: BenchmarkResult) -> list[CaseResult]:
    measured = (case for case in benchmark.cases if len(case.baseline) > 1)
    clarities = sorted(
        ((Slowdown.of([case]).clarity, case) for case in measured), key=lambda each: -each[0]
    )
    worse = [case for clarity, case in clarities if clarity > 0]
    return [case for case in worse if case.metric == worse[0].metric][:_MOST_TOGETHER]


@dataclass
class _Probe:
    trees: Trees
    regression: _Regression
    seconds: float

    def take(self, older: Undone, newer: Undone, count: int) -> Pairs:
        each = self.regression
        plan = narrowed(each.plan, each.benchmark, each.cases)
        taken = self.trees.take(older, newer, plan, each.cases, count)
        if len(taken) < len(each.cases):
            raise BrokenError
        return [pair for pairs in taken.values() for pair in pairs]

    @property
    def time_left(self) -> float:
        return self.trees.seconds_left / self.seconds


class _Inquiry:
    def __init__(self, lab: Lab, result: Result) -> None:
        self._lab, self._result = lab, result
        self.waiting: list[_Regression] = []
        self.benchmarks = {each.name: each for each in result.benchmarks}
        self._known: set[int] = set()

    def can_matter(self, hunk: Hunk) -> bool:
        """Both sides have the same config, and the same `from_candidate` paths."""
        project, path = self._lab.project, PurePosixPath(hunk.file.path)
        shared = [PurePosixPath(project.folder, each) for each in project.config.from_candidate]
        return hunk.file.path != project.config_path and not any(map(path.is_relative_to, shared))

    def run(self, trees: Trees, hunks: Sequence[Hunk]) -> None:
        # The clearest needs the fewest pairs, and only a time has a profile.
        self.waiting = sorted(
            _regressions(self._result, self._lab),
            key=lambda each: (each.cases[0].unit != "s", -each.slowdown.clarity),
        )
        deadline = trees.deadline
        for _ in range(_MOST_SEARCHES):
            if not self.waiting:
                break
            regression = self.waiting.pop(0)
            if self.waiting:
                trees.deadline -= (1 - _FOR_A_SEARCH) * trees.seconds_left
            finding, explanation = self._search(trees, hunks, regression)
            trees.deadline = deadline
            try:
                sharing = list(self._sharing(trees, finding.causes)) if finding.causes else []
                self.waiting[:] = [each for each in self.waiting if each not in sharing]
                cases = [case for each in (regression, *sharing) for case in each.cases]
                also = tuple(with_metric(c.name, c.metric) for c in cases[1:] if finding.causes)
                explanation = explanation.model_copy(update={"also": also})
            finally:
                self._add(regression, "explanations", [explanation])
            if trees.seconds_left <= 0:
                break

    def _search(
        self, trees: Trees, hunks: Sequence[Hunk], regression: _Regression
    ) -> tuple[FoundCauses, Explanation]:
        lab, lead = self._lab, regression.cases[0]
        lab.progress.stage(f"Finding out why {lead.name} regressed")
        seconds = _FOR_A_PROFILE * trees.seconds_left
        plan = replace(regression.plan, shard_part=None)
        profiled = find_hotspots(
            plan, trees.ends, trees.changed, lead, lab.workspace.folder, seconds
        )
        self._add(regression, "hotspots", profiled.hotspots)
        clues = gather_clues(hunks, profiled, -math.expm1(-regression.slowdown.size), self._known)
        probe = _Probe(trees, regression, trees.seconds_left)
        finding = find_causes(probe, regression.slowdown, clues)
        self._known |= finding.causes
        self._add(regression, "causes", causes_of(finding, hunks, lead))
        return finding, Explanation(
            case=lead.name,
            metric=lead.metric,
            outcome=finding.outcome,
            suspects=tuple(suspects_of(finding, hunks, lead)),
            notes=(*map(printable, notes_on(finding, hunks)), *profiled.notes),
            stacks=profiled.stacks,
        )

    def _sharing(self, trees: Trees, causes: Undone) -> Iterator[_Regression]:
        """Those of the waiting regressions that go too when the causes are undone."""
        for name in dict.fromkeys(each.plan.name for each in self.waiting):
            own = [each for each in self.waiting if each.plan.name == name]
            with suppress(BrokenError, OutOfTimeError):
                shares = _shares(trees, causes, own)
                yield from (each for each, share in shares.items() if share >= ENOUGH)

    def _add(self, regression: _Regression, field: str, records: Sequence[object]) -> None:
        benchmark = self.benchmarks[regression.plan.name]
        update = {field: (*getattr(benchmark, field), *records)}
        self.benchmarks[benchmark.name] = benchmark.model_copy(update=update)


def _shares(trees: Trees, causes: Undone, own: Sequence[_Regression]) -> dict[_Regression, float]:
    """For regressions of one benchmark, whose cases may share processes."""
    plan = narrowed(own[0].plan, own[0].benchmark, [case for each in own for case in each.cases])

    def take(unclear: list[_Regression], count: int) -> dict[_Regression, Pairs]:
        cases = [case for each in unclear for case in each.cases]
        taken = trees.take(causes, frozenset(), plan, cases, count)
        return {
            each: [pair for case in each.cases for pair in taken[key_of(case)]]
            for each in unclear
            if all(key_of(case) in taken for case in each.cases)
        }

    return shares_recovered({each: each.slowdown for each in own}, take)
