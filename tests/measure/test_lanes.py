"""Real processes on several cores at once."""

import os
import sys
from pathlib import Path

import pytest

from perfwatch.measure.process.runner import Runner, Task
from perfwatch.measure.process.site import Site
from perfwatch.measure.sharing.records import Sharing
from perfwatch.measure.sources.job import Place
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
    assert runner.lane.alone(shell(script), "baseline", [1]).usage.written == written


def test_pairs_run_at_once_each_on_a_core_of_its_own(runner):
    if runner.most_at_once < 2:
        pytest.skip("needs two cores")
    # Neither pair can end before the other has begun.
    task = shell(
        "touch at-$1; until [ -e at-1 -a -e at-2 ]; do sleep 0.01; done; "
        "grep Cpus_allowed_list /proc/self/status"
    )

    def attempt(lane, draw):
        runs = Place(lane, Sharing.SHARED, runner.cores[lane.index]).run_task(task, [draw])
        return {run.stdout.read_text().split()[-1] for run in runs.values()}

    first, second = runner.on_all_cores(attempt, DRAWS[:2])
    assert len(first) == len(second) == 1
    assert first != second


def test_each_run_gets_new_log_files(runner):
    """A file that is emptied and written again makes its writer wait for the disk."""
    with runner.lane.alone(shell("echo first"), "baseline", [1]).stdout.open() as first:
        second = runner.lane.alone(shell("echo second"), "baseline", [1]).stdout.read_text()
        assert (first.read(), second) == ("first\n", "second\n")


@pytest.mark.parametrize(
    ("script", "left"),
    [
        ("sleep 60 &", True),
        ("setsid sleep 60 &", True),
        ("true & wait", False),
        ("sleep 60 & until grep -qx sleep /proc/$!/comm; do :; done; kill $!", False),
    ],
)
def test_a_process_that_was_not_waited_for_is_noticed(runner, script, left):
    assert runner.lane.alone(shell(script), "baseline", [1]).left_processes is left


def test_long_turns_last_for_the_shared_pair_alone(runner):
    path = Path("/proc/self/sched")
    release = tuple(int(part) for part in os.uname().release.split("-")[0].split(".")[:2])
    if release < (6, 12) or not path.exists() or "se.slice" not in path.read_text():
        pytest.skip("the kernel sets the turns itself")
    task = shell("grep se.slice /proc/self/sched")
    shared = Place(runner.lane, Sharing.SHARED, runner.cores[0], 0.017).run_task(task, DRAWS[:1])
    assert {run.stdout.read_text().split()[-1] for run in shared.values()} == {"17000000"}
    assert "17000000" not in runner.lane.alone(task, "baseline", [1]).stdout.read_text()
