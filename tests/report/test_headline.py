"""The first line claims no more than was measured, and is the same in every report."""

import json

import pytest

from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.result import BenchmarkResult, Change, Look, Shard, Threshold
from perfwatch.report.annotations import annotations
from perfwatch.report.comment import render_within
from perfwatch.report.headline import headline
from perfwatch.report.html.check import render_check
from perfwatch.report.markdown import render_markdown
from perfwatch.report.resultfile import dump_result, parse_result
from perfwatch.report.terminal import show_result
from tests.support.forge_results import PASSING, benchmark, result

FINE = benchmark("fine", "unchanged")
SAME = benchmark("same", "unchanged", method="same-code", change=None, baseline=(), candidate=())


def unsettled(estimate, low=None, high=None, verdict="inconclusive", **fields):
    change = Change(estimate=estimate, low=low, high=high, level=0.95)
    measured = {"seeds": range(6), "looks": [Look(pairs=6)], "threshold": Threshold(amount=0.05)}
    return benchmark("open", verdict, change=change, **measured | fields)


@pytest.mark.parametrize(
    ("benchmarks", "line"),
    [
        ([FINE], " passed: 1 unchanged"),
        ([FINE, benchmark("b", "new")], " passed: 1 unchanged, 1 new (2 cases)"),
        ([FINE, SAME], " passed: 1 unchanged, 1 with the same code and so not timed (2 cases)"),
        ([SAME], " passed: 1 with the same code and so not timed"),
        (
            [FINE, benchmark("b", "removed")],
            ": no regression found; 1 removed, 1 unchanged (2 cases)",
        ),
        (
            [FINE, unsettled(0.02, -0.1, 0.18), unsettled(0, -0.1, 0.07, "flaky")],
            ": no regression found; 2 of 3 cases unsettled (1 flaky, up to +18%), 1 unchanged",
        ),
        (
            [unsettled(0, -0.3, 0.1, better="higher")],
            ": no regression found; 1 of 1 case unsettled (down to -30%)",
        ),
        (
            [unsettled(0.4, seeds=range(4), looks=[])],
            ": no regression proven; 1 of 1 case unsettled "
            "(it looks like +40%, too few runs to tell)",
        ),
        (
            [unsettled(0, -0.1, 0.62), unsettled(1.39, seeds=range(4), looks=[])],
            ": no regression proven; 2 of 2 cases unsettled "
            "(the worst looks like +139%, 1 with too few runs to tell)",
        ),
        (
            [BenchmarkResult(name="s", verdict="regressed", cases=benchmark("a").cases * 4)],
            " failed: 4 regressed (4 cases)",
        ),
        (
            [FINE, BenchmarkResult(name="s", verdict="failed")],
            " could not check: 1 whole benchmark failed, 1 unchanged",
        ),
    ],
    ids=range(11),
)
def test_it_counts_cases_and_says_what_is_open(benchmarks, line):
    assert headline(result(*benchmarks)) == f"perfwatch{line}"


def test_it_says_why_a_regression_passed():
    assert headline(result(benchmark("a"), FINE, accepted="a label")) == (
        "perfwatch passed, since what it found was accepted: 1 regressed, 1 unchanged (2 cases)"
    )


def test_an_empty_shard_does_not_say_that_it_passed():
    empty = result(shard=Shard(index=2, count=2, fingerprint=""))
    assert headline(empty) == "perfwatch shard 2/2: no case fell to this shard"


def test_the_tally_adds_up():
    verdicts = "failed regressed flaky inconclusive changed removed improved unchanged new"
    stored = dump_result(result(SAME, *(benchmark(each, each) for each in verdicts.split())))
    expected = {"cases": 10, "settled": 4, "same_code": 1, "unsettled": 2, "not_compared": 3}
    assert json.loads(stored)["tally"] == expected


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        (CaveatKind.DEPENDENCIES_NOT_MEASURED, "a dependency change was not measured"),
        (CaveatKind.GUARD_OFF, "not checked that each side ran its own code"),
        (CaveatKind.WORK_IN_DOUBT, "may not have done its work"),
    ],
)
def test_a_gap_is_on_the_first_line_of_every_report(kind, said, capsys):
    gapped = parse_result(dump_result(PASSING.with_caveats([Caveat(kind, "Why.")])), "")
    show_result(gapped)
    printed, commands = capsys.readouterr().out, "\n".join(annotations(gapped))
    assert gapped.passed
    for report in (printed, commands, render_markdown(gapped), render_within(gapped, 5000)):
        first, rest = report.split("\n", 1)
        assert (said in first, "passed" in first, "Why." in rest) == (True, False, True)


@pytest.mark.parametrize(
    ("better", "after", "doubted"),
    [("lower", 0.1, True), ("lower", 0, True), ("lower", 0.2, False), ("higher", 10, True)],
)
def test_a_tenfold_gain_gets_a_second_look(better, after, doubted):
    gain = result(benchmark("a", "improved", better=better, candidate=(after,)))
    assert ("second look" in headline(gain)) == doubted
    assert ("Check that the work is still done" in render_markdown(gain)) == doubted


@pytest.mark.parametrize(
    ("way", "estimate", "line"),
    [
        ("slower", 0.5, " passed: 1 slower under the floor, 1 unchanged (2 cases)"),
        ("faster", -0.7, " passed: 1 faster under the floor, 1 unchanged (2 cases)"),
        (
            "slower",
            6,
            ": no regression found above the floor; 1 slower under the floor, 1 unchanged "
            "(2 cases); a case takes at least twice as long",
        ),
    ],
)
def test_every_report_shows_a_change_under_the_floor(way, estimate, line, capsys):
    hidden = benchmark("tiny", "unchanged", under_floor=way, change=Change(estimate=estimate))
    stored = parse_result(dump_result(result(FINE, hidden)), "")
    assert (stored.passed, headline(stored)) == (True, f"perfwatch{line}")
    show_result(stored)
    unfolded = render_markdown(stored).partition("<details>")[0]
    for report in (capsys.readouterr().out, unfolded, render_check(stored)):
        assert f"{way}, under the floor" in report


def test_a_moved_gate_in_a_result_of_the_first_release_reaches_the_first_line():
    stored = json.loads(dump_result(PASSING))
    del stored["caveats"], stored["tally"]
    stored["notices"] = ["This change alters the gate: it drops b."]
    assert headline(parse_result(json.dumps(stored), "")).endswith("edits perfwatch's settings")
