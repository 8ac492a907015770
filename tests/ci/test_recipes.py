"""The files that users copy."""

import shutil
import subprocess

import pytest
import yaml

from perfwatch.cli.ci import command
from perfwatch.forges.recipes import gitlab_jobs, pull_request_workflow
from tests.support.configs import load_config
from tests.support.forge_runner import ACTION, CONFIG, ROOT, STEPS

WORKFLOWS = sorted([*ROOT.glob("configs/workflows/*"), *ROOT.glob(".github/workflows/*")])


def test_init_writes_the_workflow_that_configs_shows():
    assert pull_request_workflow() == (ROOT / "configs/workflows/pull-request.yml").read_text()
    assert gitlab_jobs() == (ROOT / "configs/gitlab/gitlab-ci.yml").read_text()


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.name)
def test_a_workflow_uses_real_inputs_and_asks_for_its_permissions_by_job(path):
    workflow = yaml.safe_load(path.read_text())
    assert workflow["permissions"] == {}
    for job in workflow["jobs"].values():
        assert "permissions" in job
        for step in job["steps"]:
            assert "${{" not in step.get("run", "")
            if step.get("uses") in ("./", "OWNER/perfwatch@main"):
                assert step.get("with", {}).keys() <= ACTION["inputs"].keys()


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.name)
def test_what_gates_a_pull_request_also_runs_in_a_merge_queue(path):
    workflow = yaml.safe_load(path.read_text())
    # YAML reads the key `on` as true.
    events = workflow[True]
    assert ("merge_group" in events) == ("pull_request" in events)
    for job in workflow["jobs"].values() if "merge_group" in events else ():
        if any("perfwatch" in step.get("uses", "") for step in job["steps"]):
            assert "pull-requests" in job["permissions"]


@pytest.mark.parametrize("report", ["success", "failure", "cancelled", "skipped"])
def test_a_cancelled_matrix_makes_no_comment_and_does_not_pass(report):
    jobs = yaml.safe_load((ROOT / "configs/workflows/matrix.yml").read_text())["jobs"]
    assert (jobs["report"]["if"], jobs["verdict"]["if"]) == ("${{ !cancelled() }}", "always()")
    (step,) = jobs["verdict"]["steps"]
    assert step["env"] == {"REPORT": "${{ needs.report.result }}"}
    done = subprocess.run(step["run"], shell=True, env={"REPORT": report})
    assert (done.returncode == 0) == (report == "success")


def test_every_input_reaches_a_flag_through_the_environment():
    steps, env = ACTION["runs"]["steps"], STEPS["perfwatch"]["env"]
    assert not any("${{" in step.get("run", "") for step in steps)
    for name in ACTION["inputs"].keys() - {"cache", "token", "working-directory"}:
        flag = name.replace("-", "_")
        assert env[f"PERFWATCH_INPUT_{flag.upper()}"] == f"${{{{ inputs.{name} }}}}"
        assert flag in [parameter.name for parameter in command.params]


@pytest.mark.parametrize("name", ["ccache", "sccache", "go-build", "pip"])
def test_the_action_saves_the_caches_that_it_restores_if_there_are_any(tmp_path, name):
    restore, save = (step["with"] for step in STEPS.values() if "uses" in step)
    (tmp_path / ".cache" / name).mkdir(parents=True)
    env = {"HOME": tmp_path, "GITHUB_OUTPUT": tmp_path / "found"}
    subprocess.run(["bash", "-ec", STEPS["caches"]["run"]], env=env, check=True)
    assert (tmp_path / "found").exists() == (f"~/.cache/{name}\n" in restore["path"])
    assert save["path"] == restore["path"]


def test_this_repositorys_gate_names_benchmarks_that_exist():
    config = load_config(ROOT / "perfwatch.yml")
    files = [each.python for each in config.benchmarks.values() if each.key == "python"]
    assert files
    assert all((ROOT / path).exists() for path in (*files, *config.from_candidate))


@pytest.mark.slow
def test_the_pre_push_hook_stops_a_regression(repo, tmp_path):
    repo.commit({"perfwatch.yml": CONFIG, "size": "100\n"})
    repo.git("init", "--quiet", "--bare", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    (repo.root / ".git/hooks").mkdir(exist_ok=True)
    shutil.copy(ROOT / "configs/hooks/pre-push", repo.root / ".git/hooks")

    def push(ref):
        words = ["git", "push", "origin", ref]
        return subprocess.run(words, cwd=repo.root, capture_output=True, text=True)

    assert "was not checked" in push("main").stderr
    repo.commit({"size": "150\n"})
    repo.commit({"other": "text"})
    refused = push("main:topic")
    assert (refused.returncode, "1 regressed" in refused.stdout + refused.stderr) == (1, True)
    repo.commit({"size": "100\n"})
    assert push("main:topic").returncode == 0
    assert push(":topic").returncode == 0
