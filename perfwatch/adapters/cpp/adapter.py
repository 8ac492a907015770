"""The key `google-benchmark`."""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from perfwatch.adapters.cpp.detect import SOURCES, find_suites
from perfwatch.adapters.cpp.harness import GoogleHarness
from perfwatch.config.values import inside_tree
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.suite.adapter import Adapter, BenchmarkFiles
from perfwatch.measure.suite.programs.suite import ProgramSuite
from perfwatch.measure.suite.source import SuiteSource
from perfwatch.measure.suite.survey import Proposal, Survey


def _program(path: str) -> str:
    if re.search(r"\s-", path):
        raise ValueError("takes only the program's path. Choose benchmarks with --only")
    return inside_tree(path)


class GoogleBenchmarkAdapter(Adapter):
    key = "google-benchmark"
    benchmark_files = BenchmarkFiles(
        SOURCES,
        r"benchmark/benchmark\.h|benchmark::State",
        ["CMakeLists.txt", "Makefile", "meson.build"],
    )

    google_benchmark: Annotated[str, AfterValidator(_program), Field(alias=key)]

    @property
    def program(self) -> tuple[str, ...]:
        # A name without a slash would be looked for on PATH.
        start = "" if self.google_benchmark.startswith("{root}") else "./"
        return (start + self.google_benchmark,)

    @classmethod
    def detect(cls, survey: Survey) -> Iterable[Proposal]:
        return find_suites(survey)

    def open(self, plan: Plan, runner: Runner, changed: Sequence[str]) -> SuiteSource:
        harness = GoogleHarness(plan, runner, self.google_benchmark)
        return SuiteSource(plan, ProgramSuite(plan, harness, runner, changed))
