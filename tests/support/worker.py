"""One real Python worker, asked directly, so that a test can read its reports."""

import os
import sys
import tempfile
import textwrap
from contextlib import contextmanager

from perfwatch.adapters.python.process import Worker
from perfwatch.adapters.python.pytest.spares import spares
from perfwatch.adapters.python.worker.messages import start_arguments
from perfwatch.measure.process.client import Command, Launcher

TIMEOUT_S = 120


@contextmanager
def started(folder, files, *, arguments=None, watch=None, python=sys.executable):
    """Gives a function from a request to its run. Without `arguments`, bench.py is the suite."""
    root, shared = folder / "root", folder / "shared"
    for each in (root, shared):
        each.mkdir()
    # A socket's path has at most 107 bytes, which one under pytest's own folders can pass.
    temporary = tempfile.TemporaryDirectory()
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(textwrap.dedent(text))
    start = {"root": str(root), "folder": str(root), "seed": 1, "fresh": False, "watch": watch}
    start |= {"suite": str(root / "bench.py"), "module": "", "arguments": arguments, "files": []}
    start |= {"forgiven": [], "tracing": None, "spares": spares()}
    start["databases"] = {"folder": str(shared), "prefix": "own_", "shared": [], "stand_in": "none"}
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    env |= {"TMPDIR": temporary.name, "BEACON": str(shared / "beacon")}
    # Starting pytest is most of what these tests cost, so `arguments` name the plugins.
    env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    program = "main" if arguments is None else "testing.main"
    command = Command([python, *start_arguments(program, str(shared))], root, env, shared)
    launcher = Launcher()

    def ask(**request):
        if not worker.ended:
            worker.ask({"row": 0, "beacon": env["BEACON"], **request})
        return worker.answer(TIMEOUT_S)

    try:
        worker = Worker(launcher, command, shared, start)
        worker.await_import(TIMEOUT_S)
        yield ask
        worker.close(TIMEOUT_S)
    finally:
        launcher.close()
        temporary.cleanup()


def function(name):
    """What a request needs to name a function of bench.py."""
    return {"place": ("", "", name), "labels": (), "cache": None}


def collected(ask):
    """The same for each test, by its name within its file."""
    run = ask(action="discover")
    assert not run.problem, run.output
    assert not run.report["broken"], run.report["broken"]
    return {
        node.partition("::")[2]: {"test": (node, function, position), "attempt": 0}
        for node, _, function, position, *_ in run.report["tests"]
    }
