"""How many slowdowns that really shipped `init && check` catches, with the tests of the time.

    python -m benchmarks.projects.shipped FOLDER [NAME ...] [--held-out] [--perfwatch COMMIT]

`shipped.toml` lists them. The candidate is the slow release's source from PyPI, and the baseline is
that with the fast release's version of the guilty files. Each is first confirmed by its workload.
Projects, reports and `results.json` are kept in FOLDER, so the script can be started again.

Ten are held out by a seeded draw, and are checked only with --held-out. Do not tune for them.
With --confirm nothing is checked. With --perfwatch, an earlier commit does `init` and `check`.
--budget shortens the timing of the tests themselves, which can only lower the score.
"""

import argparse
import json
import os
import re
import shutil
import sys
import tomllib
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from benchmarks.support.published import download
from benchmarks.support.scratch import THIS_PERFWATCH, check, commit, release, run

SLOWDOWNS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
HELD_OUT = [name for name, each in SLOWDOWNS.items() if each.get("held_out")]
_UV = (sys.executable, "-m", "uv", "--quiet")
_TIMING = """
import time
{setup}
start = time.process_time()
try:
    {run}
except Exception as error:
    # A baseline that does not fit together is no faster.
    if isinstance(error, (AttributeError, ImportError, NameError, TypeError)):
        raise
print(time.process_time() - start)
"""


def prepared(folder: Path, name: str) -> Path:
    """A repository with the tags `fast` and `slow`, beside an environment for its tests."""
    slowdown, place = SLOWDOWNS[name], folder / name
    project, root = slowdown["project"], place / "project"
    if (place / "ready").exists():
        return root
    shutil.rmtree(place, ignore_errors=True)
    source = download("source", project, slowdown["slow"], folder)
    shutil.copytree(source, root)
    run(place, *_UV, "venv", "--seed", "--python", sys.executable, "env")
    install = (*_UV, "pip", "install", "--python", "env/bin/python")
    run(place, *install, "pytest", f"{project}=={slowdown['slow']}", *slowdown.get("needs", ()))
    run(place, *install, "--no-deps", "--target", "fast", f"{project}=={slowdown['fast']}")
    own = {path: _in_source(root, path) for path in slowdown["files"]}
    run(root, "git", "init", "--quiet", "--initial-branch=main")
    commit(root, "fast", {own[path]: (place / "fast" / path).read_text() for path in own})
    commit(root, "slow", {path: (source / path).read_text() for path in own.values()})
    (place / "ready").touch()
    return root


def _in_source(root: Path, path: str) -> str:
    return f"src/{path}" if (root / "src" / path).exists() else path


def _check_out(root: Path, tag: str) -> None:
    run(root, "git", "checkout", "--quiet", "--force", "--detach", tag)
    run(root, "git", "clean", "-fdxq")


def workload_ratio(root: Path, name: str) -> float:
    seconds, env = {}, os.environ | {"PYTHONPATH": f"{root}/src:{root}"}
    for tag in ("fast", "slow"):
        _check_out(root, tag)
        code = _TIMING.format(**SLOWDOWNS[name])
        seconds[tag] = float(run(root, root.parent / "env/bin/python", "-Bc", code, env=env))
    return seconds["slow"] / seconds["fast"]


def outcome(root: Path, name: str, perfwatch: Sequence[str], budget: str) -> dict:
    """The config is committed on both sides, as if the project had had it then."""
    program = ("env", f"PATH={root.parent}/env/bin:{os.environ['PATH']}", *perfwatch)
    _check_out(root, "fast")
    run(root, *program, "init")
    config = (root / "perfwatch.yml").read_text()
    if tests := SLOWDOWNS[name].get("tests"):
        config = re.sub(r"(?m)^    pytest: .*", f"    pytest: {tests}", config)
        config = re.sub(r"(?m)^build: .*\n", "", config)
    for tag in ("fast", "slow"):
        _check_out(root, tag)
        commit(root, f"with-{tag}", {"perfwatch.yml": config})
    flags = ("with-fast", "with-slow", "--explain", "false", "--budget", budget)
    done, result, seconds = check(root, *flags, program=program)
    cases = [case for each in result["benchmarks"] for case in each["cases"]]
    red = [case["name"] for case in cases if case["verdict"] == "regressed"]
    return {"status": done.returncode, "red": red, "seconds": seconds, "report": done.stdout}


def summarise(ratios: dict[str, float], outcomes: dict[str, dict]) -> None:
    print("| Slowdown | Workload | Exit | Seconds | Regressed |\n|---|--:|--:|--:|---|")
    for name, ratio in ratios.items():
        each = outcomes.get(name)
        cells = (
            (each["status"], f"{each['seconds']:.0f}", ", ".join(each["red"][:2])) if each else ()
        )
        print(f"| {name}{' (held out)' * (name in HELD_OUT)}", f"{ratio:,.1f}", *cells, sep=" | ")
    for title, is_held_out in (("Tried while developing", False), ("Held out", True)):
        names = [n for n in outcomes if (n in HELD_OUT) == is_held_out and ratios[n] >= 2]
        caught = sum(
            outcomes[name]["status"] == 1 and bool(outcomes[name]["red"]) for name in names
        )
        print(f"{title}: {caught} caught of {len(names)} that were confirmed and checked")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(SLOWDOWNS))
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--confirm", action="store_true")
    parser.add_argument("--perfwatch", default="")
    parser.add_argument("--budget", default="10m")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - SLOWDOWNS.keys():
        parser.error(f"there is no slowdown {', '.join(unknown)}")
    (folder := options.folder.resolve()).mkdir(exist_ok=True)
    file = folder / "results.json"
    known = json.loads(file.read_text()) if file.exists() else {}
    ratios = known.setdefault("workloads", {})
    outcomes = known.setdefault(options.perfwatch or "this", {})
    with (
        release(options.perfwatch) if options.perfwatch else nullcontext(THIS_PERFWATCH) as program
    ):
        for name in options.names:
            is_due = not options.confirm and (options.held_out or name not in HELD_OUT)
            try:
                root = prepared(folder, name)
                ratios[name] = ratios.get(name) or workload_ratio(root, name)
                if is_due and name not in outcomes:
                    outcomes[name] = outcome(root, name, program, options.budget)
            except SystemExit as error:
                print(f"{name}: {error}", file=sys.stderr)
                if is_due and name in ratios:
                    outcomes[name] = {"status": 2, "red": [], "seconds": 0, "report": str(error)}
            file.write_text(json.dumps(known, indent=1))
    summarise(ratios, outcomes)


if __name__ == "__main__":
    main()
