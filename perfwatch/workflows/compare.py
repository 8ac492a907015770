"""Judge result files that a harness has already written."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import get_args

from perfwatch.adapters import ADAPTERS
from perfwatch.config.load import load_config
from perfwatch.config.thresholds import Thresholds, threshold_for
from perfwatch.config.values import FailOn
from perfwatch.errors import ConfigError, InputError
from perfwatch.gate.unpaired.cases import EXACT, UNTESTED
from perfwatch.gate.unpaired.matches import Match, failures_by_name, match_series
from perfwatch.gate.unpaired.results import Judged, judge_benchmark, judge_seeded
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.lapses import timeless
from perfwatch.model.patterns import names_case
from perfwatch.model.result import BenchmarkResult, Policy, Result, Side, Threshold, Verdict
from perfwatch.model.series import Readout, Series
from perfwatch.readers.building import LARGEST_VALUE
from perfwatch.readers.sides import TABLE, read_sides, select, with_directions
from perfwatch.units import plural, some_of

_SEEDED_FORMATS = ("coco", "ioh", TABLE)
_FAMILIES = {"s": "time", "B": "memory"}


def compare(
    old: str | os.PathLike[str],
    new: str | os.PathLike[str],
    *,
    format: str | None = None,
    config: str | os.PathLike[str] | None = None,
    threshold: str | Mapping[str, str] | None = None,
    alpha: float | None = None,
    fail_on: str | Sequence[str] = (),
    only: str | Sequence[str] = (),
    better: str | Sequence[str] = (),
    target: float | None = None,
    penalty: float | None = None,
) -> Result:
    """Compare two result files, or two folders of them. Raises `PerfwatchError` on bad input.

    Args:
        old: The baseline's results.
        new: The candidate's results.
        format: The harness that wrote them, or "table". By default the content decides.
        config: A perfwatch.yml from which to take `threshold`, `alpha` and `fail_on`.
        threshold: Such as "5%" (the default), "2ms" or {"time": "5%", "memory": "10%"}.
        alpha: The allowed chance of a false alarm over all tested cases; 0.01 by default.
        fail_on: Further verdicts that fail the comparison, besides "regressed".
        only: Globs for the benchmarks to keep.
        better: "higher" or "lower" for whatever the files give no direction, or "GLOB=higher"
            for the metrics or benchmarks that match.
        target: The objective value to which an optimiser's evaluations are counted.
        penalty: What a run that missed the target counts as; by default twice the longest run.
    """
    settings = _CompareOptions.resolve(config, threshold, alpha, _listed(fail_on))
    if target is not None and not math.isfinite(target):
        raise ConfigError(f"--target must be a finite number, not {target}.")
    if penalty is not None and not 0 < penalty < LARGEST_VALUE:
        raise ConfigError(f"--penalty must be a number above zero, not {penalty}.")
    sides = read_sides(Path(old), Path(new), format, target)
    baseline, candidate = with_directions(select(sides, _listed(only)), _listed(better))
    matches = match_series(baseline, candidate, settings.threshold_of)
    _refuse_nothing_in_common(baseline, candidate, matches)
    settings.refuse_misfit(matches)
    judged = _judge(baseline, candidate, matches, settings.alpha, penalty)
    benchmarks = tuple(each.benchmark for each in judged)
    return Result(
        baseline=Side(label=baseline.source),
        candidate=Side(label=candidate.source),
        benchmarks=benchmarks,
        policy=Policy(
            alpha=settings.alpha,
            fail_on=settings.fail_on,
            benchmark_count=len(benchmarks),
            case_count=len(matches),
        ),
        errors=(*_cut_off(baseline, candidate), *(text for each in judged for text in each.errors)),
        notices=tuple(dict.fromkeys(_notices(baseline, candidate, benchmarks))),
        perfwatch_version=version("perfwatch"),
    ).with_caveats(_caveats(baseline, candidate, judged))


@dataclass(frozen=True)
class _CompareOptions:
    given: Thresholds | None
    configured: Thresholds | None
    alpha: float
    fail_on: tuple[Verdict, ...]

    @classmethod
    def resolve(
        cls,
        path: str | os.PathLike[str] | None,
        threshold: object,
        alpha: float | None,
        fail_on: Sequence[str],
    ) -> "_CompareOptions":
        config = load_config(Path(path), ADAPTERS) if path else None
        try:
            given = None if threshold is None else Thresholds.parse(threshold)
        except ValueError as error:
            raise ConfigError(f"--threshold: {error}.") from error
        if alpha is None:
            alpha = config.alpha if config else Policy().alpha
        if not 0 < alpha <= 0.5:
            raise ConfigError(f"--alpha must be above 0 and at most 0.5, not {alpha}.")
        for word in set(fail_on) - set(get_args(FailOn)):
            raise ConfigError(f"--fail-on takes {', '.join(get_args(FailOn))}, not {word!r}.")
        # Result files say nothing of code, so `unmeasured` has no meaning here.
        own = config.fail_on if config else Policy().fail_on
        words = [word for word in (*own, *fail_on) if word != "unmeasured"]
        verdicts = tuple(dict.fromkeys(map(Verdict, words)))
        return cls(given, config.threshold if config else None, alpha, verdicts)

    def threshold_of(self, series: Series) -> Threshold:
        """`time` and `memory` also stand for the harness's own names, such as `ns/op`."""
        named = {key for each in (self.given, self.configured) if each for key, _ in each.by_key}
        metric = series.metric if series.metric in named else _FAMILIES.get(series.unit, "")
        return threshold_for(metric, series.unit, self.given, self.configured, case=series.name)

    def refuse_misfit(self, matches: Sequence[Match]) -> None:
        measured = {(match.series.metric, match.series.unit) for match in matches}
        measured |= {(_FAMILIES[unit], unit) for _, unit in measured if unit in _FAMILIES}

        def means_cases(key: str) -> bool:
            return any(names_case(key, "", m.series.name, m.series.metric) for m in matches)

        if self.given and measured and (misfit := self.given.misfit(measured, means_cases)):
            raise ConfigError(f"--threshold: {misfit}. Use a percentage or a matching unit.")


def _listed(setting: str | Sequence[str]) -> Sequence[str]:
    return [setting] if isinstance(setting, str) else setting


def _refuse_nothing_in_common(old: Readout, new: Readout, matches: Sequence[Match]) -> None:
    if old.failed or new.failed or any(len(match.sides) == 2 for match in matches):
        return
    for side in (old, new):
        if not side.series:
            raise InputError(
                f"{side.source} holds no benchmark results to compare. Check the harness's filter."
            )
    before, after = old.series[0], new.series[0]
    raise InputError(
        f"{old.source} and {new.source} have no benchmark in common: one has {before.name!r} "
        f"({before.metric}), the other {after.name!r} ({after.metric}). "
        "Run the same suite, with the same options, for both."
    )


def _judge(
    old: Readout, new: Readout, matches: Sequence[Match], alpha: float, penalty: float | None
) -> list[Judged]:
    failures = failures_by_name(old, new)
    alone: dict[str, list[Match]] = {}
    together: dict[str, list[Match]] = {}
    for match in matches:
        series = match.series
        if new.format in _SEEDED_FORMATS and series.name not in failures:
            # Only problems with one direction can share a scale.
            rising = series.better == "higher" and new.format != TABLE
            name = series.selector.scope or f"{series.metric}{' (maximised)' * rising}"
            together.setdefault(name, []).append(match)
        else:
            alone.setdefault(series.name, []).append(match)
    level = alpha / max(1, sum(match.comparable for match in matches))
    return [
        *(
            judge_benchmark(name, alone.get(name, []), failures.get(name, []), level)
            for name in alone | failures
        ),
        *(
            judge_seeded(name, group, level * sum(each.comparable for each in group), penalty)
            for name, group in together.items()
        ),
    ]


def _cut_off(old: Readout, new: Readout) -> Iterator[str]:
    for side, other in ((old, new), (new, old)):
        names = {each.name for each in side.series} | {each.name for each in side.failed}
        if side.unfinished and (lost := [each for each in other.series if each.name not in names]):
            yield (
                f"{side.source} is cut off: it lacks the harness's closing line, and "
                f"{lost[0].name} too. Run the harness again and let it finish."
            )


def _caveats(old: Readout, new: Readout, judged: Sequence[Judged]) -> Iterator[Caveat]:
    if short := [each for each in judged if each.runs_needed]:
        yield Caveat(
            CaveatKind.TOO_FEW_RUNS,
            f"There are too few runs to prove a change in "
            f"{some_of([each.benchmark.name for each in short])}. "
            f"{max(each.runs_needed for each in short)} runs of each side would do, each in a "
            "process of its own. You can give a folder of result files for each side.",
        )
    cases = (case for each in judged for case in each.benchmark.cases)
    varying = any(case.change and case.method != EXACT for case in cases)
    if varying and new.format not in _SEEDED_FORMATS:
        yield Caveat(
            CaveatKind.MEASURED_APART,
            "These verdicts are not proof. The files do not show how the machine's speed changed "
            "between their runs, so perfwatch could not allow for that, and it reads as a change "
            "in the code. To be sure, run `perfwatch check`, which measures both sides together.",
        )
    if names := timeless(old.series) & timeless(new.series):
        text = f"{min(names)} took no time on both sides. Check that it is not optimised away."
        yield Caveat(CaveatKind.WORK_IN_DOUBT, text)


def _notices(old: Readout, new: Readout, benchmarks: Sequence[BenchmarkResult]) -> Iterator[str]:
    """How far the verdicts can be trusted."""
    yield from (*old.notices, *new.notices)
    cases = [case for benchmark in benchmarks for case in benchmark.cases]
    if old.series and old.series == new.series:
        yield "Both sides hold exactly the same values. Check that they are two runs."
    if old.processor and new.processor and old.processor != new.processor:
        yield f"The processors differ ({old.processor}; {new.processor}), and so will the timings."
    if untested := sum(case.method == UNTESTED for case in cases):
        yield (
            f"Untested: {plural(untested, 'case')} without enough independent runs. Repeats inside "
            "one process are not evidence, so only a change beyond both twice the threshold and "
            "25% counts."
        )
    if any(case.verdict is Verdict.REMOVED for case in cases):
        yield "Some harnesses leave out a benchmark that crashed. --fail-on removed catches that."
