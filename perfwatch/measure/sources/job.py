"""What the driver needs of a job, whatever it runs and whatever it reads."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from perfwatch.measure.failures import Edit
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Command, Run
from perfwatch.measure.process.machine import can_share_core
from perfwatch.measure.process.runner import Lane, Runs, Task, in_order
from perfwatch.measure.process.timeslice import set_turn
from perfwatch.measure.sharing.records import ALTERNATE, Sharing, Terms
from perfwatch.measure.sources.reliability import Reliability
from perfwatch.model.result import SideName
from perfwatch.model.sampling import Case, Draw, JobState, Pair


@dataclass(frozen=True)
class Place:
    """Where and how one pair is taken."""

    lane: Lane
    level: Sharing = Sharing.ALONE
    # The core that both runs are held to, and how long each may keep it while the other wants it.
    core: int | None = None
    turn_s: float = 0
    # The runs may have threads or children, which the clock must then watch.
    observed: bool = False
    # Its values will be used, so it must share no luck with another pair of the same job.
    is_evidence: bool = True
    # It failed once, and is now taken with nothing else running.
    is_retry: bool = False

    def run_task(self, task: Task, draws: Sequence[Draw]) -> Runs:
        seeds = [draw.seed for draw in draws]
        commands = {side: self.lane.command(task, side, seeds) for side in in_order(draws[0])}
        return self.run(commands, task.timeout_s)

    def run(self, commands: Mapping[SideName, Command], timeout_s: float) -> Runs:
        """The commands start in the order given."""
        launcher, core, observed = self.lane.launcher, self.core, self.observed
        if self.level is not Sharing.SHARED:
            return {
                side: launcher.run([command], timeout_s, core=core, observed=observed)[0]
                for side, command in commands.items()
            }
        set_turn(launcher.pid, self.turn_s)
        # Each side gets half of the core, so it may take twice as long.
        runs = launcher.run(list(commands.values()), 2 * timeout_s, core=core, observed=observed)
        set_turn(launcher.pid, 0)
        return dict(zip(commands, runs, strict=True))


class Job(ABC):
    # How many pairs one process on each side can give.
    batch = 1

    def __init__(
        self, plan: Plan, name: str, cases: list[Case], terms: Terms, edit: Edit | None = None
    ) -> None:
        """Only a case that was found in a suite has an `edit`."""
        self.plan, self.name, self.terms = plan, name, terms
        self.state = JobState([] if edit else cases, ALTERNATE, expected=cases if edit else ())
        # The cases that are still open, or None for all. It may give values for more.
        self.wanted: frozenset[Case] | None = None
        usual = Edit.ADDED if plan.may_be_new else Edit.NONE
        self.reliability = Reliability(name, self.state, edit or usual)

    def prepare(self, place: Place, draw: Draw) -> None:  # noqa: B027 - most have nothing to do
        """What the jobs of a group share, and so pay for together. It runs before `run`."""

    @abstractmethod
    def run(self, place: Place, draws: Sequence[Draw]) -> Runs:
        """Called in a lane's thread, perhaps in several at once, so it leaves `state` alone.

        The lane's files are soon overwritten: what `read` needs belongs in `Run.report`.
        """

    @abstractmethod
    def read(self, draws: Sequence[Draw], runs: Runs) -> list[Pair]:
        """Called in the main thread, with runs that did not fail."""

    def seconds(self, run: Run) -> float | None:
        """The time that the run gave, if it gave one."""
        return None if self.terms.counts else run.usage.time_s

    def had_company(self, place: Place) -> bool:
        """Whether anything but the run itself could make it fail there."""
        return place.level is not Sharing.ALONE

    def avoid_company(self, failed: Runs, place: Place) -> None:  # noqa: B027
        """It failed there, and then not alone. The ladder already keeps other runs away."""


def timing_terms(plan: Plan, *, case: str = "", calibrates: bool = False) -> Terms:
    """The terms for a time that perfwatch's own clock takes, as `mode` has them."""
    mode = plan.benchmark.mode
    return Terms(
        top=Sharing.SHARED if mode != ALTERNATE and can_share_core() else Sharing.ALONE,
        threshold=plan.threshold("time", "s", case) if mode == "auto" else None,
        warms_up=not calibrates,
        calibrates=calibrates,
    )
