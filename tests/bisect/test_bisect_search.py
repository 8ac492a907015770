"""The search on made-up histories, with the real loop as its judge."""

import math

import pytest

from perfwatch.gate.bisect.search import MOST_SKIPPED, find_blame
from perfwatch.gate.bisect.symptom import Symptom
from perfwatch.model.metric import Kind
from tests.support.replay import World


class Line:
    """Commit `n` is the parent of `n + 1`. A level of None does not build."""

    def __init__(self, levels, noise=None, seed=0, better="lower", cases=1):
        self.levels, self.noise, self.better, self.cases = levels, noise, better, cases
        self.world, self.measured, self.budget = World(seed), [], 600

    def line(self, good, bad):
        return [str(number) for number in range(int(good), int(bad) + 1)]

    def branches(self, parent, commit):
        return []

    def measure(self, baseline, candidate, seconds):
        self.measured.append((baseline, candidate))
        old, new = self.levels[int(baseline)], self.levels[int(candidate)]
        if old is None or new is None:
            return "does not build"
        self.world.seed += 1000
        if self.noise:
            sampler, kind = self.world.recorded(self.noise, new / old), Kind.TIMING
        else:
            sampler, kind = (lambda draw: (old, new)), Kind.EXACT
        source = {"kind": kind, "better": self.better}
        return self.world.judge([sampler] * self.cases, seconds or self.budget, source=source)

    def blame(self):
        bad = str(len(self.levels) - 1)
        ends = self.measure("0", bad, None)
        symptom = Symptom.of(ends)
        return symptom and find_blame(self, self.measure, symptom, "0", bad, ends)


def step(at, size=1.1, commits=24):
    return [100 * (size if number >= at else 1) for number in range(commits + 1)]


def span(blame):
    return int(blame.span.baseline), int(blame.span.candidate)


@pytest.mark.parametrize("at", range(1, 25))
def test_a_step_is_named_wherever_it_is_and_confirmed_against_its_parent(at):
    history = Line(step(at))
    assert history.blame().commit == str(at)
    assert (str(at - 1), str(at)) in history.measured
    assert len(history.measured) <= math.ceil(math.log2(24)) + 2


def test_a_fall_is_the_regression_where_higher_is_better():
    assert Line(step(7, 0.8), better="higher").blame().commit == "7"
    assert Line(step(7, 1.2), better="higher").blame() is None


def test_broken_commits_away_from_the_step_do_not_hide_it():
    levels = step(17)
    levels[3:16] = [None] * 13
    assert Line(levels).blame().commit == "17"


@pytest.mark.parametrize(("broken", "expected"), [([9], (8, 10)), ([8, 7], (6, 9))])
def test_a_broken_commit_at_the_step_leaves_the_smallest_range(broken, expected):
    blame = Line([None if n in broken else level for n, level in enumerate(step(9))]).blame()
    assert (blame.answer, blame.commit, span(blame)) == ("skipped", None, expected)


def test_a_long_broken_stretch_is_not_tried_commit_by_commit():
    history = Line([100, *[None] * 2000, 120])
    assert span(history.blame()) == (0, 2001)
    assert len(history.measured) == MOST_SKIPPED + 1


def test_a_creep_gives_the_commits_over_which_it_crept():
    blame = Line([100 * 1.015 ** min(max(n - 6, 0), 10) for n in range(25)]).blame()
    assert (blame.answer, blame.commit, span(blame)) == ("spread", None, (6, 16))


def test_a_large_step_is_named_though_a_creep_crossed_the_threshold_first():
    assert Line([100, 102, 104, 106, 108, 108, 108, 160, 160]).blame().commit == "7"


def test_of_two_steps_the_first_is_named_and_the_second_is_pointed_out():
    blame = Line([100, 100, 110, 110, 110, 110, 200, 200]).blame()
    assert blame.commit == "2"
    assert (blame.rest.baseline, blame.rest.candidate) == ("2", "7")
    assert Line(step(5)).blame().rest is None


def test_an_interrupt_keeps_what_is_known():
    class Interrupted(Line):
        def measure(self, *arguments):
            if len(self.measured) == 2:
                raise KeyboardInterrupt
            return super().measure(*arguments)

    blame = Interrupted(step(3)).blame()
    assert (blame.answer, blame.commit, span(blame)) == ("interrupted", None, (0, 12))


def test_a_step_that_the_budget_cannot_confirm_is_not_named():
    class Hurried(Line):
        def measure(self, *arguments):
            self.budget = 0.5 if self.measured else 600
            return super().measure(*arguments)

    blame = Hurried(step(9), "shared-core").blame()
    assert (blame.answer, blame.commit) == ("unsettled", None)
    assert span(blame)[0] < 9 <= span(blame)[1]


@pytest.mark.parametrize(("noise", "size"), [("shared-core", 1.1), ("alternate", 1.25)])
@pytest.mark.slow
def test_under_recorded_noise_the_step_is_found_and_no_other_commit_is_blamed(noise, size):
    named = [(Line(step(at, size), noise, seed=at).blame().commit, str(at)) for at in range(1, 25)]
    assert all(commit in (culprit, None) for commit, culprit in named)
    assert sum(commit == culprit for commit, culprit in named) >= 23


def test_under_recorded_noise_a_creep_is_blamed_on_no_commit():
    levels = [100 * 1.01**number for number in range(25)]
    blames = [Line(levels, "shared-core", seed).blame() for seed in range(8)]
    assert [blame.commit for blame in blames] == [None] * 8
    assert all(span(blame)[1] - span(blame)[0] >= 12 for blame in blames)


def test_a_step_that_only_the_joiner_sees_is_followed(monkeypatch):
    monkeypatch.setattr("perfwatch.gate.paired.family._MOST_TO_NAME", 0)
    blame = Line(step(11), "shared-core", cases=30).blame()
    assert (blame.case, blame.commit) == (None, "11")
