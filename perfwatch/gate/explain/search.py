"""The causes of one slowdown: narrow the hunks down, prove them, and go on if much is left."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from perfwatch.gate.explain.narrowing import Clue, Narrowing
from perfwatch.gate.explain.proof import prove
from perfwatch.gate.explain.slowdown import BrokenError, OutOfTimeError, Probe, Slowdown, Undone
from perfwatch.gate.explain.tries import ENOUGH, shares_recovered
from perfwatch.model.explanation import Outcome

MOST_NAMED = 12
_MOST_ROUNDS = 4
# Once the hunks are few enough to name, this share of the time is kept for proving them.
_FOR_THE_PROOF = 0.3
# What a further cause must add to the share recovered.
_LEAST_GAIN = 0.1


@dataclass(frozen=True)
class Finding:
    outcome: Outcome
    causes: Undone = frozenset()
    recovered: float = 0
    proven: bool = False
    # Without causes: too many hunks to name, but fewer than all, whose undoing seemed enough.
    lies_in: Undone = frozenset()


def find_causes(probe: Probe, slowdown: Slowdown, clues: Sequence[Clue]) -> Finding:
    """Hunks are positions in `clues`."""
    search = _Search(probe, slowdown, clues)
    try:
        outcome = search.run()
    except OutOfTimeError:
        outcome = Outcome.OUT_OF_TIME
    except BrokenError:
        # A tree that ran before, so the benchmark itself is unreliable.
        outcome = Outcome.NOT_FOUND
    best = search.best
    if best.recovered > 0.5:
        return best if best.proven or outcome is not Outcome.OUT_OF_TIME else _cut_short(best)
    fewer = outcome is not Outcome.NOT_FOUND and not best.causes and search.kept < search.everything
    return Finding(outcome, lies_in=search.kept if fewer else frozenset())


def _cut_short(finding: Finding) -> Finding:
    return replace(finding, outcome=Outcome.OUT_OF_TIME)


class _Search:
    def __init__(self, probe: Probe, slowdown: Slowdown, clues: Sequence[Clue]) -> None:
        self._probe, self._whole, self._clues = probe, slowdown, clues
        self.everything = self.kept = frozenset(range(len(clues)))
        self.best = Finding(Outcome.NOT_FOUND)

    def run(self) -> Outcome:
        """Returns why it ended, for the case that `best` is not enough."""
        left, care = self._whole, 1
        for proofs in range(_MOST_ROUNDS):
            known = self.best
            share, is_fewest = self._narrow(known.causes, left, care)
            hunks = known.causes | self.kept
            if share >= ENOUGH and len(hunks) > MOST_NAMED:
                return Outcome.SPREAD
            rest = self._prove(hunks, is_fewest, proofs) if share >= ENOUGH else None
            if self.best is not known and rest is None:
                break
            if self.best is not known and rest:
                left = replace(self._whole, size=rest)
            elif care > 1:
                break
            else:
                care = 2
        return Outcome.SPREAD if self.best.causes else Outcome.NOT_FOUND

    def _narrow(self, held: Undone, left: Slowdown, care: int) -> tuple[float, bool]:
        """Sets `kept`. The causes that are `held` stay undone on both sides of each try."""
        recovered_by = partial(self._recovered_by, held, left, care)
        narrowing = Narrowing(self._clues, self.everything - held, recovered_by)
        self.kept = narrowing.kept
        while narrowing.step():
            self.kept = narrowing.kept
            if 1 < len(self.kept) <= MOST_NAMED and self._probe.time_left < _FOR_THE_PROOF:
                return narrowing.share, False
        return narrowing.share, True

    def _recovered_by(self, held: Undone, left: Slowdown, care: int, hunks: Undone) -> float:
        take = partial(self._probe.take, held | hunks, held)
        return shares_recovered({0: left}, lambda _, count: {0: take(count)}, care)[0]

    def _prove(self, hunks: Undone, is_fewest: bool, proofs: int) -> float | None:
        """Sets `best`, if the hunks add to it. Returns the loss that another cause accounts for."""
        known, rest = self.best, None
        outcome = Outcome.FOUND if is_fewest else Outcome.OUT_OF_TIME
        for proof in prove(self._probe, self._whole, hunks, self.everything, proofs):
            adds = proof.helps and proof.recovered > known.recovered + _LEAST_GAIN
            found = Finding(outcome, hunks, proof.recovered, proof.proven)
            self.best, rest = found if adds or proof.proven > known.proven else known, proof.rest
        return rest
