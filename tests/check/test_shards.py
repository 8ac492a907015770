import json

import pytest

from tests.support.repos import Repo, perfwatch

ENTRY = "{command: cat %s, format: number, deterministic: true}"


def config(names):
    return "benchmarks:\n" + "".join(f"  {name}: {ENTRY % name}\n" for name in names)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Four shards of three benchmarks, and some results that do not belong with them."""
    repo = Repo(tmp_path_factory.mktemp("shards") / "project")
    repo.commit({"perfwatch.yml": config("abcd"), "a": "1", "b": "1", "c": "1"})
    repo.commit({"perfwatch.yml": config("abc"), "b": "2"})
    runs = {str(index): ("HEAD~1", "--shard", f"{index}/4") for index in range(1, 5)} | {
        "whole": ("HEAD~1",),
        "other-base": ("HEAD", "--shard", "2/4"),
        "other-threshold": ("HEAD~1", "--shard", "2/4", "--threshold", "500%"),
    }
    for name, arguments in runs.items():
        perfwatch("check", *arguments, "--json", f"../{name}", cwd=repo.root)
    return repo.root.parent


@pytest.mark.slow
def test_merged_shards_give_the_verdict_of_the_whole_check(folder):
    assert perfwatch("report", "3", "1", "4", "2", "--json", "merged", cwd=folder).status == 1
    merged, whole = (json.loads((folder / name).read_text()) for name in ("merged", "whole"))
    verdicts = [{b["name"]: b["verdict"] for b in each["benchmarks"]} for each in (merged, whole)]
    assert verdicts == [{"a": "unchanged", "b": "regressed", "c": "unchanged", "d": "removed"}] * 2
    assert merged["shard"] is None


def test_each_shard_splits_alpha_over_the_whole_check(folder):
    shard = json.loads((folder / "2").read_text())
    assert (len(shard["benchmarks"]), shard["policy"]["benchmark_count"]) == (1, 3)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ("1", "Shard 2/4 is missing"),
        ("1 2 3", "Shard 4/4 is missing"),
        ("1 1 3 4", "Shard 1/4 is one too many"),
        ("1 other-base 3 4", "differ in their baseline"),
        ("1 other-threshold 3 4", "differ in their config or options"),
        ("1 whole", "not a shard"),
    ],
)
def test_shards_that_do_not_add_up_are_an_error(folder, files, message):
    outcome = perfwatch("report", *files.split(), cwd=folder)
    assert (outcome.status, message in outcome.stderr) == (2, True)


def test_shards_must_have_the_same_uncommitted_changes(repo):
    repo.commit({"perfwatch.yml": config("ab"), "a": "1", "b": "1"})
    for name, shard, value in [("first", "1/2", "2"), ("same", "2/2", "2"), ("other", "2/2", "1")]:
        repo.write({"a": "2", "b": value})
        perfwatch("check", "--shard", shard, "--json", name, cwd=repo.root)
    assert perfwatch("report", "first", "same", cwd=repo.root).status == 1
    outcome = perfwatch("report", "first", "other", cwd=repo.root)
    assert (outcome.status, "differ in their uncommitted changes" in outcome.stderr) == (2, True)


FUNCTIONS = """
    def track_a(): return int(open("size").read())
    def track_b(): return 100
    def track_c(): return 100
    def skip(): raise NotImplementedError
    track_c.setup = skip
"""
GO = """
    #!/bin/sh
    echo "BenchmarkA 1 $(cat size) ns/op"
    echo "BenchmarkB/small 1 100 ns/op"
    echo "BenchmarkB/large 1 100 ns/op"
"""


@pytest.mark.parametrize(
    ("entry", "compared"),
    [
        pytest.param("{python: suite.py}", 2, marks=pytest.mark.slow),
        ("{command: ./go test -bench ., format: go}", 3),
    ],
)
def test_the_cases_of_one_suite_go_to_different_shards(repo, entry, compared):
    files = {"suite.py": FUNCTIONS, "go": GO, "size": "100"}
    repo.commit(files | {"perfwatch.yml": f"benchmarks: {{s: {entry}}}"})
    repo.commit({"size": "200"})
    shards = [repo.check("HEAD~1", "--shard", f"{index}/4") for index in range(1, 5)]
    assert [each.status for each in shards] == [1, 0, 0, 0]
    assert [len(each.cases) for each in shards] == [1, 1, 1, 0]
    assert "passed" not in shards[-1].stdout
    for index, each in enumerate(shards):
        repo.write({f"../{index}": json.dumps(each.result)})
    merged = repo.run("report", *"0123", cwd="..")
    assert (merged.status, merged.verdicts, len(merged.cases)) == (1, {"s": "regressed"}, 3)
    assert merged.result["tally"]["settled"] == compared
