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
from workloads import NAMES, PYTHON, environment, run

CHECKOUT = Path(__file__).resolve().parents[2]
TIMEOUT_S = 300


class ToolError(Exception):
    """The tool gave no verdict."""


class Bench:
    """Runs commands in a workload's repository and adds up their wall time.

    `effort` is a peer's amount of measuring, in its own unit, or None for its default.
    """

    def __init__(self, folder: Path, effort: int | None) -> None:
        self.folder, self.effort = folder, effort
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

    def flag(self, template: str) -> list[str]:
        return [] if self.effort is None else template.format(self.effort).split()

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
    shutil.rmtree(results, ignore_errors=True)
    options = ["--factor", 1.05, "--interleave-rounds", *bench.flag("--attribute rounds={}")]
    alarm = "PERFORMANCE DECREASED"
    text = bench.call(bench.python, "-m", "asv", "continuous", *options, "base", tag, alarm=alarm)
    values = []
    for commit in run("git", "rev-parse", "base", tag, cwd=bench.folder / "repo").split():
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
        *bench.flag("--benchmark-max-time={}e-1"),
        alarm=alarm,
    )


def pytest_baseline(bench: Bench) -> None:
    pytest_run(bench, "base", "--benchmark-save=base")


def pytest_benchmark(bench: Bench, tag: str) -> dict:
    alarm = "Performance has regressed"
    options = ["--benchmark-compare=0001", "--benchmark-compare-fail=min:5%"]
    text = pytest_run(bench, tag, *options, alarm=alarm)
    values = [bench.read(side)["benchmarks"][0]["stats"]["data"] for side in ("base", tag)]
    return {"alarm": alarm in text, "values": values}


def pyperf_run(bench: Bench, tag: str = "base") -> None:
    bench.switch(tag)
    if bench.folder.name in PYTHON:
        kind, timed = "timeit", ["--setup", "import work", "work.run()"]
    else:
        kind, timed = "command", ["./program"]
    # When time is short, more processes are worth more than longer values.
    options = ["--output", bench.out / f"{tag}.json", *bench.flag("--loops 1 --processes {}")]
    bench.call(bench.python, "-m", "pyperf", kind, *options, *timed)


def pyperf(bench: Bench, tag: str) -> dict:
    pyperf_run(bench, tag)
    paths = [bench.out / "base.json", bench.out / f"{tag}.json"]
    text = bench.call(bench.python, "-m", "pyperf", "compare_to", "--min-speed", 5, *paths)
    sides = [bench.read(path.name)["benchmarks"][0]["runs"] for path in paths]
    values = [[value for each in runs for value in each.get("values", [])] for runs in sides]
    return {"alarm": "x slower" in text, "values": values}


def hyperfine_run(bench: Bench, tag: str = "base") -> None:
    bench.switch(tag)
    options = ["--warmup", 3, "--export-json", bench.out / tag, *bench.flag("--runs {}")]
    bench.call("hyperfine", "--shell=none", *options, "./program")


def hyperfine(bench: Bench, tag: str) -> dict:
    """hyperfine gives no verdict. This is the test in its scripts folder, with the threshold."""
    hyperfine_run(bench, tag)
    old, new = (bench.read(side)["results"][0]["times"] for side in ("base", tag))
    differs = bool(ttest_ind(old, new, equal_var=False).pvalue < 0.05)
    return {"alarm": differs and fmean(new) > 1.05 * fmean(old), "values": [old, new]}


class Tool(NamedTuple):
    check: Callable[[Bench, str], dict]
    workloads: tuple[str, ...]
    save_baseline: Callable[[Bench], None] | None = None
    # A first guess at a check's seconds, fixed + step * effort, which trials then correct.
    fixed: float = 0
    step: float = 0
    least_effort: int = 0


TOOLS = {
    "perfwatch": Tool(perfwatch, NAMES),
    "asv": Tool(asv, tuple(PYTHON), None, 0.7, 0.8, 2),
    "pytest-benchmark": Tool(pytest_benchmark, tuple(PYTHON), pytest_baseline, 1.0, 0.2, 2),
    "pyperf": Tool(pyperf, NAMES, pyperf_run, 0.4, 0.4, 2),
    "hyperfine": Tool(hyperfine, ("compiled",), hyperfine_run, 0.2, 0.06, 10),
}


def trials(tool: Tool, bench: Bench, changes: list[float]) -> list[dict]:
    """A shared baseline's time, or its failure, is charged in full to each trial."""

    def attempt(step: Callable, *arguments: str) -> dict:
        try:
            return step(bench, *arguments) or {}
        except (ToolError, subprocess.TimeoutExpired) as error:
            return {"error": str(error)}
        except (OSError, LookupError, TypeError, ValueError) as error:
            return {"error": f"no readable result: {error!r}"}

    baseline = attempt(tool.save_baseline) if tool.save_baseline else {}
    baseline_wall = bench.wall
    rows = []
    for added in changes:
        bench.wall = baseline_wall
        result = baseline or attempt(tool.check, f"plus{added}")
        rows.append({"added": added, "wall": bench.wall, "effort": bench.effort} | result)
    return rows
