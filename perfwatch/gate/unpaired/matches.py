"""Two readings of a harness's files, lined up case by case and made ready to be judged."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from statistics import median_high

from perfwatch.gate.unpaired.cases import Samples
from perfwatch.model.lapses import lapses
from perfwatch.model.result import SIDES, Failure, Threshold
from perfwatch.model.series import EVALUATIONS_TO_TARGET, Readout, Series
from perfwatch.units import format_amount, is_timing, plural

# Optimisers usually stop at this distance from the optimum, so anything closer is chance.
FINEST_PRECISION = 1e-8

ThresholdOf = Callable[[Series], Threshold]


@dataclass(frozen=True)
class Match:
    """One case as the two sides have it. `series` is the candidate's, if it has one."""

    series: Series
    old: Series | None
    new: Series | None
    threshold: Threshold
    notes: tuple[str, ...] = ()

    @property
    def sides(self) -> tuple[Series, ...]:
        return tuple(side for side in (self.old, self.new) if side)

    @property
    def comparable(self) -> bool:
        kinds = {(side.unit, side.better) for side in self.sides}
        return len(self.sides) == 2 and len(kinds) == 1

    @property
    def never_hit(self) -> bool:
        return self.comparable and all(len(side.missed) == len(side.runs) for side in self.sides)


def match_series(old: Readout, new: Readout, threshold_of: ThresholdOf) -> list[Match]:
    olds, news = ({series.key: series for series in side.series} for side in (old, new))
    skipped = {entry.name: entry.reason for entry in new.skipped}
    matches = []
    for key, series in (olds | news).items():
        before, after = olds.get(key), news.get(key)
        if before and after and series.progress and series.target is None:
            target = _common_target(before, after)
            before_count, after_count = before.evaluations_to(target), after.evaluations_to(target)
            matches.append(Match(after_count, before_count, after_count, threshold_of(after_count)))
        notes = tuple(_caveats(before, after, skipped.get(series.name)))
        matches.append(Match(series, before, after, threshold_of(series), notes))
    return matches


def _common_target(old: Series, new: Series) -> float:
    """What half of all runs reached. It treats the sides alike, so the rank tests stay exact."""
    sign = -1 if new.better == "higher" else 1
    runs = (*old.progress, *new.progress)
    target = sign * median_high(min(sign * value for _, value in run.steps) for run in runs)
    return max(target, FINEST_PRECISION) if _is_distance(old, new) else target


def _is_distance(*sides: Series) -> bool:
    return all(side.better == "lower" and min(side.values) >= 0 for side in sides)


def _caveats(old: Series | None, new: Series | None, skipped: str | None) -> Iterator[str]:
    if new is None:
        yield f"skipped: {skipped}" if skipped else "not in the candidate's results"
    elif old:
        if old.revision and new.revision and old.revision != new.revision:
            yield "the benchmark's own code changed, so the sides may not measure the same work"
        if old.summary_only or new.summary_only:
            yield "the file has only the harness's summary, not its samples"


def failures_by_name(old: Readout, new: Readout) -> dict[str, list[Failure]]:
    failures: dict[str, list[Failure]] = {}
    for side, reading in zip(SIDES, (old, new), strict=True):
        reasons = {entry.name: entry.reason for entry in reading.failed}
        if reading is new:
            reasons |= lapses(old.series, new.series, new.not_numbers)
        for series in reading.series:
            if series.failed_runs:
                count = f"{len(series.failed_runs)} of {plural(len(series.runs), 'run')}"
                reasons[series.name] = f"{count} failed; only the others were judged"
        for name, reason in reasons.items():
            failures.setdefault(name, []).append(Failure(side=side, case=name, reason=reason))
    return failures


def with_penalty(match: Match, penalty: float | None) -> Match:
    """A miss must count for more than any hit, even if its side had the smaller budget."""
    if match.series.metric != EVALUATIONS_TO_TARGET or match.series.target is None:
        return match
    notes = [f"evaluations to reach {match.series.target:g}"]
    if not any(side.missed for side in match.sides):
        return replace(match, notes=(*match.notes, *notes))
    longest = max(max(side.values) for side in match.sides)
    cost = 2 * longest if penalty is None else max(penalty, longest)
    notes.append(f"a run that missed the target counts as {format_amount(cost, 'evaluations')}")

    def penalised(side: Series | None) -> Series | None:
        if side is None:
            return None
        missed = set(side.missed)
        runs = tuple((cost,) if index in missed else run for index, run in enumerate(side.runs))
        return replace(side, runs=runs)

    old, new = penalised(match.old), penalised(match.new)
    return replace(match, old=old, new=new, notes=(*match.notes, *notes))


def samples_of(match: Match) -> Samples:
    series = match.series
    old, new = (side.run_values for side in match.sides)
    if series.progress:
        # Past the target a run stops at whatever value it happens to have.
        limit = series.target
        if limit is None and _is_distance(*match.sides):
            limit = FINEST_PRECISION
        if limit is not None:
            clip = min if series.better == "higher" else max
            old, new = (tuple(clip(value, limit) for value in side) for side in (old, new))
    steady = all(len(side.values) > 1 and len(set(side.values)) == 1 for side in match.sides)
    exact = steady and not is_timing(series.unit)
    return Samples(old, new, series.better or "lower", match.threshold, exact)
