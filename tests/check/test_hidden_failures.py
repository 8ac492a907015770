"""A crash that the shell ignores must not read as a speed-up."""

import json

import pytest

WORKS, CRASHES = "echo 1", "exit 3"


def check(repo, command, old, new):
    entry = {"command": f"{command}\ncat value", "format": "number", "deterministic": True}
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
        "sh w | cat & wait",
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
        "sleep 0.1 & wait -n; sleep 9 & kill %%",
        "true & (true & wait); wait",
        'echo "$(yes | head -n 1)" & wait',
    ],
)
def test_one_that_is_meant_is_none(repo, command):
    outcome = check(repo, command, WORKS, CRASHES)
    assert (outcome.status, outcome.verdicts, outcome.doubted) == (0, {"a": "unchanged"}, False), (
        outcome.text
    )
