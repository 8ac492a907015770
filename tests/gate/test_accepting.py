"""A regression that a trailer accepts fails nothing, and hides nothing."""

import math

import pytest

from perfwatch.model.metric import Kind
from perfwatch.model.result import Result, Side, Verdict
from perfwatch.model.sampling import Subject
from perfwatch.model.trailer import parse_trailers
from perfwatch.report.trailers import lines_to_paste
from perfwatch.workflows.shared.trailers import ChangeTrailers
from tests.support.replay import World
from tests.support.whole_suite import Timed, WholeSuite


def accepts(message, benchmark):
    trailers = ChangeTrailers(tuple(parse_trailers(message)))
    return lambda case: trailers.limit(benchmark, case)


def as_result(outcome):
    sides = {"baseline": Side(commit="a" * 40), "candidate": Side(commit="b" * 40)}
    return Result(benchmarks=outcome.benchmarks, errors=outcome.errors, **sides)


def check(tests, message="", seed=1, budget=600):
    world = World(seed)
    subject = Subject("tests", WholeSuite(world, tests), accepts=accepts(message, "tests"))
    return as_result(world.check([subject], budget))


def suite(*changed, count=30):
    return [*changed, *(Timed() for _ in range(count - len(changed)))]


def test_the_other_cases_are_settled_as_if_nothing_had_regressed():
    # So large that it would make the suite regress as a whole, and end the runs of the noisy case.
    tests = suite(Timed(factor=20), Timed(factor=1.02, spread=0.1))
    assert check(tests).tally.unsettled
    result = check(tests, "Perfwatch-Accept: tests/test_0")
    assert (result.exit_status, result.tally.unsettled) == (0, 0)
    assert [case.name for case in result.each_case() if case.accepted] == ["tests/test_0"]


def test_a_smaller_regression_beside_it_is_still_proven():
    tests = suite(Timed(factor=20), Timed(factor=1.15, spread=0.15))
    result = check(tests, "Perfwatch-Accept: tests/test_0")
    assert result.exit_status == 1
    assert result.benchmarks[0].cases[1].verdict is Verdict.REGRESSED


def test_so_is_one_that_the_same_pattern_matches_and_that_is_beyond_its_size():
    tests = [Timed(factor=1.2) for _ in range(29)] + [Timed(factor=1.8, spread=0.5)]
    assert check(tests, "Perfwatch-Accept: tests +30%").exit_status == 1
    wide = check(tests[:-1], "Perfwatch-Accept: tests +30%")
    assert (wide.exit_status, wide.tally.unsettled) == (0, 0)


def test_losses_under_the_floor_add_up_beyond_the_size():
    tests = [Timed(seconds=20e-6, factor=1.6) for _ in range(30)]
    assert check(tests, "Perfwatch-Accept: tests +30%").exit_status == 1
    assert check(tests, "Perfwatch-Accept: tests +70%").exit_status == 0


def test_it_does_not_make_up_for_a_short_budget():
    world = World(1)
    subject = world.subject(
        [world.normal(2, 0.01), world.normal(1, 1.5)],
        accepts=lambda case: math.inf if case.name == "bench[0]0" else None,
    )
    result = as_result(world.check([subject], budget=5))
    assert result.benchmarks[0].cases[0].accepted
    assert result.benchmarks[0].gate_verdict is Verdict.INCONCLUSIVE
    assert result.exit_status == 2


def test_it_takes_the_pairs_that_a_crash_asks_for_and_stays_flaky():
    world = World(1)
    subject = world.subject([world.normal(2, 0.01)], accepts=lambda case: math.inf)
    (state,) = subject.source.jobs.values()
    state.flaky, state.min_pairs = True, 40
    (benchmark,) = world.check([subject]).benchmarks
    assert len(benchmark.cases[0].seeds) >= 40
    assert benchmark.gate_verdict is Verdict.FLAKY


SLOWDOWNS = {
    "one": suite(Timed(factor=2, spread=0.05)),
    "more than a red check proves": suite(*(Timed(factor=1.3, spread=0.15) for _ in range(14))),
    "only together": [Timed(seconds=20e-6, factor=1.5) for _ in range(30)],
    "one, and the rest together": [Timed(factor=3), *[Timed(seconds=20e-6, factor=1.5)] * 29],
}


@pytest.mark.parametrize("name", SLOWDOWNS)
def test_the_lines_of_a_red_check_turn_the_next_one_green(name):
    red = check(SLOWDOWNS[name])
    assert red.exit_status == 1
    green = check(SLOWDOWNS[name], lines_to_paste(red), seed=2)
    assert (green.exit_status, green.trailers_accept_some) == (0, True)


def test_so_do_those_for_counts_that_are_judged_together():
    def counted(seed, message=""):
        world = World(seed)
        samplers = [world.counts(1.3, variation=0.1) for _ in range(3)]
        terms = {"source": {"kind": Kind.COUNT}, "accepts": accepts(message, "bench")}
        return as_result(world.check([world.subject(samplers, **terms)]))

    assert counted(2, lines_to_paste(counted(1))).exit_status == 0
    assert counted(2, "Perfwatch-Accept: bench +10%").exit_status == 1
