"""Which threshold applies to which metric and case."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from perfwatch.model.metric import METRICS
from perfwatch.model.patterns import names_case
from perfwatch.model.result import Threshold
from perfwatch.units import parse_threshold

DEFAULT_THRESHOLD = Threshold(amount=0.05)
# These keys keep their meaning where a benchmark has the same name.
_NO_PATTERNS = {*METRICS, "value", *(each.unit for each in METRICS.values())}


@dataclass(frozen=True)
class Thresholds:
    """One `threshold:` setting: the same for all, or one for each metric, unit or pattern."""

    general: Threshold | None = None
    by_key: tuple[tuple[str, Threshold], ...] = ()

    @classmethod
    def parse(cls, setting: object) -> Self:
        """Raises ValueError with the remedy."""
        if isinstance(setting, Mapping):
            return cls(
                by_key=tuple((key, parse_threshold(str(text))) for key, text in setting.items())
            )
        return cls(general=parse_threshold(str(setting)))

    @property
    def patterns(self) -> list[str]:
        """The keys that may mean cases. `allocs/op` looks like one, and matches none."""
        return [key for key, _ in self.by_key if key not in _NO_PATTERNS]

    def find(self, metric: str, unit: str, case: str, benchmark: str) -> Threshold | None:
        """The first pattern that fits, or else the metric's. `2ms` says nothing about memory."""
        named = dict(self.by_key)
        own = [
            named[key] for key in self.patterns if case and names_case(key, benchmark, case, metric)
        ]
        usual = named.get(metric) or named.get(unit) or self.general
        return next((each for each in (*own, usual) if each and _fits(each, unit)), None)

    def misfit(
        self,
        metrics: Iterable[tuple[str, str]],
        means_cases: Callable[[str], bool] = lambda key: False,
    ) -> str | None:
        """Why some part of this setting applies to none of these (metric, unit) pairs."""
        known, for_all = sorted(set(metrics)), {None, *filter(means_cases, self.patterns)}
        parts = [(None, self.general)] if self.general else self.by_key
        for name, threshold in parts:
            units = (pair[1] for pair in known if name in for_all or name in pair)
            if not any(_fits(threshold, unit) for unit in units):
                what = f"a threshold for {name!r}" if name else "a threshold"
                unit = f" in {threshold.unit}" if threshold.unit else ""
                listed = ", ".join(f"{metric} in {base or 'no unit'}" for metric, base in known)
                return f"{what}{unit} fits nothing that is measured ({listed})"
        return None


def threshold_for(
    metric: str, unit: str, *settings: Thresholds | None, case: str = "", benchmark: str = ""
) -> Threshold:
    """From the first setting that says something about this metric or case."""
    found = (setting.find(metric, unit, case, benchmark) for setting in settings if setting)
    return next(filter(None, found), DEFAULT_THRESHOLD)


def _fits(threshold: Threshold, unit: str) -> bool:
    return threshold.unit is None or _singular(threshold.unit) == _singular(unit)


def _singular(unit: str) -> str:
    return unit.lower().removesuffix("s") or unit
