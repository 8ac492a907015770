"""How a worker is started, and how it and perfwatch pass values to each other."""

from __future__ import annotations

import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Every Python reads this version of the format.
_VERSION = 2
# Loads the worker's package alone: the project's interpreter need not have perfwatch.
# CPython keeps frames in blocks of 16 kB, and a call that lands on a block's edge maps and unmaps
# the next one every time. One huge frame makes it take a block with room for all that follow.
_START = """
import sys
sys.version_info >= (3, 9) or sys.exit("perfwatch needs Python 3.9 or later. Set `interpreter`.")
package = sys.modules["_perfwatch_worker"] = type(sys)("_perfwatch_worker")
package.__path__ = [sys.argv[1]]
sys.path[:] = filter(None, sys.path)
def start(): __import__("_perfwatch_worker." + sys.argv[2], fromlist=["main"]).main(sys.argv[3])
start.__code__ = start.__code__.replace(co_stacksize=1 << 15)
start()
"""


def start_arguments(module: str, folder: str) -> list[str]:
    """What makes an interpreter call `main(folder)` of a module in this package."""
    return ["-c", _START, os.path.dirname(__file__), module, folder]


def load(path: str) -> Any:
    with open(path, "rb") as file:
        return marshal.loads(file.read())


def save(path: str, value: Any) -> None:
    """Over the old value, whose rest is ignored: to empty a file or make one takes far longer."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        file.write(marshal.dumps(value, _VERSION))


def send(descriptor: int, value: Any) -> None:
    os.write(descriptor, marshal.dumps(value, _VERSION))
