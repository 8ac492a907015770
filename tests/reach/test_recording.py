"""Each test makes one change and asks which cases must be timed."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.recorded import Trees
from tests.support.suites import needs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sees opened files on Linux only")

LIBRARY = '''
    """Shapes."""
    import functools

    STEPS = 10

    def logged(function):
        @functools.wraps(function)
        def wrapper(*arguments):
            return function(*arguments)
        return wrapper

    def count(step=1):
        """Counts."""
        return sum(range(0, STEPS, step))

    @logged
    def greet():
        return "hello"

    def unused():
        return None

    class Shape:
        def area(self):
            return 0

    class Square(Shape):
        def area(self):
            return 4
    '''
BENCH = """
    def time_count():
        import lib
        assert lib.count()

    def time_greet():
        import lib
        lib.greet()

    def time_area():
        import lib
        lib.Square().area()

    def time_idle():
        pass
    """
INTERPRETERS = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
IMPORTERS = {"count", "greet", "area"}


@pytest.fixture
def trees(tmp_path):
    return Trees(tmp_path, {"lib.py": LIBRARY, "bench.py": BENCH})


def with_case(tmp_path, body, files=None, top=""):
    """The case `it`, which runs the line `body`, and the case `idle`."""
    bench = f"import os, sys, lib\n{top}\ndef time_it():\n    {body}\ndef time_idle():\n    pass\n"
    return Trees(tmp_path, {"lib.py": LIBRARY, "bench.py": bench, **(files or {})})


def slowed(trees):
    return trees.edit("lib.py", "sum(range", "1 + sum(range")


@pytest.mark.parametrize(
    ("old", "new", "timed"),
    [
        pytest.param("sum(range", "max(range", {"count"}, id="function"),
        pytest.param("return 4", "return 2 * 2", {"area"}, id="method"),
        pytest.param("return 0", "return 1", set(), id="overridden method"),
        pytest.param("return None", "return 1", set(), id="unused function"),
        pytest.param("return function(", "return 0, function(", {"greet"}, id="wrapper"),
        pytest.param("STEPS = 10", "STEPS = 99", {"count"}, id="constant"),
        pytest.param("step=1", "step=2", {"count"}, id="default"),
        pytest.param("@logged", "@functools.cache", {"greet"}, id="decorator"),
        pytest.param("return wrapper", "return function", IMPORTERS, id="decorator's body"),
        pytest.param("Square(Shape)", "Square(Shape, dict)", {"area"}, id="base class"),
        pytest.param("def area(self):\n        return 4", "pass", {"area"}, id="override"),
    ],
)
def test_a_change_to_code_reaches_the_cases_that_run_it(trees, old, new, timed):
    assert trees.edit("lib.py", old, new).timed() == timed


def test_a_docstring_that_nobody_reads_reaches_nothing(trees):
    assert trees.edit("lib.py", "Counts.", "Adds up.").reasons() == {}


@pytest.mark.parametrize(
    ("body", "old", "timed"),
    [
        ("lib.__doc__", "Shapes.", {"it"}),
        ("lib.__doc__", "Counts.", set()),
        ("import inspect; inspect.getdoc(lib.count)", "Counts.", {"it"}),
        ("import re; re.match('C', lib.count.__doc__)", "Counts.", {"it"}),
        ("open('lib.py').close()", "Counts.", {"it"}),
    ],
)
def test_a_docstring_that_another_file_reads_is_code(tmp_path, body, old, timed):
    assert with_case(tmp_path, body).edit("lib.py", old, "Other words.").timed() == timed


def test_an_edit_takes_one_recording_and_leaves_no_marked_byte_code(trees):
    assert slowed(trees).reasons() == {"time_count": "run count() in lib.py"}
    assert [side for side, _ in trees.recorded] == ["candidate"]
    assert not list(trees.roots["candidate"].glob("__pycache__/lib.*"))


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.12", "3.13"])
def test_other_versions_of_python_record_alike(tmp_path, version):
    python = shutil.which(f"python{version}")
    if not python or subprocess.run([python, "-V"], capture_output=True).returncode:
        pytest.skip(f"needs python{version}")
    trees = Trees(tmp_path, {"lib.py": LIBRARY, "bench.py": BENCH}, python)
    assert slowed(trees).write("candidate", {"new.py": ""}).timed() == {"count"}


def test_a_change_to_the_benchmark_reaches_it(trees):
    assert trees.edit("bench.py", "pass", "sum([])").timed() == {"idle"}


def test_a_function_that_runs_on_import_reaches_every_case_of_the_module(tmp_path):
    assert slowed(with_case(tmp_path, "pass", top="SIZE = lib.count()")).timed() == {"it", "idle"}


def test_a_function_that_became_a_generator_reaches_those_who_call_it(tmp_path):
    assert with_case(tmp_path, "lib.count()").edit("lib.py", "return sum", "yield sum").timed() == {
        "it"
    }


@pytest.mark.parametrize(
    ("top", "body"),
    [
        ("from threading import Thread", "t = Thread(target=lib.count); t.start(); t.join()"),
        ("calls = []", "calls.append(1); len(calls) == 3 and lib.count()"),
        ("calls = []", "calls.append(1); len(calls) == 20 and lib.count()"),
        ("on = []\ndef renew(): on.append(1)", "on and lib.count()"),
        ("", "exec(open('lib.py').read(), {})"),
        ("", "import runpy; runpy.run_path('lib.py')"),
        ("", "import inspect; inspect.getsource(lib.count)"),
        ("import importlib", "importlib.reload(lib).count()"),
        ("", "os.waitpid(os.fork() or os._exit(lib.count()), 0)"),
        (f"import {INTERPRETERS} as i", "i.destroy(i.create())"),
        ("import ctypes", "ctypes.CDLL(None).system(b'true')"),
    ],
)
def test_every_way_to_the_changed_code_counts(tmp_path, top, body):
    assert slowed(with_case(tmp_path, body, top=top)).timed() == {"it"}


def test_a_file_that_another_loader_compiles_is_changed_as_a_whole(tmp_path):
    top = "from importlib.machinery import SourceFileLoader\nclass Own(SourceFileLoader): pass"
    trees = with_case(tmp_path, "exec(Own('x', 'lib.py').get_code('x'), {})", top=top)
    assert slowed(trees).timed() == {"it"}


def test_a_script_that_a_subprocess_runs_reaches_its_case(tmp_path):
    files = {"tool.py": "def main():\n    return 1\nmain()\n"}
    body = "subprocess.run([sys.executable, '-S', 'tool.py'], check=True)"
    trees = with_case(tmp_path, body, files, top="import subprocess")
    assert trees.edit("tool.py", "1", "2").reasons() == {"time_it": "start another process"}


RUNS = (
    "import subprocess\ndef python(code): subprocess.run([sys.executable, '-Sc', code], check=True)"
)


@pytest.mark.parametrize("body", ["os.system('cat bench.py >/dev/null')", "python('import os')"])
def test_a_program_that_opens_nothing_of_the_change_is_no_doubt(tmp_path, body):
    assert slowed(with_case(tmp_path, body, top=RUNS)).timed() == set()


@pytest.mark.parametrize(
    "body",
    [
        "python('import lib')",
        "os.system('cat lib.py >/dev/null')",
        "python('pass'); os.waitpid(os.fork() or os._exit(lib.count()), 0)",
        "python('pass'); lib.count()",
        "subprocess.Popen(['sleep', '5'], stdout=subprocess.DEVNULL)",
    ],
)
def test_a_process_that_may_have_the_change_counts(tmp_path, body):
    assert slowed(with_case(tmp_path, body, top=RUNS)).timed() == {"it"}


@pytest.mark.parametrize("prefix", ["", "elsewhere"])
def test_so_does_one_that_loads_only_its_byte_code(tmp_path, monkeypatch, prefix):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "")
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", prefix and str(tmp_path / prefix))
    assert slowed(with_case(tmp_path, "python('import lib')", top=RUNS)).timed() == {"it"}


@pytest.mark.parametrize("folder", ["checkout", "site-packages"])
def test_so_does_one_that_loads_another_copy(tmp_path, folder):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "lib.py").touch()
    top = f"{RUNS}\nsys.path.append('{tmp_path}/site-packages')"
    body = f"""python("import sys; sys.path[0] = '{tmp_path / folder}'; import lib")"""
    assert slowed(with_case(tmp_path, body, top=top)).timed() == {"it"}


def test_so_does_one_that_is_started_only_once_to_make_something_of_it(tmp_path):
    body = "os.path.exists('made') or os.system('cp lib.py made'); open('made').close()"
    assert slowed(with_case(tmp_path, body)).timed() == {"it"}


def test_a_program_may_look_for_a_file_without_opening_it(tmp_path):
    trees = with_case(tmp_path, "os.system('test -e fast.flag')")
    assert trees.write("candidate", {"fast.flag": ""}).timed() == {"it"}


def test_a_case_that_uses_a_socket_is_timed(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        body = f"socket.create_connection({server.getsockname()}).close()"
        trees = slowed(with_case(tmp_path, body, top="import socket"))
        assert trees.reasons() == {"time_it": "use a socket"}


def test_a_socket_whose_other_end_is_in_the_process_is_no_doubt(tmp_path):
    body = "s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
    assert slowed(with_case(tmp_path, body, top="import socket")).timed() == set()


def test_a_function_that_no_case_ran_reaches_those_that_could_call_it(tmp_path):
    assert slowed(with_case(tmp_path, "os.getpid() == 1 and lib.count()")).timed() == {"it"}


@pytest.mark.parametrize(
    ("name", "command", "timed"),
    [
        ("a.md", "true", set()),
        ("a.md", "wc a.md >&2", {"it", "idle"}),
        ("a.csv", "true", set()),
        ("a.csv", "wc a.csv >&2", {"it"}),
    ],
)
def test_a_file_reaches_a_process_only_if_that_opens_it(tmp_path, name, command, timed):
    trees = with_case(tmp_path, f"os.system('{command}')", {name: "1"})
    assert trees.edit(name, "1", "2").timed() == timed


def test_a_case_that_fails_while_it_is_recorded_is_timed(tmp_path):
    assert slowed(with_case(tmp_path, "1 / 0")).reasons() == {"time_it": "could not be recorded"}


@pytest.mark.parametrize("name", ["words.json", "words.md", "words.py"])
def test_a_data_file_reaches_the_case_that_reads_it(tmp_path, name):
    trees = with_case(tmp_path, f"open('data/../data/{name}').close()", {f"data/{name}": "[1]"})
    assert trees.edit(f"data/{name}", "1", "2").timed() == {"it"}


def test_a_data_file_that_c_code_opens_reaches_every_case(tmp_path):
    body = "os.close(ctypes.CDLL(None).open(b'words.txt', 0))"
    trees = with_case(tmp_path, body, {"words.txt": "1"}, top="import ctypes")
    assert trees.edit("words.txt", "1", "2").timed() == {"it", "idle"}


def test_files_that_nobody_uses_reach_nothing(trees):
    trees.write("baseline", {"ci.yml": "1", "old.py": ""})
    trees.write("candidate", {"ci.yml": "2", "tests/test_new.py": "", "news/1.txt": ""})
    assert trees.timed() == set()


@pytest.mark.parametrize("side", ["baseline", "candidate"])
@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("data/fast.flag", "os.path.exists('data/fast.flag')"),
        ("data/fast.flag", "os.access('data/fast.flag', os.R_OK)"),
        ("data/fast.flag", "import pathlib; pathlib.Path('data/fast.flag').is_file()"),
        ("data/more/2.txt", "import glob; glob.glob('data/*/*')"),
        ("speedups.py", "import importlib.util; importlib.util.find_spec('speedups')"),
        ("speedups/x.py", "import importlib.util; importlib.util.find_spec('speedups')"),
    ],
)
def test_a_file_of_one_side_reaches_the_case_that_looks_for_it(tmp_path, side, name, body):
    trees = with_case(tmp_path, body, {"data/1.txt": ""})
    assert trees.write(side, {name: ""}).timed() == {"it"}


def test_a_link_that_leads_elsewhere_reaches_every_case(tmp_path):
    trees = with_case(tmp_path, "pass", {"a.txt": "1", "b.txt": "2"})
    for root, target in zip(trees.roots.values(), ("a.txt", "b.txt"), strict=True):
        (root / "input").symlink_to(target)
    assert trees.timed() == {"it", "idle"}


def test_the_path_of_its_tree_in_a_built_file_is_no_difference(trees):
    for side, root in trees.roots.items():
        trees.write(side, {"where.py": f"HOME = {str(root)!r}"})
        (root / "self").symlink_to(root)
    assert trees.reasons() == {}
    assert trees.recorded == []


def test_a_copy_from_outside_the_tree_is_not_taken_for_the_same_code(tmp_path):
    trees = with_case(tmp_path, "lib.count()")
    shutil.copytree(trees.roots["baseline"], tmp_path / "installed")
    for side in trees.roots:
        bench = (trees.roots[side] / "bench.py").read_text()
        trees.write(side, {"bench.py": f"import sys; sys.path[0] = '../installed'\n{bench}"})
    assert slowed(trees).timed() == {"it", "idle"}


def test_code_that_was_built_beside_each_tree_is_not_taken_for_the_same(tmp_path):
    body = "sys.path.append(os.getcwd() + '-out'); import generated"
    trees = with_case(tmp_path, body, {"grammar.y": "1"})
    for root in trees.roots.values():
        os.mkdir(f"{root}-out")
        Path(f"{root}-out/generated.py").write_text(f"N = {int(root.name)}")
    assert trees.edit("grammar.y", "1", "2").timed() == {"it"}


def with_library(tmp_path, old, new):
    source = "int steps(void) { return 1; /* one */ }"
    trees = with_case(
        tmp_path, "ctypes.CDLL('./fast.so').steps()", {"f.c": source}, "import ctypes"
    )
    trees.edit("f.c", old, new)
    for root in trees.roots.values():
        subprocess.run(["cc", "-g", "-shared", "-o", "fast.so", "f.c"], cwd=root, check=True)
    return trees


@needs("cc")
def test_a_library_that_was_built_from_changed_code_reaches_every_case(tmp_path):
    assert with_library(tmp_path, "return 1", "return 2").timed() == {"it", "idle"}


@needs("cc")
def test_a_library_that_differs_only_in_debug_data_reaches_nothing(tmp_path):
    assert with_library(tmp_path, "/* one */", "\n/* two lines */").timed() == set()


@pytest.mark.parametrize(
    "asking",
    ["import platform; platform.architecture()", "import ctypes.util as u; u.find_library('c')"],
)
def test_a_process_that_only_describes_the_system_reaches_no_case(tmp_path, asking):
    assert slowed(with_case(tmp_path, "lib.count()", top=asking)).timed() == {"it"}
