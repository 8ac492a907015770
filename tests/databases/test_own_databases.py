"""Under pytest-django, each process has fresh databases that hold its own side's migrations."""

import os
import signal
import subprocess
import sys
import time

import pytest

pytestmark = pytest.mark.slow

# It commits a row that only one process could add to a database.
FILLING = """
    import pytest
    from shop.lib import sql
    @pytest.fixture(scope="session")
    def django_db_setup(django_db_setup, django_db_blocker):
        with django_db_blocker.unblock():
            sql("INSERT INTO orders VALUES (7)")
    """
READING = """
    def test_read(db):
        note("read", os.getcwd(), sql("SELECT id FROM orders ORDER BY id"))
    """


def assert_each_side_read_its_own(shop, outcome):
    assert outcome.status == 0, outcome.text
    assert outcome.case["baseline"]
    seen = {(side, *rows) for side, rows in shop.notes("read")}
    assert sorted(rows for _, *rows in seen) == [[1, 7], [2, 7]]
    assert shop.notes("migrated") == [["default"]] * 2


@pytest.mark.usefixtures("postgres")
def test_on_postgres(shop):
    databases = "{'default': postgres('shop', TEST={'NAME': 'test_shop'})}"
    outcome = shop.check(databases, READING, {"conftest.py": FILLING}, "--reuse-db --create-db")
    assert_each_side_read_its_own(shop, outcome)


def test_on_sqlite(shop, tmp_path):
    (kept := tmp_path / "kept.db").write_text("the user's")
    databases = f"{{'default': sqlite(TEST={{'NAME': {str(kept)!r}}})}}"
    outcome = shop.check(databases, READING, {"conftest.py": FILLING}, "--reuse-db")
    assert_each_side_read_its_own(shop, outcome)
    assert kept.read_text() == "the user's"


@pytest.mark.usefixtures("postgres")
def test_aliases_mirrors_settings_and_the_url_lead_where_they_do_under_django(shop):
    databases = """{
        "same": postgres(), "default": postgres(), "other": postgres("Größe " * 7),
        "replica": postgres("replica", TEST={"MIRROR": "default"}), "memory": sqlite(),
    }"""
    migration = """
        from django.db import migrations
        def alter(apps, editor):
            if editor.connection.alias == "default":
                name = editor.connection.settings_dict["NAME"]
                editor.execute(f'ALTER DATABASE {name} SET search_path = "A b", public')
        class Migration(migrations.Migration):
            dependencies = [("shop", "0001_orders")]
            operations = [migrations.RunPython(alter)]
        """
    tests = """
        @pytest.mark.django_db(databases="__all__")
        def test_read():
            names = {db.alias: db.settings_dict["NAME"] for db in connections.all()}
            assert names["default"] == names["same"] == names["replica"] != names["other"]
            is_own = os.environ["DATABASE_URL"].endswith("/" + sql("SELECT current_database()")[0])
            rows = {sql("SELECT id FROM orders", alias)[0] for alias in names}
            note("read", is_own, *sql("SHOW search_path"), *rows)
        """
    outcome = shop.check(databases, tests, {"shop/migrations/0002_path.py": migration})
    assert (outcome.status, bool(outcome.case["baseline"])) == (0, True), outcome.text
    assert set(map(tuple, shop.notes("read"))) == {(True, '"A b", public', row) for row in (1, 2)}
    assert sorted(shop.notes("migrated")) == sorted([["default"], ["memory"], ["other"]] * 2)


def test_a_changed_migration_reaches_every_test_with_a_database_though_it_runs_once(shop):
    tests = """
        from django.test import TestCase
        class Orders(TestCase):
            def test_class(self): sql("SELECT 1")
        @pytest.mark.django_db(transaction=True)
        def test_flushing(): sql("SELECT 1")
        def test_fixture(db): sql("SELECT 1")
        def test_idle(): pass
        """
    outcome = shop.check("{'default': sqlite()}", tests, select="changed")
    timed = {case["name"].rpartition("::")[2] for case in outcome.cases if case["baseline"]}
    assert timed == {"test_class", "test_flushing", "test_fixture"}, outcome.text
    assert len(shop.notes("migrated")) == 2


def test_a_migration_that_the_change_breaks_fails_the_check_and_is_tried_once(shop):
    shop.commit("{'default': sqlite()}", READING)
    shop.change("int('many')")
    outcome = shop.repo.check("HEAD")
    assert (outcome.status, len(shop.notes("migrated"))) == (2, 2)
    assert "'many'" in outcome.text


# The candidate's worker is stuck in a query.
STUCK = """
    def test_stuck(db):
        if sql("SELECT id FROM orders") == [2]:
            note("stuck", os.getpid())
            sql("SELECT pg_sleep(600)")
    """


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_on_the_server_after_a_signal(shop, postgres, number):
    before = postgres.databases()
    shop.commit("{'default': postgres()}", STUCK)
    process = subprocess.Popen(
        [sys.executable, "-m", "perfwatch", "check", "HEAD"],
        cwd=shop.repo.root,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    while not shop.notes("stuck"):
        assert process.poll() is None
        time.sleep(0.05)
    assert len(postgres.databases()) > len(before)
    os.killpg(process.pid, number)
    # The pipe is open until the sweeper has ended.
    assert b"could not be dropped" not in process.communicate(timeout=120)[1]
    assert postgres.databases() == before
