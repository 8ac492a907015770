"""When to look, and how much of alpha each test may spend."""

import math
from dataclasses import dataclass

from perfwatch.model.sampling import MAX_PAIRS

LOOKS = (6, 8, 12, 16, 20, 24, 30, 40, 54, 72, 100, 130, 170, 226, 340, 500, 750, MAX_PAIRS)
# One for each look, one for the look when the budget ends, one for the tests of a timing's mean.
SHARES = len(LOOKS) + 2

EXACT_PAIRS = 2
FEWEST_SLOW_PAIRS = 4
# The tests of a mean are approximate, and a rare bad seed must have had its chance to show.
FEWEST_MEAN_PAIRS = 100
FEWEST_MEAN_PAIRS_TO_PROVE = 30
FEWEST_PAIRS_AFTER_EXTREME = 30
FEWEST_PAIRS_TO_DISAGREE = 10

# Six pairs on one side of the threshold have a chance of 1/64, just under this.
RULED_OUT = 0.0167
RULED_OUT_BY_MEANS = 0.01
SUSPICIOUS = 0.05
DISAGREES_WITH_ITSELF = 0.01


@dataclass(frozen=True)
class Levels:
    """The levels of one look at one benchmark."""

    case: float
    joiner: float
    shape: float

    @classmethod
    def split(cls, alpha: float, cases: int, joiners: int) -> "Levels":
        """`alpha` is the benchmark's. Half goes to its cases, half to its joiners if it has any."""
        look = alpha / SHARES
        return cls(
            case=look / cases / (2 if joiners else 1),
            joiner=look / max(joiners, 1) / 2,
            shape=look / max(joiners, 1),
        )

    @property
    def timing_mean(self) -> float:
        return self.case / (sum(pairs >= FEWEST_MEAN_PAIRS for pairs in LOOKS) + 1)

    @property
    def slow_case(self) -> float:
        """A case too short for the exact test has spent nothing. Half allows for t being rough."""
        return self.case * SHARES / 2

    @property
    def exact_test_pairs(self) -> int:
        """The fewest pairs with which a case's signed-rank test can reject."""
        return math.ceil(-math.log2(self.case))


def next_look(pairs: int) -> int | None:
    return next((look for look in LOOKS if look > pairs), None)
