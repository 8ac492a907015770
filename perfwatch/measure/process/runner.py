"""Lanes, each of which runs one job at a time on the two sides, and the cores for them."""

import os
import queue
import shutil
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from perfwatch.config.command import Values, fill
from perfwatch.measure.process.client import Command, Launcher, Run
from perfwatch.measure.process.machine import core_count, separate_cores
from perfwatch.measure.process.site import Site
from perfwatch.model.result import SIDES, SideName
from perfwatch.model.sampling import Draw

Item = TypeVar("Item")
Kept = TypeVar("Kept")
Outcome = TypeVar("Outcome")
Runs = dict[SideName, Run]

# More would mostly compete for the last cache and for memory.
_MOST_PAIRS_AT_ONCE = 4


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


class Lane:
    """A launcher with its own scratch folders. It runs one job at a time."""

    def __init__(self, sites: Mapping[SideName, Site], folder: Path, index: int) -> None:
        self.launcher, self.folder, self.index = Launcher(), folder, index
        self._keepers: dict[Hashable, Launcher] = {}
        self._sites = sites
        self._logs = {side: folder / side[0] for side in SIDES}
        for logs in self._logs.values():
            (logs / "tmp").mkdir(parents=True)

    def alone(self, task: Task, side: SideName, seeds: Sequence[int]) -> Run:
        return self.launcher.run([self.command(task, side, seeds)], task.timeout_s)[0]

    def keeper(self, owner: Hashable) -> Launcher:
        """A launcher for a process that outlasts one run, such as a side's."""
        if owner not in self._keepers:
            self._keepers[owner] = Launcher()
        return self._keepers[owner]

    def close(self) -> None:
        for launcher in (self.launcher, *self._keepers.values()):
            launcher.close()

    @cached_property
    def memory_floor(self) -> int:
        """The peak memory that is reported for a process that needs none."""
        return self.alone(Task(("true",), timeout_s=60), "baseline", [0]).usage.peak_memory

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
        self._server_lanes: list[Lane] = []
        self.core_count, self.cores = core_count(), separate_cores()
        self._pool = ThreadPoolExecutor(self.core_count)
        self.most_at_once = min(len(self.cores), self.core_count, _MOST_PAIRS_AT_ONCE)
        self.lane = self._new_lane()
        self._kept: dict[Hashable, Any] = {}
        self._keeping = threading.Lock()
        # Closed first, while the processes can still tidy up after themselves.
        self.endings = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.endings.close()
        finally:
            # Twice, since work that is under way may start one more launcher.
            for wait in (False, True):
                self._pool.shutdown(wait=wait, cancel_futures=True)
                for lane in (*self._lanes, *self._server_lanes):
                    lane.close()
            for each in self._kept.values():
                each.close()

    def kept(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        """What all lanes share. It is made once, and closed when every process has ended."""
        with self._keeping:
            if key not in self._kept:
                self._kept[key] = make()
            return cast(Kept, self._kept[key])

    @property
    def server_lane(self) -> Lane:
        """A lane apart, so that a server's logs and TMPDIR outlast the runs that call it."""
        if not self._server_lanes:
            self._server_lanes.append(Lane(self.sites, self._folder / "serv", 0))
        return self._server_lanes[0]

    def on_all_cores(
        self, work: Callable[[Lane, Item], Outcome], items: Iterable[Item], at_most: int = 0
    ) -> Iterator[Outcome]:
        """The outcomes in the order of the items. Exhaust them before using `lane` again."""
        items = list(items)
        width = min(len(items), at_most or self.core_count)
        while len(self._lanes) < width:
            self._new_lane()
        free: queue.SimpleQueue[Lane] = queue.SimpleQueue()
        for lane in self._lanes[:width]:
            free.put(lane)

        def in_free_lane(item: Item) -> Outcome:
            lane = free.get()
            try:
                return work(lane, item)
            finally:
                free.put(lane)

        return self._pool.map(in_free_lane, items) if width > 1 else map(in_free_lane, items)

    def _new_lane(self) -> Lane:
        index = len(self._lanes)
        self._lanes.append(Lane(self.sites, self._folder / f"{index:04}", index))
        return self._lanes[-1]
