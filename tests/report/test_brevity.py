"""A stranger sees what got slower, by how much and what to do, and little else."""

import re
import shlex

import pytest

from perfwatch.measure.selection import Selection
from perfwatch.model.nightly import NightComparison, NightResult
from perfwatch.model.result import BenchmarkResult, Change, Look, Threshold
from perfwatch.report.escape import prose
from perfwatch.report.markdown import render_markdown
from perfwatch.report.retest import retest_command
from perfwatch.report.terminal import show_result
from perfwatch.report.view import build_view
from perfwatch.report.wording import describe_elapsed
from perfwatch.units import format_duration
from tests.support.forge_results import BASE, HEAD, MERGE, benchmark, result
from tests.support.repos import perfwatch

METHOD = {
    "mode": "shared-core",
    "clock": "cpu",
    "threshold": Threshold(amount=0.05),
    "looks": [Look(pairs=6, restart="it looked worse")],
}


def many(verdict, count):
    return [benchmark(f"{verdict}-{index}", verdict, **METHOD) for index in range(count)]


@pytest.fixture(params=["terminal", "markdown"])
def in_view(request, capsys):
    def lines(record):
        show_result(record)
        unfolded = re.sub(r"(?s)<details>.*?</details>|<!--.*?-->", "", render_markdown(record))
        text = capsys.readouterr().out if request.param == "terminal" else unfolded
        return list(filter(None, text.splitlines()))

    return lines


def test_a_passing_check_is_two_lines(in_view):
    passing = result(*many("unchanged", 2000), reproduce="perfwatch check")
    assert len(in_view(passing)) == 2
    assert len(render_markdown(passing)) < 1500


def test_a_few_unchanged_cases_are_listed_in_the_terminal_but_folded_in_markdown(capsys):
    passing = result(*many("unchanged", 20))
    show_result(passing)
    assert "unchanged-19" in capsys.readouterr().out
    assert "unchanged-19" in render_markdown(passing).partition("<details>")[2]


def test_the_worst_of_many_regressions_comes_first_and_the_method_not_at_all(in_view):
    worst = benchmark("worst", change=Change(estimate=1.5), **METHOD)
    lines = in_view(result(*many("regressed", 200), worst))
    assert lines[2].replace("`", "") == (
        "worst got 150.0% slower, the worst of 201 regressions. The threshold is 5%."
    )
    # Two more give the trailer, however many cases it is for.
    assert len(lines) < 25 + 2
    assert not re.search("(?i)alpha|shared-core|cpu|p =|looked worse", "\n".join(lines))


def test_verbose_lists_every_case_and_the_method(capsys):
    record = result(*many("regressed", 30), *many("unchanged", 200))
    show_result(record, verbose=True)
    for report in (capsys.readouterr().out, render_markdown(record, verbose=True)):
        assert all(each.name in report for each in record.benchmarks)
        assert "sharing one core" in report


@pytest.mark.parametrize(("estimate", "explained"), [(-0.001, True), (0.014, False)])
def test_a_change_that_disagrees_with_its_columns_is_explained(estimate, explained):
    values = {"baseline": (0.143,), "candidate": (0.145,), "seeds": (1,)}
    row = benchmark("a", "inconclusive", change=Change(estimate=estimate), **values)
    assert ("side by side" in " ".join(build_view(result(row)).advice)) == explained


@pytest.mark.parametrize(("seconds", "said"), [(128, "2m 8s"), (0.2, "1s"), (119.7, "2m")])
def test_the_time_taken_is_not_rounded_to_minutes(seconds, said):
    assert describe_elapsed(seconds) == said


@pytest.mark.parametrize(("seconds", "said"), [(119, "119s"), (128, "3m"), (1304 * 60, "22h")])
def test_a_budget_is_advised_in_a_unit_that_suits_it(seconds, said):
    assert format_duration(seconds) == said


def test_the_metrics_of_a_service_are_explained():
    (said,) = build_view(result(benchmark("api/orders", metric="tail"))).advice
    assert "95% of requests" in said


def test_a_command_in_a_sentence_stays_in_one_piece():
    sentence = "Run `perfwatch nightly --push --accept REASON`, or `--only NAME`."
    assert prose(sentence) == sentence


@pytest.mark.parametrize(
    ("ran", "retest"),
    [
        (f"{MERGE} --only '*' --budget 9s --seed 1", "--budget 9s --only 'a b'"),
        ("--seed 1 -- sh x --seed 2", "-- sh x --seed 2"),
    ],
)
def test_the_command_for_a_fix_names_what_regressed_and_pins_only_the_baseline(ran, retest):
    start = f"cd web && perfwatch check {BASE}"
    record = result(benchmark("a b"), benchmark("c", "unchanged"), reproduce=f"{start} {ran}")
    assert retest_command(record) == f"{start} {retest}"


def test_that_command_is_no_wider_than_the_check_was():
    cases = [each.cases[0] for each in many("regressed", 6)]
    suite = BenchmarkResult(name="s", verdict="regressed", cases=cases)
    for asked, kept in ((" --only s/a", "s/a"), ("", "s")):
        record = result(suite, reproduce=f"perfwatch check {BASE} --merge{asked} --seed 1")
        assert retest_command(record) == f"perfwatch check {BASE} --merge --only {kept}"


def test_that_command_leaves_out_what_a_night_judged_against_another_commit():
    comparisons = [
        NightComparison(benchmark=name, against="anchor", commit=commit, verdict=verdict)
        for name, commit, verdict in (
            ("a", BASE, "regressed"),
            ("b", BASE, "unchanged"),
            ("b", HEAD, "regressed"),
        )
    ]
    record = result(benchmark("a"), benchmark("b"), reproduce=f"perfwatch check {BASE} {MERGE}")
    night = NightResult(**dict(record), comparisons=comparisons)
    assert retest_command(night) == f"perfwatch check {BASE} --only a"


@pytest.mark.parametrize(
    ("ends", "fields", "said"),
    [
        ((0.09, 0.12, 0.15), {}, "12.0% slower (likely between 9.0% and 15.0%)."),
        ((35, 38.268, 41.5), {}, "39.3 times as slow (likely between 36x and 42.5x)."),
        ((-0.3, -0.2, -0.1), {"better": "higher"}, "20.0% worse (likely between 10.0% and 30.0%)."),
        ((0.09, 0.12, None), {}, "12.0% slower (likely at least 9.0%)."),
        ((0.5, 0.5, 0.5), {}, "50.0% slower."),
    ],
)
def test_the_opening_sentence_has_the_likely_range(ends, fields, said):
    change = Change(**dict(zip(("low", "estimate", "high"), ends, strict=True)), level=0.95)
    assert build_view(result(benchmark("a", change=change, **fields))).finding.text == f"got {said}"


def test_a_name_that_repeats_its_folder_is_shown_once_and_selects_its_case(in_view):
    stored, shown = "tests/tests/test_a.py::test_b", "tests/test_a.py::test_b"
    text = "\n".join(in_view(result(benchmark(stored))))
    assert (shown in text, stored in text) == (True, False)
    for selection in (Selection(only=[shown]), Selection(only=[stored])):
        assert selection.takes(stored)
        assert selection.may_take_under("tests/tests/test_a.py::")
        assert not selection.may_take_under("tests/tests/test_c.py::")


def test_that_command_sees_a_fix(repo):
    entry = "{command: 'cat {n}', params: {n: [x, y]}, format: number, deterministic: true}"
    repo.commit({"perfwatch.yml": f"benchmarks: {{a: {entry}}}", "x": "1", "y": "1"})
    repo.commit({"y": "2"})
    rest = repo.check("HEAD~1").stdout.partition("To test a fix: perfwatch")[2]
    words = shlex.split(rest.splitlines()[0])
    repo.write({"y": "1"})
    assert perfwatch(*words, cwd=repo.root).stdout.startswith("perfwatch passed: 1 unchanged\n")
