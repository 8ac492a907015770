"""Projects' tests in real repositories. Verdicts rest on failures or on very large changes."""

import json
import sys
from statistics import median

import pytest

from perfwatch.errors import ConfigError
from tests.support.configs import parse_config

LIB = """
    def work():
        return sum(range({}))
    def idle():
        return 1
    """
# Starting pytest is most of what these tests cost.
NO_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def check(repo, files, *arguments, changed=None, select="all", env=NO_PLUGINS, **settings):
    """Unless `changed` is given, `lib.work` does a hundred times as much on the candidate."""
    benchmark = {"pytest": "tests", "interpreter": sys.executable, "env": env, **settings}
    files = {"tests/test_a.py": files} if isinstance(files, str) else files
    config = json.dumps({"select": select, "alpha": 0.5, "benchmarks": {"t": benchmark}})
    repo.commit({"perfwatch.yml": config, "lib.py": LIB.format(500), **files})
    repo.write(changed or {"lib.py": LIB.format(50_000)})
    return repo.check("HEAD", *arguments)


def cases(outcome):
    return {case["name"].partition("::")[2]: case for case in outcome.cases}


def verdicts(outcome):
    return {
        name: {"same-code": "same", "skipped": "skipped"}.get(case["method"], case["verdict"])
        for name, case in cases(outcome).items()
    }


def ratio(case):
    return median(case["candidate"]) / median(case["baseline"])


@pytest.mark.slow
def test_each_kind_of_test_is_timed_without_its_fixtures(repo):
    conftest = """
        import asyncio, inspect, time, pytest
        @pytest.fixture
        def items():
            time.sleep(0.01)
            return [1]
        @pytest.fixture(scope="session")
        def once(made=[]):
            assert not made
            made.append(1)
        def pytest_pyfunc_call(pyfuncitem):
            if inspect.iscoroutinefunction(pyfuncitem.obj):
                return asyncio.run(pyfuncitem.obj()) or True
        """
    tests = """
        import time, unittest, warnings, pytest, lib
        def test_fixtures(items, once, capsys):
            print(items.pop())
            assert capsys.readouterr().out == "1\\n"
            with pytest.raises(UserWarning):
                warnings.warn("as an error")
            lib.work()
        @pytest.mark.parametrize("id", [time.time_ns()])
        def test_id_of_the_moment(id): lib.work()
        class Old(unittest.TestCase):
            def setUp(self): self.items = [1]; time.sleep(0.01)
            def test_method(self): self.items.pop(); lib.work()
        async def test_async(): lib.work(); lib.work(); lib.work()
        def test_not_twice(seen=[]):
            assert not seen
            seen.append(1); lib.work(); lib.work(); lib.work()
        """
    files = {"tests/conftest.py": conftest, "tests/test_a.py": tests}
    outcome = check(repo, files | {"pytest.ini": "[pytest]\nfilterwarnings = error::UserWarning"})
    found = cases(outcome)
    assert outcome.status == 1, outcome.text
    names = ["test_fixtures", "test_id_of_the_moment[#1]", "Old::test_method", "test_async"]
    assert list(found) == [*names, "test_not_twice"]
    assert all(ratio(case) > 1.5 for case in found.values())
    assert max(median(found[name]["baseline"]) for name in names) < 0.01
    once = [name for name, case in found.items() if "called once" in str(case["notes"])]
    assert once == ["test_not_twice"]


@pytest.mark.slow
@pytest.mark.parametrize("env", [NO_PLUGINS, {}], ids=["without plugins", "with plugins"])
def test_benchmarks_of_either_plugin_time_what_they_are_given(repo, env):
    tests = """
        import time, pytest, lib
        from pytest_codspeed import BenchmarkFixture
        def test_call(benchmark: BenchmarkFixture):
            time.sleep(0.02)
            benchmark.extra_info["a"] = 1
            assert benchmark(lambda a, function: lib.work() and a + function, 1, function=2) == 3
        def test_pedantic(benchmark):
            def setup(): time.sleep(0.01); return ([7],), {}
            assert benchmark.pedantic(lambda x: lib.work() and x.pop(), setup=setup, rounds=9) == 7
        @pytest.mark.benchmark(group="g")
        def test_marked(): lib.work()
        def test_plain(): lib.work()
        """
    addopts = "--strict-markers --benchmark-disable --benchmark-sort mean" + " -n2" * (not env)
    files = {
        "tests/test_a.py": tests,
        "tests/conftest.py": "def pytest_benchmark_update_json(config): pass",
        "pytest.ini": f"[pytest]\naddopts = {addopts}\nrequired_plugins = pytest-codspeed",
    }
    outcome = check(repo, files, env=env, pytest="tests --codspeed")
    assert outcome.status == 1, outcome.text
    assert list(cases(outcome)) == ["test_call", "test_pedantic", "test_marked"]
    assert all(ratio(case) > 2 and median(case["baseline"]) < 0.01 for case in outcome.cases)


@pytest.mark.slow
def test_only_a_failure_that_the_baseline_does_not_have_fails_the_check(repo):
    tests = """
        import itertools, os, random, unittest, pytest, lib
        OLD, state = lib.work() < 1e6, []
        def test_broken_by_the_change(): assert OLD
        def test_mended(): assert not OLD
        def test_always_broken(): assert False
        def test_first(): state.append(1)
        def test_needs_the_first(): assert state
        def test_fails_at_times():
            with open("tries", "ab") as tries:
                tries.write(b".")
                assert OLD or tries.tell() == 6
        class Old(unittest.TestCase):
            def test_subtest(self):
                with self.subTest(): assert False
        def test_newly_skipped(): OLD or pytest.skip()
        @pytest.mark.xfail
        def test_expected_to_fail(): assert False
        """
    outcome = check(repo, tests, "--exclude", "t/*::test_first")
    assert verdicts(outcome) == {
        "test_broken_by_the_change": "failed",
        "test_mended": "broken",
        "test_always_broken": "broken",
        "test_needs_the_first": "broken",
        "test_fails_at_times": "failed",
        "Old::test_subtest": "broken",
        "test_newly_skipped": "removed",
        "test_expected_to_fail": "skipped",
    }
    failures = outcome.result["benchmarks"][0]["failures"]
    failure = next(each for each in failures if each["case"].endswith("by_the_change"))
    assert (outcome.status, failure["side"]) == (2, "candidate")
    assert "failed with AssertionError" in failure["reason"]
    assert "assert OLD" in failure["output"]
    assert "are skipped were not compared: t/tests/test_a.py::test_expected_to_fail" in outcome.text


@pytest.mark.parametrize(
    "on_import",
    ["", "threading.Thread(target=time.sleep, args=[99], daemon=True).start()"],
    ids=["in forks", "where a fork would lose a thread"],
)
@pytest.mark.slow
def test_short_tests_share_a_process_unless_they_disturb_each_other(repo, tmp_path, on_import):
    tests = f"""
        import hashlib, os, threading, time, pytest, lib
        {on_import}
        def note(what):
            with open("{tmp_path}/" + what, "a") as notes: print(os.getpid(), file=notes)
        @pytest.fixture(scope="session")
        def shared():
            note("made")
            yield []
            note("torn down")
        def spin():
            while True: hashlib.sha1(bytes(999_999))
        spinner = threading.Thread(target=spin, daemon=True)
        def test_spoils(shared): shared.append(1); note("spoils")
        def test_leaves_a_pool(shared):
            threading.Thread(target=time.sleep, args=[99], daemon=True).start()
        def test_joins_a_thread(shared):
            (thread := threading.Thread(target=lib.idle)).start(); thread.join()
        def test_next(shared): note("next")
        def test_leaves_a_thread(shared):
            spinner.ident or spinner.start(); note("thread")
        def test_after_the_thread(shared): shared.append(1); note("after")
        def test_spoilt(shared): assert not shared; note("spoilt")
        """
    outcome = check(repo, tests, floor="1s", changed={"README.md": "No line to record."})
    assert set(verdicts(outcome).values()) == {"unchanged"}, outcome.text
    names = ("made", "torn down", "spoils", "next", "thread", "after", "spoilt")
    pids = {name: (tmp_path / name).read_text().split() for name in names}
    assert sorted(pids["made"]) == sorted(pids["torn down"]) == sorted(set(pids["made"]))
    assert set(pids["spoils"]) & set(pids["next"])
    assert set(pids["thread"]).isdisjoint(pids["after"])
    # A process gives a test one value.
    assert len(set(pids["next"])) >= 2 * len(cases(outcome)["test_next"]["baseline"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "slower", ["sum(range(200_000))", "time.sleep(0.004)"], ids=["works", "waits"]
)
def test_what_an_event_loop_in_a_thread_does_is_timed(repo, slower):
    lib = "import time\nasync def answer(): {}"
    tests = """
        import asyncio, concurrent.futures, lib
        def test_a():
            with concurrent.futures.ThreadPoolExecutor() as pool:
                pool.submit(asyncio.run, lib.answer()).result()
        """
    files = {"lib.py": lib.format("pass"), "tests/test_a.py": tests}
    outcome = check(repo, files, changed={"lib.py": lib.format(slower)}, floor="50us")
    assert verdicts(outcome) == {"test_a": "regressed"}


@pytest.mark.slow
def test_the_temporary_folder_is_known_on_import_as_under_pytest(repo):
    tests = "from tempfile import tempdir\nimport lib\ndef test_a(): assert tempdir and lib.work()"
    assert verdicts(check(repo, tests)) == {"test_a": "regressed"}


@pytest.mark.slow
def test_a_hook_that_clears_a_cache_runs_before_each_call(repo):
    files = {
        "tests/conftest.py": "import lib\ndef pytest_runtest_setup(): lib.cached = None",
        "tests/test_a.py": "import lib\ndef test_a(): lib.cached = lib.cached or lib.work()",
    }
    assert verdicts(check(repo, files, floor="50us")) == {"test_a": "regressed"}


@pytest.mark.slow
def test_a_fixture_may_freeze_time_or_hold_a_lock(repo, tmp_path):
    tests = f"""
        import fcntl, sys, time, pytest, lib
        @pytest.fixture
        def frozen(monkeypatch):
            real = time.perf_counter
            for module in list(sys.modules.values()):
                if vars(module).get("perf_counter") is real:
                    monkeypatch.setattr(module, "perf_counter", lambda: 0.0)
        @pytest.fixture
        def locked():
            with open("{tmp_path}/lock", "w") as file:
                yield fcntl.flock(file, fcntl.LOCK_EX)
        def test_frozen(frozen): lib.work()
        def test_locked(locked): lib.work()
        """
    outcome = check(repo, tests, timeout="30s")
    assert verdicts(outcome) == {"test_frozen": "regressed", "test_locked": "regressed"}


@pytest.mark.slow
def test_both_runs_of_a_pair_draw_the_same_random_numbers(repo, tmp_path):
    tests = f"""
        import random, lib
        def test_draw(first=[]):
            first.append(random.random())
            with open("{tmp_path}/drawn-" + str(lib.work() < 1e6), "a") as drawn:
                print(first[0], file=drawn)
        """
    check(repo, tests, floor="1s")
    baseline, candidate = (set(path.read_text().split()) for path in tmp_path.glob("drawn-*"))
    # The candidate is also run once to record it.
    assert len(baseline ^ candidate) <= 1
    assert len(baseline & candidate) >= 6


def test_an_edit_to_tests_or_their_data_is_on_both_sides(repo):
    tests = """
        import pathlib, lib
        def test_edited(size): sum(range(size * {} * int(pathlib.Path("tests/n").read_text())))
        def test_{}(): lib.work()
        """
    conftest = "import pytest\n@pytest.fixture\ndef size(): return {}"

    def files(size, name):
        sources = {"test_a.py": tests.format(size, name), "conftest.py": conftest.format(size)}
        return {f"tests/{file}": text for file, text in (sources | {"n": str(size)}).items()}

    outcome = check(repo, files(1, "old"), changed=files(9, "new"), select="changed")
    assert verdicts(outcome) == {"test_edited": "same", "test_new": "same", "test_old": "removed"}
    assert outcome.status == 0
    assert "both sides ran the candidate's version of tests/conftest.py" in outcome.text


@pytest.mark.slow
def test_only_tests_that_reach_the_change_are_timed(repo):
    tests = """
        import pytest, lib
        @pytest.fixture(scope="module")
        def made(): return lib.work()
        def test_work(): lib.work()
        def test_fixture(made): pass
        def test_later(seen=[]): seen and lib.rare(); seen.append(1)
        def test_benchmark(benchmark, seen=[]): benchmark(lambda: seen.append(1) or len(seen) > 9 and lib.work())
        def test_idle(): lib.idle()
        def test_idle_benchmark(benchmark): benchmark(lib.idle)
        """  # noqa: E501
    old, new = (f"{LIB.format(n)}def rare(): sum(range({n}))" for n in (500, 50_000))
    files = {"tests/test_a.py": tests, "lib.py": old}
    outcome = check(repo, files, changed={"lib.py": new}, select="changed", floor="50us")
    same = [name for name, verdict in verdicts(outcome).items() if verdict == "same"]
    assert (outcome.status, same) == (1, ["test_idle", "test_idle_benchmark"])


@pytest.mark.slow
def test_only_and_shards_choose_among_the_tests(repo):
    tests = "class TestA:\n  def test_1(self): pass\n  def test_2(self): pass\ndef test_3(): pass"
    arguments = ("--only", "t/tests/test_a.py::TestA", "--shard", "1/2")
    outcome = check(repo, tests, *arguments, changed={"README.md": "."}, select="changed")
    assert verdicts(outcome) == {"TestA::test_1": "same"}


@pytest.mark.parametrize(
    ("setting", "said"),
    [("pytest tests", "Remove `pytest`"), ("tests -k 'open", "closed quotes"), (" ", "such as")],
)
def test_the_key_takes_only_arguments(setting, said):
    with pytest.raises(ConfigError, match=said):
        parse_config(json.dumps({"benchmarks": {"t": {"pytest": setting}}}), "perfwatch.yml")


@pytest.mark.parametrize(
    ("tests", "arguments", "said"),
    [
        ("import missing", "tests", "No module named 'missing'. Activate the project's"),
        ("def test_a(): pass", "tests -k other", "has no test that the arguments in `pytest`"),
        ("def test_a(): pass", "tests --wrong", "unrecognized arguments: --wrong"),
    ],
)
@pytest.mark.slow
def test_what_cannot_be_collected_is_exit_2_with_the_cause(repo, tests, arguments, said):
    outcome = check(repo, tests, pytest=arguments)
    assert outcome.status == 2
    assert said in " ".join(outcome.text.split())


@pytest.mark.slow
def test_selection_goes_on_beside_a_file_that_neither_side_can_collect(repo):
    files = {
        "tests/test_a.py": "import lib\ndef test_a(): lib.work()",
        "tests/test_b.py": "import no",
    }
    outcome = check(repo, files, select="changed")
    assert (outcome.status, verdicts(outcome)) == (1, {"test_a": "regressed", "": "broken"})
