"""Changes that edit tests, their parameters or their data, in real repositories."""

import pytest

from tests.pytest_source.test_suites import LIB, cases, check, ratio, verdicts

pytestmark = pytest.mark.slow


def is_test(name):
    """Not a case that is added for the import or for a test's fixtures."""
    return name and "(" not in name


def test_an_edited_test_is_compared_in_a_version_that_both_sides_can_run(repo):
    lib = """
        def work(): return sum(range({0})) > 0
        def answer(size): return work() and sum(range(size)) >= 0 and {1}
        def {2}(size): return work()
        """
    old = """
        import pytest
        from lib import work, answer
        def helper(): sum(range(1))
        def test_edited_helper(): helper(); sum(range(50_000))
        def test_uses_new_code(): work()
        def test_skip_added(): work()
        def test_new_answer(): assert answer(1) == 1
        def test_new_input(): assert answer(1) == 1
        def test_dearer_check(): assert answer(1) == 1
        def test_given_up(): assert answer(1) == 1
        def test_fails(): work()
        def test_renamed_function(): __import__("lib").before(1)
        """
    new = """
        import pytest
        from lib import work, answer, added
        def helper(): sum(range(500_000))
        def test_edited_helper(): helper(); sum(range(50_000))
        def test_uses_new_code(): work(); added()
        @pytest.mark.skip
        def test_skip_added(): work()
        def test_new_answer(): assert answer(1) == 2
        def test_new_input(): assert answer(90_000) == 2
        def test_dearer_check(): assert answer(1) == 2 and sum(range(900_000))
        @pytest.mark.xfail
        def test_given_up(): assert answer(1) == 1
        def test_fails(): assert not added()
        def test_renamed_function(): __import__("lib").after(1)
        def test_added_for_old_code(): work()
        def test_added_for_new_code(): added()
        """
    changed = {"lib.py": lib.format(50_000, 2, "after") + "def added(): return 1\n"}
    files = {"lib.py": lib.format(500, 1, "before"), "tests/test_a.py": old}
    changed["tests/test_a.py"] = new
    outcome = check(repo, files, changed=changed, select="changed", floor="50us")
    slower = ["uses_new_code", "skip_added", "new_answer", "renamed_function", "added_for_old_code"]
    found = {name.removeprefix("test_"): verdict for name, verdict in verdicts(outcome).items()}
    assert found.pop("edited_helper") != "regressed"
    assert ratio(cases(outcome)["test_skip_added"]) > 2
    assert {name: found[name] for name in found if is_test(name)} == {
        **dict.fromkeys(slower, "regressed"),
        **dict.fromkeys(["new_input", "dearer_check", "added_for_new_code"], "new"),
        "given_up": "removed",
        "fails": "broken",
    }
    assert "both sides ran the baseline's version of t/tests/test_a.py::test_" in outcome.text


def test_tests_are_followed_when_they_are_renamed_with_their_module(repo):
    test = "from {} import work\ndef test_work(): work()"
    repo.write({"tests/test_old.py": test.format("old"), "old.py": LIB.format(500)})
    changed = {"tests/test_new.py": test.format("new"), "new.py": LIB.format(50_000)}
    outcome = check(repo, {}, changed=changed | {"tests/test_old.py": None, "old.py": None})
    found = {case["name"]: case["verdict"] for case in outcome.cases}
    assert found["t/tests/test_new.py::test_work"] == "regressed", outcome.text
    assert found["t/tests/test_old.py::test_work"] == "removed"


def test_other_parameters_fixtures_or_data_are_no_regression(repo):
    lib = """
        import pathlib, pytest
        PRESETS, SIZES = [{0}{{"size": 1}}], {{"usual": {1}}}
        def count(size): return sum(range(size))
        def read(path): return count(int(pathlib.Path(path).read_text()))
        def own(): return read("data/own" + ".txt")
        @pytest.fixture
        def size(): return {1}
        """
    tests = """
        import pathlib, uuid, pytest, lib
        from lib import size
        @pytest.mark.parametrize("preset", lib.PRESETS)
        def test_preset(preset): lib.count(preset["size"])
        @pytest.mark.parametrize("n", lib.SIZES.values(), ids=lib.SIZES)
        def test_size(n): lib.count(n)
        @pytest.mark.parametrize("key", [uuid.uuid4()])
        def test_key(key): pass
        def test_fixture(size): lib.count(size)
        def test_listed(): [lib.count(int(f.read_text())) for f in pathlib.Path("samples").iterdir()]
        def test_given(): lib.read("data/given.txt")
        def test_own(): lib.own()
        """  # noqa: E501
    data = ("samples/a.txt", "data/given.txt", "data/own.txt")
    files = {"lib.py": lib.format("", 1), "tests/test_a.py": tests, **dict.fromkeys(data, "1")}
    changed = dict.fromkeys((*data, "samples/b.txt"), "500000")
    changed["lib.py"] = lib.format('{"size": 500_000}, ', 500_000)
    found = verdicts(check(repo, files, changed=changed, floor="1ms"))
    assert {name: found[name] for name in found if is_test(name)} == {
        **dict.fromkeys(["test_preset[preset0]", "test_size[usual]", "test_fixture"], "new"),
        **dict.fromkeys(["test_preset[preset1]", "test_key[key0]"], "unchanged"),
        **dict.fromkeys(["test_listed", "test_given"], "unchanged"),
        "test_own": "regressed",
    }
