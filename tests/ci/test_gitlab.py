"""Merge requests get the same baseline and the same single note."""

import shlex
import shutil
import ssl
import subprocess
from contextlib import closing

import pytest
import yaml

from perfwatch.checkout.repository import Repository
from perfwatch.forges.detect import detect_forge
from perfwatch.forges.sticky import marker
from perfwatch.workflows.ci.baseline import choose_baseline
from tests.support.forge import JOB_TOKEN, TOKEN, Fault, Forge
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
    for name, status in (("perfwatch", 1), ("perfwatch note", 0)):
        words = shlex.split(sample[name]["script"][-1].replace("*", "result"))
        outcome = run(job, *words[1:])
        assert outcome.status == status, outcome.text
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


def test_the_label_works_on_a_merge_request(publish, forge, pipeline):
    outcome = publish(FAILING, job=pipeline(CI_MERGE_REQUEST_LABELS="bug,perfwatch:accept"))
    assert (outcome.status, "this merge request" in forge.body) == (0, True)
    assert "pull request" not in forge.body + outcome.text


def test_the_note_links_to_the_manual_of_the_copy_that_was_installed(publish, forge, pipeline):
    source = "git+https://me:secret@example.invalid/o/perfwatch.git@v1"
    publish(FAILING, job=pipeline(PERFWATCH_SOURCE=source))
    assert "(https://example.invalid/o/perfwatch/blob/v1/docs/red-check.md)" in forge.body


def test_output_is_never_a_quick_action(publish, forge, pipeline):
    publish(result(errors=("The build failed:\n```\n/merge",)), job=pipeline())
    assert "/merge" in forge.body
    assert "\n/" not in forge.body


def test_without_an_access_token_the_log_says_which_is_needed(publish, forge, pipeline):
    outcome = publish(PASSING, job=pipeline(GITLAB_TOKEN="", CI_JOB_TOKEN=TOKEN))
    assert (outcome.status, forge.requests) == (0, [])
    assert "GITLAB_TOKEN is not set" in outcome.stderr
    assert "Protect variable" in outcome.stderr


@pytest.mark.skipif(not shutil.which("openssl"), reason="not installed: openssl")
@pytest.mark.parametrize("given", ["authority.pem", "server.pem", None])
def test_a_private_authority_is_trusted_if_the_runner_does(publish, pipeline, tmp_path, given):
    new = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    for words in (
        "-subj /CN=authority -keyout authority.key -out authority.pem -addext keyUsage=keyCertSign",
        "-subj /CN=server -keyout server.key -out server.pem -CA authority.pem "
        "-CAkey authority.key -addext subjectAltName=IP:127.0.0.1 "
        "-addext basicConstraints=CA:FALSE",
    ):
        subprocess.run(f"{new} {words}".split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem", tmp_path / "server.key")
    with closing(Forge(context)) as server:
        job = pipeline(
            CI_API_V4_URL=f"{server.url}/api/v4",
            CI_SERVER_TLS_CA_FILE=str(tmp_path / given) if given else "",
        )
        outcome = publish(PASSING, job=job)
    assert (outcome.status, len(server.comments)) == (0, 1 if given else 0), outcome.text
    assert ("REQUESTS_CA_BUNDLE" in outcome.stderr) == (not given)


def test_no_sample_job_can_start_a_pipeline_of_its_own():
    """GitLab starts none that has only `.post` jobs, and every project has that stage."""
    sample = yaml.safe_load((ROOT / "configs/gitlab/gitlab-ci.yml").read_text())
    shared = sample.pop(".perfwatch")
    assert {(job["extends"], (shared | job)["stage"]) for job in sample.values()} == {
        (".perfwatch", ".post")
    }


@pytest.mark.parametrize(
    ("source", "labels", "status"), [("push", [], 1), ("api", ["perfwatch:accept"], 0)]
)
def test_a_branch_pipeline_answers_for_the_whole_branch(
    hub, forge, run, pipeline, source, labels, status
):
    forge.pulls.append({"number": 7, "labels": labels})
    before = hub.push({"size": "150\n"})
    job = pipeline(
        hub.job("", {}, hub.push({"other": "text"})),
        CI_PIPELINE_SOURCE=source,
        CI_MERGE_REQUEST_IID="",
        CI_MERGE_REQUEST_PROJECT_ID="",
        CI_COMMIT_BEFORE_SHA=before,
        CI_COMMIT_BRANCH="topic",
        CI_DEFAULT_BRANCH="main",
        CI_OPEN_MERGE_REQUESTS="owner/project!7,other/project!3",
        CI_JOB_TOKEN=JOB_TOKEN,
        GITLAB_TOKEN="",
    )
    assert run(job, "ci", "--comment", "never", "--output", "report").status == status
    job.env["GITLAB_TOKEN"] = TOKEN
    assert run(job, "publish", "report/result.json").status == status
    assert "1 regressed" in forge.body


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
