import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perfwatch.cli.main import run
from perfwatch.errors import ConfigError, InputError
from perfwatch.report.headline import headline
from perfwatch.report.markdown import render_markdown
from perfwatch.report.resultfile import dump_result
from perfwatch.workflows.compare import compare

DATA = Path(__file__).parents[1] / "data"
PITFALLS, HARNESSES = DATA / "pitfalls", DATA / "harnesses"


def cases(result):
    return {(case.name, case.metric): case for each in result.benchmarks for case in each.cases}


def verdicts(result):
    return [benchmark.verdict for benchmark in result.benchmarks]


def pitfall(name):
    return compare(*sorted((PITFALLS / name).iterdir()))


@pytest.fixture
def saved(tmp_path):
    def save(old, new):
        for name, content in (("old", old), ("new", new)):
            text = content if isinstance(content, str) else json.dumps(content)
            (tmp_path / name).write_text(text)
        return tmp_path / "old", tmp_path / "new"

    return save


def custom(unit="ms", **values):
    return [{"name": name, "unit": unit, "value": value} for name, value in values.items()]


def go(*lines, closed=True):
    results = "".join(f"Benchmark{line}\n" for line in lines)
    return f"goos: linux\npkg: p\n{results}" + "PASS\n" * closed


def table(algorithm, runs):
    rows = (f"p{n},{algorithm},{value!r}\n" for n, each in enumerate(runs) for value in each)
    return "problem,algorithm,value\n" + "".join(rows)


def test_halved_throughput_is_worse_and_halved_time_better():
    result = pitfall("jmh-direction")
    assert (verdicts(result), result.exit_status) == (["regressed", "improved"], 1)
    assert {case.method for case in cases(result).values()} == {"untested"}
    assert {benchmark.joined_pvalue for benchmark in result.benchmarks} == {None}


def test_a_change_of_unit_is_no_change_of_value():
    found = cases(pitfall("unit-change"))
    changes = [found[name, "real_time"].change.estimate for name in ("BM_Save", "BM_Open")]
    assert changes == pytest.approx([-0.01, 1])
    assert ("BM_Open", "cpu_time") in found


def test_a_baseline_of_zero_gives_a_difference():
    result = pitfall("zero-baseline")
    change = cases(result)["BenchmarkGrow-4", "B/op"].change
    assert verdicts(result) == ["unchanged", "regressed"]
    assert (change.kind, change.estimate) == ("difference", 48)


def test_a_failure_is_no_improvement_and_stores_no_value():
    result = pitfall("failed-as-zero")
    assert (verdicts(result), result.exit_status) == (["failed"], 2)
    assert [case.candidate for case in cases(result).values()] == [()]


def test_a_file_against_itself_is_unchanged_with_a_warning():
    result = compare(*[PITFALLS / "go-same-name.txt"] * 2)
    assert verdicts(result) == ["unchanged", "unchanged"]
    assert "exactly the same values" in result.notices[0]


def test_repeats_in_one_process_prove_nothing_but_the_same_values_in_many_do(saved):
    old, new = ([f"A 1 {base + n / 100} ns/op" for n in range(10)] for base in (100, 112))
    together = compare(*saved(go(*old), go(*new)))
    apart = compare(*saved(*("".join(map(go, side)) for side in (old, new))))
    assert (verdicts(together), verdicts(apart)) == (["inconclusive"], ["regressed"])
    assert cases(together)["p.BenchmarkA", "ns/op"].baseline[1] == pytest.approx(
        100.01e-9, rel=1e-9
    )


def test_a_count_that_never_varies_is_compared_with_the_threshold(saved):
    old, new = (go(*[f"A 1 {count} allocs/op"] * 3) for count in (10, 11))
    (case,) = cases(compare(*saved(old, new))).values()
    assert (case.verdict, case.method) == ("regressed", "exact")


@pytest.mark.parametrize(("after", "verdict"), [(900, "inconclusive"), (500, "regressed")])
def test_a_rate_is_a_timing_even_if_one_process_repeats_it(saved, after, verdict):
    old, new = (go(*[f"A 1 {rate} req/s"] * 3) for rate in (1000, after))
    (case,) = cases(compare(*saved(old, new))).values()
    assert (case.verdict, case.better, case.method) == (verdict, "higher", "untested")


def test_alpha_is_split_over_the_cases(saved):
    def hyperfine(first, others):
        quiet = [{"command": f"other {n}", "times": [1, 1.01]} for n in range(others)]
        return {"results": [{"command": "a", "times": first}, *quiet]}

    old, new = [1, 1.02, 1.04, 1.06, 1.08], [1.11, 1.13, 1.15, 1.17, 1.19]
    alone, crowded = (compare(*saved(hyperfine(old, n), hyperfine(new, n))) for n in (0, 200))
    assert (alone.exit_status, crowded.exit_status) == (1, 2)
    assert "probably worse" in crowded.errors[0]


@pytest.mark.parametrize(
    ("old_code", "new_code", "verdict"), [(0, 1, "failed"), (1, 1, "flaky"), (1, 0, "unchanged")]
)
def test_runs_that_fail_are_not_timed(saved, old_code, new_code, verdict):
    def hyperfine(code):
        times = [1 + n / 1000 for n in range(8)] + [0.001 if code else 1] * 9
        return {"results": [{"command": "a", "times": times, "exit_codes": [0] * 8 + [code] * 9}]}

    assert verdicts(compare(*saved(hyperfine(old_code), hyperfine(new_code)))) == [verdict]


def test_runs_that_fail_are_in_none_of_the_figures(saved):
    def hyperfine(times, codes):
        return {"results": [{"command": "a", "times": times, "exit_codes": codes}]}

    old, new = hyperfine([1] * 10, [0] * 10), hyperfine([0.01] * 6 + [3] * 4, [1] * 6 + [0] * 4)
    (case,) = cases(compare(*saved(old, new))).values()
    assert (case.verdict, case.candidate) == ("failed", (3, 3, 3, 3))
    assert case.change.estimate == pytest.approx(2)


@pytest.mark.parametrize(("commands", "needed"), [(1, 5), (100, 8)])
def test_too_few_runs_for_a_proof_are_no_pass_and_the_number_named_would_do(
    saved, commands, needed
):
    def result(runs):
        def hyperfine(start):
            times = [start + run / 1000 for run in range(runs)]
            return {"results": [{"command": f"c{n}", "times": times} for n in range(commands)]}

        return compare(*saved(hyperfine(1), hyperfine(1.0005)))

    for short in map(result, (1, needed - 1)):
        assert short.exit_status == 0
        assert "passed" not in headline(short)
        assert "too few runs for a proof" in headline(short)
        assert any(f" {needed} runs of each side would do" in each for each in short.notices)
    assert headline(result(needed)).startswith("perfwatch passed")


def test_a_table_with_too_few_runs_says_how_many_would_do(saved):
    def result(runs):
        values = [[100.0 + run for run in range(runs)]] * 3
        return compare(*saved(table("a", values), table("b", values)))

    assert any(" 3 runs of each side would do" in each for each in result(2).notices)
    assert headline(result(3)).startswith("perfwatch passed")


def test_a_gain_that_is_not_proven_is_cleared(saved):
    old, new = (
        {"results": [{"command": "a", "times": times}]}
        for times in ([1, 1.01, 1.02, 1.03, 1.04], [0.8, 0.85, 0.9, 1.02, 1.03])
    )
    (case,) = cases(compare(*saved(old, new))).values()
    assert (case.verdict, case.change.estimate < -0.05) == ("unchanged", True)


def test_new_and_removed_benchmarks_pass_unless_asked_to_fail(saved):
    files = saved(custom(a=1, b=1), custom(a=1, c=1))
    assert verdicts(compare(*files)) == ["unchanged", "removed", "new"]
    assert (compare(*files).exit_status, compare(*files, fail_on="removed").exit_status) == (0, 1)


def test_a_guessed_direction_never_says_improved(saved):
    files = saved(custom("points", score=100), custom("points", score=50))
    assert verdicts(compare(*files)) == ["changed"]
    assert verdicts(compare(*files, better="higher")) == ["regressed"]
    assert verdicts(compare(*files, better="sco*=lower")) == ["improved"]


@pytest.mark.parametrize("unit", ["points", "ms"])
def test_unlike_units_do_not_pass(saved, unit):
    result = compare(*saved(custom("cycles", a=1) + custom(b=1), custom(unit, a=1) + custom(b=1)))
    assert result.exit_status == 2
    assert "a cannot be compared" in result.errors[0]


def test_go_output_cut_off_between_lines_does_not_pass(saved):
    result = compare(*saved(go("A 1 1 ns/op", "B 1 1 ns/op"), go("A 1 1 ns/op", closed=False)))
    assert result.exit_status == 2
    assert "new is cut off" in result.errors[0]


def test_a_threshold_for_time_covers_the_harnesss_own_clocks(saved, tmp_path):
    files = saved(go("A 1 10 ns/op 10 B/op"), go("A 1 20 ns/op 20 B/op"))
    config = tmp_path / "perfwatch.yml"
    config.write_text("threshold: {time: 60%}\nbenchmarks: {a: {command: x}}\n")
    for result in (compare(*files, threshold={"time": "60%"}), compare(*files, config=config)):
        assert [case.verdict for case in cases(result).values()] == ["inconclusive", "regressed"]


def test_only_takes_names_with_brackets(saved):
    files = saved(custom(**{"a[1]": 1, "b": 1}), custom(**{"a[1]": 1, "b": 2}))
    assert verdicts(compare(*files, only="a[*")) == ["unchanged"]


@pytest.mark.parametrize(
    "setting",
    [
        {"threshold": "5"},
        {"threshold": "2 MB"},
        {"alpha": 0},
        {"only": "nothing"},
        {"better": "more"},
        {"better": "nothing=higher"},
        {"fail_on": "slower"},
        {"target": float("nan")},
        {"penalty": -1},
    ],
)
def test_a_wrong_setting_is_named(saved, setting):
    with pytest.raises(ConfigError, match=f"--{next(iter(setting)).replace('_', '-')}"):
        compare(*saved(custom(a=1), custom(a=1)), **setting)


def test_files_with_nothing_to_compare_are_named(saved):
    with pytest.raises(InputError, match=r"old and .*new have no benchmark in common"):
        compare(*saved(custom(a=1), custom(b=1)))
    with pytest.raises(InputError, match=r"no-match\.txt holds no benchmark results"):
        compare(PITFALLS / "go-same-name.txt", HARNESSES / "go" / "no-match.txt")


def test_two_tables_compare_their_algorithms_over_all_problems(saved):
    old, new = np.random.default_rng(1).lognormal(5, 0.2, (2, 20, 10))
    files = saved(table("ea", old.tolist()), table("rls", (new * 1.2).tolist()))
    (benchmark,) = compare(*files).benchmarks
    assert (benchmark.name, benchmark.verdict, len(benchmark.cases)) == (
        "ea -> rls",
        "regressed",
        20,
    )
    assert benchmark.joined_pvalue < 1e-6
    assert verdicts(compare(*files, better="higher")) == ["improved"]


def test_missed_targets_are_kept_and_count_for_more_than_any_hit():
    found = cases(compare(*[HARNESSES / "coco" / "es"] * 2))
    case = found["f3 dim=2", "evaluations to target"]
    assert (case.candidate, case.candidate_missed) == ((800, 800, 800, 800, 229), (0, 1, 2, 3))
    assert found["f3 dim=5", "evaluations to target"].verdict == "inconclusive"


def test_an_optimiser_that_reaches_the_same_optimum_more_slowly_regresses(tmp_path):
    old = HARNESSES / "ioh" / "real-min"
    shutil.copytree(old, tmp_path, dirs_exist_ok=True)
    for path in tmp_path.glob("*/*.dat"):
        rows = path.read_text().splitlines()
        path.write_text(
            "\n".join(row.replace(" ", "0 ") if row[0].isdigit() else row for row in rows)
        )
    found = {each.name: each.verdict for each in compare(old, tmp_path).benchmarks}
    assert found == {"evaluations to target": "regressed", "best value": "unchanged"}


VALUES = st.lists(
    st.sampled_from([0.0, 1.0, -1.0, 5e-324, 1e-90, 1e99, -1e99]) | st.floats(0.5, 2),
    min_size=1,
    max_size=4,
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=60)
@given(
    runs=st.lists(st.tuples(VALUES, VALUES), min_size=1, max_size=2),
    seeded=st.booleans(),
    better=st.sampled_from(["*=lower", "*=higher"]),
)
def test_any_values_give_a_strict_result_and_a_report(tmp_path_factory, runs, seeded, better):
    files = [tmp_path_factory.getbasetemp() / name for name in ("any-old", "any-new")]
    for path, side in zip(files, zip(*runs, strict=True), strict=True):
        lines = (go(f"P{n} 1 {value!r} points") for n, each in enumerate(side) for value in each)
        path.write_text(table("a", side) if seeded else "".join(lines))
    result = compare(*files, better=better)
    assert json.loads(dump_result(result))["passed"] == result.passed
    assert "nan" not in render_markdown(result)


def test_the_command_writes_the_reports_and_returns_the_status(saved, tmp_path, capsys):
    old, new = map(str, saved(custom(a=1), custom(a=2)))
    output = tmp_path / "result.json"
    assert run(["compare", old, new, "--json", str(output)]) == 1
    assert "1 regressed" in capsys.readouterr().out
    assert json.loads(output.read_text())["candidate"] == {
        "commit": None,
        "label": new,
        "dirty": False,
        "snapshot": None,
        "branch_tip": None,
    }
    assert run(["compare", old, new, "--threshold", "60%"]) == 0
    assert run(["compare", old, str(tmp_path / "gone")]) == 2
    assert "gone" in capsys.readouterr().err


def test_a_note_tells_independent_runs_from_values(saved):
    def calls(count, repeats):
        lines = ([f"A 9 {100 + call + at} ns/op" for at in range(repeats)] for call in range(count))
        return "".join(go(*each) for each in lines)

    (case,) = cases(compare(*saved(calls(5, 3), calls(6, 3)))).values()
    assert case.notes == ("Runs counts every value; the test rests on 5 and 6 independent runs",)
    (case,) = cases(compare(*saved(calls(5, 1), calls(6, 1)))).values()
    assert case.notes == ()


def test_runs_past_the_size_of_the_exact_null_are_judged(saved):
    old, new = (np.linspace(low, low + 10, n).tolist() for low, n in ((100, 1500), (120, 1501)))
    assert verdicts(compare(*saved(table("a", [old]), table("a", [new])))) == ["regressed"]


def test_a_report_never_replaces_an_input(saved):
    old, new = saved(custom(a=1), custom(a=2))
    assert run(["compare", str(old), str(new), "--json", str(new)]) == 2
    assert json.loads(new.read_text()) == custom(a=2)
