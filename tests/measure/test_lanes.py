"""Real processes on several cores at once."""

import os
import sys
from pathlib import Path

import pytest

from perfwatch.measure.process.runner import Runner, Task
from perfwatch.measure.process.site import Site
from perfwatch.measure.sources.reliability import failed_sides
from perfwatch.model.result import SIDES
from perfwatch.model.sampling import Draw

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's interfaces")
DRAWS = [Draw(seed, seed % 2 == 0) for seed in range(1, 9)]


@pytest.fixture
def runner(tmp_path):
    sites = {side: Site(tmp_path, tmp_path, tmp_path / "checkout") for side in SIDES}
    with Runner(sites, tmp_path / "runs") as runner:
        yield runner


def shell(script):
    return Task(("sh", "-c", script, "sh", "{seed}"), timeout_s=60)


@pytest.mark.skipif(not os.path.exists("/proc/self/io"), reason="the kernel counts no writes")
@pytest.mark.parametrize(
    ("script", "written"), [("echo out; echo err >&2", 0), ("echo out; echo a > file", 2)]
)
def test_writes_are_told_from_output(runner, script, written):
    assert runner.lane.alone(shell(script), "baseline", [1]).written == written


def test_pairs_run_at_once_each_on_a_core_of_its_own(runner):
    if runner.most_at_once < 2:
        pytest.skip("needs two cores")
    # Neither pair can end before the other has begun.
    task = shell(
        "touch at-$1; until [ -e at-1 -a -e at-2 ]; do sleep 0.01; done; "
        "grep Cpus_allowed_list /proc/self/status"
    )

    def attempt(lane, draw, core):
        runs = lane.share_core(task, draw, core, 0.01)
        return {run.stdout.read_text().split()[-1] for run in runs.values()}

    (_, first), (_, second) = runner.abreast(attempt, DRAWS[:2], 2, lambda _: False)
    assert len(first) == len(second) == 1
    assert first != second


def test_no_pair_starts_after_a_failure(runner):
    def attempt(lane, draw, core):
        return lane.apart(shell("exit 1"), draw, core)

    taken = runner.abreast(attempt, DRAWS, runner.most_at_once, failed_sides)
    assert 1 <= len(taken) <= runner.most_at_once


def test_long_turns_last_for_the_shared_pair_alone(runner):
    path = Path("/proc/self/sched")
    release = tuple(int(part) for part in os.uname().release.split("-")[0].split(".")[:2])
    if release < (6, 12) or not path.exists() or "se.slice" not in path.read_text():
        pytest.skip("the kernel sets the turns itself")
    task = shell("grep se.slice /proc/self/sched")
    shared = runner.lane.share_core(task, DRAWS[0], min(os.sched_getaffinity(0)), 0.017)
    assert {run.stdout.read_text().split()[-1] for run in shared.values()} == {"17000000"}
    assert "17000000" not in runner.lane.alone(task, "baseline", [1]).stdout.read_text()
