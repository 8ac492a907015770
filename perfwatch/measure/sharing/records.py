"""What the ladder chooses from, and what it has to go by."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from perfwatch.measure.process.usage import Usage
from perfwatch.model.result import Threshold

# The modes that a result names.
SHARED_CORE, ALTERNATE, PARALLEL = "shared-core", "alternate", "parallel"


class Sharing(IntEnum):
    """The higher, the cheaper a verdict, and the more the runs can disturb each other."""

    # One run after the other, with the whole machine.
    ALONE = 0
    # One run after the other on one core, while other cores take other pairs.
    OWN_CORE = 1
    # Both runs at once.
    SHARED = 2


_MODES = {
    Sharing.ALONE: ALTERNATE,
    Sharing.OWN_CORE: ALTERNATE,
    Sharing.SHARED: SHARED_CORE,
}


@dataclass(frozen=True)
class Terms:
    """What a job allows."""

    top: Sharing = Sharing.ALONE
    # Why the top is no higher, to follow "because".
    reason: str = ""
    # Of time. With None, only a failure takes the job off the top level.
    threshold: Threshold | None = None
    # The first pair fills caches and writes byte code. It is left out if the budget allows.
    warms_up: bool = False
    # The first pair only finds out how to measure the job, and gives no values.
    calibrates: bool = False
    # That pair need not be taken alone, since the job may turn out to need no `threshold`.
    starts_abreast: bool = False
    # The values are no times, so the runs need no core to themselves and may write files.
    counts: bool = False
    modes: Mapping[Sharing, str] = field(default_factory=lambda: _MODES)


@dataclass(frozen=True)
class Step:
    """How to take the next pair."""

    level: Sharing
    # Other pairs may be taken at the same time.
    abreast: bool = False
    # Why not higher, to follow "because".
    reason: str = ""
    # The reason stands until the job has taken this many pairs.
    until: float = 0
    # This pair is taken alone all the same, to test those of its level. It is no evidence.
    checks: bool = False

    @property
    def taken_on(self) -> Sharing:
        return Sharing.ALONE if self.checks else self.level


class Trial(NamedTuple):
    """A pair that was taken."""

    step: Step
    baseline: Usage
    candidate: Usage
    # A run failed in company. The figures are those of the retry, alone.
    failed: bool = False

    @property
    def sides(self) -> tuple[Usage, Usage]:
        return self.baseline, self.candidate
