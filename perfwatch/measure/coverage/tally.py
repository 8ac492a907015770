"""From what each benchmark met of the change to the state of each line and file. No I/O."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import get_args

from perfwatch.model.coverage import (
    ChangedLine,
    ChangeTrace,
    Coverage,
    FileChange,
    FileCoverage,
    FilesRead,
    LineRanges,
    LineState,
    Whole,
    lines_of,
)
from perfwatch.model.result import NOT_COMPARED, SIDES, BenchmarkResult, Verdict


def coverage_by(
    benchmark: BenchmarkResult,
    changes: Sequence[FileChange],
    trace: ChangeTrace | None,
    read: FilesRead,
) -> Coverage:
    trace = trace or ChangeTrace({})
    timed = {c.name for c in benchmark.cases if c.candidate and c.verdict not in NOT_COMPARED}
    broken = {case.name for case in benchmark.cases if case.verdict is Verdict.BROKEN} - timed
    before, after = ({f.case for f in benchmark.failures if f.side == side} for side in SIDES)
    # A case that the change mends must not stand in the way of that change.
    broken -= before - after
    states = dict.fromkeys(trace.unseen, LineState.UNSEEN)
    for case, lines, state in trace.sightings:
        if case not in timed:
            state = min(state, LineState.BROKEN if case in broken else LineState.UNTIMED)
        states.update({line: state for line in lines if state > states.get(line, 0)})

    def whole(path: str) -> Whole:
        if timed and path in read.paths:
            return "timed"
        return "unknown" if timed and path in read.unknown else "not_run"

    files = []
    for change in changes:
        path = change.path
        if path in trace.lines:
            own = {line: states.get(line, LineState.NOT_RUN) for line in trace.lines[path]}
            # Whatever its name, what the suite runs and does not own is the project's code.
            if change.is_product or max(own.values(), default=0) > LineState.NOT_RUN:
                files.append(_by_lines(path, own))
        elif change.is_product and change.new_path:
            excused = change.is_generated or path in trace.unparsed
            files.append(FileCoverage(path=path, whole=whole(path), excused=excused))
    return Coverage(files=tuple(files))


def merged_coverage(parts: Iterable[Coverage]) -> Coverage:
    """Of several benchmarks or shards. The result is the same however they are grouped."""
    by_path: dict[str, list[FileCoverage]] = {}
    for file in (file for part in parts for file in part.files):
        by_path.setdefault(file.path, []).append(file)
    return Coverage(files=tuple(_best(by_path[path]) for path in sorted(by_path)))


def with_changed_code(coverage: Coverage) -> Coverage:
    """Without the files in which only comments or the layout changed."""
    files = (file for file in coverage.files if file.whole or any(_states(file)))
    return Coverage(files=tuple(files))


def _best(versions: Sequence[FileCoverage]) -> FileCoverage:
    states: dict[ChangedLine, LineState] = {}
    for version in versions:
        for line, state in dict(_states(version)).items():
            states[line] = max(state, states.get(line, state))
    wholes = [each.whole for each in versions if each.whole]
    best = max(wholes, key=get_args(Whole).index, default=None)
    # A command that reads the file tells more than a suite that runs none of its changed lines.
    is_missed = set(states.values()) == {LineState.NOT_RUN}
    if len(wholes) == len(versions) or (best == "timed" and is_missed):
        excused = any(each.excused for each in versions)
        return FileCoverage(path=versions[0].path, whole=best, excused=excused)
    return _by_lines(versions[0].path, states)


def _states(file: FileCoverage) -> Iterator[tuple[ChangedLine, LineState]]:
    for part in file.parts:
        for ranges, state in part.spans():
            numbers = lines_of(ranges)
            yield from ((ChangedLine(file.path, each, part is not file), state) for each in numbers)


def _by_lines(path: str, states: Mapping[ChangedLine, LineState]) -> FileCoverage:
    new, old = (
        {line.number: state for line, state in states.items() if line.is_deleted == is_deleted}
        for is_deleted in (False, True)
    )
    return FileCoverage.of(new, path=path, deleted=LineRanges.of(old) if old else None)
