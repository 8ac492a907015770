"""Which files belong to the tests, lending them, and which test of one side is which."""

import dataclasses
import sys

import pytest

from perfwatch.adapters.python.pytest.belonging import Belonging
from perfwatch.adapters.python.pytest.catalogue import Collected
from perfwatch.adapters.python.pytest.likeness import CallTrace, same_own_work
from perfwatch.adapters.python.pytest.matching import partners, same_values
from perfwatch.adapters.python.pytest.overlay import Overlay, Version
from perfwatch.adapters.python.worker.testing.calls import CallTracer
from perfwatch.adapters.python.worker.testing.missing import forgiving_imports
from perfwatch.adapters.python.worker.testing.values import Summariser
from perfwatch.measure.process.site import Site
from perfwatch.model.result import Threshold


def belonging(root, files, tests):
    """Collecting the tests is taken to import all of the Python files."""
    for name, text in (dict.fromkeys(tests, "") | files).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return Belonging([root], tests, [name for name in files if name.endswith(".py")])


def test_code_beside_the_tests_is_not_taken_for_a_test(tmp_path):
    tests = {"tests/unit/test_a.py", "app/test_b.py", "app/latest.py", "bench/app/tests/test_c.py"}
    theirs = ["tests/data/a.json", "app/test_b.py", "conftest.py", "bench/app/tests/base.py"]
    theirs += ["testdata/a.sql", "app/test_data/sample.py"]
    others = ["app/b.py", "app/latest.py", "app/tests/unused.py", "bench/app/c.py", "testing.py"]
    others += ["app/testcases/base.py"]
    found = belonging(tmp_path, {"app/b.py": "", "app/testcases/base.py": ""}, tests)
    assert found.of_tests([*theirs, *others]) == theirs


@pytest.mark.parametrize(
    ("folder", "test", "files", "is_lent"),
    [
        ("bench", "test_all.py", {}, False),
        ("bench", "test_core.py", {"lib.py": ""}, False),
        ("src/bench", "test_all.py", {"lib.py": ""}, False),
        ("bench", "test_all.py", {"lib.py": "", "pyproject.toml": 'name = "bench"'}, False),
        ("app/benchmarks", "test_all.py", {"app/cli.py": "from .benchmarks import core"}, False),
        ("app/tests", "test_all.py", {"app/cli.py": "from app import a, tests"}, False),
        ("app/test", "test_core.py", {"app/__init__.py": ""}, False),
        ("benchmarks", "test_all.py", {"lib.py": "# See the benchmarks."}, True),
        ("benchmarks", "test_core.py", {"app/core.py": ""}, True),
        ("app/tests", "test_core.py", {"app/cli.py": "def test():\n from .tests import a"}, True),
        ("test", "test_core.py", {"lib.py": "from django.test import Client"}, True),
        ("app/bench", "test_all.py", {"app/cli.py": "from . import (\n a,\n bench,\n)"}, False),
    ],
)
def test_a_package_is_not_lent_for_its_name(tmp_path, folder, test, files, is_lent):
    module, test = f"{folder}/core.py", f"{folder}/{test}"
    found = belonging(tmp_path, {module: "", **files}, [test])
    assert found.of_tests([test, module]) == [test, *[module] * is_lent]


def test_a_module_that_tests_itself_is_not_lent_if_the_project_uses_it(tmp_path):
    found = belonging(tmp_path, {"cli.py": "import benchmark"}, ["benchmark.py", "bench_a.py"])
    assert found.of_tests(["benchmark.py", "bench_a.py"]) == ["bench_a.py"]


def test_only_data_outside_packages_that_a_test_names_may_be_the_tests(tmp_path):
    files = {"test_a.py": 'read("samples"), read("app/words.txt")', "app/__init__.py": ""}
    files["app/rules.py"] = 'open(HERE / "../samples/rules.csv")'
    paths = [
        "samples/a.csv",
        "samples/rules.csv",
        "samples/report.sql",
        "app/words.txt",
        "CHANGES.md",
    ]
    found = belonging(tmp_path, files, ["test_a.py", "test_b.py"])
    assert found.likely_data(paths) == {"samples/a.csv": {"test_a.py"}}


def variants(*values, ids=None):
    return [
        Collected(f"f[{name}]", "", "f", at, ((0, value),), ((0, value),), ids is None)
        for at, (name, value) in enumerate(zip(ids or range(len(values)), values, strict=True))
    ]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (variants(7, 8), variants(9, 7, 8), {"f[1]": "f[0]", "f[2]": "f[1]"}),
        (variants(7, 8), variants(8, 7), {"f[0]": "f[1]", "f[1]": "f[0]"}),
        (variants(7, 8), variants(8), {"f[0]": "f[1]"}),
        (variants(7, 8), variants(7, 9), {"f[0]": "f[0]", "f[1]": "f[1]"}),
        (variants(7, 8), variants(9), {}),
        (variants(7, ids="a"), variants(9, 8, ids="ba"), {"f[a]": "f[a]"}),
        (variants(7, ids="a"), variants(8, ids="b"), {"f[b]": "f[a]"}),
    ],
)
def test_variants_are_matched_by_value_then_by_id_then_by_position(old, new, expected):
    assert {node: test.node for node, test in partners(old, new).items()} == expected


def test_a_value_that_varies_by_itself_is_compared_by_its_size():
    old, new = [(5, 1)], [(5, 2)]
    assert not same_values(old, new)
    assert not same_values(old, new, old, new)
    assert same_values(old, new, [(5, 3)], new)
    assert not same_values(old, [(9, 2)], [(5, 3)], [(9, 4)])


def test_a_summary_tells_values_apart_but_not_their_places(monkeypatch):
    @dataclasses.dataclass(slots=True)
    class Size:
        rows: int

    def summaries(root):
        values = [1, True, "1", [1], (1,), {1}, {1: 2}, {1: 3}, b"a", b"b", range(8), range(9)]
        values += [Size(1), Size(2), [0] * 999, [0] * 1000, object(), f"{root}/a", 10**5000, len]
        monkeypatch.setenv("TMPDIR", f"/tmp{root[:2]}")
        values += [root, f"/tmp{root[:2]}/a", values]
        return [Summariser(f"{root}/", lambda _: False).of(value) for value in values]

    old, new = summaries("/old"), summaries("/new")
    assert old == new
    assert len(set(old)) == len(old)


LIBRARY = """
class Table:
    def __init__(self, rows{0}): self.rows = rows; self.{1} = 1
    def add(self, row): self.rows += 1
    def each(self): yield from range({2})
def dump(table{0}): return "text" * {2}
def load(text): return len(text)
"""
TEST = """
table = Table({})
for _ in range({}): table.add(1)
def body(): load(dump(table)); list(table.each())
"""


def traced_inputs(root, library, test):
    project = {"__name__": "lib"}
    exec(compile(library, f"{root}/lib.py", "exec"), project)
    tracer, names = CallTracer(str(root), {"tests": ["tests/"], "data": []}), dict(project)
    usual = sys.gettrace()
    with tracer.tracing():
        exec(compile(test, f"{root}/tests/test_a.py", "exec"), names)
        calls = tracer.follow(names["body"])["calls"]
    sys.settrace(usual)
    return [(name, inputs) for _, name, _, inputs in calls]


def test_inputs_are_what_the_test_chose_and_not_what_the_project_made(tmp_path):
    old, new = LIBRARY.format("", "a", 2), LIBRARY.format(", strict=False", "b", 3)
    usual = traced_inputs(tmp_path, old, TEST.format(5, 2))
    assert [name for name, _ in usual] == ["dump", "load", "each"]
    assert traced_inputs(tmp_path, new, TEST.format(5, 2)) == usual
    for other in (TEST.format(6, 2), TEST.format(5, 3), TEST.format("5, True", 2)):
        assert traced_inputs(tmp_path, new, other) != usual


@pytest.mark.parametrize(
    ("steps", "own_s", "total_s", "expected"),
    [
        (10, 0.0013, 0.0023, True),
        (10, 0.009, 0.01, False),
        (13, 0.0013, 0.0023, False),
        (20, 0.002, 1, True),
    ],
)
def test_a_test_that_does_more_by_itself_is_another_test(steps, own_s, total_s, expected):
    old, new = (
        CallTrace([], 0, [], 10, 0.001, 0.002, {}),
        CallTrace([], 0, [], steps, own_s, total_s, {}),
    )
    assert same_own_work(old, new, Threshold(amount=0.05)) is expected


def test_names_that_a_side_lacks_are_left_unbound():
    names, source = {"__file__": "test_a.py"}, "from os import sep, added\nfrom absent import name"
    with forgiving_imports(["test_a.py"]):
        exec(source, names)
        with pytest.raises(ImportError):
            exec(source, {"__file__": "lib.py"})
    assert [name for name in names if not name.startswith("_")] == ["sep"]


def test_each_side_gets_its_own_files_back_even_after_an_error(tmp_path):
    def tree(root):
        return {p.relative_to(root): p.is_file() and p.read_text() for p in root.rglob("*")}

    sides = {"baseline": ["edited", "gone"], "candidate": ["edited", "new/deep/added"]}
    for side, names in sides.items():
        for name in names:
            (tmp_path / side / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / side / name).write_text(side)
    old, new = (tmp_path / side for side in sides)
    sites = {side: Site(tmp_path / side, tmp_path / side, tmp_path) for side in sides}
    overlay = Overlay(sites, tmp_path, ["edited", "gone", "new/deep/added"])
    before = tree(old), tree(new)

    def interrupted():
        with overlay.applied(Version.CANDIDATE):
            with overlay.applied(Version.BASELINE):
                assert (new / "gone").exists()
                assert (new / "edited").read_text() == (old / "edited").read_text() == "baseline"
            assert tree(old) == tree(new) == before[1]
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert (tree(old), tree(new)) == before


def test_lent_files_of_one_size_do_not_share_their_byte_code(tmp_path):
    sites = {side: Site(tmp_path / side, tmp_path, tmp_path) for side in ("baseline", "candidate")}
    own, given = (site.root / "test_a.py" for site in sites.values())
    for file in (own, given):
        file.parent.mkdir()
        file.write_text("n = 0")
    times = {int(own.stat().st_mtime)}
    for text in ("n = 1", "n = 2", "n = 1"):
        given.write_text(text)
        with Overlay(sites, tmp_path, ["test_a.py"]).applied(Version.CANDIDATE):
            times.add(int(own.stat().st_mtime))
    assert len(times) == 3
