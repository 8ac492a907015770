"""The promises, held by the real loop on recorded noise and simulated counts.

Every simulation is seeded. A bound is the count that the promised rate exceeds one time in 1,000.
"""

from collections import Counter

import pytest
from scipy.stats import binom

from perfwatch.gate import schedule
from perfwatch.model.result import Threshold
from perfwatch.model.sampling import Kind
from tests.support.replay import World

COUNTS = {"kind": Kind.COUNT}


def allowed(trials, rate):
    return binom.ppf(0.999, trials, rate)


def verdicts(trials, build, **settings):
    """`build` gives the samplers of a check's one benchmark."""
    worlds = map(World, range(trials))
    return Counter(world.judge(build(world), **settings).verdict for world in worlds)


def false_alarms(trials, build, **policy):
    """`build` gives the subjects of a check."""
    outcomes = (world.check(build(world), **policy) for world in map(World, range(trials)))
    return sum(any(each.verdict == "regressed" for each in one.benchmarks) for one in outcomes)


class TestFalseAlarms:
    @pytest.mark.parametrize(("mode", "trials"), [("shared-core", 100), ("alternate", 15)])
    def test_twenty_benchmarks_at_half_the_threshold(self, mode, trials):
        def suite(world):
            return [world.subject([world.recorded(mode, 1.025)], f"b{n}") for n in range(20)]

        assert false_alarms(trials, suite) <= allowed(trials, 0.01)

    def test_many_cases_that_are_restarted_one_by_one(self):
        def suite(world):
            return [world.subject([world.recorded("shared-core", 1.025)] * 30)]

        assert false_alarms(30, suite) <= allowed(30, 0.01)

    def test_cases_that_share_a_process_and_its_luck(self):
        def suite(world):
            def harness(draw):
                luck = world.random.lognormal(0, 0.15)
                return [(1.0, 1.025 * luck * own) for own in world.random.lognormal(0, 0.01, 20)]

            return [world.subject([harness], source={"cases_per_job": 20})]

        assert false_alarms(100, suite, budget=2.2) <= allowed(100, 0.01)

    def test_counts_that_share_a_process_and_its_luck(self):
        def suite(world):
            def harness(draw):
                luck = world.random.lognormal(0, 0.3, 2) * [1000, 1025]
                return (luck * world.random.lognormal(0, 0.05, (20, 2))).tolist()

            return [world.subject([harness], source={**COUNTS, "cases_per_job": 20})]

        assert false_alarms(40, suite, budget=1.3) <= allowed(40, 0.01)

    @pytest.mark.parametrize(("cases", "variation"), [(1, 0.3), (1, 1.5), (20, 0.3), (50, 1.0)])
    def test_counts_at_half_the_threshold(self, cases, variation):
        def suite(world):
            return [world.subject([world.counts(1.025, variation)] * cases, source=COUNTS)]

        trials = 150 if cases == 1 else 25
        assert false_alarms(trials, suite, budget=200) <= allowed(trials, 0.01)

    @pytest.mark.parametrize("mode", ["shared-core", "alternate"])
    @pytest.mark.parametrize("pairs", [4, 8])
    def test_slow_benchmarks(self, mode, pairs):
        def suite(world):
            return [world.subject([world.recorded(mode, 1.025)], source={"cost": 60})]

        assert false_alarms(600, suite, budget=60 * pairs + 1) <= allowed(600, 0.01)


class TestTheCorrectionsAreNeeded:
    """With noise this large, "the estimate is beyond T" protects nothing: only alpha does."""

    TRIALS, ALPHA = 250, 0.05

    def alarms(self, benchmarks):
        def suite(world):
            source = {"threshold": Threshold(amount=0.001), "cost": 1}
            sampler = world.recorded("alternate", 1.0005)
            return [world.subject([sampler], f"b{n}", source=source) for n in range(benchmarks)]

        return false_alarms(self.TRIALS, suite, alpha=self.ALPHA, budget=100 * benchmarks)

    def test_the_promise_holds_over_many_looks(self):
        assert self.alarms(1) <= allowed(self.TRIALS, self.ALPHA)

    def test_it_is_broken_without_the_correction_for_looks(self, monkeypatch):
        monkeypatch.setattr(schedule, "SHARES", 1)
        assert self.alarms(1) > allowed(self.TRIALS, self.ALPHA)

    def test_alpha_is_split_over_the_benchmarks(self):
        def pairs_to_prove(benchmarks):
            world = World(0)
            suite = [world.subject([lambda draw: (1, 2)], f"b{n}") for n in range(benchmarks)]
            return len(world.check(suite).benchmarks[0].cases[0].baseline)

        # 0.01 / 20 takes 11 pairs, and a twentieth of it 16.
        assert (pairs_to_prove(1), pairs_to_prove(20)) == (10, 16)


class TestSilentPasses:
    @pytest.mark.parametrize("mode", ["shared-core", "alternate"])
    @pytest.mark.parametrize(("factor", "rate"), [(1.05, 0.15), (1.10, 0.01)])
    def test_timings(self, mode, factor, rate):
        seen = verdicts(150, lambda world: [world.recorded(mode, factor)], budget=35)
        assert seen["unchanged"] <= allowed(150, rate)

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


@pytest.mark.parametrize("name", ["gzip-shared-core", "gzip-alternate", "tokenize-shared-core"])
class TestOtherWorkloads:
    """Recordings to which no rule was fitted."""

    def test_false_alarms_at_half_the_threshold(self, name):
        seen = verdicts(100, lambda world: [world.recorded(name, 1.025)], budget=35)
        assert seen["regressed"] <= allowed(100, 0.01)

    @pytest.mark.parametrize(("factor", "rate"), [(1.05, 0.15), (1.10, 0.01)])
    def test_silent_passes(self, name, factor, rate):
        seen = verdicts(100, lambda world: [world.recorded(name, factor)], budget=35)
        assert seen["unchanged"] <= allowed(100, rate)


class TestCost:
    def pairs(self, factor):
        results = []
        for world in map(World, range(25)):
            sampler = world.recorded("shared-core", factor)
            results += world.check(
                [world.subject([sampler], f"b{n}") for n in range(20)]
            ).benchmarks
        mean = sum(len(each.cases[0].baseline) for each in results) / len(results)
        return Counter(each.verdict for each in results), mean

    def test_unchanged_code_settles_in_ten_pairs(self):
        seen, mean = self.pairs(1.0)
        assert seen == {"unchanged": 500}
        assert mean <= 10

    def test_ten_percent_is_caught_in_about_twenty_pairs(self):
        seen, mean = self.pairs(1.1)
        assert seen == {"regressed": 500}
        assert mean <= 23

    def test_the_joiner_catches_a_broad_slowdown_before_any_case_can(self):
        world = World(0)
        result = world.judge([world.recorded("alternate", 1.1)] * 100)
        assert result.verdict == "regressed"
        assert {len(case.baseline) for case in result.cases} == {6}
        assert "regressed" not in {case.verdict for case in result.cases}
        assert result.joined_pvalue < 1e-6
