"""What perfwatch needs to know of a compiled benchmark harness."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Command, Run
from perfwatch.measure.process.runner import Lane
from perfwatch.model.metric import Metric
from perfwatch.model.result import SideName

# The folder in a side's tree for the programs that an adapter builds.
BUILT = ".perfwatch-built"


class Program(NamedTuple):
    side: SideName
    path: Path
    # Where it runs.
    folder: Path
    # What the names of its cases start with, such as `suite/` or `suite/package.`.
    prefix: str


@dataclass
class ProgramListing:
    """A program's benchmarks, by the harness's own names."""

    names: list[str] = field(default_factory=list)
    # The runs that failed, by the benchmark whose parts they were to list. "" is the program.
    broken: dict[str, Run] = field(default_factory=dict)
    # False if one that was exercised failed.
    all_ran: bool = True


@dataclass(frozen=True)
class Figures:
    """Of the part that the harness times. The times are those of one iteration."""

    iterations: int
    wall_s: float
    cpu_s: float
    # Why the CPU time does not tell how long it takes, to follow "because".
    needs_wall: str = ""
    others: Mapping[str, float] = field(default_factory=dict)
    # Where the harness can tell: the most that it can have waited, the most of its CPU time that
    # can have been spent beside other work, and the part of the wall time in which it queued.
    most_waited_s: float = math.inf
    most_overlap_s: float = 0
    queued_share: float = 0
    # What an iteration takes besides, such as the making of its input.
    untimed_s: float = 0
    # The harness chooses the length of its runs, and cannot be told a number of iterations.
    paces_itself: bool = False


class Harness(Protocol):
    # The first is the time.
    metrics: Sequence[Metric]
    # How far a garbage collector lets the sizes of like processes differ, as a fraction.
    size_noise: float
    # What a benchmark's own name is like.
    example: str
    # The names and endings of files that can reach a program only through its build.
    built_from: Collection[str]

    def programs(self, side: SideName) -> Sequence[Program]: ...

    def missing(self, side: SideName) -> str | None:
        """What the config names and the side lacks, as a fact and its remedy."""

    def left_out(self, changed: Sequence[str]) -> Iterable[str]:
        """Benchmarks of changed code that were not built, each as a fact and its remedy."""

    def list(self, program: Program, *, exercise: bool) -> ProgramListing:
        """`exercise` also runs each benchmark briefly."""

    def command(
        self, lane: Lane, program: Program, name: str, seed: int, seconds: float, iterations: int
    ) -> Command:
        """With 0 iterations, or if it cannot be told a number, it runs for about `seconds`."""

    def read(self, lane: Lane, program: Program, name: str, run: Run) -> Run:
        """With `Figures` as its report, unless it was skipped or has a problem."""


def command_of(
    plan: Plan, lane: Lane, program: Program, arguments: Sequence[str], seed: int = 1
) -> Command:
    """The arguments are passed as they are: a benchmark's name may look like a placeholder."""
    usual = lane.command(plan.task(plan.name), program.side, [seed])
    env = {**usual.env, "PWD": str(program.folder)}
    return Command((str(program.path), *arguments), program.folder, env, usual.logs)


def run_alone(plan: Plan, lane: Lane, command: Command) -> Run:
    return lane.launcher.run([command], plan.task(plan.name).timeout_s)[0]


def printed(run: Run) -> str:
    return run.stdout.read_text("utf-8", "replace")


def groups(program: Program, name: str) -> list[str]:
    """The case's whole name, and those of the benchmarks that it is a part of."""
    levels = name.split("/")
    return [program.prefix + "/".join(levels[:depth]) for depth in range(len(levels), 0, -1)]
