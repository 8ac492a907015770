"""What pairs cost: a start for each group, and then each job's own time."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from statistics import fmean

from perfwatch.gate.paired.orders import JobProgress


class Prices:
    """A job that has not run is taken to be like those of `jobs` that have."""

    def __init__(self, jobs: Sequence[JobProgress], unknown: float) -> None:
        """`unknown` stands for a pair of a whole group if none has run."""
        self._jobs, self._unknown = jobs, unknown

    def of(self, job: JobProgress) -> float:
        """Seconds a pair, without the start."""
        if (cost := job.rough_cost) is not None:
            return cost
        if job.company > 1 and self._in_company:
            return self._in_company[0]
        # What one job cost alone, such as an import, says nothing of each of a thousand tests.
        return self.usual / job.company

    def start_of(self, group: Sequence[JobProgress]) -> float:
        known = [job.start_cost for job in group if job.rough_cost is not None]
        if known or group[0].company == 1 or not self._in_company:
            return max(known, default=0)
        return self._in_company[1]

    def round_of(self, group: Sequence[JobProgress]) -> float:
        """One pair of each."""
        return self.start_of(group) + sum(map(self.of, group))

    def seconds_to(self, jobs: Iterable[JobProgress], pairs: Callable[[JobProgress], int]) -> float:
        """What it would cost to bring each job to that many pairs."""
        missing = {job: count for job in jobs if (count := pairs(job) - job.pairs) > 0}
        starts = (self.start_of(each) * max(missing[j] for j in each) for each in groups(missing))
        return sum(starts) + sum(count * self.of(job) for job, count in missing.items())

    @cached_property
    def usual(self) -> float:
        """A pair of one job, with a start of its own."""
        known = [self.of(job) + job.start_cost for job in self._known]
        return fmean(known) if known else self._unknown

    @cached_property
    def _in_company(self) -> tuple[float, float] | None:
        """The usual own time, and the usual start, of jobs that share theirs."""
        jobs = [job for job in self._known if job.company > 1]
        return (fmean(map(self.of, jobs)), fmean(j.start_cost for j in jobs)) if jobs else None

    @cached_property
    def _known(self) -> list[JobProgress]:
        return [job for job in self._jobs if job.rough_cost is not None]


def groups(jobs: Iterable[JobProgress]) -> Iterable[list[JobProgress]]:
    found: dict[object, list[JobProgress]] = {}
    for job in jobs:
        found.setdefault(job.state.group or job, []).append(job)
    return found.values()
