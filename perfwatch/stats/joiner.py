"""The rank-sum result joiner: one exact p-value from a test on each of many independent cases.

M. Buzdalov, "Towards Better Estimation of Statistical Significance When Comparing Evolutionary
Algorithms", GECCO 2019 Companion, section 3.2.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from perfwatch.stats.convolution import RankSum
from perfwatch.stats.inner import BUILT_IN, InnerTest, RankedStatistic, TestName
from perfwatch.stats.null import RankNull
from perfwatch.stats.samples import Floats, StatisticsError, as_numbers, check_choice

Alternative = Literal["two-sided", "greater", "less"]

# Equal weights are rounded to whole numbers, at least this many to a standard deviation.
_STEPS_PER_DEVIATION = 64


@dataclass(frozen=True)
class JoinedCase:
    """One case's part in a joined test."""

    statistic: float
    rank: int
    pvalue: float
    """Of this case alone, with no correction."""
    share: float
    """Its part of all the rank that cases have above their null means; 0 if it has none."""


@dataclass(frozen=True)
class JoinResult:
    """The evidence against "in every case, both sides have the same distribution"."""

    pvalue: float
    log_pvalue: float
    """The natural logarithm, which stays finite where `pvalue` underflows to 0."""
    rank_sum: int
    """With `equal_weight`, the sum of the rescaled ranks."""
    cases: tuple[JoinedCase, ...]


def rank_sum_join(
    pairs: Iterable[tuple[ArrayLike, ArrayLike]],
    *,
    test: TestName | InnerTest | Sequence[TestName | InnerTest] = "ks",
    alternative: Alternative = "two-sided",
    equal_weight: bool = False,
    condition_on_ties: bool = False,
) -> JoinResult:
    """Test two algorithms on many cases at once. The defaults are the paper's procedure.

    Args:
        pairs: For each case, the runs of the first and of the second algorithm. The cases must be
            independent of each other.
        test: "ks", "mann-whitney", "signed-rank", "sign", a function from two arrays to a
            `RankedStatistic`, or a list with one of these for each case.
        alternative: "greater" asks whether the first algorithm's values tend to be greater.
            "less" swaps the sides before any test, a user's own included, sees them.
        equal_weight: Rescale the ranks to one standard deviation under the null, so that cases
            with more runs, or with a finer test, do not outweigh the others.
        condition_on_ties: Use the exact null given the ties in each case. Without it, ties make
            "ks" and "mann-whitney" conservative. The paired tests always condition.

    A two-sided join has no direction: a case that got better and one that got worse both add
    evidence. "greater" is about the values for every test, whereas SciPy's `ks_2samp` uses that
    word for the distribution function. Small one-sided KS p-values both ways mean that the
    distributions cross, or that the cases disagree. `inf` is a valid value, for a missed target.

    The p-value is exact, except that KS conditioned on ties gives an upper bound for a case whose
    own p is below 1e-290. NaN, an empty sample and a case past these sizes raise StatisticsError.
    Near a limit, one null takes from seconds to minutes.

        KS, unequal sizes     m * n up to 10 million; two-sided, about 1,400 runs a side if m and n
                              have no common factor
        KS, given the ties    about 3,100 runs a side, or a few hundred without a common factor
        Mann-Whitney          600 runs a side, or about 200 given the ties
        signed-rank           2,000 unequal pairs

    The likely values of the rank sum may span up to 2**25 steps.
    """
    check_choice("alternative", alternative, Alternative)
    cases = list(pairs)
    if not cases:
        raise StatisticsError("There is nothing to join. Give at least one pair of samples.")
    tests = [test] * len(cases) if isinstance(test, str) or callable(test) else list(test)
    if len(tests) != len(cases):
        raise StatisticsError(f"Got {len(tests)} tests for {len(cases)} cases. Give one for each.")
    outcomes = []
    for index, (case, inner) in enumerate(zip(cases, tests, strict=True)):
        try:
            outcomes.append(_run(inner, *_samples(case), alternative, condition_on_ties))
        except StatisticsError as error:
            raise StatisticsError(f"pairs[{index}]: {error}") from error
    return join_ranks(outcomes, equal_weight=equal_weight)


def join_ranks(outcomes: Sequence[RankedStatistic], *, equal_weight: bool = False) -> JoinResult:
    """Join the outcomes of one or more tests that have already been run."""
    scored = _with_equal_weight(outcomes) if equal_weight else outcomes
    rank_sum = sum(int(case.rank) for case in scored)
    log_pvalue = RankSum(Counter(case.null for case in scored), rank_sum).log_tail()
    excesses = [max(0.0, case.rank - case.null.mean) for case in scored]
    total_excess = math.fsum(excesses) or 1.0
    cases = tuple(
        JoinedCase(
            statistic=float(case.statistic),
            rank=int(case.rank),
            pvalue=math.exp(case.null.log_tail(case.rank)),
            share=excess / total_excess,
        )
        for case, excess in zip(outcomes, excesses, strict=True)
    )
    return JoinResult(math.exp(log_pvalue), log_pvalue, rank_sum, cases)


def _samples(case: tuple[ArrayLike, ArrayLike]) -> tuple[Floats, Floats]:
    try:
        first, second = case
    except (TypeError, ValueError) as error:
        raise StatisticsError("A case must be two samples, as in ([1, 2], [3, 4]).") from error
    samples = as_numbers(first, "The first sample"), as_numbers(second, "The second sample")
    if not all(sample.size for sample in samples):
        raise StatisticsError("A sample is empty. Each side needs at least one run.")
    return samples


def _run(
    test: TestName | InnerTest,
    first: Floats,
    second: Floats,
    alternative: Alternative,
    condition_on_ties: bool,
) -> RankedStatistic:
    if alternative == "less":
        first, second = second, first
    if callable(test):
        return _checked(test(first, second))
    if test not in BUILT_IN:
        raise StatisticsError(f"Unknown test {test!r}. Use {', '.join(BUILT_IN)} or a function.")
    return BUILT_IN[test](first, second, alternative == "two-sided", condition_on_ties)


def _checked(outcome: object) -> RankedStatistic:
    """A user's test that contradicts its own null would otherwise yield a p-value of 0."""
    if not isinstance(outcome, RankedStatistic) or not isinstance(outcome.null, RankNull):
        raise StatisticsError("A test must return RankedStatistic(statistic, rank, RankNull).")
    if outcome.rank not in outcome.null.ranks:
        raise StatisticsError(
            f"The test returned rank {outcome.rank}, to which its null gives no probability."
        )
    return outcome


def _with_equal_weight(outcomes: Sequence[RankedStatistic]) -> Sequence[RankedStatistic]:
    """The null is rounded just as the observed rank is, so the p-value stays exact."""
    nulls = dict.fromkeys(case.null for case in outcomes)
    deviations = [null.deviation for null in nulls if null.deviation]
    if not deviations or math.isclose(min(deviations), max(deviations)):
        return outcomes
    target = max(_STEPS_PER_DEVIATION, *deviations)
    scales = {null: target / null.deviation if null.deviation else 0.0 for null in nulls}
    rescaled = {
        null: RankNull.from_log_weights(
            np.rint(null.ranks * scale).astype(np.int64), null.log_probabilities
        )
        for null, scale in scales.items()
    }
    return [
        RankedStatistic(case.statistic, round(case.rank * scales[case.null]), rescaled[case.null])
        for case in outcomes
    ]
