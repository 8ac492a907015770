"""How `auto` chooses, on scripted runs: real ones depend on how busy the machine is."""

from pathlib import Path

import pytest

from perfwatch.config.load import command_config
from perfwatch.gate.loop import run_loop
from perfwatch.measure import timed
from perfwatch.measure.jobs import plan_benchmarks
from perfwatch.measure.process import Run
from perfwatch.model.result import Policy
from perfwatch.model.sampling import Subject


def run(cpu=0.1, *, wall=None, own=None, waited=0.0, memory=9e6, faults=1000, written=0):
    wall = wall or cpu + (waited or 0)
    return Run(wall, cpu, own or cpu, waited, memory, faults, written, Path())


class ScriptedLane:
    """A runner and its lanes. `candidate` gets the pair's number and whether the core is shared."""

    most_at_once = 2

    def __init__(self, candidate, baseline):
        self.candidate, self.baseline, self.pairs, self.now = candidate, baseline, 0, 0.0
        self.lane, self.at_once, self.widths = self, 1, []

    def abreast(self, attempt, draws, at_once, failed):
        self.at_once = at_once
        outcomes = [(draw, attempt(self, draw, 0)) for draw in draws]
        self.at_once = 1
        return outcomes

    def pair(self, shared):
        self.pairs += 1
        self.widths.append(self.at_once)
        runs = {"baseline": self.baseline, "candidate": self.candidate(self.pairs, shared)}
        self.now += sum(each.wall_s for each in runs.values()) / self.at_once
        return runs

    def alternate(self, task, draw):
        return self.pair(False)

    def apart(self, task, draw, core):
        return self.pair(False)

    def share_core(self, task, draw, core, turn_s):
        return self.pair(True)


@pytest.fixture(autouse=True)
def _linux(monkeypatch):
    monkeypatch.setattr(timed, "can_share_core", lambda: True)


def check(candidate, baseline=None, budget=600, min_pairs=0):
    lane = ScriptedLane(candidate, baseline or run())
    (plan,) = plan_benchmarks(command_config(["x"]), (), None)
    subject = Subject("x", timed.TimedSource(plan, lane), min_pairs=min_pairs)
    (case,) = run_loop([subject], Policy(budget_s=budget), lambda: lane.now).benchmarks[0].cases
    return case, lane


def test_a_cpu_bound_command_shares_every_core_after_one_pilot():
    case, lane = check(lambda *_: run())
    assert (case.mode, case.verdict, lane.widths) == ("shared-core", "unchanged", [1] + [2] * 6)


@pytest.mark.parametrize("candidate", [run(written=5), run(written=None)])
def test_a_command_that_may_write_files_never_runs_beside_its_twin(candidate):
    case, lane = check(lambda *_: candidate)
    assert (case.mode, set(lane.widths)) == ("shared-core", {1})


def test_a_large_command_never_runs_beside_its_twin():
    _, lane = check(lambda *_: run(memory=1e9), baseline=run(memory=1e9))
    assert set(lane.widths) == {1}


def test_byte_code_from_the_first_run_costs_one_pair_on_one_core():
    _, lane = check(lambda pair, _: run(written=999 if pair == 1 else 0))
    assert lane.widths == [1, 1] + [2] * 5


def test_pairs_beside_a_run_that_wrote_a_file_are_taken_again():
    case, lane = check(lambda pair, _: run(0.05, written=5) if pair == 4 else run())
    assert (set(case.candidate), lane.widths[-6:]) == ({0.1}, [1] * 6)


def test_different_working_sets_run_in_turn_on_every_core():
    case, lane = check(lambda *_: run(memory=12e6))
    assert (case.mode, case.clock, lane.widths) == ("alternate", "cpu", [1, 1] + [2] * 6)


def test_a_working_set_that_the_first_run_hid_ends_the_sharing():
    case, _ = check(lambda pair, _: run(memory=9e6 if pair == 1 else 5e6))
    assert (case.mode, "amounts of memory" in case.notes[0]) == ("alternate", True)


def test_a_sleep_is_seen_while_the_sides_run_in_turn_on_cpu_time():
    case, _ = check(lambda pair, _: run(memory=12e6, waited=0.05 if pair > 3 else 0))
    assert (case.clock, case.verdict) == ("wall", "regressed")


def test_a_busy_machine_is_not_taken_for_waiting():
    assert check(lambda *_: run(wall=0.3))[0].mode == "shared-core"


@pytest.mark.parametrize(
    ("candidate", "reason"),
    [
        (run(waited=0.004), "the candidate waits"),
        (run(own=0.05), "several threads or processes"),
        (run(memory=12e6), "different amounts of memory"),
        (run(faults=1200), "different amounts of memory"),
        (run(waited=None), "cannot show whether"),
    ],
)
def test_what_cpu_time_would_miss_leads_to_alternating(candidate, reason):
    case, _ = check(lambda *_: candidate)
    assert (case.mode, reason in case.notes[0]) == ("alternate", True)


def test_lost_parallelism_is_a_regression():
    case, _ = check(lambda *_: run(), baseline=run(wall=0.05, own=0.05))
    assert (case.mode, case.verdict) == ("alternate", "regressed")


def test_an_occasional_sleep_after_the_pilots_is_seen():
    case, _ = check(lambda pair, _: run(waited=0.3 if pair % 7 == 0 else 0))
    assert (case.mode, case.verdict) == ("alternate", "regressed")


def test_a_cold_first_run_is_left_out():
    case, _ = check(lambda pair, _: run(1.0, waited=0.5) if pair == 1 else run())
    assert (case.mode, set(case.candidate)) == ("shared-core", {0.1})


def test_a_slowdown_that_only_sharing_causes_is_withdrawn():
    case, _ = check(lambda _, shared: run(0.15 if shared else 0.1))
    assert (case.mode, case.verdict) == ("alternate", "unchanged")


def test_a_slowdown_that_also_shows_apart_stands():
    case, _ = check(lambda _, shared: run(0.15 if shared else 0.14))
    assert (case.mode, case.verdict) == ("shared-core", "regressed")


def test_a_slow_benchmark_keeps_its_pilots_as_evidence():
    case, lane = check(lambda *_: run(90), baseline=run(60), budget=610)
    assert (case.verdict, len(case.baseline), lane.pairs) == ("regressed", 4, 4)
