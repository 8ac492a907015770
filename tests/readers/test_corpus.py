"""Real output of every harness, against values established with the harnesses' own tools."""

import json
import math
from pathlib import Path
from statistics import median

import pytest

from perfwatch.errors import InputError
from perfwatch.readers import read

OWN = Path(__file__).parents[1] / "data" / "harnesses" / "expected.json"
# Files from other projects are read where they lie, and left out where they are missing.
OTHERS = Path(__file__).parents[3] / "shared" / "results" / "public" / "expected.json"
ENTRIES = [
    pytest.param(listing.parent / entry["file"], entry, id=f"{listing.parent.name}/{entry['file']}")
    for listing in (OWN, OTHERS)
    if listing.exists()
    for entry in json.loads(listing.read_text(encoding="utf-8"))
    if entry["format"] != "gab-data-js"
]


def is_meant(series, check):
    selector = series.selector
    params = check.get("params", {}) | check.get("config", {})
    return (
        check["name_contains"] in series.name
        and series.unit == check["unit"]
        and check.get("full_name", "") in series.name
        and check.get("metric", series.metric).lstrip("·") == series.metric
        and check.get("package", check.get("mode", selector.scope)) == selector.scope
        and params.items() <= dict(selector.params).items()
        and ("dimension" not in check or series.name.endswith(f"dim={check['dimension']}"))
    )


def observed(series):
    written = [value for run in series.runs for value in run]
    values = [math.inf if i in series.missed else value for i, value in enumerate(written)]
    hits = len(values) - len(series.missed)
    return {
        "higher_is_better": {"higher": True, "lower": False, None: None}[series.better],
        "n_values": 0 if series.summary_only else len(values),
        "n_processes": len(series.runs),
        "n_reported": series.reported,
        "median": median(values) if median(values) < math.inf else None,
        "n_failed_runs": len(series.failed_runs),
        "median_of_successful_runs": median(series.run_values),
        "n_hit": hits,
        "values": [value if value < math.inf else None for value in values],
        "ert": sum(series.values) / hits if hits else None,
    }


def holds(series, check):
    if check.get("n_processes", 0) is None:
        # Values whose processes are unknown count as one run, unless each had its own seed.
        seeded = series.progress or series.unit == "evaluations"
        check = check | {"n_processes": len(series.values) if seeded else 1}
    return all(
        value
        == (pytest.approx(check[key], rel=1e-6, abs=0) if type(value) is float else check[key])
        for key, value in observed(series).items()
        if key in check
    )


@pytest.mark.parametrize(("path", "entry"), ENTRIES)
def test_a_real_file_gives_the_expected_values(path, entry):
    if "expect_error" in entry:
        with pytest.raises(InputError, match="empty"):
            read(path)
        return
    reading = read(path)
    assert reading.format == entry["format"]
    assert read(path, entry["format"]) == reading
    missing = entry.get("missing_dat_for_dimensions", [])
    assert len({series.name for series in reading.series}) == entry["benchmarks"] - len(missing)
    failed = entry.get("failed", [f"dim={dimension}" for dimension in missing])
    assert len(reading.failed) == len(failed)
    for names, entries in ((failed, reading.failed), (entry.get("skipped", []), reading.skipped)):
        assert all(any(name in each.name for each in entries) for name in names)

    for check in entry["checks"]:
        if entry["format"] == "gab-custom" and check["unit"] in ("Percent", "Megabytes"):
            # The expected direction comes from the action's settings. It is not in the file.
            check = check | {"higher_is_better": None}
        found = read(path, target=check["target"]) if "target" in check else reading
        meant = [series for series in found.series if is_meant(series, check)]
        assert any(holds(series, check) for series in meant), (check, [*map(observed, meant)])
        if "evaluations_used" in check:
            (best,) = (s for s in found.series if s.name == meant[0].name and s.progress)
            assert [run.spent for run in best.progress] == check["evaluations_used"]
