"""The search for a gain, in a check that requires one."""

from collections.abc import Iterable

from perfwatch.gate.paired.track import Track
from perfwatch.gate.schedule import SUSPICIOUS
from perfwatch.model.result import Verdict


class GainSearch:
    """All benchmarks share it. It ends when one case is proven better, or worse."""

    def __init__(self, *, is_wanted: bool) -> None:
        self._is_wanted = is_wanted
        # A source may withdraw their pairs, and with those their verdicts.
        self._deciding: list[Track] = []

    def note(self, tracks: Iterable[Track]) -> None:
        if self._is_wanted:
            self._deciding = list(filter(_decides, (*self._deciding, *tracks)))

    def holds(self, track: Track) -> bool:
        """Whether a case that is cleared should go on, however many pairs it has had."""
        if not self._is_wanted or _decides(track) or any(map(_decides, self._deciding)):
            return False
        evidence = track.evidence
        if track.case.kind.is_constant:
            return track.looks_better
        worse_by, at_best = evidence.scale_without_floor.worse_by, evidence.shift().bounds
        # Ruling out one threshold in every case would cost all that the floor saves.
        thresholds = 1 if evidence.typical < worse_by(-0.5) else 2
        return at_best(SUSPICIOUS)[0] < worse_by(-thresholds)


def _decides(track: Track) -> bool:
    is_hidden = track.under_floor is not None and track.under_floor.proven
    return is_hidden or track.verdict in (Verdict.IMPROVED, Verdict.REGRESSED)
