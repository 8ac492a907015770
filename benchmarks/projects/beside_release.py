"""The checks of real suites that the manual has figures for, beside an earlier perfwatch.

    python -m benchmarks.projects.beside_release RELEASE FOLDER SUITE MODULE [--row ROW]

RELEASE is a commit of this repository. FOLDER keeps the downloads. SUITE is as for
networkx_project.py, and MODULE is a clone of google/uuid. The `python3` on PATH needs NumPy, SciPy,
pytest, simplejson and tzdata. The two versions take turns, and the first turn changes from round to
round. A round takes about ten minutes. Exits 1 if a row takes over a tenth longer than before.
"""

import argparse
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

from benchmarks.projects import go_suite, networkx_project, pytest_releases
from benchmarks.support.scratch import THIS_PERFWATCH, check, commit, release, repository

_CHANGED = ("--select", "changed")
# The project, the arguments of `check`, and its right exit status.
ROWS = {
    "neighbours": ("networkx", ("base", "same", "--only", "asv/benchmark_neighbors.*"), 0),
    "dijkstra": ("networkx", ("base", "slower", *_CHANGED), 1),
    "networkx-docstring": ("networkx", ("base", "docstring", *_CHANGED), 0),
    "uuid": ("uuid", ("base", "same"), 0),
    "marshmallow-docstring": ("marshmallow", ("base", "docstring", "--explain", "false"), 0),
    "dump": ("marshmallow", ("base", "slower", "--explain", "false"), 1),
}


@contextmanager
def project(name: str, arguments: argparse.Namespace) -> Iterator[Path]:
    if name == "marshmallow":
        with pytest_releases.project(arguments.folder, name) as root:
            for tag, edit in (
                ("docstring", pytest_releases.DOCSTRING),
                ("slower", pytest_releases.DUMP),
            ):
                networkx_project.switch(root, "--detach", "base")
                pytest_releases.plant(root, *edit)
                commit(root, tag, {})
            yield root
        return
    with repository() as root:
        if name == "networkx":
            networkx_project.create(arguments.suite, root)
        else:
            unwanted = shutil.ignore_patterns(".git")
            shutil.copytree(arguments.module, root, ignore=unwanted, dirs_exist_ok=True)
            commit(root, "base", {"perfwatch.yml": go_suite.CONFIG})
            commit(root, "same", {"NOTES.md": "No code has changed.\n"})
            go_suite.go_test(root, "-benchtime=1x")
        yield root


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("release")
    parser.add_argument("folder", type=Path)
    parser.add_argument("suite", type=networkx_project.suite_folder)
    parser.add_argument("module", type=Path)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--row", action="append", choices=ROWS)
    arguments, met = parser.parse_args(), True
    with release(arguments.release) as earlier:
        programs = {"before": earlier, "now": THIS_PERFWATCH}
        for row in arguments.row or ROWS:
            name, words, status = ROWS[row]
            seconds: dict[str, list[float]] = {"before": [], "now": []}
            with project(name, arguments) as root:
                for seed in range(arguments.rounds):
                    for version in sorted(programs, reverse=bool(seed % 2)):
                        program = ("env", f"PATH={os.environ['PATH']}", *programs[version])
                        done, _, took = check(root, *words, f"--seed={seed}", program=program)
                        print(
                            f"  {version:6} {took:6.1f} s  {done.stdout.splitlines()[0]}",
                            flush=True,
                        )
                        seconds[version].append(took)
                        met &= version == "before" or done.returncode == status
            before, now = map(fmean, seconds.values())
            print(f"{row}: {now:.1f} s, which is {now / before:.2f} of {before:.1f} s", flush=True)
            met &= now <= 1.1 * before
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
