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
    + "#ifndef __OPTIMIZE__\n#error the project's flags were dropped\n#endif\n"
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


def checked(repo, files, build, command="./app", **settings):
    benchmark = {"command": command, "format": "number", "deterministic": True}
    config = {"align": True, "build": build, "benchmarks": {"a": benchmark}, **settings}
    repo.commit({**files, "perfwatch.yml": json.dumps(config)})
    outcome = repo.check("HEAD")
    assert outcome.status == 0, outcome.text
    return {*outcome.case["baseline"], *outcome.case["candidate"]}, layout_notes(outcome)


def layout_notes(outcome):
    return [each["text"] for each in outcome.result["caveats"] if each["kind"] == "layout"]


@pytest.mark.parametrize(
    ("build", "env"),
    [
        ("cc -O2 -o app a.c", {}),
        ("cc -O2 -o app a.c", {"PATH": "/usr/lib/ccache:$PATH"}),
        ("$CC -O2 -o app a.c", {"CC": shutil.which("cc") or ""}),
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
    assert checked(repo, files, build, env=env) == ({0}, [])


@pytest.mark.parametrize("command", ["./app", "sh run.sh"])
@pytest.mark.parametrize("compiler", [f"{shutil.which('cc')} -O2", "cc -O2 -falign-functions=16"])
@pytest.mark.slow
def test_it_says_when_it_had_no_effect(repo, compiler, command):
    offsets, (note,) = checked(
        repo, {"a.c": C, "run.sh": "./app"}, f"{compiler} -o app a.c", command
    )
    assert min(offsets) > 0
    assert "had no effect on app" in note


def test_an_aligned_helper_does_not_speak_for_the_program_that_is_run(repo):
    build = f"cc -O2 -o helper a.c && {shutil.which('cc')} -O2 -o app a.c"
    assert "had no effect on app" in checked(repo, {"a.c": C}, build)[1][0]


@pytest.mark.slow
def test_it_says_when_it_cannot_tell(repo):
    assert "app has no symbols" in checked(repo, {"a.c": C}, "cc -s -O2 -o app a.c")[1][0]
    assert "left no Linux program" in checked(repo, {"n": "1"}, "true", "cat n")[1][0]


@needs("cargo")
@pytest.mark.slow
@pytest.mark.parametrize("align", [True, False])
@pytest.mark.parametrize(
    "build",
    [
        "cargo build --release --offline && cp target/release/app .",
        "rustc -O --cfg own src/main.rs -o app",
    ],
)
def test_rust_is_aligned_with_its_own_flags(repo, build, align):
    files = {
        "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
        ".cargo/config.toml": '[build]\nrustflags = ["--cfg", "own"]\n',
        "src/main.rs": RUST,
    }
    own = "" if align else "export RUSTC_WRAPPER= PATH=${PATH#*:}; "
    offsets, notes = checked(repo, files, own + build)
    assert (offsets == {0}, not notes) == (align, align)


@needs("go")
@pytest.mark.slow
def test_go_is_aligned_with_its_own_flags_or_said_to_be_too_old(repo):
    usage = subprocess.run(["go", "tool", "link", "-help"], capture_output=True, text=True).stderr
    files = {"go.mod": "module app\n\ngo 1.19\n", "main.go": GO}
    offsets, notes = checked(repo, files, "go build -ldflags '-X main.own=1'")
    if "-funcalign" in usage:
        assert (offsets, notes) == ({0}, [])
    else:
        assert "Go 1.25" in notes[0]


@pytest.mark.parametrize(
    ("build", "unit", "printed", "hinted"),
    [
        ("cc -O2 -o app a.c", "ms", 20, True),
        ("cc -O2 -o app a.c", "ms", 10, False),
        ("cc -O2 -o app a.c", "B", 20, False),
        ("cc -O2 -falign-functions=64 -o app a.c", "ms", 20, False),
        ("cp script app", "ms", 20, False),
    ],
)
@pytest.mark.slow
def test_without_it_a_slower_native_program_gets_a_hint(repo, build, unit, printed, hinted):
    benchmark = {"command": "./app; cat n", "format": "number", "unit": unit, "deterministic": True}
    config = json.dumps({"build": build, "benchmarks": {"a": benchmark}})
    repo.commit({"a.c": C, "script": "#!/bin/sh\n", "n": "10", "perfwatch.yml": config})
    repo.write({"n": str(printed)})
    outcome = repo.check("HEAD")
    assert outcome.status == (printed > 10), outcome.text
    assert ("add `align: true`" in " ".join(outcome.stdout.split())) == hinted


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
