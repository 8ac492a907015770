"""Progress on stderr: a live line on a terminal, a plain line now and then in a log."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from perfwatch.gate.paired.loop import LoopProgress
from perfwatch.report.escape import log_safe, one_line
from perfwatch.report.marks import LOG_MARK
from perfwatch.report.wording import describe_elapsed
from perfwatch.units import plural
from perfwatch.workflows.shared.lab import Progress

# Seldom enough not to disturb the runs.
_REDRAW_S = 1.0
_LOG_S = 10.0


@contextmanager
def show_progress() -> Iterator[Progress]:
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not (console.file.isatty() and console.is_interactive):
        console.print(LOG_MARK)
        with _ticking(console.print, _LOG_S) as display:
            yield display
        return
    with (
        Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live,
        _ticking(lambda line: live.update(line, refresh=True), _REDRAW_S) as display,
    ):
        yield display


@contextmanager
def _ticking(show: Callable[[Text], None], every_s: float) -> Iterator[Progress]:
    """A thread shows the line, since a build or a single run can take minutes."""
    display, done = _Display(show), threading.Event()

    def tick() -> None:
        while not done.wait(every_s):
            display.show()

    ticker = threading.Thread(target=tick, name="progress", daemon=True)
    ticker.start()
    try:
        yield display
    finally:
        done.set()
        ticker.join()


class _Display(Progress):
    def __init__(self, show: Callable[[Text], None]) -> None:
        self._show = show
        # One value, so that the ticker never sees half of a change.
        self._state: tuple[str, LoopProgress | None, float] = ("Starting", None, time.monotonic())

    def stage(self, text: str) -> None:
        self._state = (text, None, time.monotonic())
        self.show()

    def step(self, step: LoopProgress) -> None:
        self._state = (self._state[0], step, time.monotonic())

    def show(self) -> None:
        stage, step, since = self._state
        line = log_safe(one_line(_describe(stage, step, time.monotonic() - since)))
        self._show(Text(line, style="dim", no_wrap=True, overflow="ellipsis"))


def _describe(stage: str, step: LoopProgress | None, age_s: float) -> str:
    if step is None:
        return f"{stage} ({describe_elapsed(age_s)} so far)" if age_s >= 1 else stage
    line = f"{stage}: {step.settled:,} of {plural(step.total, 'case')} settled"
    if math.isfinite(left := step.seconds_left - age_s):
        line += (
            f", at most {describe_elapsed(left)} left" if left > 0 else ", finishing the last runs"
        )
    return f"{line} ({plural(step.pairs, 'pair')} of {step.benchmark})"
