"""Suites in real repositories. Verdicts rest on exact values or on very large changes."""

from statistics import median

import pytest

from perfwatch.measure.process.machine import can_share_core
from tests.support.functions import check, verdicts

TRACK = "import lib\ndef track_n(): return lib.N\n"
needs_pinning = pytest.mark.skipif(not can_share_core(), reason="cannot pin to a core")


def ratio(case):
    return median(case["candidate"]) / median(case["baseline"])


def test_a_slower_function_fails_the_check(repo):
    outcome = check(repo, "import lib\ndef bench_sum(): sum(range(200 * lib.N))\n")
    assert (outcome.status, verdicts(outcome)) == (1, {"s/bench_sum": "regressed"})
    assert ratio(outcome.case) > 2


@pytest.mark.slow
def test_a_new_sleep_is_seen(repo):
    suite = "import lib, time\ndef bench_nap(): lib.N > 1 and time.sleep(0.02)\n"
    outcome = check(repo, suite)
    assert (outcome.status, outcome.case["clock"]) == (1, "cpu+wait")
    assert median(outcome.case["candidate"]) > 0.015


def test_setup_is_not_timed_and_runs_before_each_call_that_uses_it_up(repo):
    suite = """
        import time
        class Pop:
            def setUp(self): self.items = [1]; time.sleep(0.05)
            def time_pop(self): self.items.pop()
    """
    outcome = check(repo, suite, "--threshold", "5s")
    assert verdicts(outcome) == {"s/Pop.time_pop": "unchanged"}
    assert median(outcome.case["baseline"]) < 0.025


@needs_pinning
def test_a_setup_that_waits_leaves_the_calls_their_cpu_clock(repo):
    suite = """
        import time
        class Sum:
            number = 1
            def setup(self): time.sleep(0.01)
            def time_sum(self): sum(range(100))
    """
    outcome = check(repo, suite, "--threshold", "5s")
    assert (outcome.case["mode"], outcome.case["clock"]) == ("shared-core", "cpu")


@pytest.mark.slow
def test_a_wrapped_function_is_measured_or_refused_but_never_passed_over(repo):
    suite = """
        import functools
        bench_partial = functools.partial(sum, range(100))
        time_helper = functools.partial(divmod, 1)
        async def work(): pass
        def bench_unawaited(): return work()
        def passed_on(function): return functools.wraps(function)(lambda: function())
        @passed_on
        def peakmem_lazy(): yield
    """
    assert verdicts(check(repo, suite, "--threshold", "5s")) == {
        "s/bench_partial": "unchanged",
        "s/bench_unawaited": "unchanged",
        "s/peakmem_lazy": "broken",
    }


def test_peak_memory_is_a_case(repo):
    outcome = check(repo, "import lib\ndef peakmem_text(): b'x' * (lib.N * 4_000_000)\n")
    assert (outcome.status, outcome.case["metric"], outcome.case["unit"]) == (1, "memory", "B")


def test_an_asv_suite_gets_its_params_cache_hooks_and_skips(repo):
    module = """
        import lib
        from .shared import FACTOR
        class Sizes:
            params = ([2, 3], ["a"])
            param_names = ["size"]
            unit = "kB"
            repeat = 3
            def setup_cache(self):
                with open("made", "a") as file: file.write("x")
                return lib.N
            def setup(self, cache, size, letter):
                if size == 3: raise NotImplementedError
                self.size = size
            def track_bytes(self, cache, size, letter):
                return cache * self.size * FACTOR * len(open("made").read())
        def mem_list(): return []
        def timeraw_import(): return "import absent"
    """
    files = {"b/__init__.py": "", "b/shared.py": "FACTOR = 10\n", "b/sizes.py": module}
    outcome = check(repo, files, python="b")
    (case,) = (case for case in outcome.cases if case["verdict"] not in ("skipped", "broken"))
    assert "1 regressed, 1 already broken, 2 skipped on both sides (4 cases)" in outcome.stdout
    assert case["name"] == "s/sizes.Sizes.track_bytes[size=2,param2=a]"
    assert (case["verdict"], case["unit"]) == ("regressed", "B")
    assert (set(case["baseline"]), set(case["candidate"])) == ({20_000}, {100_000})
    notes = " ".join(outcome.result["benchmarks"][0]["notes"])
    for named in ("mem_*", "timeraw_import", "repeat", "size=3"):
        assert named in notes


@pytest.mark.slow
def test_a_tracked_number_that_varies_is_judged_on_its_mean(repo):
    suite = "import lib\ndef track_n(): return lib.N * 100 + hash('a') % 7\n"
    outcome = check(repo, suite, better="higher")
    assert (outcome.case["verdict"], outcome.case["method"]) == ("improved", "mean")


def test_a_function_on_one_side_is_new_or_removed(repo):
    changed = {"bench/suite.py": "def track_new(): return 1\n"}
    outcome = check(repo, "def track_old(): return 1\n", changed=changed)
    assert verdicts(outcome) == {"s/track_old": "removed", "s/track_new": "new"}


def test_only_selects_functions(repo):
    outcome = check(repo, TRACK + "def bench_broken(): 1 / 0\n", "--only", "s/track_*")
    assert verdicts(outcome) == {"s/track_n": "regressed"}


def test_a_broken_module_loses_no_other_results(repo):
    files = {"b/good.py": TRACK, "b/bad.py": TRACK, "b/script.py": "raise SystemExit\n"}
    outcome = check(repo, files, python="b", changed={"b/bad.py": "import absent\n" + TRACK})
    assert outcome.status == 2
    assert verdicts(outcome) == {"s/good.track_n": "regressed", "s/bad.track_n": "failed"}
    (failure,) = outcome.result["benchmarks"][0]["failures"]
    assert "No module named 'absent'" in failure["reason"]


def test_a_worker_that_dies_in_its_turn_does_not_hold_up_the_other(repo):
    suite = """
        import lib, os
        def bench_dies():
            open(f"ran-{os.getpid()}", "w")
            if lib.N > 1 and sum(name.startswith("ran-") for name in os.listdir()) > 1: os._exit(3)
    """
    outcome = check(repo, suite)
    failures = outcome.result["benchmarks"][0]["failures"]
    assert outcome.status == 2
    assert {(each["side"], "status 3" in each["reason"]) for each in failures} == {
        ("candidate", True)
    }


@pytest.mark.parametrize(
    ("suite", "arguments", "said"),
    [
        ("def helper(): pass\n", (), "has no benchmark"),
        ({}, (), "has no bench/suite.py"),
        (TRACK, ("--only", "s/other"), "no benchmark that --only"),
        (TRACK + "def setup(): raise NotImplementedError\n", (), "nothing was measured"),
        ("def mem_list(): return []\n", (), "nothing was measured"),
        ("def bench_lazy(): yield\n", (), "runs none of its code"),
        ("def track_text(): return 'many'\n", (), "returned 'many'"),
        ("def bench_raises(): 1 / 0\n", (), "ZeroDivisionError"),
        ("def bench_cut(:\n", (), "SyntaxError"),
    ],
)
def test_measuring_nothing_is_never_a_pass(repo, suite, arguments, said):
    outcome = check(repo, suite, *arguments)
    assert outcome.status == 2
    assert said in outcome.result["benchmarks"][0]["failures"][-1]["reason"]


def test_a_hanging_function_times_out(repo):
    suite = "import lib, time\ndef bench_hang(): time.sleep(600 * (lib.N - 1))\n"
    outcome = check(repo, suite, timeout="1s")
    assert outcome.status == 2
    assert "timed out" in outcome.text


def test_a_suite_with_a_bom_and_crlf_imports_from_a_src_folder(repo):
    suite = "\ufeffimport pkg\r\ndef track_n(): return pkg.N\r\n"
    files = {"b/suite.py": suite, "src/pkg/__init__.py": "N = 1\n"}
    outcome = check(repo, files, python="b", changed={"src/pkg/__init__.py": "N = 2\n"})
    assert ratio(outcome.case) == 2
