"""perfwatch beside asv, pytest-benchmark, pyperf and hyperfine: see docs/comparison.md."""

import argparse
import fcntl
import itertools
import json
import math
import os
import platform
import random
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from statistics import fmean

HERE = Path(__file__).resolve().parent
sys.path[1:1] = [str(HERE.parents[1]), str(HERE.parent)]

import workloads  # noqa: E402
from load import bursts  # noqa: E402
from replayed import replay  # noqa: E402
from summary import report  # noqa: E402
from tools import CHECKOUT, TOOLS, Bench, trials  # noqa: E402


def schedule() -> Iterator[tuple[str, dict, list[float]]]:
    """Batches: a name, what is run where, and the changes. A round is one machine and workload."""
    for number in itertools.count():
        step, chance = number // 2, random.Random(number)
        workload = workloads.NAMES[step % len(workloads.NAMES)]
        peers = [
            (name, same_time)
            for name, tool in TOOLS.items()
            for same_time in (False, True)
            if name != "perfwatch" and workload in tool.workloads
        ]
        if step % 2:
            peers.remove(("pyperf", False))  # It takes as long as the rest of a round.
        peers += [peer for peer in peers if peer[0] == "hyperfine"]  # It has one workload only.
        # perfwatch goes first, to set the time that the peers get, and once more for the targets.
        own = ("perfwatch", False)
        order = [own, *chance.sample([own, *peers], len(peers) + 1)]
        for index, (tool, same_time) in enumerate(order):
            place = {"round": number, "machine": ("quiet", "disturbed")[number % 2]}
            place |= {"workload": workload, "tool": tool, "same_time": same_time}
            changes = chance.sample([0, 7.5, (3, 15)[step // 2 % 2]], 3)
            yield f"{number:04}-{index:02}.json", place, changes


def matching_effort(place: dict, rows: list[dict], folder: Path) -> int:
    """The effort that takes a peer perfwatch's mean time on this machine and workload."""
    tool = TOOLS[place["tool"]]
    like = [row for row in rows if all(row[key] == place[key] for key in ("machine", "workload"))]
    seconds = fmean(row["wall"] for row in like if row["tool"] == "perfwatch")
    timed = [
        row
        for row in like
        if row["tool"] == place["tool"] and row["same_time"] and "error" not in row
    ]
    # The tool's cost was sized on one machine, so an unscored check scales it to this one.
    timed = timed or trials(tool, Bench(folder, tool.least_effort), [0])
    slowness = fmean(row["wall"] / (tool.fixed + tool.step * row["effort"]) for row in timed)
    return max(tool.least_effort, math.ceil((seconds / slowness - tool.fixed) / tool.step))


def conditions() -> str:
    commit = workloads.run("git", "log", "-1", "--format=%h", "perfwatch", cwd=CHECKOUT)
    edited = workloads.run("git", "status", "--porcelain", "perfwatch", cwd=CHECKOUT)
    return ", ".join(
        [
            f"perfwatch {commit}{' with uncommitted changes' if edited else ''}",
            *(pin.replace("==", " ") for pin in workloads.PEERS),
            workloads.run("hyperfine", "--version"),
            f"Python {platform.python_version()}",
            f"{len(os.sched_getaffinity(0))} cores ({platform.machine()})",
        ]
    )


def store(path: Path, rows: list[dict]) -> None:
    path.with_suffix(".part").write_text(json.dumps(rows))
    path.with_suffix(".part").replace(path)


def stored(work: Path, pattern: str) -> list[dict]:
    return [row for path in sorted(work.glob(pattern)) for row in json.loads(path.read_text())]


def measure(work: Path, minutes: float, replays: int) -> None:
    workloads.prepare(work)
    end = time.monotonic() + 60 * minutes
    (work / "trials").mkdir(exist_ok=True)
    if replays:
        print("Replaying recorded noise", file=sys.stderr)
        store(work / "replay.json", replay(replays))
    # Unscored: it compiles the checkout's bytecode, as installing a release would.
    trials(TOOLS["perfwatch"], Bench(work / workloads.NAMES[0], None), [0])
    for name, place, changes in schedule():
        if time.monotonic() >= end:
            return
        if (work / "trials" / name).exists():
            continue
        earlier = stored(work, "trials/*.json")
        folder = work / place["workload"]
        place["conditions"] = conditions()
        with bursts(random.getrandbits(32)) if place["machine"] == "disturbed" else nullcontext():
            effort = matching_effort(place, earlier, folder) if place["same_time"] else None
            bench = Bench(folder, effort)
            rows = [place | row for row in trials(TOOLS[place["tool"]], bench, changes)]
        store(work / "trials" / name, rows)
        for row in rows:
            outcome = f"ERROR {row['error']}" if "error" in row else f"alarm={row['alarm']}"
            line = "{round} {machine} {workload} {tool} effort={effort} +{added}% {wall:.1f} s"
            print(line.format(**row), outcome, file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="keeps the set-up and the trials")
    parser.add_argument("--minutes", type=float, default=60, help="of this call, after the set-up")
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
            measure(work, options.minutes, options.replays)
    rows, replays = stored(work, "trials/*.json"), stored(work, "replay.json")
    print(report(rows, replays) if rows or replays else f"No results in {work}.")


if __name__ == "__main__":
    main()
