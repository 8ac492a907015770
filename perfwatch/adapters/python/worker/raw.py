"""asv's `timeraw_*`: the function returns code, which is timed once in a new interpreter."""

from __future__ import annotations

import sys

from .endings import Unmeasurable, failure
from .messages import load, save, start_arguments
from .timed import Timed
from .timing import ONE_CALL, measure
from .turns import Turns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ONCE = {"number": 1, "samples": 1, "fresh": False, "warm_up": False}


def time_in_new_interpreter(
    function: Timed, request: dict[str, Any], turns: Turns, folder: str
) -> dict[str, Any]:
    import subprocess
    from textwrap import dedent

    returned = function.checked_call(*function.arguments)
    texts = [returned, ""] if isinstance(returned, str) else returned
    if not isinstance(texts, (list, tuple)) or [type(text) for text in texts] != [str, str]:
        raise Unmeasurable(
            f"returned {returned!r:.60}. Return code as text, or (code, setup code)."
        )
    order = {"core": None, "samples_in_a_turn": 1, **request, "pace": _ONCE, "awaited": False}
    # A function cannot be passed to another process.
    order.pop("keep", None)
    save(f"{folder}/raw", (order, list(map(dedent, texts)), list(sys.path), turns.ends))
    command = [sys.executable, *start_arguments("raw", folder)]
    if status := subprocess.run(command, pass_fds=turns.ends).returncode:
        raise Unmeasurable(f"gave code that ended with status {status}. Run it by hand to see why.")
    report = load(f"{folder}/raw")
    if not isinstance(report, dict):
        raise Unmeasurable("gave code that exits before its end. Let it run to its end.")
    if "problem" in report:
        raise Unmeasurable(report["problem"], report["output"])
    return {**ONE_CALL, **report}


def main(folder: str) -> None:
    request, texts, sys.path[:], ends = load(f"{folder}/raw")
    names = {"__name__": "__main__"}
    try:
        code, setup = (compile(text, "<timeraw>", "exec") for text in texts)
        exec(setup, names)
        report = measure(Timed(lambda: exec(code, names)), request, Turns(ends, request["leads"]))
    except Exception as error:
        report = failure(error)
    save(f"{folder}/raw", report)
