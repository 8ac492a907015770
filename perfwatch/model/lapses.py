"""Results that look like a skip or a speed-up, and mean that the work was not done."""

from collections.abc import Iterable
from statistics import median

from perfwatch.model.series import NotANumber, Series


def lapses(
    old: Iterable[Series], new: Iterable[Series], not_numbers: Iterable[NotANumber]
) -> dict[str, str]:
    """The benchmarks that the baseline measured and the candidate did not, each with the reason."""
    olds = {series.key: series for series in old}
    timed = {name for name, _ in olds} - timeless(olds.values())
    found = dict.fromkeys(sorted(timeless(new) & timed), "its time is zero")
    for each in not_numbers:
        # Where the benchmark's own code changed, a skip is taken to be meant.
        if (before := olds.get((each.name, each.metric))) and before.revision == each.revision:
            found[each.name] = f"its {each.metric} is no longer a number"
    return found


def timeless(series: Iterable[Series]) -> set[str]:
    """The benchmarks whose every clock reads zero. One that only waits may use no CPU time."""
    times = [(each.name, median(each.values)) for each in series if each.unit == "s"]
    return {name for name, _ in times} - {name for name, time in times if time > 0}
