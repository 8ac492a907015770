"""What perfwatch can ask about a case's calls."""

from __future__ import annotations

import signal
from contextlib import suppress
from functools import partial
from itertools import islice
from time import thread_time

from . import slots
from .call import StoppedCall
from .confinement import can_confine, run_confined
from .watching import CallNotes, CallStop, ProjectCode, changed_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from types import FrameType
    from typing import Any

    from ..probes import RunOnce
    from .confinement import Tell

_MOST_TRIED_SLOTS, _MOST_SLOTS = 100, 8
_LONGEST_SEED_S = 0.5
# On the wall clock, for each second of CPU time and for a start. The machine may be busy.
_PATIENCE = 10


def carry_out(request: dict[str, Any], run: RunOnce) -> Any:
    if request["probe"] == "confine":
        return can_confine()
    if request["probe"] == "script":
        return run_confined(partial(_run_script, request["script"]), 10 * _PATIENCE)[0]
    code = ProjectCode(request["scope"])
    if request["probe"] == "note":
        notes = CallNotes(code)
        run(notes.follow)
        return notes.found()
    work = {"describe": _describe, "write": _write, "try": _try_all}[request["probe"]]
    stop = CallStop(code, request["call"], partial(work, request, code))
    run(stop.follow)
    return stop.found


def _run_script(script: str, tell: Tell) -> None:
    """Tells whether its test fails."""
    space: dict[str, Any] = {"__name__": "reproducer"}
    exec(script, space)
    try:
        next(each for name, each in space.items() if name.startswith("test_"))()
    except AssertionError:
        tell("failed")
    else:
        tell("passed")


def _describe(request: dict[str, Any], code: ProjectCode, frame: FrameType) -> Any:
    """The slots that the call reads. It has none if it is refused as the case makes it."""

    def work(tell: Tell) -> None:
        call = StoppedCall(frame)
        restore = slots.restorer(call.arguments)
        contents = ((path, slots.content(value)) for path, value in call.values.items() if path)
        # An empty string can be filled, but nobody knows what an empty list may hold.
        filled = islice(((p, c) for p, c in contents if c not in (None, [], {})), _MOST_TRIED_SLOTS)
        found = [(p, slots.shown(c), slots.size_of(c), slots.digest(c)) for p, c in filled]

        def outcome() -> tuple[object, ...]:
            ran: list[Any] = []
            lines = changed_lines(code, lambda: ran.extend(call.run(_LONGEST_SEED_S)))
            ended = bool(lines), ran[1], _summary(ran[2])
            restore()
            return ended

        # It is known to get to the change, and a first call may be too slow to trace.
        _, is_stopped, ending = call.run(_LONGEST_SEED_S)
        usual = True, is_stopped, _summary(ending)
        restore()
        tell(outcome() == usual)
        for path, *rest in found:
            with suppress(Exception):
                # An argument is there to be read. What lies deeper is if it can be spoilt.
                if len(path) == 1 or (
                    slots.put(call.arguments, path, object()) and outcome() != usual
                ):
                    tell((path, *rest))

    told, ending = run_confined(work, _PATIENCE)
    is_refused = not told and ending == signal.SIGSYS
    return {"refused": is_refused, "repeats": told[:1] == [True], "slots": told[1:][:_MOST_SLOTS]}


def _write(request: dict[str, Any], code: ProjectCode, frame: FrameType) -> Any:
    def work(tell: Tell) -> None:
        tell(StoppedCall(frame).written(request["path"], request["variable"]))

    return next(iter(run_confined(work, _PATIENCE)[0]), None)


def _try_all(request: dict[str, Any], code: ProjectCode, frame: FrameType) -> list[Any]:
    """For the trials that there was time for, a reading or None.

    With `together` they share a fork until one of them ends it. That is quick, but no proof.
    """
    trials, spent_s = request["trials"], 0.0
    readings: list[Any] = []
    while len(readings) < len(trials) and spent_s < request["seconds"]:
        left = trials[len(readings) :][: None if request["together"] else 1]
        work = partial(_try_some, request, code, frame, left, request["seconds"] - spent_s)
        told, ending = run_confined(work, _PATIENCE * (1 + request["most_s"]))
        own: list[Any] = []
        for at, reading, _ in told:
            own[at:] = [reading]
        if own and ending and ending != signal.SIGVTALRM:
            own[-1] = None
        readings += own or [None] * len(left)
        spent_s += told[-1][2] + request["most_s"] * bool(ending) if told else 0
    return readings


def _try_some(
    request: dict[str, Any],
    code: ProjectCode,
    frame: FrameType,
    trials: Sequence[Any],
    seconds: float,
    tell: Tell,
) -> None:
    call, most_s, start = StoppedCall(frame), request["most_s"], thread_time()
    digests = {
        path: slots.digest(slots.content(call.values.get(path))) for path in request["slots"]
    }
    restore: Callable[[], None] = lambda: None  # noqa: E731
    # What only a first call does, such as an import, has nothing to do with the input's size.
    if request["repeats"]:
        restore = slots.restorer(call.arguments)
        call.run(_LONGEST_SEED_S)

    def read(at: int, n: int) -> dict[str, Any]:
        """Tells beforehand what holds if the kernel has to stop it."""
        restore()
        size = call.grow(trials[at][0], trials[at][1], n)
        reading: dict[str, Any] = {"n": n, "size": size}
        tell((at, {**reading, "seconds": most_s, "stopped": True}, thread_time() - start))
        took_s, is_stopped, ending = call.run(most_s)
        reading.update(seconds=took_s, stopped=is_stopped)
        if not request["together"]:
            reading.update(raised=isinstance(ending, BaseException), result=_summary(ending))
        return reading

    for at, (path, _, n, most_n) in enumerate(trials):
        reading = None
        # The sides must start from the same value.
        if digests[path] == request["slots"][path]:
            with suppress(Exception):
                reading = _climb(partial(read, at), code, n, most_n, request["goal_s"])
        tell((at, reading, thread_time() - start))
        if thread_time() - start > seconds:
            break


def _climb(
    read: Callable[[int], dict[str, Any]],
    code: ProjectCode,
    n: int,
    most_n: int,
    goal_s: float,
) -> dict[str, Any] | None:
    """Up to a size that takes `goal_s`, unless the input no longer gets to the changed code."""
    if not goal_s:
        return read(n)
    if not (lines := changed_lines(code, partial(read, n))):
        return None
    n = min(most_n, 4 * n)
    reading = read(n)
    while not reading["stopped"] and n < most_n and reading["seconds"] < goal_s:
        n = min(most_n, round(n * min(8, max(2, 1.2 * goal_s / max(reading["seconds"], 1e-6)))))
        reading = read(n)
    return {**reading, "steps": sum(lines.values()), "lines": set(lines)}


def _summary(ending: object) -> object:
    return type(ending).__name__ if isinstance(ending, BaseException) else slots.digest(ending)
