"""The stored history as CSV and as JSON."""

import csv
import io
import re
from functools import cache

from pydantic import TypeAdapter

from perfwatch.model.history import Overview
from perfwatch.report.escape import one_line

FORMAT_VERSION = 1
COLUMNS = (
    *("benchmark", "case", "metric", "unit", "better", "paired", "commit", "date"),
    *("level", "low", "high", "measured", "verdict", "machine", "step"),
)
# A spreadsheet that splits at semicolons starts a cell after each of those too.
_FORMULA = re.compile(r"""(?:^|(?<=;))(?=[\s"]*[-+=@\uff0b\uff0d\uff1d\uff20])""")


def dump_csv(overview: Overview) -> str:
    """One row a point."""
    text, inert = io.StringIO(), cache(_inert)
    writer = csv.writer(text)
    writer.writerow(COLUMNS)
    for trend in overview.trends:
        names = map(inert, (trend.benchmark, trend.name, trend.metric, trend.unit))
        about = (*names, trend.better, str(trend.paired).lower())
        steps = {each.index: "worse" if each.worse else "better" for each in trend.change_points}
        for index, point in enumerate(trend.points):
            values = (point.level, point.low, point.high, point.measured)
            words = (inert(point.verdict), inert(point.machine), steps.get(index))
            writer.writerow((*about, point.commit, point.date, *values, *words))
    return text.getvalue()


def dump_overview(overview: Overview) -> str:
    fields = TypeAdapter(Overview).dump_json(overview).decode()
    return f'{{"format_version":{FORMAT_VERSION},{fields.removeprefix("{")}\n'


def _inert(text: str) -> str:
    """With an apostrophe before whatever a spreadsheet would run."""
    return _FORMULA.sub("'", one_line(text))
