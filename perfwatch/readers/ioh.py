"""IOHprofiler's `.json` index, or its older `.info`, with the `.dat` files."""

import re
from typing import Any

from perfwatch.model.result import Better
from perfwatch.model.series import OptimiserRun
from perfwatch.readers.building import Amount, Found, Layout
from perfwatch.readers.optimiser_logs import Problem, add_problem, read_info, read_runs
from perfwatch.readers.source import Source

_SETTINGS = re.compile(r"^(?:\w+ *=.*, *)?funcId *= *\d+ *,", re.IGNORECASE | re.MULTILINE)
_COLUMN = re.compile(r'"([^"]*)"|(\S+)')
_OBJECTIVES = ("raw_y", "best-so-far f(x)")
_DIRECTIONS: dict[str, Better] = {"t": "higher", "1": "higher", "f": "lower", "0": "lower"}


class _Best(Layout):
    y: float


class _Run(Layout):
    evals: Amount
    best: _Best


class _Scenario(Layout):
    dimension: int
    path: str
    runs: list[_Run]


class _Algorithm(Layout):
    name: str


class _File(Layout):
    function_id: int
    function_name: str
    maximization: bool
    algorithm: _Algorithm | None = None
    scenarios: list[_Scenario]


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and {"function_id", "scenarios"} <= document.keys()


def read(document: Any, source: Source) -> Found:
    file = _File.model_validate({key.lower(): value for key, value in document.items()})
    found = Found(subject=file.algorithm.name if file.algorithm else None)
    for scenario in file.scenarios:
        problem = Problem(
            name=f"f{file.function_id} {file.function_name} dim={scenario.dimension}",
            data=source.beside(scenario.path),
            spent=[run.evals for run in scenario.runs],
            best=[run.best.y for run in scenario.runs],
        )
        runs = read_runs(problem, _objective_column)
        # This logger ends each run with its last evaluation.
        ended = [run.steps[-1][0] == run.spent for run in runs or ()]
        if len(ended) > 1 and all(ended[:-1]) and not ended[-1]:
            raise source.error(f"{problem.data} is cut off in its last run")
        add_problem(found, problem, runs, "higher" if file.maximization else "lower")
    return found


def recognises_text(text: str) -> bool:
    return bool(_SETTINGS.search(text))


def read_text(source: Source) -> Found:
    found = Found()
    for problem in read_info(source):
        found.subject = problem.settings.get("algid")
        runs = read_runs(problem, _objective_column)
        stated = _DIRECTIONS.get(problem.settings.get("maximization", "")[:1].lower())
        add_problem(found, problem, runs, stated or _direction_taken(runs or ()))
    return found


def _direction_taken(runs: tuple[OptimiserRun, ...]) -> Better:
    """Old logs state no direction, but their best-so-far column moves only one way."""
    return "lower" if any(run.steps[-1][1] < run.steps[0][1] for run in runs) else "higher"


def _objective_column(line: str) -> int | None:
    columns = ["".join(spellings) for spellings in _COLUMN.findall(line)]
    return next((columns.index(name) for name in _OBJECTIVES if name in columns), None)
