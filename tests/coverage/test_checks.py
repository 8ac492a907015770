"""A check says how much of the change it timed, and adds a clock for what would escape."""

import ctypes
import json
import sys

import pytest

LIB = """
    def work():
        return sum(range(2000))
    def prepare():
        return 1
    def unused():
        return 1
    def dropped():
        work()
        return 1
    """
EDITED = """
    def work():
        return 1 + sum(range(2000))
    def prepare():
        return 2
    def unused():
        return 2
    def dropped():
        return 1
    """
BENCH = """
    import lib
    class Suite:
        def setup(self): lib.prepare()
        def track_work(self): return bool(lib.work())
    def track_dropped(): return lib.dropped()
    """
EXPECTED = {"timed": [[2, 2]], "untimed": [[4, 4]], "not_run": [[6, 6]]}
NO_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def prepare(repo, before, after, benchmark=None, **top):
    benchmark = benchmark or {"python": "bench.py", "interpreter": sys.executable}
    config = json.dumps({"benchmarks": {"s": benchmark}, "alpha": 0.5, **top})
    repo.commit({"perfwatch.yml": config, **before})
    repo.write(after)


def check_tests(repo, tests, old, new, *arguments, **top):
    benchmark = {
        "pytest": "tests",
        "interpreter": sys.executable,
        "env": NO_PLUGINS,
        "floor": "50us",
    }
    files = {"lib.py": old, "tests/test_lib.py": tests}
    prepare(repo, files, {"lib.py": new}, benchmark, select="changed", **top)
    return repo.check("HEAD", *arguments)


def regressed(outcome):
    cases = (case for case in outcome.cases if case["verdict"] == "regressed")
    return [case["name"].rpartition("::")[2] for case in cases]


@pytest.mark.parametrize("select", ["all", "changed"])
def test_each_changed_line_is_timed_or_named_in_every_report(repo, tmp_path, select):
    prepare(repo, {"lib.py": LIB, "bench.py": BENCH}, {"lib.py": EDITED}, select=select)
    outcome = repo.check("HEAD", "--markdown", tmp_path / "a.md", "--html", tmp_path / "a.html")
    coverage = outcome.result["coverage"]
    (file,) = coverage["files"]
    assert (coverage["changed"], coverage["timed"], file["path"]) == (4, 2, "lib.py")
    assert file.items() >= EXPECTED.items()
    assert file["deleted"]["timed"] == [[8, 8]]
    assert outcome.stdout.startswith("perfwatch passed")
    assert outcome.stdout.splitlines()[2] == "2 of 4 changed lines were timed."
    for text in (outcome.stdout, *((tmp_path / name).read_text() for name in ("a.md", "a.html"))):
        assert "2 of 4 changed lines were timed." in text
        assert "line 4 ran, but not under the clock; line 6 never ran" in text


@pytest.mark.slow
def test_merged_shards_count_as_one_machine_does(repo, tmp_path):
    edited = {"lib.py": EDITED + "N = 1\n"}
    prepare(repo, {"lib.py": LIB, "bench.py": BENCH}, edited, fail_on=["unmeasured"])
    whole, paths = repo.check("HEAD"), [tmp_path / f"{at}.json" for at in (1, 2)]
    for at, path in enumerate(paths, 1):
        shard = repo.check("HEAD", "--shard", f"{at}/2")
        assert (shard.status, "changed line" in shard.stdout) == (0, False)
        path.write_text(json.dumps(shard.result))
    merged = repo.run("report", *paths)
    assert merged.result["coverage"] == whole.result["coverage"]
    assert sorted(case["name"] for case in merged.cases) == sorted(c["name"] for c in whole.cases)
    assert (merged.status, whole.status, whole.result["coverage"]["timed"]) == (1, 1, 2)


@pytest.mark.parametrize(("fail_on", "status"), [([], 0), (["unmeasured"], 1)])
def test_a_change_of_which_nothing_was_timed_has_not_passed(repo, fail_on, status):
    edited = {"lib.py": LIB.replace("unused():\n        return 1", "unused():\n        return 2")}
    prepare(repo, {"lib.py": LIB, "bench.py": BENCH}, edited, fail_on=["regressed", *fail_on])
    outcome = repo.check("HEAD")
    said = "some changed code was not timed" if status else "none of the changed code was timed"
    first = outcome.stdout.splitlines()[0]
    assert (outcome.status, said in first, "passed" in first) == (status, True, False)


def test_a_generated_or_unparsable_file_counts_as_a_whole_and_fails_nothing(repo):
    added = {"old.py": "print 'a'\n", "made.py": "# @generated\nA = 1\n", "docs/conf.py": "a = 1"}
    prepare(repo, {"lib.py": LIB, "bench.py": BENCH}, added, fail_on=["regressed", "unmeasured"])
    outcome = repo.check("HEAD")
    files = {each["path"]: each["whole"] for each in outcome.result["coverage"]["files"]}
    assert (outcome.status, files) == (0, {"made.py": "not_run", "old.py": "not_run"})


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who opens a file")
@pytest.mark.parametrize(("command", "built"), [("sh run.sh", "not_run"), ("sh out", "timed")])
def test_other_languages_count_the_files_that_a_run_uses(repo, command, built):
    names = ("built.c", "run.sh", "other.go")
    benchmark = {"command": f"cat run.sh; {command}", "format": "number", "deterministic": True}
    before, after = (dict.fromkeys(names, f"echo 1 # {text}\n") for text in "ab")
    prepare(repo, before, after, benchmark, build="cp built.c out")
    outcome = repo.check("HEAD")
    files = {each["path"]: each["whole"] for each in outcome.result["coverage"]["files"]}
    assert files == {"built.c": built, "other.go": "not_run", "run.sh": "timed"}
    assert f"{1 + (built == 'timed')} of 3 changed files were used by a timed" in outcome.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who opens a file")
@pytest.mark.parametrize(
    ("command", "path"), [("sh client.sh", "server.go"), ("echo 1", "server.conf")]
)
def test_a_change_to_a_server_that_no_side_starts_has_not_passed(repo, command, path):
    benchmark = {"command": command, "format": "number", "deterministic": True}
    prepare(repo, {"client.sh": "echo 1", path: "a"}, {path: "b"}, benchmark)
    outcome = repo.check("HEAD")
    assert (outcome.status, "passed" in outcome.stdout.splitlines()[0]) == (0, False)


def test_lines_that_only_a_broken_case_runs_cannot_be_checked(repo):
    bench = BENCH + "def track_broken(): return lib.unused() / 0\n"
    prepare(repo, {"lib.py": LIB, "bench.py": bench}, {"lib.py": EDITED})
    outcome = repo.check("HEAD")
    assert (outcome.status, "could not be seen: s/track_broken" in outcome.stdout) == (2, True)
    assert repo.check("HEAD", "--exclude", "s/track_broken").status == 0


@pytest.mark.slow
def test_a_change_that_mends_a_broken_case_can_be_checked(repo):
    bench = BENCH + "def track_mended(): return 1 / (lib.unused() - 1)\n"
    prepare(repo, {"lib.py": LIB, "bench.py": bench}, {"lib.py": EDITED})
    outcome = repo.check("HEAD")
    (file,) = outcome.result["coverage"]["files"]
    assert (outcome.status, file["untimed"]) == (0, [[4, 4], [6, 6]]), outcome.text
    assert "passed" not in outcome.stdout.splitlines()[0]


def test_neither_the_suites_own_file_nor_an_empty_one_passes_for_timed_code(repo):
    benchmark = {"python": "speed.py", "interpreter": sys.executable}
    bench = "import pkg.lib\ndef track_it(): return 1"
    after = {"pkg/lib.py": "def f(): return 2", "pkg/__init__.py": "", "speed.py": f"{bench} + 0"}
    prepare(repo, {"pkg/lib.py": "def f(): return 1", "speed.py": bench}, after, benchmark)
    outcome = repo.check("HEAD")
    assert [file["path"] for file in outcome.result["coverage"]["files"]] == ["pkg/lib.py"]
    assert "none of the changed code was timed" in outcome.stdout.splitlines()[0]


@pytest.mark.slow
def test_a_heavy_module_that_a_package_now_loads_is_caught(repo):
    files = {
        "pkg/__init__.py": "",
        "pkg/heavy.py": "sum(range(3_000_000))",
        "bench.py": "import pkg.heavy\ndef track_it(): return 1",
    }
    prepare(repo, files, {"pkg/__init__.py": "from . import heavy"})
    assert regressed(repo.check("HEAD")) == ["s (import)"]


@pytest.mark.slow
def test_a_default_that_is_computed_on_import_is_caught(repo):
    library = "def work(table=sum(range(%d))):\n    return 1"
    files = {"lib.py": library % 10, "bench.py": "import lib\ndef track_it(): return lib.work()"}
    prepare(repo, files, {"lib.py": library % 3_000_000})
    assert regressed(repo.check("HEAD")) == ["s (import)"]


@pytest.mark.slow
def test_the_lines_of_a_module_that_cannot_be_imported_alone_are_not_called_timed(repo):
    models = "import builtins\nN = %d\nbuiltins.is_set_up"
    bench = "import builtins\nbuiltins.is_set_up = 1\nimport lib, models\ndef track_it(): return 1"
    files = {"lib.py": "", "models.py": models % 1, "bench.py": bench}
    prepare(repo, files, {"models.py": models % 2})
    (file,) = repo.check("HEAD").result["coverage"]["files"]
    assert (file["timed"], file["untimed"]) == ([], [[2, 2]])


@pytest.mark.slow
def test_the_import_leaves_the_users_database_and_packages_alone(repo, tmp_path):
    pytest.importorskip("pytest_django")
    packages, database = tmp_path / "packages", tmp_path / "users.sqlite3"
    packages.mkdir()
    (packages / "dependency.py").touch()
    engine = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(database)}
    library = """
        import contextlib, os, dependency, django.db
        N = %d
        with contextlib.suppress(Exception):
            django.db.connection.cursor().execute("create table seeded (n)")
        if "LIVE" in os.environ:
            open(os.environ["LIVE"], "w")
        """
    files = {
        "settings.py": f"DATABASES = {{'default': {engine}}}",
        "lib.py": library % 1,
        "tests/conftest.py": "import os\ndel os.environ['LIVE']",
        "tests/test_lib.py": "import lib\ndef test_it(): pass",
    }
    benchmark = {
        "pytest": "tests -p pytest_django.plugin --ds settings",
        "interpreter": sys.executable,
        "env": {**NO_PLUGINS, "PYTHONPATH": str(packages), "LIVE": str(tmp_path / "live")},
    }
    prepare(repo, files, {"lib.py": library % 2}, benchmark, threshold="1s")
    outcome = repo.check("HEAD")
    assert "s (import)" in [case["name"] for case in outcome.cases], outcome.text
    left = database, tmp_path / "live", packages / "__pycache__"
    assert [path.name for path in left if path.exists()] == []


@pytest.mark.slow
def test_the_import_does_no_harm_that_the_suite_turns_away(repo, tmp_path):
    (users := tmp_path / "users").write_text("kept")
    effects = {"a": "os.remove(%s)", "b": "atexit.register(open, %s, 'w')"}
    effects["c"] = "os.system('rm ' + %s)"
    # Only Landlock stops C code.
    if sys.platform == "linux" and ctypes.CDLL(None).syscall(444, None, 0, 1) > 0:
        effects["d"] = "ctypes.CDLL(None).unlink(%s.encode())"
    files = {
        f"{name}.py": "import atexit, ctypes, os, where\n" + effect % "where.PATH"
        for name, effect in effects.items()
    }
    files["bench.py"] = f"""
        import tempfile, where
        where.PATH = tempfile.mkstemp()[1]
        import lib, {", ".join(effects)}
        def track_it(): return 1
        """
    files |= {"where.py": f"PATH = {str(users)!r}", "lib.py": "int(1)"}
    prepare(repo, files, {"lib.py": "int(2)"}, threshold="1s")
    outcome = repo.check("HEAD")
    assert (outcome.result["coverage"]["timed"], users.read_text()) == (1, "kept")


@pytest.mark.slow
def test_an_import_that_is_newly_kept_from_its_work_is_not_called_timed(repo):
    library = "import contextlib, os\nwith contextlib.suppress(OSError):\n    %s"
    files = {"lib.py": library % "pass", "bench.py": "import lib\ndef track_it(): return 1"}
    prepare(repo, files, {"lib.py": library % "os.system('true')"})
    (file,) = repo.check("HEAD").result["coverage"]["files"]
    assert (file["timed"], file["untimed"]) == ([], [[3, 3]])


@pytest.mark.slow
def test_the_import_of_a_django_model_is_timed(repo):
    pytest.importorskip("django")
    models = "from django.db import models\nclass Item(models.Model): pass\nint(%d)"
    bench = """
        import django.conf
        django.conf.settings.configure(INSTALLED_APPS=["shop"])
        django.setup()
        def track_it(): return 1
        """
    files = {"shop/__init__.py": "", "shop/models.py": models % 1, "bench.py": bench}
    prepare(repo, files, {"shop/models.py": models % 2}, threshold="1s")
    assert repo.check("HEAD").result["coverage"]["timed"] == 1


@pytest.mark.slow
def test_what_django_itself_loads_is_part_of_the_import(repo):
    pytest.importorskip("django")
    shim = "import pkgutil\n__path__ = pkgutil.extend_path(__path__, __name__)\nsum(range(%d))"
    bench = """
        import django.conf
        django.conf.settings.configure(INSTALLED_APPS=["shop"])
        django.setup()
        def track_it(): return 1
        """
    files = {"shop/__init__.py": "", "asgiref/__init__.py": shim % 1, "bench.py": bench}
    prepare(repo, files, {"asgiref/__init__.py": shim % 50_000_000})
    verdicts = {case["name"]: case["verdict"] for case in repo.check("HEAD").cases}
    assert verdicts["s (import)"] == "regressed"


@pytest.mark.slow
def test_the_import_can_be_checked_alone(repo):
    tests, only = "import lib\ndef test_it(): pass", ("--only", "s (import)")
    outcome = check_tests(repo, tests, "N = 1", "N = 2", *only, threshold="1s")
    assert (outcome.status, [case["name"] for case in outcome.cases]) == (0, ["s (import)"])


def test_an_import_that_is_asked_for_and_cannot_be_timed_is_an_error(repo):
    prepare(repo, {"bench.py": "def track_it(): return 1"}, {"lib.py": "N = 1"})
    outcome = repo.check("HEAD", "--only", "s (import)")
    assert (outcome.status, "its import cannot be timed" in outcome.text) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("library", "tests", "case"),
    [
        pytest.param("sum(range(%d))", "def test_it(): pass", "s (import)", id="import"),
        pytest.param(
            "import functools\nload = functools.cache(lambda: work())\ndef work(): sum(range(%d))",
            "def test_it(): lib.load()",
            "test_it (first call)",
            id="cache",
        ),
        pytest.param(
            "def work(): sum(range(%d))",
            "@pytest.fixture(scope='session')\ndef made(): lib.work()\ndef test_it(made): pass",
            "test_it (fixtures)",
            id="fixture",
        ),
        pytest.param(
            "def work(): sum(range(%d))",
            "class Old(unittest.TestCase):\n def setUp(self): lib.work()\n def test_it(self): pass",
            "test_it (fixtures)",
            id="setUp",
        ),
        pytest.param(
            "calls = []\ndef work():\n calls.append(sum(range(30000)))\n"
            " if len(calls) %% 110 == 0:\n  sum(range(%d))",
            "def test_it(): lib.work()",
            "test_it",
            id="a rare call",
        ),
    ],
)
def test_a_slowdown_outside_the_usual_clock_is_caught(repo, library, tests, case):
    tests = f"import lib, pytest, unittest\n{tests}"
    outcome = check_tests(repo, tests, library % 10, library % 6_000_000, threshold="25%")
    assert (outcome.status, regressed(outcome)) == (1, [case]), outcome.text


@pytest.mark.slow
def test_no_clock_is_added_where_the_usual_one_will_do_nor_for_a_benchmarks_setup(repo):
    tests = """
        import lib, pytest
        @pytest.fixture
        def made(): lib.prepare()
        def test_plain(): lib.work()
        def test_benchmark(benchmark, made): lib.unused(); benchmark(lib.dropped)
        """
    outcome = check_tests(repo, tests, LIB, EDITED, threshold="1s")
    assert len(outcome.cases) == 2
    (file,) = outcome.result["coverage"]["files"]
    assert (file["timed"], file["untimed"]) == ([[2, 2]], [[4, 4], [6, 6]])


@pytest.mark.slow
def test_an_added_case_is_explained_and_can_be_checked_again(repo):
    library = "import functools\n@functools.cache\ndef load():\n    return sum(range(%d))\n"
    files = {"lib.py": library % 10, "bench.py": "import lib\ndef time_it(): lib.load()"}
    prepare(repo, files, {"lib.py": library % 3_000_000}, explain="2m")
    outcome = repo.check("HEAD", "--only", "s/time_it (first call)")
    (cause,) = outcome.result["benchmarks"][0]["causes"]
    assert (cause["case"], cause["path"], cause["start"]) == ("s/time_it (first call)", "lib.py", 4)
    assert "selected nothing" not in outcome.text


@pytest.mark.slow
def test_the_garbage_collector_is_timed(repo):
    library = "import gc\ndef load():\n %s\n rows = [[[]] for _ in range(50_000)]\n gc.enable()\n"
    files = {
        "lib.py": library % "gc.disable()",
        "bench.py": "import lib\ndef time_it(): lib.load()",
    }
    prepare(repo, files, {"lib.py": library % "pass"})
    assert regressed(repo.check("HEAD")) == ["s/time_it"]


@pytest.mark.parametrize(("line", "margin_s"), [("pass", 0.001), ("import colorsys", 0.01)])
def test_a_first_call_that_imports_has_the_margin_of_an_import(repo, line, margin_s):
    library = "import functools\n@functools.cache\ndef load():\n    %s\n"
    files = {"lib.py": library % "return", "bench.py": "import lib\ndef time_it(): lib.load()"}
    prepare(repo, files, {"lib.py": library % line}, threshold="1000%")
    (added,) = (case for case in repo.check("HEAD").cases if "(first call)" in case["name"])
    assert added["threshold"]["margin"] == margin_s


@pytest.mark.parametrize(("path", "status"), [("README.md", 0), ("other.py", 2), ("a.json", 2)])
def test_a_file_that_cannot_be_loaded_is_a_gap_only_if_code_or_data_changed(repo, path, status):
    files = {"b/good.py": "def track_n(): return 1", "b/bad.py": "import absent\nclass A: 'a.json'"}
    benchmark = {"python": "b", "interpreter": sys.executable}
    prepare(repo, files, {path: "A = 1"}, benchmark, select="changed")
    assert repo.check("HEAD").status == status


def test_a_constant_is_timed_only_if_a_compared_case_reads_it(repo):
    library = "A = %d\nB = %d\nif not A:\n    A = %d\nC = A + 1\ndef work(): return C > 0"
    files = {"lib.py": library % (1, 1, 1), "bench.py": "import lib\ntrack_it = lambda: lib.work()"}
    prepare(repo, files, {"lib.py": library % (2, 2, 2)}, threshold="1s")
    outcome = repo.check("HEAD")
    (file,) = outcome.result["coverage"]["files"]
    assert (file["timed"], file["untimed"], file["not_run"]) == ([[1, 1]], [[2, 2]], [[4, 4]])
    assert "line 2 set a value that no case read" in outcome.stdout


@pytest.mark.parametrize(
    ("call", "said"),
    [
        ("os.waitpid(os.fork() or os._exit(lib.work()), 0)", "1 of 1 changed line was timed"),
        ("os.system(f'{sys.executable} -Sc \"import lib; lib.work()\"')", "line 2 may have run in"),
        ("os.system('true')", "line 2 never ran"),
    ],
)
@pytest.mark.slow
def test_a_line_that_a_child_runs_is_not_said_never_to_have_run(repo, call, said):
    bench = f"import lib, os, sys\ndef track_it():\n    {call}\n    return 1"
    files = {"lib.py": "def work():\n    return 1", "bench.py": bench}
    prepare(repo, files, {"lib.py": "def work():\n    return 2"}, select="changed")
    printed = repo.check("HEAD").stdout
    assert said in printed
    assert ("passed" in printed) == ("was timed" in said)


@pytest.mark.slow
def test_tests_that_share_a_cache_are_all_selected_and_other_settings_select_none(repo):
    tests = "import lib\n" + "".join(
        f"def test_{name}(): {body}\n"
        for name, body in (("a", "lib.load()"), ("b", "lib.load()"), ("c", "pass"))
    )
    library = "import functools\n@functools.cache\ndef load(): return %d"
    repo.commit({"pyproject.toml": "[project]\nversion = '1'"})
    benchmark = {"pytest": "tests", "interpreter": sys.executable, "env": NO_PLUGINS}
    after = {"lib.py": library % 2, "pyproject.toml": "[project]\nversion = '2'"}
    files = {"lib.py": library % 1, "tests/test_lib.py": tests}
    prepare(repo, files, after, benchmark, select="changed", threshold="1s")
    same = [case["name"] for case in repo.check("HEAD").cases if case["method"] == "same-code"]
    assert same == ["s/tests/test_lib.py::test_c"]
