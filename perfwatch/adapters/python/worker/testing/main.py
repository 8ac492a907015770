"""Lets pytest collect the tests, then carries out each request in a fork of its session."""

from __future__ import annotations

import atexit
import gc
import os
import random
import sys
import tempfile
from contextlib import ExitStack
from importlib.util import find_spec

from ..bytecode import cache_apart
from ..forks import ForkServer, exit_at_once
from ..messages import load
from .borrowing import borrow_missing, configure_by_script

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NOT_STARTED = (
    "could not be started by pytest. Check the arguments in `pytest`, and that "
    "`python -m pytest` runs with them. Activate the project's environment, or set `interpreter`."
)


def main(folder: str) -> None:
    atexit.register(exit_at_once, 0)
    start = load(f"{folder}/start")
    # Little of what imports make is garbage, and looking for it takes a tenth of the start.
    gc.disable()
    # As `python -m pytest` would have it.
    sys.path.insert(0, start["folder"])
    sys.path.append(os.path.join(start["folder"], "src"))
    cache_apart(start["root"])
    start["arguments"] = borrow_missing(start["spares"], start["arguments"])
    if find_spec("pytest") is None:
        problem: str | None = (
            f"needs pytest, which {sys.executable} does not have. Install it there, activate the "
            "project's environment, or set `interpreter`."
        )
    else:
        problem = _run_pytest(folder, start)
    if problem:
        ForkServer(folder, lambda _: {"problem": problem, "output": ""}).serve(fresh=start["fresh"])


def _run_pytest(folder: str, start: dict[str, Any]) -> str | None:
    import pytest

    from .calls import CallTracer
    from .missing import forgiving_imports
    from .others import ARGUMENTS, OtherPlugins
    from .output import hold_logs
    from .session import SessionPlugin

    hold_logs()
    # pytest's capturing, which is off here, sets `tempfile.tempdir` before any test is imported.
    tempfile.gettempdir()
    recorder = None
    if start["watch"]:
        from ..recording import Recorder

        recorder = Recorder(start["watch"], _runners_files())
    # What Hypothesis stores would make the sides' trees differ.
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = os.path.join(folder, "hypothesis")
    # Random parameters are then the same on both sides and in every process.
    random.seed(0)
    sys.argv[:] = ["pytest", *start["arguments"]]
    with ExitStack() as collecting:
        if recorder:
            collecting.enter_context(recorder.watching())
        tracer = CallTracer(start["root"], start["tracing"]) if start["tracing"] else None
        if tracer:
            collecting.enter_context(tracer.tracing())
        collecting.enter_context(forgiving_imports(start["forgiven"]))
        session = SessionPlugin(folder, start, recorder, collecting.close, tracer)
        arguments = configure_by_script(start["arguments"])
        pytest.main([*ARGUMENTS, *arguments], [OtherPlugins(), session, session.databases])
    return None if session.served else _NOT_STARTED


def _runners_files() -> tuple[str, ...]:
    """Hypothesis reads every module's source, for constants to try."""
    parts = {
        "_pytest": "",
        "pluggy": "",
        "iniconfig": "",
        "hypothesis": "internal/constants_ast.py",
    }
    origins = {name: getattr(find_spec(name), "origin", None) for name in parts}
    return tuple(
        os.path.join(os.path.dirname(file), parts[name]) for name, file in origins.items() if file
    )
