"""Where a side cannot have a database of its own, no test runs."""

import socket

import pytest

pytestmark = pytest.mark.slow

TESTS = """
    def test_read(db):
        note("ran", *sql("SELECT id FROM orders"))
    def test_idle():
        note("ran")
    """
EXISTING = """
    import pytest
    from shop.lib import note
    @pytest.fixture(scope="session")
    def django_db_setup():
        note("set up")
    """
OTHER_ENGINE = """
    from django.db.backends.sqlite3 import base
    class DatabaseWrapper(base.DatabaseWrapper):
        vendor, display_name = "other", "OtherSQL"
    """


def assert_refused(shop, text, *said):
    assert (shop.notes("ran"), shop.notes("migrated"), shop.notes("set up")) == ([], [], [])
    for words in said:
        assert words in " ".join(text.split())


@pytest.mark.usefixtures("postgres")
def test_an_existing_database_is_used_only_if_env_names_it(shop):
    project = "{'default': postgres()}", TESTS, {"tests/conftest.py": EXISTING}
    outcome = shop.check(*project)
    remedy = "set `env: {DATABASE_URL: $DATABASE_URL}`"
    assert_refused(shop, outcome.text, "`django_db_setup` in tests/conftest.py", remedy)
    assert outcome.status == 2
    assert shop.check(*project, env={"DATABASE_URL": "$DATABASE_URL"}).status == 0
    assert [99] in shop.notes("ran")


@pytest.mark.usefixtures("postgres")
def test_so_is_one_that_the_settings_name(shop):
    problem = shop.in_one_worker("{'default': postgres('shop')}", TESTS, {"conftest.py": EXISTING})
    assert_refused(shop, problem, "set `env: {SHARED_DB_NAME: shop}`")


def test_a_fixture_that_calls_django_itself_gets_databases_of_its_own(shop, tmp_path):
    conftest = """
        import pytest
        from django.test.utils import setup_databases
        @pytest.fixture(scope="session")
        def django_db_setup(django_db_blocker):
            with django_db_blocker.unblock():
                setup_databases(0, False, keepdb=True)
        """
    databases = "{'default': sqlite(TEST={'NAME': os.environ['NOTES'] + '.db'})}"
    assert not shop.in_one_worker(databases, TESTS, {"conftest.py": conftest})
    assert (shop.notes("ran"), (tmp_path / "notes.db").exists()) == ([[1]], False)


def test_a_role_that_may_not_create_databases(shop, postgres, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", postgres.url("shop", role="guest"))
    problem = shop.in_one_worker("{'default': postgres('shop')}", TESTS, arguments=["--reuse-db"])
    assert_refused(shop, problem, "`ALTER ROLE guest CREATEDB`")


def test_a_server_that_is_not_running(shop, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv(
            "DATABASE_URL", f"postgres://a:hush@127.0.0.1:{closed.getsockname()[1]}/a"
        )
        problem = shop.in_one_worker("{'default': postgres()}", TESTS)
    assert_refused(shop, problem, "server cannot be used", "Start it")
    assert "hush" not in problem


def test_an_engine_that_perfwatch_does_not_know_matters_only_to_tests_that_use_it(shop):
    databases = "{'default': {'ENGINE': 'other', 'NAME': 'a'}}"
    files = {"other/__init__.py": "", "other/base.py": OTHER_ENGINE}
    problem = shop.in_one_worker(databases, TESTS, files)
    assert_refused(shop, problem, "cannot make one on OtherSQL", "--ds")
    assert not shop.in_one_worker(databases, TESTS, files, arguments=["-k", "idle"])


@pytest.mark.usefixtures("postgres")
@pytest.mark.parametrize(
    "files",
    [
        {
            "shop/apps.py": """
                from django.apps import AppConfig
                from shop.lib import sql
                class Shop(AppConfig):
                    name = "shop"
                    def ready(self): sql("DELETE FROM orders")
                """
        },
        {
            "conftest.py": """
                import pytest
                from shop.lib import sql
                @pytest.fixture(scope="session", autouse=True)
                def clean(django_db_blocker):
                    with django_db_blocker.unblock(): sql("DELETE FROM orders")
                """
        },
    ],
    ids=["app", "fixture"],
)
def test_code_that_runs_before_the_test_database_is_made_cannot_reach_the_real_one(shop, files):
    problem = shop.in_one_worker("{'default': postgres('shop')}", TESTS, files)
    assert_refused(shop, problem, "perfwatch keeps tests out of your database")
