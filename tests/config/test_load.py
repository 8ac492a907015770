from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perfwatch.config.thresholds import Thresholds, threshold_for
from perfwatch.errors import PerfwatchError
from perfwatch.model.result import Threshold
from tests.support.configs import load_config, parse_config

EXAMPLES = sorted((Path(__file__).parents[2] / "configs").glob("*.yml"))
CLEAN = (
    "# Café\nthreshold: 5µs\nbenchmarks:\n  größe:\n    command: run {n}\n    params: {n: [1, 2]}\n"
)


def benchmark(settings, top=""):
    return f"{top}\nbenchmarks:\n  a: {{{settings}}}\n"


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_load(path):
    assert load_config(path).benchmarks


def test_the_defaults():
    config = parse_config(benchmark("command: run"), "f")
    assert (config.alpha, config.budget, config.timeout) == (0.01, 600, 300)
    assert (config.fail_on, config.benchmarks["a"].metrics) == (("regressed",), ("time",))


def test_parameters_stay_as_typed():
    typed = ["no", "on", "1e3", "010", "0x1F", "1.10", "1_000", "12:30", "null", "~", "2024-01-02"]
    text = benchmark(f"command: 'run {{n}}', params: {{n: [{', '.join(typed)}, '']}}")
    assert parse_config(text, "f").benchmarks["a"].params["n"] == (*typed, "")


def test_anchors_and_merges_work():
    text = "benchmarks:\n  a: &a {command: one, timeout: 1m 30s}\n  b: {<<: *a, command: two}\n"
    second = parse_config(text, "f").benchmarks["b"]
    assert (second.command, second.timeout) == ("two", 90)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "f").write_bytes(CLEAN.replace("\n", newline).encode(encoding))
    assert load_config(tmp_path / "f") == parse_config(CLEAN, "f")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "benchmarks: this key is required"),
        ("benchmarks: {}", "must not be empty"),
        ("- a", "must be a mapping"),
        (
            "benchmark:\n  a: {command: x}",
            "line 1: benchmark: unknown key. Did you mean benchmarks",
        ),
        (benchmark("comand: x"), "line 3: benchmarks.a.comand: unknown key. Did you mean command"),
        (benchmark("command: x, budget: 1m"), "belongs at the top level"),
        (benchmark("command: x, command: y"), "benchmarks.a.command: this key appears twice"),
        (benchmark("command: x", "threshold: 5"), "threshold: '5' has no unit"),
        (benchmark("command: x", "threshold: 2,5%"), "is not a threshold"),
        (benchmark("command: x", "threshold: 0%"), "above zero"),
        (benchmark("command: x", "threshold: 3MB"), "fits nothing that is measured"),
        (benchmark("command: x", "threshold: {tmie: 5%}"), "'tmie' fits nothing"),
        (benchmark("command: x", "budget: 10"), "budget: '10' is not a duration"),
        (benchmark("command: x", "alpha: nan"), "alpha: must be a finite number"),
        (benchmark("command: x", "build:"), "build has no value"),
        (benchmark("command: x", "fail_on: [regresed]"), "fail_on[0]: must be 'regressed'"),
        (benchmark("command: x", "from_candidate: [../x]"), "below the one where commands run"),
        (benchmark("command: x", "env:\n  A: {root}/src"), "line 2: not valid YAML"),
        (benchmark("command: x", "env:\n  A: {root}"), "env.A: must be text. Put quotes"),
        (benchmark("command: !x y"), "read as a YAML tag"),
        (benchmark("timeout: 1s"), "needs exactly one of these keys: `command`"),
        (benchmark("command: 'x {n}', params: {size: [1]}"), "{size} is in neither"),
        (benchmark("command: 'x {n}', params: {n: [1, 1]}"), "appears twice"),
        (benchmark("command: 'x {seed}', params: {seed: [1]}"), "cannot be called 'seed'"),
        (benchmark("command: x, unit: evaluations"), "unit is only for `format: number`"),
        (benchmark("command: x, metrics: allocations"), "any of: time, memory, instructions"),
        (benchmark("python: x, metrics: [time, speed]"), "'speed' is not among the metrics"),
        (benchmark("command: x, format: numbr"), "'numbr' is not a format"),
        (benchmark("command: x, deterministic: yes"), "never deterministic"),
        (benchmark("command: 'x {seeds}'"), "{seeds} is for counts"),
        ("benchmarks:\n\ta: {}", "line 2: not valid YAML"),
        ("a: &a [*a]", "nested deeper"),
        ("[" * 5000, "nested deeper"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(PerfwatchError) as caught:
        parse_config(text, "perfwatch.yml")
    assert str(caught.value).startswith("perfwatch.yml")
    assert message in str(caught.value)


def test_an_alias_bomb_is_refused():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    with pytest.raises(PerfwatchError, match="limit of 100,000 values"):
        parse_config("\n".join(["l0: &l0 x", *levels]), "f")


def test_a_grid_of_a_billion_cases_is_refused():
    params = ", ".join(f"p{n}: {list(range(10))}" for n in range(9))
    with pytest.raises(PerfwatchError, match="limit of 10,000"):
        parse_config(benchmark(f"command: x, params: {{{params}}}"), "f")


def test_a_huge_file_is_refused(tmp_path):
    (tmp_path / "f").write_text("#" * 300_000)
    with pytest.raises(PerfwatchError, match="larger than the limit"):
        load_config(tmp_path / "f")


@given(st.integers(0, len(CLEAN)), st.integers(0, 8), st.text(":-{}[]&*!|>'\"%#,\n 1a", max_size=4))
def test_a_damaged_config_loads_or_gets_our_own_error(start, length, inserted):
    try:
        config = parse_config(CLEAN[:start] + inserted + CLEAN[start + length :], "f")
    except PerfwatchError as error:
        outcome = str(error)[0]
    else:
        outcome = "f" if config.benchmarks else ""
    assert outcome == "f"


@pytest.mark.parametrize(
    ("settings", "kind"),
    [
        ("command: x, unit: queries", "STEADY"),
        ("command: x, unit: rows/request", "STEADY"),
        ("command: x, unit: KiB", "STEADY"),
        ("command: x, deterministic: yes", "EXACT"),
        ("command: 'x {seed}'", "COUNT"),
        ("command: x, penalty: 9", "COUNT"),
        ("command: 'x {seeds}', unit: hits/s", "COUNT"),
        ("command: 'x {seed}', unit: req/s", "TIMING"),
        ("command: x, unit: Requests / sec", "TIMING"),
        ("command: x, unit: rows per minute", "TIMING"),
        ("command: x, unit: ms/request", "TIMING"),
    ],
)
def test_the_kind_of_a_printed_number(settings, kind):
    config = parse_config(benchmark(f"format: number, {settings}"), "perfwatch.yml")
    assert [metric.kind.name for metric in config.benchmarks["a"].measured] == [kind]


def test_each_metric_takes_the_first_threshold_that_fits_it():
    own, shared = Thresholds.parse("2ms"), Thresholds.parse({"memory": "1 MiB", "calls": "3%"})
    assert threshold_for("time", "s", own, shared) == Threshold(amount=0.002, unit="s")
    assert threshold_for("memory", "B", own, shared) == Threshold(amount=2**20, unit="B")
    assert threshold_for("value", "calls", own, shared) == Threshold(amount=0.03)
    assert threshold_for("value", "other", own, shared) == Threshold(amount=0.05)


@pytest.mark.parametrize("verdicts", ["[]", "inconclusive", "[flaky, regressed]"])
def test_fail_on_only_adds(verdicts):
    config = parse_config(benchmark("command: x", f"fail_on: {verdicts}"), "f")
    assert config.fail_on.count("regressed") == 1


@pytest.mark.parametrize(
    ("settings", "meant"),
    [
        ("command: 'run {sed}'", "seed"),
        ("command: [run, '--to={Output}']", "output"),
        ("command: 'run {size} {szie}', params: {size: 1}", "size"),
        ("command: run, env: {A: '{rot}/src'}", "root"),
    ],
)
def test_a_misspelt_placeholder_gets_a_hint(settings, meant):
    with pytest.raises(PerfwatchError, match=f"Did you mean {{{meant}}}"):
        parse_config(benchmark(settings), "f")


@pytest.mark.parametrize("command", ["jq '{speed}'", "hyperfine -L speed 1,2 run-{speed}"])
def test_a_program_may_have_placeholders_of_its_own(command):
    assert parse_config(benchmark(f'command: "{command}"'), "f").benchmarks["a"].command == command


@pytest.mark.parametrize(
    ("clean", "pasted"),
    [("  größe", "\xa0\xa0größe"), (": 5", ":\xa05"), ("5µs", "5\u202fµs"), ("run ", "run\xa0")],
)
def test_a_no_break_space_is_named(clean, pasted):
    with pytest.raises(PerfwatchError, match=r"line \d: column \d+ .*no-break space"):
        parse_config(CLEAN.replace(clean, pasted), "f")


def test_a_no_break_space_can_be_meant():
    config = parse_config(benchmark('command: "a\\u00a0b"', "# a\xa0comment"), "f")
    assert config.benchmarks["a"].command == "a\xa0b"
