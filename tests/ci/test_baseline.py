"""Which commits a job compares, starting from a checkout of depth 1."""

import pytest

from perfwatch.checkout.repository import Repository
from perfwatch.forges.job import CiJob, Event
from perfwatch.workflows.ci.baseline import choose_baseline
from tests.support.forge import TOKEN
from tests.support.repos import Repo


@pytest.fixture
def baseline(run):
    def chosen(job, *flags):
        outcome = run(job, "ci", *flags)
        assert outcome.status in (0, 1), outcome.text
        assert job.result["candidate"]["commit"] == job.checkout.git("rev-parse", "HEAD")
        return job.result["baseline"]["commit"]

    return chosen


def test_a_pull_request_is_not_blamed_for_what_main_did_meanwhile(hub, baseline):
    hub.push({"readme": "text"})
    main = hub.push({"size": "200\n"}, "main")
    job = hub.pull_request()
    assert baseline(job) == main
    assert job.outputs["verdict"] == "unchanged"


def test_a_checkout_of_the_head_is_compared_with_the_merge_base(hub, baseline):
    """Even where the head is itself a merge, whose first parent has the regression too."""
    hub.push({"size": "150\n"})
    merged = hub.push({"one": "text"}, "main")
    hub.origin.git("switch", "--quiet", "topic")
    hub.origin.git("merge", "--quiet", "--no-edit", "main")
    hub.origin.git("switch", "--quiet", "main")
    hub.push({"two": "text"}, "main")
    job = hub.pull_request(ref=hub.origin.git("rev-parse", "topic"))
    assert baseline(job) == merged
    assert job.outputs["verdict"] == "regressed"


def test_an_old_branch_that_main_merged_does_not_give_an_older_merge_base(hub, baseline):
    git = hub.origin.git
    hub.push({"old": "text"}, "old")
    left = hub.push({"size": "200\n"}, "main")
    head = hub.push({"readme": "text"})
    for _ in range(55):
        git("commit", "--quiet", "--allow-empty", "--message=More")
    git("merge", "--quiet", "--no-edit", "old")
    job = hub.pull_request(ref=head)
    assert baseline(job) == left

    clone = Repo(hub.folder / "local")
    clone.git("remote", "add", "origin", hub.origin.root.as_uri())
    clone.git("fetch", "--quiet", "--depth=50", "origin", "main:trunk", "topic:topic")
    assert clone.git("merge-base", "trunk", "topic") != left
    assert Repository(clone.root).merge_base("trunk", head) == left


def test_a_base_that_ends_in_three_dots_is_where_the_checkout_left_that_branch(hub, baseline):
    left = hub.push({"size": "200\n"}, "develop")
    hub.origin.git("branch", "topic", "develop")
    head = hub.push({"readme": "text"})
    hub.push({"other": "text"}, "develop")
    assert baseline(hub.job("push", {}, head), "--base", "develop...") == left


def test_a_checkout_of_something_else_is_an_error(hub, run):
    hub.push({"size": "150\n"})
    outcome = run(hub.pull_request(ref=hub.push({"other": "text"}, "main")), "ci")
    assert outcome.status == 2
    assert "neither the pull request's test merge nor its head" in outcome.text


def test_an_empty_payload_still_finds_the_parent_and_the_pull_request(hub, forge, baseline):
    hub.push({"size": "150\n"})
    job = hub.pull_request()
    (job.folder / "event.json").write_text("{}")
    assert baseline(job) == hub.origin.git("rev-parse", "main")
    assert forge.own[0]["on"] == 7


def test_a_push_is_compared_with_the_tip_before_it_and_makes_no_comment(hub, forge, baseline):
    before = hub.origin.git("rev-parse", "main")
    hub.push({"size": "150\n"}, "main")
    job = hub.job("push", {"before": before}, hub.push({"other": "text"}, "main"))
    assert baseline(job) == before
    assert "1 regressed" in job.summary
    assert forge.requests == []


@pytest.mark.parametrize("before", ["0" * 40, "f" * 40], ids=["created", "gone"])
def test_a_push_without_a_tip_before_goes_back_to_the_default_branch(hub, baseline, before):
    start = hub.origin.git("rev-parse", "main")
    hub.push({"size": "150\n"})
    head = hub.push({"one": "text"})
    hub.push({"two": "text"}, "main")
    assert baseline(hub.job("push", {"before": before}, head)) == start


def test_a_forced_push_to_main_goes_back_to_what_it_kept(hub, baseline):
    kept, lost = hub.origin.git("rev-parse", "main"), hub.push({"size": "150\n"})
    hub.push({"size": "151\n"}, "main")
    head = hub.push({"one": "text"}, "main")
    assert baseline(hub.job("push", {"before": lost, "forced": True}, head)) == kept


def test_a_manual_run_on_main_takes_the_parent_or_the_named_base(hub, baseline):
    hub.origin.git("tag", "--annotate", "--message=Release", "v1")
    tagged, parent = hub.origin.git("rev-parse", "main"), hub.push({"one": "text"}, "main")
    head = hub.push({"two": "text"}, "main")
    assert baseline(hub.job("workflow_dispatch", {}, head)) == parent
    assert baseline(hub.job("workflow_dispatch", {}, head), "--base", "v1") == tagged


@pytest.mark.parametrize("name", ["origin/main", "HEAD~2"])
def test_a_base_is_named_as_in_a_full_clone(hub, name):
    main = hub.origin.git("rev-parse", "main")
    hub.push({"one": "text"})
    clone = hub.job("push", {}, hub.push({"two": "text"})).checkout
    clone.git("remote", "set-url", "origin", hub.origin.root.as_uri())
    assert choose_baseline(Repository(clone.root), CiJob(Event.PUSH), name) == main


def test_a_commit_is_never_compared_with_itself(hub, run):
    job = hub.job("workflow_dispatch", {}, hub.push({"size": "150\n"}, "main"))
    outcome = run(job, "ci", "--base", "main")
    assert outcome.status == 2
    assert "the checkout itself" in outcome.text


@pytest.mark.parametrize(("labels", "passed"), [([], "false"), (["perfwatch:accept"], "true")])
def test_a_merge_queue_uses_its_base_and_the_entrys_label(hub, forge, baseline, labels, passed):
    base = hub.origin.git("rev-parse", "main")
    hub.push({"size": "150\n"})
    forge.pulls.append({"number": 7, "labels": [{"name": name} for name in labels]})
    group = {"base_sha": base, "head_ref": f"refs/heads/gh-readonly-queue/main/pr-7-{base}"}
    job = hub.job("merge_group", {"merge_group": group}, hub.push({"one": "text"}))
    assert baseline(job) == base
    assert job.outputs["passed"] == passed
    assert forge.comments == []


@pytest.mark.parametrize("event", ["pull_request_target", "workflow_run"])
@pytest.mark.parametrize("flags", [(), ("--base", "main")])
def test_nothing_is_run_under_a_privileged_event(hub, run, tmp_path, event, flags):
    hub.push({"size": "150\n"})
    job = hub.pull_request(event=event)
    outcome = run(job, "ci", "--command", f"touch {tmp_path}/ran", *flags)
    assert (outcome.status, job.outputs["verdict"]) == (2, "error")
    assert f"measures nothing under {event}" in job.summary
    assert not (tmp_path / "ran").exists()


def test_the_token_is_not_shown_to_an_origin_on_another_server(hub, run):
    hub.push({"size": "150\n"})
    job = hub.pull_request()
    job.env["GITHUB_SERVER_URL"] += "/elsewhere"
    outcome = run(job, "ci")
    assert outcome.status == 2
    assert "is not a commit" in outcome.text
    assert TOKEN not in outcome.text
