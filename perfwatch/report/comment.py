"""The markdown report, shortened to fit a comment or a job summary. It says what it left out."""

from bisect import bisect_left
from collections import Counter
from dataclasses import fields, is_dataclass, replace
from typing import Any

from perfwatch.model.result import Failure, Result, Verdict
from perfwatch.report.markdown import render_template
from perfwatch.report.view import View, build_view

_LISTS = ("errors", "notices", "failures", "joined", "ruled_out", "warnings")
# Items in each of those lists, and characters in each text. The last fits whatever they hold.
_ALLOWANCES = ((20, 1000), (5, 200), (1, 100))
_SHORTEST_ROW_BYTES = 30


def render_within(result: Result, limit: int) -> str:
    """At most `limit` bytes. Unchanged rows go first, then details, and regressions last."""
    whole = build_view(result)
    if _size(text := _render(whole)) <= limit:
        return text
    if _size(text := _shortened(whole, whole, len(whole.rows))) <= limit:
        return text
    for items, width in _ALLOWANCES:
        view = _brief(whole, items, width)
        if _size(_shortened(whole, view, 1)) <= limit // 2:
            break
    counts = range(1, min(len(view.rows), limit // _SHORTEST_ROW_BYTES) + 1)
    fitting = bisect_left(counts, True, key=lambda n: _size(_shortened(whole, view, n)) > limit)
    return _shortened(whole, view, fitting)


def _brief(view: View, items: int, width: int) -> View:
    lists: dict[str, Any] = {name: getattr(view, name)[:items] for name in _LISTS}
    view = replace(view, quiet_rows=(), pictures=(), restarts=(), notes=(), **lists)
    clipped: View = _clip(view, width)
    # Half a command would be worse than none.
    reproduce = view.reproduce if clipped.reproduce == view.reproduce else None
    return replace(clipped, headline=view.headline, reproduce=reproduce)


def _clip(item: Any, width: int) -> Any:
    if isinstance(item, str):
        return item if len(item) <= width else f"{item[:width]}…"
    if isinstance(item, tuple):
        return tuple(_clip(each, width) for each in item)
    if isinstance(item, Failure):
        return item.model_copy(update={name: _clip(value, width) for name, value in item})
    if is_dataclass(item) and not isinstance(item, type):
        return replace(item, **{f.name: _clip(getattr(item, f.name), width) for f in fields(item)})
    return item


def _shortened(whole: View, view: View, rows: int) -> str:
    dropped = Counter(row.verdict for row in (*whole.rows[rows:], *whole.quiet_rows))
    parts = [f"{dropped[verdict]} {verdict}" for verdict in Verdict if dropped[verdict]]
    remarks = sum(len(getattr(whole, name)) - len(getattr(view, name)) for name in _LISTS)
    notice = " ".join(
        [
            "This report was shortened to fit.",
            *([f"Rows left out: {', '.join(parts)}."] if parts else []),
            *([f"Errors and remarks left out: {remarks}."] if remarks else []),
            "The result file has everything.",
        ]
    )
    return _render(
        replace(view, rows=view.rows[:rows], quiet_rows=(), notices=(notice, *view.notices))
    )


def _render(view: View) -> str:
    return render_template("report.md.j2", report=view)


def _size(text: str) -> int:
    return len(text.encode(errors="backslashreplace"))
