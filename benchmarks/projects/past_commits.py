"""How often a pytest project's past commits turn the check red, with the config that `init` writes.

Give it a clone of a pure-Python project with its code in src/, and have a `python3` on PATH that
can run its tests. It checks the latest commits that edit only functions, and that ten tests or more
run. A commit that is not green is shown however few tests it reaches: read it, to see whether it
is a false alarm. Each outcome is kept in the results file, so the script can be started again.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.support.scratch import THIS_PERFWATCH, check, commit, on_own_path, run
from perfwatch.adapters.python.reach.syntax import edited_functions

FEWEST_TIMED = 10


def edits_only_functions(root: Path, name: str) -> bool:
    """Most other commits change annotations or a version, which no test runs."""
    paths = run(root, "git", "diff", "--name-status", f"{name}^", name, "--", "src").split()
    if set(paths[::2]) != {"M"}:
        return False
    sources = (
        [run(root, "git", "show", f"{name}{side}:{path}").encode() for side in ("^", "")]
        for path in paths[1::2]
    )
    edits = [edited_functions(*each) for each in sources]
    return None not in edits and any(edits)


def outcome(root: Path, name: str) -> dict:
    program = on_own_path()
    done, result, seconds = check(root, f"{name}^", name, "--explain", "false", program=program)
    timed = sum(bool(case["baseline"]) for each in result["benchmarks"] for case in each["cases"])
    return {"status": done.returncode, "timed": timed, "seconds": seconds, "report": done.stdout}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--commits", type=int, default=20)
    options = parser.parse_args()
    known = json.loads(options.results.read_text()) if options.results.exists() else {}
    statuses = []
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "project")
        run(Path(), "git", "clone", "--quiet", options.clone, root)
        run(root, *THIS_PERFWATCH, "init")
        commit(root, "configured", {})
        log = run(root, "git", "log", "--no-merges", "--format=%h", "--", "src")
        for name in (each for each in log.split() if edits_only_functions(root, each)):
            if name not in known:
                known[name] = outcome(root, name)
                options.results.write_text(json.dumps(known))
            found = known[name]
            if found["timed"] >= FEWEST_TIMED or found["status"]:
                headline = found["report"].partition("\n")[0]
                print(f"{name}  {found['seconds']:4.0f} s  {headline}", flush=True)
                statuses.append(found["status"])
            if len(statuses) == options.commits:
                break
    print(f"{sum(map(bool, statuses))} of {len(statuses)} were red.")
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
