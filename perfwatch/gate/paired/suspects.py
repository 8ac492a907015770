"""Fresh pairs for the cases that look worst, where there are too many cases to prove any one."""

from collections.abc import Sequence
from heapq import nlargest

import numpy as np

from perfwatch.gate.paired.track import Track
from perfwatch.stats.shift import HodgesLehmann

_SUSPECTS = 2
_PAIRS_TO_CHOOSE_BY = 4


def confirmed_suspects(tracks: Sequence[Track], alpha: float) -> list[Track]:
    """The first pairs choose and only the later ones test, so alpha is split over few cases."""
    seen = [track for track in tracks if len(track.rows) > _PAIRS_TO_CHOOSE_BY]
    suspects = nlargest(_SUSPECTS, seen, key=_first_impression)
    return [track for track in suspects if _is_worse_later(track, alpha / _SUSPECTS)]


def _first_impression(track: Track) -> float:
    first = track.evidence.differences[:_PAIRS_TO_CHOOSE_BY]
    return float(np.median(first)) / track.evidence.scale.worse_by(1)


def _is_worse_later(track: Track, level: float) -> bool:
    scale = track.evidence.scale
    later = HodgesLehmann(track.evidence.differences[_PAIRS_TO_CHOOSE_BY:])
    return later.estimate > scale.worse_by(1) and later.p_above(scale.worse_by(0.5)) <= level
