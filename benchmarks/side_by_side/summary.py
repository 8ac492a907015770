"""The report in markdown, from stored results alone."""

from collections import Counter
from statistics import fmean

from scipy.stats import binomtest, sem, t

from benchmarks.side_by_side.scoring import counts, does_as_well, tune
from benchmarks.side_by_side.workloads import CHANGES, PYTHON

MACHINES = ("quiet", "disturbed")


def where(rows: list[dict], **wanted: object) -> list[dict]:
    return [row for row in rows if wanted.items() <= row.items()]


def table(header: list[str], rows: list[list]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def rate(rows: list[dict], added: float) -> str:
    hits, trials = counts(rows, added)
    if not trials:
        return "no trials"
    low, high = binomtest(hits, trials).proportion_ci()
    digits = 1 if trials >= 100 else 0
    return f"{hits}/{trials} ({100 * low:.{digits}f}–{high:.{digits}%})"


def wall(rows: list[dict]) -> float:
    return fmean(row["wall"] for row in rows)


def seconds(rows: list[dict]) -> str:
    if len(rows) < 2:
        return f"{wall(rows):.1f}"
    margin = t.ppf(0.975, len(rows) - 1) * sem([row["wall"] for row in rows])
    return f"{wall(rows):.1f} ± {margin:.1f}"


def cells(name: str, trials: list[dict], own: list[dict]) -> list:
    rates = [rate(trials, added) for added in CHANGES]
    mistakes = [
        counts(rows, 0)[0] + counts(rows, 7.5)[1] - counts(rows, 7.5)[0]
        for rows in (where(trials, machine=machine) for machine in MACHINES)
    ]
    errors = sum("error" in row for row in trials)
    times = [seconds(trials), f"{wall(own) / wall(trials):.2f}"]
    return [name, *rates, *mistakes, errors, *times, "yes" if does_as_well(trials, own) else "no"]


def contest(rows: list[dict]) -> str:
    """Each peer stands twice: as it judged, and by the best rule that hindsight can find."""
    own = where(rows, tool="perfwatch")
    lines = [cells("perfwatch", own, own)]
    for name in sorted({row["tool"] for row in rows} - {"perfwatch"}):
        peer = where(rows, tool=name)
        rule, tuned = tune(peer, own)
        lines += [cells(name, peer, own), cells(f"{name}, tuned ({rule})", tuned, own)]
    header = ["Tool", "False alarms", "+7.5% caught", *(f"Mistakes, {m}" for m in MACHINES)]
    return table([*header, "Errors", "Seconds", "perfwatch's time / this", "Does as well"], lines)


def report(rows: list[dict], replays: list[dict]) -> str:
    parts = [f"{n} trials: {text}." for text, n in Counter(r["conditions"] for r in rows).items()]
    parts.append("Intervals are 95%. Seconds are the mean for one check, of both sides.")
    for title, names in (("Python functions", PYTHON), ("A C program", ["compiled"])):
        found = [row for row in rows if row["workload"] in names]
        if where(found, tool="perfwatch"):
            parts += [f"### {title}", contest(found)]
    lines = [
        [name, *(rate(where(replays, recording=name), added) for added in CHANGES)]
        for name in sorted({row["recording"] for row in replays})
    ]
    if lines:
        parts += ["### Replays", table(["Recording", "False alarms", "+7.5% caught"], lines)]
    return "\n\n".join(parts)
