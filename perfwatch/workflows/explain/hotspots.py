"""The functions in which a regressed case gained time. Whatever goes wrong is only a note."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from perfwatch.measure.plan import Plan
from perfwatch.measure.process.site import Site
from perfwatch.measure.profile import difference
from perfwatch.measure.profile.folded import Frame, joined
from perfwatch.model.explanation import Hotspot, Stack
from perfwatch.model.result import CaseResult, SideName
from perfwatch.workflows.explain.profiling import can_profile, sample_sides, typical_times

_NEEDS_PROFILE = "To see which functions got slower, give the benchmark a `profile` command."
_NONE_STANDS_OUT = "The profile could not single out a function that got slower."
_NO_SAMPLES = "There is no profile, since the profiler took no samples on one of the sides."


@dataclass(frozen=True)
class Profiled:
    hotspots: tuple[Hotspot, ...] = ()
    stacks: tuple[Stack, ...] = ()
    notes: tuple[str, ...] = ()
    # By path and line: the share of the candidate's time that is spent in that line or its calls.
    lines: Mapping[tuple[str, int], float] = field(default_factory=dict)


def find_hotspots(
    plan: Plan,
    sites: Mapping[SideName, Site],
    changed: Sequence[str],
    case: CaseResult,
    scratch: Path,
    seconds: float,
) -> Profiled:
    """Ends within `seconds`, and samples for two thirds of them or four seconds at most."""
    # A profiler cannot start in a confined process.
    if case.unit != "s" or case.grown or not (case.baseline and case.candidate):
        return Profiled()
    if not can_profile(plan):
        return Profiled(notes=(_NEEDS_PROFILE,))
    try:
        batches = sample_sides(plan, sites, changed, case, scratch, seconds)
    except Exception as error:  # The verdict is in, and no fault of a profiler may lose it.
        return Profiled(notes=(f"There is no profile. {error}",))
    samples = {side: joined(each) for side, each in batches.items()}
    if not all(samples.values()):
        is_python = any(samples.values()) or plan.benchmark.profile or not plan.benchmark.command
        return Profiled(notes=(_NO_SAMPLES if is_python else _NEEDS_PROFILE,))

    @cache
    def file(side: SideName, path: str) -> dict[int | None, bytes]:
        return dict(enumerate((sites[side].root / path).read_bytes().splitlines(), 1))

    def source(side: SideName, frame: Frame) -> bytes:
        return file(side, frame.path).get(frame.line, b"").strip() if frame.path else b""

    times = typical_times(case)
    hotspots = tuple(difference.hotspots(case.name, batches, times, source))
    return Profiled(
        hotspots=hotspots,
        notes=() if hotspots else (_NONE_STANDS_OUT,),
        stacks=tuple(difference.stacks(samples, times)),
        lines=difference.line_shares(samples["candidate"]),
    )
