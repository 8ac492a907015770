"""A cheap command gets enough runs to meet one in ten that is slow. A dear one says it did not."""

import pytest

from tests.support.replay import World, allowed


def judged(seed, *, cost, factor=1, budget=1e9, jobs=1):
    world = World(seed)
    usual = world.normal(spread=0.005)

    def sample(draw):
        before, after = usual(draw)
        return before, after * (factor if world.random.random() < 0.1 else 1)

    subject = world.subject([sample] * jobs, source={"cost": cost}, rare_runs_s=3)
    outcome = world.check([subject], budget)
    assert not outcome.errors
    return outcome.benchmarks[0]


@pytest.mark.parametrize(
    ("cost", "budget", "jobs", "pairs"),
    [(0.09, 60, 1, 30), (0.11, 60, 1, 6), (0.09, 2, 1, 6), (0.09, 60, 20, 30), (0.09, 60, 30, 6)],
)
def test_thirty_pairs_are_taken_if_they_are_cheap_and_fit_the_budget(cost, budget, jobs, pairs):
    result = judged(1, cost=cost, budget=budget, jobs=jobs)
    assert {(case.verdict, len(case.baseline)) for case in result.cases} == {("unchanged", pairs)}
    assert any("one in ten" in note for note in result.notes) == (pairs < 30)


def test_a_slow_run_in_ten_is_seldom_missed():
    verdicts = [judged(seed, cost=0.05, factor=30, budget=5).verdict for seed in range(40)]
    assert verdicts.count("unchanged") <= allowed(40, 0.9**30)


def test_a_budget_that_ends_during_the_search_takes_no_verdict_away():
    world = World(1)
    subject = world.subject([world.normal(spread=0.005)], source={"cost": 0.01}, rare_runs_s=3)
    # After the first look the machine stalls.
    outcome = world.check([subject], budget=5, clock=lambda: world.now + 9 * (world.now > 0.065))
    (case,) = outcome.benchmarks[0].cases
    assert (case.verdict, len(case.baseline), outcome.errors) == ("unchanged", 7, ())


def test_a_real_command_gets_them(repo, rare_runs):
    config = "benchmarks: {a: {command: cat value, format: number, unit: ms}}"
    repo.commit({"perfwatch.yml": config, "value": "100"})
    repo.commit({"value": "101"})
    case = repo.check("HEAD~1", "HEAD").case
    assert (case["verdict"], len(case["baseline"])) == ("unchanged", 30)
