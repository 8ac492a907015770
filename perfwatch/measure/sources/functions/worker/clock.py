"""The wall clock, in a form that a suite cannot stop."""

import time

# freezegun replaces the function itself in every module that holds it.
perf_counter = time.perf_counter.__call__  # type: ignore[operator]
