import os
import subprocess
import sys

import pytest

from tests.support import suites
from tests.support.configs import load_config
from tests.support.repos import perfwatch

WORKFLOW = ".github/workflows/perfwatch.yml"
FUNCTION = "def bench_sum():\n    pass\n"
TEST = "def test_sum(\n    size, benchmark\n):\n    benchmark(sum, [])\n"
PLAIN = "def test_sum():\n    pass\n"
ASV = "def time_sum():\n    pass\n"


def configured(repo, files):
    repo.write(files)
    outcome = perfwatch("init", cwd=repo.root)
    assert outcome.status == 0, outcome.text
    return load_config(repo.root / "perfwatch.yml")


def places(config):
    return {name: each.python for name, each in config.benchmarks.items()}


def test_both_files_go_to_the_root_from_any_folder(repo):
    repo.write({"bench/sums.py": FUNCTION})
    outcome = perfwatch("init", cwd=repo.root / "bench")
    assert "Found benchmark functions in bench.\nWrote ../perfwatch.yml." in outcome.stdout
    assert places(load_config(repo.root / "perfwatch.yml")) == {"bench": "bench"}
    assert "actions/setup-python" in (repo.root / WORKFLOW).read_text()


@pytest.mark.parametrize(
    "existing", ["perfwatch.yml", "perfwatch.yaml", WORKFLOW, WORKFLOW.replace(".yml", ".yaml")]
)
def test_an_existing_file_is_kept_and_only_the_other_is_written(repo, existing):
    repo.commit({"bench/sums.py": FUNCTION, existing: "mine"})
    before = repo.state()[0]
    assert f"Kept {existing}" in perfwatch("init", cwd=repo.root).stdout
    after = repo.state()[0]
    assert before.items() < after.items()
    assert len(after) == len(before) + 1


def test_a_link_that_leads_nowhere_is_not_written_through(repo, tmp_path):
    repo.write({"bench/sums.py": FUNCTION})
    (repo.root / "perfwatch.yml").symlink_to(tmp_path / "elsewhere")
    assert perfwatch("init", cwd=repo.root).status == 0
    assert not (tmp_path / "elsewhere").exists()


def test_what_only_looks_like_a_suite_writes_nothing(repo):
    repo.commit(
        {
            ".gitignore": "ignored\n",
            "ignored/a.py": FUNCTION,
            "env/pyvenv.cfg": "",
            "env/lib/a.py": FUNCTION,
            "vendor/x/test_a.py": TEST,
            "needs_argument.py": "def bench_sum(loops):\n    pass\n",
            "names.py": "def test_name(benchmark):\n    assert benchmark.name\n",
            "asv.conf.json": "{}",
            "Cargo.toml": "dev-dependencies.criterion = '0.5'",
            "benches/a.rs": "criterion_main!(all);",
        }
    )
    before = repo.state()
    outcome = perfwatch("init", cwd=repo.root)
    assert (outcome.status, repo.state()) == (2, before)
    assert "command: YOUR COMMAND" in outcome.stderr
    assert "Left out asv.conf.json: its benchmark_dir, 'benchmarks'," in outcome.stderr
    assert "Left out a of Cargo.toml: no [[bench]]" in outcome.stderr


def test_an_asv_suite_is_found_without_its_config(repo):
    files = {
        "perf/benchmarks/__init__.py": "",
        "perf/benchmarks/core/sums.py": ASV,
        "tools/benchmarks/__init__.py": "",
        "tools/benchmarks/run.py": "def time_it(function):\n    pass\n",
        "lib/__init__.py": ASV,
    }
    assert places(configured(repo, files)) == {"asv": "perf/benchmarks"}


def test_outside_a_repository_it_says_so(tmp_path):
    outcome = perfwatch("init", cwd=tmp_path)
    assert (outcome.status, os.listdir(tmp_path)) == (2, [])
    assert "not in a git checkout" in outcome.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_asv_s_folder_is_read_from_its_config_past_the_comments(repo, encoding):
    repo.write({"asv/x": "", "speed/a.py": ASV + FUNCTION, "asv/benchmarks/a.py": ASV})
    text = """{"url": "https://example.invalid/*", // "benchmark_dir": "benchmarks",\r
        /* "benchmark_dir": "benchmarks", */ "benchmark_dir": "../speed/"}"""
    (repo.root / "asv/asv.conf.json").write_text(text, encoding=encoding)
    assert places(configured(repo, {})) == {"asv": "speed"}


def test_a_folder_with_scripts_is_listed_file_by_file_under_distinct_names(repo):
    files = {"a/micro.py": FUNCTION, "a/deploy.py": "", "no: #x/micro.py": FUNCTION}
    config = configured(repo, files | {"micro.py": FUNCTION})
    assert places(config) == {"micro": "a/micro.py", "micro-2": "micro.py", "no: #x": "no: #x"}


def test_pytest_gets_folders_that_hold_only_benchmarks_and_otherwise_files(repo):
    marked = "pytestmark = pytest.mark.benchmark()\ndef test_sum(): pass"
    files = {"t/test_a.py": TEST, "t/u/test_b.py": marked, "my dir/speed.py": TEST}
    repo.write(files | {"tests/test_speed.py": TEST, "tests/test_plain.py": PLAIN})
    assert "Left out the plain tests in tests," in perfwatch("init", cwd=repo.root).stdout
    (benchmark,) = load_config(repo.root / "perfwatch.yml").benchmarks.values()
    assert benchmark.pytest == ("my dir/speed.py", "t", "tests/test_speed.py", "--benchmark-only")
    assert benchmark.floor is None


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        ({"tests/unit/test_a.py": PLAIN}, ("tests",)),
        ({"app/test_a.py": PLAIN, "pytest.ini": "[pytest]\ntestpaths = app gone"}, ("app",)),
        ({"a_test.py": PLAIN}, ("a_test.py", "examples")),
        (
            {"tests/test_a.py": PLAIN, "shop/__init__.py": "", "shop/tests/test_a.py": PLAIN},
            ("shop/tests", "tests"),
        ),
        (
            {"shop/tests.py": PLAIN, "pytest.ini": "[pytest]\npython_files = tests.py"},
            ("shop/tests.py",),
        ),
        (
            {"web/__init__.py": "", "web/test/a_test.py": PLAIN, "maint/test/red_test.py": PLAIN},
            ("web/test",),
        ),
    ],
)
def test_without_benchmarks_the_tests_are_taken_with_a_floor(repo, files, arguments):
    benchmark = configured(repo, files | {"examples/test_b.py": PLAIN}).benchmarks["tests"]
    assert (benchmark.pytest, benchmark.floor) == (arguments, pytest.approx(50e-6))
    assert benchmark.metrics == ("time", "retained")
    assert "\ngrow: 1m " in (repo.root / "perfwatch.yml").read_text()


def test_asv_s_names_count_where_benchmarks_are_kept(repo):
    methods = "class Web:\n    def time_index(self): pass"
    files = {"bench/web.py": methods, "app/clock.py": methods, "workbench/clock.py": methods}
    assert places(configured(repo, files)) == {"bench": "bench"}


@pytest.mark.parametrize(
    ("files", "search_path", "builds"),
    [
        ({"app/__init__.py": ""}, "{root}", False),
        ({"src/app/__init__.py": ""}, "{root}/src", False),
        ({"src/__init__.py": ""}, "{root}", False),
        ({"setup.py": "# ext_modules"}, "{root}", False),
        ({"setup.py": "setup(ext_modules=[])"}, "{root}", True),
        ({"pyproject.toml": 'version-file = "v.py"', "src/a.py": ""}, "{root}/src", True),
    ],
)
def test_the_layout_decides_how_a_side_imports_its_code(repo, files, search_path, builds):
    config = configured(repo, files | {"bench/a.py": FUNCTION})
    assert (config.env["PYTHONPATH"].split(":")[0], bool(config.build)) == (search_path, builds)
    assert (config.select, config.dependencies, config.explain) == ("changed", "per-side", 120)


@pytest.mark.parametrize(("tag", "version"), [("v1.2.3", "1.2.3"), ("nightly", "0.0.0")])
def test_both_sides_are_built_with_one_version(repo, tag, version):
    packaging = 'requires = ["hatch-vcs"]\nversion-file = "v.py"'
    repo.commit({"pyproject.toml": packaging})
    repo.git("tag", tag)
    build = configured(repo, {"bench/a.py": FUNCTION}).build
    assert build.startswith(f"SETUPTOOLS_SCM_PRETEND_VERSION={version} python3 -m pip install ")


PROJECT = '[project]\nname = "app"\n'


@pytest.mark.parametrize(
    "files",
    [
        {
            "py/asv.conf.json": '{"repo": "..", "repo_subdir": "py"}',
            "py/benchmarks/a.py": "SUITE",
            "py/pyproject.toml": PROJECT,
            "py/src/app.py": "APP",
        },
        {
            "asv.conf.json": '{"repo_subdir": "libs/py/"}',
            "benchmarks/a.py": "SUITE",
            "libs/py/setup.py": "",
            "libs/py/app.py": "APP",
        },
        {
            "asv.conf.json": "{}",
            "benchmarks/a.py": "SUITE",
            "pyproject.toml": "[tool.ruff]\n",
            "py/pyproject.toml": PROJECT,
            "py/src/app.py": "APP",
        },
        {
            "asv.conf.json": "{}",
            "benchmarks/a.py": "SUITE",
            "setup.py": 'setup(package_dir={"": "lib"})',
            "lib/app.py": "APP",
        },
        {
            "asv.conf.json": "{}",
            "benchmarks/a.py": "SUITE",
            "pyproject.toml": PROJECT + '[tool.setuptools.packages.find]\nwhere = ["code"]\n',
            "code/app.py": "APP",
        },
    ],
)
def test_a_project_is_imported_from_wherever_its_packages_are(repo, files):
    texts = {"SUITE": "import app\ndef track_n():\n    return app.N\n", "APP": "N = 100\n"}
    config = configured(repo, {name: texts.get(text, text) for name, text in files.items()})
    folders = config.env["PYTHONPATH"].replace("{root}", str(repo.root))
    command, env = [sys.executable, "-S", "-P", "-c", "import app"], {"PYTHONPATH": folders}
    assert subprocess.run(command, env=env).returncode == 0


MARKED = "import pytest\n@pytest.mark.benchmark\n" + TEST.replace("size, ", "")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = \"-m 'not benchmark' -ra\""),
        ("pyproject.toml", '[tool.pytest.ini_options]\naddopts = [\n"-k",\n"not sum",\n]'),
        ("py/setup.cfg", "[tool:pytest]\naddopts = --deselect=t/test_a.py"),
        ("pytest.ini", "[pytest]\naddopts = -p no:benchmark --ignore-glob *_a.py"),
        ("tox.ini", "[pytest]\naddopts = --benchmark-skip\n  # --cov=app"),
    ],
)
@pytest.mark.slow
def test_options_that_keep_benchmarks_out_of_test_runs_are_undone(repo, name, text):
    configured(repo, {name: text, "py/t/test_a.py": MARKED})
    repo.commit({})
    outcome = repo.check("HEAD", "HEAD")
    assert (outcome.status, outcome.case["name"].partition("::")[2]) == (0, "test_sum")


def test_only_the_options_that_leave_tests_out_are_dropped(repo):
    addopts = "[pytest]\naddopts = -m 'not benchmark' -p app.plugin -n 2 --import-mode=importlib"
    config = configured(repo, {"pytest.ini": addopts, "t/test_a.py": TEST})
    kept = "addopts=-p app.plugin -n 2 --import-mode=importlib"
    assert config.benchmarks["pytest"].pytest == ("t", "--benchmark-only", "-o", kept)


def test_a_criterion_target_gets_the_features_that_it_requires(repo):
    files = suites.criterion(1)
    files["Cargo.toml"] += 'required-features = ["bulk", "dep/fast"]\n[[bench]]\nname = "more"\n'
    files["Cargo.toml"] += 'harness = false\nrequired-features = ["bulk", "more"]\n'
    config = configured(repo, files | {"benches/more.rs": "use criterion;"})
    assert config.benchmarks["rust"].cargo == ("--bench", "*", "--features=bulk,dep/fast,more")


def test_a_cargo_workspace_is_one_benchmark(repo):
    libtest = "#![feature(test)]\n#[bench]\nfn f(b: &mut test::Bencher) {}"
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["crates/*"]',
        "crates/a/Cargo.toml": '[package]\nname = "a"',
        "crates/a/src/lib.rs": libtest,
        "crates/b/Cargo.toml": """
            package.name = "b"
            bench = [{name = "d", path = "d.rs", harness = false, required-features = ["bulk"]}]
            """,
        "crates/b/d.rs": "fn main() { divan::main() }",
        "apart/Cargo.toml": '[package]\nname = "apart"',
        "apart/benches/old/main.rs": libtest,
        "template/Cargo.toml": "name = {{name}}",
    }
    config = configured(repo, files)
    assert {name: " ".join(each.cargo) for name, each in config.benchmarks.items()} == {
        "rust": "--workspace --bench * --lib --features=b/bulk",
        "apart": "--manifest-path=apart/Cargo.toml --bench *",
    }
    assert config.env == {"RUSTC_BOOTSTRAP": "1"}


GOOGLE = """#include <benchmark/benchmark.h>
static void BM_Idle(benchmark::State& state) { for (auto _ : state) {} }
BENCHMARK(BM_Idle);
"""
CMAKE = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.10)
        project(app CXX)
        option(APP_BUILD_BENCHMARKS "Off by default" OFF)
        set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/elsewhere)
        add_executable(tool tool.cc)
        if(APP_BUILD_BENCHMARKS)
          add_subdirectory(perf)
        endif()
        """,
    "tool.cc": "does not compile",
    "perf/CMakeLists.txt": """
        find_package(benchmark REQUIRED)
        file(GLOB SOURCES *.cc)
        # add_executable(old idle.cc)
        add_executable(speed ${SOURCES})
        target_link_libraries(speed
          PRIVATE benchmark::benchmark_main)
        """,
    "perf/idle.cc": GOOGLE,
}
MAKE = "speed: idle.cc\n\tc++ -o $@ $< -lbenchmark_main -lbenchmark -lpthread\n"


@suites.needs_google_benchmark
@pytest.mark.slow
@pytest.mark.parametrize(
    "files",
    [
        pytest.param(
            {f"my lib/{name}": text for name, text in CMAKE.items()}, marks=suites.needs("cmake")
        ),
        {"perf/idle.cc": GOOGLE, "perf/Makefile": MAKE, "other.cc": ""},
        {"perf/idle.cc": GOOGLE},
    ],
)
def test_a_google_benchmark_program_is_found_and_built(repo, files):
    repo.commit(files)
    assert "align" not in configured(repo, {}).model_fields_set
    repo.commit({})
    outcome = repo.check("HEAD")
    assert (outcome.status, outcome.case["name"].split("/")[1]) == (0, "BM_Idle"), outcome.text


def test_a_google_benchmark_whose_build_is_unknown_is_named(repo):
    copy = {"deps/b/include/benchmark/benchmark.h": "", "deps/b/test/a.cc": GOOGLE}
    repo.write({"perf/idle.cc": GOOGLE, "lib.cc": "", **copy})
    outcome = perfwatch("init", cwd=repo.root)
    assert outcome.status == 2
    assert "Left out perf/idle.cc: it is not clear how it is built" in outcome.stderr


def test_each_module_and_crate_below_the_root_is_a_benchmark(repo):
    files = {f"api/{name}": text for name, text in suites.go(1).items()}
    files |= {f"core/{name}": text for name, text in suites.criterion(1).items()}
    files["core/Cargo.toml"] += '[[bench]]\nname = "other"\nharness = false\n'
    config = configured(repo, files | {"core/benches/other.rs": "fn main() {}"})
    assert config.benchmarks["api"].go == ("./api/...",)
    assert config.benchmarks["core"].cargo == ("--manifest-path=core/Cargo.toml", "--bench", "sums")


def test_a_broken_manifest_is_named(repo):
    repo.write({"Cargo.toml": "criterion = "})
    outcome = perfwatch("init", cwd=repo.root)
    assert outcome.status == 2
    assert "Cargo.toml is not valid TOML" in outcome.stderr


PYTHON_SUITES = {
    "functions": {"bench/sums.py": "import app\ndef bench_work():\n    app.work()\n"},
    "asv": {
        "asv.conf.json": "{}",
        "benchmarks/__init__.py": "",
        "benchmarks/sums.py": "import app\nclass Sums:\n  def time_work(self):\n    app.work()\n",
    },
}


@pytest.mark.parametrize(
    ("kind", "package", "installed"),
    [("functions", "src/app", False), ("asv", "src/app", True)],
)
@pytest.mark.slow
def test_init_then_check_catches_a_slowdown(repo, tmp_path, monkeypatch, kind, package, installed):
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    monkeypatch.setenv("PATH", f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}")
    if installed:
        (packages,) = venv.glob("lib/*/site-packages")
        (packages / "__editable__.app.pth").write_text(str((repo.root / package).parent))
    module, work = f"{package}/__init__.py", "def work():\n    sum(range({}))\n"
    repo.commit({module: work.format(100), **PYTHON_SUITES[kind]})
    configured(repo, {module: work.format(10_000)})
    outcome = repo.check("--alpha", 0.5)
    assert (outcome.status, outcome.case["verdict"]) == (1, "regressed"), outcome.text
