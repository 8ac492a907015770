"""Variables that name a database, and how each is pointed away from the user's.

Removing one would let a program fall back on its default, which is often the same database, and
Django needs the rest of a URL to find the server. So only the database's name is replaced.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from perfwatch.errors import MeasureError

# A program that connects is told that no database has this name, which so has to give the remedy.
# With its suffix, it is within the 63 bytes that the strictest server allows.
STAND_IN = "perfwatch_hides_your_db_unless_env_names_it_"
_SERVERS = "postgres|postgis|psql|pgsql|mysql|mariadb|mssql|sqlserver|cockroach|clickhouse|mongodb"
# Without a name, a client takes a default, such as the database that is called like the user.
_IN_URL = re.compile(
    rf"(?:jdbc:)?(?:{_SERVERS})[\w+]*://[^/?#;]*(?:[^/?]*@[^/?#;]*)?/?(?P<name>[^/?;#]*)"
)
# It overrules the name in the path.
_IN_QUERY = re.compile(
    rf"(?:jdbc:)?(?:{_SERVERS})[\w+]*://.*[?&;](?i:dbname|database(?:name)?)=(?P<name>[^&#;]+)"
)
# libpq's other form, as in `host=localhost dbname=shop`.
_IN_WORDS = re.compile(r"(?:\w+=\S* +)*dbname='?(?P<name>[^'\s]+)")
_SQLITE_URL = re.compile(r"(?:jdbc:)?(?:sqlite|spatialite)[\w+]*:/*(?P<path>/[^?]+)")
# The value of a variable with such a name may also be a bare name or path.
_VARIABLE = re.compile(r"PGDATABASE|(.*_)?(POSTGRES_DB|DATABASE|(DATABASE|DB)_(NAME|PATH|UR[IL]))")
_BARE = re.compile(r"(?P<name>[\w-]+)$|(?:file:)?/*(?P<path>/[^?]+)")
# As in USE_DATABASE=true or TEST_DATABASE=sqlite, which choose a kind of database.
_NO_NAME = re.compile(rf"(?i)\d*|true|false|yes|no|on|off|memory|sqlite3?|postgresql|{_SERVERS}")


def databases_named(variables: Mapping[str, str]) -> list[str]:
    """The names of those on a server, and the paths of those in a file."""
    return [unquote(name) for _, found in _find(variables) if (name := found[found.lastgroup or 0])]


def pointed_away(
    variables: Mapping[str, str], folder: Path, in_tree: Callable[[str], str]
) -> dict[str, str]:
    """New values for the variables that name a database. `folder` is the side's own.

    A file becomes the side's version of it, as `in_tree` gives it, or else a copy.
    """
    values = {}
    for variable, found in _find(variables):
        kind = found.lastgroup or ""
        theirs = unquote(found[kind])
        own = STAND_IN + hashlib.sha256(os.fsencode(f"{folder}\0{theirs}")).hexdigest()[:8]
        if kind == "path" and (own_version := in_tree(theirs)) != theirs:
            own = own_version
        elif kind == "path":
            own = _copy(variable, theirs, folder / own)
        start, end = found.string[: found.start(kind)], found.string[found.end(kind) :]
        if not theirs and (not start.endswith("/") or start.endswith("://")):
            start += ";databaseName=" if start.startswith("jdbc:sqlserver") else "/"
        values[variable] = start + own + end
    return values


def _find(variables: Mapping[str, str]) -> Iterator[tuple[str, re.Match[str]]]:
    for variable, value in variables.items():
        forms = (_IN_QUERY, _IN_URL, _IN_WORDS, _SQLITE_URL)
        found = next(filter(None, (form.match(value) for form in forms)), None)
        if not found and _VARIABLE.fullmatch(variable):
            is_choice = re.fullmatch(r"(.*_)?DATABASE", variable) and _NO_NAME.fullmatch(value)
            found = None if is_choice else _BARE.match(value)
        if found and (found.lastgroup == "name" or _is_database_file(found)):
            yield variable, found


def _is_database_file(found: re.Match[str]) -> bool:
    """Or would be, once it is made. Python's libraries read sqlite:///a.db as a relative path."""
    path = unquote(found["path"])
    may_be_relative = found.string[: found.start("path")].endswith("://")
    return os.path.isfile(path) or not (may_be_relative or os.path.exists(path))


def _copy(variable: str, path: str, folder: Path) -> str:
    own = str(folder / os.path.basename(path))
    if folder.exists():
        return own
    try:
        folder.mkdir()
        # SQLite keeps the latest changes in a second file.
        for suffix in ("", "-wal"):
            if os.path.isfile(path + suffix):
                shutil.copyfile(path + suffix, own + suffix)
    except OSError as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise MeasureError(
            f"{variable} names the database {path}, of which each side needs a copy, but copying "
            f"it failed: {error.strerror or error}. Mend that, or unset {variable}."
        ) from error
    return own
