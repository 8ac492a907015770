"""A time regresses only beyond both the threshold and the floor. What cases lose adds up."""

from statistics import median

import pytest

from perfwatch.errors import ConfigError
from perfwatch.measure.plan import plan_benchmarks
from perfwatch.model.result import Threshold
from tests.support.configs import parse_config
from tests.support.replay import World, allowed

FLOOR = Threshold(amount=0.05, floor=50e-6)


def judged(times_us, threshold=FLOOR):
    world = World(3)

    def sampler(before, after):
        return lambda draw: (before * 1e-6, after * 1e-6 * world.random.lognormal(0, 0.01))

    return world.judge([sampler(*each) for each in times_us], source={"threshold": threshold})


@pytest.mark.parametrize(
    ("times_us", "verdict"),
    [
        ([(20, 30)], "unchanged"),
        ([(20, 10)], "unchanged"),
        ([(20, 90)], "regressed"),
        ([(2000, 2200)], "regressed"),
        ([(20000, 20200)], "unchanged"),
        ([(20, 30)] * 3, "unchanged"),
        ([(20, 30)] * 3 + [(20000, 20000)], "unchanged"),
        ([(20, 30)] * 20, "regressed"),
    ],
)
def test_both_must_be_passed(times_us, verdict):
    assert judged(times_us).verdict == verdict


def test_it_holds_beside_an_amount_too():
    threshold = Threshold(amount=1e-6, unit="s", floor=50e-6)
    assert judged([(20, 30)], threshold).verdict == "unchanged"
    assert judged([(20, 30)] * 20, threshold).verdict == "regressed"


def test_a_change_under_the_floor_is_proven_and_recorded():
    cases = judged([(20, 30), (20, 20), (30, 20)]).cases
    assert [(case.verdict, case.under_floor, case.notes) for case in cases] == [
        ("unchanged", "slower", ("it is slower, but by less than the floor of 50.0 µs",)),
        ("unchanged", None, ()),
        ("unchanged", "faster", ("it is faster, but by less than the floor of 50.0 µs",)),
    ]


def test_in_a_large_suite_only_a_doubling_or_a_halving_gets_the_pairs_for_a_proof():
    cases = judged([(4, 30), (20, 8), (20, 30), *[(20, 20)] * 50]).cases
    assert [case.under_floor for case in cases[:3]] == ["slower", "faster", None]
    assert cases[2].notes == ("it looks slower, but by less than the floor of 50.0 µs",)
    assert {(case.verdict, len(case.baseline)) for case in cases[2:]} == {("unchanged", 6)}


def test_a_doubling_that_the_budget_cannot_prove_stays_open_and_fails_nothing():
    world = World(3)
    subject = world.subject([lambda draw: (4e-6, 30e-6)], source={"threshold": FLOOR, "cost": 1})
    outcome = world.check([subject], budget=7)
    assert (outcome.benchmarks[0].verdict, outcome.errors) == ("inconclusive", ())


@pytest.mark.slow
def test_chance_rarely_proves_a_change_under_the_floor():
    def is_marked(seed):
        world = World(seed)
        noise = world.two_humped(slow=3)
        samplers = [lambda draw: [2e-6 * each for each in noise(draw)]] * 8
        checked = world.check([world.subject(samplers, source={"threshold": FLOOR})], alpha=0.05)
        return any(case.under_floor == "slower" for case in checked.benchmarks[0].cases)

    assert sum(map(is_marked, range(200))) <= allowed(200, 0.05)


@pytest.mark.parametrize(("others", "stops"), [(200, True), (5, False)])
def test_a_proven_regression_ends_the_work_on_many_cases_near_the_threshold(others, stops):
    world = World(3)

    def sampler(change):
        return lambda draw: (1.0, change * world.random.lognormal(0, 0.1))

    judged = world.judge([sampler(2), *[sampler(1.03)] * others])
    assert (judged.verdict, judged.cases[0].verdict) == ("regressed", "regressed")
    assert (median(len(case.baseline) for case in judged.cases[1:]) <= 24) == stops


def margin(settings=""):
    config = parse_config(f"{settings}\nbenchmarks: {{a: {{command: x}}}}", "perfwatch.yml")
    (plan,) = plan_benchmarks(config, (), None)
    return plan.with_margin("a (import)", 0.25, 0.01).threshold


@pytest.mark.parametrize(
    ("settings", "at_10ms", "at_1s"),
    [
        ("", 1, 0.25),
        ("floor: 50us", 1, 0.25),
        ("floor: 500ms", 50, 0.5),
        ("threshold: 40%", 1, 0.4),
        ("threshold: 2ms", 1, 0.25),
        ("threshold: 300ms", 30, 0.3),
    ],
)
def test_the_wider_of_a_margin_and_the_threshold_counts(settings, at_10ms, at_1s):
    assert [margin(settings).at(each) for each in (0.01, 1)] == pytest.approx([at_10ms, at_1s])


def test_what_cases_lose_under_their_margin_neither_adds_up_nor_costs_pairs():
    result = judged([(1000, 5000)] * 20, margin("floor: 50us"))
    assert result.verdict == "unchanged"
    assert {(len(case.baseline), case.notes) for case in result.cases} == {(6, ())}
    assert judged([(1000, 5000), (1000, 15000)], margin()).verdict == "regressed"


def floors(text):
    plans = plan_benchmarks(parse_config(text, "perfwatch.yml"), (), None)
    return [
        (each.threshold("time", "s").floor, each.threshold("memory", "B").floor) for each in plans
    ]


def test_a_benchmark_overrides_the_top_level_and_only_times_have_a_floor():
    benchmarks = "a: {command: x}, b: {command: x, floor: 0}, c: {command: x, floor: 2 ms}"
    assert floors(f"floor: 1ms\nbenchmarks: {{{benchmarks}}}") == [(0.001, 0), (0, 0), (0.002, 0)]


@pytest.mark.parametrize("setting", ["50", "5%", "-1ms"])
def test_it_must_be_a_duration(setting):
    with pytest.raises(ConfigError, match=r"floor.*is not a duration"):
        floors(f"floor: {setting}\nbenchmarks: {{a: {{command: x}}}}")
