"""`google-benchmark: PROGRAM`, with the real library."""

import json

import pytest

from perfwatch.measure.process.usage import Usage
from perfwatch.measure.suite.programs.harness import Figures
from perfwatch.measure.suite.programs.job import timed_part
from tests.support.suites import needs_google_benchmark

SOURCE = """
#include <benchmark/benchmark.h>
#include <thread>
#include <unistd.h>
#include "n.h"
static void spin(long n) { for (long i = 0; i < n; i++) benchmark::DoNotOptimize(i); }
static void add(const char* name, void (*body)(benchmark::State&)) {
  benchmark::RegisterBenchmark(name, body);
}
int main(int argc, char** argv) {
  %s
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
"""


def project(bodies, **settings):
    lines = (f'add("{name}", [](auto& s) {{ {body} }});' for name, body in bodies.items())
    config = {
        "build": 'c++ -O1 -g -c "$PWD/b.cc" && c++ -o bench b.o -lbenchmark -lpthread',
        "benchmarks": {"g": {"google-benchmark": "bench"}},
        "threshold": "150%",
        "alpha": 0.5,
        **settings,
    }
    source = SOURCE % "\n".join(lines)
    return {"b.cc": source, "n.h": "#define N 1\n", "perfwatch.yml": json.dumps(config)}


def by_name(outcome, field="verdict"):
    assert outcome.result, outcome.text
    return {case["name"].removeprefix("g/"): case[field] for case in outcome.cases}


@needs_google_benchmark
@pytest.mark.slow
def test_every_way_to_be_slower_is_caught_and_setup_is_not_counted(repo):
    odd = "w<a[1], (b|c)*>/{seed}^$"
    bodies = {
        odd: "for (auto _ : s) spin(N * 1000);",
        "thread": "for (auto _ : s) std::thread(spin, N * N * 1000000).join();",
        "sleep": "for (auto _ : s) { spin(100000); if (N > 1) usleep(2000); }",
        "setup": "spin(N * s.max_iterations * 300); for (auto _ : s) spin(1000);",
        "error": 'if (N > 1) s.SkipWithError("boom"); for (auto _ : s) {}',
    }
    repo.commit(project(bodies | {"old": "for (auto _ : s) {}"}))
    repo.write(project(bodies | {"young": "for (auto _ : s) {}"}) | {"n.h": "#define N 9\n"})
    verdicts = by_name(repo.check("HEAD"))
    assert verdicts.pop("setup") != "regressed"
    slower = dict.fromkeys((odd, "thread", "sleep"), "regressed")
    assert verdicts == slower | {"error": "failed", "old": "removed", "young": "new"}


@needs_google_benchmark
@pytest.mark.slow
def test_a_comment_is_cleared_without_timing_unless_the_build_left_a_server(repo):
    repo.commit(project({"a": "for (auto _ : s) spin(N);"}, select="changed", budget="100ms"))
    repo.write({"n.h": "// A comment.\n#define N 1\n"})
    assert by_name(repo.check("HEAD"), "method") == {"a": "same-code"}
    build = json.loads((repo.root / "perfwatch.yml").read_text())["build"]
    outcome = repo.check("HEAD", "--build", f"{build}; sleep 60 &")
    assert by_name(outcome, "method") != {"a": "same-code"}


def test_a_program_that_was_not_built_is_named(repo):
    repo.commit(project({}, build="true"))
    outcome = repo.check("HEAD")
    assert outcome.status == 2
    assert "has no program bench" in " ".join(outcome.text.split())


@pytest.mark.parametrize(
    ("wall", "waited", "expected"),
    [
        (2.0, 0.0, 1.0),  # The other side's turns are left out.
        (2.5, 5.0, 1.5),  # A sleep in the loop is not.
        (1.0, 5.0, 1.0),  # One in the setup does not fit into the loop's wall time.
    ],
)
def test_the_timed_part_takes_its_cpu_time_and_its_waits(wall, waited, expected):
    process = Usage(wall_s=99, cpu_s=30, waited_s=waited)
    assert timed_part(process, Figures(10, wall, 1.0), by_wall=False).time_s == expected


@pytest.mark.parametrize(
    ("wall", "most_overlap", "expected"),
    [
        (1.0, 0.0, 1.0),  # Only the setup was parallel.
        (0.5, 0.0, 0.5),  # The loop's own clocks show that it was too.
        (3.0, 0.5, 0.5),  # On a busy machine, only its threads' queueing does.
    ],
)
def test_the_timed_part_takes_only_its_own_overlap(wall, most_overlap, expected):
    process = Usage(wall_s=99, cpu_s=100, overlap_s=45)
    figures = Figures(10, wall, 1.0, most_overlap_s=most_overlap)
    assert timed_part(process, figures, by_wall=False).time_s == expected
