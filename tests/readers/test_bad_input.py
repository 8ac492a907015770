import gzip
import json
import math
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perfwatch.errors import ConfigError, InputError
from perfwatch.readers import FORMATS, folder, read, read_text, source

DATA = Path(__file__).parents[1] / "data"
# One file of each format; those of the optimisers, asv and Criterion refer to their neighbours.
SAMPLES = {
    "asv": next(DATA.glob("harnesses/asv/with-samples/host/1*.json")),
    "benchmarkdotnet": DATA / "pitfalls/failed-as-zero/base.json",
    "bmf": DATA / "harnesses/bmf.json",
    "coco": DATA / "harnesses/coco/es/bbobexp_f3.info",
    "codspeed": DATA / "harnesses/codspeed.json",
    "criterion": DATA / "harnesses/criterion/v0.3/spin 100/new/sample.json",
    "gab-custom": DATA / "harnesses/gab-custom.json",
    "go": DATA / "harnesses/go/logs-prints-skip-fail.txt",
    "google-benchmark": DATA / "pitfalls/gbench-complexity.json",
    "hyperfine": DATA / "harnesses/hyperfine/ignored-failures.json",
    "ioh": DATA / "harnesses/ioh/real-min/IOHprofiler_f3_Rastrigin.json",
    "jmh": DATA / "pitfalls/jmh-direction/base.json",
    "libtest": DATA / "harnesses/libtest/rust-1.95-mixed.txt",
    "pyperf": DATA / "harnesses/pyperf/command.json",
    "pytest-benchmark": DATA / "pitfalls/pytest-old-file.json",
    "vitest": DATA / "harnesses/vitest/v5-json-reporter-samples.json",
}
MORE = {
    "go-json": DATA / "harnesses/go/go1.26-json-split-events.jsonl",
    "ioh-info": DATA / "pitfalls/ioh-direction/IOHprofiler_f7_i1.info",
    "ioh-dat": DATA / "pitfalls/ioh-direction/data_f7/IOHprofiler_f7_DIM4_i1.dat",
    "vitest-3": DATA / "harnesses/vitest/v3-throws.json",
}
NOISE = '[INFO] starting\n{"level": "info"}\nBenchmark 1: warm-up\n'
SAVED_AS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "log noise": lambda text: f"{NOISE}{text}\nDone in 3 s.\n".encode(),
    "CI log": lambda text: "".join(
        f"2026-01-02T03:04:05.1234567Z \x1b[32m{line}\x1b[0m\n" for line in text.splitlines()
    ).encode(),
}


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    """The place of a sample in a copy of the data, where a test may rewrite it."""
    root = tmp_path_factory.mktemp("samples") / "data"
    shutil.copytree(DATA, root, ignore=shutil.ignore_patterns("noise"))
    return lambda sample: root / sample.relative_to(DATA)


def test_there_is_a_sample_of_every_format():
    assert [read(path).format for path in SAMPLES.values()] == list(FORMATS)


@pytest.mark.parametrize("way", SAVED_AS)
@pytest.mark.parametrize("format", FORMATS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(scratch, format, way):
    sample = SAMPLES[format]
    scratch(sample).write_bytes(SAVED_AS[way](sample.read_text(encoding="utf-8")))
    saved, clean = read(scratch(sample)), read(sample)
    assert (saved.series, saved.failed) == (clean.series, clean.failed)


@pytest.mark.parametrize("format", [name for name in FORMATS if SAMPLES[name].suffix == ".json"])
def test_json_cut_off_anywhere_is_refused(scratch, format):
    text, path = SAMPLES[format].read_text(encoding="utf-8").strip(), scratch(SAMPLES[format])
    for end in (1, *range(7, len(text), len(text) // 10), len(text) - 1):
        path.write_text(text[:end], encoding="utf-8")
        with pytest.raises(InputError, match=rf"{path.name}, line \d+: .*cut off"):
            read(path)


@pytest.mark.parametrize(
    "last",
    [
        "BenchmarkB-2 \t",
        "BenchmarkB-2 \t 10\t 12",
        "BenchmarkB-2 \t 10\t 12 ns/",
        "BenchmarkB-2 \t 10\t 12 ns/op\t 4",
    ],
)
def test_go_text_cut_off_inside_a_result_is_refused(last):
    with pytest.raises(InputError, match="cut off"):
        read_text(f"BenchmarkA-2 \t 10\t 12 ns/op\n{last}", "output")


@pytest.mark.parametrize("last", ["", "test b ... ", "test b ... bench: 1,2"])
def test_libtest_text_cut_off_is_refused(last):
    with pytest.raises(InputError, match="cut off"):
        read_text(f"running 2 tests\ntest a ... bench: 1 ns/iter (+/- 0)\n{last}", "output")


@pytest.mark.parametrize("kept", [0.5, 0.95])
@pytest.mark.parametrize("logs", ["coco/es", "ioh/real-min"])
def test_an_optimisers_data_file_cut_off_is_refused(tmp_path, logs, kept):
    shutil.copytree(DATA / "harnesses" / logs, tmp_path, dirs_exist_ok=True)
    data = next(tmp_path.glob("data_f1*/*DIM2.dat"))
    text = data.read_text()
    data.write_text(text[: text.rindex("\n", 0, int(len(text) * kept))])
    with pytest.raises(InputError, match=r"DIM2\.dat.*cut off"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b" \r\n", "empty"),
        (b"hello\n", "no format that perfwatch knows"),
        (b'{"name": "package"}', "no format that perfwatch knows"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x81\x8d\x00", "not text|no format"),
        (gzip.compress(b"BenchmarkA 1 1 ns/op\n" * 50, mtime=0)[:-9], "gzip data is cut off"),
        (b'{"a":' * 100_000, "nested too deeply"),
        (b'{"results": [{"command": "a", "times": [-1]}]}', r"results\.0\.times\.0"),
        (b'[{"name": "a", "unit": "s", "value": 1e999}]', "a has the impossible value"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, cause):
    (tmp_path / "result").write_bytes(content)
    with pytest.raises(InputError, match=rf"result\b.*({cause})"):
        read(tmp_path / "result")


def test_a_missing_file_an_empty_folder_and_a_wrong_format_are_named(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*gone\.json"):
        read(tmp_path / "gone.json")
    with pytest.raises(InputError, match="holds no results"):
        read(tmp_path)
    with pytest.raises(InputError, match="holds no jmh results"):
        read(SAMPLES["hyperfine"], "jmh")
    with pytest.raises(ConfigError, match="Choose from"):
        read(SAMPLES["hyperfine"], "hyperfin")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_input_past_the_size_limit_is_refused(tmp_path, monkeypatch, pack):
    for module in (source, folder):
        monkeypatch.setattr(module, "SIZE_LIMIT", 10_000)
    (tmp_path / "big").write_bytes(pack(b"BenchmarkA 1 1 ns/op\n" * 1000))
    for path in (tmp_path / "big", tmp_path):
        with pytest.raises(InputError, match=r"limit of 0\.01 MB"):
            read(path)


ODD_JSON = st.sampled_from(
    [None, True, 0, -1, 10**400, 1e308, math.nan, "", "NaN", "\ud800", "\0", [], [[]], [None], {}]
)
ODD_TEXT = st.sampled_from(
    ["", "\n", " ", "\0", ",", "%", '"', "-", "nan", "9" * 400, "²", "{", "PASS\n", "FAIL x\n"]
)


def places(node):
    items = node.items() if isinstance(node, dict) else enumerate(node[:3])
    for key, value in items:
        yield node, key
        if isinstance(value, dict | list):
            yield from places(value)


def mutated(text, suffix, draw):
    if suffix == ".json" and draw(st.integers(0, 3)):
        document = json.loads(text)
        node, key = draw(st.sampled_from(list(places(document))))
        if draw(st.integers(0, 4)):
            node[key] = draw(ODD_JSON)
        else:
            del node[key]
        return json.dumps(document)
    start = draw(st.integers(0, len(text)))
    return text[:start] + draw(ODD_TEXT) + text[start + draw(st.integers(0, 40)) :]


@pytest.mark.parametrize("kind", SAMPLES | MORE)
@settings(max_examples=40)
@given(data=st.data())
def test_a_mutated_file_gives_sound_records_or_the_readers_own_error(scratch, kind, data):
    sample = (SAMPLES | MORE)[kind]
    text = mutated(sample.read_text(encoding="utf-8"), sample.suffix, data.draw)
    scratch(sample).write_text(text, encoding="utf-8")
    try:
        reading = read(scratch(MORE["ioh-info"] if kind == "ioh-dat" else sample), target=5)
    except InputError:
        return
    assert len({series.key for series in reading.series}) == len(reading.series)
    for series in reading.series:
        assert series.run_values
        assert all(map(math.isfinite, series.values))
