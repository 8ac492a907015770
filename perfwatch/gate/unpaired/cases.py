"""Verdicts on runs that were not taken in pairs. There is one look, and no restart."""

from dataclasses import dataclass, replace
from statistics import fmean, median

import numpy as np

from perfwatch.gate.scale import Scale
from perfwatch.gate.schedule import RULED_OUT
from perfwatch.gate.unpaired.shifts import rank_sum_shift, welch_shift
from perfwatch.gate.verdicts import UNPROVEN_GAIN, ThresholdTest, by_size
from perfwatch.model.result import Better, Change, Threshold, Verdict
from perfwatch.stats.mannwhitney import smallest_pvalue
from perfwatch.stats.shift import NEXT_TO_ZERO, Shift, Values

EXACT = "exact"
WELCH = "welch-t"
UNTESTED = "untested"
UNTESTED_BAR = Threshold(amount=0.25)
# So that rounding does not put a change of exactly 25% beyond 25%.
_JUST_BEYOND = 1 + 1e-9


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
        has_ratio = min(*self.baseline, *self.candidate) > NEXT_TO_ZERO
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
        shift, method = rank_sum_shift(*samples.on_axis(scale)), "mann-whitney"
    else:
        # Half the level allows for t being rough.
        shift, method, level = welch_shift(*samples.on_axis(scale)), WELCH, level / 2
    test, change = ThresholdTest(shift, scale.worse_by), scale.summarise(shift)
    if test.is_regressed(level):
        return Judgement(Verdict.REGRESSED, change, method)
    if test.is_improved(level):
        return Judgement(Verdict.IMPROVED, change, method)
    if samples.identical:
        return Judgement(Verdict.UNCHANGED, change, method)
    if test.p_within > RULED_OUT:
        probably_worse = test.p_worse < RULED_OUT and shift.estimate > scale.worse_by(2)
        unproven = Judgement(Verdict.INCONCLUSIVE, change, method, probably_worse=probably_worse)
    elif _difference(scale, fmean(samples.baseline), fmean(samples.candidate)) > scale.worse_by(1):
        note = "the typical run is no worse, but a few bad runs put the mean past the threshold"
        return Judgement(Verdict.INCONCLUSIVE, change, method, (note,))
    else:
        unproven = Judgement(
            Verdict.UNCHANGED, change, method, (UNPROVEN_GAIN,) * test.looks_better
        )
    return unproven if enough else judge_by_size(samples, unproven)


def judge_untested(samples: Samples) -> Judgement:
    """Without independent runs only the size of a change can speak, so the bar is high."""
    old, new = median(samples.baseline), median(samples.candidate)
    scale = samples.scale(old)
    estimate = _difference(scale, old, new)
    change = scale.change(estimate)
    if samples.exact:
        verdict = by_size(estimate, scale.worse_by, _JUST_BEYOND) or Verdict.UNCHANGED
        return Judgement(verdict, change, EXACT)
    if samples.identical:
        return Judgement(Verdict.UNCHANGED, change, UNTESTED)
    bar = replace(samples, threshold=UNTESTED_BAR).scale(old)
    large = by_size(estimate, scale.worse_by, 2 * _JUST_BEYOND)
    if large and large == by_size(_difference(bar, old, new), bar.worse_by, _JUST_BEYOND):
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


def _difference(scale: Scale, old: float, new: float) -> float:
    return float(scale.differences(np.array(old), np.array(new)))
