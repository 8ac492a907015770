"""A scratch repository of networkx 3.6.1, downloaded with pip, and networkx's own asv suite.

    python -m benchmarks.projects.networkx_project SUITE FOLDER

SUITE is the folder of networkx's repository that holds asv.conf.json and benchmarks/; the wheel
does not have it. The new repository in FOLDER has the tag `base`, and three changes of it:

    same       no change to code: a README is added
    docstring  a sentence is added to the docstring of multi_source_dijkstra
    slower     multi_source_dijkstra does 20% more work, which 8 cases run

The suite needs NumPy and SciPy in the `python3` on PATH.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks.support.published import download
from benchmarks.support.scratch import commit

RELEASE = "3.6.1"
# In the names of the cases that the tag `slower` slows down.
SLOWED = "time_multi_source_dijkstra_over_atlas"

_MODULE = "networkx/algorithms/shortest_paths/weighted.py"
_FUNCTION = "def multi_source_dijkstra("
# The repeated call is counted too, so five calls do the work of six. Nothing changes at import.
_EXTRA_WORK = """\
    _weight_function.calls = getattr(_weight_function, "calls", 0) + 1
    if _weight_function.calls % 6 == 0:
        multi_source_dijkstra(G, sources, target, cutoff, weight)
"""
_ASV = {
    "version": 1,
    "project": "networkx",
    "repo": ".",
    "branches": ["main"],
    "environment_type": "existing",
    "benchmark_dir": "benchmarks",
    "results_dir": ".asv/results",
    "env_dir": ".asv/env",
}
_FILES = {
    "perfwatch.yml": "budget: 30m\nbenchmarks:\n  asv:\n    python: benchmarks\n",
    "asv.conf.json": json.dumps(_ASV, indent=2) + "\n",
    ".gitignore": "__pycache__/\n.asv/\n",
}


def create(suite: Path, root: Path) -> None:
    """Leaves `base` checked out, on the branch main."""
    # The module left out holds all the "Drug Interaction network" cases, which download data.
    unwanted = shutil.ignore_patterns("benchmark_algorithms.py", "__pycache__")
    shutil.copytree(suite / "benchmarks", root / "benchmarks", ignore=unwanted)
    with tempfile.TemporaryDirectory() as folder:
        release = download("wheel", "networkx", RELEASE, Path(folder))
        shutil.copytree(release / "networkx", root / "networkx")
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", root], check=True)
    commit(root, "base", _FILES)
    source = (root / _MODULE).read_text()
    opening = source.index('"""', source.index(_FUNCTION))
    closing = source.index('    """\n', opening + 3)
    body = closing + len('    """\n')
    changes = {
        "same": {"README.md": "# networkx\n"},
        "docstring": {_MODULE: f"{source[:closing]}    One more sentence.\n{source[closing:]}"},
        "slower": {_MODULE: source[:body] + _EXTRA_WORK + source[body:]},
    }
    for tag, files in changes.items():
        switch(root, "--detach", "base")
        commit(root, tag, files)
    switch(root, "main")


def switch(root: Path, *arguments: str) -> None:
    subprocess.run(["git", "-C", root, "switch", "--quiet", *arguments], check=True)


def suite_folder(text: str) -> Path:
    if not Path(text, "benchmarks/benchmark_neighbors.py").is_file():
        raise argparse.ArgumentTypeError(f"{text} has no benchmarks/benchmark_neighbors.py")
    return Path(text).resolve()


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("suite", type=suite_folder)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    if arguments.folder.exists():
        parser.error(f"{arguments.folder} exists already")
    create(arguments.suite, arguments.folder)
    print(f"cd {arguments.folder} && perfwatch check base slower")


if __name__ == "__main__":
    main()
