"""How `auto` chooses, on scripted runs: real ones depend on how busy the machine is."""

import random
from dataclasses import replace
from itertools import count

import pytest

from perfwatch.config.load import command_config
from perfwatch.config.thresholds import Thresholds
from perfwatch.gate.paired.loop import run_loop
from perfwatch.measure.plan import plan_benchmarks
from perfwatch.measure.sharing.ladder import evidence, next_step
from perfwatch.measure.sharing.records import Sharing, Step, Terms, Trial
from perfwatch.model.result import Policy, Threshold
from perfwatch.model.sampling import Subject
from tests.support.replay import World
from tests.support.scripted import ScriptedRunner, run


def check(candidate, baseline=None, budget=600, threshold="5%"):
    """`candidate` gets the pair's number and whether the core is shared."""

    def pair(draw, shared):
        return {"baseline": baseline or run(), "candidate": candidate(len(runner.widths), shared)}

    runner = ScriptedRunner(pair)
    return judge(runner, budget, threshold), runner


def outcome_of(runner, budget=600, threshold="5%", **policy):
    (plan,) = plan_benchmarks(command_config(["x"]), (), Thresholds.parse(threshold))
    subject = Subject("x", runner.source(plan))
    return run_loop([subject], Policy(budget_s=budget, **policy), lambda: runner.now)


def judge(runner, *arguments, **policy):
    return outcome_of(runner, *arguments, **policy).benchmarks[0].cases[0]


def test_a_cpu_bound_command_shares_every_core_after_one_pilot():
    case, runner = check(lambda *_: run())
    assert (case.mode, case.verdict, runner.widths) == ("shared-core", "unchanged", [1] + [2] * 6)


def caveats_of(alone_s, shared_s, waited=0.0, overlap=0.0):
    """Each gives a run's CPU time, from the pair's number."""

    def pair(draw, shared):
        cpu = (shared_s if shared else alone_s)(len(runner.widths))
        usage = run(cpu, wall=cpu * (1 + shared) + waited, waited=waited, overlap=overlap)
        return {"baseline": usage, "candidate": usage}

    runner = ScriptedRunner(pair)
    return [each.kind for each in outcome_of(runner).caveats], len(runner.widths)


@pytest.mark.parametrize("start_s", [0, 0.05, 0.2])
def test_a_loop_that_watches_the_clock_is_noticed(start_s):
    kinds, _ = caveats_of(lambda _: start_s + 1, lambda _: start_s + 0.5)
    assert kinds == ["fixed-time"]


def test_a_cold_first_run_is_not_taken_for_such_a_loop():
    assert caveats_of(lambda pair: 2 if pair == 1 else 1, lambda _: 1) == ([], 8)


def test_nor_is_a_command_that_mostly_sleeps():
    assert caveats_of(lambda _: 0.002, lambda _: 0.001, waited=1)[0] == []


def test_nor_are_threads_that_hand_over_more_cheaply_on_one_core():
    assert caveats_of(lambda _: 2, lambda _: 1, overlap=0.3)[0] == []


@pytest.mark.parametrize("switches", [0.02, 0.1, 0.3])
def test_nor_is_a_machine_that_has_two_speeds(switches):
    draws, found = random.Random(1), []
    for _ in range(40):
        speeds = [draws.choice([1, 2])]
        while len(speeds) < 1000:
            speeds.append(3 - speeds[-1] if draws.random() < switches else speeds[-1])
        found += caveats_of(speeds.__getitem__, speeds.__getitem__)[0]
    assert found == []


@pytest.mark.parametrize("candidate", [run(written=5), run(written=None)])
def test_a_command_that_may_write_files_never_runs_beside_its_twin(candidate):
    case, runner = check(lambda *_: candidate)
    assert (case.mode, set(runner.widths)) == ("shared-core", {1})


def test_a_large_command_never_runs_beside_its_twin():
    _, runner = check(lambda *_: run(memory=1e9), baseline=run(memory=1e9))
    assert set(runner.widths) == {1}


def test_byte_code_from_the_first_run_costs_one_pair_on_one_core():
    _, runner = check(lambda pair, _: run(written=999 if pair == 1 else 0))
    assert runner.widths == [1, 1, 2, 2, 2, 2, 1]


def test_pairs_beside_a_run_that_wrote_a_file_are_taken_again():
    case, runner = check(lambda pair, _: run(0.05, written=5) if pair == 4 else run())
    assert (set(case.candidate), runner.widths[-6:]) == ({0.1}, [1] * 6)


def test_different_working_sets_run_in_turn_on_every_core():
    case, runner = check(lambda *_: run(memory=12e6))
    assert (case.mode, case.clock, runner.widths) == ("alternate", "cpu", [1] + [2] * 6)


def test_a_working_set_that_the_first_run_hid_ends_the_sharing():
    case, _ = check(lambda pair, _: run(memory=9e6 if pair == 1 else 5e6))
    assert (case.mode, "amounts of memory" in case.notes[0]) == ("alternate", True)


def test_a_sleep_is_seen_while_the_sides_run_in_turn_on_cpu_time():
    case, _ = check(lambda pair, _: run(memory=12e6, waited=0.05 if pair > 3 else 0))
    assert (case.clock, case.verdict) == ("cpu+wait", "regressed")


def test_a_busy_machine_is_not_taken_for_waiting():
    assert check(lambda *_: run(wall=0.3))[0].mode == "shared-core"


@pytest.mark.parametrize(
    ("candidate", "reason"),
    [
        (run(memory=12e6), "different amounts of memory"),
        (run(faults=1200), "different amounts of memory"),
        (run(waited=None), "cannot show whether"),
    ],
)
def test_what_a_shared_core_would_distort_leads_to_alternating(candidate, reason):
    case, _ = check(lambda *_: candidate)
    assert (case.mode, reason in case.notes[0]) == ("alternate", True)


def test_wall_time_is_never_taken_on_a_shared_core_whatever_the_mode():
    blind = run(waited=None).usage
    history, forced = [Trial(Step(Sharing.SHARED), blind, blind)], Terms(Sharing.SHARED)
    step = next_step(history, forced)
    assert (step.level, evidence(history, step, warm_up=False)) == (Sharing.ALONE, [])


def test_lost_parallelism_is_a_regression():
    case, _ = check(lambda *_: run(), baseline=run(overlap=0.05))
    assert case.verdict == "regressed"


def test_a_program_that_is_serial_only_when_held_to_one_core_gets_the_whole_machine():
    def pair(draw, shared):
        overlap = 0 if shared else 0.04
        return {"baseline": run(0.1, overlap=overlap), "candidate": run(0.104, overlap=overlap)}

    case = judge(ScriptedRunner(pair))
    assert (case.mode, case.verdict) == ("alternate", "regressed")


def test_threads_that_slow_each_other_down_only_on_several_cores_are_found():
    noise = random.Random(0)

    def pair(draw, shared):
        speed = noise.uniform(0.1, 0.14)
        slower = speed * (1 if shared else 1.1)
        return {
            "baseline": run(speed, overlap=speed / 2),
            "candidate": run(slower, overlap=slower / 2),
        }

    assert judge(ScriptedRunner(pair)).verdict == "regressed"


def test_threads_whose_work_is_lost_in_a_long_wait_share_the_core():
    waiting = run(0.004, overlap=0.003, waited=0.1)
    case, _ = check(lambda *_: waiting, baseline=waiting)
    assert (case.mode, case.verdict) == ("shared-core", "unchanged")


def test_a_runtimes_own_threads_share_the_core():
    case, _ = check(lambda *_: run(overlap=0.04), baseline=run(overlap=0.04))
    assert (case.mode, case.verdict) == ("shared-core", "unchanged")


def test_a_small_loss_of_parallelism_that_one_core_hides_is_found():
    def pair(draw, shared):
        return {"baseline": run(overlap=0 if shared else 0.01), "candidate": run()}

    case = judge(ScriptedRunner(pair))
    assert (case.mode, case.verdict) == ("alternate", "regressed")


@pytest.mark.parametrize(("wait", "verdict"), [(0.01, "unchanged"), (0.02, "regressed")])
def test_a_steady_sleep_is_timed_on_the_shared_core(wait, verdict):
    case, _ = check(lambda *_: run(0.07, waited=wait), baseline=run(0.07, waited=0.01))
    assert (case.mode, case.verdict) == ("shared-core", verdict)


def test_an_occasional_sleep_after_the_pilot_is_seen():
    case, _ = check(lambda pair, _: run(waited=0.3 if pair % 7 == 0 else 0))
    assert case.verdict == "regressed"


@pytest.mark.parametrize("waits", [{4: 0.02}, {3: 0.02, 7: 0.03}, {1: 0.5}])
def test_stray_waits_do_not_end_the_sharing(waits):
    case, _ = check(lambda pair, _: run(waited=waits.get(pair, 0)))
    assert (case.mode, case.verdict) == ("shared-core", "unchanged")


def test_a_wait_that_passes_in_the_queue_is_found():
    case, _ = check(lambda _, shared: run(waited=0 if shared else 0.05))
    assert (case.mode, case.verdict) == ("alternate", "regressed")
    assert "wait longer or shorter" in case.notes[0]


def test_a_deadline_that_passed_while_the_machine_was_busy_is_found_once_it_is_free():
    def candidate(pair, shared):
        return run(wall=0.4) if pair == 1 else run(waited=0 if shared else 0.05)

    assert check(candidate)[0].verdict == "regressed"


def test_a_machine_that_stays_busy_costs_no_further_pairs():
    def pair(draw, shared):
        return dict.fromkeys(("baseline", "candidate"), run(wall=0.8 if shared else 0.4))

    runner = ScriptedRunner(pair)
    assert (judge(runner).verdict, len(runner.widths)) == ("unchanged", 7)


@pytest.mark.parametrize("lucky", [0, 1, 4])
def test_contention_is_found_though_the_threads_did_not_meet_in_one_pair(lucky):
    usual, alone = run(overlap=0.004), count()

    def candidate(_, shared):
        return usual if shared or next(alone) == lucky else run(0.14, overlap=0.024)

    assert check(candidate, baseline=usual)[0].verdict == "regressed"


def test_runs_that_wait_for_each_other_are_taken_one_at_a_time():
    def pair(draw, shared):
        first, second = run(), run(waited=0.1 if shared else 0)
        sides = ("candidate", "baseline") if draw.candidate_first else ("baseline", "candidate")
        return dict(zip(sides, (first, second), strict=True))

    case = judge(ScriptedRunner(pair))
    assert (case.mode, case.verdict, set(case.candidate)) == ("alternate", "unchanged", {0.1})


def test_runs_of_one_side_that_wait_for_each_other_raise_no_alarm():
    case, _ = check(lambda pair, shared: run(waited=0.1 * (shared and pair % 2)))
    assert (case.mode, case.verdict) == ("alternate", "unchanged")


def test_a_case_climbs_back_once_a_disturbance_has_passed():
    noise = random.Random(1)

    def candidate(pair, shared):
        return run(waited=0.05 * (pair < 8)) if shared else run(0.1 * noise.uniform(0.5, 1.9))

    case, runner = check(candidate)
    assert (case.mode, case.verdict) == ("shared-core", "unchanged")
    assert runner.widths[8:20] == [1] * 12


def test_a_candidate_that_crashes_now_and_then_fails_though_it_also_waits_once():
    def candidate(pair, shared):
        return run(waited=0.03 * (pair == 5), problem="crashed" if pair % 10 == 1 else None)

    assert check(candidate)[0].verdict == "failed"


@pytest.mark.parametrize(("left", "doubts"), [("candidate", 1), ("baseline candidate", 0)])
def test_work_left_to_a_background_process_is_put_in_doubt(left, doubts):
    runs = {side: run(left_processes=side in left) for side in ("baseline", "candidate")}
    assert len(outcome_of(ScriptedRunner(lambda *_: runs)).caveats) == doubts


@pytest.mark.slow
def test_choosing_the_level_from_the_runs_keeps_false_alarms_within_alpha():
    """Recorded noise, with waits in spells, so that cases fall and climb."""

    def simulate(seed):
        world, luck = World(seed), random.Random(seed)

        def pair(draw, shared):
            values = world.recorded("shared-core" if shared else "alternate", 1.024)(draw)
            disturbed = shared and len(runner.widths) < seed % 30
            return {
                side: run(value, waited=value * luck.random() * disturbed)
                for side, value in zip(("baseline", "candidate"), values, strict=False)
            }

        runner = ScriptedRunner(pair)
        return judge(runner, 30, seed=seed, alpha=0.05)

    cases = list(map(simulate, range(200)))
    assert sum(case.verdict == "regressed" for case in cases) <= 0.05 * len(cases)
    assert {case.mode for case in cases} == {"shared-core", "alternate"}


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
    times = iter([90, 90.1, 89.9, 90.2] * 2)
    case, runner = check(lambda *_: run(next(times)), baseline=run(60), budget=1210)
    assert (case.verdict, len(case.baseline), len(runner.widths)) == ("regressed", 8, 8)


def test_a_job_that_starts_abreast_is_taken_alone_only_once_it_has_a_threshold():
    terms = Terms(Sharing.OWN_CORE, calibrates=True, starts_abreast=True)
    abreast, usage = Step(Sharing.OWN_CORE, abreast=True), run().usage
    history = [Trial(abreast, usage, usage)] * 4
    assert [next_step(history[:pairs], terms) for pairs in (0, 1, 4)] == [abreast] * 3
    tested = replace(terms, threshold=Threshold(amount=0.05))
    assert next_step(history[:1], tested).level is Sharing.ALONE
    late = next_step(history, tested)
    assert (late.taken_on, evidence(history, late, warm_up=False)) == (Sharing.ALONE, [0, 1, 2, 3])
