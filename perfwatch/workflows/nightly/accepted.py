"""The steps that trailers accept, on the night that meets them and on all later ones.

Against the anchor a trailer would count for good, and a wide one would hide all creep. So it is
read once, and from then on each case is allowed only the step that it was measured to take.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import groupby

from perfwatch.checkout.repository import Repository
from perfwatch.config.thresholds import DEFAULT_THRESHOLD
from perfwatch.history.records import AcceptedStep, AcceptedSteps
from perfwatch.history.standing import Standing
from perfwatch.model.result import BenchmarkResult, CaseResult, Threshold
from perfwatch.model.sampling import Case
from perfwatch.model.trailer import NOISE_ROOM, widest
from perfwatch.workflows.shared.origin import fetched
from perfwatch.workflows.shared.trailers import ChangeTrailers, read_trailers


@dataclass(frozen=True)
class Excuses:
    """Of one benchmark against one baseline."""

    benchmark: str
    fresh: ChangeTrailers
    earlier: AcceptedSteps | None = None
    allowed: Mapping[tuple[str, str], float] = field(default_factory=dict)

    def limit(self, case: Case) -> float | None:
        return self._limit(case.name, case.metric, case.threshold, not case.kind.is_constant)

    def measured(self, benchmark: BenchmarkResult, head: str) -> AcceptedSteps | None:
        """What later nights allow, given tonight's comparison with the anchor."""
        if not self.fresh.is_complete:
            return self.earlier
        limits = dict(self.allowed)
        for case in benchmark.cases:
            if (limit := self._after_step(case)) is not None:
                limits[self._key(case.name, case.metric)] = limit
        steps = (
            AcceptedStep(case=name, metric=metric, up_to=None if limit == math.inf else limit)
            for (name, metric), limit in limits.items()
        )
        return AcceptedSteps(read_to=head, steps=tuple(steps))

    def _after_step(self, case: CaseResult) -> float | None:
        if not (
            case.threshold and widest(self.fresh.trailers, self.benchmark, case.name, case.metric)
        ):
            return None
        limit = self._limit(case.name, case.metric, case.threshold, case.is_noisy) or 0
        if case.change is None or (loss := case.change.loss(case.better)) > limit:
            return limit
        creep = _fraction(case.threshold)
        return _compounded(case.loss_with_room, creep) if loss > creep / 2 else None

    def _limit(self, name: str, metric: str, threshold: Threshold, is_noisy: bool) -> float | None:
        before = self.allowed.get(self._key(name, metric))
        commits = groupby(self.fresh.trailers, key=lambda each: each.commit)
        found = (widest(trailers, self.benchmark, name, metric) for _, trailers in commits)
        # A step that was just within its size when it was merged must not fail by chance now.
        steps = [each.limit * (NOISE_ROOM if is_noisy else 1) for each in found if each]
        if not steps:
            return before
        creep = _fraction(threshold) if self.earlier else 0
        return _compounded(creep if before is None else before, *steps)

    def _key(self, name: str, metric: str) -> tuple[str, str]:
        """It outlasts a change of the benchmark's name."""
        return name.removeprefix(self.benchmark), metric


class NightTrailers:
    def __init__(self, repository: Repository, head: str) -> None:
        self._repository, self._head = repository, head
        self._read: dict[str, ChangeTrailers] = {}

    def against(self, baseline: str, name: str, standing: Standing) -> Excuses:
        earlier = standing.accepted if baseline == standing.anchor else None
        if earlier is None or earlier.read_to == baseline:
            return Excuses(name, self._since(baseline))
        limits = {
            (each.case, each.metric): math.inf if each.up_to is None else each.up_to
            for each in earlier.steps
        }
        return Excuses(name, self._since(earlier.read_to), earlier, limits)

    def _since(self, commit: str) -> ChangeTrailers:
        """None since a commit that is gone, as after a forced push."""
        if commit not in self._read:
            self._read[commit] = (
                read_trailers(self._repository, commit, self._head, fetch=True)
                if commit != self._head and fetched(self._repository, commit)
                else ChangeTrailers()
            )
        return self._read[commit]


def _fraction(threshold: Threshold) -> float:
    return (DEFAULT_THRESHOLD if threshold.unit else threshold).amount


def _compounded(*losses: float) -> float:
    return round(math.prod(1 + each for each in losses) - 1, 9)
