"""COCO's `.info` index with its `.dat` files, for the bbob and the bi-objective suites."""

import math
import re

from perfwatch.readers.building import Found
from perfwatch.readers.optimiser_logs import add_problem, read_info, read_runs
from perfwatch.readers.source import Source

_SETTINGS = re.compile(r"^\w+ *=.*, *(?:Precision *= *\d|indicator *= *')", re.MULTILINE)
_FINAL_TARGET = 1e-8


def recognises_text(text: str) -> bool:
    return bool(_SETTINGS.search(text))


def read_text(source: Source) -> Found:
    found = Found()
    for problem in read_info(source):
        found.subject = problem.settings.get("algid") or problem.settings.get("algorithm")
        try:
            target = float(problem.settings.get("precision", _FINAL_TARGET))
        except ValueError:
            target = math.nan
        if not math.isfinite(target):
            raise source.error(f"the Precision of {problem.name} is not a number")
        runs = read_runs(problem, _objective_column)
        # The index rounds to two digits, but an old `.dat` can stop before the run's best value.
        for index, run in enumerate(runs or ()):
            logged = min(value for _, value in run.steps)
            if problem.best[index] < target < logged:
                raise source.error(f"{problem.data} is cut off before a run reaches its target")
            if float(f"{logged:.1e}") <= problem.best[index]:
                problem.best[index] = logged
        add_problem(found, problem, runs, "lower", target)
    return found


def _objective_column(line: str) -> int | None:
    if not line.startswith("%") or "evaluation" not in line:
        return None
    return 1 if "indicator value" in line else 2
