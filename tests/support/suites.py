"""Small projects with real benchmark suites. In each, `work` takes STEPS and `idle` is constant."""

import shutil
import subprocess

import pytest


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")


def has_google_benchmark():
    probe = ["sh", "-c", "echo '#include <benchmark/benchmark.h>' | c++ -M -x c++ -"]
    return subprocess.run(probe, capture_output=True).returncode == 0


needs_google_benchmark = pytest.mark.skipif(
    not has_google_benchmark(),
    reason="not installed: Google Benchmark",
)


def go(steps):
    return {
        "go.mod": "module example.invalid/m\n\ngo 1.19\n",
        "m_test.go": f"""
            package m

            import "testing"

            var sink []byte

            func BenchmarkSum(b *testing.B) {{
                for name, steps := range map[string]int{{"work(a+b)": {steps}, "idle": 1}} {{
                    b.Run(name, func(b *testing.B) {{
                        for i := 0; i < b.N*steps; i++ {{
                            sink = make([]byte, 64)
                        }}
                    }})
                }}
            }}
            """,
    }


def criterion(steps):
    return {
        "Cargo.toml": """
            [package]
            name = "m"
            version = "0.1.0"
            edition = "2021"
            [dev-dependencies]
            criterion = "0.5"
            [[bench]]
            name = "sums"
            harness = false
            """,
        "src/lib.rs": f"pub const STEPS: u64 = {steps};\n",
        "benches/sums.rs": """
            use criterion::{black_box, criterion_group, criterion_main, Criterion};

            fn sum(steps: u64) -> u64 { (0..1000 * steps).map(black_box).sum() }

            fn sums(c: &mut Criterion) {
                c.bench_function("work (a+b)", |b| b.iter(|| sum(m::STEPS)));
                c.bench_function("idle", |b| b.iter(|| sum(1)));
            }

            criterion_group!(benches, sums);
            criterion_main!(benches);
            """,
    }
