"""The distribution of a whole-numbered rank under a null hypothesis."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from perfwatch.stats.samples import Floats, Integers, StatisticsError, as_numbers


@dataclass(frozen=True, eq=False)
class RankNull:
    """The ranks that can occur, ascending, and the logarithms of their probabilities.

    Cases that share one instance share the work of convolving it, so cache instances.
    """

    ranks: Integers
    log_probabilities: Floats

    @classmethod
    def from_weights(cls, weights: ArrayLike) -> Self:
        """Build it from the probabilities, or the counts, of the ranks 0, 1, 2 and so on."""
        values = as_numbers(weights, "weights")
        if (values < 0).any() or np.isinf(values).any() or not values.any():
            raise StatisticsError("weights must be finite, not negative and not all zero.")
        ranks = np.flatnonzero(values)
        return cls.from_log_weights(ranks, np.log(values[ranks]))

    @classmethod
    def from_log_weights(cls, ranks: Integers, log_weights: Floats) -> Self:
        """Build it from ranks in any order. The weights of a repeated rank add up."""
        possible = np.flatnonzero(log_weights > -np.inf)
        order = possible[np.argsort(ranks[possible], kind="stable")]
        distinct, starts = np.unique(ranks[order], return_index=True)
        merged = np.logaddexp.reduceat(log_weights[order] - log_weights.max(), starts)
        return cls(distinct, merged - np.log(np.exp(merged).sum()))

    @cached_property
    def mean(self) -> float:
        return float(np.sum(np.exp(self.log_probabilities) * self.ranks))

    @cached_property
    def deviation(self) -> float:
        squares = (self.ranks - self.mean) ** 2
        return float(np.sqrt(np.sum(np.exp(self.log_probabilities) * squares)))

    def log_tail(self, rank: int) -> float:
        """The logarithm of the probability of this rank or a higher one."""
        return float(self.log_tails[self.ranks.searchsorted(rank)])

    @cached_property
    def log_tails(self) -> Floats:
        """`log_tail` at each of `ranks`, and then beyond the last."""
        tails = np.logaddexp.accumulate(self.log_probabilities[::-1])[::-1]
        return np.append(tails - tails[0], -np.inf)
