"""A side's test databases, as perfwatch sees them: a place to make them in, and their removal."""

import os
import secrets
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from perfwatch.adapters.python.process import Request
from perfwatch.adapters.python.worker.messages import start_arguments
from perfwatch.config.command import Values
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.databases import STAND_IN, databases_named
from perfwatch.measure.process.runner import Runner
from perfwatch.model.result import SideName

_DROPPING_S = 120


def databases_of(plan: Plan, runner: Runner, side: SideName, *, borrows: bool) -> Request:
    """What a worker's `DatabasesPlugin` needs. All workers of a benchmark and side get the same,
    unless the side `borrows` the other's tests, which may bring other tables.
    """
    key = (_Databases, plan.name, side, borrows)
    return runner.kept(key, lambda: _Databases(plan, runner, side)).start


class _Databases:
    """A worker writes to the FIFO `servers` before it makes a database on one, and holds it open.

    That starts the sweeper, which drops them all when the FIFO closes: when perfwatch and the last
    worker have ended, in whatever way. It runs under the project's Python, which has the driver.
    """

    def __init__(self, plan: Plan, runner: Runner, side: SideName) -> None:
        folder, task = tempfile.mkdtemp(dir=runner.lane.folder), plan.task(plan.name)
        values: Values = {"seed": "0", "seeds": ("0",), "output": os.devnull, **task.params}
        self._python = runner.sites[side].command(task.command, task.env, values, Path(folder))
        own = {name: self._python.env[name] for setting in task.env for name in setting}
        self.start = {
            "folder": folder,
            "prefix": f"test_perfwatch_{secrets.token_hex(6)}_",
            "shared": databases_named(own),
            "stand_in": STAND_IN,
        }
        os.mkfifo(fifo := f"{folder}/servers", 0o600)
        self._servers = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
        self._held = os.open(fifo, os.O_WRONLY)
        os.set_blocking(self._servers, True)
        self._sweeping = threading.Thread(target=self._sweep, daemon=True)
        self._sweeping.start()

    def close(self) -> None:
        os.close(self._held)
        self._sweeping.join(_DROPPING_S)

    def _sweep(self) -> None:
        # If the sweeper cannot start, the closed FIFO keeps workers from making any more.
        with open(self._servers, "rb", buffering=0) as servers, suppress(OSError):
            if servers.read(1):
                subprocess.run(
                    [*self._python.argv, *start_arguments("postgres", str(self.start["prefix"]))],
                    cwd=self._python.folder,
                    env=self._python.env,
                    stdin=servers,
                    stdout=subprocess.DEVNULL,
                    # Out of the reach of Ctrl-C.
                    start_new_session=True,
                )
