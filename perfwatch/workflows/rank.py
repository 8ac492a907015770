"""`perfwatch rank`: from tables or result files to one ranking for each epsilon.

In perfwatch's result files, the runs of one commit are pooled over the files. Runs from separate
checks were not paired. That does no harm to counts, but timings can differ because the machine did.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from perfwatch.errors import ConfigError, InputError
from perfwatch.files import read_text
from perfwatch.model.result import SIDES, Better, CaseResult, Result, Side, SideName, Verdict
from perfwatch.readers.table import SIZE_LIMIT, Table, parse_table
from perfwatch.report.ranking_view import NAMES_SHOWN, RankOutcome
from perfwatch.report.resultfile import parse_result
from perfwatch.report.wording import describe_side
from perfwatch.stats.ranking.procedure import UnequalRunsError, rank_algorithms
from perfwatch.stats.samples import StatisticsError
from perfwatch.units import some_of


@dataclass
class _Runs:
    table: Table = field(default_factory=dict)
    better: dict[str, Better] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)


def rank(
    paths: Sequence[Path], epsilons: Sequence[float], better: Better | None, **options: Any
) -> RankOutcome:
    """`options` are the keyword arguments of `rank_algorithms`."""
    runs = _read(paths, better)
    try:
        rankings = tuple(
            rank_algorithms(runs.table, epsilon=epsilon, better=runs.better, **options)
            for epsilon in dict.fromkeys(epsilons or (None,))
        )
    except UnequalRunsError as error:
        raise InputError(f"{error} Even them out, or pass --allow-unequal-runs.") from error
    except StatisticsError as error:
        raise InputError(f"Cannot rank {', '.join(map(str, paths))}: {error}") from error
    return RankOutcome(rankings, tuple(runs.notices))


def _read(paths: Sequence[Path], better: Better | None) -> _Runs:
    if len({path.resolve() for path in paths}) < len(paths):
        raise ConfigError("A file is named twice, so its runs would count twice. Name it once.")
    texts = {str(path): read_text(path, SIZE_LIMIT) for path in paths}
    results = {
        source: parse_result(text, source)
        for source, text in texts.items()
        if text.lstrip().startswith("{")
    }
    if not results:
        return _from_tables(texts, better or "lower")
    if len(results) < len(texts):
        raise InputError(f"{next(iter(results))} is a result file among tables. Give one kind.")
    if better:
        raise ConfigError("Result files say for each case what is better. Leave out --better.")
    return _from_results(results)


def _from_tables(texts: dict[str, str], better: Better) -> _Runs:
    table: Table = {}
    for source, text in texts.items():
        for problem, algorithms in parse_table(text, source).items():
            for algorithm, values in algorithms.items():
                table.setdefault(problem, {}).setdefault(algorithm, []).extend(values)
    return _Runs(table, dict.fromkeys(table, better))


def _from_results(results: dict[str, Result]) -> _Runs:
    """Each case is a problem, and each side's code an algorithm."""
    runs = _Runs()
    names = _side_names(results)
    first_seen: dict[str, CaseResult] = {}
    batches: set[tuple[str, str, tuple[float, ...]]] = set()
    sources: dict[str, set[str]] = {}
    for source, result in results.items():
        for problem, case in _cases(result).items():
            _refuse_unlike(case, first_seen.setdefault(problem, case), f"{source}: {problem}")
            sources.setdefault(problem, set()).add(source)
            runs.better[problem] = case.better
            measured = runs.table.setdefault(problem, {})
            if case.verdict is Verdict.FAILED:  # The runs that survived would flatter it.
                continue
            for side in SIDES:
                name, values = names[source, side], getattr(case, side)
                # Comparisons against one stored baseline all hold the same runs of it.
                if values and (problem, name, values) not in batches:
                    batches.add((problem, name, values))
                    measured.setdefault(name, []).extend(values)
    _leave_out_incomplete(runs, set(names.values()))
    if any(len(sources[problem]) > 1 for problem in runs.table):
        runs.notices.append(
            "The runs come from separate checks, and those of one commit were pooled. "
            "Timings taken at other times or on other machines can differ without any change."
        )
    jobs = [first_seen[problem].job for problem in runs.table if first_seen[problem].job]
    if len(set(jobs)) < len(jobs):
        runs.notices.append(
            "Some cases were measured by the same processes. The tests over problems take them "
            "for independent, so their p-values may be too small."
        )
    return runs


def _cases(result: Result) -> dict[str, CaseResult]:
    return {f"{case.name} ({case.metric})": case for case in result.each_case()}


def _side_names(results: dict[str, Result]) -> dict[tuple[str, SideName], str]:
    """A commit has one name in all files. Other code is told apart by its file where need be."""
    commits: dict[str, str] = {}
    names: dict[tuple[str, SideName], str] = {}
    seen: dict[tuple[str, str], tuple[float, ...]] = {}
    ambiguous = set()
    for source, result in results.items():
        for which in SIDES:
            side: Side = getattr(result, which)
            name = describe_side(side) or which
            if side.commit and not side.dirty:
                names[source, which] = commits.setdefault(side.commit, name)
                continue
            names[source, which] = name
            for problem, case in _cases(result).items():
                if seen.setdefault((name, problem), getattr(case, which)) != getattr(case, which):
                    ambiguous.add(name)
    return {
        (source, which): f"{which} of {source}" if name in ambiguous else name
        for (source, which), name in names.items()
    }


def _refuse_unlike(case: CaseResult, first: CaseResult, place: str) -> None:
    if (case.unit, case.better) != (first.unit, first.better):
        raise InputError(
            f"{place} is in {case.unit!r} with {case.better} better, but an earlier file has "
            f"{first.unit!r} with {first.better} better. Rank files of one config."
        )


def _leave_out_incomplete(runs: _Runs, algorithms: set[str]) -> None:
    """Benchmarks come, go and fail, so a case may lack the runs of some version."""
    incomplete = [name for name, measured in runs.table.items() if measured.keys() != algorithms]
    if len(incomplete) == len(runs.table):
        raise InputError("No case has runs of every version. Give results of the same benchmarks.")
    for name in incomplete:
        del runs.table[name]
    if incomplete:
        runs.notices.append(
            f"Left out, as a version failed or has no runs: {some_of(incomplete, NAMES_SHOWN)}"
        )
