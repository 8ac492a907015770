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
    from perfwatch.stats.ranking import (
        Ranking,
        Rating,
        compare_with_control,
        glicko2_update,
        omnibus_test,
        rank_algorithms,
    )
    from perfwatch.stats.samples import StatisticsError

__all__ = [
    "JoinResult",
    "JoinedCase",
    "RankNull",
    "RankedStatistic",
    "Ranking",
    "Rating",
    "StatisticsError",
    "compare_with_control",
    "glicko2_update",
    "hochberg",
    "holm",
    "omnibus_test",
    "rank_algorithms",
    "rank_sum_join",
]

_MODULE_OF = {
    "JoinResult": "joiner",
    "JoinedCase": "joiner",
    "RankNull": "null",
    "RankedStatistic": "inner",
    "Ranking": "ranking",
    "Rating": "ranking",
    "StatisticsError": "samples",
    "compare_with_control": "ranking",
    "glicko2_update": "ranking",
    "hochberg": "corrections",
    "holm": "corrections",
    "omnibus_test": "ranking",
    "rank_algorithms": "ranking",
    "rank_sum_join": "joiner",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
