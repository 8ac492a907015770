"""Sentences that must agree with the verdict beside them."""

import pytest

from perfwatch.errors import InputError
from perfwatch.model.result import (
    BenchmarkResult,
    CaseResult,
    Change,
    Failure,
    Look,
    Result,
    Side,
    Threshold,
)
from perfwatch.report.markdown import load_template
from perfwatch.report.view import build_view


def case(verdict, **fields):
    usual = {"name": "a", "metric": "value", "unit": "", "better": "lower", "mode": "parallel"}
    return CaseResult(verdict=verdict, threshold=Threshold(amount=0.05), **usual, **fields)


def view(verdict, **fields):
    benchmark = BenchmarkResult(name="b", verdict=verdict, **fields)
    return build_view(Result(baseline=Side(), candidate=Side(), benchmarks=(benchmark,)))


@pytest.mark.parametrize(
    ("estimate", "pvalue", "shown"), [(0.1, 1e-6, 1), (0.1, 0.31, 0), (-0.1, 1e-6, 0)]
)
def test_the_joiner_is_not_credited_with_the_verdict_of_one_case(estimate, pvalue, shown):
    cases, change = (case("regressed"), case("unchanged")), Change(estimate=estimate)
    report = view("regressed", cases=cases, change=change, joined_pvalue=pvalue)
    assert (len(report.joined), len(report.rows)) == (shown, 1)


def test_cases_that_regressed_together_are_not_said_to_prove_nothing():
    cases = (case("inconclusive"), case("inconclusive"))
    report = view("regressed", cases=cases, change=Change(estimate=1.4), joined_pvalue=1e-4)
    assert (report.finding.names, report.finding.text[:16]) == (("b",), "got 140.0% worse")
    (advice,) = report.advice
    assert "got worse together" in advice


@pytest.mark.parametrize(
    ("looks", "min_pairs", "said"),
    [
        ([Look(pairs=6)], 0, "worse than +1.0% is ruled out"),
        ([Look(pairs=6)], 50, "only 6 of the 50 pairs"),
        ([], 0, "too few runs"),
    ],
)
def test_nothing_is_ruled_out_before_there_are_enough_pairs(looks, min_pairs, said):
    change = Change(estimate=0, low=0, high=0.01, level=0.95)
    unsettled = case("inconclusive", change=change, seeds=range(6), looks=looks)
    assert said in view("inconclusive", cases=(unsettled,), min_pairs=min_pairs).ruled_out[0].text


@pytest.mark.parametrize(
    ("kind", "zero", "said"),
    [("ratio", -0.0, "+0.0%"), ("ratio", -1e-4, "+0.0%"), ("difference", -0.0, "+0")],
)
def test_zero_is_not_negative(kind, zero, said):
    level = case("unchanged", change=Change(estimate=zero, kind=kind), baseline=(-0.0,))
    (row,) = view("unchanged", cases=(level,)).quiet_rows
    assert (row.change, row.baseline) == (said, "0")


def test_each_failing_case_is_shown_up_to_a_limit():
    failures = [Failure(side="candidate", case=name, reason="") for name in "aabcde"]
    report = view("failed", failures=[*failures, Failure(side="baseline", case="f", reason="")])
    assert [failure.case for failure in report.failures] == list("abcf")
    assert "2 more failures" in report.warnings[0].text


def test_an_empty_template_is_an_error(tmp_path):
    (tmp_path / "own.j2").write_text("\n")
    with pytest.raises(InputError, match="is empty"):
        load_template(tmp_path / "own.j2")


def test_spaces_after_a_tag_add_no_lines(tmp_path):
    (tmp_path / "own.j2").write_text(
        "{% for row in 'ab' %} \r\n| {{ row }} |\r\n{% endfor %}\t\r\n"
    )
    assert load_template(tmp_path / "own.j2").render() == "| a |\n| b |\n"
