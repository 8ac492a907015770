"""The result of a calibration. These records are its JSON file, field for field."""

from perfwatch.model.record import Record
from perfwatch.model.result import FORMAT_VERSION, ExitStatus, Result, Threshold


class Forecast(Record):
    """For one metric of a benchmark. Amounts are fractions, or in the unit of the threshold."""

    benchmark: str
    metric: str
    # The noisiest case, which the figures are for. None for counts that are judged together.
    case: str | None
    threshold: Threshold
    noise: float
    # Of a pair of each of the benchmark's cases.
    pair_seconds: float
    # What the benchmark's equal share of the budget buys.
    pairs: int
    # At `threshold`, and at the lower of that and `finest_threshold`.
    detects: float | None
    smallest_change: float | None
    finest_threshold: Threshold | None
    # Of the whole check, for `threshold` to be practical. None if no budget would do.
    budget_needed_s: float | None
    use_threshold: Threshold | None
    use_budget_s: float | None


class Calibration(Record):
    format_version: int = FORMAT_VERSION
    # The budget of the check that the forecasts are for, and how often they hold at least.
    budget_s: float
    rate: float
    forecasts: tuple[Forecast, ...] = ()
    # Why a benchmark has no forecast.
    errors: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    # The commit against itself.
    measured: Result

    @property
    def exit_status(self) -> ExitStatus:
        if self.measured.interrupted:
            return ExitStatus.INTERRUPTED
        return ExitStatus.COULD_NOT_CHECK if self.errors else ExitStatus.PASSED
