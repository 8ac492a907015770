"""Moving the places in a result from a test merge to the branch, which is what its author has."""

from collections.abc import Iterator, Sequence
from functools import cache

from perfwatch.checkout.hunks import File, Hunk
from perfwatch.model.coverage import FileCoverage, LineRanges, lines_of, ranges_of
from perfwatch.model.explanation import Cause, Explanation, Hotspot
from perfwatch.model.result import BenchmarkResult, Result


def on_branch(result: Result, hunks: Sequence[Hunk]) -> Result:
    """The hunks lead from the merge that was measured to the branch."""
    move, coverage = _Move(hunks), result.coverage
    if coverage:
        coverage = coverage.model_copy(update={"files": tuple(map(move.file, coverage.files))})
    benchmarks = tuple(map(move.benchmark, result.benchmarks))
    return result.model_copy(update={"benchmarks": benchmarks, "coverage": coverage})


class _Move:
    def __init__(self, hunks: Sequence[Hunk]) -> None:
        self._files = {each.file.old.path: each.file for each in hunks if each.file.old}
        self._numbers = cache(lambda file: dict(enumerate(_new_numbers(file), 1)))

    def benchmark(self, benchmark: BenchmarkResult) -> BenchmarkResult:
        moved = {
            "causes": tuple(map(self._cause, benchmark.causes)),
            "hotspots": tuple(map(self._hotspot, benchmark.hotspots)),
            "explanations": tuple(map(self._explanation, benchmark.explanations)),
        }
        return benchmark.model_copy(update=moved)

    def file(self, file: FileCoverage) -> FileCoverage:
        moved = {
            state: ranges_of({self._line(file.path, n) for n in lines_of(getattr(file, state))})
            for state in LineRanges.model_fields
        }
        return file.model_copy(update={**moved, "path": self._path(file.path)})

    def _explanation(self, explanation: Explanation) -> Explanation:
        suspects = tuple(map(self._cause, explanation.suspects))
        return explanation.model_copy(update={"suspects": suspects})

    def _cause(self, cause: Cause) -> Cause:
        start, end = (each and self._line(cause.path, each) for each in (cause.start, cause.end))
        return cause.model_copy(update={"path": self._path(cause.path), "start": start, "end": end})

    def _hotspot(self, hotspot: Hotspot) -> Hotspot:
        path = hotspot.path or ""
        if path not in self._files:
            return hotspot
        if self._files[path].new is None:
            # The branch lacks the file, so it is named like one from outside the repository.
            outside = {"function": f"{hotspot.function} ({path})", "path": None, "line": None}
            return hotspot.model_copy(update=outside)
        line = hotspot.line and self._line(path, hotspot.line)
        return hotspot.model_copy(update={"path": self._path(path), "line": line})

    def _path(self, path: str) -> str:
        file = self._files.get(path)
        return file.path if file else path

    def _line(self, path: str, line: int) -> int:
        file = self._files.get(path)
        return self._numbers(file).get(line, line) if file and file.new else line


def _new_numbers(file: File) -> Iterator[int]:
    """For each old line. One that was removed gets the line before the gap."""
    number = 0
    for line in file.lines:
        number += not line.startswith(b"-")
        if not line.startswith(b"+"):
            yield max(1, number)
