"""Testing what the search found on fresh pairs, since a search keeps its lucky tries."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from perfwatch.gate.explain.slowdown import Slowdown, TreeProbe, Undone
from perfwatch.gate.schedule import EXACT_PAIRS, FEWEST_MEAN_PAIRS_TO_PROVE
from perfwatch.model.metric import Kind
from perfwatch.model.sampling import MAX_PAIRS

# The most that "proven" is wrong for one case, over all its proofs and all their looks.
LEVEL = 0.01
# Each proof spends this part of what is left. The first can then end after eight pairs.
_FOR_A_PROOF = 0.7
# Each look has twice the pairs of the one before.
_FOR_LOOKS = (0.57, 0.2, 0.13, 0.1)
# These tests only steer the search.
_CLEAR = 0.02
_WORTH_A_SEARCH = 0.2


@dataclass(frozen=True)
class Proof:
    recovered: float
    proven: bool
    # Undoing the hunks clearly gains something.
    helps: bool
    # The loss that is left, where that is clearly a regression of its own.
    rest: float | None


def prove(
    probe: TreeProbe, slowdown: Slowdown, hunks: Undone, everything: Undone, earlier_proofs: int
) -> Iterator[Proof]:
    """What is known after each look.

    The tree without the hunks meets both the candidate and the baseline. The check's own estimate
    would not do for the whole slowdown: it has an error, and was chosen for being large.
    """
    gains = rests = np.empty(0)
    level = LEVEL * _FOR_A_PROOF * (1 - _FOR_A_PROOF) ** earlier_proofs
    for part in _FOR_LOOKS:
        more = len(gains) or _first_look(slowdown, level * part)
        gains = np.append(gains, slowdown.losses(probe.take(hunks, frozenset(), more)))
        is_baseline = hunks == everything
        left = (
            np.zeros(more) if is_baseline else slowdown.losses(probe.take(everything, hunks, more))
        )
        rests = np.append(rests, left)
        gain, rest = slowdown.test(gains), slowdown.test(rests)
        beyond_half = slowdown.test(slowdown.beyond_half(gains, rests))
        recovered = slowdown.share(gain.estimate, gain.estimate + rest.estimate)
        remains = 1 - recovered > _WORTH_A_SEARCH and rest.p_above(slowdown.threshold) <= _CLEAR
        proof = Proof(
            recovered,
            proven=beyond_half.p_above(0) <= level * part,
            helps=gain.p_above(0) <= _CLEAR,
            rest=rest.estimate if remains else None,
        )
        yield proof
        if proof.proven or (remains and proof.helps) or beyond_half.p_below(0) <= _CLEAR:
            return


def _first_look(slowdown: Slowdown, level: float) -> int:
    if slowdown.kind is Kind.EXACT:
        return EXACT_PAIRS
    # With n pairs, no exact p-value is under 2 ** -n.
    fewest = FEWEST_MEAN_PAIRS_TO_PROVE if slowdown.kind is Kind.COUNT else -math.log2(level)
    # What took the check many pairs takes a proof many too.
    return max(math.ceil(fewest), min(slowdown.pairs // 2, MAX_PAIRS // 2 ** (len(_FOR_LOOKS) - 1)))
