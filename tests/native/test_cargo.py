"""`cargo: ARGUMENTS`. Nothing is optimised, which keeps the builds short."""

import json
import subprocess
from pathlib import Path

import pytest

from perfwatch.adapters.rust.arguments import without_unknown
from perfwatch.errors import ConfigError
from tests.support.configs import parse_config
from tests.support.suites import needs

MANIFEST = (Path(__file__).parents[1] / "data/cargo/Cargo.toml").read_text()
QUICK = "[profile.bench]\nopt-level = 0\n"


def package(name, *lines):
    return "\n".join([f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"', *lines])


def config(cargo, **settings):
    env = {"CARGO_NET_OFFLINE": "true", **settings.pop("env", {})}
    content = {"benchmarks": {"r": {"cargo": cargo}}, "threshold": "400%", "env": env, **settings}
    return {"perfwatch.yml": json.dumps(content)}


def by_name(outcome, field="verdict"):
    assert outcome.result, outcome.text
    return {case["name"].removeprefix("r/"): case.get(field) for case in outcome.cases}


@pytest.fixture
def harnesses(tmp_path):
    """The lines that depend on them."""
    (folder := tmp_path / "probe").mkdir()
    (folder / "Cargo.toml").write_text(MANIFEST)
    if subprocess.run(["cargo", "fetch", "--offline"], cwd=folder, capture_output=True).returncode:
        pytest.skip("not installed: the crates of tests/data/cargo")
    return MANIFEST[MANIFEST.index("[dev-dependencies]") :]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("cargo bench --workspace", "takes only the options"),
        ("''", "such as --workspace"),
        ("--bench a -- --quick", "cannot take --,"),
        ("--target-dir=/tmp/t", "cannot take --target-dir"),
    ],
)
def test_a_slip_in_the_config_is_named(entry, message):
    with pytest.raises(ConfigError, match=message):
        parse_config(f"benchmarks:\n  a:\n    cargo: {entry}", "perfwatch.yml")


def test_a_missing_toolchain_is_named(repo, tmp_path):
    repo.commit(config("--workspace", env={"PATH": str(tmp_path)}))
    outcome = repo.check("HEAD")
    assert (outcome.status, "Install Rust" in outcome.text) == (2, True), outcome.text


@needs("cargo")
@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({}, "has no Criterion, divan or libtest benchmarks"),
        ({"benches/b.rs": "fn f() { absent() }"}, "cannot find function `absent`"),
    ],
)
def test_a_suite_that_cannot_run_says_why(repo, files, said):
    repo.commit({"Cargo.toml": package("m"), "src/lib.rs": "", **files, **config("--bench *")})
    outcome = repo.check("HEAD")
    assert (outcome.status, said in outcome.text) == (2, True), outcome.text
    assert '"reason"' not in outcome.text


@pytest.mark.parametrize(
    ("given", "complaint", "gone", "rest"),
    [
        ("--bench a --bench=b", "no bench target named `b` in", "b", "--bench a"),
        ("--workspace --bench b", "no bench target named `b`.", "b", None),
        ("--features=m/x,y", "does not contain this feature: m/x\nhelp: y", "m/x", "--features y"),
        ("--lib -F m/x,y", "contains these features: x, y", "m/x y", "--lib"),
        ("--features x", "Package `m` does not have the feature `x`", "x", ""),
        ("--bench x", "a dependency does not have feature `x`", "", "--bench x"),
    ],
)
def test_what_cargo_does_not_know_is_left_out(given, complaint, gone, rest):
    left = None if rest is None else rest.split()
    assert without_unknown(given.split(), complaint) == (gone.split(), left)


@needs("cargo")
@pytest.mark.slow
def test_only_the_baseline_may_lack_a_target_or_a_feature(repo):
    bench = "#![feature(test)]\nextern crate test;\n#[bench]\nfn f(b: &mut test::Bencher) { %s }"
    bench %= "b.iter(|| (0..test::black_box(900)).sum::<u64>())"
    env = {"RUSTC_BOOTSTRAP": "1"}
    files = {"Cargo.toml": package("m", QUICK), "src/lib.rs": "", "benches/a.rs": bench}
    repo.commit({**files, **config("--bench a", env=env)})
    repo.write(config("--bench a --bench b --features simd", env=env))
    outcome = repo.check("HEAD")
    said = " ".join(outcome.text.split())
    assert (outcome.status, "no bench target or feature named" in said) == (2, True), said
    repo.write({"Cargo.toml": package("m", "[features]\nsimd = []", QUICK), "benches/b.rs": bench})
    outcome = repo.check("HEAD")
    assert (outcome.status, by_name(outcome)) == (0, {"m/a/f": "unchanged", "m/b/f": "new"})


LIBRARY = """
    pub const STEPS: u64 = %d;
    pub fn spin(steps: u64) { for i in 0..steps { std::hint::black_box(i); } }
    """
BENCHMARKS = {
    "criterion": """
        use criterion::{criterion_group, criterion_main, BatchSize, Criterion};
        use m::{spin, STEPS};
        use std::time::Duration;

        fn all(c: &mut Criterion) {
            let mut group = c.benchmark_group("g");
            group.measurement_time(Duration::from_secs(3600));
            group.bench_function("work (a+b)", |b| b.iter(|| spin(STEPS)));
            group.bench_function("setup", |b| {
                b.iter_batched(|| spin(STEPS), |_| spin(2000), BatchSize::SmallInput)
            });
            group.bench_function("own", |b| b.iter_custom(|n| Duration::from_millis(7 * n)));
        }
        criterion_group!(benches, all);
        criterion_main!(benches);
        """,
    "divan": """
        use m::{spin, STEPS};

        #[divan::bench(args = [1, 10])]
        fn work(size: u64) { spin(if size == 1 { STEPS } else { 2000 }) }
        #[divan::bench]
        fn setup(b: divan::Bencher) { b.with_inputs(|| spin(STEPS)).bench_values(|_| spin(2000)) }
        #[divan::bench(ignore)]
        fn later() {}
        fn main() { divan::main() }
        """,
    "bencher": """
        fn work(b: &mut bencher::Bencher) { b.iter(|| m::spin(m::STEPS)) }
        bencher::benchmark_group!(benches, work);
        bencher::benchmark_main!(benches);
        """,
    "unknown": "fn main() { panic!() }",
}


@needs("cargo")
@pytest.mark.slow
def test_each_harness_is_driven_in_a_workspace_and_compiled_once(repo, tmp_path, harnesses):
    log = tmp_path / "compiled"
    targets = (f'[[bench]]\nname = "b_{name}"\nharness = false' for name in BENCHMARKS)
    repo.commit(
        {
            "Cargo.toml": f'[workspace]\nmembers = ["m", "suite"]\nresolver = "2"\n{QUICK}',
            "m/Cargo.toml": package("m"),
            "m/src/lib.rs": LIBRARY % 2000,
            "suite/Cargo.toml": package(
                "suite",
                '[features]\nbulk = ["dep:m"]',
                '[dependencies]\nm = { path = "../m", optional = true }',
                harnesses,
                *targets,
            ),
            **{f"suite/benches/b_{name}.rs": text for name, text in BENCHMARKS.items()},
            "wrap": f'#!/bin/sh\necho "$CARGO_CRATE_NAME" >> {log}\nexec "$@"\n',
            **config(
                "--workspace --bench * --features suite/bulk", env={"RUSTC_WRAPPER": "{root}/wrap"}
            ),
        }
    )
    repo.write({"m/src/lib.rs": LIBRARY % 200_000})
    outcome = repo.check("HEAD")
    assert by_name(outcome) == {
        "suite/b_criterion/g/work (a+b)": "regressed",
        "suite/b_criterion/g/setup": "unchanged",
        "suite/b_criterion/g/own": "unchanged",
        "suite/b_divan/b_divan::work::1": "regressed",
        "suite/b_divan/b_divan::work::10": "unchanged",
        "suite/b_divan/b_divan::setup": "unchanged",
        "suite/b_divan/b_divan::later": "skipped",
        "suite/b_bencher/work": "regressed",
    }, outcome.text
    own = by_name(outcome, "candidate")["suite/b_criterion/g/own"]
    assert own == pytest.approx([0.007] * len(own))
    assert "suite/b_unknown did not run" in outcome.text
    compiled = log.read_text().split()
    assert [compiled.count(name) for name in ("criterion", "divan", "serde", "m")] == [1, 1, 1, 2]


@needs("cargo")
@pytest.mark.slow
def test_a_like_program_is_timed_only_if_it_starts_one_that_differs(repo, monkeypatch):
    monkeypatch.setenv("CARGO_TARGET_DIR", str(repo.root.with_name("shared")))
    start = "#![feature(test)]\nextern crate test;\n#[bench]\nfn f(b: &mut test::Bencher) { %s }"
    tool = "fn main() { std::thread::sleep(std::time::Duration::from_millis(%d)) }"
    run = 'std::process::Command::new(env!("CARGO_BIN_EXE_m")).status().unwrap()'
    repo.commit(
        {
            "Cargo.toml": package("m", QUICK),
            "src/main.rs": tool % 0,
            "benches/alone.rs": start % 'b.bytes = 1; b.iter(|| env!("CARGO_MANIFEST_DIR"))',
            "benches/tool.rs": start % f"b.iter(|| {run})",
            **config("--bench *", select="changed", env={"RUSTC_BOOTSTRAP": "1"}),
        }
    )
    repo.write({"src/main.rs": tool % 150})
    outcome = repo.check("HEAD")
    assert by_name(outcome) == {"m/alone/f": "unchanged", "m/tool/f": "regressed"}, outcome.text
    assert not by_name(outcome, "candidate")["m/alone/f"]
    assert not repo.root.with_name("shared").exists()
