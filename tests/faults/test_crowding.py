"""Two checks in one repository, and a machine with one CPU."""

import os
from pathlib import Path

import pytest

# The candidate does many times the work of the baseline, which no load can hide.
WORK = "read n < size; i=$((n * n * n * n * n * 300)); while [ $i != 0 ]; do i=$((i-1)); done; exit"


@pytest.mark.slow
def test_two_checks_at_once_each_get_their_own_verdict(scene):
    (met := scene.folder / "met").mkdir()
    meet = f"touch {met}/$WHO; until [ -e {met}/a -a -e {met}/b ]; do sleep 0.05; done"
    scene.commit(build=meet)
    scene.repo.write({"size": "0.5"})
    scene.before = scene.state()
    first = scene.start(prefix=["env", "WHO=a"])
    second = scene.start("check", "HEAD", "--json", scene.result, prefix=["env", "WHO=b"])
    second.wait(timeout=120)
    (status, said), (other_status, other_said) = scene.finish(first), scene.finish(second)
    assert (status, "1 regressed" in said) == (1, True)
    assert (other_status, "1 improved" in other_said) == (0, True)
    assert scene.written["benchmarks"][0]["verdict"] in ("regressed", "improved")
    scene.next_run_works()


@pytest.fixture
def quota():
    """A cgroup of the test's own, below the one that it runs in, with one CPU's worth of time."""
    listed = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    own = {name: path for _, names, path in listed for name in names.split(",")}
    parent, setting = f"cpu{own['cpu']}" if "cpu" in own else own.get("", ""), "cpu.cfs_quota_us"
    group = Path(f"/sys/fs/cgroup/{parent}/perfwatch-test-{os.getpid()}")
    try:
        group.mkdir()
    except OSError:
        pytest.skip("cannot make a cgroup")
    try:
        limit = group / (setting if "cpu" in own else "cpu.max")
        if not limit.exists():
            pytest.skip("the cgroup has no CPU controller")
        limit.write_text("100000")
        yield group
    finally:
        group.rmdir()


@pytest.mark.slow
def test_one_core_finds_a_regression(scene):
    scene.commit(run=WORK, settings="mode: auto")
    pin = f"import os; os.sched_setaffinity(0, [{max(os.sched_getaffinity(0))}])"
    assert scene.finish(scene.start(prelude=pin))[0] == 1
    assert scene.written["machine"]["cores"] == 1


@pytest.mark.slow
def test_a_quota_of_one_cpu_finds_a_regression(quota, scene):
    scene.commit(run=WORK, settings="mode: auto")
    join = ["sh", "-ec", 'echo $$ > "$0"; exec "$@"', quota / "cgroup.procs"]
    assert scene.finish(scene.start(prefix=join))[0] == 1
    assert scene.written["benchmarks"][0]["verdict"] == "regressed"
