"""The wall time that a timed command takes to settle on two cores, pilots included.

    python benchmarks/settling.py

Replays recorded noise through the real loop and the real choice of mode, beside the plain method:
three pilots, one pair at a time, and fourteen looks. Then measures live what the replay assumes.
"""

import json
import random
import statistics
import sys
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from scratch import check, commit, repository

sys.path.insert(0, str(Path(__file__).parents[1]))

from perfwatch.config.load import command_config
from perfwatch.config.thresholds import Thresholds
from perfwatch.gate import schedule
from perfwatch.measure.plan import plan_benchmarks
from perfwatch.model.result import Threshold
from perfwatch.model.sampling import Subject
from tests.support.replay import World
from tests.support.scripted import ScriptedRunner, run

PLAIN_LOOKS = (6, 10, 14, 20, 30, 46, 68, 100, 150, 226, 340, 500, 750, 1100)
PLAIN_PILOTS = 3
BENCHMARKS, CHECKS = 20, 25
# How the candidate's runs differ from the baseline's, which makes `auto` choose.
COMMANDS = {
    "shared core": ("shared-core", {}),
    "in turn, unequal memory": ("alternate", {"memory": 12e6}),
}
ROWS = [
    ("shared core", 5, (0, 7.5, 10)),
    ("shared core", 2, (0, 3)),
    ("shared core", 1, (0, 2)),
    ("in turn, unequal memory", 5, (0, 7.5)),
]
LOOP = "d = {{}}\nfor i in range({steps}):\n    d[i & 4095] = i + d.get(i & 1023, 0) % 7\n"


def plain(recording: str, threshold: float, factor: float) -> float:
    pairs = []
    source = {"threshold": Threshold(amount=threshold / 100)}
    even = dict.fromkeys(PLAIN_LOOKS, 1 / (len(PLAIN_LOOKS) + 2))
    with patch.multiple(schedule, LOOKS=PLAIN_LOOKS, _parts=lambda first: even):
        for world in map(World, range(CHECKS)):
            sampler = world.recorded(recording, factor)
            suite = [world.subject([sampler], f"b{n}", source=source) for n in range(BENCHMARKS)]
            pairs += [len(each.cases[0].baseline) for each in world.check(suite).benchmarks]
    # Alternating pilots count as pairs, but for the warm-up.
    return statistics.fmean(pairs) + (PLAIN_PILOTS if recording == "shared-core" else 1)


def tuned(command: str, threshold: float, factor: float) -> tuple[float, float]:
    """The time in pairs, and the share of benchmarks that regressed."""
    recording, traits = COMMANDS[command]
    (plan,) = plan_benchmarks(command_config(["x"]), (), Thresholds.parse(f"{threshold}%"))
    rounds, regressed = 0.0, 0
    for world in map(World, range(CHECKS)):

        def pair(draw, shared, world=world):
            values = world.recorded(recording if shared else "alternate", factor)(draw)
            return {
                "baseline": run(values[0]),
                "candidate": run(values[1], wall=values[1], **traits),
            }

        runner = ScriptedRunner(pair)
        suite = [Subject(f"b{n}", runner.source(plan)) for n in range(BENCHMARKS)]
        outcome = world.check(suite, clock=lambda runner=runner: runner.now)
        regressed += sum(each.verdict == "regressed" for each in outcome.benchmarks)
        rounds += runner.rounds
    return rounds / CHECKS / BENCHMARKS, regressed / CHECKS / BENCHMARKS


def replay() -> None:
    print("| Command, threshold | Change | Regressed | Time, in pairs | Plain method | Ratio |")
    print("|---|---|---|---|---|---|")
    for command, threshold, changes in ROWS:
        for change in changes:
            ours, regressed = tuned(command, threshold, 1 + change / 100)
            theirs = plain(COMMANDS[command][0], threshold, 1 + change / 100)
            print(
                f"| {command}, {threshold}% | {f'+{change}%' if change else 'none'} "
                f"| {regressed:.1%} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |",
                flush=True,
            )


def live(trials: int = 20) -> None:
    command = [sys.executable, "-S", "loop.py"]
    with repository() as root:

        def measure(tag: str, steps: int, **settings: object) -> tuple[dict, float]:
            config = json.dumps({"benchmarks": {"loop": {"command": command, **settings}}})
            script = LOOP.format(steps=steps) + f"# {tag}\n"
            commit(root, tag, {"perfwatch.yml": config, "loop.py": script})
            _, result, seconds = check(root, tag, tag, "--seed", str(random.randrange(10**6)))
            return result["benchmarks"][0], seconds

        def pair_seconds(tag: str, steps: int, mode: str) -> tuple[float, float]:
            result, _ = measure(tag, steps, mode=mode, min_pairs=60, threshold="1000%")
            values = result["cases"][0]["baseline"]
            return result["seconds"] / len(values), statistics.median(values)

        steps = round(500_000 * 0.07 / pair_seconds("size", 500_000, "auto")[1])
        (alone, _), (abreast, run_s) = (pair_seconds(m, steps, m) for m in ("alternate", "auto"))
        print(
            f"\nLive, a pair of {run_s * 1e3:.0f} ms runs costs {abreast / alone:.2f} of one alone."
        )
        results, runs_s = [], []
        for number in range(trials):
            # The machine's speed drifts, so each trial is sized by the one before.
            steps = round(steps * 0.07 / run_s)
            results.append(measure(f"fine{number}", steps, threshold="1%"))
            runs_s.append(run_s := statistics.median(results[-1][0]["cases"][0]["baseline"]))
    times = sorted(seconds for _, seconds in results)
    outcomes = Counter(f"{each['verdict']} ({each['cases'][0]['mode']})" for each, _ in results)
    print(
        f"At threshold 1%, runs of {statistics.median(runs_s) * 1e3:.0f} ms, from start to exit: "
        f"median {statistics.median(times):.1f} s, {times[0]:.1f} to {times[-1]:.1f} s, "
        f"{sum(each < 10 for each in times)} of {trials} under 10 s; {dict(outcomes)}."
    )


if __name__ == "__main__":
    replay()
    live()
