"""A budget that is worth a few pairs a case. `benchmarks/short_budgets.py` runs more checks."""

from collections import Counter

import pytest

from tests.support.replay import World, allowed
from tests.support.short_budget import LAYOUTS, is_red, names_last_case, short_check


def grid():
    yield from ((LAYOUTS[0], 1, pairs, 40) for pairs in (4, 8, 16))
    yield from ((layout, 40, pairs, 8) for layout in LAYOUTS for pairs in (4, 8, 16))
    yield from ((layout, 1000, 4, 1) for layout in LAYOUTS)
    yield "one process", 1000, 8, 1


@pytest.mark.slow
@pytest.mark.parametrize(("layout", "cases", "pairs", "trials"), list(grid()))
def test_unchanged_code_passes_and_a_doubled_case_is_named(layout, cases, pairs, trials):
    def count(holds, factor):
        return sum(holds(short_check(n, layout, cases, pairs, (factor, 1))) for n in range(trials))

    assert count(is_red, 1) <= allowed(trials, 0.01)
    # Where one process runs all cases, no case can have the pairs of another.
    if (layout, pairs) != ("one process", 4):
        assert trials - count(names_last_case, 2) <= allowed(trials, 0.05) * (trials > 1)


@pytest.mark.parametrize("layout", ["own processes", "one import", "own benchmarks"])
def test_the_last_of_the_budget_goes_to_the_case_that_looks_worst(layout):
    outcome = short_check(0, layout, 100, 4, (1.3, 1))
    cases = [case for each in outcome.benchmarks for case in each.cases]
    assert [case for case in cases if case.verdict == "regressed"] == cases[-1:]
    assert not outcome.errors


def test_a_plain_slowdown_is_proven_before_the_last_cases_are_seen():
    outcome = short_check(0, "own benchmarks", 240, 1.6, (4, 4))
    assert any(each.verdict == "regressed" for each in outcome.benchmarks)


@pytest.mark.parametrize("layout", ["own processes", "one import"])
def test_pairs_that_went_to_a_suspect_in_vain_fail_nothing(layout):
    outcome = short_check(0, layout, 40, 4, (1, 1), spread=0.15)
    pairs = [len(case.baseline) for case in outcome.benchmarks[0].cases]
    assert min(pairs) < 4 < max(pairs)
    assert not is_red(outcome)


def test_a_budget_too_short_for_all_still_settles_some_and_says_what_would_do():
    outcome = short_check(0, "own processes", 40, 3, (1, 1), spread=0.01)
    verdicts = Counter(case.verdict for case in outcome.benchmarks[0].cases)
    assert verdicts["unchanged"] >= 15
    (error,) = outcome.errors
    assert f"too few runs for a verdict in {verdicts['inconclusive']} of its 40 cases" in error


def test_fresh_pairs_show_what_one_outlier_hides_among_many_cases():
    world = World(0)
    slower = iter([1.3, 1.3, 0.2, *[1.3] * 13])

    def harness(draw):
        return [(1, next(slower))] + [(1, each) for each in world.random.lognormal(0, 0.01, 99)]

    source = {"cost": 1, "cases_per_job": 100}
    (error,) = world.check([world.subject([harness], source=source)], budget=16).errors
    assert "bench[0]0 is probably worse" in error


def test_a_slowdown_of_all_cases_of_one_process_is_caught_in_few_pairs():
    outcome = short_check(0, "one process", 100, 4, (1.4, 1.4), spread=0.15)
    assert outcome.benchmarks[0].verdict == "regressed"


def test_one_slow_job_does_not_hold_up_the_quick_ones():
    world = World(0)

    def slow(draw):
        world.now += 10
        return 1, 1

    *quick, _ = world.judge([world.normal(1, 0.08)] * 5 + [slow], 58, source={"cost": 0.01}).cases
    assert {case.verdict for case in quick} == {"unchanged"}
    assert max(len(case.baseline) for case in quick) > 6
