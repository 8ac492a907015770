"""One side's server, from its start to its end, and the ways in which it can be broken."""

import math
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace

from perfwatch.config.requests import Request
from perfwatch.measure.process.client import Run, output_tail
from perfwatch.measure.process.runner import Lane, Task, in_order
from perfwatch.measure.process.tree import Tree
from perfwatch.measure.process.usage import Usage
from perfwatch.measure.service.client import LOOPBACK, Answer, Client
from perfwatch.model.result import SideName
from perfwatch.model.sampling import Draw

_POLL_S = 0.01
_QUICK_POLL_S = 0.001
# A dying server drops its connections a moment before the launcher can tell how it ended.
_DYING_S = 2.0
# Times what it took to get ready. A manager such as gunicorn listens before it loads the project.
_WORKERS_START_IN = 4
_NOT_OURS = (
    "has its port held by a process that `serve` did not start, so no request was sent. Start the "
    "server itself, not a container or a system service."
)


class SideServer:
    """Once it has a `fault`, it is sent nothing more."""

    def __init__(self, lane: Lane, task: Task, side: SideName, seed: int, port: int) -> None:
        self.address = {"port": str(port), "url": f"http://{LOOPBACK}:{port}"}
        self.fault: Run | None = None
        self.was_ready = False
        self.start_cpu_s = 0.0
        self._port, self._timeout_s = port, task.timeout_s
        self._command = lane.command(self.addressed(task), side, [seed])
        self._launcher, self._client = lane.keeper(side), Client(port)
        self.tree = Tree(self._launcher.pid)
        self._ended: Run | None = None
        self._started = time.monotonic()
        (self._pid,) = self._launcher.start([self._command], math.inf)

    def addressed(self, task: Task) -> Task:
        return replace(task, params={**task.params, **self.address})

    def close(self) -> None:
        """The launcher then kills whatever else the server started."""
        self._client.close()
        if not self._has_ended():
            with suppress(ProcessLookupError):
                os.kill(self._pid, signal.SIGKILL)
            self._launcher.wait()

    def wait_until_ready(self, path: str | None) -> None:
        deadline = self._started + self._timeout_s
        while not self.fault and (lack := self._lack(path)):
            if self.confirm_alive(_POLL_S) and time.monotonic() > deadline:
                self._time_out(f"was not ready after {self._timeout_s:g} s: {lack}")
        self.was_ready = not self.fault
        # Its workers may still be starting, and that is no part of the first answer.
        self.wait_until_idle(_WORKERS_START_IN * (time.monotonic() - self._started))
        self.start_cpu_s = self.tree.cpu_s()

    def wait_until_idle(self, patience_s: float) -> None:
        deadline = time.monotonic() + patience_s
        while not self.fault and self.tree.is_busy() and time.monotonic() < deadline:
            time.sleep(_QUICK_POLL_S)

    def ask(self, request: Request) -> Answer | None:
        """None if it is broken, or turns out to be."""
        if self.fault:
            return None
        what = f"{request.method} {request.path}"
        try:
            answer = self._client.ask(request, self._timeout_s)
        except TimeoutError:
            self._time_out(f"did not answer {what} in {self._timeout_s:g} s. Look for a hang")
        except OSError as error:
            if self.confirm_alive(_DYING_S):
                self._fail(f"gave no whole answer to {what} ({error}). Look for a crash.")
        else:
            if request.accepts(answer.status):
                return answer
            self._fail(
                f"answered {what} with status {answer.status}, not {request.status or '2xx'}. "
                "If that is meant, set the request's `status`.",
                body=answer.start,
            )
        return None

    def confirm_alive(self, patience_s: float = 0) -> bool:
        if not self.fault and (ended := self._has_ended(patience_s)):
            how = ended.problem or "exited with status 0. Keep it in the foreground."
            self._fail(f"has a server that {how}")
        return not self.fault

    def confirm_listening(self) -> bool:
        if not self._is_listening() and self.confirm_alive(_DYING_S):
            self._fail("has a server that stopped listening. Look for a crash.")
        return self.confirm_alive()

    @property
    def log(self) -> str:
        return output_tail(self._command.logs)

    def outcome(self, report: object = None) -> Run:
        return self.fault or Run(Usage(0, 0), self._command.logs / "stdout", report=report)

    def _lack(self, path: str | None) -> str | None:
        """Why it is not ready, with the remedy."""
        try:
            socket.create_connection((LOOPBACK, self._port), self._timeout_s).close()
        except OSError:
            return f"nothing listens on its port. Make it listen on {LOOPBACK}:{{port}}"
        if not self._is_listening():
            if self.confirm_alive(_DYING_S):
                self._fail(_NOT_OURS)
            return None
        if path is None:
            return None
        # A connection that stayed open could keep a load generator out.
        probe = Request(path=path, headers={"Connection": "close"})
        try:
            status = self._client.ask(probe, self._timeout_s).status
        except OSError as error:
            return f"GET {path} got no answer ({str(error) or 'timed out'}). Check `ready`"
        return None if probe.accepts(status) else f"GET {path} gave status {status}. Check `ready`"

    def _is_listening(self) -> bool:
        return sys.platform != "linux" or self.tree.listens_on(self._port)

    def _has_ended(self, patience_s: float = 0) -> Run | None:
        if not self._ended and select.select([self._launcher.reports], [], [], patience_s)[0]:
            (self._ended,) = self._launcher.wait()
        return self._ended

    def _fail(self, problem: str, body: bytes = b"") -> None:
        # It may write the reason to its log only after it has answered.
        self.wait_until_idle(_DYING_S)
        shown = [f"The answer began: {body.decode(errors='replace')!r}"] if body else []
        output = "\n".join(filter(None, [*shown, self.log]))
        self.fault = replace(self.outcome(), problem=problem, output=output)

    def _time_out(self, problem: str) -> None:
        self._fail(f"{problem}, or raise `timeout`.")
        self.fault = replace(self.outcome(), stopped=True, timed_out=True)


Servers = Mapping[SideName, SideServer]


@contextmanager
def running(lane: Lane, task: Task, ready: str | None, draw: Draw) -> Iterator[Servers]:
    """Both sides' servers, in the order of the draw. Each is ready, or has a fault."""
    with ExitStack() as stack:
        servers = {
            side: stack.enter_context(closing(SideServer(lane, task, side, draw.seed, port)))
            for side, port in zip(in_order(draw), _two_free_ports(), strict=True)
        }
        for server in servers.values():
            server.wait_until_ready(ready)
        yield servers


def _two_free_ports() -> tuple[int, int]:
    with socket.socket() as one, socket.socket() as other:
        for each in (one, other):
            each.bind((LOOPBACK, 0))
        return one.getsockname()[1], other.getsockname()[1]
