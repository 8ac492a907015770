"""Weighing the failures that a job's shell wrote down, in runs that ended well."""

import re
import signal
from collections.abc import Mapping
from pathlib import Path

from perfwatch.config.watching import LOG_VARIABLE
from perfwatch.measure.process.client import Command
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.result import SIDES, Failure, SideName, Verdict
from perfwatch.model.sampling import JobState

# How a script stops what it no longer needs.
_STOPPED = {128 + each for each in (signal.SIGHUP, signal.SIGINT, signal.SIGPIPE, signal.SIGTERM)}
# With one of these in the script, these statuses may be an answer or an intended end.
_ANSWERING = re.compile(r"\b([ef]?grep|rg|pgrep|cmp|diff|which|test|expr|read|p?kill)\b|\[ ")
_ANSWERS = {1, 128 + signal.SIGKILL}
_LONGEST_SHOWN = 100


class HiddenFailures:
    def __init__(
        self, job: str, state: JobState, script: str, commands: Mapping[SideName, Command]
    ) -> None:
        self._job, self._state = job, state
        self._logs = {side: Path(each.env[LOG_VARIABLE]) for side, each in commands.items()}
        self._may_answer = bool(_ANSWERING.search(script))
        # For each side, from a status and a command without its paths and seeds to that command.
        self._seen: dict[SideName, dict[tuple[int, str], str]] = {side: {} for side in SIDES}
        for log in self._logs.values():
            log.unlink(missing_ok=True)

    def weigh(self) -> None:
        """What fails on the candidate alone is a crash, and would read as a speed-up."""
        for side in SIDES:
            self._read(side)
        old, new = (self._seen[side] for side in SIDES)
        for key, command in (old | new).items() if self._state.ended is None else ():
            status, on_both = key[0], key in old and key in new
            is_answer = self._may_answer and status in _ANSWERS
            fact = (
                f"`{command[:_LONGEST_SHOWN]}` ended with status {status} in the background or "
                "inside $(...), where the shell ignores it. If that is meant, add `|| true`."
            )
            if key not in old and not is_answer:
                reason = f"did not do its work: {fact}"
                self._state.failures.append(
                    Failure(side="candidate", case=self._job, reason=reason)
                )
                self._state.ended = Verdict.FAILED
                return
            where = "both sides" if on_both else "the baseline" if key in old else "the candidate"
            caveat = Caveat(CaveatKind.WORK_IN_DOUBT, f"In {self._job}, on {where}, {fact}")
            if not (is_answer and on_both) and caveat not in self._state.caveats:
                self._state.caveats.append(caveat)

    def _read(self, side: SideName) -> None:
        log = self._logs[side]
        if not log.exists():
            return
        lines = [line.split(maxsplit=2) for line in log.read_text(errors="replace").split("\n")]
        log.unlink()
        failed_openly = {words[0] for words in lines if len(words) == 1}
        for shell, status, command in (words for words in lines if len(words) == 3):
            if shell not in failed_openly and status.isdecimal() and int(status) not in _STOPPED:
                key = int(status), re.sub(r"/\S*|\d+", "", command)
                self._seen[side].setdefault(key, command)
