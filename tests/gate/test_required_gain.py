"""With `require_gain` the loop goes on for a gain that it would otherwise leave unproven."""

import pytest

from perfwatch.gate.paired.loop import run_loop
from perfwatch.model.result import Policy, Result, Side
from perfwatch.model.sampling import Subject
from tests.support.replay import World, allowed
from tests.support.whole_suite import Timed, WholeSuite


def judge(world, subject, *, seeks=True, budget=600):
    policy = Policy(budget_s=budget, seed=world.seed, require_gain=True)
    terms = policy.model_copy(update={"require_gain": seeks})
    outcome = run_loop([subject], terms, lambda: world.now)
    found = {"benchmarks": outcome.benchmarks, "errors": outcome.errors, "policy": policy}
    return Result(baseline=Side(), candidate=Side(), **found)


def check(*changed, seed=1, **terms):
    world, tests = World(seed), [*changed, *(Timed() for _ in range(30 - len(changed)))]
    return judge(world, Subject("tests", WholeSuite(world, tests)), **terms)


@pytest.mark.parametrize(
    "gain",
    [
        pytest.param([Timed(seconds=20e-6, factor=0.8, spread=0.05)], id="under the floor"),
        pytest.param([Timed(factor=0.9, spread=0.15)], id="in much noise"),
        pytest.param([Timed(seconds=20e-6, factor=0.8, spread=0.05)] * 30, id="in every case"),
    ],
)
def test_it_proves_what_a_usual_check_would_not(gain):
    assert not check(*gain, seeks=False).gain.proven
    result = check(*gain)
    assert result.exit_status == 0
    assert set(result.gain.proven) <= {f"tests/test_{at}" for at in range(len(gain))}


def test_a_gain_that_the_budget_could_not_prove_is_open():
    result = check(Timed(seconds=20e-6, factor=0.4), budget=10)
    assert (result.exit_status, result.gain.proven, result.gain.open) == (1, (), ("tests/test_0",))


def test_a_gain_under_the_threshold_is_none_and_does_not_use_up_the_budget():
    result = check(Timed(factor=0.97))
    assert (result.exit_status, result.gain.proven) == (1, ())
    assert result.benchmarks[0].seconds < 60


@pytest.mark.parametrize(
    ("other", "field"),
    [
        (Timed(factor=1.3), "worse"),
        (Timed(seconds=10e-6, factor=3), "worse"),
        (Timed(factor=1.04, spread=0.3), "open"),
    ],
)
def test_every_other_case_must_be_settled_and_no_worse(other, field):
    result = check(Timed(factor=0.5), other, budget=60)
    assert result.gain.proven == ("tests/test_0",)
    assert (result.exit_status, getattr(result.gain, field)) == (1, ("tests/test_1",))


@pytest.mark.slow
def test_the_longer_search_finds_a_gain_of_half_the_threshold_no_more_often_than_alpha():
    def passes(seed):
        world = World(seed)
        subject = world.subject([world.two_humped(0.9751, slow=1.15) for _ in range(3)])
        return judge(world, subject).passed

    assert sum(map(passes, range(200))) <= allowed(200, 0.01)
