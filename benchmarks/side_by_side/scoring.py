"""Rates from stored trials, and the rule that hindsight would pick for a peer."""

import itertools
from statistics import fmean, median

from scipy.stats import mannwhitneyu, ttest_ind

TESTS = {
    "": lambda old, new: True,
    ", t-test": lambda old, new: ttest_ind(old, new, equal_var=False).pvalue < 0.05,
    ", U test": lambda old, new: mannwhitneyu(old, new).pvalue < 0.002,
}


def counts(rows: list[dict], added: float) -> tuple[int, int]:
    """Alarms and trials. An error is the wrong answer: a false alarm, or a regression missed."""
    alarms = [added == 0 if "error" in r else r["alarm"] for r in rows if r["added"] == added]
    return sum(alarms), len(alarms)


def share(rows: list[dict], added: float) -> float:
    hits, trials = counts(rows, added)
    return hits / trials if trials else float("nan")


def does_as_well(peer: list[dict], own: list[dict]) -> bool:
    return share(peer, 0) <= share(own, 0) and share(peer, 7.5) >= share(own, 7.5)


def ratio(row: dict, statistic) -> float:
    old, new = row["values"]
    return statistic(new) / statistic(old)


def tune(peer: list[dict], own: list[dict]) -> tuple[str, list[dict]]:
    """A rule that does as well as `own` if one exists; then the fewest mistakes at 0 and +7.5%."""
    errors = [row for row in peer if "error" in row]
    rows = [row for row in peer if "error" not in row]
    rules = [("as it was", peer)]
    statistics = {"median": median, "min": min, "mean": fmean}
    for (name, statistic), (suffix, test) in itertools.product(statistics.items(), TESTS.items()):
        ratios = [ratio(row, statistic) if test(*row["values"]) else 0 for row in rows]
        for limit in sorted({max(1, each) for each in [1, *ratios]}):
            judged = [row | {"alarm": each > limit} for row, each in zip(rows, ratios, strict=True)]
            rules.append((f"{name} > {limit - 1:.1%}{suffix}", judged + errors))

    def faults(rule: tuple[str, list[dict]]) -> tuple:
        judged = rule[1]
        (false, _), (caught, _) = counts(judged, 0), counts(judged, 7.5)
        return not does_as_well(judged, own), false - caught, false

    return min(rules, key=faults)
