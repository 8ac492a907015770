"""Projects whose benchmarks print a file, and records that are made without measuring."""

from datetime import UTC, datetime, timedelta

from perfwatch.history import records


def config(*names, top="", **commands):
    """Each of `names` prints the file of that name."""
    entries = {name: f"cat {name}" for name in names} | commands
    return f"{top}\nbenchmarks:\n" + "".join(
        f"  {name}: {{command: {command}, format: number, deterministic: true}}\n"
        for name, command in entries.items()
    )


def commit(number):
    return f"{number + 1:07x}".ljust(40, "0")


def case(change, machine=1.0, **fields):
    known = {"name": "bench", "metric": "time", "unit": "s", "better": "lower"}
    values = {"baseline": [machine] * 2, "candidate": [machine * (1 + change)] * 2}
    return records.StoredCase(
        **known | values | {"verdict": "unchanged", "estimate": change} | fields
    )


def night(number, against, anchor=0, name="bench", **fields):
    """`against` maps the numbers of earlier commits to cases."""
    comparisons = [
        records.StoredComparison(commit=commit(earlier), verdict=each.verdict, cases=[each])
        for earlier, each in against.items()
    ]
    benchmark = records.StoredBenchmark(
        name=name, anchor=commit(anchor), comparisons=comparisons, **fields
    )
    date = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(number)
    return records.Night(date=date.isoformat(), commit=commit(number), benchmarks=[benchmark])
