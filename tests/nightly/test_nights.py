"""perfwatch nightly, night after night, in real repositories."""

import json
import re

import pytest

from perfwatch.model.result import Verdict
from perfwatch.workflows.shared.lab import Lab
from tests.support.nights import config
from tests.support.repos import perfwatch

SIZE = {"perfwatch.yml": config("size"), "size": "1000"}


def night(repo, files=None, *flags):
    if files:
        repo.commit(files)
    return repo.run("nightly", *flags)


def compared(outcome, name="size"):
    found = (each for each in outcome.result["comparisons"] if each["benchmark"] == name)
    return {each["against"]: each["verdict"] for each in found}


def trends(repo):
    return {each["name"]: each for each in repo.run("history").result["trends"]}


@pytest.mark.slow
def test_creep_fails_on_the_fourth_night_and_passes_once_it_is_accepted(repo, tmp_path):
    anchor = repo.commit(SIZE)
    repo.write({"size": "not committed", "untracked": "text"})
    files, index, *_ = repo.state()
    first = night(repo)
    assert (first.status, first.verdicts) == (0, {"size": "new"})
    assert repo.state()[:2] == (files, index)

    creep = [night(repo, {"size": f"{1000 * 1.015**count}"}) for count in range(1, 5)]

    assert [each.status for each in creep] == [0, 0, 0, 1]
    assert compared(creep[-1]) == {"anchor": "regressed", "last night": "unchanged"}
    assert creep[-1].result["baseline"]["commit"] == anchor
    assert "regressed, +6.1%" in creep[-1].stdout
    assert "perfwatch nightly --accept REASON" in creep[-1].stdout
    (tmp_path / "night.json").write_text(json.dumps(creep[-1].result))
    assert "1 regressed" in perfwatch("report", tmp_path / "night.json").stdout

    assert perfwatch("nightly", "--accept", "Safer \udcff", cwd=repo.root).status == 0
    assert night(repo, {"other": "text"}).status == 0
    history = repo.run("history").result
    (trend,) = history["trends"]
    levels = [1000 * 1.015**count for count in (0, 1, 2, 3, 4, 4)]
    assert [point["level"] for point in trend["points"]] == pytest.approx(levels)
    assert (trend["anchor"], trend["worsening"]) == (4, 0)
    assert [each["reason"] for each in history["acceptances"]] == ["Safer ?"]


@pytest.mark.slow
def test_a_slower_machine_is_no_change(repo, tmp_path):
    (speed := tmp_path / "speed").write_text("1")
    script = f"#!/bin/sh\necho $(($(cat size) * $(cat {speed})))"
    night(repo, SIZE | {"run": script, "perfwatch.yml": config(size="./run")})
    speed.write_text("2")

    assert night(repo, {"other": "text"}).verdicts == {"size": "unchanged"}
    points = trends(repo)["size"]["points"]
    assert [(each["level"], each["measured"]) for each in points] == [(1000, 1000), (1000, 2000)]


@pytest.mark.slow
def test_losing_a_gain_fails_against_the_last_night_and_is_bisected(repo, tmp_path):
    night(repo, SIZE)
    assert "Better than the anchor: size" in night(repo, {"size": "500"}).stdout
    repo.commit({"other": "text"})
    culprit = repo.commit({"size": "800"}, "@someone <b>slow</b>")

    lost = night(repo, {"other": "more"}, "--bisect", "--markdown", tmp_path / "night.md")

    assert (lost.status, compared(lost)) == (1, {"anchor": "improved", "last night": "regressed"})
    assert [each["commit"] for each in lost.result["bisections"]] == [culprit]
    opening, _, rest = (report := (tmp_path / "night.md").read_text()).partition("| Benchmark")
    assert f"the first bad commit is {culprit[:10]}, `@someone <b>slow</b>`." in opening
    assert f"{culprit} `@someone <b>slow</b>`" in rest
    assert "-20.0%" in report
    assert set(re.findall(r"([\d.]+)%", report.partition("<details>")[0])) == {"60.0", "5"}
    again = night(repo)
    assert again.status == 1
    assert "no new commit" in again.stdout
    later = night(repo, {"other": "still no recovery"})
    assert (later.status, "is held to the commit before" in later.stdout) == (1, True)


@pytest.mark.slow
def test_accepting_one_benchmark_leaves_the_others_anchored(repo):
    night(repo, {"perfwatch.yml": config("a", "b"), "a": "100", "b": "100"})
    repo.commit({"a": "150", "b": "150"})
    assert perfwatch("nightly", "--accept", "Why", "--only", "a", cwd=repo.root).status == 0

    assert night(repo, {"other": "text"}).verdicts == {"a": "unchanged", "b": "regressed"}
    trend = trends(repo)["a"]
    assert [point["level"] for point in trend["points"]] == [100, 150, 150]
    assert (trend["anchor"], trend["worsening"]) == (1, 0)


@pytest.mark.slow
def test_a_renamed_benchmark_keeps_its_anchor_and_a_new_one_gets_its_own(repo):
    night(repo, {"perfwatch.yml": config("size", "gone"), "size": "1000", "gone": "1"})
    renamed = {"perfwatch.yml": config("fresh", bytes="cat size"), "fresh": "5", "size": "1040"}

    second = night(repo, renamed)
    third = night(repo, {"size": "1080"})

    assert second.verdicts == {"bytes": "unchanged", "fresh": "new", "gone": "removed"}
    assert third.verdicts == {"bytes": "regressed", "fresh": "unchanged"}
    points = {name: len(trend["points"]) for name, trend in trends(repo).items()}
    assert points == {"bytes": 3, "fresh": 2, "gone": 1}


@pytest.mark.slow
def test_edited_benchmark_code_runs_on_both_sides(repo):
    settings = config(top="from_candidate: [run]", size="./run")
    night(repo, SIZE | {"perfwatch.yml": settings, "run": "#!/bin/sh\ncat size"})

    edited = night(repo, {"run": "#!/bin/sh\necho $(cat size)0"})

    assert edited.verdicts == {"size": "unchanged"}
    assert "run (both sides ran the new version)" in edited.stdout


@pytest.mark.parametrize("stage", ["build", "run"])
@pytest.mark.slow
def test_an_anchor_that_stopped_working_is_no_pass(repo, stage):
    works = "test -e repaired"
    broken = {
        "build": config("size", top=f"build: {works}"),
        "run": config(size=f"{works} && cat size"),
    }
    night(repo, SIZE)

    stuck = night(repo, {"perfwatch.yml": broken[stage], "repaired": ""})

    assert stuck.status == 2
    assert "move the anchor: perfwatch nightly --accept REASON" in stuck.stdout
    perfwatch("nightly", "--accept", "New compiler", cwd=repo.root)
    assert night(repo, {"size": "1200"}).status == 1


@pytest.mark.slow
def test_the_anchor_may_lack_a_new_case_but_not_one_that_it_ran(repo):
    def suite(files, command="cat {file}"):
        settings = f"params: {{file: [{files}]}}, format: number, deterministic: true"
        return {"perfwatch.yml": f"benchmarks:\n  size: {{command: '{command}', {settings}}}"}

    night(repo, suite("a") | {"a": "100"})

    added = night(repo, suite("a, b") | {"b": "100"})
    assert (added.status, "The anchor lacks 1 case (size[file=b])" in added.stdout) == (0, True)
    assert night(repo, {"b": "150"}).verdicts == {"size": "regressed"}
    repo.commit(suite("a, b", "cat moved/{file}") | {"moved/a": "100", "moved/b": "150"})
    night(repo)
    again = night(repo, {"other": "text"})
    assert (again.status, "size[file=a] does not run there" in again.stdout) == (2, True)


def test_rewritten_history_is_compared_while_the_anchor_exists(repo):
    night(repo, SIZE)
    repo.write({"size": "1200"})
    repo.git("commit", "--all", "--amend", "--no-edit")

    rewritten = night(repo)
    assert (rewritten.status, "history was rewritten" in rewritten.stdout) == (1, True)

    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("prune")
    gone = night(repo)
    assert (gone.status, "move the anchor" in gone.stdout) == (2, True)


@pytest.mark.slow
def test_a_night_that_measured_nothing_fails_and_anchors_nothing(repo):
    assert night(repo, SIZE | {"size": "no number"}).status == 2
    assert night(repo, {"size": "1000"}).verdicts == {"size": "new"}
    assert night(repo, {"size": "no number"}).status == 2

    after = night(repo, {"size": "1200"})

    assert (after.status, compared(after)) == (1, {"anchor": "regressed"})
    assert repo.run("history").result["flakiest"][0]["unsettled"] == 2


@pytest.mark.slow
def test_a_loss_that_the_budget_left_unproven_is_no_baseline(repo, monkeypatch):
    def unproven(*arguments, compare=Lab.compare, **named):
        result = compare(*arguments, **named)
        blank = {"verdict": Verdict.INCONCLUSIVE}
        (size,) = result.benchmarks
        size = size.model_copy(update=blank | {"cases": (size.cases[0].model_copy(update=blank),)})
        return result.model_copy(update={"benchmarks": (size,), "errors": ("Out of budget.",)})

    night(repo, SIZE)
    night(repo, {"size": "500"})
    with monkeypatch.context() as patch:
        patch.setattr(Lab, "compare", unproven)
        assert night(repo, {"size": "800"}).status == 2

    assert compared(night(repo, {"other": "text"}))["last night"] == "regressed"


def test_an_interrupted_night_records_nothing(repo, monkeypatch):
    compare = Lab.compare

    def interrupted(*arguments, **named):
        return compare(*arguments, **named).model_copy(update={"interrupted": True})

    monkeypatch.setattr(Lab, "compare", interrupted)
    assert night(repo, SIZE).status == 130
    assert repo.git("branch", "--list", "perfwatch-data") == ""


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["--accept", " "], "needs a reason"),
        (["--accept", "Why", "--bisect"], "measures nothing"),
        (["--push"], "needs a remote"),
        (["--folder", "history", "--push"], "Drop --branch and --push"),
        (["--branch", "main"], "is checked out"),
        (["--branch", "release"], "holds no records"),
        (["--branch", "a..b"], "cannot name a branch"),
        (["--issue"], "GITHUB_TOKEN is not set"),
    ],
)
def test_a_mistake_is_refused_before_anything_changes(repo, flags, advice):
    repo.commit(SIZE)
    repo.git("branch", "release")
    before = repo.state()

    refused = perfwatch("nightly", *flags, cwd=repo.root)

    assert (refused.status, advice in refused.stderr) == (2, True), refused.text
    assert repo.state() == before


@pytest.mark.slow
def test_the_history_names_the_commit_that_a_night_blamed(repo):
    repo.commit({"perfwatch.yml": config("size"), "size": "100"})
    repo.run("nightly")
    repo.run("nightly")
    guilty = repo.commit({"size": "150"})
    repo.commit({"README": "later"})
    repo.run("nightly", "--bisect")
    repo.run("nightly")
    (trend,) = repo.run("history").result["trends"]
    assert [step["cause"] for step in trend["change_points"]] == [guilty]


@pytest.mark.slow
def test_the_report_leads_with_the_guilty_lines_of_the_blamed_commit(repo, tmp_path):
    files = {"run": "#!/bin/sh\nsize=100\necho $size", "notes": "a"}
    night(repo, files | {"perfwatch.yml": "explain: 5m\n" + config(size="./run")})
    guilty = repo.commit({"run": "#!/bin/sh\nsize=150\necho $size", "notes": "b"})
    later = {"run": "#!/bin/sh\n# Lines move.\nsize=150\necho $size"}

    night(repo, later, "--bisect", "--markdown", tmp_path / "night.md")

    report = (tmp_path / "night.md").read_text()
    lead = f"Undoing this change of commit {guilty[:10]} takes away all of the regression."
    assert report.count(lead) == 1
    assert "`run:2`\n\n```diff\n- size=100\n+ size=150\n```" in report.partition("| Benchmark")[0]
    assert "run:2\n  - size=100" in repo.run("bisect", "HEAD~2", "HEAD").stdout
