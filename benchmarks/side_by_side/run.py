"""perfwatch beside asv, pytest-benchmark and hyperfine, on the same changes.

It needs Linux, git, `cc`, `hyperfine` and an otherwise idle machine. A round takes about a minute.
The folder keeps the set-up and every trial, so the same command goes on after a stop.
"""

import argparse
import fcntl
import json
import os
import platform
import random
import signal
import sys
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path

from benchmarks.side_by_side import workloads
from benchmarks.side_by_side.load import bursts
from benchmarks.side_by_side.replayed import replay
from benchmarks.side_by_side.summary import MACHINES, report
from benchmarks.side_by_side.tools import CHECKOUT, TOOLS, Bench, trial
from benchmarks.support.scratch import run


def schedule(rounds: int) -> Iterator[tuple[str, dict]]:
    """A file name and what is run, for each trial. Every other round is disturbed."""
    for number in range(rounds):
        python = list(workloads.PYTHON)[number // 2 % len(workloads.PYTHON)]
        places = [
            {"workload": workload, "tool": name, "added": added}
            for workload in (python, "compiled")
            for name, tool in TOOLS.items()
            for added in workloads.CHANGES
            if workload in tool.workloads
        ]
        random.Random(number).shuffle(places)
        for index, place in enumerate(places):
            yield f"{number:04}-{index:02}.json", place | {"machine": MACHINES[number % 2]}


def conditions() -> str:
    commit = run(CHECKOUT, "git", "log", "-1", "--format=%h", "perfwatch").strip()
    edited = run(CHECKOUT, "git", "status", "--porcelain", "perfwatch")
    return ", ".join(
        [
            f"perfwatch {commit}{' with uncommitted changes' if edited else ''}",
            *(pin.replace("==", " ") for pin in workloads.PEERS),
            run(CHECKOUT, "hyperfine", "--version").strip(),
            f"Python {platform.python_version()}",
            f"{len(os.sched_getaffinity(0))} cores ({platform.machine()})",
        ]
    )


def store(path: Path, rows: list[dict]) -> None:
    path.with_suffix(".part").write_text(json.dumps(rows))
    path.with_suffix(".part").replace(path)


def stored(work: Path, pattern: str) -> list[dict]:
    return [row for path in sorted(work.glob(pattern)) for row in json.loads(path.read_text())]


def measure(work: Path, rounds: int, replays: int) -> None:
    workloads.prepare(work)
    (work / "trials").mkdir(exist_ok=True)
    if replays:
        print("Replaying recorded noise", file=sys.stderr)
        store(work / "replay.json", replay(replays))
    # Unscored: it compiles the checkout's bytecode, as installing a release would.
    trial(TOOLS["perfwatch"], Bench(work / workloads.NAMES[0]), 0)
    for name, place in schedule(rounds):
        if (work / "trials" / name).exists():
            continue
        bench = Bench(work / place["workload"])
        with bursts(random.getrandbits(32)) if place["machine"] == "disturbed" else nullcontext():
            row = place | trial(TOOLS[place["tool"]], bench, place["added"])
        store(work / "trials" / name, [row | {"conditions": conditions()}])
        outcome = f"ERROR {row['error']}" if "error" in row else f"alarm={row['alarm']}"
        line = "{machine} {workload} {tool} +{added}% {wall:.1f} s".format(**row)
        print(name, line, outcome, file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="keeps the set-up and the trials")
    parser.add_argument("--rounds", type=int, default=20, help="trials a tool and change")
    parser.add_argument("--replays", type=int, default=2000, help="checks a recording and change")
    parser.add_argument("--summary", action="store_true", help="only print the stored results")
    options = parser.parse_args()
    work = options.work.resolve()
    if not options.summary:
        work.mkdir(parents=True, exist_ok=True)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        with (work / "lock").open("w") as lock, suppress(KeyboardInterrupt):
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                sys.exit(f"Another run is using {work}. Wait for it, or use --summary.")
            measure(work, options.rounds, options.replays)
    rows, replays = stored(work, "trials/*.json"), stored(work, "replay.json")
    print(report(rows, replays) if rows or replays else f"No results in {work}.")


if __name__ == "__main__":
    main()
