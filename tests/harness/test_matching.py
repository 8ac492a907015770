"""Cases that could drop out of a comparison, or hide behind another, in `check` and `compare`."""

import json
from pathlib import Path

import pytest

from perfwatch import compare
from perfwatch.adapters.reported.names import stable_name
from perfwatch.errors import InputError
from tests.support.repos import PYTHON, Repo

CODSPEED = Path(__file__).parents[1] / "data" / "harnesses" / "codspeed.json"


@pytest.fixture
def compared(tmp_path):
    def run(old, new):
        for name, content in (("old", old), ("new", new)):
            text = content if isinstance(content, str) else json.dumps(content)
            (tmp_path / name).write_text(text)
        result = compare(tmp_path / "old", tmp_path / "new")
        cases = (case for each in result.benchmarks for case in each.cases)
        return {(case.name, case.metric): case.verdict for case in cases}

    return run


def checked(repo, format, script, old, new):
    entry = {"command": "sh harness {output}", "format": format}
    config = json.dumps({"alpha": 0.5, "benchmarks": {"s": entry}})
    repo.commit({"perfwatch.yml": config, "harness": script, "data": old})
    repo.write({"data": new})
    outcome = repo.check()
    return outcome, {(case["name"], case["metric"]): case["verdict"] for case in outcome.cases}


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("t[<shelf.Corpus object at %s>]", "0x7f400ad93510", "0x7f46f91473d0"),
        ("t[<function f at %s>]", "0x102b3c4d0", "0x1049f81f0"),
        ("BenchmarkA/&{%s}", "0xc000012340", "0xc0000a6018"),
        ("BM_A/%s", "0x55d0c8e4a2b0", "0x5612ab01feb0"),
        ("a [list=com.x.List@%s]", "1b6d3586", "4554617c"),
    ],
)
def test_an_address_in_a_name(compared, name, old, new):
    def results(address, value):
        addresses = (address, address[:-2] + "ff")
        pairs = zip(addresses, (1, value), strict=True)
        return [{"name": name % each, "unit": "ms", "value": time} for each, time in pairs]

    stable = name % "{address}"
    assert compared(results(old, 1), results(new, 9)) == {
        (stable, "time"): "unchanged",
        (f"{stable} #2", "time"): "regressed",
    }


@pytest.mark.parametrize("name", ["crc[0xdeadbeef]", "mail[me@facade.org]", "fill@100000"])
def test_a_constant_is_no_address(compared, name):
    results = [{"name": name, "unit": "ms", "value": 1}]
    assert list(compared(results, results)) == [(name, "time")]


@pytest.mark.parametrize(
    "spelling", ["café 漢", r"caf\xe9 \u6f22", "caf%C3%A9%20%E6%BC%A2", "café_漢", r"caf\303\251"]
)
def test_a_sides_path_in_any_spelling(spelling):
    old, new = (
        stable_name(f"load[/t/{side}/{spelling}/a]", Path(f"/t/{side}/café 漢"), Path("/o/o"), None)
        for side in ("5fa1c0de", "77b2e9a4")
    )
    assert old == new
    assert old == "load[{root}/a]" or "303" in spelling


@pytest.mark.slow
def test_an_escaped_path_in_a_pytest_id(tmp_path):
    code = (
        "import json, os; name = os.getcwd().encode('unicode_escape').decode();"
        "stats = {'median': float(open('data').read())};"
        "print(json.dumps({'benchmarks': [{'fullname': name, 'stats': stats}]}))"
    )
    script = f'{PYTHON} -c "{code}" >$1'
    _, verdicts = checked(Repo(tmp_path / "café"), "pytest-benchmark", script, "1", "9")
    assert verdicts == {("s/{root}", "time"): "regressed"}


def hyperfine(*peaks):
    rows = (
        {"command": f"c{at}", "times": [1] * 6, "memory_usage_byte": [max(peaks[: at + 1])] * 6}
        for at in range(len(peaks))
    )
    return json.dumps({"results": list(rows)})


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [(4, 30, "inconclusive"), (4, 80, "regressed"), (4, 51, "inconclusive"), (60, 60, "unchanged")],
)
def test_a_peak_that_an_earlier_command_hides(compared, old, new, verdict):
    verdicts = compared(hyperfine(50, old), hyperfine(50, new))
    assert (verdicts["c0", "memory"], verdicts["c1", "memory"]) == ("unchanged", verdict)


def test_a_hidden_peak_in_a_check(repo):
    new = hyperfine(50, 30) + " "
    outcome, verdicts = checked(repo, "hyperfine", "cp data $1", hyperfine(50, 4), new)
    assert verdicts["s/c1", "memory"] == "inconclusive"
    assert "1 of 4 cases unsettled" in outcome.stdout
    assert "a run of its own" in outcome.stdout


def asv(result, version):
    columns = ["result", "params", "version"]
    rows = {"b.time_a": [[1.0], [], "1"], "b.time_b": [[result], [], version]}
    return {"commit_hash": "0", "version": 2, "result_columns": columns, "results": rows}


@pytest.mark.parametrize(("version", "verdict"), [("1", "failed"), ("2", "removed")])
def test_a_new_nan_is_a_skip_only_if_the_benchmark_was_edited(compared, version, verdict):
    assert compared(asv(1.0, "1"), asv(float("nan"), version))["b.time_b", "time"] == verdict


@pytest.mark.parametrize("figures", ["0 ns/op 5 hits/op", "20 ns/op NaN hits/op"])
def test_work_that_was_not_done_fails_a_comparison(compared, figures):
    old, new = (f"BenchmarkA 100 {each}\n" for each in ("20 ns/op 5 hits/op", figures))
    assert set(compared(old, new).values()) == {"failed"}


CRITERION = """
new="$CRITERION_HOME/parse/new"; mkdir -p "$new" "$new/../change"
echo '{"full_id": "parse"}' >"$new/benchmark.json"
echo '{"iters": [1], "times": [50]}' >"$new/sample.json"
echo '{}' >"$new/../change/estimates.json"
"""
PRINTED = """
echo "parse                   time:   [1.0 ns $(cat data) µs 99 µs]"
echo "parse                   time:   [49.000 ns 50.000 ns 51.000 ns]"
echo "                        change: [-1.0% +0.0% +1.0%] (p = 0.50 > 0.05)"
"""


def test_two_criterion_targets_with_one_id_are_both_judged(repo):
    _, verdicts = checked(repo, "criterion", CRITERION + PRINTED, "1.0000", "5.0000")
    assert verdicts == {("s/parse", "time"): "regressed", ("s/parse #2", "time"): "unchanged"}


def test_without_their_output_they_are_refused(repo):
    outcome, _ = checked(repo, "criterion", CRITERION, "1", "5")
    assert (outcome.status, "two targets use this id" in outcome.stdout) == (2, True)


def test_codspeeds_results(tmp_path):
    content = json.loads(CODSPEED.read_text())
    content["benchmarks"][0]["stats"]["median_ns"] *= 3
    (tmp_path / "new.json").write_text(json.dumps(content))
    result = compare(CODSPEED, tmp_path / "new.json")
    first = result.benchmarks[0].cases[0]
    assert (first.name, first.verdict) == ("test_a.py::test_sum[10]", "regressed")
    assert first.baseline == pytest.approx((505.5224e-9,))
    assert [each.kind for each in result.caveats] == ["too-few-runs", "measured-apart"]

    (tmp_path / "new.json").write_text('{"creator": {}, "instrument": {"type": "analysis"}}')
    with pytest.raises(InputError, match="codspeed-mode=walltime"):
        compare(CODSPEED, tmp_path / "new.json")
