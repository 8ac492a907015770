import time

import pytest

from perfwatch.cli import progress
from perfwatch.gate.paired.loop import LoopProgress, run_loop
from perfwatch.model.result import Policy
from tests.support.replay import World


def test_the_loop_counts_cases_and_the_time_left():
    world, steps = World(0), []
    subjects = [world.suite([lambda draw: (1, 1)] * 27), world.subject([lambda draw: (1, 2)])]
    run_loop(subjects, Policy(budget_s=600, benchmark_count=2), lambda: world.now, steps.append)
    first, last = steps[0], steps[-1]
    assert (first.settled, first.total, first.seconds_left) == (0, 28, 600)
    assert (last.settled, last.total, last.seconds_left) == (28, 28, pytest.approx(600 - world.now))


def test_what_the_budget_left_open_is_not_counted_as_settled():
    world, steps = World(0), []
    subject = world.subject([lambda draw: (1, 1), world.normal(1.04, 0.3)])
    run_loop([subject], Policy(budget_s=5), lambda: world.now, steps.append)
    assert (steps[-1].settled, steps[-1].total) == (1, 2)


def test_a_log_goes_on_while_nothing_happens(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_LOG_S", 0.01)
    monkeypatch.setattr(progress.time, "monotonic", lambda: now)

    def wait_for(text):
        for _ in range(3000):
            if text in capsys.readouterr().err:
                return
            time.sleep(0.01)
        pytest.fail(f"{text!r} was never shown")

    now = 0
    with progress.show_progress() as display:
        display.stage("Building main")
        now = 75
        wait_for("Building main (1m 15s so far)")
        display.stage("Measuring")
        display.step(LoopProgress("asv", pairs=81, settled=12, total=27, seconds_left=100))
        now = 105
        wait_for("Measuring: 12 of 27 cases settled, at most 1m 10s left (81 pairs of asv)")
