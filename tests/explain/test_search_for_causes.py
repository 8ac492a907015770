"""The search and its proof, on simulated trees whose true values are known."""

import math
from dataclasses import dataclass, field

import numpy as np
import pytest
from scipy.stats import binom

from perfwatch.gate.explain.narrowing import Clue
from perfwatch.gate.explain.proof import LEVEL, prove
from perfwatch.gate.explain.search import find_causes
from perfwatch.gate.explain.slowdown import BrokenError, OutOfTimeError, Slowdown
from perfwatch.model.explanation import Outcome
from perfwatch.model.result import CaseResult, Threshold, Verdict


@dataclass
class World:
    """The baseline takes 1, and each hunk in `costs` adds its cost until it is undone."""

    hunks: int
    costs: dict
    noise: float = 0.03
    seed: int = 0
    kind: str = "timing"
    better: str = "lower"
    # Undoing the first of a pair without the second breaks the code.
    needs: tuple = ()
    most_pairs: float = math.inf
    pairs: int = 0
    trees: set = field(default_factory=set)

    def __post_init__(self):
        self.random = np.random.default_rng(self.seed)
        self.everything = frozenset(range(self.hunks))

    def cost(self, undone):
        return 1 + sum(cost for hunk, cost in self.costs.items() if hunk not in undone)

    def values(self, undone, count):
        for one, other in self.needs:
            if one in undone and other not in undone:
                raise BrokenError([f"n{other}"])
        if self.kind == "count":
            # Skewed, as the evaluations of a search are, with a mean of 1.
            return self.cost(undone) * self.random.gamma(self.noise**-2, self.noise**2, count)
        # Heavy tails, as on a busy machine.
        noise = np.exp(self.random.standard_t(4, count) * self.noise / 2)
        return (self.cost(undone) * noise) ** (1 if self.better == "lower" else -1)

    def take(self, older, newer, count):
        self.trees.add(older)
        self.pairs += count
        if self.pairs > self.most_pairs:
            raise OutOfTimeError
        machine = self.random.uniform(1, 2) if self.kind == "timing" else 1
        return [(machine * self.values(older, count), machine * self.values(newer, count))]

    @property
    def time_left(self):
        return 1 - self.pairs / self.most_pairs

    def slowdown(self):
        count = {"timing": 12, "count": 60, "exact": 2}[self.kind]
        case = CaseResult(
            name="case",
            metric="time",
            unit="s",
            better=self.better,
            mode="",
            verdict=Verdict.REGRESSED,
            kind=self.kind,
            threshold=Threshold(amount=0.05),
            baseline=self.values(self.everything, count),
            candidate=self.values(frozenset(), count),
        )
        return Slowdown.of([case])

    def search(self, clues=None):
        clues = clues or [Clue(f"file{at // 10}") for at in range(self.hunks)]
        return find_causes(self, self.slowdown(), clues)


def findings(count, hunks, costs, **settings):
    return [World(hunks, costs, seed=seed, **settings).search() for seed in range(count)]


@pytest.mark.parametrize(
    "settings",
    [{}, {"better": "higher"}, {"kind": "count", "noise": 0.1}, {"kind": "exact", "noise": 0}],
)
def test_one_cause_among_many_hunks_is_named_alone_and_proven(settings):
    found = findings(30, 60, {37: 0.2}, **settings)
    assert sum(each.causes == {37} and each.proven for each in found) >= 28
    assert np.median([each.recovered for each in found]) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("second", [0.3, 0.15])
def test_two_independent_causes_are_both_named(second):
    found = findings(30, 40, {5: 0.3, 31: second})
    assert sum(each.causes == {5, 31} and each.proven for each in found) >= 27


def test_three_small_causes_that_a_profile_points_at_take_few_tries():
    costs = {20: 0.15, 60: 0.15, 90: 0.15}
    clues = [Clue(weight=300 if at in costs else 1) for at in range(100)]
    worlds = [World(100, costs, noise=0.02, seed=seed) for seed in range(10)]
    assert sum(world.search(clues).causes == costs.keys() for world in worlds) >= 9
    assert np.median([len(world.trees) for world in worlds]) <= 6


def test_the_share_recovered_is_of_the_time_and_not_of_its_logarithm():
    (found,) = findings(1, 4, {1: 8.5, 2: 1.5}, noise=0.001)
    assert (found.causes, found.recovered) == ({1}, pytest.approx(0.85, abs=0.01))


def test_a_cause_is_named_with_the_hunks_without_which_it_cannot_be_undone():
    found = findings(10, 40, {25: 0.3}, needs=((25, 3), (25, 28), (7, 8), (8, 7), (30, 2)))
    assert sum(each.causes == {3, 25, 28} and each.proven for each in found) >= 9


def test_ties_spare_the_tries_that_would_break():
    needs = [(at, (at + 32) % 64) for at in range(64)]
    world = World(64, {9: 0.5}, needs=needs)
    found = world.search([Clue(ties=frozenset([at % 32])) for at in range(64)])
    assert found.causes == {9, 41}
    assert len(world.trees) <= 12


def test_ten_thousand_hunks_take_few_tries():
    world = World(10_000, {7_654: 0.5})
    assert world.search().causes == {7_654}
    assert len(world.trees) <= 2 * math.log2(10_000)


@pytest.mark.parametrize(("pointed_at", "most_trees"), [(77, 2), (3, 14)])
def test_a_clue_shortens_the_search_and_a_wrong_one_does_not_spoil_it(pointed_at, most_trees):
    world = World(200, {77: 0.5})
    found = world.search([Clue(weight=2000 if at == pointed_at else 1) for at in range(200)])
    assert found.causes == {77}
    assert len(world.trees) <= most_trees


def test_a_slowdown_in_every_hunk_is_called_spread():
    found = findings(5, 100, dict.fromkeys(range(100), 0.005))
    assert {(each.outcome, each.causes) for each in found} == {(Outcome.SPREAD, frozenset())}


def test_a_slowdown_that_does_not_show_again_has_no_cause():
    for seed in range(30):
        seen = World(20, {0: 0.1}, seed=seed).slowdown()
        found = find_causes(World(20, {}, seed=seed), seen, [Clue()] * 20)
        assert not found.proven
        assert (found.outcome, found.causes) == (Outcome.NOT_FOUND, frozenset())


def test_when_the_time_is_up_it_says_how_far_it_got():
    found = World(1000, {600: 0.5}, most_pairs=10).search()
    assert (found.outcome, found.causes) == (Outcome.OUT_OF_TIME, frozenset())
    assert 600 in found.lies_in
    assert len(found.lies_in) <= 500


def test_a_short_search_keeps_time_to_prove_what_it_has():
    chain = [(at, (at + 1) % 10) for at in range(10)]
    world = World(40, {5: 0.5}, needs=chain, most_pairs=60)
    found = world.search()
    assert (found.outcome, found.proven) == (Outcome.OUT_OF_TIME, True)
    assert found.causes == set(range(10))


def test_a_broken_try_is_mended_with_the_hunk_that_its_error_names():
    world = World(200, {77: 0.5}, needs=[(77, 150), (150, 3)])
    clues = [Clue(weight=2000 if at == 77 else 1, names=frozenset([f"n{at}"])) for at in range(200)]
    assert world.search(clues).causes == {3, 77, 150}
    assert max(map(len, world.trees - {world.everything})) == 3


def is_ever_proven(world, slowdown):
    """The search may ask for a proof several times."""
    proofs = (prove(world, slowdown, frozenset([0]), world.everything, at) for at in range(2))
    return any(look.proven for proof in proofs for look in proof)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cost", "settings"),
    [
        (0.04, {"noise": 0.1}),
        (0.1, {"noise": 0.4}),
        (5, {"noise": 0.2}),
        (0.1, {"noise": 0.2, "better": "higher"}),
        (0.2, {"noise": 0.7, "kind": "count"}),
    ],
)
def test_hunks_that_recover_just_half_are_proven_no_more_often_than_the_level(cost, settings):
    worlds = [World(2, {0: cost, 1: cost}, seed=seed, **settings) for seed in range(1500)]
    wrong = sum(is_ever_proven(world, world.slowdown()) for world in worlds)
    assert wrong <= binom.ppf(0.95, len(worlds), LEVEL)
