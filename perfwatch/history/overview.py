"""All the records in, trends with their change points out. Records pass through one at a time."""

from collections.abc import Callable, Container, Iterable
from dataclasses import replace
from statistics import median, median_low
from typing import NamedTuple

import numpy as np

from perfwatch.history.levels import Levels, Link, Stamp
from perfwatch.history.records import (
    Anchor,
    Import,
    Night,
    Stored,
    StoredBenchmark,
    StoredCase,
    StoredMachine,
)
from perfwatch.history.steps import change_points
from perfwatch.model.history import Acceptance, Flakiness, Overview, Point, Trend
from perfwatch.model.nightly import WITHOUT_ANSWER
from perfwatch.model.result import Better, Verdict

MOST_FLAKY = 10
_RANKS: dict[str, int] = {verdict: rank for rank, verdict in enumerate(Verdict)}


class _Key(NamedTuple):
    name: str
    metric: str
    unit: str


def build_overview(
    records: Iterable[Stored], wanted: Callable[[str, str], bool] = lambda benchmark, case: True
) -> Overview:
    """`records` are in the store's order. `wanted` takes a benchmark's name and a case's."""
    history = _History()
    for record in records:
        if isinstance(record, Night):
            history.add_night(record)
        elif isinstance(record, Anchor):
            history.add_anchor(record)
        elif isinstance(record, Import):
            history.add_import(record)
        else:
            history.causes |= {(each.benchmark, each.night): each.commit for each in record.causes}
    paired = [
        (benchmark, key, levels)
        for benchmark, cases in history.paired.items()
        for key, levels in cases.items()
        if wanted(benchmark, key.name)
    ]
    trends = [_paired_trend(*each, history) for each in paired if each[2].points]
    trends += [
        _imported_trend(suite, key, better, points.values())
        for (suite, key, better), points in history.imported.items()
        if wanted(suite, key.name)
    ]
    failed = {name: date for name, date in history.failed.items() if wanted(name, name)}
    trends.sort(key=lambda each: _worst_first(each, failed))
    flaky = [each for each in (_flakiness(*one) for one in paired) if each.unsettled or each.noise]
    flaky.sort(key=lambda each: (-each.unsettled / each.nights, -each.noise))
    notices = tuple(
        f"{name} failed on its latest night, {date[:10]}. A case that fails gets no point, so its "
        "level and verdict here are older."
        for name, date in failed.items()
    )
    flakiest, acceptances = tuple(flaky[:MOST_FLAKY]), tuple(history.acceptances)
    return Overview(tuple(trends), flakiest, acceptances, history.nights, notices=notices)


def _worst_first(trend: Trend, failed: Container[str]) -> tuple[bool, bool, float, str]:
    """A crash, or a rise from zero, has no percentage to be sorted by."""
    bad = trend.benchmark in failed or trend.points[-1].verdict == Verdict.REGRESSED
    return not trend.paired, not (trend.paired and bad), -(trend.worsening or 0), trend.name


class _History:
    def __init__(self) -> None:
        self.paired: dict[str, dict[_Key, Levels]] = {}
        self.imported: dict[tuple[str, _Key, Better], dict[tuple[str, str], Point]] = {}
        self.anchors: dict[str, str] = {}
        self.acceptances: list[Acceptance] = []
        # The benchmarks whose latest night failed, with its date.
        self.failed: dict[str, str] = {}
        # The benchmarks with an acceptance after their latest night.
        self.accepted = set[str]()
        # By benchmark and the night's commit.
        self.causes: dict[tuple[str, str], str] = {}
        self.nights = 0

    def add_anchor(self, anchor: Anchor) -> None:
        self.anchors |= dict.fromkeys(anchor.benchmarks, anchor.commit)
        if anchor.reason is not None:
            accepted = Acceptance(anchor.commit, anchor.date, anchor.reason, anchor.benchmarks)
            self.acceptances.append(accepted)
            self.accepted.update(anchor.benchmarks)

    def add_import(self, record: Import) -> None:
        for run in record.runs:
            for value in run.values:
                key = _Key(f"{run.suite}/{value.name}", value.metric, value.unit)
                level = median(value.values)
                point = Point(run.commit, run.date, level, None, None, level, "", run.machine)
                points = self.imported.setdefault((run.suite, key, value.better), {})
                points[run.date, run.commit] = point

    def add_night(self, night: Night) -> None:
        self.nights += 1
        stamp = Stamp(night.commit, night.date, _describe(night.machine))
        for benchmark in night.benchmarks:
            self.anchors[benchmark.name] = benchmark.anchor
            self.failed.pop(benchmark.renamed_from or "", None)
            self.failed.pop(benchmark.name, None)
            self.accepted.discard(benchmark.name)
            if {each.verdict for each in benchmark.comparisons} == {Verdict.FAILED}:
                self.failed[benchmark.name] = night.date
            if (old := benchmark.renamed_from) in self.paired and benchmark.name not in self.paired:
                self.paired[benchmark.name] = {
                    key._replace(name=benchmark.name + key.name.removeprefix(old)): levels
                    for key, levels in self.paired.pop(old).items()
                }
            _add_benchmark(self.paired.setdefault(benchmark.name, {}), benchmark, stamp)


def _add_benchmark(cases: dict[_Key, Levels], benchmark: StoredBenchmark, stamp: Stamp) -> None:
    found: dict[_Key, list[Link]] = {}
    unsettled = set[_Key]()
    for comparison in sorted(benchmark.comparisons, key=lambda c: c.commit != benchmark.anchor):
        for case in comparison.cases:
            key = _Key(case.name, case.metric, case.unit)
            found.setdefault(key, []).append(Link(comparison.commit, case))
            # The joiner settles a benchmark without settling each of its cases.
            if case.verdict in WITHOUT_ANSWER and comparison.verdict in WITHOUT_ANSWER:
                unsettled.add(key)
    for key, links in found.items():
        if key not in cases:
            cases[key] = Levels(links[0].case.better)
        cases[key].better = links[0].case.better
        usable = [each for each in links if _has_change(each.case)]
        cases[key].recent.append((key in unsettled, usable[0].case if usable else None))
        if usable:
            held = [e for e in links if e.baseline in (benchmark.anchor, benchmark.previous)]
            verdicts = (each.case.verdict for each in held)
            verdict = min(verdicts, key=lambda each: _RANKS.get(each, len(_RANKS)), default="")
            cases[key].add_night(stamp, usable, verdict)


def _has_change(case: StoredCase) -> bool:
    complete = bool(case.baseline and case.candidate) and case.estimate is not None
    return complete and case.verdict != Verdict.FAILED


def _describe(machine: StoredMachine) -> str:
    cores = f"{machine.cores} cores" if machine.cores else ""
    return ", ".join(filter(None, (machine.processor or machine.system, cores)))


def _paired_trend(benchmark: str, key: _Key, levels: Levels, history: _History) -> Trend:
    points, position = tuple(levels.points), levels.positions.get(history.anchors[benchmark])
    steps = tuple(
        replace(step, cause=history.causes.get((benchmark, points[step.index].commit)))
        if step.worse and not step.creep
        else step
        for step in change_points(points, levels.better, levels.errors, levels.seams)
    )
    outdated = position is None and benchmark in history.accepted
    worsening = None if outdated else _worsening(points[position or 0], points[-1], levels.better)
    return Trend(benchmark, *key, levels.better, True, points, steps, position, worsening, outdated)


def _imported_trend(suite: str, key: _Key, better: Better, found: Iterable[Point]) -> Trend:
    points = tuple(sorted(found, key=lambda point: point.date))
    steps = change_points(points, better, [0] * len(points), {})
    worsening = _worsening(points[0], points[-1], better)
    return Trend(suite, *key, better, False, points, tuple(steps), None, worsening)


def _worsening(then: Point, now: Point, better: Better) -> float | None:
    if then.level <= 0 or now.level <= 0:
        return None
    change = now.level / then.level - 1
    return change if better == "lower" else 0.0 - change


def _flakiness(benchmark: str, key: _Key, levels: Levels) -> Flakiness:
    cases = [case for _, case in levels.recent if case]
    noises = [noise for noise in map(_noise, cases) if noise is not None]
    return Flakiness(
        benchmark,
        key.name,
        key.metric,
        nights=len(levels.recent),
        unsettled=sum(unsettled for unsettled, _ in levels.recent),
        noise=median(noises or [0]),
        pairs=median_low([len(case.candidate) for case in cases] or [0]),
    )


def _noise(case: StoredCase) -> float | None:
    pairs = list(zip(case.candidate, case.baseline, strict=False))
    if len(pairs) < 2 or min(map(min, pairs)) <= 0:
        return None
    ratios = np.subtract(*np.log(pairs).T)
    return float((ratios - ratios[0]).std(ddof=1))
