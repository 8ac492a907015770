"""10% more work in a Go and a Google Benchmark loop, which must read as +8% to +12%.

Each loop is also measured behind a setup that takes as long as the loop and is not timed.
Takes about a minute. CXXFLAGS and LDFLAGS can point at another release of Google Benchmark.
"""

import argparse
import sys

from benchmarks.support.scratch import check, commit, repository

GO = """\
package m

import "testing"

var sink uint64

//go:noinline
func work(steps int) {
	x := sink
	for i := 0; i < steps; i++ {
		x = x*x + 12345
	}
	sink = x
}

func BenchmarkPlain(b *testing.B) {
	for i := 0; i < b.N; i++ {
		work(STEPS)
	}
}

func BenchmarkAfterSetup(b *testing.B) {
	work(b.N * 10000)
	b.ResetTimer()
	BenchmarkPlain(b)
}
"""
GOOGLE = """\
#include <benchmark/benchmark.h>

static volatile unsigned long sink;

__attribute__((noinline)) void work(long steps) {
  unsigned long x = sink;
  for (long i = 0; i < steps; i++) x = x * x + 12345;
  sink = x;
}

static void Plain(benchmark::State& state) {
  for (auto _ : state) work(STEPS);
}

static void AfterSetup(benchmark::State& state) {
  work(state.max_iterations * 10000);
  Plain(state);
}

BENCHMARK(Plain);
BENCHMARK(AfterSetup);
BENCHMARK_MAIN();
"""
CONFIG = """\
build: c++ -O2 $CXXFLAGS -o bench google/bench.cc $LDFLAGS -lbenchmark -lpthread
benchmarks:
  go:
    go: .
  google:
    google-benchmark: bench
"""


def sources(steps: int) -> dict[str, str]:
    files = {"m_test.go": GO, "google/bench.cc": GOOGLE}
    return {name: text.replace("STEPS", str(steps)) for name, text in files.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", type=int, default=3)
    wrong = 0
    with repository() as root:
        fixed = {"go.mod": "module m\n\ngo 1.19\n", "perfwatch.yml": CONFIG}
        commit(root, "base", fixed | sources(10_000))
        commit(root, "slower", sources(11_000))
        for _ in range(parser.parse_args().checks):
            _, result, seconds = check(root, "base", "slower")
            cases = ((suite, case) for suite in result["benchmarks"] for case in suite["cases"])
            for suite, case in (each for each in cases if each[1]["unit"] == "s"):
                change = case["change"]["estimate"]
                right = suite["verdict"] == "regressed" and 0.08 <= change <= 0.12
                wrong += not right
                print(
                    f"{case['name']:26} {suite['verdict']:12} {change:+6.1%} {case['mode']:12}",
                    f"{len(case['baseline']):3} pairs",
                    "right" if right else "WRONG",
                )
            print(f"The check took {seconds:.0f} s.")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
