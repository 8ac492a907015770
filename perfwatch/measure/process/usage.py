"""The one clock: how long a run would have taken if it never had to queue for a core. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

# The kernel's counters are read moments apart, so they never agree exactly.
_COUNTERS_DIFFER = 0.01
# Of the CPU time of threads that only hand work to each other, as one wakes the next.
_SEEMS_TO_OVERLAP = 0.25


class Clocks(NamedTuple):
    """What the kernel counted. What needs Linux's statistics is None without them."""

    wall_s: float
    # Of all its threads and children, and of its first thread alone.
    cpu_s: float
    own_cpu_s: float
    # The time in which its first thread neither ran nor queued for a core.
    slept_s: float | None
    peak_memory: int
    page_faults: int
    # Bytes that it wrote elsewhere than to stdout and stderr.
    written: int | None


class Moment(NamedTuple):
    """How far a run had got."""

    epoch_s: float
    cpu_s: float
    # How long that work would have taken with a core for each thread.
    span_s: float


class Activity(NamedTuple):
    """What only watching a run's threads and children can tell."""

    # Of the first thread's sleep, the part in which no other had work. None if none was seen.
    idle_share: float | None
    # Of the CPU time, the part that spare cores would have done beside other work.
    overlap_share: float
    moments: Sequence[Moment] = ()


@dataclass(frozen=True)
class Usage:
    wall_s: float
    cpu_s: float
    # The time in which nothing of it ran or queued. None where the system does not tell.
    waited_s: float | None = 0.0
    overlap_s: float = 0.0
    has_helpers: bool = False
    peak_memory: int = 0
    page_faults: int = 0
    written: int | None = 0

    @property
    def time_s(self) -> float:
        if self.waited_s is None:
            return self.wall_s
        return min(self.wall_s, self.cpu_s - self.overlap_s + self.waited_s)

    def per(self, calls: float) -> Self:
        return replace(
            self,
            wall_s=self.wall_s / calls,
            cpu_s=self.cpu_s / calls,
            waited_s=self.waited_s and self.waited_s / calls,
            overlap_s=self.overlap_s / calls,
        )


def usage_of(
    clocks: Clocks, activity: Activity | None = None, *, hands_over: bool = False
) -> Usage:
    """If it `hands_over`, its threads pass a lock, so one that queues would mostly not work."""
    wall, cpu, own, slept, *sizes = clocks
    idle_share, overlap_share, _ = activity or Activity(None, 0.0)
    helpers = max(0.0, cpu - own)
    if slept and idle_share is None:
        # Helpers queue behind other programs as much as the first thread does.
        behind_others = max(0.0, wall - own - slept - helpers)
        waited: float | None = max(0.0, slept - helpers * (1 + behind_others / (own or wall)))
    else:
        waited = slept and slept * (idle_share or 0)
    seen = 0.0 if hands_over and overlap_share < _SEEMS_TO_OVERLAP else overlap_share * cpu
    # What helpers did beyond the first thread's sleep overlapped, even if too finely to be seen.
    unseen = cpu - wall if hands_over else helpers - (slept or 0)
    overlap = min(helpers, max(seen, unseen + (waited or 0)))
    return Usage(wall, cpu, waited, overlap, helpers > _COUNTERS_DIFFER * cpu, *sizes)  # type: ignore[arg-type]
