"""The search for a slow input in real workers, and whole checks that use it."""

import subprocess
import sys
from dataclasses import replace

import pytest

from perfwatch import check
from perfwatch.adapters.python.grow.search import InputSearch
from perfwatch.report.headline import headline
from perfwatch.workflows.shared.covering import changes_of
from perfwatch.workflows.shared.growing import Growing
from perfwatch.workflows.shared.lab import open_lab
from perfwatch.workflows.shared.project import Options, open_project
from tests.support.repos import perfwatch

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs seccomp")]

# The wide threshold and the floor leave the verdict to the grown input.
CONFIG = """
threshold: 200%%
floor: 5ms
grow: 10m
env: {PYTHONPATH: "{root}", PYTEST_DISABLE_PLUGIN_AUTOLOAD: "1"}
benchmarks: {suite: {%s}}
"""
LINEAR = "list(dict.fromkeys(%s))"
QUADRATIC = "[each for items in [%s] for at, each in enumerate(items) if items.index(each) == at]"


def change(repo, code, call, old=LINEAR, new=QUADRATIC, of="items"):
    bench = f"import io, os, lib\ndef bench_it(): {call}\n"
    files = {"perfwatch.yml": CONFIG % "python: bench.py", "bench.py": bench}
    repo.commit({**files, "lib.py": code.replace("WORK", old.replace("%s", of))})
    repo.commit({"lib.py": code.replace("WORK", new.replace("%s", of))})


def search(repo, **options):
    project = open_project(repo.root, Options(**options))
    with open_lab(project) as lab:
        old, new = map(lab.workspace.commit, ("HEAD~1", "HEAD"))
        changes = changes_of(project, lab.workspace, old, new)
        plans = [replace(plan, changes=changes) for plan in project.plans]
        with lab.subjects(plans, lab.sites(old, new, new), ["lib.py"]) as subjects:
            return Growing.search(subjects, project.grow_s, lambda text: None).searches["suite"]


@pytest.mark.parametrize(
    ("code", "call", "of", "argument"),
    [
        ("def f(n): return WORK", "lib.f(3)", "list(range(n))", "n"),
        (
            "def f(file, size): return WORK",
            "lib.f(io.BytesIO(b'ab cd '), 6)",
            "file.read(size).split()",
            "file",
        ),
        (
            "class C:\n def __init__(self): self.a = {'k': 1}\n def f(self): yield from WORK",
            "list(lib.C().f())",
            "list(self.a)",
            "self.a",
        ),
    ],
    ids=["number", "file with its length", "attribute"],
)
def test_it_grows_each_kind_of_value(repo, code, call, of, argument):
    change(repo, code, call, of=of)
    assert search(repo).suspect.grown.argument == argument


def test_it_takes_pieces_from_a_changed_regular_expression(repo):
    code = "import re\nTAG = re.compile('WORK')\ndef f(text): return bool(TAG.match(text))"
    change(repo, code, "lib.f('hello')", "@=+;", "@(=+)+;")
    assert "'=' * n" in search(repo).suspect.grown.expression


def test_it_grows_a_changed_function_that_only_the_project_calls_and_only_with_objects(repo):
    code = (
        "class Token:\n def __init__(self): self.parts = [1]\n"
        "def f():\n return g(Token())\n"
        "def g(token): return WORK"
    )
    change(repo, code, "lib.f()", of="token.parts")
    assert search(repo).suspect.grown.argument == "token.parts"


def test_a_call_whose_input_gets_to_new_lines_keeps_its_turn(repo, monkeypatch):
    code = "def f(text):\n if len(text) > 6:\n  return 0\n return WORK"
    change(repo, code, "lib.f('a b'), lib.f('c,d')", "1", "2")
    calls, usual = [], InputSearch._screen

    def screen(self, subject):
        calls.append(subject.growable.call.key)
        return usual(self, subject)

    monkeypatch.setattr(InputSearch, "_screen", screen)
    search(repo)
    assert calls[0] == calls[1] != calls[2]


def test_a_secret_is_not_shown(repo, monkeypatch):
    monkeypatch.setenv("TOKEN", "zq81 xw27 ")
    change(repo, "def f(text): return WORK", "lib.f(os.environ['TOKEN'])", of="text.split()")
    suspect = search(repo).suspect
    assert (suspect.grown.expression, suspect.reproducer) == (None, None)
    assert "zq81" not in suspect.grown.model_dump_json()


def test_a_grown_path_deletes_nothing(repo, tmp_path):
    (kept := tmp_path / "aaaaaaaaaaaaaaaa").touch()
    code = f"import os\ndef f(name):\n if name != 'a': os.remove('{tmp_path}/' + name)\n WORK"
    change(repo, code, "lib.f('a')", "return 1", "return 2")
    assert search(repo).suspect is None
    assert kept.exists()


def test_a_call_that_writes_is_left_out(repo):
    code = "import os\ndef f(items):\n open(os.devnull, 'w').close()\n return WORK"
    change(repo, code, "lib.f([1])")
    assert search(repo).note.startswith("1 call had effects outside the process")


def test_where_the_kernel_cannot_confine_nothing_is_grown(repo):
    change(
        repo, "import sys\nsys.modules['ctypes'] = None\ndef f(items): return WORK", "lib.f([1])"
    )
    found = search(repo)
    assert found.suspect is None
    assert "no input was grown, because this system" in found.caveat.text


def test_a_search_that_breaks_off_is_a_gap_in_the_check(repo, monkeypatch):
    change(repo, "def f(items): return WORK", "lib.f([1])")
    monkeypatch.setattr(InputSearch, "run", lambda *_: 1 / 0)
    result = check("HEAD~1", repo=repo.root)
    assert headline(result).startswith("perfwatch: no regression found;")
    assert headline(result).endswith("the search for slow inputs or leaks was not finished")


def test_a_proven_find_fails_a_check_whose_budget_is_too_short_for_the_tests(repo):
    change(repo, "def f(items): return WORK", "lib.f([1])")
    outcome = repo.check("HEAD~1", "--budget", "1ms", "--explain", "false")
    assert outcome.status == 1
    assert {case["verdict"] for case in outcome.cases} == {"inconclusive", "regressed"}


def test_a_new_linear_check_is_no_finding(repo):
    change(
        repo, "def f(items):\n WORK\n return items[0]", "lib.f([1])", "pass", "all(map(str, %s))"
    )
    found = search(repo)
    assert found.suspect is None
    assert "showed no large slowdown" in found.note


def test_a_check_proves_and_explains_it_and_gives_a_test_to_paste(repo, tmp_path):
    code = "def words(text):\n    return %s\n\n\n\n\ndef other():\n    return %s\n"
    test = "import lib\ndef test_words(): assert lib.words('ab cd ab ') == ['ab', 'cd']\n"
    files = {"perfwatch.yml": CONFIG % "pytest: test_lib.py", "test_lib.py": test}
    repo.commit({**files, "lib.py": code % (LINEAR % "text.split()", 1)})
    repo.commit({"lib.py": code % (QUADRATIC % "text.split()", 2)})
    outcome = repo.check("HEAD~1", "--explain", "5m", "--markdown", tmp_path / "report.md")
    (case,) = (each for each in outcome.cases if each["verdict"] == "regressed")
    assert (outcome.status, case["name"]) == (1, "suite/grown/lib.words")
    assert len(set(case["seeds"])) == len(case["seeds"]) >= 9
    assert [each["start"] for each in outcome.result["benchmarks"][0]["causes"]] == [2]
    assert "lib.words took " in outcome.stdout
    assert "--only suite/test_lib.py::test_words" in outcome.stdout
    assert f"```python\n{case['reproducer']}```" in (tmp_path / "report.md").read_text()
    pasted = [sys.executable, "-Bc", f"{case['reproducer']}\ntest_words_large()"]
    assert b"AssertionError" in subprocess.run(pasted, cwd=repo.root, capture_output=True).stderr


def test_a_hunk_without_which_the_grown_call_only_breaks_does_not_take_the_blame_alone(repo):
    code = "%s\n\n\n\n\n\ndef f(items):\n    if len(items) > 1:\n        return %s\n"
    bench = "import lib\ndef bench_it(): lib.f([1])\n"
    files = {"perfwatch.yml": CONFIG % "python: bench.py", "bench.py": bench}
    repo.commit({**files, "lib.py": code % ("old = list", LINEAR % "old(items)")})
    repo.commit({"lib.py": code % ("new = list", QUADRATIC % "new(items)")})
    outcome = repo.check("HEAD~1", "--explain", "5m")
    assert 9 in [each["start"] for each in outcome.result["benchmarks"][0]["causes"]]


def test_shards_that_find_the_same_call_report_it_once(repo, tmp_path):
    change(repo, "def f(items): return WORK", "lib.f([1])\ndef bench_too(): lib.f([2])")
    parts = [tmp_path / f"{index}.json" for index in (1, 2)]
    for index, part in enumerate(parts, 1):
        perfwatch(
            "check",
            "HEAD~1",
            "--alpha",
            "0.3",
            "--shard",
            f"{index}/2",
            "--json",
            part,
            cwd=repo.root,
        )
        assert "suite/grown/lib.f" in part.read_text()
    merged = repo.run("report", *parts, "--html", tmp_path / "page.html")
    assert [each["name"] for each in merged.cases if each["grown"]] == ["suite/grown/lib.f"]
    assert not merged.result["errors"]
    assert "The time of lib.f against the size of its input" in (tmp_path / "page.html").read_text()


def test_it_can_be_turned_off_and_a_function_left_out(repo):
    change(repo, "def f(items): return WORK", "lib.f([1])")
    assert search(repo, exclude=["suite/grown/lib.f"]).suspect is None
    assert open_project(repo.root, Options(grow=False)).grow_s == 0
    assert "--grow must be a time" in repo.check("HEAD~1", "--grow", "soon").stderr
