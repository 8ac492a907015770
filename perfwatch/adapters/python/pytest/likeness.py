"""Whether two versions of a test ask the same of the project. No I/O."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from perfwatch.adapters.python.pytest.catalogue import Summary
from perfwatch.model.result import Threshold

# One timing of a test's own work may be this far off.
_NOISE = 1.5


class ProjectCall(NamedTuple):
    file: str
    name: str
    # A digest of the function's instructions.
    code: int
    inputs: Sequence[Summary]


class CallTrace(NamedTuple):
    """What one run of a test asked of the project."""

    # The first of them, if there were many.
    calls: Sequence[ProjectCall]
    number: int
    # The test's parameters and fixtures.
    given: Sequence[Summary]
    # What it did apart from those calls, in lines and calls and in time.
    steps: int
    own_s: float
    total_s: float
    # For each watched file that was opened, whether that was always a test's choice.
    reads: Mapping[str, bool]

    @classmethod
    def reported(cls, report: Mapping[str, Any]) -> Self:
        return cls(**{**report, "calls": [ProjectCall(*call) for call in report["calls"]]})

    @property
    def inputs(self) -> list[Summary]:
        return [each for call in self.calls for each in call.inputs]


def same_functions(
    old: CallTrace, new: CallTrace, is_renamed: Callable[[ProjectCall, ProjectCall], bool]
) -> bool:
    return old.number == new.number and all(
        len(one.inputs) == len(other.inputs) and (one.name == other.name or is_renamed(one, other))
        for one, other in zip(old.calls, new.calls, strict=True)
    )


def same_own_work(old: CallTrace, new: CallTrace, threshold: Threshold) -> bool:
    """The clock goes round the whole test, so a dearer check of the result would count too."""
    less, more = sorted((old, new), key=lambda trace: trace.own_s)
    by_time = more.own_s - _NOISE * less.own_s
    by_steps = more.own_s * abs(old.steps - new.steps) / max(old.steps, new.steps, 1)
    total_s = max(old.total_s, new.total_s)
    return max(by_time, by_steps) <= threshold.at(total_s) * total_s
