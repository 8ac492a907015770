"""The real steps of action.yml, in a shallow clone of a private repository."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.forge import TOKEN
from tests.support.forge_runner import CONFIG, obeyed


@pytest.mark.slow
def test_a_regression_fails_the_step_and_a_second_push_updates_the_one_comment(hub, forge):
    """The one test that installs, and so needs the package index."""
    shadow = "raise SystemExit('the checkout was imported')"
    hub.push({"size": "150\n", "pip.py": shadow, "perfwatch/__init__.py": shadow})
    main = hub.push({"other": "text"}, "main")
    first = hub.pull_request()

    step = first.run_action(python=None)

    assert step.status == 1, step.log
    assert (step.outputs["verdict"], step.outputs["passed"]) == ("regressed", "false")
    assert json.loads(Path(step.outputs["json"]).read_text())["baseline"]["commit"] == main
    assert Path(step.outputs["markdown"]).read_text() in first.summary
    assert obeyed(step.log) == [
        "::error title=perfwatch::perfwatch failed: 1 regressed",
        "::error title=perfwatch::size: regressed. size (value) +50.0%25.",
        "::warning title=perfwatch::This change edits benchmark code or data: size.",
    ]
    assert "1 regressed" in forge.body
    assert forge.methods == ["GET", "POST"]
    assert Path(first.python).is_relative_to(first.env["RUNNER_TEMP"])
    assert [Path(first.env[name]).read_text() for name in ("GITHUB_PATH", "GITHUB_ENV")] == ["", ""]
    assert first.checkout.git("status", "--porcelain", "--ignored") == ""

    hub.push({"size": "100\n"})
    step = hub.pull_request().run_action(python=first.python)

    assert (step.status, step.outputs["verdict"]) == (0, "unchanged"), step.log
    assert "none of the changed code was timed; 1 unchanged" in forge.body
    assert forge.methods == ["GET", "POST", "GET", "PATCH"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.slow
def test_builds_and_benchmarks_get_no_token_and_give_no_commands(hub, forge, tmp_path):
    seen = tmp_path / "seen"
    script = f"""
        #!/bin/sh
        env >> {seen}
        cat >> {seen}
        # The launcher, and perfwatch above it.
        for pid in $PPID $(cut -d' ' -f4 /proc/$PPID/stat); do
            grep -ah -e ci.--token-stdin -e {TOKEN[:-1]}. /proc/$pid/cmdline >> {seen}
            grep -aoh {TOKEN[:-1]}. /proc/$pid/environ >> {seen}
        done
        echo '::error::from the build' >&2
        echo 'text ##[warning]from the build'
        cat size
    """
    config = f"build: ./report\n{CONFIG.replace('cat size', './report')}"
    hub.push({"report": script, "perfwatch.yml": config}, "main")
    hub.push({"size": None})
    job = hub.pull_request()

    step = job.run_action({"only": "size\nsi*\n", "budget": "1m", "html": "true"})

    assert step.status == 2, step.log
    assert "from the build" in step.log
    assert "could not check" in Path(step.outputs["html"]).read_text()
    assert [line.split("::")[1] for line in obeyed(step.log)] == ["error title=perfwatch"] * 2
    assert not any("##[" in line for line in obeyed(step.log))
    assert "--token-stdin" in seen.read_text()
    for secret in (TOKEN, "GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_STEP_SUMMARY", "PERFWATCH_INPUT"):
        assert secret not in seen.read_text()
    assert "extraheader" not in job.checkout.git("config", "--list")
    assert "could not check" in forge.body


def test_an_input_is_never_shell_code(hub):
    hub.push({"size": "150\n"})
    job = hub.pull_request()

    step = job.run_action({"threshold": '5%"; touch made; echo "$(touch made)'})

    assert (step.status, step.outputs["verdict"]) == (2, "error")
    assert "touch made" in job.summary
    assert not (job.checkout.root / "made").exists()


def test_an_input_of_the_wrong_type_still_gives_outputs_and_a_summary(hub, run):
    job = hub.job("pull_request", {})
    job.env["PERFWATCH_INPUT_ALPHA"] = "5%"

    assert run(job, "ci").status == 2
    assert job.outputs == {"verdict": "error", "passed": "false"}
    assert "'--alpha': '5%'" in job.summary
