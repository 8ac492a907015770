"""The report in markdown, from stored results alone."""

from collections import Counter
from statistics import fmean, median

from scipy.stats import binomtest, sem, t
from scoring import counts, does_as_well, share, tune
from workloads import CHANGES, NAMES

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


def label(row: dict) -> str:
    return row["tool"] + (", same time" if row["same_time"] else "")


def contenders(rows: list[dict]) -> list[tuple[str, list[dict], list[dict]]]:
    """Each peer's name and trials, untuned and tuned, with perfwatch's in the same rounds."""
    found = []
    for name in sorted({label(row) for row in rows} - {"perfwatch"}):
        peer = [row for row in rows if label(row) == name]
        rounds = {row["round"] for row in peer}
        own = [row for row in where(rows, tool="perfwatch") if row["round"] in rounds]
        rule, tuned = tune(peer, own)
        found += [(name, peer, own), (f"{name}, tuned ({rule})", tuned, own)]
    return found


def advantages(peer: list[dict], own: list[dict]) -> str:
    wins = ["fewer false alarms"] if share(peer, 0) < share(own, 0) else []
    if share(peer, 0) <= share(own, 0):  # Anything can catch more by raising more false alarms.
        wins += [f"+{added}%" for added in CHANGES[1:] if share(peer, added) > share(own, added)]
    wins += ["time"] if wall(peer) < wall(own) else []
    return ", ".join(wins)


def machine_table(rows: list[dict]) -> str:
    def cells(name: str, trials: list[dict]) -> list:
        errors = sum("error" in row for row in trials)
        return [name, *(rate(trials, added) for added in CHANGES), errors, seconds(trials)]

    lines = [[*cells("**perfwatch**", where(rows, tool="perfwatch")), "", ""]]
    lines += [
        [*cells(name, peer), f"{wall(own) / wall(peer):.2f}", advantages(peer, own)]
        for name, peer, own in contenders(rows)
    ]
    header = ["Tool", "False alarms", *(f"+{added}% caught" for added in CHANGES[1:]), "Errors"]
    return table([*header, "Seconds", "perfwatch's time / this", "perfwatch loses on"], lines)


def accuracy(name: str, rows: list[dict]) -> list:
    line = [name]
    for added, meets in ((0, lambda x: x <= 0.01), (7.5, lambda x: x >= 0.95)):
        hits, trials = counts(rows, added)
        if not meets(hits / trials):
            outcome = "**missed**"
        elif all(map(meets, binomtest(hits, trials).proportion_ci())):
            outcome = "met"
        else:
            outcome = "met, too few trials to prove it"
        line.append(f"{rate(rows, added)}: {outcome}")
    return line


def time_target(peers: list[tuple[str, list[dict], list[dict]]]) -> str:
    equals = {name: wall(own) / wall(peer) for name, peer, own in peers if does_as_well(peer, own)}
    if not equals:
        return "met: no peer does as well" if peers else "no trials"
    outcome = "met" if max(equals.values()) <= 0.2 else "**missed**"
    return f"{outcome}: " + "; ".join(f"{part:.2f} of {name}" for name, part in equals.items())


def time_targets(machines: dict[str, list[dict]]) -> str:
    lines = []
    for machine, rows in machines.items():
        peers = contenders(rows)
        lines.append([machine.capitalize(), time_target(peers[::2]), time_target(peers[1::2])])
    return table(["Machine", "Peers at 5%", "Peers tuned in hindsight"], lines)


def own_details(rows: list[dict]) -> str:
    """The measured change shows whether the added work is what it claims to be."""
    lines = []
    for added in CHANGES:
        if not (trials := where(rows, tool="perfwatch", added=added)):
            continue
        verdicts = Counter(row.get("verdict", "error") for row in trials)
        line = [f"+{added}%", ", ".join(f"{n} {name}" for name, n in verdicts.most_common())]
        for name in NAMES:
            found = [row["estimate"] for row in where(trials, workload=name) if "error" not in row]
            line.append(f"{median(found):+.1%}" if found else "")
        lines.append([*line, seconds(trials)])
    return table(["Added work", "Verdicts", *(f"Measured: {n}" for n in NAMES), "Seconds"], lines)


def report(rows: list[dict], replays: list[dict]) -> str:
    machines = {name: found for name in MACHINES if (found := where(rows, machine=name))}
    parts = [f"{n} trials: {text}." for text, n in Counter(r["conditions"] for r in rows).items()]
    parts.append("Intervals are 95%. Seconds are the mean for one check, of both sides.")
    for name, found in machines.items():
        parts += [f"### {name.capitalize()} machine", machine_table(found)]
    lines = [accuracy(f"Live, {n}", where(each, tool="perfwatch")) for n, each in machines.items()]
    for name in sorted({row["recording"] for row in replays}):
        lines.append(accuracy(f"Replay, {name}", where(replays, recording=name)))
    header = ["perfwatch", "At most 1% false alarms", "At least 95% of +7.5% caught"]
    parts += ["### Targets", table(header, lines)]
    if rows:
        parts.append("At most a fifth of the time of any peer that does as well:")
        parts.append(time_targets(machines))
        parts += ["### perfwatch by change", own_details(rows)]
    errors = Counter(
        f"{label(row)}, {row['machine']}, {row['workload']}" for row in rows if "error" in row
    )
    if errors:
        parts += ["### Errors", "\n".join(f"- {name}: {n}" for name, n in errors.items())]
    return "\n\n".join(parts)
