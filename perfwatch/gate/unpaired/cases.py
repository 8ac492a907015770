"""Verdicts on runs that were not taken in pairs. There is one look, and no restart."""

import math
import sys
from dataclasses import dataclass, replace
from statistics import fmean, median

import numpy as np

from perfwatch.gate.scale import INTERVAL_LEVEL, Scale
from perfwatch.gate.schedule import RULED_OUT
from perfwatch.gate.unpaired.shifts import RankSumShift, WelchShift, smallest_pvalue
from perfwatch.model.result import Better, Change, Threshold, Verdict
from perfwatch.stats.shift import Shift, Values

EXACT = "exact"
UNTESTED = "untested"
UNTESTED_BAR = Threshold(amount=0.25)
# So that rounding does not put a change of exactly 25% beyond 25%.
_JUST_BEYOND = 1 + 1e-9
# A ratio to anything smaller could overflow.
_AS_GOOD_AS_ZERO = 1e-100


@dataclass(frozen=True)
class Samples:
    """One case, with one value for each independent run."""

    baseline: tuple[float, ...]
    candidate: tuple[float, ...]
    better: Better
    threshold: Threshold
    # Not a timing, and every repeat on each side gave the same value.
    exact: bool = False

    @property
    def testable(self) -> bool:
        return min(len(self.baseline), len(self.candidate)) > 1

    @property
    def identical(self) -> bool:
        return sorted(self.baseline) == sorted(self.candidate)

    @property
    def smallest_pvalue(self) -> float:
        return smallest_pvalue(len(self.baseline), len(self.candidate))

    def scale(self, reference: float) -> Scale:
        has_ratio = min(*self.baseline, *self.candidate) > _AS_GOOD_AS_ZERO
        return Scale.choose(self.threshold, self.better, reference, has_ratio=has_ratio)

    def oriented(self, scale: Scale) -> tuple[Values, Values]:
        return scale.orient(np.array(self.baseline), np.array(self.candidate))

    def on_axis(self, scale: Scale) -> tuple[Values, Values]:
        first, second = self.oriented(scale)
        return (np.log(first), np.log(second)) if scale.logarithmic else (first, second)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    change: Change | None = None
    method: str | None = None
    notes: tuple[str, ...] = ()
    # Well past the threshold and suspicious, but short of proof.
    probably_worse: bool = False


def judge(samples: Samples, level: float) -> Judgement:
    """Judge the typical run. `level` is this case's share of alpha."""
    if samples.exact or not samples.testable:
        return judge_untested(samples)
    scale = samples.scale(median(samples.baseline))
    shift: Shift
    enough = samples.smallest_pvalue <= level
    if enough:
        shift, method = RankSumShift(*samples.on_axis(scale)), "mann-whitney"
    else:
        # Half the level allows for t being rough.
        shift, method, level = WelchShift(*samples.on_axis(scale)), "welch-t", level / 2
    change = _summarise(scale, shift)
    half = scale.worse_by(0.5)
    worse, better = shift.p_above(half), shift.p_below(scale.worse_by(-0.5))
    if verdict := moved(scale, shift.estimate, worse <= level, better <= level):
        return Judgement(verdict, change, method)
    if samples.identical:
        return Judgement(Verdict.UNCHANGED, change, method)
    if shift.p_below(scale.worse_by(1)) <= RULED_OUT and shift.estimate > scale.worse_by(-1):
        if _difference(scale, fmean(samples.baseline), fmean(samples.candidate)) <= scale.worse_by(
            1
        ):
            return Judgement(Verdict.UNCHANGED, change, method)
        note = "the typical run is no worse, but a few bad runs put the mean past the threshold"
        return Judgement(Verdict.INCONCLUSIVE, change, method, (note,))
    probably_worse = worse < RULED_OUT and shift.estimate > scale.worse_by(2)
    unproven = Judgement(Verdict.INCONCLUSIVE, change, method, probably_worse=probably_worse)
    return unproven if enough else judge_by_size(samples, unproven)


def moved(scale: Scale, estimate: float, worse: bool, better: bool) -> Verdict | None:
    """The verdict if a test has shown a move and the estimate is past the threshold as well."""
    if worse and estimate > scale.worse_by(1):
        return Verdict.REGRESSED
    if better and estimate < scale.worse_by(-1):
        return Verdict.IMPROVED
    return None


def judge_untested(samples: Samples) -> Judgement:
    """Without independent runs only the size of a change can speak, so the bar is high."""
    old, new = median(samples.baseline), median(samples.candidate)
    scale = samples.scale(old)
    estimate = _difference(scale, old, new)
    change = scale.change(estimate)
    if samples.exact:
        verdict = _beyond(scale, estimate, 1) or Verdict.UNCHANGED
        return Judgement(verdict, change, EXACT)
    if samples.identical:
        return Judgement(Verdict.UNCHANGED, change, UNTESTED)
    bar = replace(samples, threshold=UNTESTED_BAR).scale(old)
    large = _beyond(scale, estimate, 2)
    if large and large == _beyond(bar, _difference(bar, old, new), 1):
        note = "untested: too few independent runs, but beyond both twice the threshold and 25%"
        return Judgement(large, change, UNTESTED, (note,))
    return Judgement(Verdict.INCONCLUSIVE, change, UNTESTED)


def judge_by_size(samples: Samples, unproven: Judgement) -> Judgement:
    """Two or three runs a side must not pass a change on which one run a side would fail."""
    typical = judge_untested(samples)
    if typical.verdict not in (Verdict.REGRESSED, Verdict.IMPROVED):
        return unproven
    rose = median(samples.candidate) > median(samples.baseline)
    old, new = (max, min) if rose else (min, max)
    nearest = replace(
        samples, baseline=(old(samples.baseline),), candidate=(new(samples.candidate),)
    )
    if judge_untested(nearest).verdict is typical.verdict:
        return typical
    return replace(unproven, probably_worse=typical.verdict is Verdict.REGRESSED)


def _summarise(scale: Scale, shift: Shift) -> Change:
    bounds = shift.bounds((1 - INTERVAL_LEVEL) / 2)
    # Student's interval on two wild runs can be too wide to write as a ratio.
    if scale.logarithmic and max(map(abs, bounds)) > math.log(sys.float_info.max):
        bounds = -math.inf, math.inf
    return scale.change(shift.estimate, bounds)


def _difference(scale: Scale, old: float, new: float) -> float:
    rise = math.log(new) - math.log(old) if scale.logarithmic else new - old
    return rise if scale.better == "lower" else -rise


def _beyond(scale: Scale, estimate: float, thresholds: float) -> Verdict | None:
    if estimate > scale.worse_by(thresholds) * _JUST_BEYOND:
        return Verdict.REGRESSED
    if estimate < scale.worse_by(-thresholds) * _JUST_BEYOND:
        return Verdict.IMPROVED
    return None
