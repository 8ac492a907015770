"""When to look, and how much of alpha each test may spend."""

import math
from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple, Self

from perfwatch.model.metric import Kind
from perfwatch.model.sampling import MAX_PAIRS

# Close together where a quiet case is cleared or proven, and then each a third or so further on.
_EARLY_LOOKS = (6, 7, 8, 10, 12, 14, 16, 18, 20, 22, 24)
LOOKS = (*_EARLY_LOOKS, 30, 40, 54, 72, 100, 130, 170, 226, 340, 500, 750, MAX_PAIRS)

EXACT_PAIRS = 2
# Enough to see which cases look worst.
SCREENING_PAIRS = 2
# The ranks of fewer than five pairs can neither clear a case nor cast suspicion on it.
_FEWEST_PAIRS = {Kind.TIMING: 5, Kind.EXACT: EXACT_PAIRS, Kind.STEADY: LOOKS[0]}
# The tests of a mean are approximate, and a rare bad seed must have had its chance to show.
FEWEST_MEAN_PAIRS = 100
FEWEST_MEAN_PAIRS_TO_PROVE = 30
FEWEST_PAIRS_AFTER_EXTREME = 30
FEWEST_PAIRS_TO_DISAGREE = 10
# They meet a run that comes once in ten 96% of the time. Six pairs do so 47% of the time.
PAIRS_FOR_RARE_RUNS = 30
# Among many cases, chance gives some a wild run. The ranks need this many pairs to outweigh one.
PAIRS_FOR_A_WILD_RUN = 20

# Six pairs on one side of the threshold have a chance of 1/64, just under this.
RULED_OUT = 0.0167
RULED_OUT_BY_MEANS = 0.01
SUSPICIOUS = 0.05
DISAGREES_WITH_ITSELF = 0.01
# A level that no p-value meets.
NEVER = -1.0

# Of a benchmark's alpha, for crashes that fall on one side by chance. Its jobs share it equally.
FOR_FAILURES = 0.05
# The parts of a test's alpha. They add up to 1.
_FOR_LOOKS, _FOR_LAST_LOOK, _FOR_MEANS, _FOR_SLOW_RUNS = 0.8, 0.05, 0.05, 0.1
# A count has no use for the last two, so they pay for its verdict while it is steady.
_FOR_STEADY = _FOR_MEANS + _FOR_SLOW_RUNS
_MEAN_LOOKS = sum(look >= FEWEST_MEAN_PAIRS for look in LOOKS) + 1
_LAST_BOLD_LOOK = 8
# A case that is known to be no worse may take this many times a proof's pairs to prove a gain.
_PATIENCE_FOR_GAINS = 3


class Clearing(NamedTuple):
    """The levels at which a regression of one threshold, and one of two, must be ruled out."""

    once: float
    twice: float

    @classmethod
    def at(cls, pairs: int) -> Self:
        """Over all looks these miss at most 15% and 1%, whatever the noise.

        The levels are highest at the first looks, where most cases end. Six pairs can reach 3/64.
        """
        return cls(0.047, 0.002) if pairs <= _LAST_BOLD_LOOK else cls(0.015, 0.0005)

    def for_means(self) -> Self:
        return self._replace(once=RULED_OUT_BY_MEANS)


NO_CLEARING = Clearing(NEVER, NEVER)


@dataclass(frozen=True)
class LookLevels:
    """What the p-values of one case or joiner must reach at one look."""

    proven: float
    clearing: Clearing
    # For the mean of a timing that has occasional slow runs, and for the number of those runs.
    timing_mean: float = NEVER
    slow_runs: float = NEVER
    # For the sign test of a steady value. All looks share it, since each needs the earlier ones.
    steady: float = NEVER
    # A gain that is not yet proven is worth more pairs.
    awaits_gain: bool = False
    # Whether a few runs that are far slower than the rest may be put down to chance.
    forgives_wild_runs: bool = False
    # No more pairs will come.
    last: bool = False


@dataclass(frozen=True)
class Allowance:
    """The alpha of one case or joiner, spread over the looks at which it can reject."""

    alpha: float
    first: int

    @classmethod
    def of(cls, alpha: float, fewest: int, signs_per_pair: int = 1) -> Self:
        """With n independent signs, no exact p-value is under 2 ** -n."""
        for look in LOOKS[max(0, bisect_right(LOOKS, fewest) - 1) :]:
            if 0.5 ** (max(look, fewest) * signs_per_pair) <= cls(alpha, look).proven_at(look):
                break
        return cls(alpha, look)

    @property
    def steady(self) -> float:
        return self.alpha * _FOR_STEADY

    def proven_at(self, look: int) -> float:
        parts = [part for each, part in _parts(self.first).items() if each <= look]
        return self.alpha * parts[-1] if parts else NEVER

    def after(self, looked_at: int, look: int, pairs: int) -> LookLevels:
        return self.at(look) if look < MAX_PAIRS else self.at_end(looked_at, pairs)

    def at(self, look: int) -> LookLevels:
        return LookLevels(
            proven=self.proven_at(look),
            clearing=Clearing.at(look),
            timing_mean=self.alpha * _FOR_MEANS / _MEAN_LOOKS,
            steady=self.steady,
            awaits_gain=look < _PATIENCE_FOR_GAINS * self.first,
        )

    def at_end(self, looked_at: int, pairs: int) -> LookLevels:
        """It gets half of what is unspent, since the end is not fixed in advance."""
        unspent = sum(part for look, part in _parts(self.first).items() if look > looked_at)
        return replace(
            self.at(max(looked_at, pairs)),
            proven=self.alpha * (_FOR_LAST_LOOK + unspent / 2),
            slow_runs=self.alpha * _FOR_SLOW_RUNS,
            awaits_gain=False,
            last=True,
        )


@cache
def _parts(first: int) -> dict[int, float]:
    """Early looks get more, since one more pair matters most where there are few."""
    looks = [look for look in LOOKS if look >= first]
    weights = [(place + 1) ** (-2 / 3) for place in range(len(looks))]
    return {look: _FOR_LOOKS * w / sum(weights) for look, w in zip(looks, weights, strict=True)}


@dataclass(frozen=True)
class Shares:
    """A benchmark's alpha: for each case, and for each metric that has several cases."""

    case: float
    family: float
    # For `changed`, which fails nothing by default and so has an alpha of its own.
    shape: float

    @classmethod
    def split(cls, alpha: float, cases: int, families: int) -> Self:
        for_values = alpha * (1 - FOR_FAILURES)
        return cls(
            case=for_values / cases / (2 if families else 1),
            family=for_values / max(families, 1) / 2,
            shape=alpha / max(families, 1),
        )


def fewest_pairs(kind: Kind, cases: int) -> int:
    """That each of a family's cases needs to be judged at all. Counts are judged on their sum."""
    if kind is Kind.COUNT:
        return max(LOOKS[0], math.ceil(FEWEST_MEAN_PAIRS / cases))
    return _FEWEST_PAIRS[kind]


def first_look(kind: Kind, cases: int, min_pairs: int) -> int:
    fewest = fewest_pairs(kind, cases)
    return max(fewest if kind is Kind.EXACT else next_look(fewest - 1), min_pairs)


def next_look(pairs: int) -> int:
    return next((look for look in LOOKS if look > pairs), MAX_PAIRS)


def can_prove_exactly(signs: int, level: float) -> bool:
    return 0.5**signs <= level
