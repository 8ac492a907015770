"""What passes between the sampling loop and a source of pairs.

A job is one parameter combination of a benchmark. Its runs give a value for each of its cases,
so cases of one job are not independent of each other.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from perfwatch.model.caveat import Caveat
from perfwatch.model.coverage import ChangeTrace, FilesRead
from perfwatch.model.grown import GrownInput
from perfwatch.model.metric import Kind
from perfwatch.model.result import Better, CaseResult, Failure, Judge, Threshold, Verdict

MAX_PAIRS = 1100
# The `method` of a case that was judged on means; reports then show means, not medians.
MEAN_METHOD = "mean"


@dataclass(frozen=True, eq=False)
class Case:
    """Compared by identity: a source makes each of its cases once."""

    name: str
    metric: str
    unit: str
    better: Better
    kind: Kind
    threshold: Threshold

    @property
    def family(self) -> object:
        """A benchmark's cases that agree in this can be joined."""
        return self.metric, self.unit, self.better, self.kind, self.threshold


# The fraction by which a trailer lets a case get worse. It may be infinite.
Accepts = Callable[[Case], float | None]


class Draw(NamedTuple):
    seed: int
    candidate_first: bool


class Reading(NamedTuple):
    baseline: float
    candidate: float
    baseline_missed: bool = False
    candidate_missed: bool = False


class Pair(NamedTuple):
    draw: Draw
    readings: Mapping[Case, Reading]


@dataclass(frozen=True)
class Order:
    job: str
    draws: Sequence[Draw]
    # The cases still open, or None for all. A source may deliver more.
    wanted: frozenset[Case] | None = None
    # About how many more pairs this job's part of the budget buys.
    affordable: float = float("inf")
    # What is left of the budget, or of a part of it. A source need start no pair after that.
    seconds_left: float = float("inf")
    # The chance with which chance crashes may get this job called `failed`, over the whole check.
    failure_alpha: float = 0.001


@dataclass(frozen=True)
class Batch:
    """Pairs of one job. A source may deliver fewer than were ordered."""

    job: str
    pairs: Sequence[Pair] = ()
    # The job's earlier pairs were a warm-up, or were taken in another mode. Those that still
    # hold may be delivered again, with their draws.
    discard_earlier: bool = False
    # Its own part of the time, where several jobs were run in one go.
    seconds: float | None = None
    # The whole time of the starts that its runs shared with their group. It is not in `seconds`.
    start_s: float = 0


@dataclass
class JobState:
    """What a source has learnt about a job, apart from its values."""

    cases: list[Case]
    mode: str
    clock: str | None = None
    # What `cases` will be once both sides have run, if that is known. Either may skip them.
    expected: Sequence[Case] = ()
    # Why the sides did not share a core, to follow "because".
    mode_reason: str | None = None
    notes: list[str] = field(default_factory=list)
    # Unlike notes, these bear on whether the verdict can be trusted, and reports do not fold them.
    warnings: list[str] = field(default_factory=list)
    # These are about the whole check, and end up among the result's caveats.
    caveats: list[Caveat] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    # Pairs to see before any verdict; raised after a failure, to learn whether it recurs.
    # Lowering it again has no effect.
    min_pairs: int = 0
    # Pairs that it can take at the same time, so that fewer would be no quicker.
    at_once: int = 1
    # Jobs of one group share a start, such as an import, so they are cheapest ordered together.
    # Pairs that shared one come back with the same seed, since they share its luck.
    group: str | None = None
    # Whether the change reaches its code, if that is known. One that it reaches goes first.
    reached: bool | None = None
    # No more pairs can be had.
    ended: Verdict | None = None
    # Some of its runs failed.
    flaky: bool = False
    # Cases that have a verdict without values, such as those on one side only.
    unpaired: list[CaseResult] = field(default_factory=list)
    # To be asked after measuring, of the one job that speaks for a suite.
    trace: Callable[[], ChangeTrace | None] | None = None
    # Likewise, but before measuring. It is given the seconds that it may take.
    grow: Callable[[float], "GrowthSearch"] | None = None


class PairSource(Protocol):
    """The runs of one benchmark, from processes or from a recording."""

    @property
    def jobs(self) -> Mapping[str, JobState]: ...

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]: ...


class Suspect(NamedTuple):
    grown: GrownInput
    reproducer: str | None
    # A plan's `stand_in`, whose one case is this input.
    open: Callable[..., PairSource]


class GrowthSearch(NamedTuple):
    """What came of growing a suite's inputs."""

    suspect: Suspect | None = None
    # What was tried in vain, and why nothing more could be.
    note: str = ""
    caveat: Caveat | None = None


@dataclass(frozen=True)
class Subject:
    """A benchmark as the loop sees it."""

    name: str
    source: PairSource
    judge: Judge | None = None
    min_pairs: int = 0
    epsilon: float = 0
    penalty: float | None = None
    # This shard's part of the benchmark's alpha, where shards split its cases.
    alpha_share: float = 1
    read: FilesRead = field(default_factory=FilesRead)
    # What each job's pairs may cost in all, if they go on after it is cleared to meet a rare run.
    rare_runs_s: float = 0
    accepts: Accepts | None = None
