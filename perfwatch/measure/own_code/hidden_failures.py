"""Weighing the failures that a shell did not pass on, in runs and builds that ended well."""

import re
import signal
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from perfwatch.errors import MeasureError
from perfwatch.measure.process.site import Site
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.result import SIDES, Failure, SideName, Verdict
from perfwatch.model.sampling import JobState

# How a script stops what it no longer needs.
_STOPPED = {128 + each for each in (signal.SIGHUP, signal.SIGINT, signal.SIGPIPE, signal.SIGTERM)}
# With one of these in the script, these statuses may be an answer or an intended end.
_ANSWERERS = r"([ef]?grep|rg|pgrep|cmp|diff|which|test|expr|read|p?kill)\b|\[ "
_ANSWERING = re.compile(rf"\b{_ANSWERERS}")
_ANSWERS = {1, 128 + signal.SIGKILL}
# Nearly every script file has one somewhere, so there it must be in the command that failed.
_ANSWERING_COMMAND = re.compile(rf"(^|[|(`])\s*({_ANSWERERS}|\[\[|\(\(|let |type |command -v )")
_LONGEST_SHOWN = 100


class HiddenFailures:
    """Those in the background or inside $(...) of a command."""

    _PLACE = "in the background or inside $(...), where the shell ignores it"

    def __init__(
        self, job: str, state: JobState, script: str, logs: Mapping[SideName, Path]
    ) -> None:
        self._job, self._state, self._script, self._logs = job, state, script, logs
        self._seen: dict[SideName, dict[tuple[int, str], str]] = {side: {} for side in SIDES}
        for log in logs.values():
            log.unlink(missing_ok=True)

    def weigh(self) -> None:
        """What fails on the candidate alone is a crash, and would read as a speed-up."""
        for side in SIDES:
            self._seen[side] = _alike(read_log(self._logs[side])) | self._seen[side]
        old, new = (self._seen[side] for side in SIDES)
        for key, command in (old | new).items() if self._state.ended is None else ():
            status, on_both = key[0], key in old and key in new
            is_answer = self._may_be_answer(status, command)
            fact = (
                f"`{command[:_LONGEST_SHOWN]}` ended with status {status} {self._PLACE}. "
                "If that is meant, add `|| true`."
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

    def _may_be_answer(self, status: int, command: str) -> bool:
        return status in _ANSWERS and bool(_ANSWERING.search(self._script))


class ScriptFailures(HiddenFailures):
    """Those in the user's own script files."""

    _PLACE = "in a script that went on regardless"

    def _may_be_answer(self, status: int, command: str) -> bool:
        if status == 1:
            return bool(_ANSWERING_COMMAND.search(command))
        return status in _ANSWERS and "kill" in self._script


def read_log(log: Path) -> Iterator[tuple[int, str]]:
    """The statuses and commands that were written down since the last call."""
    if not log.exists():
        return
    lines = [line.split(maxsplit=2) for line in log.read_text(errors="replace").split("\n")]
    log.unlink()
    failed_openly = {words[0] for words in lines if len(words) == 1}
    for shell, status, command in (words for words in lines if len(words) == 3):
        if shell not in failed_openly and status.isdecimal():
            yield int(status), command


def weigh_builds(sites: Mapping[SideName, Site]) -> list[Caveat]:
    """Raises MeasureError if what a build started died on one side only.

    The usual cause is an address that the other side's server holds, which then answers for both.
    """
    died = {side: _alike(site.leftovers.failures()) for side, site in sites.items()}
    facts = {
        side: f"`{command[:_LONGEST_SHOWN]}`, which the build started, ended with status {status}."
        for side, failures in died.items()
        for (status, _), command in failures.items()
    }
    remedy = (
        "If it is a server, give each side an address of its own, such as {root}/app.sock. "
        "If it may fail, write `COMMAND || true &`."
    )
    if len(died["baseline"]) != len(died["candidate"]):
        side = max(SIDES, key=lambda each: len(died[each]))
        raise MeasureError(
            f"On the {side}, {facts[side]} The other side's may have stood in for it. {remedy}"
        )
    texts = [f"On both sides, {facts['candidate']} {remedy}"] if facts else []
    return [Caveat(CaveatKind.WORK_IN_DOUBT, text) for text in texts]


def _alike(failures: Iterable[tuple[int, str]]) -> dict[tuple[int, str], str]:
    """From each status and command, without its paths and seeds, to that command."""
    return {
        (status, re.sub(r"/\S*|\d+", "", command)): command
        for status, command in failures
        if status not in _STOPPED
    }
