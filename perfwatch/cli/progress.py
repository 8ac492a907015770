"""Progress on stderr: a live line on a terminal, a few plain lines in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from perfwatch.gate.paired.loop import Step
from perfwatch.report.escape import log_safe, one_line
from perfwatch.units import plural
from perfwatch.workflows.shared.lab import Progress

_REDRAW_S = 0.1
# Some CI systems end a job that is silent for ten minutes.
_HEARTBEAT_S = 60.0


@contextmanager
def show_progress() -> Iterator[Progress]:
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not (console.file.isatty() and console.is_interactive):
        yield _Display(console, None)
        return
    # Drawn between runs only: a thread that redraws would disturb them.
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield _Display(console, live)


class _Display(Progress):
    def __init__(self, console: Console, live: Live | None) -> None:
        self._console, self._live = console, live
        self._shown_at = time.monotonic()

    def stage(self, text: str) -> None:
        self._shown_at = time.monotonic()
        line = Text(log_safe(one_line(text)), style="dim", no_wrap=True, overflow="ellipsis")
        if self._live:
            self._live.update(line, refresh=True)
        else:
            self._console.print(line)

    def step(self, step: Step) -> None:
        if time.monotonic() - self._shown_at > (_REDRAW_S if self._live else _HEARTBEAT_S):
            self.stage(
                f"{step.finished} of {step.total} settled; "
                f"{plural(step.pairs, 'pair')} of {step.benchmark}"
            )
