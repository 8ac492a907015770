"""The examples in configs/, run on the harnesses themselves."""

import importlib.util
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from perfwatch.adapters.reported.filters import narrowed
from perfwatch.measure.process.client import Command
from perfwatch.model.series import Selector
from perfwatch.readers import read
from tests.support import suites
from tests.support.suites import needs

CONFIGS = Path(__file__).parents[2] / "configs"


def pytest_suite(steps):
    return {
        "src/summing/__init__.py": f"STEPS = {steps}\n",
        "pytest.ini": "[pytest]\npythonpath = src\naddopts = -p pytest_benchmark.plugin -qq\n",
        # Asking for the processor's name takes a second of each call.
        "conftest.py": """
            import pytest_benchmark.plugin
            pytest_benchmark.plugin.get_cpu_info = dict
            pytest_benchmark.plugin.get_commit_info = lambda *_: {}
            """,
        "bench/test_sum.py": """
            import pytest, summing

            def test_idle(benchmark):
                benchmark(sum, range(1000))

            @pytest.mark.parametrize("case", ["a 'b' $HOME"])
            def test_work(benchmark, case):
                benchmark(sum, range(1000 * summing.STEPS))

            def test_work_too(benchmark):
                benchmark(sum, range(1000))
            """,
    }


def google_suite(steps):
    return {
        "bench.cc": f"""
            #include <benchmark/benchmark.h>

            static void sum(benchmark::State& state, int steps) {{
              for (auto _ : state)
                for (int i = 0; i < 1000 * steps; i++) benchmark::DoNotOptimize(i);
            }}
            BENCHMARK_CAPTURE(sum, work(a+b)[1], {steps})->UseRealTime();
            BENCHMARK_CAPTURE(sum, idle, 1);
            BENCHMARK_MAIN();
            """
    }


def hyperfine_suite(steps):
    return {
        "Makefile": "app: app.sh\n\tcp app.sh app\n",
        "app.sh": f'#!/bin/sh\n[ "$1" = 1 ] || sleep {0.15 if steps > 1 else 0}\n',
    }


has_pytest = pytest.mark.skipif(
    not importlib.util.find_spec("pytest_benchmark"), reason="not installed: pytest-benchmark"
)
has_google = suites.needs_google_benchmark


@pytest.fixture(autouse=True)
def _quick_starts(monkeypatch):
    monkeypatch.setenv("GOMAXPROCS", "1")
    monkeypatch.setenv("GOFLAGS", "-vet=off -ldflags=-s")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def example(name):
    """With shorter calls."""
    text = (CONFIGS / f"{name}.yml").read_text()
    return text.replace("=0.05", "=0.002").replace("100ms", "2ms").replace("--runs 3", "--runs 2")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "suite", "slower"),
    [
        pytest.param("pytest-benchmark", pytest_suite, "test_work[", marks=has_pytest),
        pytest.param("hyperfine", hyperfine_suite, "cli/large", marks=needs("hyperfine", "make")),
        pytest.param("google-benchmark", google_suite, "work(a+b)", marks=has_google),
        pytest.param("go", suites.go, "work(a+b)", marks=needs("go")),
    ],
)
def test_the_example_blames_the_benchmark_that_got_slower(repo, name, suite, slower):
    repo.commit({"perfwatch.yml": example(name), **suite(1)})
    repo.write(suite(200))
    threshold = "50ms" if name == "hyperfine" else "900%"
    outcome = repo.check("--threshold", threshold, "--alpha", "0.5")
    assert outcome.status == 1, outcome.text
    blamed = {case["name"] for case in outcome.cases if case["verdict"] == "regressed"}
    assert blamed == {case["name"] for case in outcome.cases if slower in case["name"]} != set()
    assert len({case["name"] for case in outcome.cases}) > 1
    assert "filter failed" not in str(outcome.result)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "suite", "line"),
    [
        pytest.param(
            "pytest-benchmark",
            pytest_suite,
            "pytest --benchmark-max-time=0.001 --benchmark-json=out",
            marks=has_pytest,
        ),
        pytest.param(
            "google-benchmark",
            google_suite,
            "./bench --benchmark_min_time=0.001 --benchmark_out=out",
            marks=has_google,
        ),
        pytest.param("go", suites.go, "go test -bench . -benchtime 1x -cpu 2", marks=needs("go")),
    ],
)
def test_the_harness_s_filter_picks_each_benchmark_alone(repo, name, suite, line):
    repo.write(suite(1))
    if name == "google-benchmark":
        build = "c++ -o bench bench.cc -lbenchmark -lpthread"
        subprocess.run(build.split(), cwd=repo.root, check=True)

    def selectors(command):
        out = repo.root / "out"
        done = subprocess.run(command.argv, cwd=repo.root, env=command.env, capture_output=True)
        if name == "go":
            out.write_bytes(done.stdout)
        return {series.selector for series in read(out, name).series}

    whole = Command(shlex.split(line), repo.root, dict(os.environ), repo.root)
    every = selectors(whole)
    assert len(every) > 1
    for one in every:
        assert selectors(narrowed(name, whole, [one], list(every - {one}))) == {one}


def command(line, **env):
    return Command(tuple(shlex.split(line)), Path(), env, Path())


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("go", "make bench"),
        ("go", "bash -c 'go test -bench . | tee log'"),
        ("go", "go test -bench . -args -size 5"),
        ("criterion", "./bench.sh"),
        ("hyperfine", "hyperfine a b"),
    ],
)
def test_no_argument_is_added_where_it_might_not_reach_the_harness(name, line):
    assert narrowed(name, command(line), [Selector("a")], [Selector("b")]) is None


def test_a_filter_too_long_for_the_system_is_left_out():
    many = [Selector(f"test_{number:040}") for number in range(5000)]
    assert narrowed("pytest-benchmark", command("pytest"), many[:1], many[1:]) is None


def test_pytest_keeps_its_options_and_a_test_whose_name_extends_a_settled_one():
    keep, drop = [Selector("t::ab")], [Selector("t::a"), Selector("t::c")]
    changed = narrowed("pytest-benchmark", command("pytest", PYTEST_ADDOPTS="-x"), keep, drop)
    assert changed.env["PYTEST_ADDOPTS"] == "-x --deselect=t::c"
