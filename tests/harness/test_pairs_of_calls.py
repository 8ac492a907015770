"""The logic, with a script that writes Google Benchmark's JSON from a table of figures."""

import json
import shutil

import pytest

from tests.support.repos import PYTHON

# The table may use `call`, the number of calls on this side so far, and `pattern`, the filter.
HARNESS = """
import posix, sys  # Importing os would slow every call.
pattern = posix.environ.get(b"BENCHMARK_FILTER", b"").decode()
log = posix.environ[b"LOGS"].decode() + "/" + open("side").read()
with open(log, "a") as file:
    print(pattern, file=file)
call = len(open(log).readlines())
rows = []
for name, figures in eval(open("table").read()).items():
    if pattern and "--deaf" not in sys.argv and name not in pattern[2:-2].split("|"):
        continue
    figures = figures if isinstance(figures, dict) else {"real_time": figures}
    rows.append({"name": name, "run_type": "iteration", **figures})
text = repr({"context": {}, "benchmarks": rows}).replace("'", '"').replace("True", "true")
text = text.replace("nan", "NaN")
print(text, file=open(sys.argv[1], "w") if sys.argv[1] != "-" else sys.stdout)
"""
STEADY = "{'a': 100, 'b': 100}"
SLOWER_B = "{'a': 100, 'b': 150 + call}"
BROKEN = "{'error_occurred': True, 'error_message': 'no disk'}"


@pytest.fixture
def check(repo, tmp_path):
    def run(old, new, *flags, arguments="{output}", listed=True, **settings):
        benchmark = {"command": f"{PYTHON} harness.py {arguments}", "format": "google-benchmark"}
        config = {"env": {"LOGS": str(tmp_path)}, "benchmarks": {"s": benchmark | settings}}
        files = {"perfwatch.yml": json.dumps(config)}
        repo.write(files if listed else {})
        repo.commit({"harness.py": HARNESS, "side": "old", "table": old})
        repo.write({"side": "new", "table": new} | files)
        outcome = repo.check("--seed", 1, "--alpha", 0.1, *flags)
        log = tmp_path / "new"
        outcome.filters = log.read_text().splitlines() if log.exists() else []
        return outcome

    return run


def verdicts(outcome):
    return {case["name"]: case["verdict"] for case in outcome.cases}


def pairs(outcome):
    return {case["name"]: len(case["candidate"]) for case in outcome.cases}


def test_only_the_open_case_is_restarted(check):
    outcome = check(STEADY, SLOWER_B)
    assert (outcome.status, verdicts(outcome)) == (1, {"s/a": "unchanged", "s/b": "regressed"})
    first = pairs(outcome)["s/a"]
    assert first < pairs(outcome)["s/b"] == len(outcome.filters)
    assert set(outcome.filters[:first]) == {""}
    assert set(outcome.filters[first:]) == {"^(b)$"}


@pytest.mark.parametrize("flags", [("--exclude", "s/a"), ("--only", "s/b")])
def test_what_is_left_out_runs_once_and_cannot_fail(check, flags):
    outcome = check(STEADY, "{'a': 0, 'b': 100}", *flags)
    assert (outcome.status, verdicts(outcome)) == (0, {"s/b": "unchanged"})
    assert (outcome.filters[0], set(outcome.filters[1:])) == ("", {"^(b)$"})


@pytest.mark.parametrize(("shard", "held"), [("1/3", ["a"]), ("2/3", ["b"]), ("3/3", [])])
def test_a_shard_runs_its_own_cases(check, shard, held):
    outcome = check(STEADY, STEADY, "--shard", shard)
    assert (outcome.status, list(verdicts(outcome))) == (0, [f"s/{name}" for name in held])
    assert set(outcome.filters[1:]) == {f"^({name})$" for name in held}


@pytest.mark.parametrize(
    ("figures", "status", "said"),
    [
        ("0", 2, "a time of zero"),
        ("-1", 2, "impossible value"),
        ("{'real_time': 100, 'rate': float('nan')}", 2, "its rate is no longer a number"),
        ("{'skipped': True}", 0, "1 removed"),
    ],
)
@pytest.mark.slow
def test_only_an_explicit_skip_may_stand_for_a_result(check, figures, status, said):
    old = "{'real_time': 100}" if status == 0 else "{'real_time': 100, 'rate': 5}"
    outcome = check(f"{{'a': 100, 'b': {old}}}", f"{{'a': 100, 'b': {figures}}}")
    assert (outcome.status, said in outcome.stdout) == (status, True), outcome.text


def test_a_filter_that_is_ignored_changes_no_verdict(check):
    outcome = check(STEADY, SLOWER_B, arguments="{output} --deaf")
    assert verdicts(outcome) == {"s/a": "unchanged", "s/b": "regressed"}


@pytest.mark.parametrize("effect", ["1 / 0", "{'a': 100}"])
def test_a_filter_that_breaks_the_call_is_given_up(check, effect):
    outcome = check(*(f"{effect} if pattern else {table}" for table in (STEADY, SLOWER_B)))
    assert (outcome.status, verdicts(outcome)) == (1, {"s/a": "unchanged", "s/b": "regressed"})
    assert len([each for each in outcome.filters if each]) == 1
    assert outcome.result["benchmarks"][0]["failures"] == []
    assert "ran the whole suite" in str(outcome.result)


def test_the_filter_is_not_blamed_for_a_crash_of_the_candidate_alone(check):
    outcome = check(STEADY, f"1 / 0 if pattern else {SLOWER_B}")
    (failure,) = outcome.result["benchmarks"][0]["failures"]
    assert failure["side"] == "candidate"
    assert "ZeroDivisionError" in failure["output"]


@pytest.mark.parametrize("arguments", ["-", "{output}.json", "{output}/results.json"])
@pytest.mark.slow
def test_results_are_found_on_stdout_under_an_extension_and_in_a_folder(check, arguments):
    outcome = check("{'a': 100}", "{'a': 101}", arguments=arguments)
    assert outcome.case["verdict"] == "unchanged"
    assert outcome.case["candidate"] == pytest.approx([101e-9] * 6)


def test_a_benchmark_on_one_side_is_new_or_removed(check):
    old = "{'a': 100, 'gone': 5, 'skip': 5}"
    outcome = check(old, "{'a': 100, 'added': 5, 'skip': {'skipped': True, 'skip_message': 'X'}}")
    assert verdicts(outcome) == {
        "s/a": "unchanged",
        "s/gone": "removed",
        "s/skip": "removed",
        "s/added": "new",
    }
    assert outcome.verdicts == {"s": "removed"}
    assert "removed" in outcome.stdout.splitlines()[0]
    assert "on the candidate it is skipped: X" in outcome.stdout


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (f"{{'a': 100, 'b': {BROKEN}}}", "s/b reported a failure (no disk)"),
        (f"{STEADY} if call == 1 else {{'a': 100}}", "s/b gave no result"),
        ("{}", "ran no benchmark"),
        ("sys.exit(0)", "wrote nothing to {output}"),
        ("sys.exit(3)", "exited with status 3"),
        ("{'a': None}", "cut off or damaged"),
    ],
)
def test_a_candidate_without_its_results_fails_the_check(check, table, message):
    outcome = check(STEADY, table)
    assert (outcome.status, outcome.verdicts) == (2, {"s": "failed"})
    assert message in outcome.result["benchmarks"][0]["failures"][-1]["reason"]


def test_a_result_that_vanishes_now_and_then_fails_the_check(check):
    outcome = check(STEADY, f"{STEADY} if call % 3 else {{'a': 100}}")
    assert (outcome.status, outcome.verdicts) == (2, {"s": "failed"})


def test_a_result_that_only_the_first_call_lacks_is_still_judged(check):
    outcome = check(f"{STEADY} if call > 1 else {{'a': 100}}", SLOWER_B)
    assert verdicts(outcome) == {"s/a": "unchanged", "s/b": "regressed"}
    assert "some calls gave no result for s/b" in outcome.stdout


def test_a_case_that_fails_on_the_baseline_is_broken_and_cannot_pass_alone(check):
    outcome = check(f"{{'a': {BROKEN}, 'b': 100}}", STEADY)
    assert (outcome.status, verdicts(outcome)) == (0, {"s/a": "broken", "s/b": "unchanged"})
    assert outcome.stdout.startswith("perfwatch: no regression found")


def test_a_suite_whose_only_case_fails_on_the_baseline_fails_the_check(check):
    assert check(f"{{'a': {BROKEN}}}", "{'a': 100}").status == 2


def test_a_suite_whose_cases_are_all_renamed_cannot_pass(check):
    assert check(STEADY, "{'c': 1}").status == 2


def test_one_new_benchmark_does_not_excuse_the_rest_of_a_newly_listed_suite(check):
    outcome = check(f"{{'a': {BROKEN}, 'b': 100}}", SLOWER_B, listed=False)
    assert (outcome.status, verdicts(outcome)) == (1, {"s/a": "new", "s/b": "regressed"})


def test_a_newly_listed_suite_that_the_baseline_cannot_run_is_new(check):
    outcome = check("1 / 0", STEADY, listed=False)
    assert (outcome.status, outcome.verdicts) == (0, {"s": "new"})


def test_only_narrows_every_call_after_the_first(check):
    outcome = check(STEADY, f"{{'a': 100, 'b': 200, 'c': {BROKEN}}}", "--only", "s/a*")
    assert (outcome.status, verdicts(outcome)) == (0, {"s/a": "unchanged"})
    assert outcome.filters == ["", *["^(a)$"] * 5]


def test_only_that_selects_no_case_fails_the_check(check):
    outcome = check(STEADY, STEADY, "--only", "s/z")
    assert outcome.status == 2
    assert "no benchmark that --only s/" in outcome.stdout


def test_only_leaves_out_the_jobs_that_it_does_not_reach(check):
    flags = ("--only", "s[n=2]/a")
    outcome = check(STEADY, STEADY, *flags, arguments="{output} {n}", params={"n": ["1", "2"]})
    assert (outcome.status, verdicts(outcome)) == (0, {"s[n=2]/a": "unchanged"})


def test_the_tree_and_the_seed_are_no_part_of_a_name(check):
    table = "{f'{sys.argv[2]}/app {sys.argv[3]}': 100}"
    outcome = check(table, table, arguments="{output} {root} {seed}")
    assert verdicts(outcome) == {"s/{root}/app {seed}": "unchanged"}


@pytest.mark.parametrize(("settings", "status"), [({}, 0), ({"better": "higher"}, 1)])
def test_a_counter_is_judged_only_once_it_has_a_direction(check, settings, status):
    outcome = check(*(f"{{'a': {{'real_time': 9, 'hits': {n}}}}}" for n in (50, 25)), **settings)
    assert outcome.status == status
    assert ("gives hits no direction" in outcome.stdout) == (not settings)


def test_a_threshold_for_time_covers_the_harness_s_own_clock(check):
    outcome = check("{'a': 100}", "{'a': 120}", threshold={"time": "50%", "tiem": "1%"})
    assert (outcome.case["metric"], outcome.case["verdict"]) == ("real_time", "unchanged")
    assert "'tiem' fits nothing" in outcome.stdout


def test_repetitions_in_one_call_give_one_value(repo):
    times = [{"name": "a", "real_time": time} for time in (1, 2, 9)]
    config = "benchmarks: {s: {command: cat results, format: google-benchmark}}"
    repo.commit({"perfwatch.yml": config, "results": json.dumps({"benchmarks": times})})
    assert repo.check("HEAD").case["baseline"] == pytest.approx([2e-9] * 6)


def test_criterion_writes_each_call_to_a_fresh_folder_and_gets_a_pattern(repo):
    cargo = """
        #!/bin/sh
        for name in a b; do
            case "$*" in "bench" | "bench -- ^("*$name*')$') ;; *) continue ;; esac
            new="$CRITERION_HOME/$name/new" && mkdir -p "$new"
            echo '{"full_id": "'$name'"}' > "$new/benchmark.json"
            echo '{"iters": [2], "times": ['$(cat $name)']}' > "$new/sample.json"
        done
        """
    config = "benchmarks: {s: {command: ./cargo bench, format: criterion}}"
    repo.commit({"perfwatch.yml": config, "cargo": cargo, "a": "10", "b": "10"})
    repo.write({"b": "20"})
    outcome = repo.check("--alpha", 0.1)
    assert verdicts(outcome) == {"s/a": "unchanged", "s/b": "regressed"}
    assert "whole suite" not in str(outcome.result)


def test_the_sides_do_not_share_cargo_s_target_folder(repo, monkeypatch, tmp_path):
    monkeypatch.setenv("CARGO_TARGET_DIR", str(tmp_path / "shared"))
    cargo = """
        #!/bin/sh
        [ -d "$CARGO_TARGET_DIR" ] || cp -R src "$CARGO_TARGET_DIR"
        echo "test a ... bench: $(cat "$CARGO_TARGET_DIR/time") ns/iter (+/- 1)"
        """
    config = "benchmarks: {s: {command: ./cargo bench, format: libtest}}"
    repo.commit({"perfwatch.yml": config, "cargo": cargo, "src/time": "10"})
    repo.write({"src/time": "20"})
    assert repo.check("--alpha", 0.1).case["verdict"] == "regressed"


def ioh_log(*evaluations):
    """Runs that reach 0 after so many evaluations, or never within 100."""
    ends = [(count, 0) if count else (100, 5) for count in evaluations]
    runs = ", ".join(f"1:{count}|{value}" for count, value in ends)
    header = '"function evaluation" "best-so-far f(x)"'
    return {
        "log/a.info": f"funcId = 1, DIM = 2, maximization = F, algId = x\n%\na.dat, {runs}\n",
        "log/a.dat": "".join(f"{header}\n1 9\n{count} {value}\n" for count, value in ends),
    }


@pytest.mark.parametrize("penalty", [None, 50, 990])
@pytest.mark.slow
def test_an_optimiser_s_miss_counts_as_the_penalty(repo, penalty):
    benchmark = {"command": [shutil.which("cp"), "-R", "log", "{output}"], "format": "ioh"}
    benchmark |= {"target": 0.1} | ({"penalty": penalty} if penalty else {})
    repo.commit({"perfwatch.yml": json.dumps({"benchmarks": {"s": benchmark}}), **ioh_log(10, 30)})
    repo.write(ioh_log(10, None))
    outcome = repo.check()
    if penalty == 990:
        (case,) = (each for each in outcome.cases if each["unit"] == "evaluations")
        assert (case["baseline"][0], case["candidate"][0]) == (20, 500)
        assert (outcome.status, case["verdict"], case["method"]) == (1, "regressed", "mean")
    else:
        assert outcome.status == 2
        assert "Set `penalty`" in outcome.stdout
