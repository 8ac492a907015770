"""Recording cases on both sides, as little as it takes to know which a change cannot reach."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from perfwatch.adapters.python.reach.decision import Record, reason_to_time
from perfwatch.adapters.python.reach.difference import Difference
from perfwatch.measure.reach.opens import noticing_opens
from perfwatch.measure.suite.adapter import Reach
from perfwatch.model.result import SideName

# Runs the named cases on a side under a `Recorder`, given what that is to watch and a seed.
# A case whose process dies has no records.
Recording = Callable[
    [SideName, Mapping[str, object], Sequence[str], int], Mapping[str, Sequence[Record]]
]

# Longer than a process is timed for, so that a call too rare for this is too rare for timing.
_REPEAT_S = 0.05


def reasons_to_time(
    difference: Difference, checkout: Path, names: Sequence[str], record: Recording
) -> dict[str, Reach]:
    """By case. One that is left out runs the same code on both sides."""
    if not difference:
        return {}
    if path := difference.reaching_all:
        return dict.fromkeys(names, Reach(f"may use {path}"))
    reasons: dict[str, Reach] = {}
    earlier: Mapping[str, Sequence[Record]] = {}
    # The system does not say who opened a file, so an open counts against every case of a
    # recording. The first one therefore leaves to the second the files that both sides have: by
    # then the cases that read them from Python are out.
    added = [p for p in difference.data_files("candidate") if not difference.is_on("baseline", p)]
    data: dict[SideName, list[str]] = {
        "candidate": added,
        "baseline": difference.data_files("baseline"),
    }
    # The sides run alike until one meets a difference, so the baseline need make later calls
    # only for the files that are watched there alone.
    removed = any(not difference.is_on("candidate", path) for path in difference.paths)
    repeat_s = {"candidate": _REPEAT_S, "baseline": _REPEAT_S if removed or data["baseline"] else 0}
    for seed, (side, files) in enumerate(data.items(), start=1):
        left = [name for name in names if name not in reasons]
        if not left:
            break
        with noticing_opens(difference.roots[side], files) as first_opened:
            records = record(side, difference.watch(side, checkout, repeat_s[side]), left, seed)
            opened = first_opened()
        for name in left:
            reason = reason_to_time(records.get(name, ()), earlier.get(name, ()))
            if reason or opened:
                reasons[name] = Reach(reason or f"may read {opened}")
            elif records[name][-1].get("unfinished"):
                # The report is to say that it fails or is skipped, and only running it tells.
                reasons[name] = Reach(meets_change=False)
        earlier = records
    return reasons
