"""What IOHprofiler and COCO share: an index of problems, and a `.dat` file of runs for each."""

import math
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from perfwatch.model.result import Better
from perfwatch.model.series import OptimiserRun
from perfwatch.readers.building import LARGEST_VALUE, Found, Unit
from perfwatch.readers.source import Source

BEST_VALUE = "best value"
_SETTING = re.compile(r"""\b(\w+) *= *(?:'([^']*)'|"([^"]*)"|([^,]*))""")
_RUN = re.compile(r"\d+:(\d{1,18})\|(\S+)")

# Given a line of a `.dat` file that is no data, the column of the objective if it starts a run.
HeaderReader = Callable[[str], int | None]


@dataclass
class Problem:
    """One function in one dimension, as the index describes it."""

    name: str
    data: Path
    # With lower-case keys, because loggers differ in their capitals.
    settings: dict[str, str] = field(default_factory=dict)
    spent: list[float] = field(default_factory=list)
    best: list[float] = field(default_factory=list)


def read_info(source: Source) -> list[Problem]:
    """Read an `.info` file: lines of settings, comments, and a path followed by its runs."""
    problems: dict[Path, Problem] = {}
    settings: dict[str, str] = {}
    unanswered = False
    for number, line in source.lines():
        if line.startswith("%"):
            continue
        for key, *spellings in _SETTING.findall(line):
            settings[key.lower()] = "".join(spellings).strip()
            unanswered = True
        items = [item.strip() for item in line.split(",")]
        at = next((index for index, item in enumerate(items) if item.endswith(".dat")), None)
        if at is None:
            continue
        path = source.beside(os.path.join(settings.get("folder", ""), items[at]))
        function = settings.get("funcid") or settings.get("function")
        name = f"f{function} dim={settings.get('dim')}"
        problem = problems.setdefault(path, Problem(name, path, dict(settings)))
        for item in filter(None, items[at + 1 :]):
            spent, best = _run_entry(item, source, number)
            problem.spent.append(spent)
            problem.best.append(best)
        unanswered = False
    if unanswered:
        raise source.error("it is cut off before the runs of its last problem")
    return list(problems.values())


def _run_entry(item: str, source: Source, line: int) -> tuple[float, float]:
    if (run := _RUN.fullmatch(item)) and (best := _number(run[2].partition(";")[0])) is not None:
        return float(run[1]), best
    raise source.error(f"the run {item[:40]!r} is cut off or damaged", line=line)


def _number(word: str) -> float | None:
    try:
        return float(word)
    except ValueError:
        return None


def read_runs(problem: Problem, header: HeaderReader) -> tuple[OptimiserRun, ...] | None:
    """The problem's runs, or None if its `.dat` file is missing."""
    if not os.path.isfile(problem.data):
        return None
    source = Source.of_file(problem.data)
    runs = list(_split_runs(source, header))
    if len(runs) != len(problem.spent) or not all(runs):
        raise source.error(
            f"it holds {sum(map(bool, runs))} runs where its index lists {len(problem.spent)}, "
            "so one of the two is cut off"
        )
    return tuple(
        OptimiserRun(tuple(steps), max(spent, steps[-1][0]))
        for steps, spent in zip(runs, problem.spent, strict=True)
    )


def _split_runs(source: Source, header: HeaderReader) -> Iterator[list[tuple[float, float]]]:
    steps: list[tuple[float, float]] | None = None
    column = width = 0
    for number, line in source.lines():
        if line[:1].isdecimal():
            words = line.split()
            if steps is None or len(words) < max(width, column + 1):
                raise source.error("a row is cut off or has no header", line=number)
            count, value = _number(words[0]), _number(words[column])
            if count is None or value is None or count > LARGEST_VALUE:
                raise source.error("a row holds something that is not a number", line=number)
            width = len(words) if steps else 0
            if math.isfinite(value):
                steps.append((count, value))
        elif line and (start := header(line)) is not None:
            if steps is not None:
                yield steps
            steps, column, width = [], start, 0
    if steps is not None:
        yield steps


def add_problem(
    found: Found,
    problem: Problem,
    runs: tuple[OptimiserRun, ...] | None,
    better: Better,
    target: float | None = None,
) -> None:
    if runs is None:
        found.fail(problem.name, f"its data file {problem.data} is missing")
        return
    found.add(
        problem.name,
        Unit("objective", better=better),
        ([best] for best in problem.best),
        metric=BEST_VALUE,
        progress=runs,
        target=target,
    )
