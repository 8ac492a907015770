"""The guide's commands, run as they are written, on projects like those that it describes."""

import json
import subprocess

import pytest

from tests.support.manual import DOCS, ROOT, blocks, commands, configs
from tests.support.repos import perfwatch

pytestmark = pytest.mark.slow

SLEEP = "import time\ntime.sleep({})\n"
# Printed numbers give the same verdicts however busy the machine is.
COUNTED = """
benchmarks:
  parse: {command: cat cost, format: number, deterministic: true}
  steady: {command: cat steady, format: number, deterministic: true}
"""
ASV_SUITE = """
import library

def time_parse():
    library.parse()

def time_huge():
    library.parse()
"""


def run(page, repo):
    """Each command of the page, in order."""
    return [perfwatch(*arguments, cwd=repo.root) for arguments in commands(page)]


def run_unexplained(page, repo):
    """The config that `init` writes would have each red check search for its cause too."""
    quicker = {"check": ["--explain", "false"]}
    return [
        perfwatch(name, *quicker.get(name, ()), *arguments, cwd=repo.root)
        for name, *arguments in commands(page)
    ]


def statuses(outcomes):
    return [each.status for each in outcomes]


def library(seconds):
    return {"library.py": f"import time\n\ndef parse():\n    time.sleep({seconds})\n"}


def release(repo, before, after):
    """v1.2 is on main, and v1.3 on the branch that is checked out. Returns v1.3."""
    repo.commit(before)
    repo.git("tag", "v1.2")
    repo.git("switch", "--quiet", "--create", "topic")
    commit = repo.commit(after)
    repo.git("tag", "v1.3")
    return commit


@pytest.fixture
def counted(repo):
    files = {"perfwatch.yml": COUNTED, "cost": "100", "steady": "100"}
    repo.culprit = release(repo, files, {"cost": "130"})
    return repo


def test_the_readme(repo):
    suite = {"benchmarks/bench_parse.py": "import library\n\ndef bench_parse(): library.parse()"}
    command = {"bench/run.py": "exec(open('library.py').read())\nparse()"}
    release(repo, suite | command | library(0.001), library(0.05))
    outcomes = run_unexplained(ROOT / "README.md", repo)
    assert statuses(outcomes) == [0, 1, 1], [each.text for each in outcomes]


def test_a_first_check(repo):
    (config,) = configs(DOCS / "start.md")
    before = {
        "perfwatch.yml": config,
        ".gitignore": "build\n",
        "Makefile": "release:\n\tmkdir build\n\tcp parser build/\n",
        "parser": "#!/bin/sh\nsleep 0.01\n",
        "bench/run.py": SLEEP.format(0.01),
    }
    release(repo, before, {"parser": "#!/bin/sh\nsleep 0.03\n", "bench/run.py": SLEEP.format(0.05)})
    *checks, calibrate = commands(DOCS / "start.md")
    for arguments in checks:
        outcome = perfwatch(*arguments, cwd=repo.root)
        assert outcome.status == 1, outcome.text
    assert "4 cases" in outcome.stdout
    outcome = perfwatch(*calibrate, cwd=repo.root)
    assert outcome.status == 0, outcome.text
    assert {"Use", "Detects"} <= set(outcome.stdout.split())


def test_an_existing_suite(repo):
    results = {
        f"{name}.json": json.dumps([{"name": "parse", "unit": "ms", "value": value}])
        for name, value in (("old", 10), ("new", 20))
    }
    suite = {
        "asv.conf.json": '{"benchmark_dir": "benchmarks"}',
        "benchmarks/__init__.py": "",
        "benchmarks/text.py": ASV_SUITE,
    }
    release(repo, suite | results | library(0.001), library(0.005))
    _, whole, picked, _ = outcomes = run_unexplained(DOCS / "suites.md", repo)
    assert statuses(outcomes) == [0, 1, 1, 1], [each.text for each in outcomes]
    assert ("time_huge" in whole.stdout, "time_huge" in picked.stdout) == (True, False)
    (shown,) = configs(DOCS / "suites.md")
    written = (repo.root / "perfwatch.yml").read_text()
    assert [line for line in shown.splitlines() if line not in written] == []


def test_plain_tests(repo):
    tests = {"tests/test_parse.py": "import library\n\ndef test_parse(): library.parse()"}
    release(repo, tests | library(0.001), library(0.005))
    outcomes = run_unexplained(DOCS / "tests.md", repo)
    assert statuses(outcomes) == [0, 1], [each.text for each in outcomes]
    assert "\ntests/test_parse.py::test_parse got" in outcomes[-1].stdout


def test_finding_the_cause(counted):
    (explained,) = run(DOCS / "explain.md", counted)
    assert explained.status == 1
    assert "cost:1" in explained.stdout


def test_making_code_faster(counted):
    counted.write({"cost": "110"})
    assert statuses(run(DOCS / "faster.md", counted)) == [0]
    assert json.loads((counted.root / "gain.json").read_text())["gain"]["proven"] == ["parse"]


def test_shards(counted):
    *shards, merged = run(DOCS / "ci.md", counted)
    assert sorted(statuses(shards)) == [0, 1]
    assert merged.stdout.startswith("perfwatch failed: 1 regressed, 1 unchanged")


def test_a_red_check(counted):
    pytest.importorskip("plotly")
    explained, _, pictured, bisected = outcomes = run(DOCS / "red-check.md", counted)
    assert statuses(outcomes) == [1, 1, 1, 0]
    assert "cost:1" in explained.stdout
    shown, _ = blocks(DOCS / "red-check.md", "text")
    assert pictured.stdout.splitlines()[0] == shown.splitlines()[0]
    assert (counted.root / "report.html").exists()
    assert counted.culprit[:10] in bisected.stdout


def test_nights(counted, tmp_path):
    pytest.importorskip("plotly")
    origin = tmp_path / "origin.git"
    subprocess.run(["git", "clone", "--quiet", "--bare", counted.root, origin], check=True)
    counted.git("remote", "add", "origin", origin)
    entry = {
        "commit": {"id": counted.culprit},
        "date": 1_700_000_000_000,
        "tool": "customSmallerIsBetter",
        "benches": [{"name": "older", "unit": "ms", "value": 5}],
    }
    counted.write({"data.js": f"window.BENCHMARK_DATA = {json.dumps({'entries': {'a': [entry]}})}"})
    *_, imported = outcomes = run(DOCS / "nightly.md", counted)
    assert statuses(outcomes) == [0, 0, 0, 0], [each.text for each in outcomes]
    assert "a/older" in imported.stdout
    assert "The new parser checks its input" in imported.stdout
    assert counted.git("ls-remote", "origin", "perfwatch-data")
    assert (counted.root / "index.html").exists()


def test_the_check_from_python(counted, monkeypatch, capsys):
    monkeypatch.chdir(counted.root)
    with pytest.raises(SystemExit) as ending:
        exec(blocks(DOCS / "reference/python.md", "python")[0], {})
    assert (ending.value.code, capsys.readouterr().out) == (1, "parse regressed\n")
