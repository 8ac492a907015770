import time
from types import SimpleNamespace

import pytest

from perfwatch.forges import http
from perfwatch.report.resultfile import dump_result
from tests.support.forge import TOKEN, Forge
from tests.support.forge_runner import Hub
from tests.support.repos import perfwatch


@pytest.fixture
def forge(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = Forge()
    yield server
    server.close()


@pytest.fixture
def hub(tmp_path, forge):
    return Hub(tmp_path, forge)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that the client would have slept."""
    asked = []
    monkeypatch.setattr(http, "time", SimpleNamespace(sleep=asked.append, time=time.time))
    return asked


@pytest.fixture
def run(forge, monkeypatch):
    """The command line, in this process, with a job's variables and the token."""

    def in_job(job, *arguments):
        with monkeypatch.context() as patch:
            for name, value in ({"GITHUB_TOKEN": TOKEN} | job.env).items():
                patch.setenv(name, value)
            return perfwatch(*arguments, cwd=job.folder / "project")

    return in_job


@pytest.fixture
def publish(hub, run):
    """Publish results, by default from a new run for pull request 7."""

    def published(*arguments, job=None):
        job = job or hub.job("pull_request", {"pull_request": {"number": 7}})
        words = list(arguments)
        for index, each in enumerate(arguments):
            if not isinstance(each, str):
                words[index] = job.folder / f"{index}.json"
                words[index].write_text(dump_result(each))
        outcome = run(job, "publish", *words)
        outcome.job = job
        return outcome

    return published
