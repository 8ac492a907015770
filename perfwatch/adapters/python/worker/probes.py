"""Requests that look into a case and do not time it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    # Is given the case's body, and calls it once.
    Around = Callable[[Callable[[], object]], object]
    # Runs the case once, with its setup.
    RunOnce = Callable[[Around], object]


def probe(request: dict[str, Any], run: RunOnce) -> dict[str, Any]:
    if request["probe"] == "retain":
        from .retention import carry_out
    else:
        from .growing.trials import carry_out
    return {"found": carry_out(request, run)}
