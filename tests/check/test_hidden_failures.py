"""A crash that the shell ignores must not read as a speed-up."""

import json
import sys

import pytest

WORKS, CRASHES = "echo 1", "exit 3"


def check(repo, command, old, new, ending="\ncat value"):
    entry = {"command": command + ending, "format": "number", "deterministic": True}
    repo.commit({"perfwatch.yml": json.dumps({"benchmarks": {"a": entry}}), "w": old, "value": "5"})
    repo.write({"w": new, "other": ""})
    outcome = repo.check()
    outcome.doubted = "work-in-doubt" in [each["kind"] for each in outcome.result["caveats"]]
    return outcome


@pytest.mark.parametrize(
    "command",
    [
        "sh w & sh w & wait",
        "sh w & true & sleep 0.2; wait",
        "for n in 1 2; do sh {root}/w {seed} & done; wait",
        "{ sh w; true; } & wait",
        "(sh w & wait)",
        "run() { sh w & sh w & wait; }; run",
        "sh -c 'sleep 0.5; sh w' | cat & wait",
        "sh w & sleep 0.3",
        'echo "$(sh w)"',
        "export X=`sh w | cat`",
        "cat <(sh w)",
    ],
)
def test_a_crash_of_the_candidate_fails(repo, command):
    outcome = check(repo, command, WORKS, CRASHES)
    assert (outcome.status, outcome.verdicts) == (2, {"a": "failed"})
    assert "status 3" in outcome.stdout


@pytest.mark.parametrize(
    ("command", "old", "new"),
    [
        ("sh w {root} {seed} & wait", CRASHES, CRASHES),
        ('echo "$(sh w)"', CRASHES, WORKS),
        ('echo "$(grep 1 w | wc -l)"', WORKS, ""),
    ],
)
def test_one_that_may_be_meant_is_said(repo, command, old, new):
    outcome = check(repo, command, old, new)
    assert (outcome.status, outcome.verdicts, outcome.doubted) == (0, {"a": "unchanged"}, True)


@pytest.mark.parametrize(
    "command",
    [
        'echo "$(sh w || true)" "$(grep -c nothing w)"',
        "sh w & wait $! || true",
        "sleep 9 & kill $!; wait",
        "set -u; true & true & wait; (wait); echo a b >/dev/null; [ $_ = b ]",
        "sleep 9 & sleep 0.1 & wait -n; kill %1",
        "true & (true & wait); wait",
        'echo "$(yes | head -n 1)" & wait',
    ],
)
def test_one_that_is_meant_is_none(repo, command):
    outcome = check(repo, command, WORKS, CRASHES)
    assert (outcome.status, outcome.verdicts, outcome.doubted) == (0, {"a": "unchanged"}, False), (
        outcome.text
    )


class TestAScriptWithoutSetE:
    @pytest.fixture
    def scripted(self, repo):
        def run(script, old=WORKS, new=CRASHES, command="sh bench.sh"):
            inner = "#!/bin/sh\nsh w\necho done\n"
            repo.write({"bench.sh": f"{script}\ncat value\n", "tools/inner": inner})
            for name in ("bench.sh", "tools/inner"):
                (repo.root / name).chmod(0o755)
            return check(repo, command, old, new, ending="")

        return run

    @pytest.mark.parametrize(
        ("script", "command"),
        [
            ("sh w", "sh bench.sh"),
            ("#!/bin/sh\n# A comment.\nsh w 2>/dev/null", "./bench.sh"),
            ("#!/usr/bin/env bash\nset -u; run() { sh w; :; }; run", "cd . && {root}/bench.sh"),
            ("set -e\nsh w | cat | cat", "bash bench.sh"),
            ("sh w & wait", "sh bench.sh"),
            ('set -e\n"$(dirname "$0")/tools/inner"', "sh bench.sh"),
        ],
    )
    def test_a_crash_of_the_candidate_fails(self, scripted, script, command):
        outcome = scripted(script, command=command)
        assert (outcome.status, outcome.verdicts) == (2, {"a": "failed"})
        assert "`sh w" in outcome.stdout

    @pytest.mark.parametrize(
        ("script", "new"), [("[ -e w ]; sh w test", "exit 1"), ("sh w", "no-such-program")]
    )
    def test_whatever_its_status(self, scripted, script, new):
        assert scripted(script, new=new).verdicts == {"a": "failed"}

    @pytest.mark.parametrize(
        "script",
        [
            "sh w || true",
            "if sh w; then :; fi",
            "grep -q nothing w; n=$(cat w | grep -c nothing)",
            "set -eu; yes | head -n 1",
            "sleep 9 & kill -9 $!; wait",
        ],
    )
    def test_a_failure_that_is_meant_is_none(self, scripted, script):
        outcome = scripted(script)
        assert (outcome.status, outcome.doubted) == (0, False), outcome.text

    def test_one_on_both_sides_is_said(self, scripted):
        outcome = scripted("sh w", old=CRASHES)
        assert (outcome.status, outcome.doubted) == (0, True)

    def test_only_one_run_a_side_sees_another_script_than_the_users(self, scripted, repo, tmp_path):
        (sizes := tmp_path / "sizes").touch()
        outcome = scripted(f"wc -c <bench.sh >>{sizes}", command="sh bench.sh; sh bench.sh")
        own = str((repo.root / "bench.sh").stat().st_size)
        assert outcome.status == 0
        assert sum(size != own for size in sizes.read_text().split()) == 4


class TestWhatABuildStarts:
    """The server takes an address that only one process can hold."""

    @pytest.fixture
    def built(self, repo, tmp_path):
        def run(build, server, command="cat value"):
            entry = {"command": command, "format": "number", "deterministic": True}
            config = {"build": build, "env": {"AT": f"{tmp_path}/at"}, "benchmarks": {"a": entry}}
            repo.commit({"perfwatch.yml": json.dumps(config), "server": server, "value": "1"})
            repo.write({"other": ""})
            return repo.check()

        return run

    def test_it_dies_during_the_build(self, built):
        build = "sh server & while kill -0 $! && ! [ -e up ]; do sleep 0.02; done"
        outcome = built(build, "mkdir $AT || exit 3; touch up; exec sleep 60")
        assert (outcome.status, "On the candidate, `sh server`" in outcome.stderr) == (2, True)

    @pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
    def test_it_dies_later(self, built):
        server = "until [ -e go ]; do sleep 0.02; done; mkdir $AT || exit 3; exec sleep 60"
        outcome = built("sh -c 'sh server &'", server, "touch go; sleep 0.5; cat value")
        assert (outcome.status, "ended with status 3" in outcome.stderr) == (2, True)

    def test_it_dies_on_both_sides(self, built):
        outcome = built("sh server & wait", "exit 3")
        assert (outcome.status, "may not have done its work" in outcome.stdout) == (0, True)

    def test_one_that_lives_is_left_running(self, built):
        outcome = built("sh server & echo $! >pid", "exec sleep 60", "kill -0 $(cat pid); echo 1")
        assert outcome.stdout.startswith("perfwatch passed")
