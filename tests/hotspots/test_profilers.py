"""Real profilers on real trees. The candidate's `scan` does nearly all of its work."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from perfwatch.errors import ConfigError
from perfwatch.measure.plan import plan_benchmarks
from perfwatch.measure.process.site import Site
from perfwatch.workflows.explain.hotspots import find_hotspots
from tests.support.configs import parse_config
from tests.support.forge_results import benchmark
from tests.support.repos import Repo

RECIPES = Path(__file__).parents[2] / "configs" / "profiles"
LIBRARY = """
def scan():
    return sum(range(SIZE))

def rest():
    return sum(range(100_000))

def work():
    return scan() + rest()
"""
SLOW_SETUP = "import lib, time\n\ndef setup():\n    time.sleep(0.05)\n\n"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"not installed: {program}")


@pytest.fixture
def profile(tmp_path):
    def run(entry, files, name="s", seconds=200, **fields):
        sites = {}
        for side, size in (("baseline", "1"), ("candidate", "1000000")):
            tree = Repo(tmp_path / "trees" / side / "project")
            tree.write({path: text.replace("SIZE", size) for path, text in files.items()})
            sites[side] = Site(tree.root, tree.root, tmp_path / "checkout")
        config = parse_config(json.dumps({"benchmarks": {"s": entry}}), "config")
        (plan,) = plan_benchmarks(config, (), None)
        (case,) = benchmark(name, candidate=(10.0,), change=None, **fields).cases
        return find_hotspots(plan, sites, [], case, tmp_path, seconds)

    return run


def top(found):
    assert found.notes == ()
    return found.hotspots[0].function, found.hotspots[0].path, found.hotspots[0].line


@pytest.mark.slow
@needs("py-spy")
@pytest.mark.parametrize(
    ("entry", "name", "code"),
    [
        ({"python": "b.py"}, "s/time_it", f"{SLOW_SETUP}def time_it():\n    lib.work()"),
        ({"python": "b.py"}, "s/time_it", "import lib\nasync def time_it():\n    lib.work()"),
        (
            {"pytest": "b.py"},
            "s/b.py::test_it",
            "import lib, pytest, time\n@pytest.fixture\ndef setup():\n    time.sleep(0.01)\n"
            "def test_it(setup):\n    lib.work()",
        ),
        (
            {"pytest": "b.py"},
            "s/b.py::test_it",
            f"{SLOW_SETUP}def test_it(benchmark):\n    setup()\n    benchmark(lib.work)",
        ),
    ],
    ids=["function", "coroutine", "test", "benchmark-fixture"],
)
def test_only_the_timed_calls_of_a_suite_are_profiled(profile, entry, name, code):
    entry = {**entry, "interpreter": sys.executable}
    found = profile(entry, {"lib.py": LIBRARY, "b.py": code}, name)
    assert top(found) == ("scan", "lib.py", 2)
    assert found.lines["lib.py", 8] > 0.5
    frames = " ".join(frame for stack in found.stacks for frame in stack.frames)
    assert "setup" not in frames
    assert "worker/" not in frames


@pytest.mark.slow
@needs("py-spy")
def test_a_commands_imports_and_waits_are_profiled_and_its_own_hook_still_runs(profile):
    files = {
        "site/sitecustomize.py": "import builtins\nbuiltins.hooked = True",
        "lib.py": "import time\ntime.sleep(0.05 + SIZE / 2e5)",
        "b.py": "import threading\n"
        "threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
        "import lib\nassert hooked",
    }
    found = profile({"command": "true && python3 b.py", "env": {"PYTHONPATH": "site"}}, files)
    assert top(found) == ("<module>", "lib.py", 2)
    assert ("<module> (b.py)", "<module> (lib.py)") in [each.frames for each in found.stacks]
    assert not any("_bootstrap" in frame for each in found.stacks for frame in each.frames)


@pytest.mark.slow
@needs("go")
def test_the_recipe_for_go(profile):
    files = {
        "go.sh": (RECIPES / "go.sh").read_text(),
        "go.mod": "module example.invalid/m\n\ngo 1.18\n",
        "a b.go": "package m\nvar n int\nfunc scan() { for i := 0; i < SIZE; i++ { n += i } }\n",
        "a_test.go": """
            package m
            import "testing"
            func BenchmarkWork(b *testing.B) {
                b.Run("n=(1)", func(b *testing.B) { for i := 0; i < b.N; i++ { scan() } })
                b.Run("n=(1)0", func(b *testing.B) { b.Fatal("another case ran") })
            }
            """,
    }
    entry = {"go": "./...", "profile": "sh go.sh {case} {output}"}
    found = profile(entry, files, "s/example.invalid/m.BenchmarkWork/n=(1)")
    assert top(found) == ("m.scan", "a b.go", 3)


@pytest.mark.slow
@needs("node")
def test_the_recipe_for_node(profile):
    files = {
        "node.cjs": (RECIPES / "node.cjs").read_text(),
        "my bench.js": """
            const size = Number(process.argv[2]) * SIZE;
            function scan() { let n = 0; for (let i = 0; i < size; i++) n += i % 7; return n; }
            console.log(scan());
            """,
    }
    entry = {
        "command": "node 'my bench.js' {n}",
        "params": {"n": ["300"]},
        "profile": "node node.cjs {output} 'my bench.js' {n}",
    }
    assert top(profile(entry, files, "s[n=300]")) == ("scan", "my bench.js", 2)


@pytest.mark.parametrize(
    ("command", "note"),
    [
        (
            "echo broken >&2; exit 3 # {output}",
            "status 3. Run it by hand to see why. It said: broken",
        ),
        ("true {output}", "left no file"),
        ("touch {output}", "took no samples"),
        ("echo nonsense > {output}", "Line 1 of what `profile` wrote"),
        (None, "give the benchmark a `profile` command"),
    ],
)
def test_a_profiler_that_fails_is_a_note(profile, command, note):
    found = profile({"command": "true", **({"profile": command} if command else {})}, {})
    assert note in found.notes[0]
    assert not found.hotspots


@pytest.mark.slow
@pytest.mark.parametrize(
    ("entry", "name"),
    [
        ({"command": "true", "profile": "sleep 900 # {output}"}, "s"),
        ({"python": "b.py"}, "s/time_it"),
    ],
)
def test_one_that_hangs_is_stopped_at_the_limit(profile, entry, name):
    found = profile(entry, {"b.py": "import time\ntime.sleep(900)"}, name, seconds=1)
    assert "time ran out" in found.notes[0]


def test_what_is_no_time_is_not_profiled(profile):
    found = profile({"command": "true", "profile": "false {output}"}, {}, metric="memory", unit="B")
    assert (found.notes, found.hotspots) == ((), ())


@pytest.mark.parametrize(
    ("command", "message"), [("./fold", "{output}"), ("./fold {output} {cases}", "{case}")]
)
def test_a_slip_in_the_command_is_named(command, message):
    text = json.dumps({"benchmarks": {"s": {"command": "true", "profile": command}}})
    with pytest.raises(ConfigError, match=message):
        parse_config(text, "config")
