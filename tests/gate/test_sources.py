"""What the loop does with all that a source can tell it."""

from dataclasses import replace

import pytest

from perfwatch.gate.schedule import Shares
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.result import SAME_CODE_METHOD, CaseResult, Verdict
from perfwatch.model.sampling import JobState
from tests.support.replay import World


@pytest.fixture
def world():
    return World(7)


def constant(factor=1):
    return lambda draw: (1, factor)


def same_code(name):
    case = CaseResult(
        name=name,
        metric="time",
        unit="s",
        better="lower",
        mode="none",
        verdict=Verdict.UNCHANGED,
        method=SAME_CODE_METHOD,
    )
    return JobState([], "none", unpaired=[case])


def spy(subject):
    """The orders of each call of `take`."""
    calls, take = [], subject.source.take
    subject.source.take = lambda orders: calls.append(orders) or take(orders)
    return calls


@pytest.mark.parametrize("budget", [50, 1e9])
def test_a_group_is_ordered_together(world, budget):
    subject = world.suite([constant()] * 27)
    assert world.check([subject], budget).benchmarks[0].verdict == "unchanged"
    assert [len(jobs) for jobs in subject.source.starts] == [27] * 6


def test_what_the_change_reaches_goes_first(world):
    other, subject = (world.subject([constant()] * 9, name) for name in ("other", "bench"))
    subject.source.jobs["bench[5]"].reached = True
    results = world.check([other, subject], budget=0.1).benchmarks
    assert [case.job for each in results for case in each.cases if case.baseline] == ["bench[5]"]
    assert [len(each.cases) for each in results] == [9, 9]


def test_orders_say_what_is_left_of_the_budget(world):
    subject = world.subject([constant()], source={"cost": 1})
    calls = spy(subject)
    world.check([subject], budget=100)
    assert [orders[0].seconds_left for orders in calls[:2]] == [100, 99]


def test_same_code_takes_no_share_of_alpha():
    def pairs_to_prove(cleared):
        world = World(0)
        subjects = [world.subject([constant(2)])]
        subjects += [world.subject([], f"b{n}") for n in range(cleared)]
        for subject in subjects:
            subject.source.jobs.update({f"s{n}": same_code(f"s{n}") for n in range(cleared)})
        first, *others = world.check(subjects).benchmarks
        assert (first.verdict, len(first.cases)) == ("regressed", 1 + cleared)
        assert all(each.verdict == "unchanged" for each in others)
        return len(first.cases[0].baseline)

    assert pairs_to_prove(50) == pairs_to_prove(0)


def test_a_job_that_never_ran_is_listed(world):
    subject = world.subject([constant()], source={"cost": 10})
    subject.source.jobs["unknown"] = JobState([], "replay")
    cases = world.check([subject], budget=5).benchmarks[0].cases
    assert (cases[1].name, cases[1].verdict) == ("unknown", "inconclusive")


def test_a_shard_may_hold_no_job_of_a_benchmark(world):
    assert world.check([world.subject([])]).benchmarks[0].cases == ()


def test_caveats_are_passed_on_once(world):
    subject, caveat = world.subject([constant()] * 2), Caveat(CaveatKind.GUARD_OFF, "It was off.")
    for state in subject.source.jobs.values():
        state.caveats.append(caveat)
    assert world.check([subject]).caveats == (caveat,)


def test_pairs_that_are_delivered_again_are_not_counted_as_cheap(world):
    subject = world.subject([world.normal(1.05)], source={"cost": 1})
    take, pairs = subject.source.take, []

    def redelivering(orders):
        for batch in take(orders):
            pairs.extend(batch.pairs)
            yield replace(batch, pairs=list(pairs), discard_earlier=True)

    subject.source.take = redelivering
    calls = spy(subject)
    world.check([subject], budget=10)
    assert len(calls) > 2
    assert all(order.affordable == order.seconds_left for (order,) in calls[1:])


def test_min_pairs_cannot_be_lowered(world):
    subject = world.subject([constant()])
    (state,), take = subject.source.jobs.values(), subject.source.take

    def wavering(orders):
        state.min_pairs = 0 if world.now else 30
        return take(orders)

    subject.source.take = wavering
    assert len(world.check([subject]).benchmarks[0].cases[0].baseline) == 30


def test_cases_that_are_nearly_proven_run_on_after_the_joiner(world):
    (result,) = world.check([world.suite([world.normal(2)] * 30)]).benchmarks
    assert {case.verdict for case in result.cases} == {"regressed"}


def test_a_job_that_only_holds_notes_is_no_case(world):
    subject = world.subject([constant()] * 3, source={"cost": 10})
    subject.source.jobs["suite"] = JobState([], "none", ended=Verdict.NEW)
    assert "in 3 of its 3 cases" in world.check([subject], budget=15).errors[0]


def test_chance_failures_are_paid_for_out_of_alpha(world):
    subjects = [world.subject([constant()] * jobs, f"b{jobs}") for jobs in (1, 4)]
    subjects[1].source.jobs["same"] = same_code("same")
    spies = [spy(subject) for subject in subjects]
    world.check(subjects, alpha=0.02)
    told = {(each.job, each.failure_alpha) for calls in spies for call in calls for each in call}
    assert sorted(alpha for _, alpha in told) == pytest.approx([0.000125] * 4 + [0.0005])
    shares = Shares.split(0.01, cases=4, families=1)
    assert 4 * shares.case + shares.family + 0.0005 == pytest.approx(0.01)
