"""Two distributions as two rows of block characters on one axis."""

from collections.abc import Sequence

import numpy as np

from perfwatch.units import format_amount

WIDTH = 32
_BARS = "·▁▂▃▄▅▆▇█"


def sketch(baseline: Sequence[float], candidate: Sequence[float], unit: str) -> str | None:
    if not baseline or not candidate:
        return None
    low, high = min(*baseline, *candidate), max(*baseline, *candidate)
    # Halved first, so that the span of any two finite values is finite.
    span = high / 2 - low / 2 or 1.0
    rows = []
    for label, values in (("baseline ", baseline), ("candidate", candidate)):
        columns = np.rint((np.asarray(values) / 2 - low / 2) / span * (WIDTH - 1)).astype(int)
        counts = np.bincount(columns, minlength=WIDTH)
        heights = np.ceil(counts / counts.max() * (len(_BARS) - 1)).astype(int)
        rows.append(f"{label} {''.join(_BARS[height] for height in heights)}")
    left, right = format_amount(low, unit), format_amount(high, unit)
    return "\n".join([*rows, f"{'':10}{left} {right:>{max(1, WIDTH - len(left) - 1)}}"])
