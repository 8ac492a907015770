"""Faults that other tools' readers have had, each with its whole kind."""

import json
import shutil
from pathlib import Path

import pytest

from perfwatch.errors import InputError
from perfwatch.model.series import Selector
from perfwatch.readers import read, read_text
from perfwatch.readers.building import parse_unit

DATA = Path(__file__).parents[1] / "data"
PITFALLS, HARNESSES = DATA / "pitfalls", DATA / "harnesses"
GO_RUN = "goos: linux\npkg: shop\nBenchmarkA-2 \t 10\t {} ns/op\nPASS\nok  \tshop\t0.1s\n"


def medians(reading):
    return {series.name: series.run_values[0] for series in reading.series if series.unit == "s"}


def from_json(document):
    return read_text(json.dumps(document), "output")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("go-same-name.txt", [5e-8, 9e-7]),
        ("go-numeric-suffix.txt", [4e-7, 2.1e-7, 8e-7, 4.2e-7]),
        ("go-utf16.txt", [1.1e-7]),
        ("libtest-fractions.txt", [6.2e-10, 1.234567e-5]),
        ("gbench-complexity.json", [2e-8, 2e-7]),
        ("hyperfine-parameters.json", [0.09, 0.7]),
        ("dotnet-classes", [5e-5, 1e-7]),
        ("pytest-old-file.json", [0.002]),
        ("asv-partly-skipped.json", [0.002]),
    ],
)
def test_each_benchmark_keeps_its_own_value(name, expected):
    assert list(medians(read(PITFALLS / name)).values()) == pytest.approx(expected, rel=1e-9, abs=0)


def test_asv_keeps_skipped_and_failed_parameters_apart_from_results():
    reading = read(PITFALLS / "asv-partly-skipped.json")
    assert [entry.name for entry in reading.skipped] == ["cart.time_total('gpu')"]
    assert [entry.name for entry in reading.failed] == ["cart.time_total('remote')"]
    assert reading.series[0].values == (0.001, 0.002, 0.003)


def test_an_ioh_direction_is_read_whatever_its_capitals():
    count, best = read(PITFALLS / "ioh-direction", target=5).series
    assert (best.better, best.values) == ("lower", (2, 6))
    assert (count.values, count.missed) == ((12, 60), (1,))


def test_an_ioh_log_without_a_direction_gets_the_one_that_its_runs_take(tmp_path):
    shutil.copytree(PITFALLS / "ioh-direction", tmp_path, dirs_exist_ok=True)
    index = next(tmp_path.glob("*.info"))
    index.write_text(index.read_text().replace("Maximization = 'F', ", ""))
    assert read(index).series[0].better == "lower"


@pytest.mark.parametrize(
    "document",
    [
        [{"name": "a", "unit": "s", "value": value} for value in (1, 2)],
        {"results": [{"command": "a", "times": [value]} for value in (1, 2)]},
        {"benchmarks": [{"fullname": "a", "stats": {"median": value}} for value in (1, 2)]},
        {"benchmarks": [{"metadata": {"name": "a"}, "runs": [{"values": [v]}]} for v in (1, 2)]},
    ],
)
def test_two_entries_with_one_name_stay_two_benchmarks(document):
    assert medians(from_json(document)) == {"a": 1, "a #2": 2}


def test_cargo_targets_tell_a_namesake_from_a_second_run():
    section = "Running x (target/release/deps/{}-0a1b)\ntest a ... bench: {} ns/iter (+/- 1)\n"
    text = "".join(section.format(*each) for each in [("one", 1), ("two", 50), ("one", 2)])
    first, second = read_text(text, "output").series
    assert first.values == pytest.approx([1e-9, 2e-9], rel=1e-9, abs=0)
    assert (len(first.runs), second.name, second.selector) == (2, "a #2", Selector("a", "two"))


@pytest.mark.parametrize(
    "text",
    [
        '[{"name": "a", "unit": "s", "value": null}]',
        '{"a": {"latency": {"value": NaN}}}',
        '{"results": [{"command": "a", "times": [0.0], "exit_codes": [null]}]}',
        '[{"benchmark": "a", "mode": "avgt", "primaryMetric": {"score": "NaN", "scoreUnit": "s"}}]',
        "goos: linux\npkg: a\nBenchmarkA-2 \tpanic: boom\nexit status 2\nFAIL\ta\t0.1s\n",
        "goos: linux\nBenchmarkA-2 \t 0\t NaN ns/op\npanic: boom\nFAIL\ta\t0.1s\n",
        "FAIL\ta [build failed]\nFAIL\n",
        "running 1 test\ntest a ... error: bench failed, to rerun pass `--lib`\n"
        "error: bench failed, to rerun pass `--lib`\n",
    ],
)
def test_a_failure_is_never_a_value(text):
    reading = read_text(text, "output")
    assert (len(reading.series), len(reading.failed)) == (0, 1)


@pytest.mark.parametrize(
    ("text", "base", "factor", "better"),
    [
        ("us/op", "s", 1e-6, "lower"),
        ("ops/ms", "ops/s", 1e3, "higher"),
        ("MB/sec", "B/s", 1e6, "higher"),
        ("MS/s", "MS/s", 1, "higher"),
        ("ms/frame", "s/frame", 1e-3, "lower"),
        ("Milliseconds", "s", 1e-3, "lower"),
        ("hit-ratio", "hit-ratio", 1, None),
    ],
)
def test_a_unit_gives_its_base_and_direction(text, base, factor, better):
    assert parse_unit(text) == (base, pytest.approx(factor), better)


def test_a_go_unit_line_sets_the_direction():
    text = "Unit hits better=higher\nBenchmarkA 1 5 hits\n"
    assert read_text(text, "output").series[0].better == "higher"


def test_what_a_go_benchmark_prints_does_not_change_its_identity():
    text = "pkg: a\n" + "".join(f"seed: {n}\nBenchmarkA \t1\t {n} ns/op\n" for n in (1, 2))
    (series,) = read_text(text, "output").series
    assert (series.name, len(series.values)) == ("a.BenchmarkA", 2)


def test_a_go_result_survives_output_without_a_newline():
    text = "goos: linux\nwait...BenchmarkA-2 \twait...  200\t 12.5 ns/op\nPASS\nBenchmark: done\n"
    assert medians(read_text(text, "output")) == {"BenchmarkA-2": pytest.approx(12.5e-9, rel=1e-9)}


def test_appended_go_runs_are_separate_processes():
    (series,) = read_text(GO_RUN.format(1) + GO_RUN.format(2), "output").series
    assert (len(series.runs), series.selector) == (2, Selector("BenchmarkA-2", "shop"))


def test_a_huge_jmh_histogram_keeps_its_median_without_being_spelled_out():
    score = {"score": 1, "scoreUnit": "s/op", "rawDataHistogram": [[[[1, 10**9], [3, 2 * 10**9]]]]}
    (series,) = from_json([{"benchmark": "a", "mode": "sample", "primaryMetric": score}]).series
    assert (len(series.values), series.run_values) == (1000, (3,))


def test_each_file_in_a_folder_is_a_process_but_a_copy_is_not(tmp_path):
    for name, value in [("1.txt", 1), ("2.txt", 2), ("2 copy.txt", 2)]:
        (tmp_path / name).write_text(GO_RUN.format(value))
    (tmp_path / "notes.txt").write_text("measured on Monday\n")
    reading = read(tmp_path)
    assert len(reading.series[0].runs) == 2
    assert "repeats the timings" in reading.notices[0]
    assert "notes.txt" in reading.notices[1]


def test_a_folder_with_two_commits_is_refused(tmp_path):
    text = (PITFALLS / "pytest-old-file.json").read_text()
    (tmp_path / "0001.json").write_text(text)
    (tmp_path / "0002.json").write_text(text.replace("aaaa", "bbbb"))
    with pytest.raises(InputError, match=r"mixes results for aaaa.*one version only"):
        read(tmp_path)


def test_a_folder_with_two_formats_needs_a_choice(tmp_path):
    for name in ("go-same-name.txt", "pytest-old-file.json"):
        shutil.copy(PITFALLS / name, tmp_path)
    with pytest.raises(InputError, match="--format"):
        read(tmp_path)
    assert len(read(tmp_path, "go").series) == 2


def test_a_saved_criterion_baseline_is_read_only_when_named(tmp_path):
    shutil.copytree(HARNESSES / "criterion" / "v0.3" / "spin 100", tmp_path, dirs_exist_ok=True)
    (tmp_path / "base" / "sample.json").write_text('{"iters": [2], "times": [4e9]}')
    assert read(tmp_path).series == read(tmp_path / "new").series
    assert medians(read(tmp_path / "base")) == {"spin 100": pytest.approx(2)}


def test_the_runs_of_a_folder_are_in_the_order_of_their_numbers(tmp_path):
    for run in range(12):
        entry = {"name": "a", "unit": "B", "value": run}
        (tmp_path / f"run-{run}.json").write_text(json.dumps([entry]))
    (series,) = read(tmp_path).series
    assert list(series.values) == list(range(12))
