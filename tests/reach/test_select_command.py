"""`select` in a whole check. The cases return numbers, so that no test depends on a time."""

import sysconfig
from pathlib import Path

import pytest

from perfwatch.adapters.python.asv.suite import AsvSuite
from tests.support.suites import needs

CONFIG = "select: changed\nbenchmarks:\n  s:\n    python: bench.py\n"
LIBRARY = '''
    def prepare():
        return 10

    def work():
        """Works."""
        return 20

    def clean():
        return 30
    '''
BENCH = """
    import lib

    class Cached:
        def setup_cache(self):
            return lib.prepare()

        def track_size(self, size):
            return size

    def track_work():
        return lib.work()

    def track_idle():
        return 1

    track_idle.teardown = lambda: lib.clean()

    async def time_nothing():
        pass
    """


def check(repo, change, *flags, files=None):
    repo.commit({"perfwatch.yml": CONFIG, "lib.py": LIBRARY, "bench.py": BENCH, **(files or {})})
    repo.commit(change)
    return repo.check("HEAD~", "HEAD", *flags)


def timed(outcome):
    return {
        each["name"]: each["verdict"] for each in outcome.cases if each["method"] != "same-code"
    }


@pytest.mark.parametrize(
    ("number", "expected", "note"),
    [
        ("20", {"s/track_work": "regressed"}, "work"),
        ("10", {"s/Cached.track_size": "regressed"}, "prepare"),
        pytest.param("30", {"s/track_idle": "unchanged"}, "clean", marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_only_the_reached_case_is_measured(repo, number, expected, note):
    outcome = check(repo, {"lib.py": LIBRARY.replace(number, "99")})
    assert timed(outcome) == expected
    assert outcome.result["tally"]["same_code"] == 3
    assert outcome.status == ("regressed" in expected.values())
    assert f"run {note}() in lib.py" in outcome.stdout


def test_a_change_to_a_docstring_passes_with_nothing_timed(repo):
    outcome = check(repo, {"lib.py": LIBRARY.replace("Works.", "Does its work.")})
    assert (outcome.status, outcome.verdicts, timed(outcome)) == (0, {"s": "unchanged"}, {})
    assert outcome.result["tally"]["same_code"] == 4


@pytest.mark.parametrize(
    ("module", "expected"),
    [("os", {}), ("dep", {"s/track_idle": "unchanged", "s (import)": "unchanged"})],
)
@pytest.mark.slow
def test_a_changed_dependency_reaches_the_cases_only_if_it_is_loaded(repo, module, expected):
    install = "install: sed s/packaging=/N/ requirements.txt > ../dep.py"
    config = f"{CONFIG}{install}\nenv: {{PYTHONPATH: '{{root}}/..'}}"
    files = {"requirements.txt": "packaging==26.0", "perfwatch.yml": config}
    files["bench.py"] = f"import lib, {module}\ndef track_idle(): return 1"
    assert timed(check(repo, {"requirements.txt": "packaging==25.0"}, files=files)) == expected


def test_a_case_that_the_change_breaks_still_fails(repo):
    outcome = check(repo, {"lib.py": LIBRARY.replace("20", "1 / 0")})
    assert (outcome.status, timed(outcome)) == (2, {"s/track_work": "failed"})


@pytest.mark.slow
def test_a_module_that_keeps_a_thread_is_recorded_without_forks(repo):
    bench = """
        import lib, concurrent.futures
        pool = concurrent.futures.ThreadPoolExecutor(1)
        pool.submit(int).result()
        track_pooled = lambda: pool.submit(lib.work).result()
        track_idle = lambda: 1
        """
    outcome = check(repo, {"lib.py": LIBRARY.replace("20", "99")}, files={"bench.py": bench})
    assert timed(outcome) == {"s/track_pooled": "regressed"}


@pytest.mark.slow
def test_under_all_every_case_is_measured_and_the_reached_ones_are_known(repo, monkeypatch):
    bench = """
        import lib
        track_idle = lambda size: size
        track_work = lambda size: lib.work()
        params = [1, 2, 3, 4, 5]
        """
    states, start = {}, AsvSuite.start

    def spy(suite, edits):
        states.update(start(suite, edits))
        return states

    monkeypatch.setattr(AsvSuite, "start", spy)
    change = {"lib.py": LIBRARY.replace("20", "99")}
    outcome = check(repo, change, "--select", "all", files={"bench.py": bench})
    assert len(timed(outcome)) == 10
    reached = [name for name, state in states.items() if state.reached]
    assert reached == [f"s/track_work[param1={size}]" for size in range(1, 6)]


HEADERS = sysconfig.get_paths()["include"]
EXTENSION = """
    #include <Python.h>
    static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast"};
    PyMODINIT_FUNC PyInit_fast(void) {
        PyObject *made = PyModule_Create(&module);
        PyModule_AddIntConstant(made, "STEPS", 5); /* five */
        return made;
    }
    """


@needs("cc")
@pytest.mark.skipif(not Path(HEADERS, "Python.h").exists(), reason="no headers for Python")
@pytest.mark.parametrize(
    ("old", "new", "expected"), [("5", "9", {"s/track_steps": "regressed"}), ("five", "5", {})]
)
@pytest.mark.slow
def test_a_c_extension_counts_by_what_is_built(repo, old, new, expected):
    files = {
        "perfwatch.yml": f"build: cc -g -shared -fPIC -I{HEADERS} -o fast.so fast.c\n{CONFIG}",
        "fast.c": EXTENSION,
        "bench.py": "import fast\ntrack_steps = lambda: fast.STEPS",
    }
    outcome = check(repo, {"fast.c": EXTENSION.replace(old, new)}, files=files)
    assert (len(outcome.cases), timed(outcome)) == (1, expected)


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        ("cp size.py ../copy.py", {"s/track_it": "regressed"}),
        ("echo 1 > ../copy.py", {}),
    ],
)
@pytest.mark.slow
def test_a_program_is_in_doubt_if_the_build_has_read_the_change(repo, build, expected):
    bench = "import subprocess\ndef track_it(): return int(subprocess.getoutput('cat ../copy.py'))"
    files = {"perfwatch.yml": f"{CONFIG}build: {build}", "size.py": "1", "bench.py": bench}
    assert timed(check(repo, {"size.py": "2"}, files=files)) == expected
