"""No output costs the user another."""

import os

import pytest

from perfwatch.report.marks import REPORT_MARK
from perfwatch.report.resultfile import dump_result
from perfwatch.workflows.shared.own_outputs import is_output
from tests.support.forge_results import FAILING, PASSING, benchmark, result
from tests.support.repos import perfwatch


def report(folder, *flags, of=FAILING):
    (folder / "in.json").write_text(dump_result(of))
    return perfwatch("report", "in.json", *flags, cwd=folder)


@pytest.mark.parametrize("other", ["out", "./sub/../out", "link"])
def test_two_outputs_cannot_share_a_file(tmp_path, other):
    (tmp_path / "link").symlink_to("out")
    outcome = report(tmp_path, "--json", "out", "--markdown", other)
    assert (outcome.status, "Give each its own" in outcome.stderr) == (2, True)
    assert not (tmp_path / "out").exists()


def test_they_can_share_a_stream(tmp_path):
    assert report(tmp_path, "--json", os.devnull, "--markdown", os.devnull).status == 1


def test_a_report_does_not_overwrite_its_template(tmp_path):
    (tmp_path / "own").write_text("{{ report.headline }}")
    assert report(tmp_path, "--template", "own", "--markdown", "own").status == 2
    assert (tmp_path / "own").read_text() == "{{ report.headline }}"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_file_that_cannot_be_written_loses_no_other(tmp_path):
    outcome = report(tmp_path, "--json", "/dev/full", "--markdown", "out.md")
    assert (outcome.status, "Cannot write /dev/full" in outcome.stderr) == (2, True)
    assert "1 regressed" in outcome.stdout
    assert "1 regressed" in (tmp_path / "out.md").read_text()


@pytest.mark.parametrize("of", [FAILING, PASSING, result(benchmark("a", "inconclusive"))])
def test_every_output_is_known_as_one_later(tmp_path, of):
    outcome = report(tmp_path, "--json", "a", "--markdown", "b", "--html", "c", of=of)
    (tmp_path / "d").write_text(outcome.stdout)
    (tmp_path / "e").write_text("perfwatch check main\necho done\n")
    (tmp_path / "f").write_text('{"format_version": 1, "passed": true, "notes": []}')
    (tmp_path / "g").write_text(f"# Notes\n\nEach report holds\n{REPORT_MARK}\n")
    assert [name for name in "abcdefg" if is_output(tmp_path / name, ())] == list("abcd")


def test_so_is_a_log_of_progress(repo, tmp_path):
    entry = "{command: cat size, format: number, deterministic: true}"
    repo.commit({"perfwatch.yml": f"benchmarks: {{a: {entry}}}", "size": "1"})
    (tmp_path / "log").write_text(repo.check("HEAD", "HEAD").stderr)
    assert is_output(tmp_path / "log", ())
