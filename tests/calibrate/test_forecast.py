"""Forecasts from a short sample, held against the real loop. Each trial calibrates afresh."""

import math

import pytest

from perfwatch.gate.forecast.advice import forecast
from perfwatch.gate.forecast.power import STATED_RATE, THRESHOLDS_CAUGHT
from perfwatch.model.metric import Kind
from perfwatch.model.result import Policy, Threshold, Verdict
from perfwatch.workflows.calibrate import SAMPLE_PAIRS
from tests.support.replay import FIVE_PERCENT, World

TRIALS = 20
# Noise, cases, budget in seconds at 0.15 s a pair, and the source's other settings.
SCENES = {
    "shared core": ("shared-core", 1, 10, {}),
    "alternating": ("alternate", 1, 20, {}),
    "slow": ("alternate", 1, 1.7, {}),
    "higher is better": ("alternate", 1, 8, {"better": "higher"}),
    "absolute": ("alternate", 1, 8, {"threshold": Threshold(amount=0.002, unit="s")}),
    "counts": ("counts", 1, 30, {"kind": Kind.COUNT}),
    "counts together": ("counts", 4, 30, {"kind": Kind.COUNT}),
}


def measure(seed, scene, budget, change=0.0, threshold=None, **settings):
    noise, cases, _, source = SCENES[scene]
    world = World(seed)
    threshold = threshold or source.get("threshold", FIVE_PERCENT)
    plain = world.counts() if noise == "counts" else world.recorded(noise)
    change = -change if source.get("better") == "higher" else change

    def changed(draw):
        baseline, candidate = plain(draw)
        return baseline, candidate + change * (1 if threshold.unit else candidate)

    source = source | {"threshold": threshold}
    return world.judge([changed] * cases, budget, source=source, **settings)


def predict(seed, scene, budget=None, benchmarks=1, **settings):
    sample = measure(10_000 + seed, scene, 60, min_pairs=SAMPLE_PAIRS)
    policy = Policy(budget_s=budget or SCENES[scene][2], benchmark_count=benchmarks)
    (only,) = forecast(sample, policy, **settings)
    return only


def rates(scene, trials):
    budget, held = SCENES[scene][2], {}
    for seed in range(trials):
        told = predict(seed, scene)
        use, enough = told.use_threshold, told.use_budget_s
        lowest = min(told.threshold, told.finest_threshold, key=lambda each: each.amount)
        claims = {
            "detects": (budget, told.detects, told.threshold),
            "smallest": (budget, told.smallest_change, lowest),
            "advised": (enough, THRESHOLDS_CAUGHT * use.amount, use),
            "cleared": (enough, 0, use),
            "half": (budget, told.smallest_change / 2, lowest),
        }
        for name, claim in claims.items():
            wanted = Verdict.UNCHANGED if name == "cleared" else Verdict.REGRESSED
            held[name] = held.get(name, 0) + (measure(seed, scene, *claim).verdict is wanted)
    return {name: count / trials for name, count in held.items()}


@pytest.mark.slow
@pytest.mark.parametrize("scene", SCENES)
def test_the_stated_change_is_caught_at_the_stated_rate_and_half_of_it_is_not(scene):
    found = rates(scene, TRIALS)
    assert found.pop("half") < STATED_RATE
    assert min(found.values()) >= STATED_RATE, found


def test_benchmarks_share_the_budget():
    alone, shared = predict(0, "alternating"), predict(0, "alternating", benchmarks=4)
    assert shared.pairs < alone.pairs / 4 + 1
    assert shared.smallest_change > alone.smallest_change


@pytest.mark.parametrize(("scene", "pairs"), [("shared core", 200), ("counts", 0)])
def test_a_budget_that_buys_no_look_detects_nothing_and_is_raised(scene, pairs):
    told = predict(0, scene, budget=10, min_pairs=pairs)
    assert (told.detects, told.smallest_change) == (None, None)
    assert told.use_budget_s >= 0.15 * max(100, pairs)


def test_counts_that_agree_by_seed_still_have_their_noise():
    world = World(0)
    plain = world.counts(variation=0.3)
    sample = world.judge([lambda draw: (plain(draw)[0],) * 2], source={"kind": Kind.COUNT})
    (told,) = forecast(sample, Policy(budget_s=600))
    assert told.noise == pytest.approx(0.3 * math.sqrt(2), rel=0.2)


if __name__ == "__main__":
    for each in SCENES:
        print(each, rates(each, 100), flush=True)
