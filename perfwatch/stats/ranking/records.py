"""What a ranking returns. Rank 1 is the best."""

from dataclasses import dataclass
from typing import Literal

Better = Literal["lower", "higher"]
Method = Literal["sequential", "monte-carlo", "crs4eas"]
PairTest = Literal["ks", "ad"]
Basis = Literal["tests", "means", "values", "games"]


@dataclass(frozen=True)
class Settings:
    """The keyword arguments of `rank_algorithms` that apply to every problem."""

    method: Method
    test: PairTest
    alpha: float
    epsilon: float
    shuffles: int
    alpha_p: float
    seed: int
    allow_unequal_runs: bool


@dataclass(frozen=True)
class PairResult:
    """The two-sided test of two algorithms on one problem. `pvalue` is not corrected."""

    algorithms: tuple[str, str]
    pvalue: float
    different: bool


@dataclass(frozen=True)
class ProblemRanking:
    name: str
    ranks: dict[str, float]
    # "means": the tests were not transitive. "values": one run each, so nothing to test.
    basis: Basis
    better: Better
    means: dict[str, float]
    runs: dict[str, int]
    # Some pair has so few runs that not even samples without overlap would prove a difference.
    too_few_runs: bool = False
    pairs: tuple[PairResult, ...] = ()


@dataclass(frozen=True)
class Omnibus:
    """Whether the algorithms differ over the problems. `statistic` is None where infinite."""

    test: Literal["friedman", "iman-davenport", "wilcoxon"]
    statistic: float | None
    pvalue: float


@dataclass(frozen=True)
class ControlComparison:
    """One algorithm against the control. A negative `z` means that the control ranks better."""

    algorithm: str
    z: float
    pvalue: float
    holm: float
    hochberg: float


@dataclass(frozen=True)
class PostHoc:
    control: str
    # The best algorithm stood in, because no control was named beforehand.
    control_from_data: bool
    one_sided: bool
    comparisons: tuple[ControlComparison, ...]


@dataclass(frozen=True)
class Rating:
    """A Glicko-2 rating. The defaults are those of a new player."""

    rating: float = 1500
    deviation: float = 350
    volatility: float = 0.06

    @property
    def interval(self) -> tuple[float, float]:
        """CRS4EAs calls two algorithms different if these do not overlap."""
        return self.rating - 2 * self.deviation, self.rating + 2 * self.deviation


@dataclass(frozen=True)
class Ranking:
    settings: Settings
    problems: tuple[ProblemRanking, ...]
    # Best first.
    mean_ranks: dict[str, float]
    # The runs of each algorithm with which a pair's test can prove a difference.
    runs_needed: int
    # These need two problems or more.
    omnibus: Omnibus | None = None
    # Nemenyi's: mean ranks at least this far apart differ at alpha.
    critical_difference: float | None = None
    # The longest stretches of algorithms that lie closer: the bars of a critical-difference plot.
    cliques: tuple[tuple[str, ...], ...] = ()
    # After an omnibus test of three algorithms or more that rejects.
    posthoc: PostHoc | None = None
    # CRS4EAs only, best first.
    ratings: dict[str, Rating] | None = None
    # Two algorithms only: the rank-sum joiner over the problems, on the runs as given.
    # None also past the joiner's size limit.
    joined_pvalue: float | None = None

    @property
    def differ(self) -> bool:
        """Whether the omnibus test rejects."""
        return self.omnibus is not None and self.omnibus.pvalue < self.settings.alpha
