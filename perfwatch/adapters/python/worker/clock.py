"""The wall clock, in a form that a suite cannot stop."""

from __future__ import annotations

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# freezegun replaces the function itself in every module that holds it.
perf_counter: Callable[[], float] = time.perf_counter.__call__  # type: ignore[operator]
