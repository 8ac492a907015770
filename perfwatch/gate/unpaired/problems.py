"""Verdicts on seeded runs over many problems: each problem alone, and all of them joined.

Users pay the mean, so the estimate is the ratio of means. Either a rank test or a test of the means
may show the move: ranks miss a rare bad seed, and means are weak under a heavy tail.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from perfwatch.gate.scale import Scale
from perfwatch.gate.schedule import FEWEST_MEAN_PAIRS, RULED_OUT_BY_MEANS
from perfwatch.gate.unpaired.cases import Judgement, Samples, judge_by_size, judge_untested
from perfwatch.gate.unpaired.shifts import UnpairedMeanShift, rank_sum_shift, thinned
from perfwatch.gate.verdicts import UNPROVEN_GAIN, ThresholdTest
from perfwatch.model.result import Change, Verdict, worst
from perfwatch.model.sampling import MEAN_METHOD
from perfwatch.stats.joiner import Alternative, rank_sum_join
from perfwatch.stats.mannwhitney import runs_to_prove
from perfwatch.stats.shift import Shift, Values


@dataclass(frozen=True)
class Joined:
    verdict: Verdict
    cases: tuple[Judgement, ...]
    change: Change | None = None
    # The paper's procedure as it stands: two-sided Kolmogorov-Smirnov, with no margin.
    pvalue: float | None = None
    probably_worse: bool = False
    # Of each side for an exact proof, if there are fewer.
    runs_needed: int = 0


def judge_problems(problems: Sequence[Samples], alpha: float) -> Joined:
    """`alpha` is the benchmark's share: half for its problems' own tests, half for the joined."""
    tested = [problem for problem in problems if problem.testable]
    needed = runs_to_prove((alpha / 4) ** (1 / len(problems)))
    if not tested:
        cases = tuple(map(judge_untested, problems))
        return Joined(worst(case.verdict for case in cases), cases, runs_needed=needed)
    level = alpha / 2 if len(tested) > 1 else alpha
    runs = sum(min(len(each.baseline), len(each.candidate)) for each in tested)
    enough_runs = runs >= FEWEST_MEAN_PAIRS
    powerless = math.prod(problem.smallest_pvalue for problem in tested) > level / 2
    cases = tuple(
        _judge_one(problem, level / len(tested), enough_runs, powerless) for problem in problems
    )
    pvalue = rank_sum_join(_for_ranking(problem, 0) for problem in tested).pvalue
    first = cases[problems.index(tested[0])]
    together = _judge_together(tested, level, enough_runs) if len(tested) > 1 else first
    if together.verdict is Verdict.UNCHANGED and pvalue <= alpha:
        together = replace(together, verdict=Verdict.CHANGED)
    # The joined test settles the problems that it covers, unless one fails by itself.
    standing = (
        case.verdict
        for problem, case in zip(problems, cases, strict=True)
        if case.verdict is Verdict.REGRESSED or not problem.testable
    )
    verdict = worst([together.verdict, *standing])
    suspect = together.probably_worse or (powerless and any(case.probably_worse for case in cases))
    too_few = powerless or len(tested) < len(problems)
    return Joined(verdict, cases, together.change, pvalue, suspect, needed if too_few else 0)


def _scale(problem: Samples) -> Scale:
    return problem.scale(fmean(problem.baseline))


def _judge_one(problem: Samples, level: float, enough_runs: bool, powerless: bool) -> Judgement:
    if not problem.testable:
        return judge_untested(problem)
    scale = _scale(problem)
    ranks = ThresholdTest(rank_sum_shift(*problem.on_axis(scale)), scale.worse_by)
    means = UnpairedMeanShift([problem.oriented(scale)], logarithmic=scale.logarithmic)
    by_ranks = ranks.p_worse, ranks.p_better
    judgement = _decide([problem], scale, means, by_ranks, level, enough_runs)
    if powerless and judgement.verdict is Verdict.INCONCLUSIVE:
        return judge_by_size(problem, judgement)
    return judgement


def _judge_together(problems: Sequence[Samples], level: float, enough_runs: bool) -> Judgement:
    scale = Scale.choose(problems[0].threshold, problems[0].better, 0, has_ratio=True)
    cases = [_comparable(problem, scale) for problem in problems]
    means = UnpairedMeanShift(cases, logarithmic=scale.logarithmic)

    def joined(thresholds: float, alternative: Alternative) -> float:
        pairs = (_for_ranking(problem, thresholds) for problem in problems)
        return rank_sum_join(pairs, alternative=alternative).pvalue

    by_ranks = joined(0.5, "less"), joined(-0.5, "greater")
    return _decide(problems, scale, means, by_ranks, level, enough_runs)


def _decide(
    problems: Sequence[Samples],
    scale: Scale,
    means: Shift,
    by_ranks: tuple[float, float],
    level: float,
    enough_runs: bool,
) -> Judgement:
    test, change = ThresholdTest(means, scale.worse_by), scale.summarise(means)
    worse, better = by_ranks
    # A few runs that all agree say nothing of the spread, and would make the means seem certain.
    if enough_runs or any(len({*each.baseline}) + len({*each.candidate}) > 2 for each in problems):
        # Doubled, which allows for the test being approximate.
        worse, better = min(worse, 2 * test.p_worse), min(better, 2 * test.p_better)
    if test.looks_worse and worse <= level / 2:
        return Judgement(Verdict.REGRESSED, change, MEAN_METHOD)
    if test.looks_better and better <= level / 2:
        return Judgement(Verdict.IMPROVED, change, MEAN_METHOD)
    cleared = enough_runs and test.p_within <= RULED_OUT_BY_MEANS
    if cleared or all(problem.identical for problem in problems):
        return Judgement(
            Verdict.UNCHANGED, change, MEAN_METHOD, (UNPROVEN_GAIN,) * test.looks_better
        )
    suspicious = worse < RULED_OUT_BY_MEANS and means.estimate > scale.worse_by(2)
    return Judgement(Verdict.INCONCLUSIVE, change, MEAN_METHOD, probably_worse=suspicious)


def _for_ranking(problem: Samples, thresholds: float) -> tuple[Values, Values]:
    """The two sides, made level if the candidate is worse by this many thresholds."""
    scale = _scale(problem)
    first, second = problem.on_axis(scale)
    return thinned(first), thinned(second) - scale.worse_by(thresholds)


def _comparable(problem: Samples, together: Scale) -> tuple[Values, Values]:
    """Where values reach zero or below, the ratio of these means is the relative difference."""
    first, second = problem.oriented(together)
    if not together.logarithmic or _scale(problem).logarithmic:
        return first, second
    means = first.mean(), second.mean()
    # Values of both signs can cancel to a mean that is only rounding error.
    size = max(*map(abs, means), 1e-6 * np.abs([*first, *second]).max()) or 1.0
    return 1 + (first - min(means)) / size, 1 + (second - min(means)) / size
