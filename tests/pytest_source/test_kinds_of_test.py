"""Whatever runs a test, the clock is round its work. The work itself looks whether it is timed."""

from importlib.util import find_spec

import pytest

from tests.support.worker import collected, started

# While the clock runs, the worker keeps its process id in the beacon.
LIB = """
    import os
    def note(what):
        with open(os.environ["BEACON"], "rb") as beacon, open("notes", "a") as notes:
            if any(beacon.read()):
                print(what, file=notes)
    def work(): note("work"); return 7
    def prepare(): note("prepare")
    async def later(): return work()
    """
PACES = {
    "repeated": {"number": 2, "samples": 2, "fresh": False, "warm_up": True},
    "once": {"number": 1, "samples": 1, "fresh": False, "warm_up": False},
}
WORK, WITH_SETUP = ["work"], ["prepare", "work"]


def needs(*modules):
    missing = [name for name in modules if not find_spec(name)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")


def under_the_clock(tmp_path, files, *arguments):
    """For each test, what one timed call noted, or its problem. No way to ask may change that."""
    files = {"lib.py": LIB, **({"test_a.py": files} if isinstance(files, str) else files)}
    notes, found = tmp_path / "root/notes", []
    with started(tmp_path, files, arguments=list(arguments)) as ask:
        tests = collected(ask)
        for row, pace in ((1, PACES["repeated"]), (0, PACES["once"])):
            found.append(
                {name: _noted(ask, test, row, pace, notes) for name, test in tests.items()}
            )
    assert found[0] == found[1]
    return found[0]


def _noted(ask, test, row, pace, notes):
    run = ask(action="calibrate", once=not pace["warm_up"], row=row, **test)
    if not run.problem:
        notes.write_text("")
        learnt = {name: run.report[name] for name in ("whole", "awaited")}
        run = ask(
            action="time", pace=pace, core=None, samples_in_a_turn=None, row=row, **learnt, **test
        )
    if run.problem:
        print(run.output)
        return run.problem
    noted, calls = notes.read_text().split(), run.report["calls"]
    assert calls == pace["number"] * pace["samples"]
    assert noted == noted[: len(noted) // calls] * calls
    return noted[: len(noted) // calls]


def test_unittest_and_runners_that_a_project_writes(tmp_path):
    conftest = """
        import asyncio, inspect, threading
        def pytest_pyfunc_call(pyfuncitem):
            call, name = pyfuncitem.obj, pyfuncitem.name
            if "coroutine" in name: asyncio.run(call())
            elif "generator" in name: list(call())
            elif "twice" in name: call(); call()
            elif "thread" in name: t = threading.Thread(target=call); t.start(); t.join()
            else: return None
            return True
        """
    tests = """
        import asyncio, unittest, lib
        async def test_coroutine(): await asyncio.sleep(0); lib.work()
        def test_returns_a_coroutine(): return lib.later()
        def test_returns_a_generator(): return (lib.work() for _ in "a")
        def test_twice(): lib.work()
        def test_thread(): lib.work()
        class Old(unittest.TestCase):
            def setUp(self): lib.prepare()
            def test_plain(self): lib.work()
            def test_subtests(self):
                for each in "ab":
                    with self.subTest(each): lib.work()
        class Isolated(unittest.IsolatedAsyncioTestCase):
            async def asyncSetUp(self): lib.prepare()
            async def test_async(self): await asyncio.sleep(0); lib.work()
            def test_sync(self): lib.work()
        class OwnWay(unittest.TestCase):
            def _callTestMethod(self, method): type(self).test_it(self)
            def test_it(self): lib.work()
        """
    assert under_the_clock(tmp_path, {"conftest.py": conftest, "test_a.py": tests}) == {
        "test_coroutine": WORK,
        "test_returns_a_coroutine": WORK,
        "test_returns_a_generator": WORK,
        "test_twice": WORK * 2,
        "test_thread": WORK,
        "Old::test_plain": WORK,
        "Old::test_subtests": WORK * 2,
        "Isolated::test_async": WITH_SETUP,
        "Isolated::test_sync": WORK,
        "OwnWay::test_it": WORK,
    }


def test_items_of_any_collector_but_none_that_are_made_from_source(tmp_path):
    conftest = """
        import pytest, lib
        def pytest_collect_file(parent, file_path):
            if file_path.suffix in (".sample", ".py"):
                return Samples.from_parent(parent, path=file_path)
        def pytest_pycollect_makeitem(collector, name):
            return Sample.from_parent(collector, name=name) if name == "TABLE" else None
        class Samples(pytest.File):
            def collect(self): yield Sample.from_parent(self, name=self.path.name)
        class Sample(pytest.Item):
            def setup(self): lib.prepare()
            def runtest(self): lib.work()
        @pytest.fixture(autouse=True)
        def _names(doctest_namespace): doctest_namespace["lib"] = lib
        """
    files = {
        "conftest.py": conftest,
        "a.sample": "",
        "test_a.py": "TABLE = 1",
        "test_guide.txt": ">>> __name__, lib.work()\n('__main__', 7)\n",
        "testing.py": '"""\n>>> 1\n1\n"""',
    }
    found = under_the_clock(tmp_path, files, "--doctest-modules")
    assert found == dict.fromkeys(["a.sample", "TABLE", "test_guide.txt"], WORK)


def test_what_is_given_to_the_benchmark_fixture(tmp_path):
    conftest = """
        import asyncio, inspect
        def pytest_pyfunc_call(pyfuncitem):
            if inspect.iscoroutinefunction(pyfuncitem.obj):
                return asyncio.run(pyfuncitem.obj(pyfuncitem.funcargs["benchmark"])) or True
        """
    tests = """
        import asyncio, pytest, lib
        def test_coroutine(benchmark): lib.prepare(); benchmark(lib.later)
        def test_hidden(benchmark): benchmark(lambda: lib.later())
        def test_run_afterwards(benchmark): assert asyncio.run(benchmark(lib.later)) == 7
        def test_pedantic(benchmark): benchmark.pedantic(lib.later, setup=lib.prepare)
        async def test_awaited(benchmark): assert await benchmark(lib.later) == 7
        async def test_not_awaited(benchmark): benchmark(lib.later)
        async def test_sync_in_async(benchmark): lib.prepare(); assert benchmark(lib.work) == 7
        def steps(): yield lib.work()
        def test_generator(benchmark): benchmark(steps)
        @pytest.mark.benchmark(group="g")
        @pytest.mark.parametrize("size", [3])
        def test_facts(benchmark, size):
            assert (benchmark.group, benchmark.param, benchmark.params) == ("g", "3", {"size": 3})
            assert benchmark.enabled and not benchmark.disabled and benchmark.stats is None
            benchmark(lib.work)
            stats = benchmark.stats
            assert 0 < stats["median"] == stats.stats.mean == stats.get("min")
            assert stats["ops"] == 1 / stats["mean"] and stats["max"] < 100
        """
    found = under_the_clock(tmp_path, {"conftest.py": conftest, "test_a.py": tests})
    assert found.pop("test_not_awaited").startswith("never awaits the coroutine")
    assert found.pop("test_generator").startswith("is a generator")
    assert list(found.values()) == [WORK] * 7


@needs("aspectlib")
def test_weave_times_the_function_where_it_is_called(tmp_path):
    tests = """
        import lib
        def test_it(benchmark):
            benchmark.weave("lib.work", lazy=True)
            lib.prepare()
            assert lib.work() == 7
        """
    assert under_the_clock(tmp_path, tests) == {"test_it": WORK}


@needs("pytest_benchmark")
def test_a_suite_may_ask_which_benchmark_plugins_there_are(tmp_path):
    tests = """
        import importlib.util, pytest, pytest_codspeed.plugin, lib
        def test_it(benchmark: pytest_codspeed.plugin.BenchmarkFixture, pytestconfig):
            for name in ("pytest_benchmark", "pytest_codspeed"):
                assert importlib.util.find_spec(name) and pytest.importorskip(name)
            assert pytestconfig.pluginmanager.hasplugin("benchmark")
            benchmark(lib.work)
        """
    assert under_the_clock(tmp_path, tests) == {"test_it": WORK}


@pytest.mark.parametrize(
    ("plugin", "marker", "sleep"),
    [
        pytest.param("pytest_asyncio.plugin", "asyncio", "asyncio", marks=needs("pytest_asyncio")),
        pytest.param("anyio.pytest_plugin", "anyio", "anyio", marks=needs("anyio", "trio")),
        pytest.param("pytest_trio.plugin", "trio", "trio", marks=needs("pytest_trio")),
    ],
)
@pytest.mark.slow
def test_async_plugins(tmp_path, plugin, marker, sleep):
    tests = f"""
        import {sleep}, pytest, lib
        pytestmark = pytest.mark.{marker}
        @pytest.fixture
        def ready(): lib.prepare()
        async def test_it(ready): await {sleep}.sleep(0); lib.work()
        class TestIt:
            async def test_method(self): await {sleep}.sleep(0); lib.work()
        async def test_benchmark(benchmark): assert await benchmark(lib.later) == 7
        """
    found = under_the_clock(tmp_path, tests, "-p", plugin)
    assert list(found.values()) == [WORK] * (6 if marker == "anyio" else 3)


@needs("pytest_twisted")
@pytest.mark.slow
def test_twisted(tmp_path):
    tests = """
        import pytest_twisted, lib
        from twisted.internet import reactor, task
        @pytest_twisted.inlineCallbacks
        def test_yields(): yield task.deferLater(reactor, 0, int); lib.work()
        @pytest_twisted.ensureDeferred
        async def test_awaits(): await task.deferLater(reactor, 0, int); lib.work()
        def test_returns(): return task.deferLater(reactor, 0, lib.work)
        def test_plain(): lib.work()
        """
    assert list(under_the_clock(tmp_path, tests, "-p", "pytest_twisted").values()) == [WORK] * 4


@needs("twisted")
@pytest.mark.slow
def test_trial(tmp_path):
    tests = """
        import lib
        from twisted.internet import reactor, task
        from twisted.trial.unittest import TestCase
        class Trial(TestCase):
            def test_returns(self): return task.deferLater(reactor, 0, lib.work)
            def test_plain(self): lib.work()
        """
    assert list(under_the_clock(tmp_path, tests).values()) == [WORK] * 2


@needs("pytest_django")
@pytest.mark.slow
def test_django(tmp_path):
    settings = """
        INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}
        """
    tests = """
        import pytest, lib
        from django import test
        from django.contrib.auth.models import Group
        class Tests:
            def setUp(self): lib.prepare(); Group.objects.create(name="a")
            def test_first(self): assert Group.objects.count() == 1; lib.work()
            def test_second(self): assert Group.objects.count() == 1; lib.work()
        Tests.__test__ = False
        class Atomic(Tests, test.TestCase):
            __test__ = True
            async def test_async(self): assert await Group.objects.acount() == 1; lib.work()
        class Flushing(Tests, test.TransactionTestCase): __test__ = True
        def test_function(db): Group.objects.create(name="a"); lib.work()
        """
    files = {"settings.py": settings, "test_a.py": tests}
    found = under_the_clock(tmp_path, files, "-p", "pytest_django.plugin", "--ds=settings")
    assert found.pop("Atomic::test_async") == WITH_SETUP
    assert list(found.values()) == [WORK] * 5


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
@pytest.mark.slow
def test_the_limit_on_output_holds_for_a_call_and_not_for_its_repeats(tmp_path, stream):
    tests = f"""
        import sys, time
        def shout(megabytes):
            for _ in range(megabytes): sys.{stream}.write("x" * 10**6)
        def test_loud(): shout(10)
        def test_loud_benchmark(benchmark): benchmark(shout, 10)
        def test_flood(): shout(110); time.sleep(60)
        """
    pace = {"number": 1, "samples": 25, "fresh": False, "warm_up": True}
    request = {"action": "time", "pace": pace, "core": None, "samples_in_a_turn": None}
    with started(tmp_path, {"test_a.py": tests}, arguments=["--capture=fd"]) as ask:
        problems = [
            ask(**request, **test, awaited=False, whole="benchmark" not in name).problem
            for name, test in collected(ask).items()
        ]
    assert problems[:2] == [None, None]
    assert "more than the limit of 100 MB" in problems[2]
