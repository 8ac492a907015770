"""A count that is the same in every run, through the real loop.

`python -m tests.gate.test_steady` prints how often unchanged code is red.
"""

from dataclasses import replace

import pytest

from perfwatch.gate.forecast.advice import forecast
from perfwatch.model.metric import Kind
from perfwatch.model.result import Policy
from tests.support.replay import World, allowed

STEADY = {"kind": Kind.STEADY, "cost": 1}


def beside_a_timing(world, counts, spread=0.2):
    """One job for each sampler, which gives a noisy time and a count."""
    noisy = world.normal(1, spread)
    samplers = [lambda draw, count=count: [noisy(draw), count(draw)] for count in counts]
    subject = world.subject(samplers, source={"cases_per_job": 2, "cost": 1})
    for state in subject.source.jobs.values():
        state.cases[1] = replace(state.cases[1], metric="queries", unit="", kind=Kind.STEADY)
    return subject


@pytest.mark.parametrize(
    ("values", "verdict", "pairs"),
    [
        ((3, 3), "unchanged", 6),
        ((0, 0), "unchanged", 6),
        ((100, 104), "unchanged", 6),
        ((3, 4), "regressed", 10),
        ((0, 1), "regressed", 10),
        ((4, 3), "improved", 10),
        ((4, 0), "improved", 10),
    ],
)
def test_it_settles_in_a_few_pairs(values, verdict, pairs):
    (case,) = World(0).judge([lambda draw: values], source=STEADY).cases
    assert (case.verdict, len(case.baseline), case.kind) == (verdict, pairs, "steady")


@pytest.mark.parametrize(("after", "verdict", "pairs"), [(3, "unchanged", 6), (4, "regressed", 12)])
def test_a_noisy_timing_does_not_hold_it_up(after, verdict, pairs):
    world = World(0)
    subject = beside_a_timing(world, [lambda draw: (3, after)])
    timing, count = world.check([subject]).benchmarks[0].cases
    assert (count.verdict, len(count.baseline)) == (verdict, pairs)
    assert len(timing.baseline) > 2 * pairs


def test_it_does_not_hold_up_a_quiet_timing():
    world = World(0)
    subject = beside_a_timing(world, [lambda draw: (3, 3)], spread=0.001)
    assert {len(case.baseline) for case in world.check([subject]).benchmarks[0].cases} == {6}


def test_one_that_varies_late_is_a_count():
    values = iter([(100, 110)] * 8 + [(110, 100)] * 8 + [(100, 100)] * 2000)
    (case,) = World(0).judge([lambda draw: next(values)], source=STEADY).cases
    assert (case.verdict, case.kind, case.method) == ("unchanged", "count", "mean")
    assert len(case.baseline) >= 100


def test_steady_and_varying_cases_go_their_own_ways():
    world = World(0)
    samplers = [lambda draw: (3, 3), lambda draw: (3, 9), world.counts(variation=0.02)]
    cases = world.judge(samplers, source=STEADY).cases
    assert [case.verdict for case in cases] == ["unchanged", "regressed", "unchanged"]
    assert [len(case.baseline) for case in cases] == [6, 14, 100]


@pytest.mark.parametrize("budget", [4, 8])
def test_a_rise_that_the_budget_cannot_prove_does_not_pass(budget):
    world = World(0)
    outcome = world.check([world.subject([lambda draw: (3, 4)], source=STEADY)], budget)
    assert outcome.benchmarks[0].verdict == "inconclusive"
    assert "is too short" in outcome.errors[0]


def test_a_fall_that_the_budget_cannot_prove_is_cleared():
    (case,) = World(0).judge([lambda draw: (4, 3)], 8, source=STEADY).cases
    assert (case.verdict, case.change.estimate) == ("unchanged", pytest.approx(-0.25))


def test_the_forecast_asks_for_the_pairs_that_prove_a_rise():
    sample = World(0).judge([lambda draw: (3, 3)], source=STEADY)
    (short,), (enough,) = (forecast(sample, Policy(budget_s=each)) for each in (9, 10))
    assert (short.detects, enough.detects) == (None, 0.05)


def by_order(world):
    """The second run of a pair counts more. No luck makes equal pairs more often than this."""
    return lambda draw: (20, 10) if draw.candidate_first else (10, 20)


def by_chance(world):
    return lambda draw: tuple(world.random.choice([10, 20], 2).tolist())


def red_checks(luck, cases, trials, alpha):
    def is_red(world):
        subject = beside_a_timing(world, [luck(world)] * cases, spread=0.01)
        outcome = world.check([subject], budget=40 * cases, alpha=alpha)
        return outcome.benchmarks[0].verdict == "regressed"

    return sum(is_red(World(seed)) for seed in range(trials))


@pytest.mark.slow
@pytest.mark.parametrize("luck", [by_order, by_chance])
def test_values_that_agree_by_luck_stay_within_alpha(luck):
    """Trusting six equal pairs would make a quarter of the checks `by_order` red."""
    assert red_checks(luck, cases=20, trials=80, alpha=0.05) <= allowed(80, 0.05)


if __name__ == "__main__":
    for each in (by_order, by_chance):
        for size, checks in ((1, 3000), (20, 300)):
            red = red_checks(each, size, checks, alpha=0.01)
            print(f"{each.__name__}, {size} counts: {red} of {checks} checks red", flush=True)
