"""The ways in which a request can end early, and the report of each."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class SkipRequested(Exception):
    """The suite does not want this combination measured. The message says why."""

    def __init__(self, reason: str = "", *, sign: str = "") -> None:
        """A `sign` is what asv takes for a skip, but may as well be a fault in the project."""
        super().__init__(reason or f"it {sign}")
        self.sign = sign


class Unmeasurable(Exception):
    """The message is a fact and its remedy."""

    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output


def ending(error: BaseException) -> dict[str, Any]:
    # asv's own exception, which need not be installed.
    if type(error).__name__ == "SkipNotImplemented":
        return {"skipped": str(error).strip() or "it raised SkipNotImplemented"}
    if not isinstance(error, SkipRequested):
        return failure(error)
    import traceback

    frames = traceback.extract_tb((error.__cause__ or error).__traceback__)
    files = [frame.filename for frame in frames]
    return {"skipped": str(error), "sign": error.sign, "files": files}


def failure(error: BaseException) -> dict[str, str]:
    import traceback

    if isinstance(error, Unmeasurable):
        return {"problem": str(error), "output": error.output}
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((os.path.dirname(__file__), "<frozen"))
    ]
    summary = traceback.format_exception_only(type(error), error)
    remedy = "Run it by hand to see why."
    if isinstance(error, ModuleNotFoundError):
        remedy = f"Install it for {sys.executable}, or set `interpreter` or `build`."
    return {
        "problem": f"raised {' '.join(summary[-1].split()).rstrip('.'):.200}. {remedy}",
        "output": "".join([*traceback.format_list(frames[-5:]), *summary]).rstrip()[-2000:],
    }
