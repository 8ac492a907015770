"""Publishing, with a token that can write, a result that a stranger's run made."""

import re

import pytest

from perfwatch.model.result import Side
from perfwatch.workflows.ci.publish import MAX_FOREIGN_BYTES
from tests.support.forge import Fault
from tests.support.forge_results import BASE, FAILING, HEAD, MERGE, PASSING


@pytest.fixture
def second_workflow(hub, forge):
    def job(head=HEAD, merge=MERGE, labels=(), run=50):
        forge.pulls[:] = [
            {"number": 3, "head": {"label": "owner:topic", "sha": head}},
            {
                "number": 7,
                "head": {"label": "fork:topic", "sha": head},
                "merge_commit_sha": merge,
                "labels": [{"name": name} for name in labels],
            },
        ]
        source = {"head_repository": {"full_name": "fork/project"}, "head_branch": "topic"}
        measured = {"id": run, "head_sha": head, "pull_requests": [], **source}
        return hub.job("workflow_run", {"workflow_run": measured})

    return job


def test_a_fork_gets_a_summary_at_once_and_a_comment_from_the_second_workflow(
    hub, forge, run, second_workflow
):
    head = hub.push({"size": "150\n"})
    forge.faults.append(Fault("POST", 403, message="Resource not accessible by integration"))
    first = hub.pull_request()
    assert run(first, "ci").status == 1
    assert "1 regressed" in first.summary
    assert "two-workflow recipe" in first.summary
    assert forge.comments == []

    forge.requests.clear()
    second = second_workflow(head, first.env["GITHUB_SHA"])
    published = run(second, "ci", "--results", first.outputs["json"])

    assert (published.status, "::error" in published.stdout) == (0, False)
    assert "1 regressed" in forge.body
    assert "which its author controls" in forge.body
    assert (forge.own[0]["on"], forge.methods) == (7, ["GET", "GET", "POST"])


@pytest.mark.slow
def test_the_line_in_a_red_comment_holds_in_a_shallow_checkout_and_when_published(
    hub, forge, run, second_workflow
):
    hub.origin.commit({}, "An earlier change\n\nPerfwatch-Accept: *")
    hub.push({"size": "150\n"})
    assert run(hub.pull_request(), "ci").status == 1
    (line,) = re.findall("(?m)^Perfwatch-Accept: .*", forge.body)

    hub.origin.git("switch", "--quiet", "topic")
    hub.origin.commit({}, f"Accept it\n\n{line}")
    head, first = hub.push({"later": "work"}), hub.pull_request()
    assert run(first, "ci", "--comment", "never").status == 0

    second = second_workflow(head, first.env["GITHUB_SHA"], run=500)
    run(second, "ci", "--results", first.outputs["json"])
    assert second.outputs["passed"] == "true"
    assert f"Accepted by `{line}`" in forge.body


def test_a_result_still_belongs_after_the_target_branch_moved(publish, forge, second_workflow):
    forge.parents[MERGE] = [BASE, HEAD]
    publish(FAILING, job=second_workflow(merge="d" * 40))
    assert "1 regressed" in forge.body


@pytest.mark.parametrize("commit", [BASE, "d" * 40, "../../user", None])
def test_a_result_about_another_commit_is_refused(publish, forge, second_workflow, commit):
    forge.parents["d" * 40] = [BASE, "e" * 40]
    other = PASSING.model_copy(update={"candidate": Side(commit=commit)})
    outcome = publish(other, job=second_workflow())
    assert (outcome.status, forge.comments, outcome.job.summary) == (2, [], "")


def test_a_result_that_github_cannot_vouch_for_makes_no_comment(publish, forge, second_workflow):
    forge.faults.append(Fault("GET", 403, times=9))
    assert publish(PASSING, job=second_workflow()).status == 0
    assert forge.comments == []


def test_a_pull_request_that_has_moved_on_gets_no_comment(publish, forge, second_workflow):
    job = second_workflow()
    forge.pulls[1]["head"]["sha"] = "e" * 40
    assert "No open pull request" in publish(PASSING, job=job).stderr
    assert forge.comments == []


def test_the_run_that_measured_decides_which_result_is_newer(publish, forge, second_workflow):
    publish(FAILING, job=second_workflow(run=51))
    publish(PASSING, job=second_workflow(run=50))
    assert "1 regressed" in forge.body


def test_the_file_can_neither_accept_itself_nor_suggest_a_command(publish, forge, second_workflow):
    forged = FAILING.model_copy(update={"accepted": "a maintainer", "reproduce": "sh fetched"})
    publish(forged, job=second_workflow())
    assert "perfwatch failed" in forge.body
    assert "maintainer" not in forge.body
    assert "sh fetched" not in forge.body
    publish(forged, job=second_workflow(labels=["perfwatch:accept"]))
    assert "perfwatch passed" in forge.body


@pytest.mark.parametrize(
    ("line", "is_shown"),
    [
        ("cd web && perfwatch check {} --merge --threshold 2%", True),
        ("cd /tmp && perfwatch check {}", False),
        ("perfwatch check {} --config ../other.yml", False),
        ("perfwatch check {} --build make", False),
        ("perfwatch check {} --json notes.txt", False),
        ("perfwatch check {} -- sh fetched", False),
        ("perfwatch check {} ; sh fetched", False),
    ],
)
def test_its_command_is_shown_if_it_does_no_more_than_check(
    publish, forge, second_workflow, line, is_shown
):
    command = line.format(f"{BASE} {HEAD}")
    publish(FAILING.model_copy(update={"reproduce": command}), job=second_workflow())
    assert (command in forge.body, f"check {BASE}" in forge.body) == (is_shown, is_shown)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("### perfwatch passed", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ('{"format_version": 1, "passed": true}', "baseline"),
        (None, "past the limit"),
    ],
    ids=["markdown", "deep", "incomplete", "large"],
)
def test_a_bad_file_is_refused_before_any_request(run, forge, second_workflow, content, complaint):
    job = second_workflow()
    (job.folder / "project/result.json").write_text(content or " " * (MAX_FOREIGN_BYTES + 1))
    outcome = run(job, "ci", "--results", ".")
    assert (outcome.status, forge.requests) == (2, [])
    assert complaint in outcome.stderr
