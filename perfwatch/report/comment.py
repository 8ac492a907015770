"""The markdown report, shortened to fit a comment or a job summary. It says what it left out."""

from bisect import bisect_left
from dataclasses import fields, is_dataclass, replace
from typing import Any

from perfwatch.model.result import Failure, Result
from perfwatch.report.abridge import abridged
from perfwatch.report.markdown import render_template
from perfwatch.report.view import View, build_view
from perfwatch.report.why import SourceLink

# Items in each list, and characters in each text. The last fits whatever they hold.
_ALLOWANCES = ((20, 1000), (5, 200), (1, 100))
_SHORTEST_ROW_BYTES = 30


def render_within(result: Result, limit: int, *, verbose: bool = False) -> str:
    """At most `limit` bytes. Unchanged rows go first, then details, and regressions last."""
    whole = build_view(result)
    for view in (*[whole] * verbose, abridged(whole), abridged(whole, quiet=0)):
        if size(text := _render(view)) <= limit:
            return text
    for allowance in _ALLOWANCES:
        if size(_brief(whole, 1, *allowance)) <= limit // 2:
            break
    counts = range(1, min(len(whole.rows), limit // _SHORTEST_ROW_BYTES) + 1)
    fitting = bisect_left(counts, True, key=lambda n: size(_brief(whole, n, *allowance)) > limit)
    return _brief(whole, fitting, *allowance)


def size(text: str) -> int:
    return len(text.encode(errors="backslashreplace"))


def _brief(whole: View, rows: int, items: int, width: int) -> str:
    view = replace(abridged(whole, rows=rows, quiet=0, items=items), pictures=())
    # Half a command would be worse than none.
    commands: dict[str, Any] = {
        name: None
        for name in ("reproduce", "retest", "explain", "trailer")
        if len(getattr(view, name) or "") > width
    }
    own = {
        name: getattr(view, name) for name in ("headline", "advice", "left_out", "footer", "about")
    }
    return _render(replace(_clip(view, width), **commands, **own))


def _clip(item: Any, width: int) -> Any:
    if isinstance(item, str):
        return item if len(item) <= width else f"{item[:width]}…"
    if isinstance(item, tuple):
        return tuple(_clip(each, width) for each in item)
    if isinstance(item, SourceLink):
        return SourceLink(
            _clip(item.text, width), item.url if len(item.url or "") <= width else None
        )
    if isinstance(item, Failure):
        return item.model_copy(update={name: _clip(value, width) for name, value in item})
    if is_dataclass(item) and not isinstance(item, type):
        return replace(item, **{f.name: _clip(getattr(item, f.name), width) for f in fields(item)})
    return item


def _render(view: View) -> str:
    return render_template("report.md.j2", report=view)
