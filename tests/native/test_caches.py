"""A second check reuses the baseline's compiled code, and no side gets another commit's."""

import json
import shutil
import tempfile
import uuid

import pytest

from perfwatch.checkout.scratch import scratch_folder
from tests.support.suites import needs

PRINTS = '#include <stdio.h>\n#include "n.h"\nint main() { printf("%d\\n", N); }\n'


def config(build, command="./app", **settings):
    benchmark = {"command": command, "format": "number", "deterministic": True}
    return {
        "perfwatch.yml": json.dumps({"build": build, "benchmarks": {"a": benchmark}, **settings})
    }


def values(repo):
    outcome = repo.check("HEAD")
    assert outcome.status in (0, 1), outcome.text
    return outcome.case["baseline"][0], outcome.case["candidate"][0]


@pytest.fixture
def compilations(tmp_path, monkeypatch):
    """Counts the calls of `cc` that make an object."""
    log = tmp_path / "log"
    (folder := tmp_path / "bin").mkdir()
    count = f'case " $* " in *" -E "*) ;; *" -c "*) echo >>{log} ;; esac'
    (folder / "cc").write_text(f'#!/bin/sh\n{count}\nexec {shutil.which("cc")} "$@"\n')
    (folder / "cc").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    return lambda: len(log.read_text())


@needs("cc", "ccache")
@pytest.mark.parametrize(("compiler", "align"), [("cc", False), ("cc", True), ("ccache cc", True)])
@pytest.mark.slow
def test_a_second_check_compiles_only_the_candidate(repo, compilations, compiler, align):
    build = f'{compiler} -g -O2 -c "$PWD/a.c" && cc -o app a.o'
    repo.commit({"a.c": PRINTS, "n.h": "#define N 1\n", **config(build, align=align)})
    for number in (2, 3):
        repo.write({"n.h": f"#define N {number}\n"})
        assert (values(repo), compilations()) == ((1, number), number)


@needs("cc", "ccache")
def test_a_new_header_that_hides_an_old_one_is_not_missed(repo):
    # ccache keeps no direct entry for files that were written just now.
    build = "touch -t 200001010000 old/* a.c && ccache cc -Inew -Iold -c a.c && cc -o app a.o"
    files = {"a.c": PRINTS, "old/n.h": "#define N 1\n", "new/other.h": ""}
    repo.commit(files | config(build, env={"CCACHE_SLOPPINESS": "include_file_ctime"}))
    repo.write({"new/n.h": "#define N 2\n"})
    assert values(repo) == (1, 2)


@needs("cc", "ccache")
def test_a_benchmark_that_compiles_never_meets_the_cache(repo, compilations):
    files = {"a.c": PRINTS, "n.h": "#define N 1\n"}
    repo.commit(files | config("true", "cc -c a.c && echo 1", align=True))
    values(repo)
    assert compilations() >= 4


@needs("go", "cc")
@pytest.mark.slow
def test_go_s_cache_serves_the_baseline_but_no_other_commit(repo, tmp_path):
    """Go's cache does not notice a change to a header outside the package's folder."""
    main = 'package main\n// #include "../n.h"\nimport "C"\nfunc main() { println(C.N) }\n'
    files = {"go.mod": "module m\n\ngo 1.19\n", "cmd/main.go": main, "n.h": "#define N 1\n"}
    # Or the cache would know the package from an earlier run of this test.
    files["cmd/main.go"] += f"// {uuid.uuid4()}\n"
    build = f"CGO_ENABLED=1 CC=cc go build -trimpath -v -o app ./cmd 2>>{tmp_path}/log"
    repo.commit(files | config(build, "./app 2>&1"))
    for number in (2, 3):
        repo.write({"n.h": f"#define N {number}\n"})
        assert values(repo) == (1, number)
        assert (tmp_path / "log").read_text().split().count("m/cmd") == number


def test_a_target_folder_in_the_user_s_cargo_config_is_not_shared(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_HOME", str(tmp_path))
    (tmp_path / "config.toml").write_text(f'[build]\ntarget-dir = "{tmp_path}/shared"\n')
    build = 'test "$CARGO_BUILD_TARGET_DIR" = {root}/target'
    repo.commit({"n": "1", **config(build, "cat n")})
    assert values(repo) == (1, 1)


def test_the_scratch_folder_is_the_same_each_time_but_never_shared(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with scratch_folder(tmp_path) as first:
        first.rmdir()
        with scratch_folder(tmp_path) as beside:
            assert beside != first
    with scratch_folder(tmp_path) as second:
        assert second == first
        (second / "file").touch()
    assert not list(tmp_path.iterdir())
    first.mkdir()
    with scratch_folder(tmp_path) as third:
        assert third != first
    assert list(tmp_path.iterdir()) == [first]
