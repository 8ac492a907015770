"""From the results of a pair of calls to cases and their values. No I/O."""

from collections.abc import Mapping, Set
from statistics import fmean, median

from perfwatch.adapters.reported.calls import Call, Key
from perfwatch.config.schema import MAX_CASES
from perfwatch.measure.plan import Plan
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.lapses import timeless
from perfwatch.model.metric import Kind, Metric
from perfwatch.model.result import CaseResult, SideName, Verdict
from perfwatch.model.sampling import Case, JobState, Reading
from perfwatch.model.series import AT_MOST, EVALUATIONS_TO_TARGET, Series
from perfwatch.readers.building import Unit
from perfwatch.units import some_of

Calls = Mapping[SideName, Call]


class Unusable(Exception):
    """More calls would not help. The message holds the fact and the remedy."""

    def __init__(self, reason: str, side: SideName = "candidate") -> None:
        super().__init__(reason)
        self.side = side


class Catalogue:
    """The cases of one job, which are known only from what its harness reports."""

    def __init__(self, plan: Plan, job: str, state: JobState) -> None:
        self._plan, self._job, self._state = plan, job, state
        self.cases: dict[Key, Case] = {}
        self._lone: dict[Key, CaseResult] = {}
        self._is_first = True

    def learn(self, calls: Calls) -> None:
        """Take in a pair of calls of the whole suite. Raises Unusable."""
        old, new = (self._judged(calls[side]) for side in ("baseline", "candidate"))
        if len(old | new) > MAX_CASES:
            raise Unusable(f"gave more cases than the limit of {MAX_CASES:,}. Split the suite.")
        is_first, self._is_first = self._is_first, False
        held = set(self._plan.selection.share(name for name, _, _ in old | new))
        late = set()
        for key, series in (old | new).items():
            if key in self.cases or key[0] not in held:
                continue
            if key in old and key in new and series.at_most:
                self._warn(f"the {key[1]} of {key[0]} is unknown: {AT_MOST}")
                self._lone.setdefault(
                    key, self._unpaired(key, series, Verdict.INCONCLUSIVE, AT_MOST)
                )
            elif key in old and key in new:
                if old[key].at_most:
                    self._warn(f"the baseline's {key[1]} for {key[0]} may be too high: {AT_MOST}")
                self.cases[key] = self._plan.harness_case(key[0], self._metric(series))
                self._state.cases.append(self.cases[key])
                self._lone.pop(key, None)
                late.add(key[0])
            elif key not in self._lone:
                side: SideName = "candidate" if key in new else "baseline"
                self._lone[key] = self._on_one_side(key, series, side, calls)
        self._state.unpaired[:] = self._lone.values()
        if is_first:
            self._refuse_unlike(old.keys(), new.keys())
            self._warn_of_unused_threshold()
            if names := timeless(old.values()) & timeless(new.values()) & held:
                text = f"{some_of(names)} took no time on both sides. Is the work optimised away?"
                self._state.caveats.append(Caveat(CaveatKind.WORK_IN_DOUBT, text))
        elif late:
            self._warn(f"some calls gave no result for {some_of(late)}")

    def readings(self, calls: Calls) -> dict[Case, Reading]:
        """Raises Unusable."""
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
                self._warn(f"the harness gives {key[1]} no direction, so {outcome}. Set `better`")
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
            raise Unusable(
                f"missed its target on {series.name}. Set `penalty` to what a miss should count "
                f"as, at least the {max(values):g} evaluations that a run took.",
                side,
            )
        return fmean(penalty if at in series.missed else value for at, value in enumerate(values))

    def _on_one_side(self, key: Key, series: Series, side: SideName, calls: Calls) -> CaseResult:
        other: SideName = "baseline" if side == "candidate" else "candidate"
        skipped = calls[other].skipped.get(key[0])
        note = f"the {other} skipped it: {skipped}" if skipped else f"the {other} gave no result"
        verdict = Verdict.NEW if side == "candidate" else Verdict.REMOVED
        result = self._unpaired(key, series, verdict, note)
        return result.model_copy(update={side: (median(series.run_values),)})

    def _unpaired(self, key: Key, series: Series, verdict: Verdict, note: str) -> CaseResult:
        metric, mode = self._metric(series), self._state.mode
        return metric.without_values(key[0], verdict, mode, job=self._job, notes=(note,))

    def _refuse_unlike(self, old: Set[Key], new: Set[Key]) -> None:
        olds, news, shared = ({key[0] for key in keys} for keys in (old, new, old & new))
        if not olds and not news:
            raise Unusable(
                f"has no benchmark that {self._plan.selection.flags} selects. "
                f"Their names start with {self._job}/."
            )
        if unlike := (olds & news) - shared:
            raise Unusable(
                f"measured {some_of(unlike)} in other terms than the baseline. Give both sides "
                "the same benchmarks with `from_candidate`."
            )
        if olds and not shared:
            raise Unusable(
                f"has none of the baseline's benchmarks, such as {min(olds)}. Give both sides "
                "the same ones with `from_candidate`."
            )

    def _warn_of_unused_threshold(self) -> None:
        setting = self._plan.benchmark.threshold
        measured = {(metric, unit) for _, metric, unit in self.cases}
        measured |= {(Unit(unit).metric, unit) for _, unit in measured}
        if setting and measured and (misfit := setting.misfit(measured)):
            self._warn(misfit)

    def _warn(self, warning: str) -> None:
        if warning not in self._state.warnings:
            self._state.warnings.append(warning)


def _is_seeded(series: Series) -> bool:
    return bool(series.progress) or series.metric == EVALUATIONS_TO_TARGET
