"""A CI machine that has no toolchain until a workflow's steps bring one, and no network."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import threading
from functools import partial
from hashlib import sha1
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pip
import yaml

from tests.support.forge_runner import read_outputs
from tests.support.packages import wheel

_TOOLCHAINS = re.compile(r"(python|pip|node|npm|npx|yarn|corepack|go$|java).*")
# As each action's own action.yml has them.
_INPUTS = {
    "actions/checkout": {"persist-credentials"},
    "actions/cache": {"path", "key", "restore-keys"},
    "actions/setup-python": {"python-version"},
    "actions/setup-node": {"node-version", "package-manager-cache"},
    "actions/setup-go": {"go-version", "cache"},
    "actions/setup-java": {"distribution", "java-version"},
    "conda-incubator/setup-miniconda": {
        "miniforge-version",
        "activate-environment",
        "conda-remove-defaults",
    },
}
_BROUGHT = {
    "actions/setup-node": {"node": "node", "npm": "npm"},
    "actions/setup-go": {"go": "go"},
    "actions/setup-java": {"java": "java"},
    "conda-incubator/setup-miniconda": {"conda": "micromamba"},
}

# Its new environments get a link to a pip that is compiled already, which saves many seconds.
_PYTHON = """#!/bin/sh -e
[ "$1 $2" = "-m venv" ] || exec '{prefix}/bin/python' "$@"
'{python}' -m venv --without-pip "$3"
ln -s '{pip}' "$3"/lib/*/site-packages/
echo 'exec "${{0%/*}}/python" -m pip "$@"' > "$3/bin/pip"
chmod +x "$3/bin/pip"
"""


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


class BareMachine:
    """Its indexes are the folder `index`. A tool from there starts the one that is installed."""

    def __init__(self, folder):
        self.folder, self.index = folder, folder / "index"
        self.home, self.programs = folder / "home", folder / "bin"
        for each in (self.index, self.home, self.programs):
            each.mkdir(parents=True)
        for path in Path("/usr/bin").iterdir():
            if not _TOOLCHAINS.match(path.name):
                (self.programs / path.name).symlink_to(path)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=self.index))
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.cached = []
        self.env = {
            "CI": "true",
            "HOME": str(self.home),
            # Yarn would ignore the home of root.
            "XDG_CACHE_HOME": f"{self.home}/.cache",
            "PATH": f"{self.home}/global/bin:{self.programs}",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(self.index),
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "UV_NO_CONFIG": "1",
            "UV_OFFLINE": "1",
            "UV_FIND_LINKS": str(self.index),
            "PDM_PYPI_URL": self.url,
            "PDM_CHECK_UPDATE": "0",
            "npm_config_registry": self.url,
            "npm_config_prefix": f"{self.home}/global",
            "npm_config_update_notifier": "false",
            "YARN_REGISTRY": self.url,
            "YARN_DISABLE_SELF_UPDATE_CHECK": "true",
            "GOPROXY": self.url,
            "GOSUMDB": "off",
            "GOFLAGS": "-modcacherw",
            "GOTOOLCHAIN": "local",
            "CARGO_NET_OFFLINE": "true",
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", os.path.expanduser("~/.rustup")),
            "CONDA_PKGS_DIRS": f"{self.home}/conda_pkgs_dir",
            "MAMBA_NO_RC": "true",
        }

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def bring(self, **programs):
        for name, source in programs.items():
            (self.programs / name).unlink(missing_ok=True)
            (self.programs / name).symlink_to(shutil.which(source))

    def bring_python(self):
        prefix, start = self.folder / "python", self.folder / "python/start"
        script = _PYTHON.format(python=sys.executable, pip=pip.__path__[0], prefix=prefix)
        subprocess.run(["sh", "-ec", script, "sh", "-m", "venv", prefix], check=True)
        start.mkdir()
        for name in ("python", "python3"):
            (start / name).write_text(script)
            (start / name).chmod(0o755)
        self.env["PATH"] = f"{start}:{prefix}/bin:{self.env['PATH']}"

    def offer_wheel(self, tool):
        start = f"import os, sys\ndef main(): os.execv({shutil.which(tool)!r}, sys.argv)"
        return wheel(self.index, tool, "1.0", start, script=tool)

    def offer_to_npm(self, name, version, files, **about):
        about |= {"name": name, "version": version}
        with tarfile.open(self.index / f"{name}.tgz", "w:gz") as archive:
            for path, content in (files | {"package.json": json.dumps(about)}).items():
                entry = tarfile.TarInfo(f"package/{path}")
                entry.size, entry.mode = len(content), 0o755
                archive.addfile(entry, io.BytesIO(content.encode()))
        digest = sha1((self.index / f"{name}.tgz").read_bytes()).hexdigest()
        about["dist"] = {"tarball": f"{self.url}/{name}.tgz", "shasum": digest}
        listed = {"name": name, "dist-tags": {"latest": version}, "versions": {version: about}}
        (self.index / name).write_text(json.dumps(listed))

    def as_developer(self, command, folder):
        """With the tools that are installed here, and another home than the job's."""
        home = str(self.folder / "developer")
        own = {"PATH": os.environ["PATH"], "HOME": home, "XDG_CACHE_HOME": home, "CI": ""}
        _run(command, folder, self.env | own)

    def run_steps(self, job):
        """Those before perfwatch's own, in the job's checkout. They leave their variables."""
        text = (job.checkout.root / ".github/workflows/perfwatch.yml").read_text()
        *steps, _ = yaml.safe_load(text)["jobs"]["perfwatch"]["steps"]
        for step in steps:
            if "run" in step:
                _run(step["run"], job.checkout.root, job.env | self.env)
                added = Path(job.env["GITHUB_PATH"]).read_text().split()
                self.env["PATH"] = ":".join([*reversed(added), self.env["PATH"]])
                self.env |= read_outputs(Path(job.env["GITHUB_ENV"]))
            else:
                self._play(step["uses"].partition("@")[0], step["with"])
        job.env |= self.env

    def _play(self, action, inputs):
        assert inputs.keys() == _INPUTS[action]
        self.bring(**_BROUGHT.get(action, {}))
        if action == "actions/setup-python":
            self.bring_python()
        if action == "actions/cache":
            self.cached += [self.home / each.removeprefix("~/") for each in inputs["path"].split()]


def _run(script, folder, env):
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
