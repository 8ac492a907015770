"""The one clock, on scripted counters and on real processes whose effects no load can hide."""

import os
import sys

import pytest

from perfwatch.measure.process import machine
from perfwatch.measure.process.observer import Thread, Timeline, overlap_share
from perfwatch.measure.process.runner import Runner, Task
from perfwatch.measure.process.site import Site
from perfwatch.measure.process.usage import Activity, Clocks, Moment, usage_of
from perfwatch.measure.sharing.records import Sharing
from perfwatch.measure.sources.job import Place
from perfwatch.model.result import SIDES
from perfwatch.model.sampling import Draw


@pytest.mark.parametrize(
    ("wall", "cpu", "own", "slept", "activity", "time"),
    [
        pytest.param(500, 100, 100, 0, None, 100, id="queueing is left out"),
        pytest.param(500, 70, 70, 10, None, 80, id="a sleep is added"),
        pytest.param(500, 100, 0, 500, Activity(0, 0), 100, id="a joined thread is no wait"),
        pytest.param(500, 100, 0, 500, Activity(0.1, 0), 150, id="a child's sleep is one"),
        pytest.param(500, 200, 0, 500, Activity(0, 0.5), 100, id="parallel work counts once"),
        pytest.param(100, 200, 100, 0, None, 100, id="so does work that nobody waited for"),
        pytest.param(500, 100, 100, None, None, 500, id="wall time without statistics"),
    ],
)
def test_time_is_cpu_time_plus_waiting(wall, cpu, own, slept, activity, time):
    assert usage_of(Clocks(wall, cpu, own, slept, 0, 0, 0), activity).time_s == time


def test_a_thread_that_queues_behind_other_programs_unobserved_is_no_wait():
    # Both threads work for 10 and queue for 30 behind others. The first also queues for its helper.
    assert usage_of(Clocks(90, 20, 10, 40, 0, 0, 0)).waited_s == 0
    assert usage_of(Clocks(110, 20, 10, 60, 0, 0, 0)).waited_s == 20


@pytest.mark.parametrize(
    ("wall", "slept", "overlap_share", "time"),
    [
        pytest.param(100, 30, 0.1, 100, id="waking the next thread is no parallel work"),
        pytest.param(60, 10, 0, 60, id="more work than time is"),
        pytest.param(400, 0, 0.5, 50, id="so are threads that queue side by side"),
    ],
)
def test_threads_that_pass_a_lock(wall, slept, overlap_share, time):
    clocks = Clocks(wall, 100, 50, slept, 0, 0, 0)
    assert usage_of(clocks, Activity(0, overlap_share), hands_over=True).time_s == time


def span(*samples):
    """Each sample is a state, a number of sleeps and a CPU time for each thread."""
    timeline = Timeline()
    for sample in samples:
        timeline.add({tid: Thread(*thread) for tid, thread in enumerate(sample)})
    return timeline.span_s


def test_threads_that_queue_for_one_core_count_as_parallel():
    turns = [[(b"R", 0, (n + 1) // 2), (b"R", 0, n // 2)] for n in range(21)]
    assert span(*turns) == 10


def test_a_stretch_of_a_run_has_its_own_overlap(monkeypatch):
    monkeypatch.setattr("perfwatch.measure.process.observer.core_count", lambda: 2)
    parallel_then_serial = [Moment(0, 0, 0), Moment(1, 2, 1), Moment(2, 3, 2), Moment(3, 4, 3)]
    stretches = [(0, 1), (1, 3), (0, 3), (1.2, 1.8)]
    assert [overlap_share(parallel_then_serial, *each) for each in stretches] == [0.5, 0, 0.25, 0]


def test_threads_that_hand_work_to_each_other_count_as_serial():
    states = (b"R", b"S")
    turns = [[(states[n % 2], n, (n + 1) // 2), (states[1 - n % 2], n, n // 2)] for n in range(21)]
    assert span(*turns) == 20


SPIN = "import time\ndef spin():\n while time.thread_time() < 0.15: pass\n"


@pytest.mark.skipif(not os.path.exists("/proc/thread-self/children"), reason="needs Linux")
@pytest.mark.parametrize(
    ("script", "low", "high"),
    [
        ("import threading; t = threading.Thread(target=spin); t.start(); t.join()", 0.9, 1.5),
        ("import os\nif os.fork(): os.wait()\nelse: spin()", 0.9, 1.5),
        ("import os\nif os.fork(): os.wait()\nelse: spin(); time.sleep(0.5)", 2.5, 9),
        ("import os; child = os.fork(); spin(); child and os.wait()", 0.4, 0.75),
    ],
    ids=["joined thread", "child", "sleeping child", "parallel child"],
)
@pytest.mark.slow
def test_a_run_with_helpers_reads_on_a_shared_core_as_it_would_alone(tmp_path, script, low, high):
    """As a multiple of its CPU time. Its wall time there is at least twice that."""
    if high < 1 and machine.core_count() < 2:
        pytest.skip("needs two cores")
    sites = {side: Site(tmp_path, tmp_path, tmp_path / "checkout") for side in SIDES}
    task = Task((sys.executable, "-S", "-c", SPIN + script), timeout_s=60)
    with Runner(sites, tmp_path / "runs") as runner:
        place = Place(runner.lane, Sharing.SHARED, runner.cores[0], observed=True)
        usages = [run.usage for run in place.run_task(task, [Draw(1, False)]).values()]
    assert any(low < usage.time_s / usage.cpu_s < high for usage in usages), usages


@pytest.mark.parametrize(
    ("groups", "files", "quotas"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, [1.5]),
        ("0::/", {"cpu.max": "max 100000"}, []),
        ("0::/pod/job", {"pod/cpu.max": "200000 100000", "pod/job/cpu.max": "max 100000"}, [2]),
        (
            "3:cpu,cpuacct:/docker/1f\n2:memory:/docker/1f",
            {"cpu,cpuacct/cpu.cfs_quota_us": "50000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            [0.5],
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, []),
    ],
)
def test_a_containers_quota_is_found(tmp_path, groups, files, quotas):
    named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": groups, **named}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert list(machine._quotas(tmp_path)) == quotas


def test_no_more_pairs_run_at_once_than_the_quota_has_cores(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "_quotas", lambda _: [1.5])
    with Runner({}, tmp_path) as runner:
        assert (runner.most_at_once, machine.describe_machine().cores) == (1, 1)
