import os
import signal
import sys

import pytest
from hypothesis import HealthCheck, settings

from tests.support.harm import watching_every_run
from tests.support.repos import GIT_ENV, Repo
from tests.support.skips import pytest_make_collect_report, pytest_runtest_makereport  # noqa: F401

# Each process that imports NumPy would start a spinning thread a core, beside the other worker.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Tests call this environment's `perfwatch` and `pytest` by name. Its `python3` also starts faster
# than a version manager's shell script.
os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
# A shell starts background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _outside_ci(monkeypatch):
    """No test may see the CI job, the tokens, the git settings or the workers of its runner."""
    for name in list(os.environ):
        if name.startswith(
            ("GITHUB_", "GITLAB_", "CI_", "GH_", "GIT_", "PERFWATCH_", "PYTEST_XDIST_")
        ):
            monkeypatch.delenv(name)
    for name, value in GIT_ENV.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session", autouse=True)
def _declared_writes():
    """Wider fixtures run perfwatch too, so the watch lasts for the whole session."""
    with watching_every_run() as declared:
        yield declared


@pytest.fixture(autouse=True)
def _declare_writes(request, _declared_writes):
    _declared_writes[:] = [
        each for mark in request.node.iter_markers("writes") for each in mark.args
    ]


@pytest.fixture(autouse=True)
def _six_pairs_clear_a_command(request, monkeypatch):
    """The search for rare runs makes a cheap check five times as long, so tests ask for it."""
    if "rare_runs" not in request.fixturenames:
        monkeypatch.setattr("perfwatch.workflows.shared.subjects._RARE_RUNS_S", 0)


@pytest.fixture
def rare_runs(monkeypatch):
    """However busy the machine is."""
    monkeypatch.setattr("perfwatch.workflows.shared.subjects._RARE_RUNS_S", 300)


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "project")
