"""The set-up: the peers, and one repository a workload with a commit for each change."""

import json
import os
import shutil
import sys
from pathlib import Path

from benchmarks.support.scratch import commit, run

UNITS = 200
CHANGES = (0, 7.5)
PEERS = ["asv==0.6.6", "pytest-benchmark==5.3.1"]
LIBRARIES = {"markdown": "3.7", "pygments": "2.19.2"}
NAMES = ("markdown", "compiled", "pygments")
PYTHON = {
    "markdown": (
        "import markdown\nconvert = markdown.Markdown()\n"
        "TEXT = 'Some *text*, `code` and a [link](page).'\n"
        "def unit():\n    convert.reset().convert(TEXT)\n"
    ),
    "pygments": (
        "from pygments.lexers import PythonLexer\nlexer = PythonLexer()\n"
        "TEXT = 'def add(a, b):\\n    return max(a, b) + b * 2 - 1  # sum\\n'\n"
        "def unit():\n    list(lexer.get_tokens(TEXT))\n"
    ),
}
PROGRAM = """#include <stdlib.h>
#define COUNT 2000
static unsigned values[COUNT];
static int order(const void *a, const void *b) {
    unsigned x = *(const unsigned *)a, y = *(const unsigned *)b;
    return (x > y) - (x < y);
}
/* Data, so that every commit has the same machine code. */
static volatile int units = UNITS;
int main(void) {
    unsigned state = 1;
    for (int unit = 0; unit < units; unit++) {
        for (int i = 0; i < COUNT; i++) values[i] = state = state * 1664525u + 1013904223u;
        qsort(values, COUNT, sizeof *values, order);
    }
    return values[0] > values[1];
}
"""
SUITES = {
    "suite/__init__.py": "",
    "suite/bench.py": "import work\ndef time_work():\n    work.run()\n",
    "test_work.py": "import work\ndef test_work(benchmark):\n    benchmark(work.run)\n",
}


def environment(work: Path) -> dict[str, str]:
    """asv writes to the home folder, so it gets another. pip still finds the user's settings."""
    settings = {"XDG_CONFIG_HOME": str(Path.home() / ".config")}
    # pip compiled the peers' bytecode; without this a checkout's would be compiled at each start.
    return settings | dict(os.environ) | {"HOME": str(work), "PYTHONDONTWRITEBYTECODE": ""}


def configs(name: str, python: Path) -> dict[str, str]:
    if name not in PYTHON:
        return {"perfwatch.yml": "benchmarks:\n  work:\n    command: ./program\n"}
    site = f"{{env_dir}}/lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    copy, find = map(shutil.which, ("cp", "find"))
    asv = {
        "version": 1,
        "project": "work",
        "repo": ".",
        "branches": ["main"],
        "benchmark_dir": "suite",
        "env_dir": "../asv",
        "results_dir": "../out/results",
        "environment_type": "virtualenv",
        "matrix": {"req": {name: [LIBRARIES[name]]}},
        # A copy, since building a wheel would cost asv seconds that no other tool pays.
        "build_command": [],
        "install_command": [f"{copy} {{build_dir}}/work.py {site}/work.py"],
        "uninstall_command": [f"{find} {site} -maxdepth 2 -name work.*py* -delete"],
    }
    own = {"benchmarks": {"work": {"python": "suite/bench.py", "interpreter": str(python)}}}
    return SUITES | {"perfwatch.yml": json.dumps(own), "asv.conf.json": json.dumps(asv)}


def prepare(work: Path) -> None:
    if missing := [tool for tool in ("cc", "git", "hyperfine") if not shutil.which(tool)]:
        sys.exit(f"Install {' and '.join(missing)} first.")
    python = work / "env/bin/python"
    if not (work / "env/ready").exists():
        run(work, sys.executable, "-m", "venv", work / "env")
        pins = [f"{name}=={version}" for name, version in LIBRARIES.items()]
        run(work, python, "-m", "pip", "install", *PEERS, *pins)
        (work / "env/ready").touch()
    for name in NAMES:
        if not (work / name / "ready").exists():
            shutil.rmtree(work / name, ignore_errors=True)
            build(name, work / name / "repo", python)
            if name in PYTHON:
                for arguments in (["machine", "--yes"], ["run", "--quick", "base^!"]):
                    run(
                        work / name / "repo", python, "-m", "asv", *arguments, env=environment(work)
                    )
            (work / name / "ready").touch()


def build(name: str, root: Path, python: Path) -> None:
    root.mkdir(parents=True)
    run(root, "git", "init", "--initial-branch=main")
    for tag, added in [("base", 0), *((f"plus{added}", added) for added in CHANGES)]:
        units = round(UNITS * (1 + added / 100))
        files = configs(name, python) | {"revision": tag}
        if name in PYTHON:
            loop = f"def run():\n    for _ in range({units}):\n        unit()\n"
            files["work.py"] = PYTHON[name] + loop
        else:
            (root / "program.c").write_text(PROGRAM)
            run(root, "cc", "-O2", f"-DUNITS={units}", "program.c", "-o", "program")
        commit(root, tag, files)
