"""A result arranged for reading: sorted, formatted and not yet escaped.

Every choice about what a report shows is made here, so templates only lay it out.
"""

from dataclasses import dataclass
from itertools import islice

from perfwatch.model.caveat import CaveatKind
from perfwatch.model.names import short_name
from perfwatch.model.result import (
    SIDES,
    UNSETTLED,
    BenchmarkResult,
    CaseResult,
    Direction,
    ExitStatus,
    Failure,
    Result,
    Verdict,
)
from perfwatch.report import wording
from perfwatch.report.advice import About, about, advice, how_to_accept, worst_regression
from perfwatch.report.coverage import describe_brief, describe_coverage, untimed_parts
from perfwatch.report.doubts import notices_of
from perfwatch.report.gain import gain_notices
from perfwatch.report.grown import LargeInput, large_inputs
from perfwatch.report.growth import growths
from perfwatch.report.headline import first_line_remarks, headline, is_complete
from perfwatch.report.retest import explain_command, retest_command
from perfwatch.report.sketch import sketch
from perfwatch.report.trailers import lines_to_paste, trailer_notices
from perfwatch.report.why import Why, inquiries, whys
from perfwatch.report.wording import case_title
from perfwatch.units import format_amount, format_threshold, plural

FIRST_ROWS = 10
MAX_PICTURES = 10
# For each benchmark and side.
MAX_FAILURES = 3
_MOST_GROWTHS = 2
_QUIET = (Verdict.UNCHANGED, Verdict.NEW, Verdict.BROKEN, Verdict.SKIPPED)
# Their notes say why there is no comparison, so they are not folded away.
_OWED_A_REASON = (Verdict.FAILED, Verdict.FLAKY, Verdict.REMOVED)
_PICTURED = (Verdict.REGRESSED, Verdict.CHANGED, Verdict.FLAKY, Verdict.IMPROVED)
_ORDER = [Verdict.REGRESSED, *(verdict for verdict in Verdict if verdict != Verdict.REGRESSED)]


@dataclass(frozen=True)
class Row:
    name: str
    verdict: Verdict
    metric: str = ""
    baseline: str = ""
    candidate: str = ""
    change: str = ""
    interval: str = ""
    threshold: str = ""
    pairs: str = ""
    measured: str = ""
    under_floor: Direction | None = None
    accepted: bool = False

    @property
    def label(self) -> str:
        return (
            wording.describe_verdict(self.verdict, self.under_floor) + ", accepted" * self.accepted
        )


@dataclass(frozen=True)
class Remark:
    """One sentence about one or more benchmarks or cases."""

    names: tuple[str, ...]
    text: str
    # How many further names were left out.
    more: int = 0


@dataclass(frozen=True)
class Picture:
    name: str
    drawing: str


@dataclass(frozen=True)
class View:
    headline: str
    icon: str
    baseline: str
    candidate: str
    errors: tuple[str, ...]
    notices: tuple[str, ...]
    rows: tuple[Row, ...]
    quiet_rows: tuple[Row, ...]
    joined: tuple[Remark, ...]
    pictures: tuple[Picture, ...]
    failures: tuple[Failure, ...]
    ruled_out: tuple[Remark, ...]
    warnings: tuple[Remark, ...]
    restarts: tuple[Remark, ...]
    notes: tuple[Remark, ...]
    footer: str
    reproduce: str | None
    # The worst regression. Its name and its text make one sentence.
    finding: Remark | None
    advice: tuple[str, ...]
    retest: str | None
    methods: tuple[Remark, ...]
    growths: tuple[Remark, ...]
    whys: tuple[Why, ...]
    # The command that looks for causes, and the sentence on how to accept the change.
    explain: str | None
    accept: str | None
    # How much of the change was timed, and for each file the parts that were not.
    coverage: str
    untimed: tuple[Remark, ...]
    # For a reader who has never heard of perfwatch.
    about: About
    large_inputs: tuple[LargeInput, ...] = ()
    # The lines for a commit message that would accept the regressions.
    trailer: str | None = None
    # The commits that a night blames.
    blames: tuple[str, ...] = ()
    # What a shortened report lacks.
    left_out: str = ""

    @property
    def first_rows(self) -> tuple[Row, ...]:
        return self.rows[:FIRST_ROWS]

    @property
    def later_rows(self) -> tuple[Row, ...]:
        return self.rows[FIRST_ROWS:]


def build_view(result: Result) -> View:
    entries = sorted(
        ((benchmark, case) for benchmark in result.benchmarks for case in benchmark.cases),
        key=lambda entry: _urgency(*entry),
    )
    loud = [case for benchmark, case in entries if _needs_attention(benchmark, case)]
    quiet = [case for benchmark, case in entries if not _needs_attention(benchmark, case)]
    bare = [Row(each.name, each.verdict) for each in result.benchmarks if not each.cases]
    drift = [wording.describe_drift(result.drift)] if result.drift else []
    accepted = [f"Accepted by {result.accepted}."] if result.accepted and result.offends else []
    joined = [_joined_row(each) for each in result.benchmarks if wording.only_together(each)]
    rows = [*joined, *map(_row, loud), *(row for row in bare if row.verdict not in _QUIET)]
    regressed = [row.name for row in rows if row.verdict is Verdict.REGRESSED]
    worst, coverage = worst_regression(result), None if result.shard else result.coverage
    blames = tuple(each.text for each in result.caveats if each.kind is CaveatKind.BLAME)
    return View(
        headline=headline(result),
        icon=_icon(result),
        baseline=wording.describe_side(result.baseline),
        candidate=wording.describe_side(result.candidate),
        errors=result.errors,
        notices=(
            *accepted,
            *trailer_notices(result),
            *gain_notices(result),
            *(each for each in notices_of(result) if each not in blames),
            *drift,
        ),
        blames=blames,
        about=about(result),
        rows=tuple(sorted(rows, key=lambda row: (row.accepted, _ORDER.index(row.verdict)))),
        quiet_rows=(*map(_row, quiet), *(row for row in bare if row.verdict in _QUIET)),
        joined=_remarks([(each.name, wording.describe_joined(each)) for each in result.benchmarks]),
        pictures=_pictures([entry for entry in entries if _needs_attention(*entry)]),
        failures=tuple(failure for each in result.benchmarks for failure in _failures(each)),
        ruled_out=_remarks(
            [
                (case_title(case), wording.describe_ruled_out(case, benchmark.min_pairs))
                for benchmark, case in entries
                if case.verdict in UNSETTLED and benchmark.verdict in UNSETTLED
            ]
        ),
        warnings=_remarks(
            [
                (each.name, text)
                for each in result.benchmarks
                for text in (*each.notes, _more_failures(each))
            ]
            + [
                (short_name(case.name), note)
                for case in loud
                if case.verdict in _OWED_A_REASON
                for note in case.notes
            ]
        ),
        restarts=_remarks(
            [(case_title(case), wording.describe_restarts(case)) for _, case in entries]
        ),
        notes=_remarks(
            [
                (short_name(case.name), note)
                for _, case in entries
                if case.verdict not in _OWED_A_REASON
                for note in case.notes
            ]
        ),
        footer=_footer(result),
        reproduce=result.reproduce,
        finding=Remark(worst[:1], worst[1]) if worst else None,
        advice=tuple(advice(result, loud)),
        retest=retest_command(result),
        methods=_remarks([(case_title(case), wording.describe_runs(case)) for _, case in entries]),
        growths=_growths(result),
        large_inputs=large_inputs(result),
        whys=whys(inquiries(result), result.source_pages, regressed),
        explain=explain_command(result),
        accept=how_to_accept(result),
        trailer=lines_to_paste(result),
        coverage=describe_coverage(coverage),
        untimed=tuple(Remark((path,), text) for path, text in untimed_parts(coverage)),
    )


def _growths(result: Result) -> tuple[Remark, ...]:
    found = (each for benchmark in result.benchmarks for each in growths(benchmark))
    return tuple(Remark((short_name(name),), text) for name, text in islice(found, _MOST_GROWTHS))


def _urgency(benchmark: BenchmarkResult, case: CaseResult) -> tuple[int, int, float]:
    return (
        _ORDER.index(benchmark.verdict),
        _ORDER.index(case.verdict),
        -wording.size_of(case.change),
    )


def _needs_attention(benchmark: BenchmarkResult, case: CaseResult) -> bool:
    if case.verdict == Verdict.INCONCLUSIVE:
        return benchmark.verdict not in (Verdict.IMPROVED, *_QUIET)
    return case.verdict not in _QUIET or case.leaves_gap or bool(case.under_floor)


def _icon(result: Result) -> str:
    if result.exit_status is not ExitStatus.PASSED:
        return "❌"
    calm = all(each.verdict in (Verdict.IMPROVED, *_QUIET) for each in result.benchmarks)
    return "✅" if calm and is_complete(result) and not first_line_remarks(result) else "⚠️"


def _row(case: CaseResult) -> Row:
    baseline, candidate = (
        format_amount(wording.typical(case, values) + 0.0, case.unit) if values else ""
        for values in (case.baseline, case.candidate)
    )
    sizes = dict.fromkeys(str(len(values)) for values in (case.baseline, case.candidate))
    return Row(
        name=case_title(case),
        verdict=case.verdict,
        metric=case.metric,
        baseline=baseline,
        candidate=candidate,
        change=wording.describe_estimate(case.change, case.unit),
        interval=wording.describe_interval(case.change, case.unit),
        threshold=format_threshold(case.threshold) if case.threshold else "",
        pairs="/".join(sizes),
        measured=wording.describe_measuring(case),
        under_floor=case.under_floor,
        accepted=case.accepted,
    )


def _joined_row(benchmark: BenchmarkResult) -> Row:
    unit = benchmark.cases[0].unit
    return Row(
        name=f"{benchmark.name} (cases together)",
        verdict=benchmark.verdict,
        accepted=benchmark.is_accepted,
        change=wording.describe_estimate(benchmark.change, unit),
        interval=wording.describe_interval(benchmark.change, unit),
    )


def _pictures(entries: list[tuple[BenchmarkResult, CaseResult]]) -> tuple[Picture, ...]:
    chosen = [case for each, case in entries if {each.verdict, case.verdict} & set(_PICTURED)]
    drawn = (
        (case, sketch(case.baseline, case.candidate, case.unit)) for case in chosen[:MAX_PICTURES]
    )
    return tuple(Picture(case_title(case), drawing) for case, drawing in drawn if drawing)


def _failures(benchmark: BenchmarkResult) -> list[Failure]:
    """The last failure of a case on a side says what its others do."""
    last = {(failure.side, failure.case): failure for failure in benchmark.failures}
    on_sides = ([each for each in last.values() if each.side == side] for side in SIDES)
    shown = {(each.side, each.case) for failures in on_sides for each in failures[:MAX_FAILURES]}
    return [
        failure.model_copy(update={"case": short_name(failure.case)})
        for key, failure in last.items()
        if key in shown
    ]


def _more_failures(benchmark: BenchmarkResult) -> str | None:
    failed = {(failure.side, failure.case) for failure in benchmark.failures}
    more = len(failed) - len(_failures(benchmark))
    return f"{plural(more, 'more failure')} can be found in the JSON result" if more else None


def _remarks(said: list[tuple[str, str | None]], most_names: int = 3) -> tuple[Remark, ...]:
    names_by_text: dict[str, dict[str, None]] = {}
    for name, text in said:
        if text:
            names_by_text.setdefault(text, {})[name] = None
    return tuple(
        Remark(tuple(names)[:most_names], text, max(0, len(names) - most_names))
        for text, names in names_by_text.items()
    )


def _footer(result: Result) -> str:
    changes = (case.change for case in result.each_case() if case.change)
    levels = [f"{level:.0%}" for level in sorted({each.level for each in changes if each.level})]
    parts = [f"The allowed chance of a false alarm was {result.policy.alpha * 100:g}%."]
    if levels:
        parts.append(f"A likely range is a {' or '.join(levels[:3])} confidence interval.")
    if brief := describe_brief(result.coverage):
        parts.append(brief)
    if result.seconds:
        parts.append(f"The check took {wording.describe_elapsed(result.seconds)}.")
    return " ".join(parts)
