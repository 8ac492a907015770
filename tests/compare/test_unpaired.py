import itertools

import numpy as np
import pytest
from scipy import stats

from perfwatch.gate.unpaired.cases import Samples, judge
from perfwatch.gate.unpaired.problems import judge_problems
from perfwatch.gate.unpaired.shifts import UnpairedMeanShift, rank_sum_shift, welch_shift
from perfwatch.model.result import Threshold, Verdict
from perfwatch.stats import rank_sum_join

ALPHA = 0.01


def samples(old, new, better="lower", threshold=0.05, unit=None):
    return Samples(tuple(old), tuple(new), better, Threshold(amount=threshold, unit=unit))


def draw(rng, spread, runs, change=0.0):
    return samples(rng.lognormal(0, spread, runs), rng.lognormal(0, spread, runs) * (1 + change))


def at_most(trials, rate):
    return stats.binom.ppf(0.99, trials, rate)


@pytest.mark.parametrize(("m", "n"), [(3, 4), (8, 5), (20, 20), (80, 90)])
def test_the_rank_sum_test_agrees_with_scipy(m, n):
    rng = np.random.default_rng(m)
    first, second = rng.normal(size=m), rng.normal(0.5, size=n)
    shift, method = rank_sum_shift(first, second), "exact" if m < 50 else "asymptotic"
    for ours, side in ((shift.p_above(0.1), "greater"), (shift.p_below(0.1), "less")):
        theirs = stats.mannwhitneyu(second - 0.1, first, alternative=side, method=method)
        assert ours == pytest.approx(theirs.pvalue)


def test_the_rank_sum_interval_covers_over_all_orderings():
    values = np.arange(9.0) ** 1.5
    splits = [list(chosen) for chosen in itertools.combinations(range(9), 4)]
    bounds = [
        rank_sum_shift(values[each], np.delete(values, each)).bounds(0.025) for each in splits
    ]
    assert 0 < sum(low > 0 for low, _ in bounds) <= 0.025 * len(splits)


def test_welchs_test_agrees_with_scipy_on_equally_many_runs():
    first, second = np.array([1.0, 1.2, 1.1]), np.array([1.5, 2.1, 1.7])
    theirs = stats.ttest_ind(second, first, equal_var=False, alternative="greater")
    assert welch_shift(first, second).p_above(0) == pytest.approx(theirs.pvalue)


@pytest.mark.parametrize("sizes", [(5, 30), (30, 5), (8, 8)])
def test_the_test_of_means_keeps_its_level_on_skewed_counts(sizes):
    rng = np.random.default_rng(2)

    def pvalue():
        cases = [tuple(rng.lognormal(0, 1, size) for size in sizes) for _ in range(15)]
        return UnpairedMeanShift(cases, logarithmic=True).p_above(0)

    assert sum(pvalue() <= 0.02 for _ in range(400)) <= at_most(400, 0.02)


@pytest.mark.parametrize(("cases", "runs"), [(1, 3), (1, 10), (10, 5), (10, 12)])
@pytest.mark.slow
def test_timings_worse_by_half_the_threshold_rarely_fail(cases, runs):
    rng = np.random.default_rng(3)

    def fails():
        verdicts = (judge(draw(rng, 0.1, runs, 0.025), ALPHA / cases) for _ in range(cases))
        return any(each.verdict is Verdict.REGRESSED for each in verdicts)

    assert sum(fails() for _ in range(400)) <= at_most(400, ALPHA)


@pytest.mark.parametrize("runs", [3, 10])
@pytest.mark.parametrize(("change", "promised"), [(0.05, 0.15), (0.1, 0.01)])
def test_a_real_regression_is_rarely_called_unchanged(runs, change, promised):
    rng = np.random.default_rng(4)
    verdicts = [judge(draw(rng, 0.03, runs, change), ALPHA).verdict for _ in range(300)]
    assert verdicts.count(Verdict.UNCHANGED) <= promised * 300


@pytest.mark.parametrize(
    ("change", "verdict"),
    [(0.1, Verdict.REGRESSED), (-0.1, Verdict.IMPROVED), (0, Verdict.UNCHANGED)],
)
@pytest.mark.parametrize("runs", [4, 10, 2000])
def test_quiet_independent_runs_settle(runs, change, verdict):
    judgement = judge(draw(np.random.default_rng(5), 0.01, runs, change), ALPHA)
    assert judgement.verdict is verdict
    assert judgement.change.estimate == pytest.approx(change, abs=0.02)


@pytest.mark.parametrize(
    ("new", "settings", "verdict"),
    [
        (125, {}, Verdict.INCONCLUSIVE),
        (126, {}, Verdict.REGRESSED),
        (101, {}, Verdict.INCONCLUSIVE),
        (74, {}, Verdict.IMPROVED),
        (74, {"better": "higher"}, Verdict.REGRESSED),
        (139, {"threshold": 0.2}, Verdict.INCONCLUSIVE),
        (141, {"threshold": 0.2}, Verdict.REGRESSED),
        (120, {"threshold": 1, "unit": "s"}, Verdict.INCONCLUSIVE),
        (130, {"threshold": 20, "unit": "s"}, Verdict.INCONCLUSIVE),
        (141, {"threshold": 20, "unit": "s"}, Verdict.REGRESSED),
    ],
)
def test_one_value_a_side_needs_both_twice_the_threshold_and_a_quarter(new, settings, verdict):
    judgement = judge(samples([100], [new], **settings), ALPHA)
    assert (judgement.verdict, judgement.method) == (verdict, "untested")
    assert judgement.change.low is None


def test_two_runs_a_side_do_not_pass_what_one_would_fail():
    assert judge(samples([1, 1.2], [2, 2.6]), ALPHA).verdict is Verdict.REGRESSED
    assert judge(samples([1, 1.5], [1.4, 2.6]), ALPHA).probably_worse


def test_an_occasional_slow_run_is_not_unchanged():
    old = np.linspace(1, 1.01, 20)
    assert judge(samples(old, [*old[:18], 3, 3]), ALPHA).verdict is Verdict.INCONCLUSIVE


def test_the_joiner_finds_what_no_single_problem_shows():
    rng = np.random.default_rng(6)
    problems = [draw(rng, 0.3, 10, 0.15) for _ in range(50)]
    joined = judge_problems(problems, ALPHA)
    assert joined.verdict is Verdict.REGRESSED
    assert Verdict.REGRESSED not in {case.verdict for case in joined.cases}
    papers = rank_sum_join((each.baseline, each.candidate) for each in problems)
    assert joined.pvalue == pytest.approx(papers.pvalue)


def test_one_hugely_worse_problem_among_many_is_found():
    rng = np.random.default_rng(7)
    problems = [draw(rng, 0.1, 15, 1.0 * (index == 0)) for index in range(40)]
    assert judge_problems(problems, ALPHA).verdict is Verdict.REGRESSED


def test_a_rare_bad_seed_is_a_regression_of_the_mean():
    rng = np.random.default_rng(8)
    old, new = rng.lognormal(0, 0.05, (2, 300))
    new[::10] *= 3
    assert judge_problems([samples(old, new)], ALPHA).verdict is Verdict.REGRESSED


def test_another_spread_with_the_same_mean_is_changed():
    rng = np.random.default_rng(9)
    problems = [samples(rng.normal(100, 1, 30), rng.normal(100, 9, 30)) for _ in range(10)]
    assert judge_problems(problems, ALPHA).verdict is Verdict.CHANGED


@pytest.mark.slow
def test_problems_worse_by_half_the_threshold_rarely_fail():
    rng = np.random.default_rng(10)
    trials = ([draw(rng, 0.3, 15, 0.025) for _ in range(4)] for _ in range(150))
    verdicts = [judge_problems(problems, ALPHA).verdict for problems in trials]
    assert verdicts.count(Verdict.REGRESSED) <= at_most(150, ALPHA)
