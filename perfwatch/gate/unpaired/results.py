"""From two readings of a harness's files to judged benchmarks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median_high

from perfwatch.gate.unpaired.cases import EXACT, UNTESTED, Judgement, Samples, judge
from perfwatch.gate.unpaired.problems import judge_problems
from perfwatch.model.lapses import lapses
from perfwatch.model.result import (
    SIDES,
    BenchmarkResult,
    CaseResult,
    Failure,
    Threshold,
    Verdict,
    worst,
)
from perfwatch.model.series import AT_MOST, EVALUATIONS_TO_TARGET, Reading, Series
from perfwatch.units import format_amount, is_timing, plural

MODE = "unpaired"
# Optimisers usually stop at this distance from the optimum, so anything closer is chance.
FINEST_PRECISION = 1e-8

ThresholdOf = Callable[[Series], Threshold]


@dataclass(frozen=True)
class Match:
    """One case as the two sides have it. `series` is the candidate's, if it has one."""

    series: Series
    old: Series | None
    new: Series | None
    threshold: Threshold
    notes: tuple[str, ...] = ()

    @property
    def sides(self) -> tuple[Series, ...]:
        return tuple(side for side in (self.old, self.new) if side)

    @property
    def comparable(self) -> bool:
        kinds = {(side.unit, side.better) for side in self.sides}
        return len(self.sides) == 2 and len(kinds) == 1

    @property
    def never_hit(self) -> bool:
        return self.comparable and all(len(side.missed) == len(side.runs) for side in self.sides)


@dataclass(frozen=True)
class Judged:
    benchmark: BenchmarkResult
    errors: tuple[str, ...] = ()


def match_series(old: Reading, new: Reading, threshold_of: ThresholdOf) -> list[Match]:
    olds, news = ({series.key: series for series in side.series} for side in (old, new))
    skipped = {entry.name: entry.reason for entry in new.skipped}
    matches = []
    for key, series in (olds | news).items():
        before, after = olds.get(key), news.get(key)
        if before and after and series.progress and series.target is None:
            target = _common_target(before, after)
            before_count, after_count = before.evaluations_to(target), after.evaluations_to(target)
            matches.append(Match(after_count, before_count, after_count, threshold_of(after_count)))
        notes = tuple(_caveats(before, after, skipped.get(series.name)))
        matches.append(Match(series, before, after, threshold_of(series), notes))
    return matches


def _common_target(old: Series, new: Series) -> float:
    """What half of all runs reached. It treats the sides alike, so the rank tests stay exact."""
    sign = -1 if new.better == "higher" else 1
    runs = (*old.progress, *new.progress)
    target = sign * median_high(min(sign * value for _, value in run.steps) for run in runs)
    return max(target, FINEST_PRECISION) if _is_distance(old, new) else target


def _is_distance(*sides: Series) -> bool:
    return all(side.better == "lower" and min(side.values) >= 0 for side in sides)


def _caveats(old: Series | None, new: Series | None, skipped: str | None) -> Iterator[str]:
    if new is None:
        yield f"skipped: {skipped}" if skipped else "not in the candidate's results"
    elif old:
        if old.revision and new.revision and old.revision != new.revision:
            yield "the benchmark's own code changed, so the sides may not measure the same work"
        if old.summary_only or new.summary_only:
            yield "the file has only the harness's summary, not its samples"


def failures_by_name(old: Reading, new: Reading) -> dict[str, list[Failure]]:
    failures: dict[str, list[Failure]] = {}
    for side, reading in zip(SIDES, (old, new), strict=True):
        reasons = {entry.name: entry.reason for entry in reading.failed}
        if reading is new:
            reasons |= lapses(old.series, new.series, new.not_numbers)
        for series in reading.series:
            if series.failed_runs:
                count = f"{len(series.failed_runs)} of {plural(len(series.runs), 'run')}"
                reasons[series.name] = f"{count} failed; only the others were judged"
        for name, reason in reasons.items():
            failures.setdefault(name, []).append(Failure(side=side, case=name, reason=reason))
    return failures


def judge_benchmark(
    name: str, matches: Sequence[Match], failures: Sequence[Failure], level: float
) -> Judged:
    """Each metric is judged by itself, at `level`. They share processes, so none are joined."""
    judgements = [_judged(match, level) for match in matches]
    cases = [_case(*each) for each in zip(matches, judgements, strict=True)]
    errors = [*_mismatches(name, matches)]
    errors += (_unproven(name) for judgement in judgements if judgement.probably_worse)
    sides = {failure.side for failure in failures}
    measured = any(match.comparable for match in matches)
    if failures and (not measured or sides == {"candidate"}):
        cases = [case.model_copy(update={"verdict": Verdict.FAILED, "notes": ()}) for case in cases]
    elif len(sides) == 2:
        cases = [
            case.model_copy(update={"verdict": worst([case.verdict, Verdict.FLAKY])})
            for case in cases
        ]
    benchmark = BenchmarkResult(
        name=name,
        verdict=worst(case.verdict for case in cases) if cases else Verdict.FAILED,
        cases=tuple(cases),
        failures=tuple(failures),
    )
    return Judged(benchmark, tuple(dict.fromkeys(errors)))


def judge_seeded(
    name: str, matches: Sequence[Match], alpha: float, penalty: float | None
) -> Judged:
    """Independent problems, judged one by one and together."""
    matches = [_with_penalty(match, penalty) for match in matches]
    shared, lone = [], []
    for match in matches:
        if match.comparable and not match.never_hit:
            shared.append(match)
        else:
            lone.append(_case(match, _unjudged(match)))
    errors = [error for match in matches for error in _mismatches(match.series.name, [match])]
    if not shared:
        verdict = worst(case.verdict for case in lone)
        return Judged(BenchmarkResult(name=name, verdict=verdict, cases=tuple(lone)), tuple(errors))
    joined = judge_problems([_samples(match) for match in shared], alpha)
    removed = (case.verdict for case in lone if case.verdict is Verdict.REMOVED)
    verdict = joined.verdict
    if verdict is Verdict.IMPROVED and shared[0].series.better is None:
        verdict = Verdict.CHANGED
    benchmark = BenchmarkResult(
        name=name,
        verdict=worst([verdict, *removed]),
        joined_pvalue=joined.pvalue,
        cases=(*(_case(*each) for each in zip(shared, joined.cases, strict=True)), *lone),
        change=joined.change,
        judge="together",
        penalty=penalty,
    )
    if joined.probably_worse and verdict is not Verdict.REGRESSED:
        errors.append(_unproven(name))
    return Judged(benchmark, tuple(errors))


def _with_penalty(match: Match, penalty: float | None) -> Match:
    """A miss must count for more than any hit, even if its side had the smaller budget."""
    if match.series.metric != EVALUATIONS_TO_TARGET or match.series.target is None:
        return match
    notes = [f"evaluations to reach {match.series.target:g}"]
    if not any(side.missed for side in match.sides):
        return replace(match, notes=(*match.notes, *notes))
    longest = max(max(side.values) for side in match.sides)
    cost = 2 * longest if penalty is None else max(penalty, longest)
    notes.append(f"a run that missed the target counts as {format_amount(cost, 'evaluations')}")

    def penalised(side: Series | None) -> Series | None:
        if side is None:
            return None
        missed = set(side.missed)
        runs = tuple((cost,) if index in missed else run for index, run in enumerate(side.runs))
        return replace(side, runs=runs)

    old, new = penalised(match.old), penalised(match.new)
    return replace(match, old=old, new=new, notes=(*match.notes, *notes))


def _samples(match: Match) -> Samples:
    series = match.series
    old, new = (side.run_values for side in match.sides)
    if series.progress:
        # Past the target a run stops at whatever value it happens to have.
        limit = series.target
        if limit is None and _is_distance(*match.sides):
            limit = FINEST_PRECISION
        if limit is not None:
            clip = min if series.better == "higher" else max
            old, new = (tuple(clip(value, limit) for value in side) for side in (old, new))
    steady = all(len(side.values) > 1 and len(set(side.values)) == 1 for side in match.sides)
    exact = steady and not is_timing(series.unit)
    return Samples(old, new, series.better or "lower", match.threshold, exact)


def _judged(match: Match, level: float) -> Judgement:
    if not match.comparable:
        return _unjudged(match)
    judgement = judge(_samples(match), level)
    old, new = (side.at_most for side in match.sides)
    # A bound proves only a move away from it.
    proven = {(True, False): Verdict.REGRESSED, (False, True): Verdict.IMPROVED}.get((old, new))
    if (old or new) and judgement.verdict is not proven:
        return Judgement(Verdict.INCONCLUSIVE, notes=(AT_MOST,))
    return judgement


def _unjudged(match: Match) -> Judgement:
    if match.old and match.new:
        return Judgement(Verdict.INCONCLUSIVE)
    return Judgement(Verdict.NEW if match.new else Verdict.REMOVED)


def _case(match: Match, judgement: Judgement) -> CaseResult:
    series, verdict, notes = match.series, judgement.verdict, [*judgement.notes, *match.notes]
    if series.better is None and verdict in (Verdict.REGRESSED, Verdict.IMPROVED):
        # A guessed direction may fail the check, but never earns the word improved.
        verdict = Verdict.CHANGED if verdict is Verdict.IMPROVED else verdict
        notes.append("the file gives no direction, so lower was taken as better; see --better")
    counts = [(len(side.values), len(side.run_values)) for side in match.sides]
    if judgement.method not in (None, UNTESTED, EXACT) and any(len({*each}) > 1 for each in counts):
        runs = " and ".join(str(runs) for _, runs in counts)
        notes.append(f"Runs counts every value; the test rests on {runs} independent runs")
    if match.never_hit:
        notes.append("no run reached the target; choose an easier one with --target")
    return CaseResult(
        name=series.name,
        metric=series.metric,
        unit=series.unit,
        better=series.better or "lower",
        mode=MODE,
        verdict=verdict,
        change=judgement.change,
        baseline=match.old.values if match.old else (),
        candidate=match.new.values if match.new else (),
        method=judgement.method,
        threshold=match.threshold,
        baseline_missed=match.old.missed if match.old else (),
        candidate_missed=match.new.missed if match.new else (),
        notes=tuple(notes),
    )


def _mismatches(name: str, matches: Sequence[Match]) -> Iterator[str]:
    """A benchmark that both sides have, in terms that cannot be compared, must not pass."""
    unlike = [match for match in matches if len(match.sides) == 2 and not match.comparable]
    if not any(match.comparable for match in matches):
        unlike = list(matches)
    olds, news = _terms(match.old for match in unlike), _terms(match.new for match in unlike)
    if olds and news:
        yield (
            f"{name} cannot be compared: the baseline has {olds} and the candidate {news}. "
            "Measure both in the same way, or leave it out with --only."
        )


def _terms(sides: Iterable[Series | None]) -> str:
    return ", ".join(
        f"{side.metric} in {side.unit} ({side.better or 'lower'} is better)"
        for side in sides
        if side
    )


def _unproven(name: str) -> str:
    return f"{name} is probably worse, but these runs cannot prove it. Take more runs of each side."
