"""Promise 2 and the cost in pairs, by the real loop on recorded noise and simulated counts."""

from collections import Counter
from dataclasses import replace
from itertools import cycle

import pytest

from perfwatch.model.metric import Kind
from tests.support.replay import World, allowed

COUNTS = {"kind": Kind.COUNT}


def verdicts(trials, build, **settings):
    """`build` gives the samplers of a check's one benchmark."""
    worlds = map(World, range(trials))
    return Counter(world.judge(build(world), **settings).verdict for world in worlds)


class TestSilentPasses:
    def test_six_wild_pairs_below_the_threshold_do_not_rule_out_twice_the_threshold(self):
        values = cycle([1.04, 0.6, 1.03, 1.02, 1.01, 1.0])
        (case,) = World(0).judge([lambda draw: (1, next(values))]).cases
        assert case.verdict == "unchanged"
        assert len(case.baseline) > 8

    @pytest.mark.slow
    @pytest.mark.parametrize(("factor", "spread", "rate"), [(1.05, 0.03, 0.15), (1.10, 0.5, 0.01)])
    def test_the_noise_at_which_each_level_matters_most(self, factor, spread, rate):
        world, trials = World(0), 500
        suite = [world.subject([world.normal(factor, spread)], f"b{n}") for n in range(trials)]
        results = world.check(suite, budget=0.15 * 24 * trials, alpha=1e-6).benchmarks
        assert sum(each.verdict == "unchanged" for each in results) <= allowed(trials, rate)

    @pytest.mark.slow
    @pytest.mark.parametrize("mode", ["shared-core", "alternate"])
    @pytest.mark.parametrize(("factor", "rate"), [(1.05, 0.15), (1.10, 0.01)])
    def test_timings(self, mode, factor, rate):
        seen = verdicts(150, lambda world: [world.recorded(mode, factor)], budget=35)
        assert seen["unchanged"] <= allowed(150, rate)

    @pytest.mark.slow
    @pytest.mark.parametrize(("cases", "trials"), [(1, 80), (20, 25)])
    @pytest.mark.parametrize(("factor", "rate"), [(1.05, 0.15), (1.10, 0.01)])
    def test_counts(self, cases, trials, factor, rate):
        seen = verdicts(
            trials, lambda world: [world.counts(factor)] * cases, source=COUNTS, budget=200
        )
        assert seen["unchanged"] <= allowed(trials, rate)

    def test_a_count_that_is_three_times_worse_for_one_seed_in_ten(self):
        def sometimes(world):
            return [world.counts(lambda: 3 if world.random.random() < 0.1 else 1)]

        assert verdicts(30, sometimes, source=COUNTS) == {"regressed": 30}

    def test_an_occasional_slow_run_is_caught_given_min_pairs(self):
        def sometimes(world):
            return [world.recorded("shared-core", lambda: 3 if world.random.random() < 0.1 else 1)]

        assert verdicts(30, sometimes, min_pairs=68) == {"regressed": 30}

    @pytest.mark.parametrize("kind", [Kind.TIMING, Kind.COUNT])
    def test_one_bad_case_among_two_hundred(self, kind):
        world = World(1)
        sampler = world.counts if kind is Kind.COUNT else lambda f: world.recorded("shared-core", f)
        result = world.judge([sampler(1.0)] * 199 + [sampler(3.0)], source={"kind": kind})
        assert result.verdict == "regressed"
        assert [case.name for case in result.cases if case.verdict == "regressed"] == [
            "bench[199]0"
        ]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gzip-shared-core", "gzip-alternate", "tokenize-shared-core"])
class TestOtherWorkloads:
    """Recordings to which no rule was fitted."""

    @pytest.mark.parametrize(("factor", "rate"), [(1.05, 0.15), (1.10, 0.01)])
    def test_silent_passes(self, name, factor, rate):
        seen = verdicts(100, lambda world: [world.recorded(name, factor)], budget=35)
        assert seen["unchanged"] <= allowed(100, rate)


class TestCost:
    def pairs(self, factor):
        results = []
        for world in map(World, range(5)):
            sampler = world.recorded("shared-core", factor)
            results += world.check(
                [world.subject([sampler], f"b{n}") for n in range(20)]
            ).benchmarks
        mean = sum(len(each.cases[0].baseline) for each in results) / len(results)
        return Counter(each.verdict for each in results), mean

    def test_unchanged_code_settles_in_ten_pairs(self):
        seen, mean = self.pairs(1.0)
        assert seen == {"unchanged": 100}
        assert mean <= 10

    def test_ten_percent_is_caught_in_about_twenty_pairs(self):
        seen, mean = self.pairs(1.1)
        assert seen == {"regressed": 100}
        assert mean <= 23

    @pytest.mark.parametrize(("cases", "spread"), [(16, 0.017), (27, 0.04)])
    def test_a_quiet_suite_is_cleared_in_about_seven_pairs(self, cases, spread):
        suites = ((w, w.suite([w.normal(1, spread)] * cases)) for w in map(World, range(6)))
        results = [c for w, suite in suites for c in w.check([suite]).benchmarks[0].cases]
        assert {case.verdict for case in results} == {"unchanged"}
        assert sum(len(case.baseline) for case in results) <= 7.5 * len(results)

    def test_one_regression_among_160_cases_takes_18_pairs(self):
        world = World(0)
        suite = world.suite([world.normal(1, 0.02)] * 159 + [world.normal(1.2, 0.02)])
        case = world.check([suite]).benchmarks[0].cases[-1]
        # One test at 0.01 / 160, with nothing kept for later looks, would take 14.
        assert (case.verdict, len(case.baseline)) == ("regressed", 18)

    @pytest.mark.parametrize(
        ("allocations", "verdict", "pairs"),
        [((3, 3), "unchanged", 6), ((0, 0), "unchanged", 6), ((3, 4), "regressed", 12)],
    )
    def test_a_constant_beside_a_noisy_timing(self, allocations, verdict, pairs):
        world = World(0)
        noisy = world.normal(1, 0.2)
        subject = world.subject([lambda d: [noisy(d), allocations]], source={"cases_per_job": 2})
        (state,) = subject.source.jobs.values()
        state.cases[1] = replace(state.cases[1], metric="allocs/op", unit="allocs")
        timing, constant = world.check([subject]).benchmarks[0].cases
        assert (constant.verdict, len(constant.baseline)) == (verdict, pairs)
        assert len(timing.baseline) > pairs

    def test_the_cases_behind_a_joined_verdict_are_named(self):
        world = World(0)
        result = world.judge([world.recorded("shared-core", 1.2)] * 8)
        assert {case.verdict for case in result.cases} == {"regressed"}

    def test_the_joiner_catches_a_broad_slowdown_before_any_case_can(self):
        world = World(0)
        result = world.judge([world.recorded("alternate", 1.1)] * 100)
        assert result.verdict == "regressed"
        # Only the worst few go on, so that the report can name them.
        longer = [case for case in result.cases if len(case.baseline) > 6]
        assert 0 < len(longer) <= 10
        assert result.joined_pvalue < 1e-6
