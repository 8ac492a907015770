"""The metric `retained`, in whole checks."""

import pytest

pytestmark = pytest.mark.slow

CONFIG = """
threshold: 1s
alpha: 0.3
env: {PYTHONPATH: "{root}", PYTEST_DISABLE_PLUGIN_AUTOLOAD: "1"}
benchmarks: {suite: {%s, metrics: [%s]}}
"""
LIBRARY = """
import functools, warnings
SEEN = {}
remember = functools.lru_cache(10**6)(id)
def handle():
    body = bytes(1000) + str(len(SEEN)).encode()
    %s
"""
LEAK = "SEEN[object()] = body"


def check(repo, line, suite="python: test_lib.py", metrics="time, retained", flags=()):
    tests = "import lib\ndef test_it(): lib.handle()\ndef bench_it(): lib.handle()\n"
    files = {"perfwatch.yml": CONFIG % (suite, metrics), "test_lib.py": tests}
    repo.commit({**files, "lib.py": LIBRARY % "pass"})
    repo.write({"lib.py": LIBRARY % line})
    return repo.check("HEAD", *flags)


def test_a_leak_gets_a_case_of_its_own(repo):
    outcome = check(repo, LEAK, flags=("--explain", "5m"))
    (case,) = (each for each in outcome.cases if each["verdict"] == "regressed")
    assert (outcome.status, case["name"]) == (1, "suite/bench_it (retained)")
    assert max(case["baseline"]) == 0
    assert 1000 < min(case["candidate"]) < 1200
    assert [each["path"] for each in outcome.result["benchmarks"][0]["causes"]] == ["lib.py"]


def test_it_can_be_the_only_metric(repo):
    outcome = check(repo, LEAK, metrics="retained")
    assert (outcome.case["metric"], outcome.case["verdict"]) == ("retained", "regressed")


@pytest.mark.parametrize(
    ("line", "suite"),
    [
        (f"{LEAK}; len(SEEN) > 500 and SEEN.pop(next(iter(SEEN)))", "python: test_lib.py"),
        ("remember(object())", "python: test_lib.py"),
        ("warnings.warn('old', DeprecationWarning)", "pytest: test_lib.py"),
    ],
    ids=["a cache that fills", "a cache with a limit", "a warning that pytest keeps"],
)
def test_what_is_no_leak_passes_and_costs_no_pairs(repo, line, suite):
    outcome = check(repo, line, suite)
    assert (outcome.status, outcome.case["metric"]) == (0, "time")
    assert not outcome.result["notices"]
