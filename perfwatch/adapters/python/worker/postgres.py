"""Making and dropping databases on a PostgreSQL server, through the project's own driver."""

from __future__ import annotations

import json
import os
import signal
import sys
import time
from contextlib import closing, contextmanager
from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_CONNECTING_S = 10
_POLL_S = 0.05
_SETTINGS = """
    SELECT unnest(setconfig) FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase
    WHERE datname = %s AND setrole = 0
"""
_END_SESSIONS = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE {} = %s AND usename = session_user AND pid <> pg_backend_pid()
"""


class Server:
    """Each name that is given to it starts with the prefix, and needs no quotes."""

    def __init__(self, cursor: Any, prefix: str) -> None:
        self._cursor, self._prefix = cursor, prefix

    def may_create(self) -> bool:
        query = "SELECT 1 FROM pg_roles WHERE rolname = current_user AND (rolcreatedb OR rolsuper)"
        return bool(self._ask(query))

    def databases(self) -> list[str]:
        names = self._ask("SELECT datname FROM pg_database")
        return [name for name in names if name.startswith(self._prefix)]

    def create(self, name: str, options: str) -> None:
        self.drop(name)
        self._cursor.execute(f"CREATE DATABASE {name} {options}")

    def copy(self, source: str, name: str) -> None:
        self._ask(_END_SESSIONS.format("datname"), source)
        self.create(name, f"TEMPLATE {source}")
        # A copy lacks what a migration has set with ALTER DATABASE.
        for setting in self._ask(_SETTINGS, source):
            key, _, value = setting.partition("=")
            self._ask("SELECT set_config(%s, %s, false)", key, value)
            self._cursor.execute(f'ALTER DATABASE {name} SET "{key}" FROM CURRENT')
            self._cursor.execute(f'RESET "{key}"')

    def drop(self, name: str) -> None:
        # The query of a worker that was killed may still run.
        self._ask(_END_SESSIONS.format("datname"), name)
        self._cursor.execute(f"DROP DATABASE IF EXISTS {name}")

    def sweep(self) -> None:
        # So may its CREATE DATABASE.
        while self._ask(_END_SESSIONS.format("application_name"), self._prefix):
            time.sleep(_POLL_S)
        for name in self.databases():
            self.drop(name)

    def _ask(self, query: str, *values: str) -> list[Any]:
        self._cursor.execute(query, values or None)
        return [row[0] for row in self._cursor.fetchall()]


@contextmanager
def connected(driver: str, parameters: dict[str, Any], prefix: str) -> Iterator[Server]:
    """Never to a database of the user's. Some hosts have only the second of these two."""
    module = import_module(driver)
    parameters = {"connect_timeout": _CONNECTING_S, **parameters, "application_name": prefix}
    try:
        connection = module.connect(**parameters, dbname="postgres")
    except module.OperationalError:
        connection = module.connect(**parameters, dbname="template1")
    with closing(connection):
        connection.autocommit = True
        yield Server(connection.cursor(), prefix)


def announcement(driver: str, parameters: dict[str, Any]) -> bytes:
    """All that the sweeper needs to connect as this process does. Its first byte is spare."""
    variables = {name: value for name, value in os.environ.items() if name.startswith("PG")}
    return f" {json.dumps([driver, parameters, variables, sys.path])}\n".encode()


def main(prefix: str) -> None:
    """The sweeper. It reads announcements, and at their end drops all that has the prefix."""
    # A cancelled job may send it to every process.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    servers = {}
    for line in sys.stdin:
        driver, parameters, variables, sys.path[:] = json.loads(line)
        # Now, since the side's environment is removed if perfwatch is killed.
        import_module(driver)
        servers[json.dumps([parameters, variables])] = driver, parameters, variables
    problem = ""
    for driver, parameters, variables in servers.values():
        os.environ.update(variables)
        try:
            with connected(driver, parameters, prefix) as server:
                server.sweep()
        except Exception as error:
            problem = " ".join(str(error).split())
    if problem:
        sys.exit(
            f"perfwatch: the test databases whose names start with {prefix} could not be dropped. "
            f"If their server is still there, drop them by hand. The error was: {problem}"
        )
