"""Amounts as people type and read them. Inside perfwatch, times are seconds and sizes bytes."""

import math
import re
from collections.abc import Iterable, Sequence, Set

from perfwatch.model.metric import Kind, Metric
from perfwatch.model.result import Better, Threshold

SECONDS = {
    "ns": 1e-9,
    "us": 1e-6,
    "µs": 1e-6,
    "μs": 1e-6,
    "ms": 1e-3,
    "s": 1.0,
    "sec": 1.0,
    "second": 1.0,
    "seconds": 1.0,
    "m": 60.0,
    "min": 60.0,
    "minute": 60.0,
    "minutes": 60.0,
    "h": 3600.0,
    "hour": 3600.0,
    "hours": 3600.0,
}
BYTES = {
    "b": 1.0,
    "byte": 1.0,
    "bytes": 1.0,
    "kb": 1e3,
    "mb": 1e6,
    "gb": 1e9,
    "kib": 2.0**10,
    "mib": 2.0**20,
    "gib": 2.0**30,
}
_DISPLAY = {
    "s": (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)),
    "B": (("GiB", 2.0**30), ("MiB", 2.0**20), ("KiB", 2.0**10), ("B", 1.0)),
}
_LEAST_MULTIPLE = 3
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_AMOUNT = re.compile(rf"\s*\+?({_NUMBER})\s*(%|[^\W\d].*?)?\s*")
_PER = re.compile(r"\s*(?:/|\bper\b)\s*")
_DURATION_PART = re.compile(rf"({_NUMBER})\s*([^\W\d]+)\s*")


def base_unit(unit: str) -> tuple[str, float]:
    """The base unit and the factor that leads to it. An unknown unit is its own base."""
    if unit.lower() in SECONDS:
        return "s", SECONDS[unit.lower()]
    if unit.lower() in BYTES:
        return "B", BYTES[unit.lower()]
    return unit, 1.0


def is_rate(unit: str) -> bool:
    """Such as `req/s`, `ops/ms` or `rows per second`."""
    _, *per = _PER.split(unit.lower())
    return bool(per) and per[-1] in SECONDS


def is_timing(unit: str) -> bool:
    """A time or a rate, which depends on the machine as no other number does."""
    return is_rate(unit) or _PER.split(unit.lower())[0] in SECONDS


def reported_metric(name: str, unit: str, better: Better = "lower") -> Metric:
    """Of a number that the benchmark gives itself, in a unit as the user wrote it."""
    kind = Kind.TIMING if is_timing(unit) else Kind.STEADY
    return Metric(name, base_unit(unit)[0], better, kind)


def parse_threshold(text: str) -> Threshold:
    """Read `5%`, `2ms` or `300 evaluations`."""
    match = _AMOUNT.fullmatch(text)
    if match is None:
        raise ValueError(f"{text!r} is not a threshold. Write it like 2.5%, 2ms or 300 evaluations")
    amount, unit = float(match[1]), match[2]
    if unit is None:
        raise ValueError(f"{text!r} has no unit. Write it like 5%, 2ms or 300 evaluations")
    if not 0 < amount < math.inf:
        raise ValueError(f"{text!r} must be above zero and finite")
    if unit == "%":
        return Threshold(amount=amount / 100)
    base, factor = base_unit(unit)
    return Threshold(amount=amount * factor, unit=base)


def parse_duration(text: str) -> float:
    """Read `90s`, `10m` or `1h 30m` as seconds."""
    parts = _DURATION_PART.findall(text)
    rest = _DURATION_PART.sub("", text).strip()
    if rest or not parts or any(unit.lower() not in SECONDS for _, unit in parts):
        raise ValueError(f"{text!r} is not a duration. Write it with a unit, like 90s or 10m")
    seconds = sum(float(amount) * SECONDS[unit.lower()] for amount, unit in parts)
    if not 0 < seconds < math.inf:
        raise ValueError(f"{text!r} must be above zero and finite")
    return seconds


def format_amount(value: float, unit: str, *, signed: bool = False) -> str:
    """Three significant digits in a fitting unit: `101 ms`, `1.50 MiB`, `6,792 evaluations`."""
    return _in_unit(value, *_display_unit(value, unit), signed=signed)


def format_amounts(values: Sequence[float], unit: str) -> list[str]:
    """All in one unit, for a sentence that compares them: `1,000 B` and `1,072 B`."""
    sizes = [abs(value) for value in values if value] or [0]
    shown = _display_unit(max(min(sizes), max(sizes) / 100), unit)
    return [_in_unit(value, *shown) for value in values]


def _display_unit(value: float, unit: str) -> tuple[str, float]:
    if unit not in _DISPLAY or not value:
        return unit, 1.0
    return next((scale for scale in _DISPLAY[unit] if abs(value) >= scale[1]), _DISPLAY[unit][-1])


def _in_unit(value: float, unit: str, factor: float, *, signed: bool = False) -> str:
    value /= factor
    sign = "+" if signed else ""
    whole = abs(value) < 1e15 and (abs(value) >= 99.95 or value == round(value))
    number = f"{value:{sign},.0f}" if whole else f"{value:{sign}#.3g}"
    return f"{number} {unit}".rstrip()


def format_percent(fraction: float) -> str:
    return f"{round(fraction, 3) + 0.0:+,.1%}"


def is_multiple(fraction: float) -> bool:
    """Whether a change is so large that `39.3x` is easier to read than `+3,826.8%`."""
    return fraction >= _LEAST_MULTIPLE - 1


def format_multiple(fraction: float) -> str:
    return format_amount(1 + fraction, "")


def format_change(fraction: float, like: float | None = None) -> str:
    """A bound takes the form of its estimate, `like`."""
    is_large = is_multiple(fraction if like is None else like)
    return f"{format_multiple(fraction)}x" if is_large else format_percent(fraction)


def format_threshold(threshold: Threshold) -> str:
    if threshold.unit is None:
        return f"{threshold.amount * 100:g}%"
    return format_amount(threshold.amount, threshold.unit)


def format_duration(seconds: float) -> str:
    """Rounded up, in a form that `parse_duration` reads."""
    unit = "s" if seconds < 120 else "m" if seconds < 5 * SECONDS["h"] else "h"
    return f"{math.ceil(seconds / SECONDS[unit])}{unit}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(names: Iterable[str], most: int = 5) -> str:
    """Such as `a, b and 3 more`. A set is sorted, so that the text is the same in every run."""
    distinct = sorted(names) if isinstance(names, Set) else list(dict.fromkeys(names))
    more = len(distinct) - most
    return ", ".join(distinct[:most]) + (f" and {more:,} more" if more > 0 else "")
