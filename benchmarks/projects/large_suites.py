"""Whole suites: networkx's beside asv, four shards beside one job, and 2,000 cases beside 200.

    python -m benchmarks.projects.large_suites [ROW...] --suite SUITE

    neighbours  networkx's 27 neighbour cases, no change, every case timed
    slower      its whole suite under `select: changed`, one function made 20% slower
    docstring   the same, a docstring changed
    shards      its whole suite, every case timed, in four shards and in one job
    scale       2,000 generated cases against 200; needs no SUITE
    tests       10,000 generated tests against 1,000, under the `python3` on PATH; needs no SUITE

SUITE is as for networkx_project.py. asv runs with its defaults in an existing environment, so it
builds nothing. Its run of one commit is measured once and counted twice, unless --asv-both is
given. On two cores `neighbours` takes a few minutes, and every other row may take a quarter of
an hour. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.projects import networkx_project
from benchmarks.support.scratch import commit, repository

PACKAGES = ("asv==0.6.6", "numpy", "scipy")
NEIGHBOURS = "benchmark_neighbors."
# What --smoke puts in place of the 27 cases, and of the whole suite.
FEW_NEIGHBOURS = f"{NEIGHBOURS}CommonNeighbors.time_star_rim_rim"
FEW_OF_ALL = (
    "benchmark_classes.GraphBenchmark.time_graph_create",
    f"benchmark_shortest_path.UndirectedGraphAtlasSevenNodesConnected.{networkx_project.SLOWED}_w",
)
# The command line, leaving its own peak memory in the file that the first argument names.
_WEIGHED = """
import atexit, pathlib, resource, sys
from perfwatch.cli.main import main
path, unit = pathlib.Path(sys.argv.pop(1)), 1 if sys.platform == "darwin" else 1024
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
atexit.register(lambda: path.write_text(str(peak())))
main()
"""
_TIMED_OUT = 124
_GENERATED = """
def time_sum_{index}(size):
    sum(range(size))

time_sum_{index}.params = list(range(1000, 2000, 100))
time_sum_{index}.param_names = ["size"]
"""
_GENERATED_TESTS = """
import pytest

@pytest.mark.parametrize("size", range(100, 200))
def test_sum(size):
    assert sum(range(size))
"""


@dataclass(frozen=True)
class Check:
    status: int
    result: dict
    seconds: float
    peak_bytes: int

    @property
    def verdicts(self) -> dict[str, str]:
        cases = (case for each in self.result["benchmarks"] for case in each["cases"])
        return {case["name"]: case["verdict"] for case in cases}

    @property
    def all_cleared(self) -> bool:
        return self.status == 0 and set(self.verdicts.values()) <= {"unchanged", "changed"}


class Rows:
    def __init__(self, folder: Path, arguments: argparse.Namespace) -> None:
        self.folder, self.arguments, self.root = folder, arguments, folder / "networkx"
        self.python = arguments.python or sys.executable
        self.neighbour_cases = (FEW_NEIGHBOURS if arguments.smoke else NEIGHBOURS,)
        self.all_cases = FEW_OF_ALL if arguments.smoke else ()
        self._asv_seconds: dict[tuple[str, tuple[str, ...]], float] = {}

    def neighbours(self) -> bool:
        ours = self._networkx("same", self.neighbour_cases, "--select", "all")
        return self._beside_asv(ours, "same", self.neighbour_cases, 0.5, ours.all_cleared)

    def slower(self) -> bool:
        ours = self._networkx("slower", self.all_cases, "--select", "changed")
        right = ours.status == 1 and all(
            verdict == ("regressed" if networkx_project.SLOWED in name else "unchanged")
            for name, verdict in ours.verdicts.items()
        )
        return self._beside_asv(ours, "slower", self.all_cases, 0.2, right)

    def docstring(self) -> bool:
        ours = self._networkx("docstring", self.all_cases, "--select", "changed")
        return self._beside_asv(ours, "docstring", self.all_cases, 0.1, ours.all_cleared)

    def shards(self) -> bool:
        """One after the other, so that each has the machine to itself, as in a CI's matrix."""
        whole = self._networkx("same", self.all_cases, "--select", "all")
        parts = [
            self._networkx("same", self.all_cases, "--select", "all", "--shard", f"{index}/4")
            for index in range(1, 5)
        ]
        files = [self.folder / f"shard-{index}.json" for index in range(4)]
        for path, part in zip(files, parts, strict=True):
            path.write_text(json.dumps(part.result))
        merged = self._perfwatch(self.root, "report", *map(str, files))
        right = merged.status == 0 and merged.verdicts.keys() == whole.verdicts.keys()
        share = max(part.result["seconds"] for part in parts) / whole.result["seconds"]
        return _judged(right, share <= 0.4, f"the slowest shard takes {share:.0%} (target 40%)")

    def scale(self) -> bool:
        functions = 1 if self.arguments.smoke else 20
        text = "".join(_GENERATED.format(index=index) for index in range(functions))
        return self._tenfold("{python: suite}", text, modules=1, most_mb=300)

    def tests(self) -> bool:
        modules = 1 if self.arguments.smoke else 10
        return self._tenfold("{pytest: suite, floor: 50us}", _GENERATED_TESTS, modules, 500)

    def _tenfold(self, settings: str, text: str, modules: int, most_mb: int) -> bool:
        small, large = (self._generated(settings, text, modules * times) for times in (1, 10))
        ratio, megabytes = large.seconds / small.seconds, large.peak_bytes / 1e6
        return _judged(
            small.all_cleared and large.all_cleared,
            ratio <= 10 and megabytes < most_mb,
            f"{len(large.verdicts):,} cases take {ratio:.1f} times as long as "
            f"{len(small.verdicts):,} (target 10), in {megabytes:.0f} MB (target {most_mb})",
        )

    def _generated(self, settings: str, text: str, modules: int) -> Check:
        files = {f"suite/test_{index}.py": text for index in range(modules)}
        config = f"budget: 60m\nbenchmarks: {{generated: {settings}}}\n"
        with repository() as root:
            commit(root, "base", files | {"perfwatch.yml": config})
            commit(root, "same", {"README.md": "No code changes.\n"})
            return self._perfwatch(root, "check", "base", "same")

    def _networkx(self, tag: str, starts: tuple[str, ...], *flags: str) -> Check:
        if not self.root.exists():
            networkx_project.create(self.arguments.suite, self.root)
        only = [word for start in starts for word in ("--only", f"asv/{start}*")]
        return self._perfwatch(self.root, "check", "base", tag, *only, *flags)

    def _perfwatch(self, root: Path, command: str, *arguments: str) -> Check:
        path, peak = self.folder / "result.json", self.folder / "peak"
        path.unlink(missing_ok=True)
        words = [sys.executable, "-c", _WEIGHED, peak, command, "--json", path, *arguments]
        done, seconds = self._timed(words, root)
        if not path.exists():
            sys.exit(done.stderr)
        result = json.loads(path.read_text())
        print(f"  {seconds:6.1f} s  {done.stdout.splitlines()[0]}", flush=True)
        return Check(done.returncode, result, seconds, int(peak.read_text()))

    def _beside_asv(
        self, ours: Check, tag: str, starts: tuple[str, ...], target: float, right: bool
    ) -> bool:
        both = self.arguments.asv_both
        theirs = self._asv("base", starts) + self._asv(tag if both else "base", starts)
        how = "both commits measured" if both else "one commit measured and counted twice"
        share = ours.seconds / theirs
        if theirs >= 2 * self.arguments.asv_limit:
            how += ", and stopped at its limit, so our true share is smaller"
        said = f"{share:.1%} of asv's {theirs:.0f} s ({how}; target {target:.0%})"
        return _judged(right, share <= target, said)

    def _asv(self, tag: str, starts: tuple[str, ...]) -> float:
        if (tag, starts) not in self._asv_seconds:
            networkx_project.switch(self.root, "--detach", tag)
            # asv keeps its record of the machine in HOME.
            env = {"HOME": str(self.folder), "ASV_PYTHONPATH": str(self.root)}
            asv = [self.python, "-m", "asv"]
            self._timed([*asv, "machine", "--yes"], self.root, **env)[0].check_returncode()
            chosen = [f"--bench=^{start}" for start in starts]
            run = ["timeout", str(self.arguments.asv_limit), *asv, "run", "--python=same", *chosen]
            done, seconds = self._timed(run, self.root, **env)
            if done.returncode not in (0, _TIMED_OUT):
                sys.exit(done.stdout + done.stderr)
            progress = done.stdout.rpartition("%]")[0].rpartition("[")[2].strip()
            print(f"  {seconds:6.1f} s  asv run on {tag}, {progress}% done", flush=True)
            self._asv_seconds[tag, starts] = seconds
        return self._asv_seconds[tag, starts]

    def _timed(self, words: list, root: Path, **env: str) -> tuple:
        """Both tools run the suite with the same Python."""
        path = f"{Path(self.python).parent}{os.pathsep}{os.environ['PATH']}"
        env = os.environ | {"PATH": path} | env
        started = time.perf_counter()
        done = subprocess.run(words, cwd=root, env=env, capture_output=True, text=True)
        return done, time.perf_counter() - started


def _judged(right: bool, fast: bool, said: str) -> bool:
    outcome = "met" if right and fast else "MISSED"
    print(f"  {outcome}: {said}; the verdicts are {'right' if right else 'NOT all right'}")
    return right and fast


def _install_asv(folder: Path) -> str:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", *PACKAGES], check=True)
    return str(folder / "bin/python")


def main() -> int:
    beside_asv = ["neighbours", "slower", "docstring"]
    every = [*beside_asv, "shards", "scale", "tests"]
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("rows", nargs="*", default=every)
    parser.add_argument("--suite", type=networkx_project.suite_folder)
    parser.add_argument("--python", type=os.path.abspath, help=f"one with {', '.join(PACKAGES)}")
    parser.add_argument("--asv-limit", type=int, default=3600, help="seconds for a run of asv")
    parser.add_argument("--asv-both", action="store_true", help="run asv on both commits")
    parser.add_argument(
        "--smoke", action="store_true", help="a few cases; the figures mean nothing"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(every):
        parser.error(f"there is no row {unknown.pop()}")
    if arguments.suite is None and set(arguments.rows) - {"scale", "tests"}:
        parser.error("these rows need --suite")
    with tempfile.TemporaryDirectory() as folder:
        if arguments.python is None and set(arguments.rows) & set(beside_asv):
            arguments.python = _install_asv(Path(folder, "environment"))
        rows, met = Rows(Path(folder), arguments), []
        for row in arguments.rows:
            print(row, flush=True)
            met.append(getattr(rows, row)())
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
