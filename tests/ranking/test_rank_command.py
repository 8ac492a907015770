import json
import re
from pathlib import Path

import cmarkgfm
import pytest

from perfwatch.cli.main import run
from perfwatch.model.result import BenchmarkResult, CaseResult, Result, Side
from perfwatch.report.resultfile import dump_result
from perfwatch.stats import rank_sum_join


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def runs_from(start, count=10):
    return [start + i / 100 for i in range(count)]


def write_table(starts, count=10, name="runs.csv"):
    rows = [
        f"f{problem},{algorithm},{value}"
        for problem in range(6)
        for algorithm, start in starts.items()
        for value in runs_from(start, count)
    ]
    Path(name).write_text("\n".join(["problem,algorithm,value", *rows]))


def write_result(name, candidate, start, unit="s"):
    shared = {"metric": "time", "unit": unit, "mode": "alternate", "verdict": "unchanged"}
    sides = {"baseline": runs_from(5), "candidate": runs_from(start)}
    cases = [
        CaseResult(name="parse", better="lower", **shared, **sides),
        CaseResult(name="rate", better="higher", **shared, **sides),
        CaseResult(name="added", better="lower", candidate=[1], **shared),
        CaseResult(name="crash", better="lower", **shared | {"verdict": "failed"}, **sides),
    ]
    benchmark = BenchmarkResult(name="all", verdict="unchanged", cases=cases)
    result = Result(baseline=Side(commit="a" * 40), candidate=candidate, benchmarks=[benchmark])
    Path(name).write_text(dump_result(result))


def rank(*arguments):
    assert run(["rank", *arguments, "--json", "out.json", "--markdown", "out.md"]) == 0
    return json.loads(Path("out.json").read_text())


def test_a_table_is_ranked_and_tested_over_its_problems(capsys):
    write_table({"slow": 3, "fast": 1, "mid": 2})
    written = rank("runs.csv")
    assert written["problems"][0]["ranks"] == {"fast": 1, "mid": 2, "slow": 3}
    assert written["omnibus"]["statistic"] == 12
    assert written["posthoc"]["control"] == "fast"
    assert "The algorithms differ" in capsys.readouterr().out
    assert rank("runs.csv", "--better", "higher")["mean_ranks"]["slow"] == 1


def test_several_epsilons_show_how_the_ranking_moves(capsys):
    write_table({"a": 1, "b": 2, "c": 3})
    sweep = rank("runs.csv", "--epsilon", "1.5", "--epsilon", "5")["sweep"]
    assert [each["mean_ranks"]["a"] for each in sweep] == [1, 2]
    for report in (capsys.readouterr().out, Path("out.md").read_text()):
        assert "as epsilon moves" in report
        assert "fell back to means on 6 problems" in report


def test_two_algorithms_from_two_tables_get_the_joiner_and_a_warning_of_few_runs(capsys):
    write_table({"a": 1}, 3, "a.csv")
    write_table({"b": 2}, 3, "b.csv")
    joined = rank_sum_join([(runs_from(1, 3), runs_from(2, 3))] * 6).pvalue
    assert rank("a.csv", "b.csv")["joined_pvalue"] == joined
    printed = capsys.readouterr().out
    assert f"p = {joined:.3g}" in printed
    assert "Too few runs to prove a difference, which takes 4" in printed


def test_result_files_rank_their_versions_in_each_cases_direction():
    tree = Side(commit="a" * 40, dirty=True)
    write_result("one.json", tree, 1)
    write_result("two.json", tree, 9)
    written = rank("one.json", "two.json")
    parse, rate = written["problems"]
    assert parse["ranks"] == {"candidate of one.json": 1, "a" * 10: 2, "candidate of two.json": 3}
    assert rate["ranks"]["candidate of two.json"] == 1
    assert parse["runs"]["a" * 10] == 10
    assert any(note.endswith("added (time), crash (time)") for note in written["notes"])


def test_names_stay_text(capsys):
    write_table({"<img src=x>|@me": 1, "[bold]##[error]": 2, "`*c*": 3})
    rank("runs.csv", "--method", "crs4eas")
    page = cmarkgfm.github_flavored_markdown_to_html(Path("out.md").read_text())
    assert "<code>&lt;img src=x&gt;|@me</code>" in page
    assert not re.search("<img|<em>|@me", re.sub("<code>.*?</code>", "", page))
    printed = capsys.readouterr().out
    assert "[bold]" in printed
    assert "##[" not in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("runs.csv runs.csv", "named twice"),
        ("runs.csv --json runs.csv", "would be lost"),
        ("runs.csv --epsilon 0,5", "decimal point"),
        ("runs.csv --epsilon nan", "epsilon must be finite"),
        ("runs.csv more.csv --epsilon 1", "--allow-unequal-runs"),
        ("more.csv", "not 1"),
        ("runs.csv one.json", "Give one kind"),
        ("one.json bytes.json", "files of one config"),
        ("one.json --better lower", "Leave out --better"),
    ],
)
def test_bad_input_exits_2_with_its_cause(capsys, arguments, message):
    write_table({"a": 1, "b": 2})
    write_table({"c": 1}, 3, "more.csv")
    write_result("one.json", Side(commit="b" * 40), 1)
    write_result("bytes.json", Side(commit="c" * 40), 1, unit="B")
    assert run(["rank", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
