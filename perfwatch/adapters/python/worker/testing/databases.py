"""Test databases of a process's own under pytest-django, and a guard on the user's.

The first process of a side that needs them runs the migrations and saves the outcome. Each later
one starts from a copy, so nothing that a test or a fixture has committed reaches another process.
"""

from __future__ import annotations

import fcntl
import os
import sys
from contextlib import contextmanager, nullcontext
from functools import partial
from hashlib import sha256
from inspect import unwrap

import pytest
from _pytest.runner import call_and_report

from ..messages import load, save
from .engines import ENGINES, Engine, disconnect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from ..recording import Recorder

_SETUP, _SETTINGS = "django_db_setup", "DJANGO_SETTINGS_MODULE"
# A fixture that names one of these leaves it to Django to make the databases.
_MAKERS = {"setup_databases", "create_test_db"}
_NO_OWN = "cannot have a test database for each side, because "


class _Stop(Exception):
    """Ends the setup of a test before a database is made."""


class DatabasesPlugin:
    def __init__(self, folder: str, start: dict[str, Any], recorder: Recorder | None) -> None:
        self._worker, self._start, self._recorder = folder, start["databases"], recorder
        # It holds the side's tree, and its copies of the files that variables name.
        self._side = os.path.dirname(os.path.realpath(start["root"])) + os.sep
        self._engines: dict[str, Engine] = {}
        # The names in the project's settings, real ones and those for tests.
        self._users: set[str] = set()
        self._collected = self._only_looking = False
        self._problem: str | None = None
        # The key of the saved databases while they are being restored, and those that were made.
        self._restoring = ""
        self._made: list[Any] = []

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Iterator[None]:
        """Before Django starts, since an app may use the database as it loads."""
        if hasattr(options := early_config.known_args_namespace, "ds") and (
            options.ds or os.environ.get(_SETTINGS) or early_config.getini(_SETTINGS)
        ):
            self._take_over()
        yield

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """A conftest.py may have configured Django by itself."""
        conf = sys.modules.get("django.conf")
        if hasattr(session.config.option, "ds") and conf and conf.settings.configured:
            self._take_over()
            self._note_users()
        self._collected = True

    def problem(self, items: list[pytest.Item]) -> str | None:
        """Why these tests must not run. It may set one up, so the process is spent afterwards."""
        items = [item for item in items if self._engines and _uses_database(item)]
        for item in {item.parent: item for item in items}.values():
            if (file := _replaced_setup(item)) and (name := self._not_its_own()):
                return (
                    f"{_NO_OWN}`{_SETUP}` in {os.path.relpath(file)} replaces pytest-django's. "
                    f"Give it the argument `{_SETUP}`, and let it fill the database which that "
                    f"one makes.{self._to_share(name)}"
                )
        # Fixtures may still change the settings, or start the server.
        self._only_looking = True
        for item in items:
            report = call_and_report(item, "setup", log=False)
            call_and_report(item, "teardown", log=False, nextitem=None)
            if not report.skipped:
                break
        return self._problem

    def _take_over(self) -> None:
        if self._engines:
            return
        from django.db.backends.base.base import BaseDatabaseWrapper as Connection
        from django.db.backends.base.creation import BaseDatabaseCreation as Creation
        from django.test import utils

        place = self._start["folder"], self._start["prefix"]
        self._engines = {vendor: kind(*place) for vendor, kind in ENGINES.items()}
        Connection.connect = _around(Connection.connect, self._connect)
        Creation.create_test_db = _around(Creation.create_test_db, self._create)
        Creation.destroy_test_db = _around(Creation.destroy_test_db, self._destroy)
        utils.setup_databases = partial(self._set_up, utils.setup_databases)

    def _connect(self, db: Any, usual: Callable[[], None]) -> None:
        from django.db import OperationalError

        if not self._collected:
            self._note_users()
        name = str(db.settings_dict["NAME"])
        if name in self._users and not self._may_use(db, name):
            message = f"perfwatch keeps tests out of your database.{self._to_share(name)}"
            raise OperationalError(message)
        usual()

    def _set_up(self, usual: Callable[..., object], *args: object, **options: Any) -> object:
        self._note_users()
        dbs = _configured(options.get("aliases"))
        own = [db for db in dbs if not self._is_shared(db)]
        if self._only_looking:
            self._problem = next(filter(None, map(self._obstacle, own)), None)
            raise _Stop
        set_up = partial(usual, *args, **options)
        return self._migrate_or_restore(dbs, set_up) if own == dbs else set_up()

    def _migrate_or_restore(self, dbs: list[Any], set_up: Callable[[], object]) -> object:
        key = _key(*(db.alias for db in dbs))
        with _locked(note := os.path.join(self._start["folder"], f"{key}.note")):
            known = load(note) if os.path.exists(note) else {}
            if self._recorder and known.get("hit"):
                self._recorder.note(known["hit"])
            if "error" in known:
                raise RuntimeError(known["error"])
            saved = [(db, _key(key, db.alias)) for db in dbs if db.alias in known.get("saved", ())]
            if not known or not all(self._engine(db).is_saved(db, each) for db, each in saved):
                return self._migrate(set_up, key, note)
        self._restoring = key
        try:
            return set_up()
        finally:
            self._restoring = ""

    def _migrate(self, set_up: Callable[[], object], key: str, note: str) -> object:
        """The note tells later processes how the migrations ended, and if they met the change."""
        from django.db import OperationalError

        def leave_note(**outcome: object) -> None:
            save(note, {"hit": self._recorder and self._recorder.hit, **outcome})

        self._made = []
        try:
            with self._recorder.lines.aside() if self._recorder else nullcontext():
                config = set_up()
        except OperationalError:
            # The server may be back for the next try.
            raise
        except Exception as error:
            leave_note(error=f"the test database could not be made: {error!r}")
            raise
        # Only now, since the migrations of one database may write to another.
        for db in self._made:
            self._engine(db).save(db, _key(key, db.alias))
        leave_note(saved=[db.alias for db in self._made])
        return config

    def _create(self, creation: Any, usual: Callable[..., str], *args: Any, **options: Any) -> str:
        db = creation.connection
        if self._only_looking:
            self._problem = None if self._is_shared(db) else self._obstacle(db)
            raise _Stop
        if self._is_shared(db):
            return usual(*args, **options)
        engine = self._engine(db)
        disconnect(db)
        self._rename(db, name := engine.name(db, _key(self._worker, db.alias)))
        if not self._restoring:
            engine.create(db)
            self._made.append(db)
            return usual(*args[:3], **{**options, "keepdb": True})
        engine.restore(db, _key(self._restoring, db.alias))
        db.ensure_connection()
        if options.get("serialize"):
            db._test_serialized_contents = creation.serialize_db_to_string()
        return name

    def _destroy(self, creation: Any, usual: Callable[..., None], *args: Any, **kw: Any) -> None:
        """Dropping a database makes its server busy, while the other side may still be timed."""
        if self._is_shared(creation.connection):
            usual(*args, **kw)
        else:
            creation.connection.close()

    def _rename(self, db: Any, name: str) -> None:
        from django.conf import settings

        # A program that a test starts then finds this database through DATABASE_URL.
        if (old := str(db.settings_dict["NAME"])).startswith(self._start["stand_in"]):
            os.environ.update({key: os.environ[key].replace(old, name) for key in _holding(old)})
        settings.DATABASES[db.alias]["NAME"] = db.settings_dict["NAME"] = name
        db.settings_dict["TEST"]["NAME"] = name

    def _engine(self, db: Any) -> Engine:
        if db.vendor not in self._engines:
            raise RuntimeError(f"The suite {self._obstacle(db)}")
        return self._engines[db.vendor]

    def _obstacle(self, db: Any) -> str | None:
        if db.vendor in self._engines:
            obstacle = self._engines[db.vendor].obstacle(db)
        else:
            obstacle = (
                f"perfwatch cannot make one on {db.display_name}. Name settings that use "
                "PostgreSQL or SQLite, by adding --ds to `pytest`."
            )
        return obstacle and f"{_NO_OWN}{obstacle}{self._to_share(db.creation._get_test_db_name())}"

    def _note_users(self) -> None:
        from django.conf import settings

        for each in settings.DATABASES.values():
            name, test_name = each.get("NAME"), each.get("TEST", {}).get("NAME")
            names = map(str, filter(None, (name, test_name or f"test_{name}")))
            self._users.update(name for name in names if self._start["prefix"] not in name)

    def _not_its_own(self) -> str | None:
        """One of the databases in the settings that the side cannot use as it is."""
        for db in _configured():
            name = str(db.settings_dict["NAME"])
            is_missing = db.vendor == "sqlite" and not (
                db.is_in_memory_db() or os.path.exists(name)
            )
            if is_missing or not self._may_use(db, name):
                return name
        return None

    def _may_use(self, db: Any, name: str) -> bool:
        return name in self._start["shared"] or (
            db.vendor == "sqlite"
            and (db.is_in_memory_db() or os.path.realpath(name).startswith(self._side))
        )

    def _is_shared(self, db: Any) -> bool:
        return str(db.creation._get_test_db_name()) in self._start["shared"]

    def _to_share(self, name: str) -> str:
        setting = f"SHARED_DB_NAME: {name}"
        if self._start["stand_in"] in name:
            setting = ", ".join(f"{variable}: ${variable}" for variable in _holding(name))
        elif name.startswith(self._side):
            setting = ""
        return setting and f" To let both sides share yours all the same, set `env: {{{setting}}}`."


def _uses_database(item: pytest.Item) -> bool:
    from django.test import SimpleTestCase

    cls = getattr(item, "cls", None)
    return bool(
        _SETUP in getattr(item, "fixturenames", ())
        or item.get_closest_marker("django_db")
        or (cls and issubclass(cls, SimpleTestCase) and cls.databases)
    )


def _replaced_setup(item: pytest.Item) -> str | None:
    """The file of a fixture that brings databases of its own, which it may even drop."""
    place: Any = item if pytest.version_tuple >= (8, 1) else item.nodeid
    for fixture in reversed(item.session._fixturemanager.getfixturedefs(_SETUP, place) or ()):
        code = unwrap(fixture.func).__code__
        if _SETUP not in (*fixture.argnames, *code.co_consts):
            return None if _MAKERS.intersection(code.co_names) else str(code.co_filename)
    return None


def _configured(aliases: Any = None) -> list[Any]:
    """The connections for which Django would make a test database."""
    from django.db import connections

    return [
        db
        for db in connections.all()
        if (aliases is None or db.alias in aliases)
        and not db.settings_dict["TEST"]["MIRROR"]
        and not db.settings_dict["ENGINE"].endswith(".dummy")
    ]


def _holding(text: str) -> list[str]:
    return [variable for variable, value in os.environ.items() if text in value]


def _around(method: Callable[..., Any], wrapper: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *args, **options: wrapper(self, partial(method, self), *args, **options)


def _key(*parts: str) -> str:
    """Short and plain, whatever the project calls its databases."""
    return sha256(repr(parts).encode()).hexdigest()[:12]


@contextmanager
def _locked(path: str) -> Iterator[None]:
    with open(f"{path}.lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        yield
