"""A budget that is worth a few pairs a case. `benchmarks/short_budgets.py` runs more checks."""

import re
from collections import Counter
from itertools import chain, repeat

import pytest

from perfwatch.model.metric import Kind
from perfwatch.units import parse_duration
from tests.support.replay import World, allowed
from tests.support.short_budget import LAYOUTS, Cell, exit_status, grid, is_regressed, short_check


@pytest.mark.slow
def test_over_all_noises_sizes_and_budgets_no_check_misleads():
    unchanged, doubled, ample_unchanged, ample_doubled = (Counter() for _ in range(4))
    for cell, without, with_one in grid({1: 30, 20: 6, 200: 1}):
        unchanged += without
        doubled += with_one
        if (cell.noise, cell.pairs) == ("shared-core", 30):
            ample_unchanged += without
            ample_doubled += with_one
    assert unchanged[1] <= 0.01 * unchanged.total()
    assert doubled[0] <= 0.01 * doubled.total()
    assert ample_unchanged[0] >= 0.95 * ample_unchanged.total() > 0
    assert ample_doubled[1] >= 0.95 * ample_doubled.total() > 0


@pytest.mark.parametrize("layout", LAYOUTS)
def test_four_pairs_do_not_pass_a_doubled_case(layout):
    cell = Cell(layout, "alternate", 20, 4)
    assert 0 not in {exit_status(short_check(seed, cell, 2)) for seed in range(5)}


def test_four_like_pairs_of_two_humped_noise_prove_nothing():
    cell = Cell("one process", "two-humped", 200, 4)
    assert sum(is_regressed(short_check(seed, cell)) for seed in range(8)) <= allowed(8, 0.01)


@pytest.mark.parametrize(("pairs", "status"), [(2, 2), (4, 2), (6, 0)])
def test_a_lone_quiet_case_passes_once_it_is_cleared(pairs, status):
    assert exit_status(short_check(0, Cell("one process", 0.001, 1, pairs))) == status


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("cases", "pairs"), [(1, 3), (20, 2)])
@pytest.mark.parametrize(("factor", "status"), [(1, 0), (2, 1)])
def test_the_budget_that_is_advised_does(layout, cases, pairs, factor, status):
    cell = Cell(layout, 0.01, cases, pairs)
    (error,) = short_check(0, cell, factor).errors
    had, advised = re.search("of (.+) is too short.+at least (.+), or", error).groups()
    longer = cell._replace(pairs=pairs * parse_duration(advised) / parse_duration(had))
    assert exit_status(short_check(1, longer, factor)) == status


@pytest.mark.parametrize("layout", LAYOUTS[1:])
def test_the_last_of_the_budget_goes_to_the_case_that_looks_worst(layout):
    outcome = short_check(0, Cell(layout, 0.05, 100, 4), 1.3)
    cases = [case for each in outcome.benchmarks for case in each.cases]
    assert [case for case in cases if case.verdict == "regressed"] == cases[-1:]


def test_a_plain_slowdown_is_proven_before_the_last_cases_are_seen():
    assert is_regressed(short_check(0, Cell("own benchmarks", 0.05, 240, 1.6), 4, 4))


@pytest.mark.parametrize("layout", ["own processes", "one import"])
def test_open_cases_may_pass_once_the_worst_looking_have_had_their_pairs(layout):
    outcome = short_check(0, Cell(layout, 0.03, 100, 4))
    pairs = [len(case.baseline) for case in outcome.benchmarks[0].cases]
    assert min(pairs) < 6 <= max(pairs)
    assert (outcome.benchmarks[0].verdict, exit_status(outcome)) == ("inconclusive", 0)


@pytest.mark.parametrize("pairs", [16, 22])
def test_pairs_are_too_few_if_one_outlier_would_spoil_the_proof(pairs):
    world = World(0)
    slower = chain([1.3, 1.3, 0.2], repeat(1.3))

    def harness(draw):
        return [(1, next(slower))] + [(1, each) for each in world.random.lognormal(0, 0.01, 99)]

    source = {"cost": 1, "cases_per_job": 100}
    (error,) = world.check([world.subject([harness], source=source)], budget=pairs).errors
    assert f"is too short: bench[0]0 got {pairs} runs a side" in error


def test_a_doubled_count_among_many_does_not_pass_for_want_of_pairs():
    world = World(0)
    samplers = [world.counts(variation=0.05)] * 49 + [world.counts(2, 0.05)]
    subject = world.subject(samplers, source={"kind": Kind.COUNT, "cost": 1})
    (error,) = world.check([subject], budget=50 * 6).errors
    assert "bench[49]0 got 6 runs a side" in error


def test_one_slow_job_does_not_hold_up_the_quick_ones():
    world = World(0)

    def slow(draw):
        world.now += 10
        return 1, 1

    *quick, _ = world.judge([world.normal(1, 0.08)] * 5 + [slow], 58, source={"cost": 0.01}).cases
    assert {case.verdict for case in quick} == {"unchanged"}
    assert max(len(case.baseline) for case in quick) > 6
