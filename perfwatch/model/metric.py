"""What can be measured. The gate judges a metric by its kind alone, and never by its name."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from perfwatch.model.result import Better, CaseResult, Verdict


class Kind(Enum):
    TIMING = auto()  # Noisy because of the machine; judged on the typical run.
    COUNT = auto()  # Random because of the seed; judged on the mean.
    EXACT = auto()  # The same in every run, as the user promises.
    STEADY = auto()  # The same in every run so far. Once it varies, it is a count.

    @property
    def is_constant(self) -> bool:
        return self in (Kind.EXACT, Kind.STEADY)


@dataclass(frozen=True)
class Metric:
    name: str
    # A base unit, such as `s` or `B`.
    unit: str
    better: Better = "lower"
    kind: Kind = Kind.TIMING

    @property
    def key(self) -> tuple[str, str]:
        """What a threshold can know it by."""
        return self.name, self.unit

    def without_values(
        self, case: str, verdict: Verdict, mode: str = "", **details: Any
    ) -> CaseResult:
        """The result of a case that has no pairs. `details` are further fields of it."""
        terms: dict[str, Any] = {"metric": self.name, "unit": self.unit, "better": self.better}
        return CaseResult(name=case, mode=mode, verdict=verdict, **terms, **details)


TIME = Metric("time", "s")
MEMORY = Metric("memory", "B")
INSTRUCTIONS = Metric("instructions", "instructions")
ALLOCATIONS = Metric("allocations", "B")
RETAINED = Metric("retained", "B")
TAIL = Metric("tail", "s")
CPU = Metric("cpu", "s")

# Those that `metrics:` can name.
METRICS = {
    each.name: each for each in (TIME, MEMORY, INSTRUCTIONS, ALLOCATIONS, RETAINED, TAIL, CPU)
}
