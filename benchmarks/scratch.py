"""Scratch repositories, and the real command line run in them."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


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
    for arguments in (["add", "--all"], ["commit", "--quiet", "--message", tag], ["tag", tag]):
        subprocess.run([*git, *arguments], check=True)


def environment() -> dict[str, str]:
    """`python` is this interpreter, as in an activated virtual environment."""
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def check(root: Path, *arguments: str) -> tuple[subprocess.CompletedProcess[str], dict, float]:
    """The finished process, its result file and its wall time."""
    path = root.parent / "result.json"
    path.unlink(missing_ok=True)
    command = [sys.executable, "-m", "perfwatch", "check", "--json", str(path), *arguments]
    started = time.perf_counter()
    done = subprocess.run(command, cwd=root, env=environment(), capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if not path.exists():
        sys.exit(done.stderr)
    return done, json.loads(path.read_text()), seconds
