"""The bytes that a call allocates, held against sizes that are known."""

import subprocess
import sys

import pytest

from tests.pytest_source import test_suites
from tests.support.functions import check

MB = 1_000_000
# What the call itself and the objects' headers may add.
SLACK = 2000
COUNTER = """
from perfwatch.adapters.python.worker.allocations import AllocationMeter
from perfwatch.adapters.python.worker.testing.fixture import BenchmarkTarget
held = bytes(1_000_000)
def nothing(): pass
def call():
    {}
for _ in range(2):
    report = AllocationMeter(BenchmarkTarget(call, ((), {{}}), None, None)).sample(1).report()
print(report["allocated"])
"""


def by_metric(outcome):
    return {(case["name"].split("::")[-1], case["metric"]): case for case in outcome.cases}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return bytes(1_000_000)", MB),
        ("for _ in range(20): bytearray(held)", 20 * MB),
        ("return sum(len(bytearray(held)) for _ in range(5))", 5 * MB),
        ("for _ in range(200): nothing()", 0),
    ],
)
def test_what_is_freed_again_counts_and_tracing_does_not(body, expected):
    script = COUNTER.format(body)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert float(done.stdout) == pytest.approx(expected, abs=SLACK)


@pytest.mark.slow
@pytest.mark.parametrize("metrics", [["allocations"], ["time", "allocations"]])
def test_a_function_that_copies_more_often_regresses(repo, metrics):
    suite = """
        import lib
        def setup():
            bytes(7_000_000)
        def time_copies():
            for _ in range(lib.N):
                bytes(1_000_000)
        async def time_same():
            bytes(1_000_000)
        def track_n():
            return 3
        """
    outcome = check(repo, suite, metrics=metrics, threshold={"time": "1h"})
    cases = by_metric(outcome)
    timed = {(name, metric) for name in ("s/time_copies", "s/time_same") for metric in metrics}
    assert cases.keys() == {("s/track_n", "value"), *timed}
    copies, same = cases["s/time_copies", "allocations"], cases["s/time_same", "allocations"]
    assert (outcome.status, copies["verdict"], same["verdict"]) == (1, "regressed", "unchanged")
    sizes = (copies["baseline"][0], copies["candidate"][0], same["candidate"][0])
    assert sizes == pytest.approx((MB, 5 * MB, MB), abs=SLACK)


@pytest.mark.slow
def test_tests_are_counted_without_their_fixtures(repo):
    tests = """
        import lib, pytest
        @pytest.fixture
        def large():
            return bytes(7_000_000)
        def test_body(large):
            bytes(lib.SIZE)
        def test_fixture(benchmark, large):
            bytes(3_000_000)
            benchmark(bytes, lib.SIZE)
        def test_once(large, calls=[]):
            assert not calls
            calls.append(bytes(lib.SIZE))
        """
    files = {"tests/test_a.py": tests, "lib.py": "SIZE = 1_000_000"}
    settings = {"metrics": ["time", "allocations"], "threshold": {"time": "1h"}}
    outcome = test_suites.check(repo, files, changed={"lib.py": "SIZE = 2_000_000"}, **settings)
    for name in ("test_body", "test_fixture", "test_once"):
        case = by_metric(outcome)[name, "allocations"]
        assert case["verdict"] == "regressed"
        assert (case["baseline"][0], case["candidate"][0]) == pytest.approx((MB, 2 * MB), rel=0.01)


@pytest.mark.slow
def test_each_metric_of_a_case_that_is_not_timed_is_accounted_for(repo):
    suite = "def time_idle(): pass"
    outcome = check(repo, suite, top={"select": "changed"}, metrics=["time", "allocations"])
    assert [(case["metric"], case["method"]) for case in outcome.cases] == [
        ("time", "same-code"),
        ("allocations", "same-code"),
    ]


@pytest.mark.slow
def test_a_call_that_stops_the_counting_fails(repo):
    suite = "import tracemalloc\ndef time_stop(): tracemalloc.stop()"
    outcome = check(repo, suite, metrics=["allocations"])
    assert (outcome.status, "stops tracemalloc" in outcome.stdout) == (2, True)
