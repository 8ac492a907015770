"""perfwatch as a process of its own, with a temporary folder that shows what it leaves."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

collect_ignore_glob = [] if sys.platform == "linux" else ["test_*"]


class Scene:
    """A repository whose last commit regressed, so that no run may pass."""

    def __init__(self, repo, folder):
        self.repo, self.folder = repo, folder
        self.scratch, self.result = folder / "scratch", folder / "result.json"
        self.scratch.mkdir()
        self.env = os.environ | {"TMPDIR": str(self.scratch)}
        self.env.pop("PYTHONUNBUFFERED", None)

    def commit(self, checkout="true", build="true", run="true", settings=None):
        """Each argument is a shell command for that stage. An empty `build` means none."""
        settings = settings or "format: number, deterministic: true"
        config = "build: sh build\n" * bool(build)
        config += f"benchmarks:\n  b: {{command: sh run, {settings}}}\n"
        scripts = {"build": build, "run": f"{run}\ncat size"}
        files = {"perfwatch.yml": config, ".gitattributes": "size filter=hook", "size": "1"}
        self.repo.commit(files | scripts)
        self.repo.commit({"size": "2"})
        self.repo.git("config", "filter.hook.smudge", f"{checkout}; cat")
        self.before = self.state()

    def state(self):
        """Every file of the repository, git's own included."""
        return {path: path.read_bytes() for path in self.repo.root.rglob("*") if path.is_file()}

    def start(self, *arguments, prelude="", prefix=(), **streams):
        program = f"{prelude}\nfrom perfwatch.cli.main import main\nmain()"
        return subprocess.Popen(
            [*prefix, sys.executable, "-c", program, *(arguments or self.check)],
            cwd=self.repo.root,
            env=self.env,
            start_new_session=True,
            text=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams,
        )

    @property
    def check(self):
        return "check", "HEAD~1", "HEAD", "--json", self.result

    @property
    def written(self):
        return json.loads(self.result.read_text())

    def finish(self, process):
        """Its status and output, once nothing of it is left."""
        output = "".join(filter(None, process.communicate(timeout=120)))
        assert "Traceback" not in output, output
        assert "Exception ignored" not in output, output
        self.wait_for(lambda: not self.processes() and not any(self.scratch.iterdir()))
        assert self.state() == self.before
        return process.returncode, output

    def next_run_works(self):
        outcome = self.repo.check("HEAD~1", "HEAD")
        assert (outcome.status, outcome.verdicts) == (1, {"b": "regressed"})

    def processes(self):
        """Those that work in this scene's folder, whatever session they have moved to."""
        found = []
        for link in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (link / "cwd").readlink().is_relative_to(self.folder):
                    found.append(int(link.name))
        return found

    @staticmethod
    def wait_for(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)


@pytest.fixture
def scene(repo, tmp_path):
    scene = Scene(repo, tmp_path)
    yield scene
    for pid in scene.processes():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
