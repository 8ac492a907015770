"""Real git repositories, and the real command line run in them."""

import contextlib
import io
import json
import os
import shlex
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

from perfwatch.cli.main import run

# Starts in a few milliseconds.
PYTHON = f"{shlex.quote(sys.executable)} -S"
GIT_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "test",
    "GIT_AUTHOR_EMAIL": "test@example.invalid",
    "GIT_COMMITTER_NAME": "test",
    "GIT_COMMITTER_EMAIL": "test@example.invalid",
    "GIT_ALLOW_PROTOCOL": "file",
}


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    result: dict | None = None

    @property
    def text(self):
        return self.stdout + self.stderr

    @property
    def verdicts(self):
        return {each["name"]: each["verdict"] for each in self.result["benchmarks"]}

    @property
    def cases(self):
        return [case for each in self.result["benchmarks"] for case in each["cases"]]

    @property
    def case(self):
        (only,) = self.cases
        return only


def perfwatch(*arguments, cwd="."):
    """The command line in this process, which spares each test the time to import SciPy."""
    stdout, stderr = io.StringIO(), io.StringIO()
    with (
        contextlib.chdir(cwd),
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(stderr),
    ):
        status = run([str(argument) for argument in arguments])
    outcome = Outcome(status, stdout.getvalue(), stderr.getvalue())
    assert "internal error" not in outcome.stderr, outcome.stderr
    return outcome


class Repo:
    def __init__(self, root, *, create=True):
        self.root = Path(root)
        if create:
            self.root.mkdir(parents=True)
            self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *arguments):
        done = subprocess.run(
            ["git", *map(str, arguments)],
            cwd=self.root,
            env=os.environ | GIT_ENV,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """None removes a file. One that starts with `#!` is made executable."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(content).lstrip("\n"))
            if path.read_text().startswith("#!"):
                path.chmod(0o755)

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def run(self, command, *arguments, cwd="."):
        """Run a command that takes --json, and load what it wrote."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "result.json")
            outcome = perfwatch(command, "--json", path, *arguments, cwd=self.root / cwd)
            outcome.result = json.loads(path.read_text()) if path.exists() else None
        return outcome

    def check(self, *arguments, cwd="."):
        return self.run("check", *arguments, cwd=cwd)

    def state(self):
        """Everything that perfwatch must leave as it found it."""
        files = {
            path: path.read_bytes()
            for path in self.root.rglob("*")
            if path.is_file() and ".git" not in path.relative_to(self.root).parts
        }
        index = (self.root / self.git("rev-parse", "--git-path", "index")).read_bytes()
        return files, index, self.git("show-ref", "--head"), self.git("worktree", "list")
