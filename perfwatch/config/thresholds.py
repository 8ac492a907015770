"""Which threshold applies to which metric."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from perfwatch.model.result import Threshold
from perfwatch.units import parse_threshold

DEFAULT_THRESHOLD = Threshold(amount=0.05)


@dataclass(frozen=True)
class Thresholds:
    """One `threshold:` setting: the same for every metric, or one for each that it names."""

    general: Threshold | None = None
    by_metric: tuple[tuple[str, Threshold], ...] = ()

    @classmethod
    def parse(cls, setting: object) -> Self:
        """Raises ValueError with the remedy."""
        if isinstance(setting, Mapping):
            return cls(
                by_metric=tuple((key, parse_threshold(str(text))) for key, text in setting.items())
            )
        return cls(general=parse_threshold(str(setting)))

    def find(self, metric: str, unit: str) -> Threshold | None:
        """The threshold for a metric in this base unit. `2ms` says nothing about memory."""
        named = dict(self.by_metric)
        threshold = named.get(metric) or named.get(unit) or self.general
        return threshold if threshold and _fits(threshold, unit) else None

    def misfit(self, metrics: Iterable[tuple[str, str]]) -> str | None:
        """Why some part of this setting applies to none of these (metric, unit) pairs."""
        known = sorted(set(metrics))
        parts = [(None, self.general)] if self.general else self.by_metric
        for name, threshold in parts:
            if not any(name in (None, *pair) and _fits(threshold, pair[1]) for pair in known):
                what = f"a threshold for {name!r}" if name else "a threshold"
                unit = f" in {threshold.unit}" if threshold.unit else ""
                listed = ", ".join(f"{metric} in {base or 'no unit'}" for metric, base in known)
                return f"{what}{unit} fits nothing that is measured ({listed})"
        return None


def threshold_for(metric: str, unit: str, *settings: Thresholds | None) -> Threshold:
    """From the first setting that says something about this metric."""
    found = (setting.find(metric, unit) for setting in settings if setting)
    return next(filter(None, found), DEFAULT_THRESHOLD)


def _fits(threshold: Threshold, unit: str) -> bool:
    return threshold.unit is None or _singular(threshold.unit) == _singular(unit)


def _singular(unit: str) -> str:
    return unit.lower().removesuffix("s") or unit
