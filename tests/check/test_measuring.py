"""Real processes. Planted effects are large and thresholds wide, so that load cannot matter."""

import json
import shutil
import sys

import pytest

from perfwatch.measure.process import counters
from perfwatch.measure.process.machine import usable_cores
from perfwatch.measure.sources import job
from tests.support.repos import PYTHON

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's interfaces")


def project(repo, baseline, candidate=None, settings="", top="", arguments=""):
    config = f"{top}\nbenchmarks:\n  b:\n    command: {PYTHON} run.py {arguments}\n"
    config += "".join(f"    {line}\n" for line in settings.split("; "))
    repo.commit({"perfwatch.yml": config, "run.py": baseline})
    repo.commit({"run.py": candidate or baseline})
    return repo.check("HEAD~1")


def spin(seconds):
    return f"import time\nwhile time.process_time() < {seconds}: pass\n"


@linux
def test_a_slowdown_is_found_on_a_shared_core(repo):
    outcome = project(repo, spin(0.015), spin(0.045), "mode: shared-core")
    assert (outcome.status, outcome.case["verdict"]) == (1, "regressed")
    assert outcome.case["mode"] == "shared-core"


@linux
def test_a_shared_core_is_one_core_for_both_at_once(repo, tmp_path):
    script = f"""
        import os, sys, time
        mine = f"{tmp_path}/{{sys.argv[1]}}"
        with open(mine, "a") as file:
            print(*os.sched_getaffinity(0), file=file)
        while len(open(mine).readlines()) < 2:
            time.sleep(0.001)
    """
    outcome = project(repo, script, None, "mode: shared-core; threshold: 1h", arguments="{seed}")
    assert outcome.status == 0
    for seed in outcome.case["seeds"]:
        first, second = (tmp_path / str(seed)).read_text().split()
        assert first == second


def test_auto_sees_an_added_sleep(repo):
    outcome = project(repo, spin(0.01), spin(0.01) + "time.sleep(0.1)")
    assert (outcome.status, outcome.case["clock"]) == (1, "cpu+wait")


@linux
@pytest.mark.slow
def test_auto_sees_a_sleep_that_begins_after_the_pilots(repo):
    counted = spin(0.01) + "file = open('count', 'a')\nlate = file.tell() > 4\nfile.write('.')\n"
    outcome = project(repo, counted, counted + "if late: time.sleep(0.1)", "min_pairs: 20")
    assert outcome.status == 1


@linux
def test_work_left_to_a_background_process_withholds_the_pass(repo):
    left = "import os; os.posix_spawnp('sleep', ['sleep', '60'], os.environ)"
    outcome = project(repo, "import os", left, "threshold: 1h")
    assert "work-in-doubt" in [each["kind"] for each in outcome.result["caveats"]]
    assert "left processes running" in outcome.stdout


@pytest.mark.parametrize("printed", ["-1", "0"])
def test_a_printed_time_of_zero_or_less_is_a_failure(repo, printed):
    outcome = project(repo, "print(100)", f"print({printed})", "format: number; unit: ms")
    assert (outcome.status, "zero or less" in outcome.stdout) == (2, True)


def test_without_linux_it_alternates(repo, monkeypatch):
    monkeypatch.setattr(job, "can_share_core", lambda: False)
    outcome = project(repo, "", None, "mode: shared-core; threshold: 1h")
    assert (outcome.status, outcome.case["mode"]) == (0, "alternate")


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["mode: shared-core; threshold: 1h", "format: number"])
def test_a_command_that_cannot_run_twice_at_once_takes_turns(repo, tmp_path, settings):
    # Until one run has met another and failed, each holds the lock for long enough to meet one.
    script = f"""
        import os, time
        try:
            os.mkdir("{tmp_path}/lock")
        except FileExistsError:
            open("{tmp_path}/met", "w")
            raise
        for _ in range(2000):
            if os.path.exists("{tmp_path}/met"):
                break
            time.sleep(0.005)
        os.rmdir("{tmp_path}/lock")
        print(1)
    """
    if len(usable_cores()) < 2:
        pytest.skip("needs two cores")
    outcome = project(repo, script, None, settings)
    assert (outcome.status, outcome.case["mode"]) == (0, "alternate"), outcome.text


def test_peak_memory_is_the_commands_own(repo):
    outcome = project(
        repo, "", "x = b'1' * 20_000_000", "metrics: [time, memory]; threshold: {time: 1h}"
    )
    _, memory = outcome.cases
    assert (outcome.status, memory["verdict"], memory["unit"]) == (1, "regressed", "B")
    assert max(memory["baseline"]) < 20e6 < min(memory["candidate"]) < 45e6


def test_the_sides_differ_in_nothing_but_their_code(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "secret")
    monkeypatch.setenv("INHERITED", "yes")
    script = f"""
        import json, os, sys
        temporary = os.environ["TMPDIR"]
        seen = [os.getcwd(), sys.argv[1:], dict(os.environ), os.listdir(temporary)]
        seen.append(sys.stdin.read())
        open(temporary + "/left", "w")
        print(json.dumps(seen), file=open("{tmp_path}/log", "a"))
        print(1)
    """
    settings = "format: number; deterministic: true; params: {p: [a b]}; env: {OWN: '{p}'}"
    project(repo, script, None, settings, "env: {OWN: top}", "{seed} {p}")
    runs = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    folders, arguments, envs, leftovers, inputs = zip(*runs, strict=True)
    assert len(set(folders)) == len({env["TMPDIR"] for env in envs}) == 2
    assert len(set(map(len, folders))) == len({len(env["TMPDIR"]) for env in envs}) == 1
    assert arguments[0] == arguments[1] != arguments[2] == arguments[3]
    assert [[env["PYTHONHASHSEED"], env["OWN"]] for env in envs] == list(arguments)
    assert {(env["INHERITED"], env.get("GITHUB_TOKEN")) for env in envs} == {("yes", None)}
    assert not any(leftovers + inputs)


COUNT = "import sys\nfor seed in sys.argv[1:]:\n  print((90 + int(seed) % 21) * {})"


def test_counts_are_paired_by_seed(repo):
    settings = "format: number; unit: evaluations"
    outcome = project(repo, COUNT.format(1), COUNT.format(2), settings, arguments="{seeds}")
    case = outcome.case
    assert (outcome.status, case["mode"], len(case["baseline"])) == (1, "parallel", 100)
    assert case["candidate"] == [2 * value for value in case["baseline"]]
    assert case["change"]["estimate"] == pytest.approx(1)


def test_a_printed_time_is_a_timing_in_seconds(repo):
    outcome = project(repo, "print(10)", "print('log\\n 20 \\r\\n')", "format: number; unit: ms")
    case = outcome.case
    assert (case["unit"], case["mode"], case["method"]) == ("s", "alternate", "signed-rank")
    assert (case["baseline"][0], case["candidate"][0]) == (0.01, 0.02)


class TestRates:
    def check(self, repo, candidate, settings="better: higher"):
        settings = f"format: number; unit: req/s; {settings}"
        return project(repo, "print(1000)", f"print({candidate})", settings)

    def test_a_rate_is_a_timing(self, repo):
        outcome = self.check(repo, 500)
        case = outcome.case
        assert (outcome.status, case["kind"], case["mode"]) == (1, "timing", "alternate")
        assert (len(case["baseline"]), case["change"]["estimate"]) == (10, pytest.approx(-0.5))

    def test_a_guessed_direction_is_pointed_out(self, repo):
        assert "lower was taken as better" in self.check(repo, 1000, "").stdout

    def test_no_throughput_is_a_failure(self, repo):
        outcome = self.check(repo, 0)
        assert (outcome.status, "did no work" in outcome.stdout) == (2, True)


def test_a_count_that_never_varies_needs_few_pairs(repo):
    case = project(repo, "print(3)", "print(4)", "format: number; unit: queries").case
    assert (case["verdict"], len(case["baseline"])) == ("regressed", 10)


class TestMisses:
    MISSING = "import sys\nfor seed in sys.argv[1:]:\n  print('inf' if int(seed) % 2 else 100)"

    def check(self, repo, penalty):
        settings = f"format: number; {penalty}"
        return project(repo, COUNT.format(1), self.MISSING, settings, arguments="{seeds}")

    def test_a_miss_counts_as_the_penalty(self, repo):
        case = self.check(repo, "penalty: 1e3").case
        assert case["verdict"] == "regressed"
        assert case["candidate"] == [1000 if seed % 2 else 100 for seed in case["seeds"]]
        assert case["candidate_missed"] == [n for n, seed in enumerate(case["seeds"]) if seed % 2]

    @pytest.mark.parametrize("penalty", ["", "penalty: 1"])
    def test_a_miss_needs_a_penalty_that_is_worse_than_a_hit(self, repo, penalty):
        outcome = self.check(repo, penalty)
        assert (outcome.status, "Set `penalty`" in outcome.stdout) == (2, True)


class TestInstructions:
    def check(self, repo):
        repo.commit({"perfwatch.yml": "benchmarks: {b: {command: sh run, metrics: instructions}}"})
        repo.commit({"run": "true"})
        repo.commit({"run": "i=0; while [ $i -lt 300 ]; do i=$((i + 1)); done"})
        return repo.check("HEAD~1")

    @pytest.mark.slow
    @pytest.mark.skipif(not shutil.which("valgrind"), reason="not installed: valgrind")
    def test_valgrind_counts_where_there_is_no_counter(self, repo, monkeypatch):
        monkeypatch.setattr(counters, "INSTRUCTIONS_EVENT", (0, 9999))
        outcome = self.check(repo)
        assert (outcome.status, outcome.case["clock"]) == (1, "valgrind"), outcome.text
        assert outcome.case["candidate"][0] > 1e6 > outcome.case["baseline"][0] > 1e4

    def test_a_machine_with_neither_says_so(self, repo, monkeypatch):
        monkeypatch.setattr(counters, "INSTRUCTIONS_EVENT", (0, 9999))
        monkeypatch.setattr(counters, "_valgrind", lambda: None)
        outcome = self.check(repo)
        assert (outcome.status, "Install valgrind" in outcome.stderr) == (2, True)

    def test_the_kernels_counter_counts_the_command_alone(self, repo, monkeypatch):
        """Virtual machines lack the hardware event, so this counts page faults in the same way."""
        monkeypatch.setattr(counters, "INSTRUCTIONS_EVENT", (1, 2))
        if counters._open_counter(0) < 0:
            pytest.skip("this kernel allows no counters")
        grow = "import mmap\nm = mmap.mmap(-1, 4096 * 2000)\nm[::4096] = bytes(2000)"
        case = project(repo, "import mmap", grow, "metrics: instructions").case
        assert case["clock"] == "hardware counter"
        assert case["candidate"][0] - case["baseline"][0] == pytest.approx(2000, abs=100)
