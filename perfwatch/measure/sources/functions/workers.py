"""Starting workers through the launcher, and reading their reports."""

import marshal
import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Command, Run, output_tail
from perfwatch.measure.process.runner import Lane, Runner
from perfwatch.measure.sources.functions import worker
from perfwatch.measure.sources.functions.worker.main import MARSHAL_VERSION
from perfwatch.model.result import SIDES, SideName

# Loads the worker's package alone: the project's interpreter need not have perfwatch.
_START = """
import sys
sys.version_info >= (3, 9) or sys.exit("perfwatch needs Python 3.9 or later. Set `interpreter`.")
package = sys.modules["_perfwatch_worker"] = type(sys)("_perfwatch_worker")
package.__path__ = [sys.argv[1]]
sys.path[:] = filter(None, sys.path)
from _perfwatch_worker.main import main
main(*sys.argv[2:])
"""

Request = Mapping[str, object]


@dataclass(frozen=True)
class Reply:
    run: Run
    report: Mapping[str, Any] = field(default_factory=dict)

    @property
    def skipped(self) -> bool:
        return "skipped" in self.report


Replies = dict[SideName, Reply]


def runs_of(replies: Replies) -> dict[SideName, Run]:
    return {side: reply.run for side, reply in replies.items()}


class Workers:
    def __init__(self, plan: Plan, runner: Runner) -> None:
        self._plan, self.runner, self._task = plan, runner, plan.task(plan.name)
        self._folders: dict[tuple[Lane, SideName], Path] = {}
        self._caches: dict[tuple[SideName, str], tuple[str, Reply]] = {}

    def suite(self, side: SideName) -> Path:
        return self.runner.sites[side].folder / str(self._plan.benchmark.python)

    def alone(self, side: SideName, request: Request, seed: int, timeout_s: float = 0) -> Reply:
        """A `timeout_s` of the suite's own can only lengthen the default."""
        lane = self.runner.lane
        command = self._command(lane, side, request, seed)
        (run,) = lane.launcher.run([command], self._timeout(timeout_s))
        return self._reply(lane, side, run)

    def together(
        self,
        lane: Lane,
        requests: Mapping[SideName, Request],
        seed: int,
        timeout_s: float,
        turn_s: float,
    ) -> Replies:
        """The first of the requests has the first turn."""
        fifos = [str(self._folder(lane, side) / "turn") for side in SIDES]
        commands = [
            self._command(lane, side, {**request, "fifos": fifos, "leads": at == 0}, seed)
            for at, (side, request) in enumerate(requests.items())
        ]
        runs = lane.together(commands, 2 * self._timeout(timeout_s), turn_s)
        return {
            side: self._reply(lane, side, run) for side, run in zip(requests, runs, strict=True)
        }

    def cache(
        self, side: SideName, key: str, request: Request, timeout_s: float
    ) -> tuple[str, Reply]:
        """The folder that a `setup_cache` filled, and its run. Only a quick failure is retried."""
        known, lane = self._caches.get((side, key)), self.runner.lane
        if known is None or (known[1].run.problem and not known[1].run.stopped):
            folder = tempfile.mkdtemp(dir=self._folder(lane, side))
            command = self._command(lane, side, {**request, "action": "cache", "cache": folder}, 0)
            # The usual temporary folder is emptied before each run.
            command = replace(command, env={**command.env, "TMPDIR": folder})
            (run,) = lane.launcher.run([command], self._timeout(timeout_s))
            known = self._caches[side, key] = folder, self._reply(lane, side, run)
        return known

    def _timeout(self, wanted: float) -> float:
        return self._plan.benchmark.timeout or max(wanted, self._task.timeout_s)

    def _folder(self, lane: Lane, side: SideName) -> Path:
        if (lane, side) not in self._folders:
            self._folders[lane, side] = Path(tempfile.mkdtemp(dir=lane.folder))
            os.mkfifo(self._folders[lane, side] / "turn")
        return self._folders[lane, side]

    def _command(self, lane: Lane, side: SideName, request: Request, seed: int) -> Command:
        site, folder = self.runner.sites[side], self._folder(lane, side)
        places = {"root": site.root, "folder": site.folder, "suite": self.suite(side)}
        whole = {**request, **{name: str(path) for name, path in places.items()}}
        (folder / "request").write_bytes(marshal.dumps(whole, MARSHAL_VERSION))
        (folder / "report").unlink(missing_ok=True)
        command = lane.command(self._task, side, [seed])
        files = (Path(worker.__file__).parent, folder / "request", folder / "report")
        return replace(command, argv=(*command.argv, "-c", _START, *map(str, files)))

    def _reply(self, lane: Lane, side: SideName, run: Run) -> Reply:
        if run.problem:
            return Reply(run)
        try:
            content = (self._folder(lane, side) / "report").read_bytes()
            report = marshal.loads(content)
        except (OSError, EOFError):
            problem = (
                "ended without a result. Check that `interpreter` is a Python, and that "
                "the suite does not exit."
            )
            return Reply(replace(run, problem=problem, output=output_tail(run.stdout.parent)))
        if "problem" in report:
            return Reply(replace(run, problem=report["problem"], output=report["output"]))
        # What the suite wrote, apart from this report.
        return Reply(replace(run, written=run.written and run.written - len(content)), report)
