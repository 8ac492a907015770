"""Which files belong to the tests, lending them to the baseline, and which tests are edited."""

import pytest

from perfwatch.adapters.python.pytest.edits import Edits
from perfwatch.adapters.python.pytest.overlay import Overlay, belonging_to_tests
from perfwatch.measure.process.site import Site

SOURCE = """
"Words."
import pytest
from lib import parse
SIZE = 1
def helper(): return SIZE
@pytest.fixture
def data(): return helper()
def test_data(data): pass
def test_parse(): parse(2)
class TestA:
    def setup_method(self): self.n = 3
    def test_one(self): assert 4
    def test_two(self): pass
class TestB(TestA): pass
"""
TESTS = ["test_data", "test_parse", "TestA::test_one", "TestA::test_two", "TestB::test_one"]


@pytest.mark.parametrize(
    ("old", "new", "edited"),
    [
        ("Words.", "Other words.", []),
        ("import parse", "import parse, added  # A comment.", []),
        ("SIZE = 1", "SIZE = 1\ndef test_added(): pass\ndef unused(): pass", []),
        ("parse(2)", "parse(9)", ["test_parse"]),
        ("from lib", "from other", ["test_parse"]),
        ("SIZE = 1", "SIZE = 9", ["test_data"]),
        ("assert 4", "assert 9", ["TestA::test_one", "TestB::test_one"]),
        ("n = 3", "n = 9", TESTS[2:]),
        ("SIZE = 1", "SIZE = 1\n@pytest.fixture(autouse=True)\ndef added(): pass", TESTS),
        ("SIZE = 1", "SIZE = 1\nconfigure(9)", TESTS),
        ("SIZE = 1", "SIZE = ", TESTS),
    ],
)
def test_an_edit_reaches_the_tests_that_use_it(old, new, edited):
    edits = Edits([(SOURCE.encode(), SOURCE.replace(old, new).encode())])
    assert [name for name in TESTS if edits.include(f"test_a.py::{name}")] == edited


def test_code_beside_the_tests_is_not_taken_for_a_test():
    tests = {"tests/unit/test_a.py", "app/test_b.py", "app/inline.py", "bench/app/tests/test_c.py"}
    theirs = ["tests/data/a.json", "app/test_b.py", "conftest.py", "bench/app/tests/base.py"]
    others = ["app/b.py", "app/inline.py", "app/tests/unused.py", "bench/app/c.py", "testing.py"]
    assert belonging_to_tests([*theirs, *others], tests) == theirs


def test_the_baseline_gets_its_own_files_back_even_after_an_error(tmp_path):
    def tree(root):
        return {p.relative_to(root): p.is_file() and p.read_text() for p in root.rglob("*")}

    sides = {"baseline": ["edited", "gone"], "candidate": ["edited", "new/deep/added"]}
    for side, names in sides.items():
        for name in names:
            (tmp_path / side / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / side / name).write_text(side)
    old, new = (tmp_path / side for side in sides)
    sites = {side: Site(tmp_path / side, tmp_path / side, tmp_path) for side in sides}
    overlay, before = Overlay(sites, tmp_path, ["edited", "gone", "new/deep/added"]), tree(old)

    def interrupted():
        with overlay.applied():
            assert tree(old) == tree(new)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert tree(old) == before
