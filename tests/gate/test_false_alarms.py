"""Promise 1, held by the real loop. Each test fails when the safeguard that it names is taken out.

The noise is far above the threshold, so that "the estimate is beyond T" protects nothing and only
alpha does. Alpha is large, so that a few seeded checks can tell.
"""

from dataclasses import replace

import pytest

from perfwatch.gate.paired.evidence import look_scores
from perfwatch.gate.schedule import LOOKS, Allowance
from perfwatch.model.metric import Kind
from perfwatch.model.result import Look, Threshold
from tests.support.replay import World, allowed
from tests.support.short_budget import is_regressed

FINE = {"threshold": Threshold(amount=0.001), "cost": 1}
HALF = 1.0005


def assert_holds(build, budget, trials=40, alpha=0.1):
    """`build` gives the subjects of a check."""
    outcomes = (world.check(build(world), budget, alpha) for world in map(World, range(trials)))
    assert sum(map(is_regressed, outcomes)) <= allowed(trials, alpha)


def one_process(world, cases, luck=0.0, own=0.05, size=1, **source):
    def harness(draw):
        shared = world.random.lognormal(0, luck, 2) * [size, size * HALF]
        return (shared * world.random.lognormal(0, own, (cases, 2))).tolist()

    return [world.subject([harness], source={**FINE, "cases_per_job": cases, **source})]


@pytest.mark.parametrize("alpha", [0.05, 1e-6])
@pytest.mark.parametrize("fewest", [6, 30, 150])
def test_the_levels_of_a_test_add_up_to_no_more_than_its_alpha(alpha, fewest):
    allowance, spent = Allowance.of(alpha, fewest), 0
    for look in (0, *LOOKS[:-1]):
        levels, end = allowance.at(look), allowance.at_end(look, look)
        spent += max(levels.proven, 0) + (levels.timing_mean if look >= 100 else 0)
        assert spent + end.proven + end.timing_mean + end.slow_runs <= alpha


@pytest.mark.parametrize("alpha", [0.01, 1e-4, 1e-7])
def test_a_look_that_cannot_reject_holds_no_alpha(alpha):
    levels = {look: Allowance.of(alpha, LOOKS[0]).proven_at(look) for look in LOOKS}
    assert all(level < 0 or 0.5**look <= level for look, level in levels.items())
    assert sum(level for level in levels.values() if level > 0) == pytest.approx(0.8 * alpha)


def test_alpha_is_split_over_the_looks():
    def suite(world):
        return [world.subject([world.recorded("alternate", HALF)], source=FINE)]

    assert_holds(suite, budget=170, trials=100)


@pytest.mark.slow
def test_alpha_is_split_over_the_benchmarks():
    def suite(world):
        return [world.subject([world.normal(HALF)], f"b{n}", source=FINE) for n in range(50)]

    assert_holds(suite, budget=50 * 8, trials=12, alpha=0.2)


def test_alpha_is_split_over_the_cases():
    assert_holds(lambda world: one_process(world, 60), budget=7, trials=20)


def test_alpha_is_split_over_the_shards():
    def is_any_red(world):
        shards = (
            world.subject([world.normal(HALF)], source=FINE, alpha_share=1 / 25) for _ in range(25)
        )
        return any(is_regressed(world.check([shard], 7, alpha=0.1)) for shard in shards)

    assert sum(map(is_any_red, map(World, range(20)))) <= allowed(20, 0.1)


def test_cases_that_share_a_process_flip_together():
    assert_holds(lambda world: one_process(world, 20, luck=0.15, own=0.01), budget=7, alpha=0.05)


@pytest.mark.slow
def test_cases_that_share_an_import_flip_together():
    def suite(world):
        return [world.suite([world.normal(HALF, 0.01)] * 20, start=0, luck=0.15, **FINE)]

    assert_holds(suite, budget=20 * 6, alpha=0.05)


@pytest.mark.slow
def test_counts_that_share_a_process_count_once():
    def suite(world):
        return one_process(world, 20, luck=0.3, own=0.01, size=1000, kind=Kind.COUNT)

    assert_holds(suite, budget=8, alpha=0.05)


def test_counts_that_share_an_import_count_once():
    def suite(world):
        samplers = [world.normal(HALF, 0.01)] * 20
        return [world.suite(samplers, start=0, luck=0.3, kind=Kind.COUNT, **FINE)]

    assert_holds(suite, budget=20 * 8, alpha=0.05)


def test_slow_runs_on_one_side_by_luck_prove_nothing():
    def suite(world):
        def spiky(draw):
            return tuple(
                world.random.lognormal(0, 0.01, 2) * world.random.choice([1, 1, 1, 1, 3], 2)
            )

        return [world.subject([spiky] * 10, source={"cost": 1})]

    assert_holds(suite, budget=10 * 40, trials=10)


def test_coarse_values_that_agree_by_luck_prove_nothing():
    def suite(world):
        def harness(draw):
            return world.random.integers(10, 12, (100, 2)).tolist()

        return [world.subject([harness], source={"cost": 1, "cases_per_job": 100})]

    assert_holds(suite, budget=8, trials=10, alpha=0.01)


def test_withdrawn_pairs_give_no_second_try():
    def suite(world):
        subject = world.subject([world.normal(HALF)], source=FINE)
        take = subject.source.take

        def withdrawing(orders):
            # After each look, as long as a first look's worth of pairs would have been enough.
            for batch in take(orders):
                yield replace(batch, discard_earlier=len(batch.pairs) == 1 and world.now > 6)

        subject.source.take = withdrawing
        return [subject]

    assert_holds(suite, budget=600, trials=20, alpha=0.2)


@pytest.mark.slow
@pytest.mark.parametrize(("cases", "variation"), [(1, 0.3), (1, 1.5), (20, 0.3), (50, 1.0)])
def test_skewed_counts(cases, variation):
    def suite(world):
        samplers = [world.counts(HALF, variation)] * cases
        return [world.subject(samplers, source={**FINE, "kind": Kind.COUNT})]

    assert_holds(suite, budget=1100, trials=100 if cases == 1 else 25)


@pytest.mark.parametrize("name", ["shared-core", "alternate", "gzip-alternate"])
def test_the_last_look_on_recorded_noise(name):
    def suite(world):
        return [world.subject([world.recorded(name, HALF)], source=FINE)]

    assert_holds(suite, budget=9, trials=200, alpha=0.02)


def test_restarting_a_case_does_not_change_what_its_earlier_pairs_scored():
    differences = World(0).random.normal(0, 1, 12)
    restarted = look_scores([(differences, [Look(pairs=6)])], 0)
    assert list(restarted[:6]) == list(look_scores([(differences[:6], [])], 0))
