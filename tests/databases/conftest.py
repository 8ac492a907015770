import json
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

from tests.support.postgres import INITDB, PASSWORD, running_server
from tests.support.worker import started

SETTINGS = """
    import os
    from urllib.parse import urlsplit
    def postgres(name=None, **more):
        url = urlsplit(os.environ["DATABASE_URL"])
        return dict(ENGINE="django.db.backends.postgresql", NAME=name or url.path[1:], **more,
                    HOST=url.hostname, PORT=url.port, USER=url.username, PASSWORD=url.password)
    def sqlite(name="shop.db", **more):
        return dict(ENGINE="django.db.backends.sqlite3", NAME=name, **more)
    INSTALLED_APPS = ["shop"]
    DATABASES = {}
    """
MIGRATION = """
    from django.db import migrations
    from shop import lib
    def fill(apps, editor):
        lib.note("migrated", editor.connection.alias)
        editor.execute("CREATE TABLE orders (id integer UNIQUE)")
        editor.execute("INSERT INTO orders VALUES (%s)", [{}])
    class Migration(migrations.Migration):
        operations = [migrations.RunPython(fill)]
    """
LIB = """
    import json, os
    from django.db import connections
    def note(*words):
        with open(os.environ["NOTES"], "a") as notes:
            print(json.dumps(words), file=notes)
    def sql(statement, alias="default"):
        with connections[alias].cursor() as cursor:
            cursor.execute(statement)
            return cursor.description and [row[0] for row in cursor.fetchall()]
    """


def _files(databases, tests, others=(), addopts=""):
    head = "import os, pytest\nfrom django.db import connections\nfrom shop.lib import *\n"
    return {
        "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = settings\n"
        f"addopts = -p pytest_django.plugin {addopts}",
        "settings.py": SETTINGS.format(databases),
        "shop/__init__.py": "",
        "shop/lib.py": LIB,
        "shop/migrations/__init__.py": "",
        "shop/migrations/0001_orders.py": MIGRATION.format(1),
        "tests/test_a.py": head + textwrap.dedent(tests),
        **dict(others),
    }


class Shop:
    """A Django project. Its migration stores the number 1, and the change makes that 2."""

    def __init__(self, repo, notes):
        self.repo, self._notes = repo, notes

    def commit(self, *project, select="all", **settings):
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        benchmark = {"pytest": "tests", "interpreter": sys.executable, **settings}
        config = {"select": select, "alpha": 0.5, "threshold": "400%", "env": env}
        config_file = {"perfwatch.yml": json.dumps(config | {"benchmarks": {"t": benchmark}})}
        self.repo.commit(_files(*project) | config_file)
        self.change(2)

    def in_one_worker(self, *project, arguments=()):
        """Far cheaper than a check. It gives what stopped the listing or the first test."""
        folder = Path(tempfile.mkdtemp(dir=self._notes.parent))
        with started(folder, _files(*project), arguments=list(arguments)) as ask:
            run = ask(action="discover")
            if not run.problem:
                node, _, function, position, *_ = run.report["tests"][0]
                run = ask(action="calibrate", once=True, test=(node, function, position), attempt=0)
        return run.problem and f"{run.problem} {run.output}"

    def change(self, number):
        self.repo.write({"shop/migrations/0001_orders.py": MIGRATION.format(number)})

    def check(self, *arguments, **settings):
        self.commit(*arguments, **settings)
        return self.repo.check("HEAD")

    def notes(self, kind):
        lines = self._notes.read_text().splitlines() if self._notes.exists() else []
        return [words[1:] for words in map(json.loads, lines) if words[0] == kind]


@pytest.fixture
def shop(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("NOTES", str(tmp_path / "notes"))
    return Shop(repo, tmp_path / "notes")


@pytest.fixture(scope="session")
def _server():
    """The user has a real database, and one that they keep with --reuse-db."""
    if not INITDB:
        pytest.skip("not installed: PostgreSQL")
    with running_server() as server:
        server.sql(f"CREATE ROLE shop LOGIN CREATEDB PASSWORD '{PASSWORD}'")
        server.sql(f"CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}'")
        for name in ("shop", "test_shop"):
            server.sql(f"CREATE DATABASE {name} OWNER shop")
            server.sql("SET ROLE shop; CREATE TABLE orders AS SELECT 99 AS id", name)
        yield server


@pytest.fixture
def postgres(_server, monkeypatch):
    """Each test must leave the server as it found it."""

    def state():
        query = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
        queries = query, "SELECT id FROM orders"
        contents = [_server.sql(each, name) for name in ("shop", "test_shop") for each in queries]
        return _server.databases(), contents

    monkeypatch.setenv("DATABASE_URL", _server.url("shop"))
    before = state()
    yield _server
    assert state() == before
