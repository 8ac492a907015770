"""What the driver needs of a job, whatever it runs and whatever it reads."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Command
from perfwatch.measure.process.machine import can_share_core
from perfwatch.measure.process.runner import Lane, Runs, Task, in_order
from perfwatch.measure.process.timeslice import set_turn
from perfwatch.measure.sharing.records import ALTERNATE, Rung, Terms
from perfwatch.measure.sources.reliability import Reliability
from perfwatch.model.result import SideName
from perfwatch.model.sampling import Case, Draw, JobState, Pair


@dataclass(frozen=True)
class Place:
    """Where and how one pair is taken."""

    lane: Lane
    rung: Rung = Rung.ALONE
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
        if self.rung is not Rung.SHARED:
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

    def __init__(self, plan: Plan, name: str, cases: list[Case], terms: Terms) -> None:
        self.plan, self.name, self.terms = plan, name, terms
        self.state = JobState(cases, ALTERNATE)
        # The cases that are still open, or None for all. It may give values for more.
        self.wanted: frozenset[Case] | None = None
        self.reliability = Reliability(name, self.state, may_be_new=plan.may_be_new)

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

    def retry(self, place: Place, draws: Sequence[Draw], first: Runs, *, crowded: bool) -> Runs:
        """Take a failed pair again, in the main thread, and weigh the failure."""
        again = self.run(place, draws)
        self.reliability.retried(draws[0].seed, first, again, crowded=crowded)
        return again


def timing_terms(plan: Plan, *, calibrates: bool = False) -> Terms:
    """The terms for a time that perfwatch's own clock takes, as `mode` has them."""
    mode = plan.benchmark.mode
    return Terms(
        top=Rung.SHARED if mode != ALTERNATE and can_share_core() else Rung.ALONE,
        threshold=plan.threshold("time", "s") if mode == "auto" else None,
        warms_up=not calibrates,
        calibrates=calibrates,
    )
