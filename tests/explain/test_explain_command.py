"""Explaining real commits. The benchmarks print a sum, so that no test waits on a timing."""

import time

import pytest

import perfwatch
from perfwatch.workflows.explain import run
from tests.support.repos import PYTHON, Repo

SUM = "awk '{ sum += $2 } END { print sum }'"


def config(*commands, top=""):
    entry = "  {}:\n    command: |\n      {}\n    format: number\n    deterministic: true\n"
    return {"perfwatch.yml": f"{top}\nbenchmarks:\n" + "".join(map(entry.format, "abc", commands))}


def table(rows=6, word="row", **costs):
    """Every second line costs 10 unless told, and has a word that can change at no cost."""
    return "".join(f"{word}{at} {costs.get(f'at{at}', 10)}\nfixed{at} 0\n" for at in range(rows))


def causes(outcome, at=0):
    found = outcome.result["benchmarks"][at]["causes"]
    return [(each["path"], each["start"], each["end"]) for each in found]


def explanation(outcome, at=0):
    (only,) = outcome.result["benchmarks"][at]["explanations"]
    return only


@pytest.fixture
def slower(repo):
    repo.commit(config(f"{SUM} costs") | {"costs": table()})
    repo.write({"costs": table(word="new", at4=40)})
    return repo


def test_explain_names_the_line_and_leaves_the_verdict_and_the_checkout_alone(slower):
    before, objects = slower.state(), slower.git("count-objects")
    outcome = slower.run("explain")
    assert (outcome.status, outcome.verdicts) == (1, {"a": "regressed"})
    (cause,) = outcome.result["benchmarks"][0]["causes"]
    assert cause == {
        "case": "a",
        "metric": "value",
        "path": "costs",
        "start": 9,
        "end": 9,
        "recovered": 1,
        "proven": True,
        "diff": "-row4 10\n+new4 40",
    }
    assert (slower.state(), slower.git("count-objects")) == (before, objects)


@pytest.mark.slow
def test_check_explains_only_when_the_config_the_flag_or_the_argument_says_so(slower):
    assert not causes(slower.check())
    assert causes(slower.check("--explain", "5m"))
    assert perfwatch.check(repo=slower.root, explain="5m").benchmarks[0].causes
    slower.write(config(f"{SUM} costs", top="explain: 5m"))
    assert causes(slower.check())
    assert not causes(slower.check("--explain", "false"))
    assert not perfwatch.check(repo=slower.root, explain=False).benchmarks[0].explanations


@pytest.mark.parametrize("setting", ["true", "120", "0s"])
def test_a_time_that_is_none_is_refused(slower, setting):
    assert "--explain must be a time, like 2m, or false" in slower.check("--explain", setting).text
    slower.write(config("true", top=f"explain: {setting}"))
    assert "must be a time, like 2m, or false" in slower.check().stderr


@pytest.mark.slow
def test_cases_with_one_cause_are_explained_once_and_another_cause_apart(repo):
    commands = config(f"{SUM} one", f"{SUM} one one", f"{SUM} two")
    repo.commit(commands | {"one": table(), "two": table()})
    repo.write({"one": table(word="new", at1=40), "two": table(word="new", at0=40, at5=40)})
    outcome = repo.run("explain")
    assert (causes(outcome), explanation(outcome)["also"]) == ([("one", 3, 3)], ["b"])
    assert not outcome.result["benchmarks"][1]["explanations"]
    assert causes(outcome, 2) == [("two", 1, 1), ("two", 11, 11)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "path"),
    [
        ({"data/blob": "\0" * 400}, "data/blob"),
        ({"data/added": "x" * 400}, "data/added"),
        ({"cache": None}, "cache"),
        ({"spare": None, "data/spare": "y" * 400}, "data/spare"),
    ],
)
def test_a_binary_new_deleted_or_renamed_file_is_a_cause_as_a_whole(repo, change, path):
    command = "{ cat data/*; test -e cache || seq 100; } | wc -c"
    files = {"data/blob": "\0" * 100, "cache": "c", "spare": "y" * 400, "notes": table()}
    repo.commit(config(command) | files)
    repo.write(change | {"notes": table(word="new")})
    assert causes(repo.run("explain")) == [(path, None, None)]


@pytest.mark.slow
def test_a_moved_submodule_is_a_cause(repo, tmp_path):
    library = Repo(tmp_path / "library")
    library.commit({"costs": table()})
    repo.git("submodule", "add", library.root, "lib")
    repo.commit(config(f"{SUM} lib/costs") | {"notes": table()})
    Repo(repo.root / "lib", create=False).commit({"costs": table(at2=50)})
    repo.commit({"notes": table(word="new")})
    outcome = repo.run("explain", "HEAD~1", "HEAD")
    assert causes(outcome) == [("lib", None, None)]
    assert "lib is a submodule" in explanation(outcome)["notes"][0]


@pytest.mark.slow
def test_one_of_ten_thousand_hunks_is_found(repo):
    repo.commit(config(f"{SUM} costs") | {"costs": table(10_000)})
    repo.write({"costs": table(10_000, "new", at7654=50_000)})
    assert causes(repo.run("explain")) == [("costs", 15_309, 15_309)]


@pytest.mark.slow
def test_a_try_that_does_not_build_or_run_is_no_evidence(repo):
    script = "{0} = 10\nx = 0\nother = {2}\ny = 0\nprint({0} * {1})\n"
    settings = config(f"{PYTHON} built.py", top=f"build: {PYTHON} a.py && cp a.py built.py")
    repo.commit(settings | {"a.py": script.format("size", 1, 1)})
    repo.write({"a.py": script.format("length", 2, 2)})
    assert causes(repo.run("explain")) == [("a.py", 1, 1), ("a.py", 5, 5)]


@pytest.mark.slow
def test_a_try_that_hangs_does_not_outlast_the_time(repo):
    command = f"grep -q row one && grep -q new one && sleep 600; {SUM} one"
    repo.commit(config(command) | {"one": table(200)})
    repo.write({"one": table(200, "new", at1=900)})
    started = time.monotonic()
    outcome = repo.run("explain", "--explain", "2s")
    assert (outcome.status, explanation(outcome)["outcome"]) == (1, "out-of-time")
    assert not causes(outcome)
    # Far from both the limit and the benchmark's own timeout.
    assert time.monotonic() - started < 100


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault", [KeyboardInterrupt, OSError("No space left on device"), ValueError]
)
def test_a_search_that_breaks_off_leaves_the_exit_status(slower, monkeypatch, fault):
    def fail(*_):
        raise fault

    monkeypatch.setattr(run, "find_causes", fail)
    outcome = slower.run("explain")
    assert (outcome.status, outcome.verdicts) == (1, {"a": "regressed"})
    assert any("The search for causes" in each for each in outcome.result["notices"])
