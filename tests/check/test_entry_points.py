import json
import subprocess
import sys

import pytest

import perfwatch
from tests.support.repos import perfwatch as command_line


@pytest.mark.slow
def test_the_demo_measures_all_three_benchmarks(tmp_path):
    """With a wide threshold, since a busy machine may not settle a narrow one in time."""
    flags = ("--threshold", "50%", "--budget", "10m", "--json", "out.json", "--markdown", "out.md")
    outcome = command_line("demo", *flags, cwd=tmp_path)
    benchmarks = json.loads((tmp_path / "out.json").read_text())["benchmarks"]
    assert outcome.status == 0
    assert [each["name"] for each in benchmarks] == ["count-words", "sieve", "search"]
    assert all(len(case["candidate"]) >= 6 for each in benchmarks for case in each["cases"])
    assert benchmarks[2]["verdict"] == "improved"
    assert outcome.stdout.splitlines()[0] in (tmp_path / "out.md").read_text().splitlines()[0]


@pytest.fixture
def sizes(repo):
    entry = "{command: 'cat {name}', params: {name: [a, b]}, format: number, deterministic: true}"
    repo.commit({"perfwatch.yml": f"benchmarks:\n  size: {entry}", "a": "1", "b": "1"})
    repo.commit({"b": "2"})
    return repo


@pytest.mark.slow
def test_check_from_python_returns_records(sizes):
    result = perfwatch.check("HEAD~1", repo=sizes.root, seed=3)
    assert isinstance(result, perfwatch.Result)
    assert (result.passed, result.exit_status) == (False, 1)
    assert [case.change.estimate for case in result.benchmarks[0].cases] == [0, 1]
    assert perfwatch.check("HEAD~1", repo=sizes.root, only="size[name=a]").passed


@pytest.mark.slow
def test_the_report_ends_with_a_command_that_repeats_it(sizes):
    first = sizes.check("HEAD~1", "--only", "*=b]", "--threshold", "10%")
    again = f"{sys.executable} -m {first.result['reproduce']} --json ../again.json"
    assert subprocess.run(again, shell=True, cwd=sizes.root, capture_output=True).returncode == 1
    (case,) = json.loads((sizes.root.parent / "again.json").read_text())["benchmarks"][0]["cases"]
    assert case == first.case


def test_progress_stays_short_in_a_log(sizes):
    assert len(sizes.check("HEAD~1").stderr.splitlines()) <= 5


def test_help_loads_nothing_heavy():
    script = "import sys; from perfwatch.cli.main import run; run(['--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "check" in loaded.split()
    assert not {"numpy", "scipy", "pydantic", "git", "rich", "jinja2"} & set(loaded.split())
