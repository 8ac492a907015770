"""Whatever happens to a benchmark, the check ends in the same way in every language."""

import pytest

from perfwatch.adapters import ADAPTERS
from tests.support.languages import CRASH, FLOOD, HANG, LANGUAGES, NO_TIME, SLOW, VANISH


@pytest.fixture(params=LANGUAGES)
def check(request, repo):
    def run(before=None, after=None, **on_both):
        repo.commit(request.param.project(**on_both, **before or {}))
        repo.write({**request.param.project(**on_both, **after or {}), "README.md": "Edited."})
        return repo.check("HEAD")

    run.language = request.param
    return run


def verdicts_of(word, outcome):
    """Of a harness that failed as a whole, there is only the benchmark's."""
    found = {case["verdict"] for case in outcome.cases if word in case["name"]}
    return found or set(outcome.verdicts.values())


def assert_the_candidate_failed(outcome, said=""):
    assert (outcome.status, verdicts_of("work", outcome)) == (2, {"failed"}), outcome.text
    failures = outcome.result["benchmarks"][0]["failures"]
    assert {each["side"] for each in failures} == {"candidate"}
    assert said in failures[-1]["reason"] + failures[-1]["output"]


def test_no_adapter_is_left_out_of_these_tests():
    assert {key for each in LANGUAGES for key in each.values[0].benchmark} >= ADAPTERS.keys()


def test_a_slowdown_is_regressed(check):
    outcome = check(after={"mode": SLOW})
    assert (outcome.status, "regressed" in verdicts_of("work", outcome)) == (1, True), outcome.text
    assert "regressed" not in verdicts_of("idle", outcome)


def test_a_crash_fails_the_check(check):
    assert_the_candidate_failed(check(after={"mode": CRASH}))


@pytest.mark.slow
def test_a_hang_fails_the_check(check):
    assert_the_candidate_failed(check(after={"mode": HANG}, timeout="5s"), "timed out")


def test_a_case_that_vanishes_fails_the_check(check):
    assert_the_candidate_failed(check(after={"mode": VANISH}))


@pytest.mark.slow
def test_a_flood_of_output_is_stopped_and_fails_the_check(check):
    assert_the_candidate_failed(check(after={"mode": FLOOD}), "100 MB")


@pytest.mark.parametrize(
    "check", [each for each in LANGUAGES if each.values[0].reports_time], indirect=True
)
def test_a_time_of_zero_fails_the_check(check):
    outcome = check(after={"mode": NO_TIME}, timed_by_itself=True)
    assert_the_candidate_failed(outcome, "a time of zero")


@pytest.mark.parametrize(
    "check", [each for each in LANGUAGES if each.values[0].can_skip], indirect=True
)
def test_a_case_that_both_sides_skip_is_skipped(check):
    outcome = check(skips=True)
    assert (outcome.status, verdicts_of("work", outcome)) == (0, {"skipped"}), outcome.text
    assert outcome.stdout.startswith("perfwatch passed")


def test_a_renamed_case_is_removed_and_new(check):
    outcome = check(after={"name": "toil"})
    found = [verdicts_of(word, outcome) for word in ("work", "toil", "idle")]
    added = "unchanged" if check.language.lends else "new"
    assert (outcome.status, found) == (0, [{"removed"}, {added}, {"unchanged"}]), outcome.text
    assert not outcome.stdout.startswith("perfwatch passed")


def test_a_case_that_crashes_on_both_sides_is_shown_and_not_compared(check):
    outcome = check(mode=CRASH)
    found = [verdicts_of(word, outcome) for word in ("work", "idle")]
    assert (outcome.status, found) == (0, [{"broken"}, {"unchanged"}]), outcome.text
    assert not outcome.stdout.startswith("perfwatch passed")
    assert outcome.result["benchmarks"][0]["failures"]
