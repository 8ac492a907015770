"""An input that was grown from a case's own, on which the candidate is far slower."""

from perfwatch.model.record import Record

# The candidate must take this many times as long, and this much longer.
LEAST_RATIO, LEAST_S = 3.0, 0.02


class GrownSide(Record):
    # For each size, the least of a few runs.
    seconds: tuple[float, ...]
    # 1 is linear and 2 is quadratic. None if the calls were too quick to tell.
    exponent: float | None = None
    # The last run would have taken longer.
    stopped: bool = False


class GrownInput(Record):
    function: str
    # The case that makes the call, and which of its calls of the function it is, from 1.
    case: str
    call: int
    argument: str
    # Python, in `n`. None if it is long, or holds text that is in no tracked file.
    expression: str | None = None
    n: int
    # Characters or items. The last is the one that was proven.
    sizes: tuple[int, ...]
    baseline: GrownSide
    candidate: GrownSide
