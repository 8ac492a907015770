"""Each program prints how far its functions lie from a boundary. That is the measured value."""

import json
import shutil
import subprocess

import pytest

from perfwatch.measure.native import elf
from perfwatch.measure.native.programs import is_aligned
from tests.support.suites import needs

pytestmark = needs("cc")
NAMES = [f"f{number}" for number in range(8)]
C = (
    "#include <stdio.h>\n"
    + "".join(f"long {name}(long x) {{ return x * 3 + {n}; }}\n" for n, name in enumerate(NAMES))
    + "#ifndef __OPTIMIZE__\n#error the flags were dropped\n#endif\n"
    + 'int main() { printf("%ld\\n", '
    + " + ".join(f"(long){name} % 64" for name in NAMES)
    + "); }\n"
)
RUST = (
    '#[cfg(not(own))] compile_error!("the project\'s flags were dropped");\n'
    + "".join(f"fn {name}(x: u64) -> u64 {{ x * 3 + {n} }}\n" for n, name in enumerate(NAMES))
    + 'fn main() { println!("{}", '
    + " + ".join(f"std::hint::black_box({name} as usize) % 64" for name in NAMES)
    + "); }\n"
)
GO = (
    'package main\nimport ("fmt"; "reflect")\nvar own string\n'
    + "".join(f"func {name}(x int) int {{ return x*3 + {n} }}\n" for n, name in enumerate(NAMES))
    + 'func main() { if own == "" { panic("flags were dropped") }; fmt.Println('
    + " + ".join(f"reflect.ValueOf({name}).Pointer() % 64" for name in NAMES)
    + ") }\n"
)
CMAKE = "cmake_minimum_required(VERSION 3.10)\nproject(a C)\nadd_executable(app a.c)\n"


def checked(repo, files, build, command="./app", timed=True, **settings):
    benchmark = {"command": command, "format": "number", "deterministic": True}
    benchmarks = {"a": benchmark} | ({"timed": {"command": "true"}} if timed else {})
    config = {"build": build, "benchmarks": benchmarks, **settings}
    repo.commit({**files, "perfwatch.yml": json.dumps(config)})
    outcome = repo.check("HEAD", "--only", "a")
    assert (outcome.status, layout_notes(outcome)) == (0, []), outcome.text
    return {*outcome.case["baseline"], *outcome.case["candidate"]}


def layout_notes(outcome):
    return [each["text"] for each in outcome.result["caveats"] if each["kind"] == "layout"]


@pytest.mark.parametrize(
    ("build", "env"),
    [
        ("cc -O2 -o app a.c", {}),
        ("cc -O2 -o app a.c", {"PATH": "/usr/lib/ccache:$PATH"}),
        ("$CC -O2 -o app a.c", {"CC": shutil.which("cc") or ""}),
        ('"$CC" -O2 -o app a.c', {"CC": shutil.which("cc") or ""}),
        ("ln -s $(command -v cc) mine && ./mine -O2 -o app a.c", {}),
        ("env -i PATH=/usr/bin:/bin $(command -v cc) -O2 -o app a.c", {}),
        ("PATH=$(dirname $(command -v cc)):$PATH cc -O2 -o app a.c", {}),
        ("echo >b.s && cc -Werror -c b.s && cc -Werror -O2 -o app a.c", {}),
        pytest.param("c++ -O2 -o app -x c++ a.c", {}, marks=needs("c++")),
        pytest.param("ccache cc -O2 -c a.c && cc -o app a.o", {}, marks=needs("ccache")),
        pytest.param("make", {}, marks=needs("make")),
        pytest.param(
            "cmake -DCMAKE_BUILD_TYPE=Release . && make",
            {},
            marks=[needs("cmake", "make"), pytest.mark.slow],
        ),
    ],
)
@pytest.mark.slow
def test_c_is_aligned_on_both_sides_with_its_own_flags(repo, build, env):
    files = {"a.c": C, "CMakeLists.txt": CMAKE}
    files["Makefile"] = "CFLAGS ?= -O2\napp:\n\t$(CC) $(CFLAGS) -o app a.c\n"
    assert checked(repo, files, build, env=env) == {0}


@pytest.mark.parametrize(
    ("settings", "aligned"),
    [({"align": False}, False), ({"timed": False}, False), ({"timed": False, "align": True}, True)],
)
@pytest.mark.slow
def test_it_is_off_if_the_config_says_so_or_times_nothing(repo, settings, aligned):
    assert (checked(repo, {"a.c": C}, "cc -O2 -o app a.c", **settings) == {0}) == aligned


@pytest.mark.parametrize(
    ("name", "refuses", "flags"),
    [
        ("cc", "*-falign*", ""),
        ("arm-none-eabi-gcc", "never", ""),
        ("cc", "never", "--target=avr"),
    ],
)
@pytest.mark.slow
def test_a_compiler_that_refuses_it_or_serves_another_machine_gets_no_flag(
    repo, tmp_path, name, refuses, flags
):
    script = f'#!/bin/sh\ncase "$*" in {refuses}) exit 1 ;; esac\necho $#'
    repo.write({tmp_path / "tools" / name: script})
    env = {"PATH": f"{tmp_path}/tools:$PATH"}
    build = f"{name} {flags} a.c >count"
    assert checked(repo, {"a.c": C}, build, "cat count", env=env) == {1 + bool(flags)}


def test_a_project_with_no_compiled_code_runs_in_the_environment_that_it_had(repo, monkeypatch):
    for name in ("GOFLAGS", "RUSTC_WRAPPER", "CGO_CPPFLAGS"):
        monkeypatch.delenv(name, raising=False)
    command = 'echo "$PATH$GOFLAGS$RUSTC_WRAPPER$CGO_CPPFLAGS" | wc -c'
    expected = len("/usr/bin:/bin\n")
    assert checked(repo, {"a.py": ""}, "true", command, env={"PATH": "/usr/bin:/bin"}) == {expected}


@needs("cargo")
@pytest.mark.slow
@pytest.mark.parametrize(
    "build",
    [
        "cargo build --release --offline && cp target/release/app .",
        "rustc -O --cfg own src/main.rs -o app",
    ],
)
def test_rust_is_aligned_with_its_own_flags(repo, build):
    files = {
        "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
        ".cargo/config.toml": '[build]\nrustflags = ["--cfg", "own"]\n',
        "src/main.rs": RUST,
    }
    assert checked(repo, files, build) == {0}


@needs("cargo")
@pytest.mark.slow
def test_the_wrapper_in_cargo_s_config_is_still_called(repo, monkeypatch):
    monkeypatch.delenv("RUSTC_WRAPPER", raising=False)
    files = {
        "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
        ".cargo/config.toml": '[build]\nrustc-wrapper = "tools/wrap"\n',
        "tools/wrap": '#!/bin/sh\nexec "$@" --cfg own',
        "src/main.rs": RUST,
    }
    assert checked(repo, files, "cargo build --release --offline", "target/release/app") == {0}


@needs("go")
@pytest.mark.slow
def test_go_is_aligned_with_its_own_flags_unless_it_is_too_old(repo):
    usage = subprocess.run(["go", "tool", "link", "-help"], capture_output=True, text=True).stderr
    files = {"go.mod": "module app\n\ngo 1.19\n", "main.go": GO}
    offsets = checked(repo, files, "go build -ldflags '-X main.own=1'")
    assert (offsets == {0}) == ("-funcalign" in usage)


PAST_PATH = f"{shutil.which('cc')} -O2 -o app a.c"


@pytest.mark.parametrize(
    ("build", "unit", "printed", "noted"),
    [
        (PAST_PATH, "ms", 20, True),
        (f"cc -O2 -o helper a.c && {PAST_PATH}", "ms", 20, True),
        (PAST_PATH, "ms", 10, False),
        (PAST_PATH, "B", 20, False),
        ("cc -O2 -o app a.c", "ms", 20, False),
        ("cp script app", "ms", 20, False),
    ],
)
@pytest.mark.slow
def test_only_a_slower_program_that_escaped_it_gets_a_note(repo, build, unit, printed, noted):
    benchmark = {"command": "./app; cat n", "format": "number", "unit": unit, "deterministic": True}
    config = json.dumps({"align": True, "build": build, "benchmarks": {"a": benchmark}})
    repo.commit({"a.c": C, "script": "#!/bin/sh\n", "n": "10", "perfwatch.yml": config})
    repo.write({"n": str(printed), "a.c": C.replace("x * 3", "x * 5")})
    outcome = repo.check("HEAD")
    assert outcome.status == (printed > 10), outcome.text
    assert ["the functions of app" in each for each in layout_notes(outcome)] == [True] * noted


@needs("nm")
def test_functions_are_read_as_nm_lists_them(tmp_path):
    (tmp_path / "a.c").write_text(C)
    subprocess.run(["cc", "-O2", "-o", "app", "a.c"], cwd=tmp_path, check=True)
    rows = [line.split() for line in subprocess.getoutput(f"nm -S {tmp_path}/app").splitlines()]
    listed = {(int(r[0], 16), int(r[1], 16), r[3].encode()) for r in rows if r[-1] in NAMES}
    assert len(listed) == len(NAMES)
    assert listed < set(elf.functions(tmp_path / "app"))


@pytest.mark.parametrize("kept", [18, 64, 5000, -100])
def test_a_damaged_program_is_no_error(tmp_path, kept):
    with open(shutil.which("ls"), "rb") as program:
        (tmp_path / "cut").write_bytes(program.read()[:kept])
    assert is_aligned(tmp_path / "cut") is None
    assert elf.loaded_digest(tmp_path / "cut", tmp_path) is None
