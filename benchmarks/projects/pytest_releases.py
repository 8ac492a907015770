"""`perfwatch init`, then `check` with nothing edited, on four real projects that use pytest.

    python -m benchmarks.projects.pytest_releases FOLDER [ROW ...]

It downloads their source releases from PyPI, and keeps those and an environment in FOLDER. It
prints a markdown table, and the reports to stderr.

    docstring  marshmallow, tests only: a docstring changes, against one plain run of pytest
    dump       marshmallow: Schema.dump takes twice as long to serialise
    humanize   nothing that runs changes, but all is timed; against pytest-benchmark on both sides
    attrs      CodSpeed's marker: asdict does its work twice
    multidict  CodSpeed's fixture and a C extension: a loop is added to `getone`

The search for causes, which follows the verdict, is off.
The first three are the default, and need a quiet machine. The others are about verdicts, and take
far longer.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.support.published import download
from benchmarks.support.scratch import check, children_cpu_s, commit, on_own_path, repository, run

_PACKAGES = (
    "pytest pytest-benchmark pytest-cov hypothesis freezegun simplejson pytz tzdata packaging"
)
_RELEASES = {"marshmallow": "4.4.0", "humanize": "4.16.0", "attrs": "26.1.0", "multidict": "6.7.1"}
_SCHEMA = "src/marshmallow/schema.py"
_DUMP = "        result = self._serialize(processed_obj, many=many)\n"
# It spins, since doing the work again would find a generator used up.
_SLOW_DUMP = f"""\
        from time import thread_time
        started = thread_time()
{_DUMP}\
        end = 2 * thread_time() - started
        while thread_time() < end:
            pass
"""
DOCSTRING = (_SCHEMA, "Serialize an object to native", "Turn an object into native")
DUMP = (_SCHEMA, _DUMP, _SLOW_DUMP)
_ASDICT = "    attrs = fields(inst.__class__)\n    rv = dict_factory()\n"
_TWICE = """\
    if recurse is True:
        asdict(inst, 1, filter, dict_factory, retain_collection_types, value_serializer)
"""
_GETONE = "md_get_one(MultiDictObject *md, PyObject *key, PyObject **ret)\n{\n"
_SPIN = "    for (volatile int spin = 0; spin < 100; spin++) {\n    }\n"


@contextmanager
def project(folder: Path, name: str) -> Iterator[Path]:
    """A copy in which `init` has run, with the tag `base`."""
    with repository() as root:
        shutil.copytree(download("source", name, _RELEASES[name], folder), root, dirs_exist_ok=True)
        commit(root, f"v{_RELEASES[name]}", {})
        run(root, sys.executable, "-m", "perfwatch", "init")
        commit(root, "base", {})
        yield root


def plant(root: Path, path: str, old: str, new: str) -> None:
    text = (root / path).read_text()
    if old not in text:
        sys.exit(f"{path} does not hold {old!r}. Check out a commit that does.")
    (root / path).write_text(text.replace(old, new, 1))


class Checked(NamedTuple):
    outcome: str
    seconds: float
    cpu_s: float
    # Of the seconds, those spent on pairs.
    measuring_s: float


def checked(root: Path, *arguments: str) -> Checked:
    program, before = on_own_path(), children_cpu_s()
    done, result, seconds = check(root, *arguments, "--explain", "false", program=program)
    cases = [case for each in result["benchmarks"] for case in each["cases"]]
    counts = Counter("same-code" if c["method"] == "same-code" else c["verdict"] for c in cases)
    told = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    print(done.stdout, file=sys.stderr)
    return Checked(
        f"exit {done.returncode}: {told}",
        seconds,
        children_cpu_s() - before,
        sum(each["seconds"] for each in result["benchmarks"]),
    )


def pytest_seconds(root: Path, *arguments: str) -> float:
    """In a fresh clone, as in CI. A test that fails takes its time too."""
    env = os.environ | {"PYTHONPATH": str(root / "src")}
    started = time.perf_counter()
    command = ["python3", "-m", "pytest", *arguments]
    done = subprocess.run(command, cwd=root, env=env, capture_output=True, text=True)
    if done.returncode > 1:
        sys.exit(done.stdout[-2000:])
    return time.perf_counter() - started


def row(name: str, found: Checked, against: str = "") -> None:
    cells = (name, found.outcome, f"{found.seconds:.1f}", f"{found.cpu_s:.1f}", against)
    print("|", " | ".join(cell.replace("|", "/") for cell in cells), "|", flush=True)


def docstring(folder: Path) -> None:
    with project(folder, "marshmallow") as root:
        plant(root, *DOCSTRING)
        found = checked(root, "base")
        plain = pytest_seconds(root)
        against = f"{found.seconds / plain:.1f} runs of pytest, of {plain:.1f} s"
        row("marshmallow, a docstring", found, against)


def dump(folder: Path) -> None:
    with project(folder, "marshmallow") as root:
        plant(root, *DUMP)
        row("marshmallow, dump twice as slow", checked(root, "base"))


def humanize(folder: Path) -> None:
    with project(folder, "humanize") as root:
        plant(root, "README.md", "humanize", "Humanize")
        found = checked(root, "base", "--select", "all")
        started, tests_s = time.perf_counter(), 0.0
        for commit_at in range(2):
            # Each commit needs a build, as it does in the check, to write its version file.
            install = ("install", "--no-deps", "--target", f"../install-{commit_at}", "-e", ".")
            run(root, "python3", "-m", "pip", *install)
            tests_s += pytest_seconds(root, "tests/test_benchmarks.py")
        own = time.perf_counter() - started
        against = (
            f"{found.seconds / own:.2f} of pytest-benchmark's {own:.1f} s with the builds; "
            f"the pairs alone {found.measuring_s / tests_s:.2f} of its {tests_s:.1f} s without"
        )
        row("humanize, all timed", found, against)


def attrs(folder: Path) -> None:
    with project(folder, "attrs") as root:
        plant(root, "src/attr/_funcs.py", _ASDICT, _TWICE + _ASDICT)
        row("attrs, asdict twice as slow", checked(root, "base"))


def multidict(folder: Path) -> None:
    with project(folder, "multidict") as root:
        plant(root, "multidict/_multilib/hashtable.h", _GETONE, _GETONE + _SPIN)
        row("multidict, a loop in getone", checked(root, "base"))


ROWS = {each.__name__: each for each in (docstring, dump, humanize, attrs, multidict)}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("rows", nargs="*", default=list(ROWS)[:3])
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - ROWS.keys():
        parser.error(f"there is no row {', '.join(unknown)}")
    folder = arguments.folder.resolve()
    folder.mkdir(exist_ok=True)
    if not (folder / "env").exists():
        run(folder, sys.executable, "-m", "venv", "env")
        run(folder, "env/bin/python", "-m", "pip", "install", *_PACKAGES.split())
    os.environ["PATH"] = f"{folder / 'env/bin'}{os.pathsep}{os.environ['PATH']}"
    print(
        "| Project and change | Result | Seconds | CPU seconds | Against |\n|---|---|---|---|---|"
    )
    for name in arguments.rows:
        ROWS[name](folder)


if __name__ == "__main__":
    main()
