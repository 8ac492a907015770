"""One small project in every language, for the tests that each adapter must pass.

The benchmark `work` does what a number in the library says, and `idle` always does the same.
"""

import json
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from tests.support import jvm
from tests.support.node import installed, needs_packages, on_node
from tests.support.repos import PYTHON
from tests.support.suites import needs, needs_google_benchmark

USUAL, SLOW, CRASH, HANG, VANISH, NO_TIME, FLOOD = range(7)

PYTHON_LIBRARY = """
    import os, time
    MODE = %d
    def spin(steps): return sum(range(steps))
    def work():
        if MODE == 2: raise ValueError("crashed")
        if MODE == 3: time.sleep(600)
        if MODE == 4: os._exit(0)
        while MODE == 6: print("x" * 10**6)
        return spin(1_000_000 if MODE == 1 else 20_000)
    """


def asv(mode, name, skips, timed_by_itself):
    own = f"def track_{name}(): return 0 if lib.MODE == 5 else 1\ntrack_{name}.unit = 'seconds'"
    usual = f"def time_{name}(): lib.work()\ntime_{name}.skip_benchmark = {skips}"
    bench = f"import lib\ndef time_idle(): lib.spin(20_000)\n{own if timed_by_itself else usual}\n"
    return {"lib.py": PYTHON_LIBRARY % mode, "bench.py": bench}


def pytest_tests(mode, name, skips, timed_by_itself):
    tests = f"""
        import lib, pytest
        def test_idle(): lib.spin(20_000)
        @pytest.mark.skipif({skips}, reason="not here")
        def test_{name}(): lib.work()
        """
    return {"lib.py": PYTHON_LIBRARY % mode, "tests/test_lib.py": tests}


def reported(mode, name, skips, timed_by_itself):
    harness = f"""
        import json, sys, lib
        def row(name, **figures): return {{"name": name, "run_type": "iteration", **figures}}
        rows = [row("idle", real_time=100)]
        if {skips}:
            rows.append(row("{name}", skipped=True))
        elif lib.MODE == 2:
            rows.append(row("{name}", error_occurred=True, error_message="crashed"))
        elif lib.MODE != 4:
            rows.append(row("{name}", real_time=0 if lib.MODE == 5 else lib.work() / 1e6))
        json.dump({{"context": {{}}, "benchmarks": rows}}, open(sys.argv[1], "w"))
        """
    return {"lib.py": PYTHON_LIBRARY % mode, "harness.py": harness}


def go(mode, name, skips, timed_by_itself):
    library = f"""
        package m

        import ("fmt"; "os"; "strings"; "time")

        var Mode, Sink = {mode}, 0

        func Spin(steps int) {{ for i := 0; i < steps; i++ {{ Sink = Sink*31 + i }} }}

        func Work() {{
            if Mode == 2 {{ panic("crashed") }}
            if Mode == 3 {{ time.Sleep(600 * time.Second) }}
            if Mode == 4 {{ os.Exit(0) }}
            for Mode == 6 {{ fmt.Println(strings.Repeat("x", 1000000)) }}
            if Mode == 1 {{ Spin(1000000) }} else {{ Spin(20000) }}
        }}
        """
    own = 'if Mode == 5 { b.ReportMetric(0, "ns/op") } else { b.ReportMetric(1e6, "ns/op") }'
    benchmarks = f"""
        package m

        import "testing"

        func Benchmark_idle(b *testing.B) {{ for i := 0; i < b.N; i++ {{ Spin(20000) }} }}

        func Benchmark_{name}(b *testing.B) {{
            if {str(skips).lower()} {{ b.Skip("not here") }}
            for i := 0; i < b.N; i++ {{ Work() }}
            {own if timed_by_itself else ""}
        }}
        """
    return {"go.mod": "module m\n\ngo 1.19\n", "m.go": library, "m_test.go": benchmarks}


def google_benchmark(mode, name, skips, timed_by_itself):
    own = "s.SetIterationTime(MODE == 5 ? 0 : 1e-3);" if timed_by_itself else ""
    source = f"""
        #include <benchmark/benchmark.h>
        #include <cstdio>
        #include <unistd.h>
        #include "mode.h"
        static void spin(long n) {{ for (long i = 0; i < n; i++) benchmark::DoNotOptimize(i); }}
        static void run() {{
          if (MODE == 2) abort();
          if (MODE == 3) sleep(600);
          if (MODE == 4) _exit(0);
          while (MODE == 6) printf("%1000000s\\n", "x");
          spin(MODE == 1 ? 1000000 : 20000);
        }}
        static void idle(benchmark::State& s) {{ for (auto _ : s) spin(20000); }}
        static void {name}(benchmark::State& s) {{
          if ({str(skips).lower()}) {{ s.SkipWithError("not here"); return; }}
          for (auto _ : s) {{ run(); {own} }}
        }}
        BENCHMARK(idle);
        BENCHMARK({name}){"->UseManualTime()->Iterations(10)" if timed_by_itself else ""};
        BENCHMARK_MAIN();
        """
    return {"mode.h": f"#define MODE {mode}\n", "bench.cc": source}


def libtest(mode, name, skips, timed_by_itself):
    library = f"""
        const MODE: u32 = {mode};

        pub fn spin(steps: u64) {{ for i in 0..steps {{ std::hint::black_box(i); }} }}

        pub fn work() {{
            if MODE == 2 {{ panic!("crashed") }}
            if MODE == 3 {{ std::thread::sleep(std::time::Duration::from_secs(600)) }}
            if MODE == 4 {{ std::process::exit(0) }}
            while MODE == 6 {{ println!("{{}}", "x".repeat(1_000_000)) }}
            spin(if MODE == 1 {{ 1_000_000 }} else {{ 20_000 }})
        }}
        """
    benchmarks = f"""
        #![feature(test)]
        extern crate test;

        #[bench]
        fn idle(b: &mut test::Bencher) {{ b.iter(|| m::spin(20_000)) }}

        #[bench]
        {"#[ignore]" if skips else ""}
        fn {name}(b: &mut test::Bencher) {{ b.iter(m::work) }}
        """
    manifest = '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n'
    return {"Cargo.toml": manifest, "src/lib.rs": library, "benches/b.rs": benchmarks}


def jmh(mode, name, skips, timed_by_itself):
    library = f"""
        package m;

        class Lib {{
            static int mode = {mode};

            static long spin(int steps) {{
                long sum = 0;
                for (int i = 0; i < steps; i++) sum = sum * 31 + i;
                return sum;
            }}

            static long work() throws Exception {{
                if (mode == 2) throw new IllegalStateException("crashed");
                if (mode == 3) Thread.sleep(600_000);
                if (mode == 4) System.exit(0);
                while (mode == 6) System.out.write(new byte[1_000_000]);
                return spin(mode == 1 ? 1_000_000 : 20_000);
            }}
        }}
        """
    benchmarks = f"""
        package m;

        import org.openjdk.jmh.annotations.*;
        {jvm.BRIEFLY}
        public class Bench {{
            @Benchmark public long idle() {{ return Lib.spin(20_000); }}
            @Benchmark public long {name}() throws Exception {{ return Lib.work(); }}
        }}
        """
    return {"Lib.java": library, "Bench.java": benchmarks}


JAVASCRIPT_LIBRARY = """
    import { writeSync } from "node:fs";
    const MODE = %d;
    export function spin(steps) {
      let sum = 0;
      for (let i = 0; i < steps; i++) sum = (sum * 31 + i) | 0;
      return sum;
    }
    export function work() {
      if (MODE === 2) throw new Error("crashed");
      if (MODE === 3) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600_000);
      if (MODE === 4) process.exit(0);
      while (MODE === 6) try { writeSync(1, "x".repeat(1e6)); } catch {}
      return spin(MODE === 1 ? 1_000_000 : 20_000);
    }
    """


def node(mode, name, skips, timed_by_itself):
    benchmarks = f"""
        import {{ spin, work }} from "./lib.mjs";
        export const bench_idle = () => spin(20_000);
        export const bench_{name} = () => work();
        bench_{name}.skip = {json.dumps(skips)};
        """
    return {"lib.mjs": JAVASCRIPT_LIBRARY % mode, "bench.mjs": benchmarks}


def vitest(mode, name, skips, timed_by_itself):
    benchmarks = f"""
        import {{ bench }} from "vitest";
        import {{ spin, work }} from "./lib.mjs";
        bench("idle", () => spin(20_000));
        bench.skipIf({json.dumps(skips)})("{name}", () => work());
        """
    return {"lib.mjs": JAVASCRIPT_LIBRARY % mode, "lib.bench.mjs": benchmarks}


@dataclass(frozen=True)
class Language:
    files: Callable[[int, str, bool, bool], dict[str, str]]
    benchmark: dict[str, object]
    build: str = ""
    # Whether a benchmark can give its own time, which is the only way to get one of zero.
    reports_time: bool = True
    # Whether the baseline is given the candidate's benchmarks, so that a new one is compared too.
    lends: bool = False
    # If it is compiled: the file that holds its benchmarks.
    benchmark_file: str = ""
    # Whether its harness has a way to skip a benchmark.
    can_skip: bool = True

    def project(self, mode=USUAL, name="work", skips=False, timed_by_itself=False, timeout="1m"):
        # So wide that no noise of the machine decides a verdict.
        config = {"threshold": "400%", "timeout": timeout, "benchmarks": {"s": self.benchmark}}
        config |= {"build": self.build} if self.build else {}
        files = self.files(mode, name, skips, timed_by_itself)
        return {"perfwatch.yml": json.dumps(config), **files}


_INTERPRETER = {"interpreter": sys.executable}
# Starting pytest is most of what its tests cost.
_NO_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
LANGUAGES = [
    pytest.param(Language(asv, {"python": "bench.py", **_INTERPRETER}), id="asv"),
    pytest.param(
        Language(
            pytest_tests,
            {"pytest": "tests", "env": _NO_PLUGINS, **_INTERPRETER},
            reports_time=False,
            lends=True,
        ),
        id="pytest",
        marks=pytest.mark.slow,
    ),
    pytest.param(
        Language(
            reported, {"command": f"{PYTHON} harness.py {{output}}", "format": "google-benchmark"}
        ),
        id="reported",
    ),
    pytest.param(
        Language(node, {"node": "bench.mjs", **on_node(20)}, reports_time=False),
        id="node",
        marks=[needs_packages, pytest.mark.slow],
    ),
    pytest.param(
        Language(
            vitest,
            {"vitest": ".", **on_node(26)},
            build=f"ln -s {shlex.quote(str(installed('vitest4')))} node_modules",
            reports_time=False,
        ),
        id="vitest",
        marks=[needs_packages, pytest.mark.slow],
    ),
    pytest.param(
        Language(go, {"go": "."}, benchmark_file="m_test.go"),
        id="go",
        marks=[needs("go"), pytest.mark.slow],
    ),
    pytest.param(
        Language(
            google_benchmark,
            {"google-benchmark": "bench"},
            build="c++ -O1 -o bench bench.cc -lbenchmark -lpthread",
            benchmark_file="bench.cc",
        ),
        id="google-benchmark",
        marks=[needs_google_benchmark, pytest.mark.slow],
    ),
    pytest.param(
        Language(
            libtest,
            {"cargo": "--bench *", "env": {"RUSTC_BOOTSTRAP": "1"}},
            reports_time=False,
            benchmark_file="benches/b.rs",
        ),
        id="cargo",
        marks=[needs("cargo"), pytest.mark.slow],
    ),
    pytest.param(
        Language(
            jmh,
            {"jmh": jvm.CLASS_PATH},
            jvm.JAVAC,
            reports_time=False,
            can_skip=False,
            benchmark_file="Bench.java",
        ),
        id="jmh",
        marks=[jvm.needs_jmh, pytest.mark.slow],
    ),
]
