"""Neither an installed copy nor a fallback for what nobody built may pass for the change."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import functions
from tests.support.suites import needs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")
TOOL = "#!/bin/sh\n# Prints the cost of one order.\necho {}"
WORK = "int cost_of_order(void) {{ return {}; }}\n"
MAIN = '#include <stdio.h>\nint cost_of_order(void);\nint main() { printf("%d", cost_of_order()); }'
SHARED = "cc -shared -fPIC -o {} work.c"


def config(command, top=None, **settings):
    benchmark = {"command": command, "format": "number", "deterministic": True, **settings}
    return {"perfwatch.yml": json.dumps({"benchmarks": {"own": benchmark}, **(top or {})})}


def shell(repo, command):
    subprocess.run(command, shell=True, cwd=repo.root, check=True)


def assert_failed(outcome, fact):
    assert (outcome.status, {case["verdict"] for case in outcome.cases}) == (2, {"failed"})
    assert fact in " ".join(outcome.stdout.split())


@pytest.fixture
def prefix(tmp_path, monkeypatch):
    """Where `make install` puts things."""
    for name in ("bin", "lib"):
        (tmp_path / "prefix" / name).mkdir(parents=True)
    monkeypatch.setenv("PATH", str(tmp_path / "prefix/bin"), prepend=os.pathsep)
    return tmp_path / "prefix"


class TestCopies:
    def check(self, repo, script, own="bin/tool", **settings):
        repo.commit({own: TOOL.format(100), "bench.sh": script} | config("sh bench.sh", **settings))
        repo.write({own: TOOL.format(200)})
        return repo.check()

    @pytest.mark.parametrize(
        ("own", "installed", "script"),
        [
            ("bin/tool", "bin/tool", "tool"),
            ("src/tool.sh", "bin/tool", "tool"),
            ("lib/cost.sh", "share/{name}/cost.sh", "sh {prefix}/share/{name}/cost.sh"),
        ],
    )
    def test_one_that_a_script_calls_fails(self, repo, prefix, own, installed, script):
        names = {"name": repo.root.name, "prefix": prefix}
        repo.write({prefix / installed.format(**names): TOOL.format(50)})
        assert_failed(self.check(repo, script.format(**names), own), f"a copy of {own} from")

    @pytest.mark.parametrize(
        ("installed", "script", "settings"),
        [
            pytest.param(TOOL.format(50), "echo 1", {}, id="not called"),
            pytest.param("#!/bin/sh\nprintf %s 1", "tool", {}, id="a stranger of that name"),
            pytest.param(TOOL.format(50), "bin/tool >&2; tool", {}, id="beside the side's own"),
            pytest.param(TOOL.format(50), "tool", {"allow": "tool"}, id="allowed"),
        ],
    )
    def test_one_that_stands_in_for_nothing_passes(self, repo, prefix, installed, script, settings):
        repo.write({prefix / "bin/tool": installed})
        outcome = self.check(repo, script, **settings)
        assert (outcome.status, outcome.verdicts) == (0, {"own": "unchanged"}), outcome.text

    def test_one_that_something_else_opened_meanwhile_passes(self, repo, prefix, tmp_path):
        repo.write({prefix / "bin/tool": TOOL.format(50)})
        outcome = self.check(repo, f"if mkdir {tmp_path}/once; then tool >&2; fi; echo 1")
        assert (outcome.status, outcome.verdicts) == (0, {"own": "unchanged"}), outcome.text

    @needs("cc")
    @pytest.mark.slow
    def test_an_installed_library_that_is_loaded_for_the_built_one_fails(self, repo, prefix):
        build = f"{SHARED.format('libwork.so.1')} && ln -s libwork.so.1 libwork.so"
        build += f" && cc -o app main.c -L. -lwork -Wl,-rpath,{prefix}/lib"
        repo.commit({"work.c": WORK.format(100), "main.c": MAIN})
        repo.commit(config("./app", {"build": build}))
        shell(repo, SHARED.format(prefix / "lib/libwork.so"))
        repo.write({"work.c": WORK.format(200)})
        assert_failed(repo.check(), "a copy of libwork.so from")

    @needs("cargo")
    @pytest.mark.slow
    def test_a_target_folder_that_both_sides_use_fails(self, repo, tmp_path):
        main = 'fn main() {{ println!("{}"); }}'
        files = {
            "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
            "bench.sh": f"cargo run --quiet --offline --target-dir {tmp_path}/target",
            "src/main.rs": main.format(100),
        }
        repo.commit(files | config("sh bench.sh"))
        repo.write({"src/main.rs": main.format(200)})
        assert_failed(repo.check(), "which a build wrote outside its side's tree")


@needs("cc")
class TestWhatNobodyBuilt:
    FALLBACK = "if [ -x out/app ]; then out/app; else echo 1; fi"

    @pytest.fixture(autouse=True)
    def _built_in_the_checkout(self, repo):
        repo.commit({"work.c": WORK.format(100), "main.c": MAIN, ".gitignore": "out\n*.so"})
        shell(repo, f"mkdir out && cc -o out/app main.c work.c && {SHARED.format('work.so')}")

    def check(self, repo, script, changed="work.c", top=None):
        repo.commit({"bench.sh": script} | config("sh bench.sh", top))
        repo.write({changed: WORK.format(200)})
        before = repo.state()
        outcome = repo.check()
        assert repo.state() == before
        return outcome

    def test_a_fallback_for_a_program_fails(self, repo):
        assert_failed(self.check(repo, self.FALLBACK), "looks for out/app")

    def test_with_a_build_the_change_is_measured(self, repo):
        top = {"build": "mkdir out && cc -o out/app main.c work.c"}
        assert self.check(repo, self.FALLBACK, top=top).verdicts == {"own": "regressed"}

    @pytest.mark.parametrize(
        ("script", "changed"),
        [
            pytest.param(FALLBACK, "notes.txt", id="no compiled source changed"),
            pytest.param("echo 1", "work.c", id="not looked for"),
            pytest.param("cat * out/* >&2 || true; echo 1", "work.c", id="whole folders are read"),
        ],
    )
    def test_what_the_run_does_not_miss_passes(self, repo, script, changed):
        outcome = self.check(repo, script, changed)
        assert (outcome.status, outcome.verdicts) == (0, {"own": "unchanged"}), outcome.text

    @pytest.mark.slow
    @pytest.mark.parametrize("load", ["import work", "ctypes.CDLL('./work.so')"])
    def test_a_fallback_for_an_extension_fails(self, repo, load):
        suite = f"import ctypes\ntry: {load}\nexcept Exception: pass\ntrack_cost = lambda: 1\n"
        changed = {"work.c": WORK.format(200)}
        outcome = functions.check(repo, suite, changed=changed, top={"select": "changed"})
        assert_failed(outcome, "looks for work.so")
