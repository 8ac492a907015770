"""How `auto` chooses, on scripted runs: real ones depend on how busy the machine is."""

import pytest

from perfwatch.config.load import command_config
from perfwatch.config.thresholds import Thresholds
from perfwatch.gate.paired.loop import run_loop
from perfwatch.measure.plan import plan_benchmarks
from perfwatch.measure.sources import timed
from perfwatch.model.result import Policy
from perfwatch.model.sampling import Subject
from tests.support.scripted import ScriptedRunner, run


@pytest.fixture(autouse=True)
def _linux(monkeypatch):
    monkeypatch.setattr(timed, "can_share_core", lambda: True)


def check(candidate, baseline=None, budget=600, threshold="5%"):
    """`candidate` gets the pair's number and whether the core is shared."""

    def pair(draw, shared):
        return {"baseline": baseline or run(), "candidate": candidate(len(runner.widths), shared)}

    runner = ScriptedRunner(pair)
    return judge(runner, budget, threshold), runner


def judge(runner, budget=600, threshold="5%"):
    (plan,) = plan_benchmarks(command_config(["x"]), (), Thresholds.parse(threshold))
    subject = Subject("x", timed.TimedSource(plan, runner))
    (case,) = run_loop([subject], Policy(budget_s=budget), lambda: runner.now).benchmarks[0].cases
    return case


def test_a_cpu_bound_command_shares_every_core_after_one_pilot():
    case, runner = check(lambda *_: run())
    assert (case.mode, case.verdict, runner.widths) == ("shared-core", "unchanged", [1] + [2] * 6)


@pytest.mark.parametrize("candidate", [run(written=5), run(written=None)])
def test_a_command_that_may_write_files_never_runs_beside_its_twin(candidate):
    case, runner = check(lambda *_: candidate)
    assert (case.mode, set(runner.widths)) == ("shared-core", {1})


def test_a_large_command_never_runs_beside_its_twin():
    _, runner = check(lambda *_: run(memory=1e9), baseline=run(memory=1e9))
    assert set(runner.widths) == {1}


def test_byte_code_from_the_first_run_costs_one_pair_on_one_core():
    _, runner = check(lambda pair, _: run(written=999 if pair == 1 else 0))
    assert runner.widths == [1, 1] + [2] * 5


def test_pairs_beside_a_run_that_wrote_a_file_are_taken_again():
    case, runner = check(lambda pair, _: run(0.05, written=5) if pair == 4 else run())
    assert (set(case.candidate), runner.widths[-6:]) == ({0.1}, [1] * 6)


def test_different_working_sets_run_in_turn_on_every_core():
    case, runner = check(lambda *_: run(memory=12e6))
    assert (case.mode, case.clock, runner.widths) == ("alternate", "cpu", [1, 1] + [2] * 6)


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


@pytest.mark.parametrize(
    ("waits", "mode"),
    [({4: 0.02}, "shared-core"), ({3: 0.02, 4: 0.02}, "alternate"), ({4: 0.03}, "alternate")],
)
def test_only_one_short_wait_is_let_pass(waits, mode):
    case, _ = check(lambda pair, _: run(waited=waits.get(pair, 0)))
    assert case.mode == mode


@pytest.mark.parametrize(
    ("every", "wait", "mode"),
    [(1, 0.0006, "alternate"), (3, 0.005, "shared-core"), (3, 0.03, "alternate")],
)
def test_a_fine_threshold_sees_a_small_steady_wait_and_not_the_hypervisor(every, wait, mode):
    case, _ = check(lambda pair, _: run(waited=0 if pair % every else wait), threshold="1%")
    assert case.mode == mode


def test_a_cold_first_run_is_left_out():
    case, _ = check(lambda pair, _: run(1.0, waited=0.5) if pair == 1 else run())
    assert (case.mode, set(case.candidate)) == ("shared-core", {0.1})


def test_a_slowdown_that_only_sharing_causes_is_withdrawn():
    case, _ = check(lambda _, shared: run(0.15 if shared else 0.1))
    assert (case.mode, case.verdict) == ("alternate", "unchanged")


def test_a_slowdown_that_sharing_hides_is_found():
    case, _ = check(lambda _, shared: run(0.1 if shared else 0.114))
    assert (case.mode, case.verdict) == ("alternate", "regressed")


def test_sides_that_do_not_move_together_stop_sharing():
    case, _ = check(
        lambda pair, shared: run(0.07 + (pair - 1) % 12 * 0.006 * 1.5 if shared else 0.1)
    )
    assert (case.mode, "did not move together" in case.notes[0]) == ("alternate", True)


def test_a_slowdown_that_also_shows_apart_stands():
    case, _ = check(lambda _, shared: run(0.15 if shared else 0.148))
    assert (case.mode, case.verdict) == ("shared-core", "regressed")


def test_no_pairs_are_spent_on_a_cross_check_that_noise_would_drown():
    def pair(draw, shared):
        speed = 0.1 if len(runner.widths) % 2 else 0.14
        return {"baseline": run(speed), "candidate": run(1.1 * speed)}

    runner = ScriptedRunner(pair)
    case = judge(runner)
    assert (case.verdict, len(runner.widths)) == ("regressed", 1 + len(case.baseline))


def test_a_slow_benchmark_keeps_its_pilots_as_evidence():
    case, runner = check(lambda *_: run(90), baseline=run(60), budget=610)
    assert (case.verdict, len(case.baseline), len(runner.widths)) == ("regressed", 4, 4)
