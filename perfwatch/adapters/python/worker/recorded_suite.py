"""A suite whose import, setups and calls are run under a `Recorder`, and are not timed."""

from __future__ import annotations

from functools import partial
from time import process_time

from .actions import AsvActions
from .clock import perf_counter
from .line_log import FIRST
from .recording import Recorder
from .timing import LONG_CALL_S

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .function import AsvFunction
    from .turns import Turns


class RecordedAsvActions(AsvActions):
    _recorder: Recorder

    def __init__(self, start: dict[str, Any], scratch: str) -> None:
        self._recorder = Recorder(start["watch"])
        with self._recorder.watching():
            super().__init__(start, scratch)
        self._recorder.end_import()

    def _run(self, request: dict[str, Any], turns: Turns) -> dict[str, Any]:
        if not self._recorder.is_done:
            self._started_s = process_time()
            with self._recorder.watching():
                super()._run(request, turns)
        return {}

    def _act(self, function: AsvFunction, request: dict[str, Any], turns: Turns) -> dict[str, Any]:
        setup_s = process_time() - self._started_s
        checked = partial(function.checked_call, *function.arguments)
        started_s = perf_counter()
        self._recorder.lines.during(FIRST, partial(self._recorder.call_once, checked))
        if request["repeats"]:
            call = checked if function.awaited else partial(function.call, *function.arguments)
            renew = function.renew if function.setups else None
            if self._recorder.notes_lines and perf_counter() - started_s < LONG_CALL_S:
                self._recorder.lines.note_later_call(call, renew)
            warm_up_s = max(0, function.setting("warmup_time", 0))
            self._recorder.call_again(call, renew, setup_s, warm_up_s)
        return {}
