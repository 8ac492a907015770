"""When more memory kept by each call is a leak, and no cache that is filling. No I/O."""

from collections.abc import Mapping
from typing import Any

from perfwatch.measure.plan import Plan
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.metric import RETAINED

# Less than any object takes.
LEAST_BYTES = 16
# Fewer calls would not fill the caches that people write.
_FEWEST_CALLS = 1100
_UNSURE = (
    "Each call of {} keeps more memory than before, but it could not be repeated often enough to "
    "tell a leak from a cache that is filling. A quicker test of the same code would tell."
)


def allowed_bytes(plan: Plan, name: str, before: float) -> float:
    """Where the baseline leaks too, as a test's own mocks do, any new field adds a little."""
    own = plan.threshold(RETAINED.name, RETAINED.unit, name)
    return own.amount if own.unit else max(LEAST_BYTES, before * max(1, own.amount))


def is_leak(long_run: Mapping[str, Any] | None) -> bool | None:
    """None if that run failed, or its calls were too slow to tell."""
    if long_run and long_run["levels"]:
        return False
    is_enough = long_run and (long_run["is_huge"] or long_run["calls"] >= _FEWEST_CALLS)
    return True if is_enough else None


def unsure(name: str) -> Caveat:
    return Caveat(CaveatKind.SEARCH_UNFINISHED, _UNSURE.format(name))
