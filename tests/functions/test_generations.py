"""One import for many cases, and the suites for which that will not do."""

import os
import sys
from statistics import median

import pytest

from perfwatch.adapters.python import process, workers
from perfwatch.measure.process import client
from tests.support.functions import check, verdicts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks on Linux only")
WIDE = ("--threshold", "5s")


def logging(tmp_path, word):
    return f'open("{tmp_path}/log", "a").write("{word} ")'


def count(tmp_path, word):
    return (tmp_path / "log").read_text().split().count(word)


def notes(outcome):
    return " ".join(outcome.result["benchmarks"][0]["notes"])


def test_either_side_of_a_generation_may_start_first(repo, monkeypatch):
    first_by_seed, start = {}, workers.Workers._start

    def noting(self, lane, side, generation):
        first_by_seed.setdefault(generation.seed, side)
        return start(self, lane, side, generation)

    monkeypatch.setattr(workers.Workers, "_start", noting)
    (case,) = check(repo, "def time_sum(): sum(range(99))", "--seed", "1", *WIDE).cases
    assert {first_by_seed[seed] for seed in case["seeds"]} == {"baseline", "candidate"}


def test_the_sides_take_turns_from_their_first_call_on(repo, tmp_path):
    suite = f"""
        import os, time
        def time_call():
            with open(f"{tmp_path}/calls", "a") as log:
                print(os.getpid(), file=log, flush=True)
                time.sleep(0.003)
                print(os.getpid(), file=log, flush=True)
    """
    assert set(verdicts(check(repo, suite, *WIDE)).values()) == {"unchanged"}
    calls = (tmp_path / "calls").read_text().split()
    assert calls[::2] == calls[1::2]


def test_cases_share_an_import_and_its_seed_but_never_two_pairs_of_one_case(repo, tmp_path):
    suite = f"""
        import os, random
        {logging(tmp_path, "import")}
        random.seed(1)
        DATA, SEEN = open(__file__, "rb", buffering=0), []
        def track_n(size):
            SEEN.append(size)
            return len(SEEN) + len(DATA.read()) + random.randrange(10**6)
        track_n.params = range(5)
    """
    outcome = check(repo, suite)
    assert len({value for case in outcome.cases for value in case["candidate"]}) == 1
    (seeds,) = {tuple(case["seeds"]) for case in outcome.cases}
    assert len(set(seeds)) == len(seeds)
    # Each side also lists the cases, and the candidate records them.
    assert 1 <= count(tmp_path, "import") - 2 * (1 + len(seeds)) <= os.cpu_count()


@pytest.mark.parametrize("flags", [("--only", "s/wanted.*"), ("--exclude", "s/other.*")])
@pytest.mark.slow
def test_a_module_that_is_not_selected_is_not_imported(repo, tmp_path, flags):
    files = {
        f"b/{name}.py": f"{logging(tmp_path, name)}\ndef track_n(): return 1\n"
        for name in ("wanted", "other")
    }
    assert verdicts(check(repo, files, *flags, python="b")) == {"s/wanted.track_n": "unchanged"}
    assert count(tmp_path, "other") == 0


@pytest.mark.parametrize(
    ("suite", "said"),
    [
        (
            "from concurrent.futures import ThreadPoolExecutor\n"
            "POOL = ThreadPoolExecutor(1); POOL.submit(int)\n"
            "def track_n(): return POOL.submit(lambda: lib.N).result()\n",
            "leaves threads running",
        ),
        (
            "import os; PID = os.getpid()\n"
            "def track_n():\n assert os.getpid() == PID\n return lib.N\n",
            "failed in a fork",
        ),
    ],
)
@pytest.mark.slow
def test_a_suite_that_cannot_be_forked_is_measured_the_slow_way(repo, suite, said):
    outcome = check(repo, f"import lib\n{suite}")
    assert (verdicts(outcome), said in notes(outcome)) == ({"s/track_n": "regressed"}, True)


SIBLINGS = """
    import os, time
    class Cases:
        def setup(self):
            os.mkdir(f"{folder}/{{os.getpid()}}-{{time.time_ns()}}")
            time.sleep(0.05)
            self.users = set()
        def use(self, name):
            self.users.add(name)
            assert len(self.users) == 1
        def time_a(self): self.use("a")
        def time_b(self): self.use("b")
        def time_c(self): self.use("c")
        {more}
"""


@pytest.mark.slow
@pytest.mark.parametrize(("more", "shared"), [("", True), ("def teardown(self): pass", False)])
def test_a_slow_setup_serves_a_class_unless_it_must_be_undone(repo, tmp_path, more, shared):
    (folder := tmp_path / "setups").mkdir()
    outcome = check(repo, SIBLINGS.format(folder=folder, more=more), *WIDE)
    assert set(verdicts(outcome).values()) == {"unchanged"}
    runs = sum(2 * len(case["seeds"]) for case in outcome.cases)
    assert (len(list(folder.iterdir())) < runs) is shared


@pytest.mark.slow
def test_a_call_that_fills_a_cache_gets_a_setup_each_time(repo):
    suite = """
        import functools, lib, time
        class Width:
            def setup(self): time.sleep(0.003); vars(self).pop("width", None)
            @functools.cached_property
            def width(self): return sum(range(1000 * lib.N**2))
            def time_width(self): self.width
    """
    assert verdicts(check(repo, suite)) == {"s/Width.time_width": "regressed"}


@pytest.mark.slow
def test_a_coroutine_is_run_to_its_end_on_the_loop_of_its_setup(repo):
    suite = """
        import asyncio, lib
        class Nap:
            async def setup(self): self.loop = asyncio.get_running_loop()
            async def time_nap(self):
                assert asyncio.get_running_loop() is self.loop
                await asyncio.sleep(0.02 * (lib.N > 1))
    """
    outcome = check(repo, suite)
    assert (outcome.status, median(outcome.case["candidate"]) > 0.01) == (1, True)


@pytest.mark.slow
def test_timeraw_code_is_timed_in_a_new_interpreter_without_its_setup(repo):
    suite = '''
        import lib
        def timeraw_import():
            return """
                assert "lib" not in sys.modules
                import lib
                time.sleep(0.02 * (lib.N > 1))
            """, "import sys, time; time.sleep(0.05)"
    '''
    outcome = check(repo, suite)
    assert (outcome.status, notes(outcome)) == (1, "")
    assert median(outcome.case["baseline"]) < 0.015 < median(outcome.case["candidate"])


@pytest.mark.slow
def test_work_moved_to_a_pool_of_processes_is_still_counted(repo):
    suite = """
        import lib, multiprocessing, time
        def spin():
            end = time.thread_time() + 0.03
            while time.thread_time() < end: pass
        class Work:
            def setup(self):
                if lib.N > 1 and not hasattr(self, "pool"):
                    self.pool = multiprocessing.get_context("fork").Pool(1)
            def time_work(self): self.pool.apply(spin) if lib.N > 1 else spin()
    """
    outcome = check(repo, suite, *WIDE)
    assert 0.025 < median(outcome.case["candidate"]) < 0.05


BROKEN_LIB = {"lib.py": "N = float('nan')\ndef load(): raise NotImplementedError\n"}


@pytest.mark.parametrize("body", ["def setup(self): lib.N == 1 or lib.load()", "pass"])
@pytest.mark.parametrize(("edit", "verdict"), [("", "failed"), ("# Dropped.\n", "removed")])
@pytest.mark.slow
def test_a_new_nan_or_not_implemented_is_a_skip_only_in_an_edited_suite(repo, body, edit, verdict):
    suite = f"import lib\nclass A:\n {body}\n def track_n(self): return lib.N\n"
    suite += "def track_other(): return 1\n"
    outcome = check(repo, suite, changed={**BROKEN_LIB, "bench/suite.py": suite + edit})
    assert verdicts(outcome)["s/A.track_n"] == verdict


@pytest.mark.slow
def test_a_spawned_process_can_import_a_suite_at_the_root(repo):
    suite = """
        import lib, multiprocessing
        def job(): raise SystemExit(lib.N)
        def track_n():
            child = multiprocessing.get_context("spawn").Process(target=job)
            child.start(); child.join()
            return child.exitcode
    """
    assert set(check(repo, suite, python="suite.py").case["candidate"]) == {5}


def test_what_a_suite_imports_is_passed_over_unless_it_can_be_a_benchmark(repo):
    library = """
        class Route:
            def __init__(self, km): pass
            def time_to_arrive(self): pass
        class Clock:
            def time_in(self, zone): pass
            def track_ticks(self): return 1
        def time_since(start): pass
    """
    files = {"routes.py": library, "b/trips.py": "from routes import *\nclass Own: pass\n"}
    assert verdicts(check(repo, files, python="b")) == {"s/trips.Clock.track_ticks": "unchanged"}


@pytest.mark.slow
def test_long_parameters_that_start_alike_are_compared_with_themselves(repo):
    suite = """
        import lib
        def track_n(text): return len(text)
        track_n.params = [f"{'x' * 70}{'y' * n}" for n in (9, 1, 2)[lib.N == 1 :]] + ["z" * 70]
    """
    found = verdicts(check(repo, suite))
    assert sorted(found.values()) == ["new", "unchanged", "unchanged", "unchanged"]
    assert f"s/track_n[param1={'z' * 60}...]" in found


@pytest.mark.parametrize(
    ("changed", "status", "found"),
    [
        ({"b/new.py": "from lib import M\ndef track_m(): return M\n"}, 0, "s/new.track_m"),
        ({"b/old.py": "{old}def track_m(): return lib.M\n"}, 0, "s/old.track_m"),
        ({"b/old.py": "{old}from lib import M\n"}, 2, None),
    ],
    ids=["a new module", "a new function", "an old function that the baseline cannot import"],
)
@pytest.mark.slow
def test_only_what_the_change_adds_may_fail_on_the_baseline(repo, changed, status, found):
    old = "import lib\ndef track_n(): return 1\n"
    edits = {path: text.format(old=old) for path, text in changed.items()}
    top = {"from_candidate": ["b"]}
    outcome = check(
        repo, {"b/old.py": old}, python="b", changed={"lib.py": "M = 1", **edits}, top=top
    )
    new = [name for name, verdict in verdicts(outcome).items() if verdict == "new"]
    assert (outcome.status, new) == (status, [found] if found else [])


@pytest.mark.slow
def test_a_rare_hang_is_not_put_down_to_the_fork(repo, tmp_path):
    """The baseline waits for its turn, so it times out too."""
    suite = f"""
        import lib, os, time
        FIRST = [lib.N > 1]
        def time_it():
            if FIRST and FIRST.pop():
                {logging(tmp_path, "process")}
                # The first process only records.
                time.sleep(60 * (len(open("{tmp_path}/log").read().split()) == 2))
    """
    outcome = check(repo, suite, *WIDE, timeout="2s")
    assert len(outcome.case["seeds"]) >= 30


@pytest.mark.slow
def test_a_crash_after_a_slow_setup_is_not_put_down_to_using_that_up(repo, tmp_path):
    suite = f"""
        import lib, os, time
        FIRST = [lib.N > 1]
        def setup(): time.sleep(0.01)
        def time_it():
            if FIRST and FIRST.pop():
                {logging(tmp_path, "process")}
                assert len(open("{tmp_path}/log").read().split()) in (1, *range(3, 12))
    """
    assert verdicts(check(repo, suite, *WIDE)) == {"s/time_it": "failed"}


def test_the_limit_on_output_is_for_one_case(repo, monkeypatch):
    monkeypatch.setattr(client, "MAX_OUTPUT_BYTES", 1000)
    monkeypatch.setattr(process, "_MOST_PRINTED", 100)
    suite = """
        import os, time
        def track_n(n):
            os.write(1, bytes(600))
            time.sleep(0.06)
            return 1
        track_n.params = range(2)
    """
    outcome = check(repo, suite)
    assert ([len(case["seeds"]) for case in outcome.cases], notes(outcome)) == ([6, 6], "")


def test_what_a_setup_leaves_to_atexit_is_undone(repo, tmp_path):
    suite = f"""
        import atexit, os
        atexit.register(lambda: {logging(tmp_path, "exit")})
        {logging(tmp_path, "import")}
        def setup():
            os.mkdir("{tmp_path}/lock")
            atexit.register(os.rmdir, "{tmp_path}/lock")
        def track_a(): return 1
        def track_b(): return 1
    """
    assert set(verdicts(check(repo, suite)).values()) == {"unchanged"}
    assert count(tmp_path, "exit") == count(tmp_path, "import")


@pytest.mark.slow
def test_a_setup_that_became_slow_is_not_repeated_on_either_side(repo):
    suite = """
        import lib, time
        def setup(): time.sleep(0.02) if lib.N > 1 else None
        def time_it(): sum(range(100))
    """
    (note,) = check(repo, suite, *WIDE).case["notes"]
    assert note.startswith("setup ran once in each process")
