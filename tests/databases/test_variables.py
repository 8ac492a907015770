"""An inherited variable leads to a database of the user's only if their config names it."""

import json
import re
import sqlite3
import sys
from contextlib import closing
from unittest.mock import Mock

import pytest

from perfwatch.errors import MeasureError
from perfwatch.measure.process.databases import STAND_IN
from perfwatch.measure.process.site import Site

URL = "postgres://shop:p%2Fw@localhost:5432/{}?sslmode=disable"


@pytest.fixture
def seen(tmp_path, monkeypatch):
    """The environment of a side's command, given the variables that perfwatch inherits."""

    def environment(inherited, side="a", command="true", env=()):
        for name, value in inherited.items():
            monkeypatch.setenv(name, value)
        (root := tmp_path / "sides" / side / "tree").mkdir(parents=True, exist_ok=True)
        site = Site(root, root, tmp_path / "checkout")
        return site.command(command, [dict(env)], {}, tmp_path).env

    return environment


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("DATABASE_URL", URL),
        ("DATABASE_URL", "postgresql://localhost?user=a&dbname={}"),
        ("ANY_NAME", "postgresql+psycopg:///{}"),
        ("SPRING_DATASOURCE_URL", "jdbc:mysql://localhost/{}"),
        ("DB_URL", "jdbc:sqlserver://localhost;databaseName={};encrypt=false"),
        ("DSN", "host=localhost dbname={} user=a"),
        ("MONGO_URI", "mongodb+srv://localhost/{}?w=1"),
        *((name, "{}") for name in ("PGDATABASE", "POSTGRES_DB", "MYSQL_DATABASE", "APP_DB_NAME")),
    ],
)
def test_only_the_database_s_name_is_replaced_and_each_side_has_its_own(seen, name, form):
    one, other = (seen({name: form.format("shop"), "DB_NAME": "shop"}, side) for side in "ab")
    assert one[name] == form.format(own := one["DB_NAME"]) != other[name]
    assert own.startswith(STAND_IN)
    assert len(f"test_{own}_gw10") <= 63


@pytest.mark.parametrize(
    ("url", "form"),
    [
        ("postgres://shop:a;b@localhost:5432", "postgres://shop:a;b@localhost:5432/{}"),
        ("postgres://localhost/", "postgres://localhost/{}"),
        ("postgres://localhost?sslmode=disable", "postgres://localhost/{}?sslmode=disable"),
        ("postgresql://", "postgresql:///{}"),
        ("postgresql:///?host=/run", "postgresql:///{}?host=/run"),
        ("jdbc:sqlserver://localhost;user=a", "jdbc:sqlserver://localhost;databaseName={};user=a"),
    ],
)
def test_a_url_without_a_name_gets_one_in_place_of_the_default(seen, url, form):
    start, end = map(re.escape, form.split("{}"))
    own = seen({"DATABASE_URL": url})["DATABASE_URL"]
    assert re.fullmatch(rf"{start}{STAND_IN}\w{{8}}{end}", own)


def test_a_file_that_cannot_be_read_is_named_with_its_variable(seen, tmp_path, monkeypatch):
    """Root may read any file, so the refusal is made up."""
    (path := tmp_path / "shop.db").touch()
    monkeypatch.setattr("shutil.copyfile", Mock(side_effect=PermissionError(13, "Not allowed")))
    with pytest.raises(MeasureError, match=r"shop\.db.*Not allowed.*unset DB_PATH"):
        seen({"DB_PATH": str(path)})


def test_other_variables_are_left_alone(seen):
    inherited = {
        "USE_DATABASE": "true",
        "TEST_DATABASE": "sqlite",
        "DATABASE_NAME": ":memory:",
        "DATABASE_URL": "sqlite:///data/shop.db",
        "POSTGRES_USER": "shop",
        "API_URL": "http://localhost/shop",
    }
    assert inherited.items() <= seen(inherited).items()


@pytest.mark.parametrize(
    "config",
    [{"command": 'psql "$DATABASE_URL"'}, {"env": {"DATABASE_URL": "$DATABASE_URL"}}],
    ids=["command", "env"],
)
def test_what_the_config_names_is_shared(seen, config):
    url = URL.format("shop")
    assert seen({"DATABASE_URL": url}, **config)["DATABASE_URL"] == url


@pytest.mark.parametrize("start", ["", "file:", "sqlite:///", "sqlite://"])
def test_each_side_builds_and_runs_on_a_copy_of_a_file(repo, tmp_path, monkeypatch, start):
    with closing(sqlite3.connect(path := tmp_path / "shop.db")) as db, db:
        db.execute("CREATE TABLE orders AS SELECT 100 AS id")
    before = path.read_bytes()
    monkeypatch.setenv("DATABASE_URL", f"{start}{path}")
    script = f"""
        import os, sqlite3, sys
        with sqlite3.connect(os.environ["DATABASE_URL"][{len(start)}:]) as db:
            step = open("step").read() if sys.argv[1:] else 0
            db.execute("UPDATE orders SET id = id + ?", [step])
            print(*db.execute("SELECT id FROM orders").fetchone())
        """
    run = f"{sys.executable} -S run.py"
    benchmark = {"command": run, "format": "number", "deterministic": True}
    config = json.dumps({"build": f"{run} migrate", "benchmarks": {"b": benchmark}})
    repo.commit({"perfwatch.yml": config, "run.py": script, "step": "1"})
    repo.write({"step": "20"})
    case = repo.check("HEAD").case
    assert (case["baseline"][0], case["candidate"][0], path.read_bytes()) == (101, 120, before)
