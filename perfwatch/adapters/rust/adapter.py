"""The key `cargo`."""

from collections.abc import Iterable, Sequence
from typing import Annotated

from pydantic import PlainValidator

from perfwatch.adapters.rust.build import build_programs
from perfwatch.adapters.rust.detect import find_suites
from perfwatch.adapters.rust.harness import CargoHarness
from perfwatch.config.values import words_of
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.process.site import Site
from perfwatch.measure.suite.adapter import Adapter, BenchmarkFiles, BuildStep
from perfwatch.measure.suite.programs.suite import ProgramSuite
from perfwatch.measure.suite.source import SuiteSource
from perfwatch.measure.suite.survey import Proposal, Survey

_OURS = ("--", "--no-run", "--target-dir", "--message-format")


def _arguments(setting: object) -> tuple[str, ...]:
    try:
        words = words_of(setting)
    except ValueError as error:
        raise ValueError("must be arguments of `cargo bench`, such as --workspace") from error
    if not words[0].startswith(("-", "+")):
        raise ValueError(
            "takes only the options of `cargo bench`, such as --workspace or --bench NAME. "
            "Choose benchmarks with --only"
        )
    for word in (word for word in words if word.partition("=")[0] in _OURS):
        raise ValueError(
            f"cannot take {word}, since perfwatch builds and runs each case. Remove it"
        )
    return words


class CargoAdapter(Adapter):
    key = "cargo"
    benchmark_files = BenchmarkFiles(
        ["*.rs"],
        r"(criterion|benchmark)_main!|(criterion|divan)(_compat)?::|#\[bench\]",
        ["Cargo.toml", "Cargo.lock"],
    )

    cargo: Annotated[tuple[str, ...], PlainValidator(_arguments)]

    @property
    def program(self) -> tuple[str, ...]:
        return ("cargo",)

    @classmethod
    def detect(cls, survey: Survey) -> Iterable[Proposal]:
        return find_suites(survey)

    def build(self, plan: Plan, site: Site, step: BuildStep) -> None:
        build_programs(plan, self.cargo, site, step)

    def open(self, plan: Plan, runner: Runner, changed: Sequence[str]) -> SuiteSource:
        return SuiteSource(plan, ProgramSuite(plan, CargoHarness(plan, runner), runner, changed))
