"""A suite of tests, whose every round of pairs costs a start however few of them are open."""

import re
from dataclasses import replace
from itertools import chain, repeat

import pytest

from perfwatch.gate.verdicts import UNPROVEN_GAIN
from perfwatch.model.result import Threshold
from perfwatch.model.sampling import Batch, Reading
from perfwatch.units import parse_duration
from tests.support.replay import World
from tests.support.short_budget import exit_status
from tests.support.whole_suite import Timed, WholeSuite


class Scripted(Timed):
    """The candidate's runs take these factors, and then no longer than the baseline's."""

    def __init__(self, *factors):
        super().__init__()
        self._factors = chain(factors, repeat(1))

    def read(self, dice):
        before, after, *_ = super().read(dice)
        return Reading(before, after * next(self._factors))


def checked(tests, lanes=2, **settings):
    suite = WholeSuite(World(0), tests, lanes=lanes)
    return suite, suite.check(**settings).benchmarks[0].cases


def test_a_quiet_suite_of_several_groups_takes_one_order():
    suite, cases = checked([Timed(spread=0.003)] * 401)
    assert suite.takes == [dict.fromkeys(suite.jobs, 6)]
    assert {case.verdict for case in cases} == {"unchanged"}


@pytest.mark.parametrize("lanes", [3, 4])
def test_no_round_leaves_a_lane_empty(lanes):
    suite, cases = checked([Timed(), Timed(spread=0.2)], lanes)
    assert len(suite.takes) > 3
    assert {count % lanes for take in suite.takes for count in take.values()} == {0}
    assert {case.verdict for case in cases} == {"unchanged"}


def test_a_job_that_starts_over_does_not_keep_the_others_waiting():
    suite = WholeSuite(World(0), [Timed(spread=0.003), *[Timed(spread=0.3)] * 3])
    take, first = suite.take, next(iter(suite.jobs))

    def withdrawing(orders):
        yield from take(orders)
        if len(suite.takes) == 1:
            yield Batch(first, discard_earlier=True, seconds=0)

    suite.take = withdrawing
    assert suite.check().benchmarks[0].cases[0].verdict == "unchanged"
    assert suite.takes[1:4] == [dict.fromkeys(suite.jobs, 2)] * 3


def test_a_common_shift_under_the_threshold_holds_no_case_open():
    _, cases = checked([Timed(spread=0.003, factor=1.035)] * 30, lanes=1)
    assert {(case.verdict, len(case.baseline)) for case in cases} == {("unchanged", 6)}


def test_only_the_surest_of_many_gains_get_the_pairs_for_a_proof():
    faster = [Timed(spread=0.003, factor=0.9 - at / 100) for at in range(15)]
    _, cases = checked(faster + [Timed(spread=0.003)] * 85)
    assert {(c.verdict, len(c.baseline), c.notes) for c in cases[:5]} == {
        ("unchanged", 6, (UNPROVEN_GAIN,))
    }
    assert {case.verdict for case in cases[5:15]} == {"improved"}


def test_only_the_worst_of_many_slowdowns_get_the_pairs_for_a_proof():
    _, cases = checked([Timed(spread=0.003, factor=1.2 + at / 50) for at in range(120)])
    assert {case.verdict for case in cases[70:]} == {"regressed"}
    assert max(len(case.baseline) for case in cases[:70]) < len(cases[-1].baseline)


def test_one_stray_pair_does_not_keep_a_slowdown_from_being_named():
    world, factors = World(0), chain([0.7], repeat(1.15))
    result = world.judge([*[world.normal(1.15, 0.001)] * 2, lambda _: Reading(1, next(factors))])
    assert {case.verdict for case in result.cases} == {"regressed"}


def test_one_wild_run_is_put_down_to_chance_and_said():
    _, (wild, _) = checked([Scripted(1, 8), Timed()])
    assert (wild.verdict, len(wild.baseline)) == ("unchanged", 20)
    assert wild.notes == ("the candidate had 1 far slower run in 20, which may be chance",)


def test_it_is_not_if_the_user_looks_for_rare_runs():
    _, (wild, _) = checked([Scripted(1, 8), Timed()], min_pairs=30, budget=40)
    assert (wild.verdict, len(wild.baseline) > 30) == ("inconclusive", True)


def test_slow_runs_that_recur_are_still_proven():
    _, (slow, _) = checked([Scripted(*[1, 4, 1, 1, 1, 1, 1, 1] * 140), Timed()])
    assert slow.verdict == "regressed"


@pytest.mark.parametrize(
    ("tests", "start_s"),
    [([Timed(seconds=0.05)] * 100, 0.5), ([Timed()] * 100 + [Timed(spread=0.12)] * 3, 3)],
    ids=["the tests take the time", "the starts for noisy ones do"],
)
def test_the_advised_budget_does_and_is_not_twice_what_the_check_takes(tests, start_s):
    def run(seconds):
        suite = WholeSuite(world := World(0), tests, start_s)
        return suite.check(seconds), world.now

    (error,) = run(2)[0].errors
    advised = parse_duration(re.search(r"at least (\S+), or", error)[1])
    assert exit_status(run(advised)[0]) == 0
    assert advised <= 2 * run(3600)[1]


def test_a_dear_job_of_its_own_says_nothing_of_what_each_test_costs():
    suite = WholeSuite(World(0), [Timed(seconds=1), *[Timed()] * 300], start_s=0)
    suite.jobs["tests/test_0"].group = "import"
    (error,) = suite.check(1).errors
    assert parse_duration(re.search(r"at least (\S+), or", error)[1]) < 30


def with_slower_import(tests):
    suite = WholeSuite(World(0), [Timed(0.1, factor=1.6), *tests])
    state, margin = suite.jobs["tests/test_0"], Threshold(amount=0.25, margin=0.01)
    state.expected, state.group = [replace(state.expected[0], threshold=margin)], "import"
    return suite


def test_a_slower_import_is_proven_though_the_budget_ends_before_each_test_has_run():
    suite = with_slower_import([Timed(1)] * 100)
    take = suite.take

    def import_first(orders):
        yield from take(orders[:1])
        yield from take(orders[1:]) if orders[1:] else ()

    suite.take = import_first
    outcome = suite.check(budget=100)
    cases = outcome.benchmarks[0].cases
    assert (cases[0].verdict, cases[-1].baseline, outcome.errors) == ("regressed", (), ())


def test_a_slower_import_is_proven_before_noisy_tests_use_up_the_budget():
    suite = with_slower_import([Timed(0.05, spread=0.5)] * 100)
    cases = suite.check(budget=150).benchmarks[0].cases
    assert cases[0].verdict == "regressed"
    takes = [take for take in suite.takes if "tests/test_0" in take]
    assert list(takes[-1]) == ["tests/test_0"]
    assert suite.takes[-1] is not takes[-1]
