"""Carries out the request in a file, and writes a report to another."""

from __future__ import annotations

import marshal
import os
import resource
import sys

from .function import Function, Skipped, Unusable, functions_in
from .modules import Modules
from .timing import Turns, calibrate, measure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Every Python reads this version of the format.
MARSHAL_VERSION = 2
_CACHE_FILE = "cache.pickle"
_LARGEST_NUMBER = 1e90


def main(request_file: str, report_file: str) -> None:
    with open(request_file, "rb") as file:
        request = marshal.load(file)
    turns = Turns(request.get("fifos", ()), request.get("leads", True))
    root, folder = request["root"], request["folder"]
    sys.path[:] = [*dict.fromkeys((folder, root)), *filter(None, sys.path)]
    sys.path.append(os.path.join(folder, "src"))
    sys.argv[:] = [request["suite"]]
    modules = Modules(request["suite"], root)
    try:
        report = (
            _discover(modules, root) if "place" not in request else _run(request, modules, turns)
        )
    except BaseException as error:
        # asv's own exception, which need not be installed.
        skipped = isinstance(error, Skipped) or type(error).__name__ == "SkipNotImplemented"
        report = {"skipped": True} if skipped else _failure(error)
    with open(report_file, "wb") as out:
        marshal.dump(report, out, MARSHAL_VERSION)


def _discover(modules: Modules, root: str) -> dict[str, Any]:
    functions, broken = [], {}
    for name in modules.names():
        try:
            functions += [each.describe(name, root) for each in functions_in(modules.load(name))]
        except BaseException as error:
            broken[name] = _failure(error)
    return {"functions": functions, "broken": broken}


def _run(request: dict[str, Any], modules: Modules, turns: Turns) -> dict[str, Any]:
    module, owner, attribute = request["place"]
    function = Function(modules.load(module), owner, attribute)
    cache = None
    if request["cache"]:
        import pickle

        # As in asv, the files that setup_cache writes are in the working folder of its users.
        os.chdir(request["cache"])
        if request["action"] == "cache":
            with open(_CACHE_FILE, "wb") as out:
                pickle.dump(function.make_cache(), out)
            return {}
        with open(_CACHE_FILE, "rb") as file:
            cache = pickle.load(file)
    function.choose(request["labels"], request["root"], cache)
    function.set_up()
    try:
        if request["action"] == "calibrate":
            return calibrate(function)
        if request["action"] == "time":
            return measure(function, request["pace"], turns)
        returned = function.checked_call(*function.arguments)
        return {"value": _peak_memory() if function.prefix == "peakmem" else _number(returned)}
    finally:
        function.tear_down()


def _peak_memory() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def _number(returned: Any) -> float:
    number = float(returned) if hasattr(returned, "__float__") else float("inf")
    if number != number:
        raise Skipped
    if abs(number) > _LARGEST_NUMBER:
        raise Unusable(
            f"returned {returned!r:.60}, which cannot be used. Return one finite number."
        )
    return number


def _failure(error: BaseException) -> dict[str, str]:
    import traceback

    if isinstance(error, Unusable):
        return {"problem": str(error), "output": ""}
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
