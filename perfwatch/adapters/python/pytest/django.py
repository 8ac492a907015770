"""Finding the settings of a Django project whose pytest would not know them."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from perfwatch.adapters.python.pytest.addopts import pytest_setting
from perfwatch.measure.suite.survey import ROOT, Survey

_VARIABLE = "DJANGO_SETTINGS_MODULE"
_USES_DJANGO = re.compile(r"^\s*(from|import) (django|rest_framework)\b", re.MULTILINE)
_NAMED = re.compile(rf"""(?:--settings|{_VARIABLE})["'\]]*\s*[=:, ]\s*["']?([\w.]+)""")
_CONFIGURES = re.compile(r"\bsettings\.configure\(")
_SCRIPTS = ("run*test*.py", "*test*run*.py")
# Those that run the tests come first, since manage.py may name the settings of a live site.
_NAMERS = (*_SCRIPTS, "tox.ini", "noxfile.py", "pyproject.toml", "Makefile", "manage.py")
_DEFINES_APPS = re.compile(r"^INSTALLED_APPS\b", re.MULTILINE)


class DjangoSettings(NamedTuple):
    # A module, or the path of a script that calls `settings.configure`.
    name: str
    # From which that and the project's apps are imported.
    folder: PurePosixPath


def find_settings(survey: Survey, tests: list[PurePosixPath]) -> DjangoSettings | None:
    """Only those of a folder that holds some of these tests: an example site has settings too."""
    options = " ".join(pytest_setting(survey, ROOT, "addopts"))
    conftests = "\n".join(map(survey.text, survey.named("conftest.py")))
    is_known = pytest_setting(survey, ROOT, _VARIABLE) or "--ds" in options
    if is_known or _VARIABLE in conftests or _CONFIGURES.search(conftests):
        return None
    users = [path for path in tests if _USES_DJANGO.search(survey.text(path))]
    # They may get all of Django through the project's own modules.
    users = users or (tests if survey.named("manage.py") else [])

    def covered(settings: DjangoSettings) -> int:
        return sum(path.is_relative_to(settings.folder) for path in users)

    return max(filter(covered, _candidates(survey)), key=covered, default=None) if users else None


def _candidates(survey: Survey) -> Iterator[DjangoSettings]:
    for path in (path for pattern in _NAMERS for path in survey.named(pattern)):
        text = survey.text(path)
        for name in _NAMED.findall(text):
            module = name.replace(".", "/")
            for folder in (path.parent, path.parent / "src", path.parent / "tests"):
                if {folder / f"{module}.py", folder / module / "__init__.py"} & set(survey.paths):
                    yield DjangoSettings(_for_tests(survey, folder, name), folder)
        if any(map(path.match, _SCRIPTS)) and _CONFIGURES.search(text):
            yield DjangoSettings(str(path), ROOT)
    for path in survey.holding("test*/*settings*.py", _DEFINES_APPS):
        yield DjangoSettings(f"{path.parent.name}.{path.stem}", path.parents[1])


def _for_tests(survey: Survey, folder: PurePosixPath, name: str) -> str:
    """Such as settings/test.py, where manage.py names settings/local.py."""
    package = name.rpartition(".")[0]
    beside = folder / package.replace(".", "/") / "test.py"
    return f"{package}.test" if package.endswith("settings") and beside in survey.paths else name
