"""The causes of one slowdown: narrow the hunks down, prove them, and go on if much is left."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from perfwatch.gate.explain.narrowing import Clue, Narrowing
from perfwatch.gate.explain.proof import prove
from perfwatch.gate.explain.slowdown import BrokenError, OutOfTimeError, Slowdown, TreeProbe, Undone
from perfwatch.gate.explain.tries import ENOUGH, shares_recovered
from perfwatch.model.explanation import Outcome

MOST_NAMED = 12
_MOST_ROUNDS = 4
# Once the hunks are few enough to name, this share of the time is kept for proving them.
_FOR_THE_PROOF = 0.3
# What a further cause must add to the share recovered.
_LEAST_GAIN = 0.1


@dataclass(frozen=True)
class FoundCauses:
    outcome: Outcome
    causes: Undone = frozenset()
    recovered: float = 0
    proven: bool = False
    # Without causes: too many hunks to name, but fewer than all, whose undoing seemed enough.
    lies_in: Undone = frozenset()


class _TimeToProveError(Exception):
    pass


def find_causes(probe: TreeProbe, slowdown: Slowdown, clues: Sequence[Clue]) -> FoundCauses:
    """Hunks are positions in `clues`."""
    search = _CauseSearch(probe, slowdown, clues)
    try:
        outcome = search.run() if clues else Outcome.NOT_FOUND
    except OutOfTimeError:
        outcome = Outcome.OUT_OF_TIME
    except BrokenError:
        # A tree that ran before, so the benchmark itself is unreliable.
        outcome = Outcome.NOT_FOUND
    best = search.best
    if best.recovered > 0.5:
        is_cut_short = outcome is Outcome.OUT_OF_TIME and not best.proven
        return replace(best, outcome=outcome) if is_cut_short else best
    fewer = outcome is not Outcome.NOT_FOUND and not best.causes and search.kept < search.everything
    return FoundCauses(outcome, lies_in=search.kept if fewer else frozenset())


class _CauseSearch:
    def __init__(self, probe: TreeProbe, slowdown: Slowdown, clues: Sequence[Clue]) -> None:
        self._probe, self._whole, self._clues = probe, slowdown, clues
        self.everything = self.kept = frozenset(range(len(clues)))
        self.best = FoundCauses(Outcome.NOT_FOUND)

    def run(self) -> Outcome:
        """Returns why it ended, for the case that `best` is not enough."""
        left, care = self._whole, 1
        for proofs in range(_MOST_ROUNDS):
            known = self.best
            outcome = self._narrow(known.causes, left, care)
            if outcome is Outcome.SPREAD:
                return outcome
            rest = None if outcome is Outcome.NOT_FOUND else self._prove(outcome, proofs)
            if self.best is not known and rest:
                left = replace(self._whole, size=rest)
            elif care == 1 and not self.best.causes:
                # Noise may have misled a try.
                care = 2
            else:
                break
        return Outcome.SPREAD if self.best.causes else Outcome.NOT_FOUND

    def _narrow(self, held: Undone, left: Slowdown, care: int) -> Outcome:
        """Sets `kept`. The causes that are `held` stay undone on both sides of each try."""
        recovered_by = partial(self._recovered_by, held, left, care)
        narrowing = Narrowing(self._clues, self.everything - held, recovered_by)
        self.kept = narrowing.kept
        try:
            while narrowing.step():
                self.kept = narrowing.kept
        except _TimeToProveError:
            return Outcome.OUT_OF_TIME
        if narrowing.share < ENOUGH:
            return Outcome.NOT_FOUND
        return Outcome.FOUND if len(held | self.kept) <= MOST_NAMED else Outcome.SPREAD

    def _recovered_by(self, held: Undone, left: Slowdown, care: int, hunks: Undone) -> float:
        found = held | self.kept
        is_answer = len(found) <= MOST_NAMED and found < self.everything
        if is_answer and self._probe.time_left < _FOR_THE_PROOF:
            raise _TimeToProveError
        take = partial(self._probe.take, held | hunks, held)
        return shares_recovered({0: left}, lambda _, count: {0: take(count)}, care)[0]

    def _prove(self, outcome: Outcome, proofs: int) -> float | None:
        """Sets `best`, if `kept` adds to it. Returns the loss that another cause accounts for."""
        known, rest = self.best, None
        hunks = known.causes | self.kept
        for proof in prove(self._probe, self._whole, hunks, self.everything, proofs):
            adds = proof.helps and proof.recovered > known.recovered + _LEAST_GAIN
            is_better = adds if proof.proven == known.proven else proof.proven
            found = FoundCauses(outcome, hunks, proof.recovered, proof.proven)
            self.best, rest = found if is_better else known, proof.rest
        return rest
