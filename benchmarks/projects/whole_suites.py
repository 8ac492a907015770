"""What it costs to time every test of a project, in plain runs of pytest, with `init`'s config.

    python -m benchmarks.projects.whole_suites CLONE [--slow FILE FUNCTION] [--shards 4]

The `python3` on PATH must be able to run the tests. With --slow, a second check must catch that
function taking twice as long. With --shards, they run one after the other, so that each has the
machine to itself. It needs a quiet machine, and exits 1 if a verdict is wrong.
"""

import argparse
import ast
import re
import sys
import tempfile
from pathlib import Path

from benchmarks.support.pytest_runs import checked, pytest_seconds
from benchmarks.support.scratch import check, commit, on_own_path, run
from perfwatch.units import parse_duration

# It spins, since doing the work again could find its input used up.
_TWICE = """
_clock = __import__("time").thread_time
_started = _clock()
try:
    pass
finally:
    _end = 2 * _clock() - _started
    while _clock() < _end:
        pass
"""


def slow_down(file: Path, name: str) -> None:
    tree = ast.parse(file.read_bytes())
    kinds = ast.FunctionDef | ast.AsyncFunctionDef
    *_, function = (n for n in ast.walk(tree) if isinstance(n, kinds) and n.name == name)
    body, function.body = function.body, ast.parse(_TWICE).body
    function.body[-1].body = body
    file.write_text(ast.unparse(tree))


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--slow", nargs=2, metavar=("FILE", "FUNCTION"))
    parser.add_argument("--shards", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "project")
        run(Path(), "git", "clone", "--quiet", options.clone, root)
        run(root, *on_own_path(), "init")
        commit(root, "base", {})
        commit(root, "same", {"NOTES.md": "No code changes.\n"})
        plain_s, everything = pytest_seconds(root), ("base", "same", "--select", "all")
        whole = checked(root, *everything)
        runs = f"{whole.seconds / plain_s:.1f} plain runs of {plain_s:.1f} s"
        print(f"Every test: {whole.seconds:.0f} s, or {runs}; {whole.outcome}", flush=True)
        is_right = whole.outcome.startswith("exit 0") and "inconclusive" not in whole.outcome
        short = check(root, *everything, "--budget", "10s", program=on_own_path())[1]
        for advised in re.findall(r"at least (\w+)", " ".join(short["errors"])):
            print(f"After 10 s it advises {parse_duration(advised) / whole.seconds:.1f} times that")
        for at in range(1, options.shards + 1):
            part = checked(root, *everything, "--shard", f"{at}/{options.shards}")
            print(f"Shard {at}: {part.seconds / whole.seconds:.0%}; {part.outcome}", flush=True)
        if options.slow:
            slow_down(root / options.slow[0], options.slow[1])
            slow = checked(root, "base", "--grow", "false")
            print(f"{options.slow[1]} twice as slow: {slow.seconds:.0f} s; {slow.outcome}")
            is_right &= slow.outcome.startswith("exit 1")
    return int(not is_right)


if __name__ == "__main__":
    sys.exit(main())
