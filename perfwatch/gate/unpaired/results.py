"""From matched cases to judged benchmarks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from perfwatch.gate.unpaired.cases import EXACT, UNTESTED, WELCH, Judgement, judge
from perfwatch.gate.unpaired.matches import Match, samples_of, with_penalty
from perfwatch.gate.unpaired.problems import judge_problems
from perfwatch.model.result import BenchmarkResult, CaseResult, Failure, Verdict, worst
from perfwatch.model.series import AT_MOST, Series
from perfwatch.stats.mannwhitney import runs_to_prove

MODE = "unpaired"


@dataclass(frozen=True)
class Judged:
    benchmark: BenchmarkResult
    errors: tuple[str, ...] = ()
    # Of each side for an exact proof, if the files hold fewer.
    runs_needed: int = 0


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
    too_few = any(judgement.method in (UNTESTED, WELCH) for judgement in judgements)
    return Judged(benchmark, tuple(dict.fromkeys(errors)), runs_to_prove(level) if too_few else 0)


def judge_seeded(
    name: str, matches: Sequence[Match], alpha: float, penalty: float | None
) -> Judged:
    """Independent problems, judged one by one and together."""
    matches = [with_penalty(match, penalty) for match in matches]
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
    joined = judge_problems([samples_of(match) for match in shared], alpha)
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
    return Judged(benchmark, tuple(errors), joined.runs_needed)


def _judged(match: Match, level: float) -> Judgement:
    if not match.comparable:
        return _unjudged(match)
    judgement = judge(samples_of(match), level)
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
