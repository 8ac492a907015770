"""Ranking algorithms over problems: DSC, pDSC and CRS4EAs.

The modules here import SciPy only inside functions, so importing the package costs little.
"""

from perfwatch.stats.ranking.glicko import glicko2_update
from perfwatch.stats.ranking.omnibus import compare_with_control, omnibus_test
from perfwatch.stats.ranking.procedure import rank_algorithms
from perfwatch.stats.ranking.records import Ranking, Rating

__all__ = [
    "Ranking",
    "Rating",
    "compare_with_control",
    "glicko2_update",
    "omnibus_test",
    "rank_algorithms",
]
