"""The gate's looks against one betting rule that may stop after any pair, for a lone timing.

    python -m benchmarks.verdicts.one_rule [CHECKS]

Both rules get the same pairs, and neither may clear a case while its candidate has more wild runs
than chance explains. The default of 1,000 checks a cell takes under a minute.
"""

import math
import sys

import numpy as np

from perfwatch.gate.schedule import LOOKS, PAIRS_FOR_A_WILD_RUN, Allowance
from perfwatch.stats.shift import StudentShift
from perfwatch.stats.signflip import signed_rank_tail
from tests.support.replay import recording

ALPHA, PAIRS = 0.01, 340
HALF, ONCE, TWICE = (math.log(each) for each in (1.025, 1.05, 1.1))
RECORDED = (
    "shared-core",
    "gzip-shared-core",
    "tokenize-shared-core",
    "alternate",
    "gzip-alternate",
)
_STAKES, _RANKED_AMONG = (0.15, 0.3, 0.6, 0.99), 16


def noises(checks):
    """Log ratios, with a row for each pair and a column for each check."""
    random, shape = np.random.default_rng(0), (PAIRS, checks)
    for name in RECORDED:
        ratios = np.diff(np.log(recording(name)))[:, 0]
        places = np.arange(PAIRS)[:, None] + random.integers(len(ratios), size=checks)
        yield name, ratios[places % len(ratios)] * random.choice([-1, 1], shape)
    humps = random.integers(2, size=shape) - random.integers(2, size=shape)
    yield "two humps", humps * math.log(1.3) + random.normal(0, 0.004, shape)
    yield "10%, heavy tails", 0.1 * random.standard_t(3, shape)


def by_looks(differences):
    """After which pairs a regression is proven, and after which it is ruled out."""
    proven, ruled_out = np.zeros((2, *differences.shape), dtype=bool)
    allowance = Allowance.of(ALPHA, LOOKS[0])
    for pairs in (look for look in LOOKS if look <= len(differences)):
        seen, levels, tail = differences[:pairs], allowance.at(pairs), signed_rank_tail(pairs)
        half, once, twice = (_ranks_above(seen - limit) for limit in (HALF, ONCE, TWICE))
        total = len(tail) - 1
        proven[pairs - 1] = (tail[half] <= levels.proven) & (2 * once > total)
        p_twice = np.minimum(tail[total - twice], StudentShift.of(seen).p_below(TWICE))
        is_within = tail[total - once] <= levels.clearing.once
        ruled_out[pairs - 1] = is_within & (p_twice <= levels.clearing.twice)
    return proven, ruled_out


def _ranks_above(offsets):
    by_size = np.take_along_axis(offsets > 0, np.argsort(np.abs(offsets), axis=0), axis=0)
    return np.arange(1, len(offsets) + 1) @ by_size


def by_betting(differences):
    """Ville's inequality: a fair game multiplies a stake by 1/p with a chance of at most p."""
    looks_worse = np.cumsum(np.sign(differences - ONCE), axis=0) > 0
    proven = (_most_won(differences - HALF) >= 1 / ALPHA) & looks_worse
    is_within = _most_won(ONCE - differences) >= 1 / 0.15
    return proven, is_within & (_most_won(TWICE - differences) >= 1 / 0.01)


def _most_won(offsets):
    """By a mixture of bets on each sign, alone and weighted by its rank among the latest sizes."""
    sizes, ranks = np.abs(offsets), np.ones(offsets.shape)
    for back in range(1, _RANKED_AMONG):
        ranks[back:] += sizes[back:] >= sizes[:-back]
    ranks /= np.minimum(np.arange(1, len(offsets) + 1), _RANKED_AMONG)[:, None]
    signs = np.sign(offsets)
    bets = [(stake, score) for stake in _STAKES for score in (signs, signs * ranks)]
    wealth = sum(np.cumprod(1 + stake * score, axis=0) for stake, score in bets) / len(bets)
    return np.maximum.accumulate(wealth, axis=0)


def outcome(rule, noise, factor):
    """Each check's pairs, whether it was red, and whether it was cleared."""
    proven, ruled_out = rule(noise + math.log(factor))
    far = np.maximum(math.log(1.5), 6 * np.median(np.abs(noise), axis=0))
    wild = np.cumsum(np.sign(noise) * (np.abs(noise) > far), axis=0)
    ruled_out &= wild <= np.arange(1, len(noise) + 1)[:, None] // PAIRS_FOR_A_WILD_RUN
    ended = proven | ruled_out
    ended[-1] = True
    at = ended.argmax(axis=0), np.arange(noise.shape[1])
    return at[0] + 1, proven[at], ruled_out[at] & ~proven[at]


def main(checks):
    print(
        "| Noise | Rule | Pairs, no change: mean | 99th percentile | Pairs at +10% "
        "| Red at +2.5% | Missed at +5% | Missed at +10% |"
    )
    print("|---" * 8 + "|")
    for name, noise in noises(checks):
        for rule in (by_looks, by_betting):
            same, half, once, twice = (outcome(rule, noise, f) for f in (1, 1.025, 1.05, 1.1))
            print(
                f"| {name} | {rule.__name__[3:]} | {same[0].mean():.1f} "
                f"| {np.percentile(same[0], 99):.0f} | {twice[0].mean():.1f} "
                f"| {half[1].mean():.1%} | {once[2].mean():.1%} | {twice[2].mean():.1%} |"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
