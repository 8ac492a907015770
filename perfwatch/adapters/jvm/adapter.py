"""The key `jmh`."""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from perfwatch.adapters.jvm.build import code_digest, prepare
from perfwatch.adapters.jvm.detect import find_suites
from perfwatch.adapters.jvm.harness import JmhHarness
from perfwatch.adapters.jvm.sources import GRADLE_BUILDS, SOURCES
from perfwatch.config.values import OneOrMore, inside_tree
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.process.site import Site
from perfwatch.measure.suite.adapter import Adapter, BenchmarkFiles, BuildStep
from perfwatch.measure.suite.programs.suite import ProgramSuite
from perfwatch.measure.suite.source import SuiteSource
from perfwatch.measure.suite.survey import Proposal, Survey


def _place(path: str) -> str:
    if re.search(r"\s-|\.jar[\s:]", path):
        raise ValueError(
            "takes only a jar's path, or a list of jars and folders. Choose benchmarks with --only"
        )
    return inside_tree(path)


class JmhAdapter(Adapter):
    key = "jmh"
    benchmark_files = BenchmarkFiles(
        [f"*{each}" for each in SOURCES],
        r"@(org\.openjdk\.jmh\.annotations\.)?(Benchmark|State\(Scope)([^A-Za-z]|$)",
        ["pom.xml", *GRADLE_BUILDS, "settings.gradle", "settings.gradle.kts", "libs.versions.toml"],
    )

    jmh: Annotated[OneOrMore[Annotated[str, AfterValidator(_place)]], Field(min_length=1)]

    @property
    def program(self) -> tuple[str, ...]:
        return ("java",)

    @classmethod
    def detect(cls, survey: Survey) -> Iterable[Proposal]:
        return find_suites(survey)

    def build(self, plan: Plan, site: Site, step: BuildStep) -> None:
        prepare(plan, self.jmh, site, step)

    def open(self, plan: Plan, runner: Runner, changed: Sequence[str]) -> SuiteSource:
        suite = ProgramSuite(plan, JmhHarness(plan, runner), runner, changed, code_digest)
        return SuiteSource(plan, suite)
