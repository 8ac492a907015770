"""Exact statistics for comparing randomised algorithms. Numbers in, records out, no I/O.

Names are imported on first use, so that one procedure does not pay for loading the others.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from perfwatch.stats.corrections import hochberg, holm
    from perfwatch.stats.inner import RankedStatistic
    from perfwatch.stats.joiner import JoinedCase, JoinResult, rank_sum_join
    from perfwatch.stats.null import RankNull
    from perfwatch.stats.samples import StatisticsError

__all__ = [
    "JoinResult",
    "JoinedCase",
    "RankNull",
    "RankedStatistic",
    "StatisticsError",
    "hochberg",
    "holm",
    "rank_sum_join",
]

_MODULE_OF = {
    "JoinResult": "joiner",
    "JoinedCase": "joiner",
    "RankNull": "null",
    "RankedStatistic": "inner",
    "StatisticsError": "samples",
    "hochberg": "corrections",
    "holm": "corrections",
    "rank_sum_join": "joiner",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
