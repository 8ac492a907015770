"""A case that fails or is skipped while it is recorded still tells what it had met."""

import pytest

from perfwatch.adapters.python.reach.spread import FileWatch
from tests.support.worker import collected, function, started

LIB = "def work():\n    return 1\n"
HIT = "run work() in lib.py"


def watching_work(tmp_path):
    watch = FileWatch(functions={1: HIT})
    edited = {**vars(watch), "label": "lib.py", "marks": {}, "source": LIB.encode()}
    return {
        "root": f"{tmp_path}/root/",
        "repeat_s": 0.001,
        "python": {str(tmp_path / "root/lib.py"): edited},
        "selects": True,
        "minds_processes": True,
        "follows_programs": False,
        "statements": 0,
        **{name: {} for name in ("modules", "folders", "lone", "files", "not_for_runner")},
    }


def ending(run):
    hits = run.report["record_so_far"]["hits"]
    return run.problem or run.report["skipped"], next(iter(hits), None)


def test_a_function_of_a_suite(tmp_path):
    bench = """
        import lib
        class SkipNotImplemented(Exception): pass
        def refuse(): lib.work(); raise NotImplementedError
        def time_fails(): lib.work() / 0
        def time_fails_first(): 1 / 0; lib.work()
        def time_skips(): raise SkipNotImplemented("no GPU")
        def time_skips_mutely(): raise SkipNotImplemented
        def time_is_not_set_up(): pass
        time_is_not_set_up.setup = refuse
        """
    raised = "raised ZeroDivisionError: division by zero. Run it by hand to see why."
    expected = {
        "time_fails": (raised, HIT),
        "time_fails_first": (raised, None),
        "time_skips": ("no GPU", None),
        "time_skips_mutely": ("it raised SkipNotImplemented", None),
        "time_is_not_set_up": ("it raised NotImplementedError in setup", HIT),
    }
    files = {"lib.py": LIB, "bench.py": bench}
    with started(tmp_path, files, watch=watching_work(tmp_path)) as ask:
        runs = {name: ask(action="record", repeats=True, **function(name)) for name in expected}
    assert {name: ending(run) for name, run in runs.items()} == expected


def test_a_suite_whose_import_fails(tmp_path):
    files = {"lib.py": LIB, "bench.py": "import lib\nlib.work() / 0"}
    with started(tmp_path, files, watch=watching_work(tmp_path)) as ask:
        problem, hit = ending(ask(action="record", repeats=True, **function("time_it")))
    assert ("ZeroDivisionError" in problem, hit) == (True, HIT)


@pytest.mark.parametrize("in_row", [False, True])
def test_a_test(tmp_path, in_row):
    tests = """
        import unittest, pytest, lib
        def test_fails(): assert not lib.work()
        def test_skips(): lib.work(); pytest.skip("no GPU")
        def test_skips_mutely(): pytest.skip()
        @pytest.mark.skipif(True, reason="too old")
        def test_marked(): lib.work()
        @pytest.mark.xfail(reason="a known bug")
        def test_known(): assert not lib.work()
        class Old(unittest.TestCase):
            def test_it(self): self.skipTest("not here")
        """
    files = {"lib.py": LIB, "test_a.py": tests}
    with started(tmp_path, files, arguments=[], watch=watching_work(tmp_path)) as ask:
        found = {
            name: ending(ask(action="record", row=row * in_row, **test))
            for row, (name, test) in enumerate(collected(ask).items(), 1)
        }
    assert found == {
        "test_fails": ("failed with AssertionError. Run it alone with pytest to see why.", HIT),
        "test_skips": ("no GPU", HIT),
        "test_skips_mutely": ("no reason was given", None),
        "test_marked": ("too old", None),
        "test_known": ("it is expected to fail: a known bug", HIT),
        "Old::test_it": ("not here", None),
    }
