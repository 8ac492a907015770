"""What GitHub does round a job: a test merge, a shallow checkout, variables, files and steps."""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.support.forge import REPOSITORY, TOKEN
from tests.support.repos import Repo

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step.get("id", step["name"]): step for step in ACTION["runs"]["steps"]}
CONFIG = """
benchmarks:
  size:
    command: cat size
    format: number
    deterministic: true
"""


def read_outputs(path):
    entries = re.finditer(r"(?m)^([\w-]+)(?:=(.*)|<<(\w+)\n((?s:.*?))\n\3)$", path.read_text())
    return {each[1]: each[4] or each[2] for each in entries}


def obeyed(log):
    """The lines that the runner would take for commands."""
    found, resume = [], None
    for line in log.splitlines():
        if resume:
            resume = None if line == resume else resume
        elif line.startswith("::stop-commands::"):
            resume = f"::{line.split('::')[2]}::"
        elif line.lstrip().startswith("::") or "##[" in line:
            found.append(line)
    assert resume is None
    return found


@dataclass
class Step:
    status: int
    log: str
    outputs: dict


@dataclass
class Job:
    """One job of one run. `env` holds what the runner would set."""

    folder: Path
    env: dict = field(default_factory=dict)
    checkout: Repo | None = None

    @property
    def summary(self):
        return Path(self.env["GITHUB_STEP_SUMMARY"]).read_text()

    @property
    def outputs(self):
        return read_outputs(Path(self.env["GITHUB_OUTPUT"]))

    @property
    def result(self):
        return json.loads(Path(self.outputs["json"]).read_text())

    def run_action(self, inputs=(), python=sys.executable):
        """Execute the main step of action.yml. With `python=None`, the install step too."""
        defaults = {name: about.get("default", "") for name, about in ACTION["inputs"].items()}
        assert dict(inputs).keys() <= defaults.keys()
        context = {"github.token": TOKEN, "steps.install.outputs.python": python}

        def fill(text):
            return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: context.get(match[1]) or "", text)

        context |= {f"inputs.{name}": fill(text) for name, text in defaults.items()}
        context |= {f"inputs.{name}": text for name, text in dict(inputs).items()}
        log, status = "", 0
        for step in map(STEPS.get, ["perfwatch"] if python else ["install", "perfwatch"]):
            assert step["shell"] == "bash"
            script = self.folder / "step.sh"
            script.write_text(fill(step["run"]))
            Path(self.env["GITHUB_OUTPUT"]).write_text("")
            own = {name: fill(text) for name, text in step.get("env", {}).items()}
            done = subprocess.run(
                ["bash", "--noprofile", "--norc", "-eo", "pipefail", script],
                cwd=Path(self.env["GITHUB_WORKSPACE"], fill(step.get("working-directory", "."))),
                env=os.environ | self.env | {"GITHUB_ACTION_PATH": str(ROOT)} | own,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            log, status = log + done.stdout, done.returncode
            context |= {f"steps.{step['id']}.outputs.{k}": v for k, v in self.outputs.items()}
            if status:
                break
        self.python = context["steps.install.outputs.python"]
        return Step(status, log, {k: fill(v["value"]) for k, v in ACTION["outputs"].items()})


class Hub:
    """A private repository on the forge, whose `main` passes its one benchmark."""

    def __init__(self, folder, forge):
        self.folder, self.forge, self.runs = folder, forge, 100
        forge.git_root = folder / "hosted"
        self._origin = None

    @property
    def origin(self):
        if self._origin is None:
            self._origin = Repo(self.forge.git_root / REPOSITORY)
            self._origin.git("config", "uploadpack.allowAnySHA1InWant", "true")
            self._origin.commit({"perfwatch.yml": CONFIG, "size": "100\n"})
        return self._origin

    def push(self, files, branch="topic"):
        known = self.origin.git("branch", "--list", branch)
        self.origin.git("switch", "--quiet", *([] if known else ["--create"]), branch)
        commit = self.origin.commit(files)
        self.origin.git("switch", "--quiet", "main")
        return commit

    def pull_request(self, labels=(), ref=None, event="pull_request"):
        """A job on the test merge of `topic`. As on GitHub, the event's base lags behind main."""
        git = self.origin.git
        head, lagging = git("rev-parse", "topic"), git("merge-base", "main", "topic")
        git("switch", "--quiet", "--detach", "main")
        git("merge", "--quiet", "--no-ff", "--no-edit", "topic")
        git("update-ref", "refs/pull/7/merge", merge := git("rev-parse", "HEAD"))
        git("switch", "--quiet", "main")
        pull = {
            "number": 7,
            "head": {"sha": head},
            "base": {"sha": lagging},
            "labels": [{"name": name} for name in labels],
        }
        job = self.job(event, {"pull_request": pull}, ref or merge)
        job.env |= {"GITHUB_SHA": merge, "GITHUB_REF": "refs/pull/7/merge"}
        return job

    def job(self, event, payload, commit=None):
        self.runs += 1
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        files = {
            f"GITHUB_{name}": folder / name for name in ("OUTPUT", "STEP_SUMMARY", "ENV", "PATH")
        }
        for path in files.values():
            path.touch()
        payload = {"repository": {"default_branch": "main"}} | payload
        (folder / "event.json").write_text(json.dumps(payload))
        env = files | {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": f"{self.forge.url}/api/v3",
            "GITHUB_SERVER_URL": self.forge.url,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": folder / "event.json",
            "GITHUB_RUN_ID": self.runs,
            "GITHUB_RUN_ATTEMPT": 1,
            "GITHUB_SHA": commit or "",
            "GITHUB_WORKSPACE": folder / "project",
            "RUNNER_TEMP": folder,
            "GIT_ALLOW_PROTOCOL": "file:http",
        }
        job = Job(folder, {name: str(value) for name, value in env.items()})
        if commit is None:
            (folder / "project").mkdir()
            return job
        # One commit deep, detached, and with no credentials left behind.
        job.checkout = Repo(folder / "project")
        job.checkout.git("fetch", "--quiet", "--depth=1", self.origin.root.as_uri(), commit)
        job.checkout.git("switch", "--quiet", "--detach", "FETCH_HEAD")
        job.checkout.git("remote", "add", "origin", f"{self.forge.url}/{REPOSITORY}")
        return job
