"""Against DSCTool's recorded answers and Demšar's Table 6, which belong to others."""

import csv
import json
from pathlib import Path

import pytest

from perfwatch.stats import compare_with_control, omnibus_test, rank_algorithms

SHARED = Path(__file__).resolve().parents[3] / "shared" / "ranking"
pytestmark = pytest.mark.skipif(not SHARED.is_dir(), reason="needs ../shared/ranking")


def load(name):
    return json.loads((SHARED / name).read_text())


def runs_of(suite):
    problems = {}
    for algorithm in load(f"{suite}/rank_request.json")["data"]:
        for problem in algorithm["problems"]:
            problems.setdefault(problem["name"], {})[algorithm["algorithm"]] = problem["data"]
    return problems


@pytest.mark.parametrize(
    ("suite", "problems", "by_means"),
    [("cec2020-d5", 10, 4), ("cec2022-d20", 12, 5), ("cec2017-d10", 29, 5)],
)
def test_recorded_rankings_and_friedman_tests_are_reproduced(suite, problems, by_means):
    ranking = rank_algorithms(runs_of(suite), test="ad")
    recorded = {
        row["problem"]: {each["algorithm"]: each["rank"] for each in row["result"]}
        for row in load(f"{suite}/rank_response.json")["result"]["ranked_matrix"]
    }
    assert len(recorded) == problems
    assert {problem.name: problem.ranks for problem in ranking.problems} == recorded
    assert sum(problem.basis == "means" for problem in ranking.problems) == by_means
    omnibus = load(f"{suite}/omnibus_all_response.json")["result"]
    assert ranking.omnibus.statistic == pytest.approx(omnibus["t"])
    assert ranking.omnibus.pvalue == pytest.approx(omnibus["p_value"])


def test_recorded_posthoc_answers_are_reproduced():
    ranking = rank_algorithms(
        runs_of("cec2020-d5"), test="ad", control="NLSHADE-RSP", one_sided=True
    )
    recorded = load("cec2020-d5/posthoc_all_response.json")["result"]
    for field, column in zip(("z", "pvalue", "holm", "hochberg"), recorded, strict=True):
        ours = {each.algorithm: getattr(each, field) for each in ranking.posthoc.comparisons}
        assert ours == pytest.approx(
            {each["algorithm"]: each["value"] for each in column["algorithms"]}
        )


def test_pdsc_and_crs4eas_agree_with_a_second_implementation():
    other, runs = load("computed_not_published.json"), runs_of("cec2022-d20")
    for expected in other["sequential_pdsc"]:
        ranking = rank_algorithms(runs, test="ad", epsilon=expected["epsilon"])
        for ours, theirs in zip(ranking.problems, expected["problems"], strict=True):
            assert [ours.ranks[name] for name in other["algorithms"]] == theirs["ranks"]
            assert (ours.basis == "tests") == theirs["transitive"]
    ratings = rank_algorithms(runs, method="crs4eas").ratings
    for player in other["crs4eas"]["players"]:
        assert ratings[player["algorithm"]].rating == pytest.approx(player["rating"], abs=1e-3)
        assert ratings[player["algorithm"]].deviation == 50


def test_demsars_table_is_reproduced():
    ranks = [
        {key[5:]: float(value) for key, value in row.items() if key.startswith("rank_")}
        for row in csv.DictReader((SHARED / "demsar2006_table6.csv").read_text().splitlines())
    ]
    for test, expected in (("friedman", (9.2786, 0.0258)), ("iman-davenport", (3.6863, 0.0198))):
        found = omnibus_test(ranks, test=test)
        assert (found.statistic, found.pvalue) == pytest.approx(expected, abs=1e-4)
    found = compare_with_control(ranks, "C4.5").comparisons
    assert [each.z for each in found] == pytest.approx([2.415, 2.342, 0.512], abs=1e-3)
    assert [each.holm for each in found] == pytest.approx([0.0472, 0.0472, 0.6084], abs=1e-4)
    assert [each.hochberg for each in found] == pytest.approx([0.0383, 0.0383, 0.6084], abs=1e-4)
