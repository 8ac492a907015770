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
    from perfwatch.stats.ranking.glicko import glicko2_update
    from perfwatch.stats.ranking.omnibus import compare_with_control, omnibus_test
    from perfwatch.stats.ranking.procedure import rank_algorithms
    from perfwatch.stats.ranking.records import Ranking, Rating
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

_RANKING = ("ranking.records", "ranking.glicko", "ranking.omnibus", "ranking.procedure")
# Each is loaded only if those before it lack the name.
_MODULES = ("samples", "corrections", "null", "inner", "joiner", *_RANKING)


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{each}") for each in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
