"""The page for the result of a check or a comparison."""

from collections.abc import Iterator
from dataclasses import dataclass

from perfwatch.model.result import CaseResult, Result, Verdict
from perfwatch.report import wording
from perfwatch.report.grown import grown_cases
from perfwatch.report.html.curves import draw_curves
from perfwatch.report.html.figure import Figure
from perfwatch.report.html.flame import flame_boxes
from perfwatch.report.html.intervals import MOST_SHOWN, Interval, draw_intervals, interval_of
from perfwatch.report.html.page import render_page
from perfwatch.report.html.runs import draw_runs
from perfwatch.report.view import build_view
from perfwatch.report.why import inquiries
from perfwatch.report.wording import case_title

MOST_CASES_DRAWN = 500
_MOST_FLAMES = 10


@dataclass(frozen=True)
class _Card:
    id: str
    name: str
    verdict: Verdict
    label: str
    change: str
    figure: Figure


def render_check(result: Result) -> str:
    report = build_view(result)
    rows = {(row.name, row.metric): at for at, row in enumerate((*report.rows, *report.quiet_rows))}
    cases = sorted(
        (case for case in result.each_case() if case.baseline or case.candidate),
        key=lambda case: rows.get((case_title(case), case.metric), 0),
    )
    cards = [_card(f"case-{at}", case) for at, case in enumerate(cases[:MOST_CASES_DRAWN], 1)]
    keys = [(case_title(case), case.metric) for case in cases]
    links = {key: card.id for key, card in zip(keys, cards, strict=False)}
    own = [
        interval_of(key[0], case.verdict, case.change, case, links.get(key))
        for key, case in zip(keys, cases, strict=True)
    ]
    intervals = [each for each in (*_joined(result), *own) if each]
    omissions = []
    if len(intervals) > MOST_SHOWN:
        omissions.append(
            f"The picture shows up to {MOST_SHOWN} of the {len(intervals):,} changes, worst first. "
            "Search to see others."
        )
    if any(case.change and interval is None for case, interval in zip(cases, own, strict=True)):
        omissions.append("Changes that are no percentage of the baseline are only in the table.")
    if len(cases) > MOST_CASES_DRAWN:
        omissions.append(f"The runs of the first {MOST_CASES_DRAWN} cases are drawn.")
    return render_page(
        "check.html.j2",
        report=report,
        intervals=draw_intervals(intervals[:MOST_CASES_DRAWN]) if intervals else None,
        cards=cards,
        curves=[draw_curves(grown) for _, grown in grown_cases(result)],
        links=links,
        omissions=omissions,
        flames=[
            (each.title, boxes)
            for each in inquiries(result)[:_MOST_FLAMES]
            if (boxes := flame_boxes(each.explanation.stacks))
        ],
    )


def _joined(result: Result) -> Iterator[Interval | None]:
    """A benchmark can regress while none of its cases does."""
    for each in result.benchmarks:
        if each.verdict is Verdict.REGRESSED and wording.only_together(each):
            name = f"{each.name} (cases together)"
            yield interval_of(name, each.verdict, each.change, each.cases[0])


def _card(id: str, case: CaseResult) -> _Card:
    change = wording.describe_estimate(case.change, case.unit)
    label = wording.describe_verdict(case.verdict, case.under_floor)
    return _Card(id, case_title(case), case.verdict, label, change, draw_runs(case))
