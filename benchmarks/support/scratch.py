"""Scratch repositories, and the real command line run in them."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

THIS_PERFWATCH = (sys.executable, "-m", "perfwatch")
FIRST_RELEASE = "c9e508e"


def run(root: Path, *command: object, env: dict[str, str] | None = None) -> str:
    words = list(map(str, command))
    done = subprocess.run(words, cwd=root, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


@contextmanager
def repository() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "project")
        subprocess.run(["git", "init", "--quiet", "--initial-branch=main", root], check=True)
        yield root


def commit(root: Path, tag: str, files: dict[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    git = ["git", "-C", root, "-c", "user.name=perfwatch", "-c", "user.email=perfwatch"]
    for arguments in (
        ["add", "--all"],
        ["commit", "--quiet", "--message", tag],
        ["tag", "-f", tag],
    ):
        subprocess.run([*git, *arguments], check=True, stdout=subprocess.DEVNULL)


def environment() -> dict[str, str]:
    """`python` is this interpreter, as in an activated virtual environment."""
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def on_own_path() -> tuple[str, ...]:
    """A `program` for `check` that finds the project's Python on PATH, and not this one."""
    return ("env", f"PATH={os.environ['PATH']}", *THIS_PERFWATCH)


@contextmanager
def release(name: str) -> Iterator[list[str]]:
    """The command that runs an earlier commit of perfwatch, with this environment's libraries."""
    with tempfile.TemporaryDirectory() as folder:
        archive = ["git", "-C", Path(__file__).parents[2], "archive", name, "perfwatch"]
        packed = subprocess.run(archive, check=True, capture_output=True).stdout
        subprocess.run(["tar", "-x", "-C", folder], input=packed, check=True)
        start = f"import sys; sys.path[0] = {folder!r}; from perfwatch.cli.main import main; main()"
        yield [sys.executable, "-c", start]


def check(
    root: Path, *arguments: str, program: Sequence[str] = THIS_PERFWATCH
) -> tuple[subprocess.CompletedProcess[str], dict, float]:
    """The finished process, its result file and its wall time."""
    path = root.parent / "result.json"
    path.unlink(missing_ok=True)
    command = [*program, "check", "--json", str(path), *arguments]
    started = time.perf_counter()
    done = subprocess.run(command, cwd=root, env=environment(), capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if not path.exists():
        sys.exit(done.stderr)
    return done, json.loads(path.read_text()), seconds


def children_cpu_s() -> float:
    """Of the processes that have ended so far."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
