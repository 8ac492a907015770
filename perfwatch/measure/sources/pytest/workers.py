"""Generations of tests: one collection by pytest on each side, from which each test is forked."""

from collections.abc import Sequence

from perfwatch.config.command import fill
from perfwatch.measure.sources.functions.process import Request
from perfwatch.measure.sources.functions.workers import Workers
from perfwatch.model.result import SideName

# In an errand, it stands for all of `files`. Starting pytest costs more than most files do.
TOGETHER = ""


class PytestWorkers(Workers):
    program = "testing.main"
    # From the root. With none, pytest collects what its arguments say.
    files: Sequence[str] = ()

    def opening(self, side: SideName, module: str | None) -> Request:
        values = {"root": str(self.runner.sites[side].root)}
        return {
            "arguments": [fill(word, values) for word in self._plan.benchmark.pytest],
            "byte_code": str(self.runner.lane.folder / "byte-code"),
            "files": [module] if module else list(self.files),
        }
