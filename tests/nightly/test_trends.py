"""Levels, change points and flakiness, from records."""

from itertools import combinations

import numpy as np
import pytest

from perfwatch.history.overview import build_overview
from perfwatch.history.records import Anchor
from perfwatch.report.history import count_changes, describe_level, describe_standing, describe_step
from perfwatch.stats.changepoints import cheapest_split, find_steps
from tests.support.nights import case, commit, night


def trend_of(nights):
    (trend,) = build_overview(nights).trends
    return trend


@pytest.mark.parametrize("seed", range(10))
def test_the_split_is_the_cheapest_of_all(seed):
    random = np.random.default_rng(seed)
    values, weights = random.normal(size=9).cumsum(), random.uniform(0.3, 3, 9)

    def cost(steps):
        parts = zip(np.split(values, steps), np.split(weights, steps), strict=True)
        return 2 * len(steps) + sum(w @ (v - np.average(v, weights=w)) ** 2 for v, w in parts)

    every = (list(steps) for count in range(9) for steps in combinations(range(1, 9), count))
    assert cheapest_split(values, weights, 2) == min(every, key=cost)


def test_heavy_tailed_noise_rarely_has_a_step_and_a_planted_one_is_found():
    series, unknown = np.random.default_rng(0).standard_t(4, (60, 100)), np.zeros(100)
    step = 4 * (np.arange(100) >= 40)

    assert sum(bool(find_steps(each, unknown, {})) for each in series) <= 12
    found = [find_steps(each + step, unknown, {}) for each in series]
    assert sum(any(abs(at - 40) <= 1 for at in steps) for steps in found) >= 57


@pytest.mark.parametrize(("better", "worse"), [("lower", True), ("higher", False)])
def test_a_step_in_the_code_is_found_and_a_change_of_machine_is_not(better, worse):
    noise = np.random.default_rng(1).normal(0, 0.005, 60)
    trend = trend_of(
        night(n, {0: case(0.04 * (n >= 40) + noise[n], 1 + (n >= 20), better=better)})
        for n in range(60)
    )

    (step,) = trend.change_points
    assert (step.index, step.worse, step.change) == (40, worse, pytest.approx(0.04, abs=0.006))
    assert (trend.worsening > 0) == worse


@pytest.mark.parametrize("noise", [0, 0.003, 0.01])
@pytest.mark.parametrize("flat_nights", [0, 30])
def test_a_rise_of_one_percent_a_night_is_a_creep_and_not_a_step(flat_nights, noise):
    rises = 1.01 ** np.maximum(0, np.arange(-flat_nights, 30)) - 1
    rises += np.random.default_rng(0).normal(0, noise, len(rises))

    (creep,) = trend_of(night(n, {0: case(rise)}) for n, rise in enumerate(rises)).change_points

    assert creep.ends == pytest.approx((flat_nights, flat_nights + 29), abs=4)
    first, last = np.maximum(0, np.subtract(creep.ends, flat_nights))
    assert creep.change == pytest.approx(1.01 ** (last - first) - 1, abs=0.03)


@pytest.mark.parametrize("flat", [0, 10])
def test_a_short_creep_has_its_real_size_and_ends(flat):
    rises = 1.01 ** np.clip(np.arange(-flat, 8 + flat), 0, 7) - 1

    trend = trend_of(night(n, {0: case(rise, 1000, unit="B")}) for n, rise in enumerate(rises))

    (creep,) = trend.change_points
    assert (creep.ends, count_changes(trend)) == ((flat, flat + 7), "1 creep")
    assert describe_step(creep, "B") == "gradually worse, 1,000 B to 1,072 B (+7.2%)"


def test_three_separate_steps_are_no_creep():
    trend = trend_of(night(n, {0: case(0.1 * (n // 5))}) for n in range(20))

    assert [step.ends for step in trend.change_points] == [(4, 5), (9, 10), (14, 15)]


def test_an_accepted_commit_that_no_night_has_measured_outdates_the_level():
    nights = [night(n, {0: case(0)}) for n in range(2)]

    def accepted(number):
        fields = {"commit": commit(number), "benchmarks": ["bench"], "reason": "safer"}
        return trend_of([*nights, Anchor(date=nights[1].date, **fields)])

    assert describe_level(accepted(1)) == "1 s"
    assert describe_level(accepted(2)) == "was 1 s"
    assert "not measured since" in describe_standing(accepted(2))


def test_the_error_in_a_new_anchors_level_is_no_step():
    noise = np.random.default_rng(2).normal(0, 0.01, 120)
    noise[59] = 0.025
    nights = [night(n, {59 * (n > 59): case(noise[n])}, 59 * (n > 59)) for n in range(120)]

    trend = trend_of(nights)

    assert np.mean([point.level for point in trend.points[60:]]) > 1.02
    assert trend.change_points == ()


def test_a_case_that_the_anchor_lacks_is_chained_from_night_to_night():
    changes = np.random.default_rng(3).normal(0, 0.01, 80)
    changes[50] = 0.2

    trend = trend_of(night(n, {n - 1: case(changes[n])}, 999) for n in range(1, 80))

    assert trend.points[-1].level == pytest.approx(np.prod(1 + changes[1:]))
    assert [step.index for step in trend.change_points] == [50]


def test_a_count_that_starts_at_zero_has_levels_and_a_step():
    def against_zero(value):
        return case(0, is_ratio=False, estimate=value, baseline=[0, 0], candidate=[value] * 2)

    trend = trend_of(night(n, {0: against_zero(3 * (n >= 4))}) for n in range(8))

    assert [point.level for point in trend.points] == [0] * 4 + [3] * 4
    assert [(step.index, step.change) for step in trend.change_points] == [(4, None)]


def test_the_flakiest_are_the_unsettled_and_then_the_noisy():
    kinds = {
        "steady": {},
        "noisy": {"baseline": [1, 1, 1], "candidate": np.exp([-0.1, 0, 0.1]).tolist()},
        "flaky": {"verdict": "flaky"},
    }
    nights = [
        night(n, {0: case(0, name=name, **fields)}, name=name)
        for n in range(40)
        for name, fields in kinds.items()
    ]

    flaky, noisy = build_overview(nights).flakiest

    assert (flaky.name, flaky.unsettled, flaky.nights) == ("flaky", 30, 30)
    assert (noisy.name, noisy.noise, noisy.pairs) == ("noisy", pytest.approx(0.1), 3)


def test_a_crash_and_a_rise_from_zero_come_first_and_the_crash_is_named():
    from_zero = {"is_ratio": False, "estimate": 3, "baseline": [0], "candidate": [3]}
    latest = {
        "calm": case(0.01, name="calm"),
        "crash": case(0, name="crash", verdict="failed", candidate=[]),
        "zero": case(0, name="zero", verdict="regressed", **from_zero),
    }
    nights = [night(0, {0: case(0, name != "zero", name=name)}, name=name) for name in latest]
    nights += [night(1, {0: each}, name=name) for name, each in latest.items()]

    overview = build_overview(nights)

    assert [each.name for each in overview.trends] == ["crash", "zero", "calm"]
    (notice,) = overview.notices
    assert notice.startswith("crash failed on its latest night, 2026-01-02.")
    recovered = night(2, {0: case(0, name="crash")}, name="crash")
    assert build_overview([*nights, recovered]).notices == ()
