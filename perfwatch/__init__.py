"""A performance-regression gate for CI that stays right on noisy machines.

The names in `__all__` here and in `perfwatch.stats` are the public interface. They load on first
use, so that the command line starts fast.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from perfwatch.errors import PerfwatchError

if TYPE_CHECKING:
    from perfwatch.model.result import BenchmarkResult, CaseResult, Change, Result, Verdict
    from perfwatch.workflows.check import check
    from perfwatch.workflows.compare import compare

__all__ = [
    "BenchmarkResult",
    "CaseResult",
    "Change",
    "PerfwatchError",
    "Result",
    "Verdict",
    "check",
    "compare",
]


def __getattr__(name: str) -> object:
    if name == "stats":
        return import_module("perfwatch.stats")
    if name not in __all__:
        raise AttributeError(f"module 'perfwatch' has no attribute {name!r}")
    home = "model.result" if name[0].isupper() else f"workflows.{name}"
    return getattr(import_module(f"perfwatch.{home}"), name)
