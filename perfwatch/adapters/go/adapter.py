"""The key `go`."""

from collections.abc import Iterable, Sequence
from typing import Annotated

from pydantic import PlainValidator

from perfwatch.adapters.go.build import build_test_binaries
from perfwatch.adapters.go.detect import find_suites
from perfwatch.adapters.go.harness import GoHarness
from perfwatch.config.values import words_of
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.process.site import Site
from perfwatch.measure.suite.adapter import Adapter, BenchmarkFiles, BuildStep
from perfwatch.measure.suite.programs.suite import ProgramSuite
from perfwatch.measure.suite.source import SuiteSource
from perfwatch.measure.suite.survey import Proposal, Survey


def _packages(setting: object) -> tuple[str, ...]:
    try:
        patterns = [each.replace("{root}", ".") for each in words_of(setting)]
    except ValueError as error:
        raise ValueError("must be one or more Go packages, such as ./...") from error
    if patterns[0] in ("go", "test") or any(each.startswith("-") for each in patterns):
        raise ValueError(
            "takes only packages, such as ./... Choose benchmarks with --only, and give flags for "
            "the build in `env`, such as GOFLAGS: -tags=bench"
        )
    for pattern in (each for each in patterns if each.startswith("/")):
        raise ValueError(f"{pattern!r} would be the same for both sides. Use a path such as ./...")
    return tuple(patterns)


class GoAdapter(Adapter):
    key = "go"
    benchmark_files = BenchmarkFiles(["*_test.go"], "^func Benchmark")

    go: Annotated[tuple[str, ...], PlainValidator(_packages)]

    @property
    def program(self) -> tuple[str, ...]:
        return ("go",)

    @classmethod
    def detect(cls, survey: Survey) -> Iterable[Proposal]:
        return find_suites(survey)

    def build(self, plan: Plan, site: Site, step: BuildStep) -> None:
        build_test_binaries(plan.name, self.go, site, step)

    def open(self, plan: Plan, runner: Runner, changed: Sequence[str]) -> SuiteSource:
        return SuiteSource(plan, ProgramSuite(plan, GoHarness(plan, runner), runner, changed))
