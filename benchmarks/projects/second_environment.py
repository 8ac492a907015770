"""What it costs to give each side its own packages, and whether yours stay as they are.

    python -m benchmarks.projects.second_environment CLONE BASE CANDIDATE ENVIRONMENT

CLONE has a perfwatch.yml, and the two commits differ in a dependency. Activate the project's
environment first, and give its folder or its node_modules as ENVIRONMENT.

It times the preparing of both sides: for BASE against itself, and then for the two commits with
empty caches of packages and again with the caches that this has filled.
"""

import hashlib
import os
import sys
import tempfile
import time
from pathlib import Path

from perfwatch.workflows.shared.lab import open_lab
from perfwatch.workflows.shared.project import Options, open_project

_CACHES = (
    "XDG_CACHE_HOME",
    "PIP_CACHE_DIR",
    "UV_CACHE_DIR",
    "CONDA_PKGS_DIRS",
    "npm_config_cache",
    "npm_config_store_dir",
)


def seconds_to_prepare(clone: str, base: str, candidate: str) -> float:
    with open_lab(open_project(clone, Options())) as lab:
        old, new = lab.workspace.commit(base), lab.workspace.commit(candidate)
        started = time.perf_counter()
        lab.sites(old, new, new)
        return time.perf_counter() - started


def digests(folder: str) -> dict[Path, bytes]:
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}


def main() -> None:
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    clone, base, candidate, environment = sys.argv[1:]
    before = digests(environment)
    shared = seconds_to_prepare(clone, base, base)
    with tempfile.TemporaryDirectory() as caches:
        os.environ.update({name: os.path.join(caches, name) for name in _CACHES})
        cold, warm = (seconds_to_prepare(clone, base, candidate) for _ in range(2))
    differing = {path for path, _ in before.items() ^ digests(environment).items()}
    print(f"shared {shared:.1f} s, cold {cold:.1f} s, warm {warm:.1f} s")
    print(f"{len(differing)} of {len(before)} files differ; load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
