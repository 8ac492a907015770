"""What the floor would hide of a case that it lets pass. Pure.

None of this fails a check, so it has an alpha of its own, split over cases and looks as usual.
"""

from dataclasses import dataclass, replace

from perfwatch.gate.paired.case import judge_case
from perfwatch.gate.paired.evidence import Evidence, without_floor
from perfwatch.gate.schedule import SUSPICIOUS, LookLevels
from perfwatch.gate.verdicts import ThresholdTest
from perfwatch.model.result import Direction, Verdict


@dataclass(frozen=True)
class UnderFloor:
    """A change that looks larger than the threshold, and smaller than the floor."""

    direction: Direction
    proven: bool
    # By a factor of two, either way.
    looks_large: bool
    # Its pairs agree so well that a few more are likely to prove it.
    is_likely: bool
    may_have_doubled: bool


def under_floor(evidence: Evidence, levels: LookLevels) -> UnderFloor | None:
    if not evidence.case.threshold.floor:
        return None
    case, scale, estimate = evidence.case, evidence.scale_without_floor, evidence.typical
    is_widened = scale.threshold < evidence.scale.threshold
    if not is_widened or scale.worse_by(-1) <= estimate <= scale.worse_by(1):
        return None
    bare_case = replace(case, threshold=without_floor(case.threshold))
    bare = Evidence(bare_case, evidence.baseline, evidence.candidate)
    shift, is_slower = bare.shift(), estimate > 0
    test = ThresholdTest(shift, scale.worse_by)
    doubled, halved = scale.times(2), scale.times(1 / 2)
    return UnderFloor(
        direction="slower" if is_slower else "faster",
        proven=judge_case(bare, levels).verdict in (Verdict.REGRESSED, Verdict.IMPROVED),
        looks_large=not halved < estimate < doubled,
        is_likely=(test.p_worse if is_slower else test.p_better) < SUSPICIOUS,
        may_have_doubled=is_slower and shift.p_below(doubled) > levels.clearing.once,
    )
