"""The nightly job: its action, its data branch and its one issue."""

from pathlib import Path

import pytest

from perfwatch.model.result import Verdict
from perfwatch.workflows.shared.lab import Lab
from tests.support.forge import TOKEN, Fault
from tests.support.forge_runner import CONFIG, obeyed


def scheduled(hub, files):
    return hub.job("schedule", {}, hub.push(files, "main"))


@pytest.mark.slow
def test_the_action_records_blames_and_keeps_one_issue_until_recovery(hub, forge, run, tmp_path):
    seen = tmp_path / "seen"
    script = f"#!/bin/sh\nenv >> {seen}\ngit config --list >> {seen}\ncat size"
    config = f"build: ./report\n{CONFIG.replace('cat size', './report')}"
    first = run(scheduled(hub, {"report": script, "perfwatch.yml": config}), "ci")
    assert (first.status, forge.issues) == (0, []), first.text
    hub.push({"other": "text"}, "main")
    culprit = hub.push({"size": "150\n"}, "main")
    job = scheduled(hub, {"other": "more"})

    step = job.run_action({"html": "true"})

    assert (step.status, step.outputs["verdict"]) == (1, "regressed"), step.log
    assert "2 nights" in Path(step.outputs["dashboard"], "index.html").read_text()
    (issue,) = forge.issues
    assert issue["title"] == "Nightly perfwatch failed: 1 regressed"
    for report in (issue["body"], job.summary, step.log):
        assert f"the first bad commit is {culprit[:10]}" in report
    assert obeyed(step.log)[1].startswith("::error title=perfwatch::size: regressed.")
    assert "PATH=" in seen.read_text()
    for secret in (TOKEN, "Authorization", "PERFWATCH_INPUT"):
        assert secret not in seen.read_text()
    assert job.checkout.git("status", "--porcelain", "--ignored") == ""

    assert run(scheduled(hub, {"report": "#!/bin/sh\nexit 1"}), "ci").status == 2
    assert (forge.issues, issue["state"]) == ([issue], "open")
    assert "could not check" in issue["title"]

    assert run(scheduled(hub, {"report": script, "size": "100\n"}), "ci").status == 0
    assert (forge.issues, issue["state"]) == ([issue], "closed")
    assert "perfwatch passed" in forge.body
    assert hub.origin.git("ls-tree", "-r", "perfwatch-data").count("-night-") == 3


@pytest.mark.slow
def test_only_a_night_that_clears_the_benchmark_closes_the_issue(hub, forge, run, monkeypatch):
    def night(files):
        return run(scheduled(hub, files), "ci", "--bisect", "false")

    def unsettled(*arguments, compare=Lab.compare, **named):
        result = compare(*arguments, **named)
        blank = {"verdict": Verdict.INCONCLUSIVE}
        (size,) = result.benchmarks
        size = size.model_copy(update=blank | {"cases": (size.cases[0].model_copy(update=blank),)})
        return result.model_copy(update={"benchmarks": (size,)})

    night({})
    night({"size": "150\n"})
    with monkeypatch.context() as patch:
        patch.setattr(Lab, "compare", unsettled)
        assert night({}).status == 0

    assert [issue["state"] for issue in forge.issues] == ["open"]


def test_a_refused_issue_changes_no_verdict(repo, hub, forge, run):
    job = hub.job("schedule", {}, hub.origin.git("rev-parse", "main"))
    forge.faults.append(Fault("GET", 403))

    night = run(job, "nightly", "--issue", "--folder", repo.root)

    assert (night.status, "`issues: write`" in night.stdout) == (0, True)


@pytest.mark.parametrize(
    ("event", "flags", "advice"),
    [
        ("pull_request", ["--nightly", "true"], "does not suit 'pull_request'"),
        ("schedule", ["--shard", "1/2"], "its own `only`"),
        ("schedule", ["--command", "true"], "in a config file"),
        ("schedule", ["--nightly", "false"], "Give one as `base`"),
    ],
)
def test_a_job_that_is_no_night_records_nothing(hub, run, event, flags, advice):
    refused = run(hub.job(event, {}, hub.origin.git("rev-parse", "main")), "ci", *flags)

    assert (refused.status, advice in refused.text) == (2, True), refused.text
    assert hub.origin.git("branch", "--list", "perfwatch-data") == ""
