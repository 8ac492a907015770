"""`perfwatch bisect` on real repositories."""

import cmarkgfm
import pytest

from perfwatch.workflows.bisect.run import run_bisect
from perfwatch.workflows.shared.lab import open_lab
from perfwatch.workflows.shared.project import Options, open_project

CONFIG = """
benchmarks:
  size: {command: sh size.sh, format: number, deterministic: true}
"""
OTHER = "  other: {command: cat other, format: number, deterministic: true}\n"


def history(repo, sizes, config=CONFIG):
    """A commit for each size. A string is the benchmark's script."""
    repo.write({"perfwatch.yml": config})
    scripts = (size if isinstance(size, str) else f"echo {size}" for size in sizes)
    return [
        repo.commit({"size.sh": script, "version": str(number)}, f"Change {number}")
        for number, script in enumerate(scripts)
    ]


@pytest.mark.slow
def test_it_names_the_commit_builds_each_once_and_leaves_the_checkout_alone(repo, tmp_path):
    log = tmp_path / "builds"
    config = f"build: cat version >> {log} && grep -qv broken size.sh\n{CONFIG}"
    commits = history(repo, [100, 100, 100, 120, "broken", 120, 120, 120], config)
    repo.write({"size.sh": "echo 1"})
    before = repo.state()
    outcome = repo.run("bisect", commits[0], "HEAD")
    assert (outcome.status, outcome.result["commit"]) == (0, commits[3])
    assert f"{commits[3]} Change 3" in outcome.stdout
    assert "Against its parent: regressed, +20.0%" in outcome.stdout
    assert "skipped: The build of" in outcome.stdout
    assert len(log.read_text()) == len(set(log.read_text()))
    assert repo.state() == before


@pytest.mark.slow
def test_a_commit_that_crashes_at_the_step_gives_a_range(repo):
    commits = history(repo, [100, 100, "exit 3", 120])
    outcome = repo.run("bisect", commits[0], "HEAD")
    (blame,) = outcome.result["blames"]
    assert (outcome.status, outcome.result["commit"], blame["answer"]) == (0, None, "skipped")
    assert [each["commit"] for each in blame["suspects"]] == commits[2:]
    assert f"{commits[1][:10]}..{commits[3][:10]}" in outcome.stdout


@pytest.mark.slow
def test_a_timeout_counts_as_slow(repo):
    commits = history(repo, [100, "sleep 60", "sleep 60"], f"timeout: 1s\n{CONFIG}")
    outcome = repo.run("bisect", commits[0], "HEAD")
    assert outcome.result["commit"] == commits[1]
    assert "Against its parent: timed out" in outcome.stdout


@pytest.mark.slow
def test_a_command_after_dashes_needs_no_config(repo):
    good = repo.commit({"work.sh": "true"})
    bad = repo.commit({"work.sh": "sleep 0.1"})
    outcome = repo.run("bisect", good, bad, "--alpha", "0.5", "--", "sh", "work.sh")
    assert outcome.result["commit"] == bad


def test_ends_that_do_not_differ_blame_nothing(repo):
    commits = history(repo, [100, 150, 101])
    outcome = repo.run("bisect", commits[0], "HEAD")
    assert (outcome.status, outcome.result["commit"]) == (2, None)
    assert "nothing to search for" in outcome.stdout
    assert "passed" not in outcome.stdout


@pytest.mark.parametrize("sizes", [["exit 1", 100], [100, "exit 1"]])
@pytest.mark.slow
def test_an_end_that_does_not_run_is_an_error(repo, sizes):
    outcome = repo.run("bisect", history(repo, sizes)[0], "HEAD")
    assert (outcome.status, outcome.result["commit"]) == (2, None)
    assert "must run at both ends" in outcome.stdout


def test_ends_in_the_wrong_relation_get_advice(repo):
    first, second = history(repo, [100, 120])
    repo.git("checkout", "--quiet", "-b", "side", first)
    side = repo.commit({"note": "x"})
    for good, bad, advice in [
        (second, first, "older commit first"),
        (first, first, "Give an older GOOD"),
        (side, second, f"merge base, {first[:10]}"),
        ("nothing", second, "is not a commit"),
    ]:
        outcome = repo.run("bisect", good, bad)
        assert outcome.status == 2
        assert advice in outcome.stderr


def branched(repo, on_branch, script="echo $(($(cat a) + $(cat b)))"):
    """A branch that forked before GOOD, which made the main line faster, and was merged after."""
    repo.commit({"perfwatch.yml": CONFIG, "size.sh": script, "a": "100", "b": "100"})
    repo.git("checkout", "--quiet", "-b", "side")
    side = [repo.commit({"b": str(size), "note": str(n)}) for n, size in enumerate(on_branch)]
    repo.git("checkout", "--quiet", "main")
    good = repo.commit({"a": "50"})
    repo.git("merge", "--quiet", "--no-edit", "side")
    merge = repo.git("rev-parse", "HEAD")
    repo.commit({"later": "x"})
    return good, side, merge


@pytest.mark.slow
def test_it_follows_a_merge_into_its_branch(repo):
    good, side, merge = branched(repo, [100, 130, 130])
    result = repo.run("bisect", good, "HEAD").result
    assert (result["commit"], result["blames"][0]["merge"]) == (side[1], merge)


@pytest.mark.slow
def test_a_merge_is_blamed_if_only_its_parents_together_are_slow(repo):
    script = "if [ $(cat a)$(cat b) = 50101 ]; then echo 200; else echo 100; fi"
    good, _, merge = branched(repo, [101], script)
    result = repo.run("bisect", good, "HEAD").result
    assert result["commit"] == merge
    assert [each["commit"] for each in result["blames"][0]["suspects"]] == [merge]


def test_good_may_lie_on_a_merged_branch(repo):
    _, side, _ = branched(repo, [100])
    bad = repo.commit({"a": "300"})
    assert repo.run("bisect", side[0], "HEAD").result["commit"] == bad


@pytest.mark.slow
def test_each_benchmark_gets_its_own_commit_and_a_caller_can_choose_among_them(repo):
    repo.write({"other": "100"})
    (good,) = history(repo, [100], CONFIG + OTHER)
    first, second = repo.commit({"other": "200"}), repo.commit({"size.sh": "echo 200"})
    with open_lab(open_project(repo.root, Options())) as lab:
        both, chosen = run_bisect(lab, good, second), run_bisect(lab, good, second, ["size"])
    assert [(each.benchmark, each.commit) for each in both.blames] == [
        ("other", first),
        ("size", second),
    ]
    assert (both.commit, chosen.commit, len(chosen.ends.benchmarks)) == (first, second, 1)


@pytest.mark.slow
def test_every_commit_is_measured_with_the_benchmark_code_of_bad(repo):
    config = f"from_candidate: [size.sh]\n{CONFIG}"
    good = repo.commit({"perfwatch.yml": config, "size.sh": "echo 1", "data": "100"})
    repo.commit({"size.sh": "echo 500"})
    culprit = repo.commit({"data": "120"})
    repo.commit({"size.sh": "cat data"})
    assert repo.run("bisect", good, "HEAD").result["commit"] == culprit


def test_a_commit_subject_stays_text(repo, tmp_path):
    (good,) = history(repo, [100])
    repo.commit({"size.sh": "echo 200"}, "<img src=x> `@all` ##[error] \x1b[31m\u2028é")
    outcome = repo.run("bisect", good, "HEAD", "--markdown", tmp_path / "out.md")
    page = cmarkgfm.github_flavored_markdown_to_html((tmp_path / "out.md").read_text())
    assert "<code> &lt;img" in page or "<code>&lt;img" in page
    assert "##[" not in outcome.stdout
    assert "\x1b" not in outcome.stdout
