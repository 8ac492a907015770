import json
from pathlib import Path

import pytest

from perfwatch.measure.service import turns
from perfwatch.model.added_cases import AddedClock
from tests.support.repos import PYTHON


class Service:
    """A repository whose server is `server.py`."""

    SERVE = f"{PYTHON} server.py {{port}}"

    def __init__(self, repo, journal):
        self.repo, self._journal = repo, journal
        repo.write({"server.py": Path(__file__).with_name("server.py").read_text()})

    def commit(self, routes, files=(), **settings):
        """By default it asks for every route, and only a huge change counts."""
        usual = {"serve": self.SERVE, "threshold": "400%", "metrics": ["time"]}
        if "command" not in settings:
            usual["requests"] = [path for path in routes if path.startswith("/")]
        benchmark = {key: value for key, value in (usual | settings).items() if value is not None}
        config = {
            "alpha": 0.5,
            "env": {"JOURNAL": str(self._journal)},
            "benchmarks": {"api": benchmark},
        }
        written = {"routes.json": json.dumps(routes), "perfwatch.yml": json.dumps(config)}
        return self.repo.commit({**written, **dict(files)})

    def check(self, old, new, *flags, **settings):
        self.commit(old, **settings)
        self.commit(new, **settings)
        return self.repo.check("HEAD~1", "HEAD", *flags)

    @property
    def journal(self):
        lines = self._journal.read_text().splitlines() if self._journal.exists() else []
        return list(map(json.loads, lines))


@pytest.fixture
def service(repo, tmp_path, monkeypatch):
    """With few requests a pair. No stall of a busy machine passes for a slow first answer."""
    monkeypatch.setattr(AddedClock.FIRST_CALL, "seconds", 0.1)
    for name, count in (("_WARM_UP", 1), ("_FOR_A_TOTAL", 5), ("_FOR_A_TAIL", 20)):
        monkeypatch.setattr(turns, name, turns.RequestQuota(0, count))
    return Service(repo, tmp_path / "journal")
