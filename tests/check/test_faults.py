"""Crashes, hangs, floods, signals and bad flags: never a pass, a traceback or a process left."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.repos import perfwatch

NUMBER = "format: number, deterministic: true"


def config(settings=NUMBER, top=""):
    good = f"good: {{command: cat size, {NUMBER}}}"
    return f"{top}\nbenchmarks:\n  {good}\n  b: {{command: sh run, {settings}}}\n"


def check(repo, baseline, candidate, settings=NUMBER):
    repo.commit({"perfwatch.yml": config(settings), "size": "1", "run": baseline})
    repo.commit({"run": candidate})
    return repo.check("HEAD~1")


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def alive(pids):
    def running(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
        except OSError:
            return False

    listed = pids.read_text().split()
    assert listed
    return [pid for pid in listed if running(pid)]


linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@pytest.mark.parametrize(
    ("candidate", "message"),
    [
        (
            "echo last words >&2; exit 3",
            "exited with status 3. Run it by hand to see why.\n  last words",
        ),
        ("kill -SEGV $$", "killed by signal 11"),
        ("no-such-program", "status 127"),
        ("echo 1,234", "printed '1,234', which is not a number"),
        ("echo nan", "printed 'nan'"),
        ("echo 1e200", "printed '1e200'"),
        ("printf '\\377\\376'", "is not a number"),
        ("true", "printed no lines"),
        ("yes", "more than the limit of 100 MB"),
    ],
)
@pytest.mark.slow
def test_a_broken_candidate_fails_and_loses_no_other_result(repo, candidate, message):
    outcome = check(repo, "echo 1", candidate)
    assert (outcome.status, outcome.verdicts) == (2, {"good": "unchanged", "b": "failed"})
    assert message in outcome.stdout
    assert "b on the candidate" in outcome.stdout


@linux
@pytest.mark.parametrize("settings", ["format: number", "mode: shared-core", "mode: auto"])
@pytest.mark.slow
def test_a_timeout_kills_the_whole_tree(repo, tmp_path, settings):
    pids = tmp_path / "pids"
    hang = f"setsid sleep 600 & echo $! $$ >> {pids}; wait"
    outcome = check(repo, hang, hang, f"{settings}, timeout: 300ms")
    assert (outcome.status, "timed out after 0.3 s" in outcome.stdout) == (2, True)
    assert not alive(pids)


@linux
def test_a_daemon_does_not_outlive_its_run(repo, tmp_path):
    script = f"(setsid sleep 600 & echo $! >> {tmp_path}/pids); echo 1"
    assert check(repo, script, script).status == 0
    assert not alive(tmp_path / "pids")


@linux
def test_a_server_started_by_the_build_lives_until_the_end(repo, tmp_path):
    build = f"build: sleep 600 & echo $! > pid; cat pid >> {tmp_path}/pids"
    repo.commit(
        {"perfwatch.yml": config(top=build), "size": "1", "run": "kill -0 $(cat pid) && echo 1"}
    )
    assert repo.check("HEAD").status == 0
    assert not alive(tmp_path / "pids")


def every(period):
    return f"echo >> count; [ $(($(wc -l < count) % {period})) != 0 ] || exit 1; echo 1"


TIMED = "threshold: 1h"


@pytest.mark.parametrize("settings", [TIMED, "format: number"])
@pytest.mark.slow
def test_a_candidate_that_crashes_now_and_then_fails(repo, settings):
    outcome = check(repo, "echo 1", every(5), settings)
    assert (outcome.status, outcome.verdicts["b"]) == (2, "failed")


@pytest.mark.slow
def test_crashes_on_both_sides_are_flaky(repo):
    outcome = check(repo, every(5), every(6), TIMED)
    assert (outcome.status, outcome.verdicts["b"]) == (0, "flaky")


def test_one_crash_is_forgiven_after_more_runs_and_shown(repo):
    outcome = check(repo, "true", "[ -e seen ] || { touch seen; exit 1; }", TIMED)
    assert (outcome.status, len(outcome.cases[1]["baseline"])) == (0, 30)
    assert "b on the candidate: exited with status 1" in outcome.stdout


def test_a_broken_baseline_is_not_new_if_its_config_lists_it(repo):
    outcome = check(repo, "exit 1", "echo 1")
    assert (outcome.status, outcome.verdicts["b"]) == (2, "failed")
    assert "b on the baseline" in outcome.stdout


class TestOneSideOnly:
    def test_new_and_removed(self, repo):
        repo.commit({"perfwatch.yml": config().replace("  b:", "  old:"), "size": "1"})
        repo.commit({"perfwatch.yml": config(), "run": "echo 1"})
        outcome = repo.check("HEAD~1")
        assert outcome.verdicts == {"good": "unchanged", "b": "new", "old": "removed"}
        assert outcome.status == 0
        repo.write({"perfwatch.yml": config(top="fail_on: removed")})
        assert repo.check("HEAD~1").status == 1

    def test_all_new_passes_with_a_notice(self, repo):
        repo.commit({})
        repo.write({"perfwatch.yml": config(TIMED), "size": "1", "run": "true"})
        outcome = repo.check()
        assert (outcome.status, "nothing was compared" in outcome.stdout) == (0, True)

    def test_a_new_benchmark_that_is_broken_fails(self, repo):
        repo.commit({})
        repo.write({"perfwatch.yml": config(), "size": "1", "run": "exit 1"})
        assert repo.check().verdicts == {"good": "new", "b": "failed"}

    def test_a_bare_command_is_never_new(self, repo):
        repo.commit({})
        repo.write({"run": "true"})
        assert repo.check("--", "sh", "run").status == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "good", "--only", "typo*"], "'typo*' selects nothing"),
        (["--threshold", "5"], "has no unit"),
        (["--threshold", "5ms"], "fits nothing"),
        (["--alpha", "2"], "--alpha must be"),
        (["--alpha", "nan"], "--alpha must be"),
        (["--budget", "soon"], "not a duration"),
        (["--config", "missing.yml"], "Cannot read missing.yml"),
        (["--shard", "3/2"], "must be I/N"),
        (["--json", "size/result.json"], "Cannot write"),
        (["--"], "no command"),
        (["--nope"], "No such option"),
    ],
)
def test_a_bad_flag_is_refused_before_measuring(repo, arguments, message):
    repo.commit({"perfwatch.yml": config(), "size": "1"})
    outcome = perfwatch("check", "HEAD", *arguments, cwd=repo.root)
    assert (outcome.status, outcome.stdout) == (2, "")
    assert message in outcome.stderr
    assert "Measuring" not in outcome.stderr


def test_a_budget_too_small_for_a_look_is_no_pass(repo):
    repo.commit({"perfwatch.yml": config(), "size": "1", "run": "echo 1"})
    outcome = repo.check("HEAD", "--budget", "1us")
    assert (outcome.status, "Raise budget" in outcome.stdout) == (2, True)


@linux
@pytest.mark.parametrize(
    ("number", "stage"),
    [
        (signal.SIGINT, "format: number"),
        (signal.SIGTERM, TIMED),
        (signal.SIGTERM, "build"),
        (signal.SIGKILL, TIMED),
        (signal.SIGKILL, "build"),
    ],
)
@pytest.mark.slow
def test_a_signal_leaves_nothing_behind(repo, tmp_path, number, stage):
    pids, result, scratch = tmp_path / "pids", tmp_path / "result.json", tmp_path / "scratch"
    scratch.mkdir()
    hang = f"setsid sleep 600 & echo $! $$ >> {pids}; wait"
    settings = config(top="build: sh run") if stage == "build" else config(stage)
    repo.commit({"perfwatch.yml": settings, "size": "1", "run": hang})
    before = repo.state()
    process = subprocess.Popen(
        [sys.executable, "-m", "perfwatch", "check", "HEAD", "--json", result],
        cwd=repo.root,
        env=os.environ | {"TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    wait_for(lambda: pids.exists() and pids.read_text())
    os.killpg(process.pid, number)
    assert b"Traceback" not in process.communicate()[0]
    wait_for(lambda: not alive(pids) and not any(scratch.iterdir()))
    assert repo.state() == before
    assert process.returncode == (-number if number == signal.SIGKILL else 130)
    if number != signal.SIGKILL and stage != "build":
        written = json.loads(result.read_text())
        assert (written["passed"], written["interrupted"]) == (False, True)
        assert written["benchmarks"][0]["cases"][0]["baseline"]
