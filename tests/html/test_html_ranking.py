"""The critical-difference plot."""

import csv

import pytest

from perfwatch.report.html.ranking import draw_critical_difference
from perfwatch.workflows.rank import rank
from tests.html.pages import HOSTILE, INJECTED
from tests.support.repos import perfwatch


def table(folder, names, problems):
    """Each algorithm is clearly worse than the one before it, on every problem."""
    with (folder / "runs.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [("problem", "algorithm", "value")]
            + [
                (f"f{problem}", name, 100 * place + run)
                for problem in range(problems)
                for place, name in enumerate(names)
                for run in range(10)
            ]
        )
    return folder / "runs.csv"


def bars(trace):
    return [(round(a), round(b)) for a, b in zip(trace["x"][::3], trace["x"][1::3], strict=True)]


def test_bars_tie_the_algorithms_within_the_critical_difference(browser, tmp_path):
    names, page = HOSTILE[:4], tmp_path / "page.html"
    outcome = perfwatch("rank", table(tmp_path, names, 10), "--method", "crs4eas", "--html", page)
    assert outcome.status == 0
    traces = browser.open(page).traces(1)
    # Nemenyi's q is 2.569 for four algorithms, and 2.569 * sqrt(4 * 5 / 60) = 1.48.
    assert "critical difference, 1.48" in traces
    assert bars(traces["no difference shown"]) == [(1, 2), (2, 3), (3, 4)]
    assert browser.each(".ytick") == [*names, *names]
    assert browser.each(INJECTED) == []


@pytest.mark.parametrize(
    ("names", "problems", "expected"),
    [("abc", 2, [(1, 3)]), ("ab", 8, []), ("ab", 5, [(1, 2)]), ("abc", 1, [])],
)
def test_the_bars_never_contradict_the_test_over_problems(names, problems, expected, tmp_path):
    (ranking,) = rank([table(tmp_path, names, problems)], epsilons=[], better=None).rankings
    (trace,) = (
        each
        for each in draw_critical_difference(ranking).traces
        if each.get("name") == "no difference shown"
    )
    assert bars(trace) == expected


def test_the_page_may_not_overwrite_the_input(tmp_path):
    pytest.importorskip("plotly")
    path = table(tmp_path, "ab", 2)
    assert "would be lost" in perfwatch("rank", path, "--html", path).stderr
