"""What failures mean, and how often chance alone can fail a case."""

import random

import pytest
from scipy.stats import binom

from perfwatch.measure.failures import Attempt, Edit, Ending, RunOutcome, meaning, meaning_of_fact
from perfwatch.measure.suite.idle import failed_if_idle
from perfwatch.model.metric import TIME
from perfwatch.model.result import SAME_CODE_METHOD, BenchmarkResult

RAN, ABSENT, SKIPPED, GAVE_UP, CRASHED, STOPPED = map(RunOutcome, Ending)
ALPHA = 0.0005


def verdict(*attempts, edit=Edit.NONE, alpha=ALPHA):
    return meaning([Attempt(*each) for each in attempts], edit, alpha).verdict


@pytest.mark.parametrize(
    ("baseline", "candidate", "edit", "expected"),
    [
        (RAN, RAN, Edit.NONE, None),
        (ABSENT, RAN, Edit.NONE, "new"),
        (SKIPPED, RAN, Edit.NONE, "new"),
        (GAVE_UP, RAN, Edit.NONE, "new"),
        (RAN, ABSENT, Edit.NONE, "removed"),
        (RAN, SKIPPED, Edit.NONE, "removed"),
        (RAN, GAVE_UP, Edit.EDITED, "removed"),
        (RAN, GAVE_UP, Edit.NONE, "failed"),
        (SKIPPED, SKIPPED, Edit.NONE, "skipped"),
        (GAVE_UP, GAVE_UP, Edit.NONE, "skipped"),
        (RAN, CRASHED, Edit.ADDED, "failed"),
        (ABSENT, CRASHED, Edit.ADDED, "failed"),
        (CRASHED, CRASHED, Edit.ADDED, "broken"),
        (CRASHED, RAN, Edit.EDITED, "broken"),
        (CRASHED, RAN, Edit.ADDED, "new"),
        (CRASHED, ABSENT, Edit.NONE, "removed"),
    ],
)
def test_what_always_happens_has_one_meaning(baseline, candidate, edit, expected):
    assert meaning_of_fact(Attempt(baseline, candidate), edit).verdict == expected
    assert verdict(*[(baseline, candidate)] * 12, edit=edit) == expected


@pytest.mark.parametrize("failure", [(RAN, CRASHED), (CRASHED, CRASHED), (STOPPED, STOPPED)])
def test_a_failure_in_company_only_asks_for_a_retry(failure):
    assert meaning([Attempt(*failure, in_company=True)] * 20, Edit.NONE, ALPHA).needs_retry


def test_a_side_that_timed_out_waiting_for_the_other_is_not_blamed():
    assert verdict((STOPPED, STOPPED, True), (RAN, STOPPED)) == "failed"


def test_a_skip_of_a_case_that_has_run_is_a_failure():
    assert meaning([Attempt(RAN, RAN), Attempt(RAN, SKIPPED)], Edit.ADDED, ALPHA).needs_retry


def test_two_failures_of_one_side_are_a_remark_and_ask_for_more_pairs():
    attempts = [Attempt(RAN, CRASHED if at in (3, 20) else RAN) for at in range(25)]
    found = meaning(attempts, Edit.NONE, ALPHA)
    assert (found.verdict, found.flaky, found.min_pairs > 50) == (None, True, True)


def first_verdict(luck, baseline_rate, candidate_rate, alpha, most=120):
    attempts = []
    while len(attempts) < most:
        rates = (baseline_rate, candidate_rate)
        attempts.append(Attempt(*(CRASHED if luck.random() < rate else RAN for rate in rates)))
        if attempts[-1] != Attempt(RAN, RAN) and (
            found := meaning(attempts, Edit.NONE, alpha).verdict
        ):
            return found
    return None


@pytest.mark.slow
@pytest.mark.parametrize("rate", [0.05, 0.2, 0.5])
def test_sides_that_crash_equally_often_are_failed_within_alpha(rate):
    luck, alpha, checks = random.Random(1), 0.1, 400
    failed = sum(first_verdict(luck, rate, rate, alpha, 60) == "failed" for _ in range(checks))
    assert 0 < failed <= binom.ppf(0.99, checks, alpha)


def test_a_candidate_that_crashes_in_one_run_of_four_is_failed():
    luck = random.Random(1)
    assert {first_verdict(luck, 0, 0.25, ALPHA) for _ in range(20)} == {"failed"}


@pytest.mark.parametrize(
    ("cases", "expected"),
    [
        (["broken", "unchanged"], "unchanged"),
        (["broken", "same unchanged"], "failed"),
        (["same broken", "same unchanged"], "unchanged"),
        (["same broken", "skipped", "removed"], "failed"),
        (["skipped", "new"], "unchanged"),
    ],
)
def test_a_suite_fails_if_only_broken_cases_could_have_seen_the_change(cases, expected):
    results = [
        TIME.without_values(
            each, each.split()[-1], method=SAME_CODE_METHOD if "same" in each else None
        )
        for each in cases
    ]
    suite = BenchmarkResult(name="s", verdict="unchanged", cases=results)
    assert failed_if_idle(suite).verdict == expected
