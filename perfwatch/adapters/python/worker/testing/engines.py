"""How a test database of Django's is made and copied, for each engine. `db` is a connection."""

from __future__ import annotations

import os
import shutil
from contextlib import closing

from ..postgres import announcement, connected

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Engine:
    """A key stands for a database within one side."""

    def __init__(self, folder: str, prefix: str) -> None:
        self._folder, self._prefix = folder, prefix

    def obstacle(self, db: Any) -> str | None:
        """Why no database can be made, with the remedy."""
        return None

    def name(self, db: Any, key: str) -> str:
        raise NotImplementedError

    def create(self, db: Any) -> None:
        """An empty database, in place of any that has the name which `db` now uses."""
        raise NotImplementedError

    def save(self, db: Any, key: str) -> None:
        raise NotImplementedError

    def is_saved(self, db: Any, key: str) -> bool:
        raise NotImplementedError

    def restore(self, db: Any, key: str) -> None:
        """As `create`, but with what was saved."""
        raise NotImplementedError


class Sqlite(Engine):
    def name(self, db: Any, key: str) -> str:
        usual: str = db.creation._get_test_db_name()
        if db.creation.is_in_memory_db(usual):
            return usual
        return os.path.join(self._folder, key, f"{self._prefix}{key}.sqlite3")

    def create(self, db: Any) -> None:
        if not db.is_in_memory_db():
            # With the journal of a worker that was killed.
            folder = os.path.dirname(db.settings_dict["NAME"])
            shutil.rmtree(folder, ignore_errors=True)
            os.mkdir(folder)

    def save(self, db: Any, key: str) -> None:
        db.ensure_connection()
        with self._saved(db, key) as saved:
            db.connection.backup(saved)

    def is_saved(self, db: Any, key: str) -> bool:
        return os.path.exists(os.path.join(self._folder, key))

    def restore(self, db: Any, key: str) -> None:
        self.create(db)
        db.ensure_connection()
        with self._saved(db, key) as saved:
            saved.backup(db.connection)

    def _saved(self, db: Any, key: str) -> closing[Any]:
        return closing(db.Database.connect(os.path.join(self._folder, key)))


class Postgres(Engine):
    # The FIFO stays open until this process ends, so the sweeper waits as long.
    _servers: int | None = None

    def obstacle(self, db: Any) -> str | None:
        try:
            with connected(*_address(db), self._prefix) as server:
                if server.may_create():
                    return None
        except db.Database.Error as error:
            return (
                f"its PostgreSQL server cannot be used ({' '.join(str(error).split()):.300}). "
                "Start it, or correct Django's settings."
            )
        role = db.settings_dict["USER"] or "CURRENT_USER"
        return f"its role may not create one. Allow that with `ALTER ROLE {role} CREATEDB`."

    def name(self, db: Any, key: str) -> str:
        return self._prefix + key

    def create(self, db: Any) -> None:
        with self._server(db) as server:
            server.create(db.settings_dict["NAME"], db.creation.sql_table_creation_suffix())

    def save(self, db: Any, key: str) -> None:
        disconnect(db)
        with self._server(db) as server:
            server.copy(db.settings_dict["NAME"], self.name(db, key))

    def is_saved(self, db: Any, key: str) -> bool:
        """A fixture may have started a new server for this process."""
        with self._server(db) as server:
            return self.name(db, key) in server.databases()

    def restore(self, db: Any, key: str) -> None:
        with self._server(db) as server:
            server.copy(self.name(db, key), db.settings_dict["NAME"])

    def _server(self, db: Any) -> Any:
        if self._servers is None:
            self._servers = os.open(f"{self._folder}/servers", os.O_WRONLY | os.O_NONBLOCK)
            os.set_blocking(self._servers, True)
        os.write(self._servers, announcement(*_address(db)))
        return connected(*_address(db), self._prefix)


ENGINES = {"sqlite": Sqlite, "postgresql": Postgres}


def disconnect(db: Any) -> None:
    db.close()
    if hasattr(db, "close_pool"):
        db.close_pool()


def _address(db: Any) -> tuple[str, dict[str, Any]]:
    """The driver, and the parameters that lead to the server. The others are Python's objects."""
    return db.Database.__name__, {
        name: value if isinstance(value, int) else os.fspath(value)
        for name, value in db.get_connection_params().items()
        if isinstance(value, (str, int, os.PathLike)) and name not in ("dbname", "database")
    }
