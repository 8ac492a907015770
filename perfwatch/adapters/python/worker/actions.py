"""What a worker can be asked to do with a suite. Each request gives a report, even if it fails."""

from __future__ import annotations

import atexit
import gc
import os
import resource
import sys

from .endings import SkipRequested, Unmeasurable, ending, failure
from .function import AsvFunction, functions_in
from .meter import has_children, peak_memory, written
from .modules import Modules
from .timing import calibrate, measure
from .turns import Turns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .recording import Recorder

_CACHE_FILE = "cache.pickle"
_LARGEST_NUMBER = 1e90


class Actions:
    """What all kinds of suite have in common."""

    _import_failure: dict[str, Any] | None = None
    _recorder: Recorder | None = None

    def carry_out(self, request: dict[str, Any]) -> dict[str, Any]:
        turns = Turns.meeting(request.get("fifos", ()), request.get("leads", True))
        faults, traffic = _page_faults(), written()
        try:
            if request["action"] == "discover":
                return self._discover(request)
            report = self._import_failure or self._run(request, turns)
        except BaseException as error:
            report = ending(error)
        finally:
            turns.leave()
        if self._recorder:
            ended_early = "problem" in report or "skipped" in report
            report = {
                **report,
                "record_so_far" if ended_early else "record": self._recorder.record(),
            }
        traffic = traffic if traffic is None else (written() or 0) - traffic - turns.sent
        return {**report, "sizes": (peak_memory(), _page_faults() - faults, traffic)}

    def _discover(self, request: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def _run(self, request: dict[str, Any], turns: Turns) -> dict[str, Any]:
        raise NotImplementedError


class AsvActions(Actions):
    def __init__(self, start: dict[str, Any], scratch: str) -> None:
        self._root, self._scratch, folder = start["root"], scratch, start["folder"]
        sys.path[:] = [*dict.fromkeys((folder, self._root)), *filter(None, sys.path)]
        sys.path.append(os.path.join(folder, "src"))
        sys.argv[:] = [start["suite"]]
        self._modules = Modules(start["suite"], self._root, scratch)
        # Only in a copy that was kept after a setup: the function that was set up.
        self._ready: AsvFunction | None = None
        try:
            if start["module"] is not None:
                self._module = self._modules.load(start["module"])
        except BaseException as error:
            self._import_failure = ending(error)
        # Or each fork's collections would walk, and so copy, all that the import made.
        gc.freeze()

    def _discover(self, request: dict[str, Any]) -> dict[str, Any]:
        functions, broken = [], {}
        for name in request["modules"]:
            try:
                found = functions_in(self._modules.load(name), self._modules.holds)
                functions += [each.describe(name, self._root) for each in found]
            except BaseException as error:
                broken[name] = failure(error)
        return {"functions": functions, "broken": broken}

    def _run(self, request: dict[str, Any], turns: Turns) -> dict[str, Any]:
        if self._ready:
            return self._act(self._ready.sibling(request["place"][2]), request, turns)
        function = AsvFunction(self._module, *request["place"][1:])
        cache = None
        if request["cache"]:
            import pickle

            # As in asv, the files that setup_cache writes are in the working folder of its users.
            os.chdir(request["cache"])
            if request["action"] == "cache":
                _keep_temporary_files(request["cache"])
                with open(_CACHE_FILE, "wb") as out:
                    pickle.dump(function.make_cache(), out)
                return {}
            with open(_CACHE_FILE, "rb") as file:
                cache = pickle.load(file)
        function.choose(request["labels"], self._root, cache)
        before = _traces() if request.get("setup") and "keep" in request else None
        function.set_up()
        # A fork copies memory only, so what a setup left elsewhere would be used by all.
        if before and _traces() == before:
            self._ready = function
            request["keep"](request["setup"])
        try:
            return self._act(function, request, turns)
        finally:
            function.tear_down()

    def _act(self, function: AsvFunction, request: dict[str, Any], turns: Turns) -> dict[str, Any]:
        if request["action"] == "probe":
            from .probes import probe

            return probe(request, function.run_once)
        if function.prefix == "timeraw":
            from .raw import time_in_new_interpreter

            return time_in_new_interpreter(function, request, turns, self._scratch)
        if request["action"] == "calibrate":
            return calibrate(function, request, turns)
        if request["action"] == "time":
            return measure(function, request, turns)
        returned = function.checked_call(*function.arguments)
        return {"value": peak_memory() if function.prefix == "peakmem" else _number(returned)}


def _traces() -> tuple[object, ...]:
    descriptors, temporary = os.listdir("/dev/fd"), os.listdir(os.environ["TMPDIR"])
    return written(), has_children(), descriptors, temporary, atexit._ncallbacks()


def _page_faults() -> int:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_minflt + usage.ru_majflt


def _keep_temporary_files(folder: str) -> None:
    """The usual temporary folder is emptied before each import."""
    import tempfile

    tempfile.tempdir = os.environ["TMPDIR"] = folder


def _number(returned: Any) -> float:
    number = float(returned) if hasattr(returned, "__float__") else float("inf")
    if number != number:
        raise SkipRequested(sign="returned NaN")
    if abs(number) > _LARGEST_NUMBER:
        raise Unmeasurable(
            f"returned {returned!r:.60}, which cannot be used. Return one finite number."
        )
    return number
