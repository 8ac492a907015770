"""A suite's cases, split over shards and joined again."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from perfwatch.measure.plan import plan_benchmarks
from perfwatch.model.metric import TIME
from perfwatch.model.result import BenchmarkResult, Shard, Verdict, worst
from perfwatch.workflows.shared.shards import load_check, merge_shards
from perfwatch.workflows.shared.suite_parts import plans_of_shard, with_parts
from tests.support.configs import parse_config
from tests.support.forge_results import benchmark, result
from tests.support.replay import World

SUITE = {"python": "benchmarks"}
NAMES = [f"s/m.time_{each}" for each in "abcde"]


def dealt(index, count, **benchmarks):
    plans = list(
        plan_benchmarks(parse_config(json.dumps({"benchmarks": benchmarks}), "config"), (), None)
    )
    shard = Shard(index=index, count=count, fingerprint="same")
    return shard, plans_of_shard(plans, shard)


def measured(index, count=2, names=NAMES, slower=(), reporting=lambda held: held):
    shard, plans = dealt(index, count, s=SUITE)
    cases = [
        benchmark(name, "regressed" if name in slower else "unchanged").cases[0]
        for name in reporting(plans[0].selection.share(names))
    ]
    verdict = worst([Verdict.NEW, *(case.verdict for case in cases)])
    return with_parts(
        result(BenchmarkResult(name="s", verdict=verdict, cases=cases), shard=shard), plans
    )


def merged(*shards):
    return merge_shards([("file", each) for each in shards])


@pytest.mark.parametrize("count", [1, 2, 4, 7])
@pytest.mark.parametrize("slower", [[], NAMES[:1], NAMES[-1:]])
def test_the_parts_join_to_one_suite_with_the_worst_verdict(count, slower):
    whole = merged(*(measured(index + 1, count, slower=slower) for index in range(count)))
    (suite,) = whole.benchmarks
    assert [case.name for case in suite.cases] == NAMES
    assert (suite.verdict, whole.exit_status) == (("regressed", 1) if slower else ("unchanged", 0))


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"names": NAMES[:-1]}, "found different cases in s"),
        ({"names": []}, "found different cases in s"),
        ({"reporting": lambda held: held[1:]}, "No shard has a result for s/m.time_b"),
        ({"reporting": lambda held: NAMES}, "More than one shard measured s/m.time_a and 2 more"),
    ],
)
def test_a_case_that_is_missing_or_there_twice_is_an_error(second, message):
    whole = merged(measured(1), measured(2, **second))
    assert (whole.exit_status, message in whole.errors[0]) == (2, True)


def test_a_suite_whose_cases_are_all_skipped_is_an_error():
    def skipping(index):
        shard, plans = dealt(index, 2, s=SUITE)
        cases = [TIME.without_values(name, "skipped") for name in plans[0].selection.share(NAMES)]
        part = BenchmarkResult(name="s", verdict="skipped", cases=cases)
        return with_parts(result(part, shard=shard), plans)

    assert merged(skipping(1), measured(2)).exit_status == 0
    whole = merged(skipping(1), skipping(2))
    assert whole.exit_status == 2
    assert "only cases that are skipped" in whole.benchmarks[0].failures[0].reason


def test_shards_that_took_the_same_part_are_an_error():
    first = measured(1)
    again = first.model_copy(update={"shard": first.shard.model_copy(update={"index": 2})})
    assert "do not hold each case of s once" in merged(first, again).errors[0]


def test_a_suite_that_failed_in_one_shard_is_reported_as_that():
    shard, plans = dealt(2, 2, s=SUITE)
    failed = with_parts(result(BenchmarkResult(name="s", verdict="failed"), shard=shard), plans)
    whole = merged(measured(1), failed)
    assert (whole.exit_status, whole.errors, whole.benchmarks[0].verdict) == (2, (), "failed")


def test_the_shares_of_alpha_add_up_to_one_for_each_benchmark():
    entries = {
        "functions": SUITE,
        "command": {"command": "true"},
        "together": SUITE | {"judge": "together"},
        "filtered": {"command": "go test -bench .", "format": "go"},
        "script": {"command": "./bench.sh", "format": "go"},
    }
    shares = {name: [] for name in entries}
    for index in range(1, 5):
        for plan in dealt(index, 4, **entries)[1]:
            shares[plan.name].append(plan.selection.fraction)
    split = ("functions", "filtered")
    assert shares == {name: [0.25] * 4 if name in split else [1] for name in entries}


def test_a_part_is_judged_at_its_share_of_alpha():
    def outcome(alpha, share):
        world = World(1)
        subject = world.subject([world.recorded("alternate", 1.3) for _ in range(3)])
        (judged,) = world.check([replace(subject, alpha_share=share)], alpha=alpha).benchmarks
        return judged

    assert outcome(0.25, 2**-20) == outcome(2**-22, 1) != outcome(0.25, 1)


def test_a_suite_that_cannot_be_split_says_why():
    shard, plans = dealt(1, 2, s={"command": "./bench.sh", "format": "go"})
    (notice,) = with_parts(result(benchmark("s"), shard=shard), plans).notices
    assert notice.startswith("One shard measured all of s, because perfwatch cannot make")


def test_stored_shards_of_whole_benchmarks_still_merge():
    whole = load_check(sorted(Path(__file__).parents[1].glob("data/shards-format-1/*.json")))
    verdicts = {each.name: each.verdict for each in whole.benchmarks}
    assert (verdicts, whole.exit_status) == ({"suite": "unchanged", "size": "regressed"}, 1)
