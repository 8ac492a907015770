"""Running a job on the two sides: in turn, together on one core, or many runs on all cores."""

import os
import queue
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

from perfwatch.config.command import Values, fill
from perfwatch.measure.process.client import Command, Launcher, Run
from perfwatch.measure.process.machine import separate_cores, usable_cores
from perfwatch.measure.process.site import Site
from perfwatch.measure.process.timeslice import set_turn
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import Draw, JobState

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Runs = dict[SideName, Run]

# More would mostly compete for the last cache and for memory.
_MOST_PAIRS_AT_ONCE = 4
# Pairs that each core takes before their runs are looked over.
_ROUNDS = 8


@dataclass(frozen=True)
class Task:
    """One job's command, before a side and a seed are filled in."""

    command: str | Sequence[str]
    timeout_s: float
    params: Mapping[str, str] = field(default_factory=dict)
    # The config's settings, the later over the earlier.
    env: Sequence[Mapping[str, str]] = ()
    # Words to put in front of the command, for a tool that runs it.
    wrapper: Sequence[str] = ()


def in_order(draw: Draw) -> tuple[SideName, ...]:
    return SIDES[::-1] if draw.candidate_first else SIDES


def in_rounds(draws: Sequence[Draw], state: JobState) -> Iterator[Sequence[Draw]]:
    """The draws in the portions that the job can take, as it stands after each."""
    while draws and state.ended is None:
        count = 1 if state.at_once == 1 else _ROUNDS * state.at_once
        yield draws[:count]
        draws = draws[count:]


class Lane:
    """A launcher with its own scratch folders. It runs one job at a time."""

    def __init__(self, sites: Mapping[SideName, Site], folder: Path) -> None:
        self.launcher, self.folder = Launcher(), folder
        self._sites = sites
        self._logs = {side: folder / side[0] for side in SIDES}
        for logs in self._logs.values():
            (logs / "tmp").mkdir(parents=True)

    def alone(self, task: Task, side: SideName, seeds: Sequence[int]) -> Run:
        return self.launcher.run([self.command(task, side, seeds)], task.timeout_s)[0]

    def alternate(self, task: Task, draw: Draw) -> Runs:
        return {side: self.alone(task, side, [draw.seed]) for side in in_order(draw)}

    def apart(self, task: Task, draw: Draw, core: int) -> Runs:
        """In turn, like `alternate`, but held to one core."""
        commands = {side: self.command(task, side, [draw.seed]) for side in in_order(draw)}
        return {
            side: self.launcher.run([command], task.timeout_s, core=core)[0]
            for side, command in commands.items()
        }

    def share_core(self, task: Task, draw: Draw, core: int, turn_s: float) -> Runs:
        commands = {side: self.command(task, side, [draw.seed]) for side in in_order(draw)}
        # Each side gets half of the core, so it may take twice as long.
        runs = self.together(list(commands.values()), 2 * task.timeout_s, turn_s, core)
        return dict(zip(commands, runs, strict=True))

    def together(
        self, commands: Sequence[Command], timeout_s: float, turn_s: float, core: int | None = None
    ) -> list[Run]:
        set_turn(self.launcher.pid, turn_s)
        runs = self.launcher.run(commands, timeout_s, core=core)
        set_turn(self.launcher.pid, 0)
        return runs

    @cached_property
    def memory_floor(self) -> int:
        """The peak memory that is reported for a process that needs none."""
        return self.alone(Task(("true",), timeout_s=60), "baseline", [0]).peak_memory

    def output(self, side: SideName) -> Path:
        """What `{output}` stands for. It is gone when the side's next run starts."""
        return self._logs[side] / "tmp" / "output"

    def command(self, task: Task, side: SideName, seeds: Sequence[int]) -> Command:
        logs = self._logs[side]
        temporary = f"{logs}/tmp"
        if not os.path.isdir(temporary) or os.listdir(temporary):
            shutil.rmtree(temporary, ignore_errors=True)
            os.makedirs(temporary, exist_ok=True)
        values: Values = {
            **task.params,
            "seed": str(seeds[0]),
            "seeds": tuple(map(str, seeds)),
            "output": str(self.output(side)),
        }
        fresh = {"TMPDIR": temporary, "PYTHONHASHSEED": str(seeds[0])}
        command = self._sites[side].command(task.command, [fresh, *task.env], values, logs)
        wrapper = [fill(word, values) for word in task.wrapper]
        return replace(command, argv=(*wrapper, *command.argv)) if wrapper else command


class Runner:
    def __init__(self, sites: Mapping[SideName, Site], folder: Path) -> None:
        self.sites, self._folder = sites, folder
        self._lanes: list[Lane] = []
        self._pool = ThreadPoolExecutor(len(usable_cores()))
        self._cores = separate_cores()
        self.most_at_once = min(len(self._cores), _MOST_PAIRS_AT_ONCE)
        self.lane = self._new_lane()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        for lane in self._lanes:
            lane.launcher.close()
        self._pool.shutdown()

    def on_all_cores(
        self, work: Callable[[Lane, Item], Outcome], items: Iterable[Item]
    ) -> Iterator[Outcome]:
        """The outcomes in the order of the items. Exhaust them before using `lane` again."""
        items = list(items)
        while len(self._lanes) < min(len(items), len(usable_cores())):
            self._new_lane()
        free: queue.SimpleQueue[Lane] = queue.SimpleQueue()
        for lane in self._lanes:
            free.put(lane)

        def in_free_lane(item: Item) -> Outcome:
            lane = free.get()
            try:
                return work(lane, item)
            finally:
                free.put(lane)

        return self._pool.map(in_free_lane, items)

    def abreast(
        self,
        attempt: Callable[[Lane, Draw, int], Outcome],
        draws: Sequence[Draw],
        at_once: int,
        failed: Callable[[Outcome], object],
    ) -> list[tuple[Draw, Outcome]]:
        """Pairs in the order drawn, each with a core to itself. None starts after a failure."""
        waiting: queue.SimpleQueue[Draw | None] = queue.SimpleQueue()
        for draw in (*draws, *[None] * at_once):
            waiting.put(draw)
        outcomes: dict[Draw, Outcome] = {}
        stop = threading.Event()

        def work(index: int) -> None:
            # By the seed, so that two checks on one machine do not always meet on a core.
            core = self._cores[(draws[0].seed + index) % len(self._cores)]
            while not stop.is_set() and (draw := waiting.get()):
                outcomes[draw] = attempt(self._lanes[index], draw, core)
                if failed(outcomes[draw]):
                    stop.set()

        while len(self._lanes) < at_once:
            self._new_lane()
        try:
            list((self._pool.map if at_once > 1 else map)(work, range(at_once)))
        finally:
            stop.set()
        return [(draw, outcomes[draw]) for draw in draws if draw in outcomes]

    def _new_lane(self) -> Lane:
        self._lanes.append(Lane(self.sites, self._folder / f"{len(self._lanes):04}"))
        return self._lanes[-1]
