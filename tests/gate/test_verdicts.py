"""Each row of the table of verdicts, the restarts and the budget."""

import itertools
from dataclasses import replace

import pytest

from perfwatch.gate.paired.drift import suite_drift
from perfwatch.gate.verdicts import UNPROVEN_GAIN
from perfwatch.model.metric import Kind
from perfwatch.model.result import Threshold
from perfwatch.model.sampling import Batch
from tests.support.replay import World

COUNTS, EXACT = {"kind": Kind.COUNT}, {"kind": Kind.EXACT}


@pytest.fixture
def world():
    return World(7)


def constant(baseline, candidate):
    return lambda draw: (baseline, candidate)


@pytest.mark.parametrize("kind", list(Kind))
@pytest.mark.parametrize(
    ("better", "candidate", "verdict"),
    [
        ("lower", 120, "regressed"),
        ("lower", 80, "improved"),
        ("lower", 100, "unchanged"),
        ("higher", 80, "regressed"),
        ("higher", 120, "improved"),
    ],
)
def test_direction_decides_the_verdict_but_not_the_sign(world, kind, better, candidate, verdict):
    result = world.judge([constant(100, candidate)], source={"kind": kind, "better": better})
    assert result.verdict == verdict
    assert result.cases[0].change.estimate == pytest.approx(candidate / 100 - 1)


@pytest.mark.parametrize("kind", list(Kind))
@pytest.mark.parametrize(
    ("baseline", "candidate", "verdict", "change"),
    [
        (0, 0, "unchanged", ("difference", 0)),
        (0, 3, "regressed", ("difference", 3)),
        (3, 0, "improved", ("ratio", -1)),
        (-100, -50, "regressed", ("difference", 50)),
    ],
)
def test_values_without_a_ratio(world, kind, baseline, candidate, verdict, change):
    (case,) = world.judge([constant(baseline, candidate)], source={"kind": kind}).cases
    assert (case.verdict, (case.change.kind, case.change.estimate)) == (verdict, change)


@pytest.mark.parametrize(("candidate", "verdict"), [(1.001, "unchanged"), (1.003, "regressed")])
def test_an_absolute_threshold_compares_differences(world, candidate, verdict):
    source = {"threshold": Threshold(amount=0.002, unit="s")}
    (case,) = world.judge([constant(1, candidate)], source=source).cases
    assert (case.verdict, case.change.estimate) == (verdict, pytest.approx(candidate - 1))


@pytest.mark.parametrize(("candidate", "verdict"), [(104.9, "unchanged"), (105, "regressed")])
def test_a_deterministic_value_takes_two_pairs(world, candidate, verdict):
    (case,) = world.judge([constant(100, candidate)], source=EXACT).cases
    assert (case.verdict, len(case.baseline)) == (verdict, 2)


def test_a_deterministic_value_that_varies_fails(world):
    result = world.judge([lambda draw: (100, draw.seed)], source=EXACT)
    assert result.verdict == "failed"
    assert "candidate gave different values" in result.notes[0]


def test_only_unsettled_cases_are_restarted(world):
    quiet, noisy = world.judge([constant(1, 1), world.recorded("alternate")]).cases
    assert len(quiet.baseline) == 6 < len(noisy.baseline)
    assert [look.restart is None for look in noisy.looks[-2:]] == [False, True]


def test_together_restarts_only_suspicious_cases(world):
    result = world.judge([world.counts()] * 100, source=COUNTS)
    pairs = sorted(len(case.baseline) for case in result.cases)
    assert (result.verdict, result.judge) == ("unchanged", "together")
    assert pairs[80] == pairs[0] < pairs[-1]


def test_judge_cases_settles_every_count_on_its_own(world):
    result = world.judge([world.counts(variation=0.02)] * 5, source=COUNTS, judge="cases")
    assert result.verdict == "unchanged"
    assert min(len(case.baseline) for case in result.cases) >= 100


def test_timings_can_be_judged_together(world):
    samplers = [world.recorded("alternate")] * 50
    together = world.judge(samplers, judge="together")
    assert together.verdict == "unchanged"
    assert sum(len(case.baseline) for case in together.cases) < 50 * 15


def wider(world):
    return lambda draw: (world.random.normal(1000, 5), world.random.normal(1000, 40))


@pytest.mark.parametrize("source", [{}, COUNTS])
def test_a_wider_spread_is_changed(world, source):
    result = world.judge([wider(world)], source=source, min_pairs=150)
    assert (result.verdict, result.cases[0].verdict) == ("changed", "changed")
    assert result.joined_pvalue < 1e-4


def test_epsilon_ignores_differences_that_do_not_matter(world):
    assert world.judge([wider(world)], source=COUNTS, epsilon=500).verdict == "unchanged"


def test_a_small_shift_of_tied_values_is_no_change_of_shape(world):
    def pages(draw):
        return 10_000 + 4 * world.random.integers(3), 10_101 + 4 * world.random.integers(3)

    assert world.judge([pages], min_pairs=150).verdict == "unchanged"


def test_a_benchmark_that_disagrees_with_itself_is_flaky(world):
    count = itertools.count()

    def spreading(draw):
        at = next(count)
        return 1, 1.04 * (1.2 if at < 50 else 2.5) ** (world.random.uniform(0.5, 1) * (-1) ** at)

    assert world.judge([spreading], budget=15.1).verdict == "flaky"


def test_what_the_budget_cannot_settle_is_inconclusive(world):
    outcome = world.check([world.subject([world.recorded("alternate", 1.04)])], budget=2)
    (case,) = outcome.benchmarks[0].cases
    assert (case.verdict, outcome.errors) == ("inconclusive", ())
    assert case.change.high > 0.05
    assert world.now <= 2


@pytest.mark.parametrize(
    "settings", [{"source": {"cost": 6}}, {"source": COUNTS}, {"min_pairs": 500}]
)
def test_a_case_without_a_look_is_an_error(world, settings):
    outcome = world.check([world.subject([constant(1, 1)], **settings)], budget=10)
    assert outcome.benchmarks[0].verdict == "inconclusive"
    assert "bench got too few runs" in outcome.errors[0]
    assert "Raise budget to at least" in outcome.errors[0]


def test_a_gain_that_is_hard_to_prove_does_not_use_up_the_budget(world):
    factors = itertools.cycle([0.7, 1.01, 1.02, 0.85, 1.0, 0.9])
    subject = world.subject([lambda draw: (1, next(factors))])
    (case,) = world.check([subject], alpha=1e-9).benchmarks[0].cases
    assert (case.verdict, case.notes) == ("unchanged", (UNPROVEN_GAIN,))
    assert len(case.baseline) <= 130


def test_a_gain_that_the_budget_cannot_prove_is_cleared(world):
    outcome = world.check([world.subject([constant(1, 0.5)], source={"cost": 1})], budget=7)
    (case,) = outcome.benchmarks[0].cases
    assert (case.verdict, case.notes, outcome.errors) == ("unchanged", (UNPROVEN_GAIN,), ())


@pytest.mark.parametrize(("cases", "verdict"), [(3, "improved"), (40, "unchanged")])
def test_a_broad_gain_leaves_no_case_open(world, cases, verdict):
    result = world.judge([world.normal(0.7, 0.02)] * cases)
    assert (result.verdict, {case.verdict for case in result.cases}) == ("improved", {verdict})


def test_a_hungry_benchmark_starves_no_other(world):
    subjects = [
        world.subject([world.recorded("alternate", 1.05)] * 10, "hungry", source={"cost": 1}),
        world.subject([world.recorded("shared-core", 1.3)], "slow", source={"cost": 20}),
        world.subject([world.recorded("shared-core", 1.3)], "quick"),
    ]
    _, slow, quick = world.check(subjects, budget=200).benchmarks
    assert len(slow.cases[0].baseline) >= 6
    assert quick.verdict == "regressed"
    assert world.now <= 200


def test_an_interrupt_keeps_what_was_measured(world):
    def interrupt(draw):
        if world.now > 3:
            raise KeyboardInterrupt
        return world.recorded("alternate", 1.05)(draw)

    subjects = [world.subject([constant(1, 1)], "done"), world.subject([interrupt], "cut")]
    outcome = world.check(subjects)
    assert outcome.interrupted
    assert [each.verdict for each in outcome.benchmarks] == ["unchanged", "inconclusive"]
    assert outcome.benchmarks[1].cases[0].baseline


def test_pairs_that_the_source_withdraws_are_taken_again(world):
    factor = [1.5]
    subject = world.subject([lambda draw: (1, factor[0])])
    take = subject.source.take

    def withdrawing(orders):
        if world.now < 1 or factor[0] == 1:
            return take(orders)
        factor[0] = 1
        return iter([Batch(orders[0].job, discard_earlier=True)])

    subject.source.take = withdrawing
    (case,) = world.check([subject]).benchmarks[0].cases
    assert (case.verdict, set(case.candidate)) == ("unchanged", {1})


def test_the_seed_fixes_the_seeds_and_the_order():
    def draws(seed):
        (case,) = World(seed).judge([constant(1, 2)]).cases
        return case.seeds, case.candidate_first

    assert draws(1) == draws(1) != draws(2)
    assert len(set(draws(1)[0])) == 10
    assert set(draws(1)[1]) == {True, False}


@pytest.mark.parametrize("factor", [1.0, 1.015])
def test_a_broad_drift_is_reported_and_fails_nothing(world, factor):
    sampler = world.recorded("shared-core", factor)
    benchmarks = world.check([world.subject([sampler], f"b{n}") for n in range(40)]).benchmarks
    drift = suite_drift(benchmarks, 0.01)
    assert {each.verdict for each in benchmarks} == {"unchanged"}
    expected = None if factor == 1 else (40, pytest.approx(0.015, abs=0.006))
    assert (drift and (drift.benchmarks, drift.estimate)) == expected


def test_a_count_does_not_hold_the_timings_of_its_benchmark_to_its_first_look(world):
    subject = world.subject([constant(1, 1), constant(1, 1)])
    _, count = subject.source.jobs.values()
    count.cases[0] = replace(count.cases[0], metric="value", kind=Kind.COUNT)
    cases = world.check([subject]).benchmarks[0].cases
    assert [(len(case.baseline), case.verdict) for case in cases] == [
        (6, "unchanged"),
        (100, "unchanged"),
    ]


def test_slow_runs_that_recur_on_the_candidate_alone_are_proven_when_the_budget_ends(world):
    # One huge value among the slow ones leaves the mean too uncertain to speak.
    factors = itertools.cycle([1, 3, 1, 1, 1, 3, 1, 1, 1, 900, 1, 1] + [1, 3, 1, 1] * 4)
    subject = world.subject([world.recorded("shared-core", factors.__next__)], source={"cost": 1})
    assert world.check([subject], budget=56).benchmarks[0].verdict == "regressed"
