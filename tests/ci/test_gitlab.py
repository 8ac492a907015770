"""Merge requests get the same baseline and the same single note."""

import shlex

import pytest
import yaml

from perfwatch.checkout.repository import Repository
from perfwatch.forges.detect import detect_forge
from perfwatch.forges.sticky import marker
from perfwatch.workflows.ci.baseline import choose_baseline
from tests.support.forge import TOKEN, Fault
from tests.support.forge_results import FAILING, PASSING, result
from tests.support.forge_runner import ROOT


@pytest.fixture
def pipeline(hub, forge):
    def on_gitlab(job=None, **variables):
        job = job or hub.job("", {})
        job.env = {
            "GITLAB_CI": "true",
            "GITLAB_TOKEN": TOKEN,
            "CI_API_V4_URL": f"{forge.url}/api/v4",
            "CI_PIPELINE_ID": job.env["GITHUB_RUN_ID"],
            "CI_PROJECT_ID": "6",
            "CI_MERGE_REQUEST_PROJECT_ID": "5",
            "CI_MERGE_REQUEST_IID": "7",
        } | variables
        if job.checkout:
            job.checkout.git("remote", "set-url", "origin", hub.origin.root.as_uri())
            job.env["CI_COMMIT_SHA"] = job.checkout.git("rev-parse", "HEAD")
        return job

    return on_gitlab


@pytest.mark.parametrize("merged", [False, True], ids=["detached", "merged result"])
def test_the_sample_jobs_measure_and_leave_a_note(hub, forge, run, pipeline, merged):
    start, head = hub.origin.git("rev-parse", "main"), hub.push({"size": "150\n"})
    main = hub.push({"other": "text"}, "main")
    job = pipeline(
        hub.pull_request(ref=None if merged else head),
        CI_MERGE_REQUEST_DIFF_BASE_SHA=start,
        CI_MERGE_REQUEST_TARGET_BRANCH_SHA=main if merged else "",
        CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=head if merged else "",
    )
    sample = yaml.safe_load((ROOT / "configs/gitlab/gitlab-ci.yml").read_text())
    for name in ("perfwatch", "perfwatch note"):
        words = shlex.split(sample[name]["script"][-1].replace("*", "result"))
        outcome = run(job, *words[1:])
        assert outcome.status == 1, outcome.text
        assert "::" not in outcome.stdout
    assert f"`{(main if merged else start)[:10]}` →" in forge.body
    assert forge.methods == ["GET", "GET", "POST"]


def test_the_sample_night_pushes_its_record_and_asks_no_api(hub, forge, run, pipeline):
    sample = yaml.safe_load((ROOT / "configs/gitlab/gitlab-ci.yml").read_text())
    words = shlex.split(sample["perfwatch nightly"]["script"][-1])
    variables = {"CI_PIPELINE_SOURCE": "schedule", "CI_MERGE_REQUEST_IID": ""}

    nights = [
        run(pipeline(hub.job("", {}, hub.push({"size": size}, "main")), **variables), *words[1:])
        for size in ("100", "150")
    ]

    assert [each.status for each in nights] == [0, 1], nights[-1].text
    assert "the first bad commit is" in nights[-1].stdout
    assert hub.origin.git("ls-tree", "-r", "perfwatch-data").count("-night-") == 2
    assert forge.requests == []


def test_the_note_is_updated_in_place_by_newer_pipelines_only(publish, forge, pipeline):
    for _ in range(130):
        forge.add_comment(marker("perfwatch.yml"), login="someone")
    forge.faults.append(Fault("POST", 502, stored=True))
    older = pipeline()
    publish(FAILING, job=pipeline())
    publish(PASSING, job=pipeline())
    publish(FAILING, job=older)
    assert "perfwatch passed" in forge.body


def test_the_label_works_on_a_merge_request(publish, pipeline):
    job = pipeline(CI_MERGE_REQUEST_LABELS="bug,perfwatch:accept")
    assert publish(FAILING, job=job).status == 0


def test_output_is_never_a_quick_action(publish, forge, pipeline):
    publish(result(errors=("The build failed:\n```\n/merge",)), job=pipeline())
    assert "/merge" in forge.body
    assert "\n/" not in forge.body


def test_without_an_access_token_the_log_says_which_is_needed(publish, forge, pipeline):
    outcome = publish(PASSING, job=pipeline(GITLAB_TOKEN="", CI_JOB_TOKEN=TOKEN))
    assert (outcome.status, forge.requests) == (0, [])
    assert "GITLAB_TOKEN is not set" in outcome.stderr


@pytest.mark.parametrize("rebased", [False, True])
def test_a_rebased_branch_is_not_blamed_for_what_main_did(hub, pipeline, monkeypatch, rebased):
    before = hub.push({"one": "text"})
    main = hub.push({"size": "150\n"}, "main")
    head = hub.push({"two": "text"}, "rebased" if rebased else "topic")
    variables = {"CI_PIPELINE_SOURCE": "push", "CI_MERGE_REQUEST_IID": ""}
    job = pipeline(hub.job("", {}, head), CI_COMMIT_BEFORE_SHA=before, **variables)
    for name, value in (job.env | {"CI_DEFAULT_BRANCH": "main"}).items():
        monkeypatch.setenv(name, value)

    chosen = choose_baseline(Repository(job.checkout.root), detect_forge().job)

    assert chosen == (main if rebased else before)
