"""A night's comparisons: which to make, making them, and one result out of all."""

import shlex
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from typing import Literal

from perfwatch.checkout.workspace import Revision
from perfwatch.errors import BuildError, CheckoutError
from perfwatch.history.standing import Standing
from perfwatch.model.nightly import NightComparison, NightResult
from perfwatch.model.result import BenchmarkResult, CaseResult, Result, Verdict
from perfwatch.report.wording import describe_side
from perfwatch.units import plural, some_of
from perfwatch.workflows.nightly.accepted import Excuses, NightTrailers
from perfwatch.workflows.shared.lab import Lab

# Against the anchor, and against the last recorded commit.
_COMPARISONS_A_BENCHMARK = 2


@dataclass(frozen=True)
class Round:
    """Tonight's commit against one baseline, for the benchmarks that are held to it."""

    baseline: str
    is_anchor: bool
    names: tuple[str, ...]
    # By benchmark.
    excuses: Mapping[str, Excuses] = field(default_factory=dict)
    result: Result | None = None
    # Why there is no result.
    problem: str | None = None

    @property
    def label(self) -> Literal["anchor", "last night"]:
        return "anchor" if self.is_anchor else "last night"

    @property
    def is_with_itself(self) -> bool:
        return self.result is not None and self.baseline == self.result.candidate.commit

    @property
    def title(self) -> str:
        role = "the anchor" if self.is_anchor else "the last recorded commit"
        return f"{role} {self.baseline[:10]}"


def plan_rounds(standings: Mapping[str, Standing], trailers: NightTrailers) -> list[Round]:
    names: dict[tuple[str, bool], list[str]] = {}
    for name, standing in standings.items():
        names.setdefault((standing.anchor, True), []).append(name)
    for name, standing in standings.items():
        if standing.previous and standing.previous != standing.anchor:
            names.setdefault((standing.previous, False), []).append(name)
    return [
        Round(*key, tuple(members), {n: trailers.against(key[0], n, standings[n]) for n in members})
        for key, members in names.items()
    ]


def measure_rounds(lab: Lab, head: Revision, rounds: Sequence[Round]) -> Iterator[Round]:
    """They share alpha and the budget. What one leaves of its time goes to the next."""
    whole = lab.project.policy
    twice = not all(each.is_anchor for each in rounds)
    alpha = whole.alpha / (_COMPARISONS_A_BENCHMARK if twice else 1)
    budget, waiting = whole.budget_s or 0, sum(len(each.names) for each in rounds)
    left, total = budget, waiting
    # A night whose own commit does not build ends here, and no baseline gets the blame.
    lab.prepare(head, head)
    for each in rounds:
        share = len(each.names) * max(left / waiting, budget / total)
        waiting -= len(each.names)
        try:
            baseline = lab.workspace.commit(each.baseline, label=each.label)
            lab.prepare(baseline, head)
        except (BuildError, CheckoutError) as error:
            yield replace(each, problem=str(error))
            continue
        # An old commit need not run the cases that were added since. `reinterpret` guards the rest.
        plans = [
            replace(
                plan,
                may_be_new=plan.benchmark.is_suite or bool(plan.benchmark.params),
                accepts=each.excuses[plan.name].limit,
            )
            for plan in lab.project.plans
            if plan.name in each.names
        ]
        policy = whole.model_copy(update={"alpha": alpha, "budget_s": share or None})
        result = lab.compare(baseline, head, plans=plans, policy=policy)
        left -= sum(benchmark.seconds for benchmark in result.benchmarks)
        yield replace(each, result=result)
        if result.interrupted:
            return


@dataclass(frozen=True)
class Summary:
    # For each benchmark, the worse of its comparisons.
    deciding: Mapping[str, tuple[Round, BenchmarkResult]]
    # Every comparison that counts.
    counted: tuple[tuple[Round, BenchmarkResult], ...]
    errors: tuple[str, ...]
    notices: tuple[str, ...]


def summarise(
    rounds: Sequence[Round], standings: Mapping[str, Standing], accept: Sequence[str]
) -> Summary:
    """`accept` is the command that moves an anchor."""
    found: dict[str, list[tuple[Round, BenchmarkResult]]] = {name: [] for name in standings}
    errors, notices = list[str](), list[str]()
    for each in rounds:
        broken = _broken_at_baseline(each)
        for names, why in broken:
            if each.is_anchor:
                command = accept_only(accept, names, standings)
                errors.append(
                    f"{some_of(names)} could not be measured at {each.title}, so slow creep is "
                    f"not being watched. Repair that, or move the anchor: {command}\n{why}"
                )
            else:
                notices.append(
                    f"{some_of(names)} could not be measured at {each.title}, so only the anchor "
                    f"counts tonight. {why.splitlines()[0]}"
                )
        if each.result is None:
            continue
        skipped = {name for names, _ in broken for name in names}
        skipped |= {name for name in each.names if standings[name].forgiven and not each.is_anchor}
        counted = [one for one in each.result.benchmarks if one.name not in skipped]
        for benchmark in counted:
            found[benchmark.name].append((each, benchmark))
        if counted:
            part = f"Against {each.title}, with its part of the budget: " * (len(rounds) > 1)
            errors += [part + error for error in each.result.errors]
            notices += [*_unanchored_cases(each, counted), *_gains(each, counted)]
    deciding = {name: min(each, key=_urgency) for name, each in found.items() if each}
    every = tuple(one for each in found.values() for one in each)
    return Summary(deciding, every, tuple(errors), tuple(notices))


def accept_only(accept: Sequence[str], names: Sequence[str], every: Sized) -> str:
    """The command that moves the anchor of these benchmarks, and of no other."""
    only = [] if len(names) == len(every) else names
    return shlex.join([*accept, *(word for name in only for word in ("--only", name))])


def merge(summary: Summary, blank: NightResult) -> NightResult:
    """The baseline is that of the worst benchmark; others name their own."""
    worst = min(summary.deciding.values(), key=_urgency, default=None)
    leading = worst[0].result if worst and worst[0].result else blank
    benchmarks = []
    for each, benchmark in summary.deciding.values():
        if each.result and each.result.baseline != leading.baseline:
            note = f"compared with {describe_side(each.result.baseline)}"
            benchmark = benchmark.model_copy(update={"notes": (note, *benchmark.notes)})
        benchmarks.append(benchmark)
    return blank.model_copy(
        update={
            "baseline": leading.baseline,
            "drift": leading.drift,
            "benchmarks": tuple(benchmarks),
            "comparisons": tuple(_in_brief(*each) for each in summary.counted),
            "errors": summary.errors,
            "notices": (*blank.notices, *summary.notices),
        }
    )


def _in_brief(each: Round, benchmark: BenchmarkResult) -> NightComparison:
    case = min(benchmark.cases, key=_worst_first, default=None)
    joined = case and benchmark.change and case.verdict is not benchmark.verdict
    return NightComparison(
        benchmark=benchmark.name,
        against=each.label,
        commit=each.baseline,
        verdict=benchmark.verdict,
        change=benchmark.change if joined or not case else case.change,
        case=None if joined or not case else case.name,
        unit=case.unit if case else "",
    )


def _worst_first(case: CaseResult) -> tuple[int, float]:
    estimate = (case.change and case.change.estimate) or 0
    return list(Verdict).index(case.verdict), -estimate if case.better == "lower" else estimate


def _urgency(found: tuple[Round, BenchmarkResult]) -> tuple[bool, bool, int, bool]:
    each, benchmark = found
    offends = each.result is not None and benchmark in each.result.offending
    return (
        benchmark.verdict is not Verdict.FAILED,
        not offends,
        list(Verdict).index(benchmark.gate_verdict),
        # Where both regressed, the last night's is the news, and the shorter way to its cause.
        each.is_anchor == offends,
    )


def _broken_at_baseline(each: Round) -> list[tuple[Sequence[str], str]]:
    if each.result is None:
        return [(each.names, each.problem or "")]
    if each.is_with_itself:
        return []
    return [
        ([one.name], f"{last.case} {last.reason}\n{last.output}")
        for one in each.result.benchmarks
        for last in one.failures[-1:]
        if one.verdict is Verdict.FAILED
        and {failure.side for failure in one.failures} == {"baseline"}
    ]


def _unanchored_cases(each: Round, benchmarks: Sequence[BenchmarkResult]) -> list[str]:
    cases = (case for one in benchmarks for case in one.cases)
    new = [case.name for case in cases if case.verdict is Verdict.NEW]
    if not (new and each.is_anchor) or each.is_with_itself:
        return []
    return [
        f"The anchor lacks {plural(len(new), 'case')} ({some_of(new)}), in which slow creep goes "
        "unseen until --accept moves it."
    ]


def _gains(each: Round, benchmarks: Sequence[BenchmarkResult]) -> list[str]:
    better = [one.name for one in benchmarks if one.verdict is Verdict.IMPROVED]
    if not (better and each.is_anchor):
        return []
    return [
        f"Better than the anchor: {some_of(better)}. Slow creep can use that gain up unseen, "
        "unless --accept makes it the new level."
    ]
