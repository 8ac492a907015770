"""Each tool's check of one change. Every threshold is 5%, which is perfwatch's default."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from scipy.stats import ttest_ind

from benchmarks.side_by_side.workloads import NAMES, PYTHON, environment
from benchmarks.support.scratch import run

CHECKOUT = Path(__file__).resolve().parents[2]
TIMEOUT_S = 300


class ToolError(Exception):
    """The tool gave no verdict."""


class Bench:
    """Runs commands in a workload's repository and adds up their wall time."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.python = folder.parent / "env/bin/python"
        self.out = folder / "out"
        self.wall = 0.0
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()

    def call(self, *command: object, alarm: str | None = None, **env: str) -> str:
        """The output. Exit status 1 is no error if `alarm` is in it."""
        started = time.perf_counter()
        with subprocess.Popen(
            list(map(str, command)),
            cwd=self.folder / "repo",
            env=environment(self.folder.parent) | env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            process_group=0,
        ) as process:
            try:
                text, _ = process.communicate(timeout=TIMEOUT_S)
            except BaseException:
                # Ctrl-C first, so that the tool ends the workers it has in other groups.
                with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, signal.SIGINT)
                    process.communicate(timeout=10)
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise
            finally:
                self.wall += time.perf_counter() - started
        alarmed = process.returncode == 1 and alarm is not None and alarm in text
        if process.returncode and not alarmed:
            raise ToolError(f"exit {process.returncode}: {text[-2000:]}")
        return text

    def switch(self, tag: str) -> None:
        self.call("git", "switch", "--force", "--detach", tag)
        # Cached bytecode would pass for the new file if that had the same size and second.
        self.call("git", "clean", "-xdf")

    def read(self, name: str) -> dict:
        return json.loads((self.out / name).read_text())


def perfwatch(bench: Bench, tag: str) -> dict:
    command = [sys.executable, "-m", "perfwatch", "check", "base", tag]
    bench.call(*command, "--json", bench.out / tag, alarm="regressed", PYTHONPATH=str(CHECKOUT))
    result = bench.read(tag)
    (benchmark,) = result["benchmarks"]
    (case,) = benchmark["cases"]
    return {
        "alarm": not result["passed"],
        "values": [case["baseline"], case["candidate"]],
        "estimate": case["change"]["estimate"],
        "verdict": benchmark["verdict"],
        "mode": case["mode"],
    }


def asv(bench: Bench, tag: str) -> dict:
    results = bench.out / "results"
    options = ["--factor", 1.05, "--interleave-rounds"]
    alarm = "PERFORMANCE DECREASED"
    text = bench.call(bench.python, "-m", "asv", "continuous", *options, "base", tag, alarm=alarm)
    values = []
    for commit in run(bench.folder / "repo", "git", "rev-parse", "base", tag).split():
        (path,) = results.glob(f"*/{commit[:8]}-*.json")
        stored = json.loads(path.read_text())
        samples = stored["results"]["bench.time_work"][stored["result_columns"].index("samples")]
        values.append(list(samples[0]))
    return {"alarm": alarm in text, "values": values}


def pytest_run(bench: Bench, tag: str, *options: str, alarm: str | None = None) -> str:
    bench.switch(tag)
    return bench.call(
        *(bench.python, "-m", "pytest", "test_work.py", "--benchmark-disable-gc", *options),
        f"--benchmark-storage={bench.out / 'saved'}",
        f"--benchmark-json={bench.out / tag}",
        alarm=alarm,
    )


def pytest_benchmark(bench: Bench, tag: str) -> dict:
    pytest_run(bench, "base", "--benchmark-save=base")
    alarm = "Performance has regressed"
    options = ["--benchmark-compare=0001", "--benchmark-compare-fail=min:5%"]
    text = pytest_run(bench, tag, *options, alarm=alarm)
    values = [bench.read(side)["benchmarks"][0]["stats"]["data"] for side in ("base", tag)]
    return {"alarm": alarm in text, "values": values}


def hyperfine_run(bench: Bench, tag: str) -> None:
    bench.switch(tag)
    options = ["--warmup", 3, "--export-json", bench.out / tag]
    bench.call("hyperfine", "--shell=none", *options, "./program")


def hyperfine(bench: Bench, tag: str) -> dict:
    """hyperfine gives no verdict. This is the test in its scripts folder, with the threshold."""
    hyperfine_run(bench, "base")
    hyperfine_run(bench, tag)
    old, new = (bench.read(side)["results"][0]["times"] for side in ("base", tag))
    differs = bool(ttest_ind(old, new, equal_var=False).pvalue < 0.05)
    return {"alarm": differs and fmean(new) > 1.05 * fmean(old), "values": [old, new]}


class Tool(NamedTuple):
    check: Callable[[Bench, str], dict]
    workloads: tuple[str, ...]


TOOLS = {
    "perfwatch": Tool(perfwatch, NAMES),
    "asv": Tool(asv, tuple(PYTHON)),
    "pytest-benchmark": Tool(pytest_benchmark, tuple(PYTHON)),
    "hyperfine": Tool(hyperfine, ("compiled",)),
}


def trial(tool: Tool, bench: Bench, added: float) -> dict:
    try:
        result = tool.check(bench, f"plus{added}")
    except (ToolError, subprocess.TimeoutExpired) as error:
        result = {"error": str(error)}
    except (OSError, LookupError, TypeError, ValueError) as error:
        result = {"error": f"no readable result: {error!r}"}
    return result | {"wall": bench.wall}
