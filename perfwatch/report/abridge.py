"""Leaving things out of a long report, and saying so."""

from collections import Counter
from dataclasses import replace
from typing import Any

from perfwatch.model.result import Verdict
from perfwatch.report.view import View

# How many items of each list a report shows unless it is asked for all.
_USUAL = {
    "errors": 20,
    "notices": 20,
    "blames": 10,
    "whys": 3,
    "large_inputs": 3,
    "failures": 6,
    "ruled_out": 5,
    "untimed": 10,
    "warnings": 10,
    "joined": 10,
    "methods": 10,
    "restarts": 10,
    "notes": 10,
}
_MOST_QUIET_ROWS = 100


def abridged(
    whole: View, *, rows: int | None = None, quiet: int = _MOST_QUIET_ROWS, items: int | None = None
) -> View:
    """The first `rows` rows, and the unchanged ones if there are at most `quiet` of them."""
    lists: dict[str, Any] = {
        name: getattr(whole, name)[: min(usual, items or usual)] for name, usual in _USUAL.items()
    }
    quiet_rows = whole.quiet_rows if len(whole.quiet_rows) <= quiet else ()
    view = replace(whole, rows=whole.rows[:rows], quiet_rows=quiet_rows, **lists)
    return replace(view, left_out=_describe_difference(whole, view))


def _describe_difference(whole: View, view: View) -> str:
    gone = (*whole.rows[len(view.rows) :], *whole.quiet_rows[len(view.quiet_rows) :])
    counts = Counter(row.label for row in gone)
    labels = dict.fromkeys(row.label for each in Verdict for row in gone if row.verdict is each)
    rows = ", ".join(f"{counts[label]} {label.replace(',', '')}" for label in labels)
    remarks = sum(len(getattr(whole, name)) - len(getattr(view, name)) for name in _USUAL)
    said = [f"Rows left out: {rows}."] * bool(rows)
    said += [f"Errors and remarks left out: {remarks}."] * bool(remarks)
    return " ".join([*said, "The result file has everything."]) if said else ""
