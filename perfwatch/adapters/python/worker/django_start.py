"""Starting Django in a new process as a suite did, since its models cannot be imported before."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# It stands among the names of modules.
SETUP = "django.setup()"


def settings_in_use() -> dict[str, str]:
    """Empty unless Django was set up. Else those that no module gives, as Python's own text."""
    if not getattr(getattr(sys.modules.get("django.apps"), "apps", None), "ready", False):
        return {}
    settings = sys.modules["django.conf"].settings
    if settings.SETTINGS_MODULE:
        return {"SETTINGS_MODULE": repr(settings.SETTINGS_MODULE)}
    given = {"INSTALLED_APPS": [], **vars(settings._wrapped)}
    return {name: repr(value) for name, value in given.items() if name.isupper()}


def prepare(texts: dict[str, str]) -> None:
    """`texts` come from `settings_in_use`. Those that are no plain data are left out."""
    from ast import literal_eval
    from contextlib import suppress

    values = {}
    for name, text in texts.items():
        with suppress(ValueError, SyntaxError):
            values[name] = literal_eval(text)
    if module := values.get("SETTINGS_MODULE"):
        os.environ["DJANGO_SETTINGS_MODULE"] = module
    with suppress(ImportError):
        from django.conf import settings

        if values and not module:
            settings.configure(**values)
        _keep_from_databases()


def _keep_from_databases() -> None:
    """The settings name the user's own, and an app may use them as it loads."""
    from django.db import OperationalError
    from django.db.backends.base.base import BaseDatabaseWrapper

    usual = BaseDatabaseWrapper.connect

    def connect(db: Any) -> None:
        if not (db.vendor == "sqlite" and db.is_in_memory_db()):
            raise OperationalError("perfwatch keeps imports out of your database.")
        usual(db)

    BaseDatabaseWrapper.connect = connect
