"""The p-value of one pair of algorithms on one problem, by sequential or Monte-Carlo pDSC."""

import numpy as np

from perfwatch.stats.practical import merge_close
from perfwatch.stats.ranking.records import Settings
from perfwatch.stats.ranking.twosample import pvalues
from perfwatch.stats.samples import Floats

# Shuffles are tested in batches of this many values, which stay in the processor's cache.
_BATCH_VALUES = 16_000
_DENSITY_POINTS = 512


def pair_pvalue(a: Floats, b: Floats, settings: Settings) -> float:
    if settings.method == "monte-carlo" and settings.epsilon > 0:
        return representative_pvalue(_shuffled(a, b, settings), settings.alpha, settings.alpha_p)
    return float(_merge_and_test(a[np.newaxis], b[np.newaxis], settings)[0])


def representative_pvalue(shuffled: Floats, alpha: float, alpha_p: float) -> float:
    """The mode of the rejections if they are at least `alpha_p` of all, else a p-value of the rest.

    The paper draws that one at random. Any of them gives the same ranks, so we take the median.
    """
    rejected = shuffled < alpha
    if rejected.mean() >= alpha_p:
        return _density_mode(shuffled[rejected])
    return float(np.median(shuffled[~rejected]))


def _merge_and_test(a: Floats, b: Floats, settings: Settings) -> Floats:
    paired = min(a.shape[1], b.shape[1])
    a, b = a.copy(), b.copy()
    a[:, :paired], b[:, :paired] = merge_close(a[:, :paired], b[:, :paired], settings.epsilon)
    return pvalues(a, b, settings.test)


def _shuffled(a: Floats, b: Floats, settings: Settings) -> Floats:
    # With a fixed start and a fresh generator, no order of runs, algorithms or problems matters.
    fixed, moving = sorted((np.sort(a), np.sort(b)), key=lambda runs: (len(runs), runs.tolist()))
    generator = np.random.default_rng(settings.seed)
    batch = max(1, _BATCH_VALUES // (len(a) + len(b)))
    found = []
    for done in range(0, settings.shuffles, batch):
        rows = (min(batch, settings.shuffles - done), 1)
        # Shuffling the longer sample alone already makes every pairing equally likely.
        shuffled = generator.permuted(np.tile(moving, rows), axis=1)
        found.append(_merge_and_test(np.tile(fixed, rows), shuffled, settings))
    return np.concatenate(found)


def _density_mode(values: Floats) -> float:
    """The peak of a Gaussian kernel density with Silverman's bandwidth."""
    low, span = float(values.min()), float(np.ptp(values))
    if span == 0:
        return low
    # The squares of small p-values would underflow.
    scaled = (values - low) / span
    deviation = scaled.std(ddof=1)
    quartile_gap = np.ptp(np.quantile(scaled, [0.25, 0.75]))
    bandwidth = 0.9 * (min(deviation, quartile_gap / 1.34) or deviation) * len(values) ** -0.2
    centres, counts = np.unique(scaled, return_counts=True)
    grid = np.linspace(0, 1, _DENSITY_POINTS)
    with np.errstate(over="ignore"):
        density = [
            np.exp(-0.5 * ((points[:, None] - centres) / bandwidth) ** 2) @ counts
            for points in np.split(grid, 16)
        ]
    return low + span * float(grid[np.argmax(density)])
