"""One untimed run in which the user's shell scripts write down the failures that they ignore."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from perfwatch.config.watching import script_prelude
from perfwatch.measure.own_code import named_files
from perfwatch.measure.own_code.hidden_failures import ScriptFailures
from perfwatch.measure.process.client import Command
from perfwatch.measure.process.runner import Runner, Task
from perfwatch.model.result import SIDES
from perfwatch.model.sampling import JobState

# A larger one carries a payload.
_LARGEST_SCRIPT = 100_000
_SHEBANG = re.compile(r"#!.*\n")
_SHELL = re.compile(r"\b(ba|da)?sh\b")
_STOPS_AT_FAILURE = re.compile(r"^\s*(set|#!.*)\s+(-\w*e|.*errexit)", re.MULTILINE)
_PIPE = re.compile(r"(?<!\|)\|(?!\|)")


def rehearse_scripts(runner: Runner, task: Task, job: str, state: JobState, seed: int) -> None:
    """Ends the job if a script ignores a failure that only the candidate has."""
    lane = runner.lane
    scripts = {
        side: _scripts(lane.command(task, side, [seed]), runner.sites[side].root) for side in SIDES
    }
    texts = [text for found in scripts.values() for text in found.values()]
    if not any(map(_may_hide_a_failure, texts)) or not shutil.which("bash"):
        return
    logs = {side: lane.folder / f"{side}-script-failures" for side in SIDES}
    failures = ScriptFailures(job, state, "\n".join(texts), logs)
    for side in SIDES:
        with ExitStack() as stack:
            for path, text in scripts[side].items():
                stack.enter_context(_watched(path, text, logs[side]))
            lane.alone(task, side, [seed])
    failures.weigh()


def _scripts(command: Command, root: Path) -> dict[Path, str]:
    """The shell scripts in the tree that the command names, and those that they name."""
    found: dict[Path, str] = {}
    named = sorted(named_files.paths(command))
    for path in named:
        if path not in found and path.is_relative_to(root) and (text := _script_text(path)):
            found[path] = text
            # What precedes a path is often a variable, or `$(dirname "$0")`.
            tails = {re.sub(r"^(\$[^/]*)?/", "", word) for word in named_files.words_in(text)}
            folders = {command.folder, path.parent}
            named += (Path(os.path.realpath(each / tail)) for each in folders for tail in tails)
    return found


def _script_text(path: Path) -> str | None:
    if not os.path.isfile(path) or path.stat().st_size > _LARGEST_SCRIPT:
        return None
    text = os.fsdecode(path.read_bytes())
    shebang = _SHEBANG.match(text)
    is_script = _SHELL.search(shebang[0]) if shebang else path.suffix in (".sh", ".bash")
    return text if is_script and "\0" not in text else None


def _may_hide_a_failure(script: str) -> bool:
    loses_stages = bool(_PIPE.search(script)) and "pipefail" not in script
    return loses_stages or not _STOPS_AT_FAILURE.search(script)


@contextmanager
def _watched(script: Path, text: str, log: Path) -> Iterator[None]:
    """The tree is private, and only the file itself can reach a shell however that is started."""
    start = shebang.end() if (shebang := _SHEBANG.match(text)) else 0
    original = script.rename(script.with_name(f".{script.name}.perfwatch"))
    try:
        script.write_bytes(os.fsencode(text[:start] + script_prelude(text, log) + text[start:]))
        shutil.copystat(original, script)
        yield
    finally:
        original.replace(script)
