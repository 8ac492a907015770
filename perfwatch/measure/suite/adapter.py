"""All that a language gives perfwatch. It reports facts, and the engine gives them a meaning."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, NamedTuple

from perfwatch.config.schema import Benchmark
from perfwatch.measure.failures import Edit, RunOutcome
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Run
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.process.site import Site
from perfwatch.measure.profile.folded import Batches
from perfwatch.measure.suite.survey import Proposal, Survey
from perfwatch.model.caveat import Caveat
from perfwatch.model.coverage import ChangeTrace
from perfwatch.model.metric import TIME, Metric
from perfwatch.model.result import SideName
from perfwatch.model.sampling import Batch, GrowthSearch, JobState, Order, PairSource

# Runs a command of the build in a folder. Raises BuildError.
BuildStep = Callable[[Sequence[str], Path], Run]


class BenchmarkFiles(NamedTuple):
    """How to tell, without a build, that a change adds a project's first benchmarks."""

    # Such as `*_test.go`, and what those with benchmarks hold, as a POSIX regular expression.
    names: Sequence[str]
    code: str
    # The names of the files that say how they are built.
    built_by: Sequence[str] = ()


class Adapter(Benchmark, ABC):
    """A kind of benchmark. Its fields are its keys in the config."""

    can_sample: ClassVar[bool] = False
    benchmark_files: ClassVar[BenchmarkFiles | None] = None

    @classmethod
    def detect(cls, survey: Survey) -> Iterable[Proposal]:
        """What `init` may write."""
        return ()

    def build(self, plan: Plan, site: Site, step: BuildStep) -> None:
        """Runs once in each side's tree, after the config's `build`."""

    @abstractmethod
    def open(self, plan: Plan, runner: Runner, changed: Sequence[str]) -> PairSource:
        """Usually a `SuiteSource`. `changed` lists the paths that differ between the sides."""

    def sample(
        self, plan: Plan, runner: Runner, changed: Sequence[str], job: str, wanted_s: float
    ) -> Batches:
        """If it `can_sample`: the stacks of what is timed in one case, for each side."""
        raise NotImplementedError

    @property
    def why_unsplittable(self) -> str | None:
        """Why shards cannot each take some of its cases, to follow "because"."""
        return None


@dataclass(frozen=True)
class ListedCase:
    # What it belongs to, such as its function and its file. `--only` takes these names too.
    groups: Sequence[str] = ()
    metrics: Sequence[Metric] = (TIME,)
    # Cases with the same one share a dear start, so they go to few shards.
    module: str = ""
    # How it will end, where that is known without running it.
    outcome: RunOutcome = field(default_factory=RunOutcome)
    # The metrics whose values the harness cannot tell, each with the reason.
    unknown: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Listing:
    """What one side has. Names are whole, as a report gives them."""

    cases: dict[str, ListedCase] = field(default_factory=dict)
    # The parts that could not be listed, by what their cases' names start with. That is the
    # part's name and one more character, as in `suite/module.`, or `suite/` for all of it.
    broken: dict[str, RunOutcome] = field(default_factory=dict)
    # What a name is like, should there be none to show.
    example: str = ""
    # The fact and the remedy, should there be no case to measure.
    why_empty: str = ""


class Reach(NamedTuple):
    """Why a case has to be run."""

    # Completes "cases that ...". The report leaves out an empty one.
    reason: str = ""
    # False if it failed, and had met none of the change by then.
    meets_change: bool = True


class Suite(ABC):
    """One benchmark's cases on both sides. The engine calls these in the order given."""

    # Whether `reach` can tell the cases that use a changed dependency from the others.
    sees_dependencies: ClassVar[bool] = False

    @abstractmethod
    def list(self) -> Mapping[SideName, Listing]: ...

    def edit(self, name: str) -> Edit:
        return Edit.NONE

    def reach(self, names: Sequence[str]) -> Mapping[str, Reach]:
        """For `select: changed`. A case that is left out runs the same code on both sides."""
        return dict.fromkeys(names, Reach())

    def changes_data(self) -> bool:
        """Whether the change has a file that is no code, and that the project may well read."""
        return False

    def follow(self, names: Sequence[str]) -> Collection[str]:
        """Look which changed lines these cases run. Those returned go first, so a guess will do."""
        return ()

    @abstractmethod
    def start(self, edits: Mapping[str, Edit]) -> Mapping[str, JobState]:
        """A job for each of the named cases, which both sides have. It may add more."""

    @abstractmethod
    def take(self, orders: Sequence[Order]) -> Iterator[Batch]: ...

    def grow(self, seconds: float) -> GrowthSearch:
        """Look for an input, larger than those of the started cases, that shows a slowdown."""
        return GrowthSearch()

    def trace(self) -> ChangeTrace | None:
        """None if it cannot see lines."""
        return None

    def warnings(self) -> Iterable[str]:
        return ()

    def caveats(self) -> Iterable[Caveat]:
        """Unlike a warning, each is about the whole check."""
        return ()
