"""Generations of tests: one collection by pytest on each side, from which each test is forked."""

from collections.abc import Mapping, Sequence

from perfwatch.adapters.python.process import Request
from perfwatch.adapters.python.workers import Workers
from perfwatch.config.command import fill
from perfwatch.model.result import SideName


class PytestWorkers(Workers):
    program = "testing.main"
    # What is collected for an errand's module, from the root. For None, pytest's arguments say.
    files: Mapping[str | None, Sequence[str]] = {}

    def opening(self, side: SideName, module: str | None) -> Request:
        values = {"root": str(self.runner.sites[side].root)}
        return {
            "arguments": [fill(word, values) for word in self._plan.benchmark.pytest],
            "files": list(self.files.get(module, [module] if module else [])),
        }
