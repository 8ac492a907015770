"""Time the install step of action.yml against a plain `venv` and `pip install`, without caches.

    python benchmarks/action_install.py [ROUNDS]

Each is followed by the imports of a first check, since the action compiles no bytecode ahead.
Most of the time goes to the package index, so the ratio says more than the seconds do.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import yaml

ROOT = Path(__file__).resolve().parents[1]
SCRIPTS = {
    "action": yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][0]["run"],
    "pip": 'python3 -m venv venv; venv/bin/pip install --quiet "$GITHUB_ACTION_PATH"',
}


def seconds_for(command: list[str], folder: str) -> float:
    runner = {"RUNNER_TEMP": folder, "GITHUB_OUTPUT": f"{folder}/output", "HTML": ""}
    env = os.environ | runner | {"GITHUB_ACTION_PATH": str(ROOT), "PIP_NO_CACHE_DIR": "1"}
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
    return time.perf_counter() - start


def install(script: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        installing = seconds_for(["bash", "-eo", "pipefail", "-c", script], folder)
        python = next(Path(folder).glob("**/venv/bin/python"))
        first_use = [str(python), "-I", "-c", "import perfwatch.workflows.ci.action"]
        return installing, installing + seconds_for(first_use, folder)


def main(rounds: int) -> None:
    times = [{name: install(script) for name, script in SCRIPTS.items()} for _ in range(rounds)]
    for index, what in enumerate(("install", "install and first import")):
        action, pip = (median(each[name][index] for each in times) for name in SCRIPTS)
        print(f"{what}: action {action:.1f} s, pip {pip:.1f} s, ratio {action / pip:.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3)
