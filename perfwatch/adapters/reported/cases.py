"""From the results of a pair of calls to cases and their values."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from statistics import fmean, median

from perfwatch.adapters.reported.calls import Call, Key
from perfwatch.adapters.reported.removals import Removals
from perfwatch.measure.failures import Edit, Ending, RunOutcome
from perfwatch.measure.plan import Plan
from perfwatch.measure.suite.adapter import ListedCase, Listing
from perfwatch.measure.suite.roster import MatchedCase, NothingToCompare, match
from perfwatch.model.lapses import lapses
from perfwatch.model.metric import Kind, Metric
from perfwatch.model.patterns import may_name_case
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import Case, JobState, Reading
from perfwatch.model.series import AT_MOST, EVALUATIONS_TO_TARGET, Series
from perfwatch.readers.building import Unit
from perfwatch.units import some_of

Calls = Mapping[SideName, Call]

_VANISHED = RunOutcome(
    Ending.CRASHED,
    "gave no result. Look for an error in its output. If the change is meant to remove it, list "
    "the benchmarks' files in `from_candidate`.",
)


class ReportedCases:
    """The cases of one job, which are known only from what its harness reports."""

    def __init__(self, plan: Plan, job: str, state: JobState, removals: Removals) -> None:
        self._plan, self._job, self._state, self._removals = plan, job, state, removals
        self.cases: dict[Key, Case] = {}

    def faults(self, calls: Calls, kept: Collection[str] | None) -> dict[SideName, str]:
        """What has to be tried again, by side. `kept` is what the calls were narrowed to."""
        due = [key for key in self.cases if kept is None or key[0] in kept]
        found: dict[SideName, dict[str, str]] = {
            side: {
                key[0]: call.without_result.get(key[0], _VANISHED).reason
                for key in due
                if key not in call.series
            }
            for side, call in calls.items()
            if not call.run.problem
        }
        if len(found) == len(SIDES):
            old, new = calls["baseline"], calls["candidate"]
            lapsed = lapses(old.series.values(), new.series.values(), new.not_numbers)
            found["candidate"] |= {
                name: f"did not do its work: {why}."
                for name, why in lapsed.items()
                if self._plan.selection.takes(name)
            }
            with suppress(NothingToCompare):
                failed = (each for each in self._match(calls) if each.blames_candidate)
                for case in failed if kept is None else ():
                    found["candidate"][case.name] = case.attempt.candidate.reason
        return {
            side: f"did not do all its work: {some_of(map(' '.join, named.items()), 3)}"
            for side, named in found.items()
            if named
        }

    def learn(self, calls: Calls) -> None:
        """Take in a pair of calls of the whole suite. Raises NothingToCompare."""
        matched, state, late = self._match(calls), self._state, set()
        is_first = not state.cases
        state.unpaired[:] = [result for case in matched for result in case.uncompared()]
        failures = (failure for case in matched for failure in case.failures())
        state.failures += [each for each in failures if each not in state.failures]
        for case in matched:
            for metric in case.metrics:
                if (key := (case.name, *metric.key)) not in self.cases:
                    self.cases[key] = self._plan.harness_case(case.name, metric)
                    state.cases.append(self.cases[key])
                    late.add(case.name)
        for side, call in calls.items():
            for name, what, _ in (key for key, each in call.series.items() if each.at_most):
                self.warn(f"the {side}'s {what} for {name} may be too high: {AT_MOST}")
        if is_first:
            self._warn_of_unused_threshold()
        elif late:
            self.warn(f"some calls gave no result for {some_of(late)}")

    def readings(self, calls: Calls) -> dict[Case, Reading]:
        """Raises NothingToCompare."""
        old, new = calls["baseline"].series, calls["candidate"].series
        return {
            case: Reading(
                self._value(old[key], "baseline"),
                self._value(new[key], "candidate"),
                bool(old[key].missed),
                bool(new[key].missed),
            )
            for key, case in self.cases.items()
            if key in old and key in new
        }

    def _match(self, calls: Calls) -> list[MatchedCase]:
        listings = {side: self._listing(calls[side]) for side in SIDES}
        for name, case in listings["baseline"].cases.items():
            is_missing = case.outcome == RunOutcome() and name not in listings["candidate"].cases
            if is_missing and not self._removals.include(name.removeprefix(self._job)):
                listings["candidate"].cases[name] = replace(case, outcome=_VANISHED)
        return match(self._plan, listings, lambda name: Edit.NONE)

    def _listing(self, call: Call) -> Listing:
        by_name: dict[str, list[Series]] = {}
        for series in self._judged(call).values():
            by_name.setdefault(series.name, []).append(series)
        cases = {name: ListedCase(outcome=each) for name, each in call.without_result.items()}
        for name, every in by_name.items():
            unknown = {series.metric: AT_MOST for series in every if series.at_most}
            cases[name] = ListedCase(metrics=list(map(self._metric, every)), unknown=unknown)
        return Listing(cases, example=f"{self._job}/NAME")

    def _judged(self, call: Call) -> dict[Key, Series]:
        """A counter beside a time may well grow as the code gets faster, so none is guessed at."""
        if "better" in self._plan.benchmark.model_fields_set:
            return dict(call.series)
        directed = {key[0] for key, series in call.series.items() if series.better}
        judged = {}
        for key, series in call.series.items():
            if series.better or key[0] not in directed:
                judged[key] = series
            if series.better is None:
                outcome = "lower was taken as better" if key in judged else "it was not judged"
                self.warn(f"the harness gives {key[1]} no direction, so {outcome}. Set `better`")
        return judged

    def _metric(self, series: Series) -> Metric:
        better = series.better or self._plan.benchmark.better
        kind = Kind.COUNT if _is_seeded(series) else Kind.TIMING
        return Metric(series.metric, series.unit, better, kind)

    def _value(self, series: Series, side: SideName) -> float:
        """One value a call, since everything in it met the same state of the machine."""
        values = series.run_values
        if series.missed:
            return self._mean_with_misses(series, side)
        if series.progress and series.target is not None:
            # Past the target a run stops at whatever value it happens to have.
            clip = min if series.better == "higher" else max
            values = tuple(clip(value, series.target) for value in values)
        return fmean(values) if _is_seeded(series) else median(values)

    def _mean_with_misses(self, series: Series, side: SideName) -> float:
        penalty, values = self._plan.benchmark.penalty, series.run_values
        if penalty is None or penalty < max(values):
            raise NothingToCompare(
                f"missed its target on {series.name}. Set `penalty` to what a miss should count "
                f"as, at least the {max(values):g} evaluations that a run took.",
                side,
            )
        return fmean(penalty if at in series.missed else value for at, value in enumerate(values))

    def _warn_of_unused_threshold(self) -> None:
        setting = self._plan.benchmark.threshold
        measured = {(metric, unit) for _, metric, unit in self.cases}
        measured |= {(Unit(unit).metric, unit) for _, unit in measured}
        means_cases = partial(may_name_case, benchmark=self._plan.name, is_suite=True)
        if setting and measured and (misfit := setting.misfit(measured, means_cases)):
            self.warn(misfit)

    def warn(self, warning: str) -> None:
        if warning not in self._state.warnings:
            self._state.warnings.append(warning)


def _is_seeded(series: Series) -> bool:
    return bool(series.progress) or series.metric == EVALUATIONS_TO_TARGET
