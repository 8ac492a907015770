"""A project's settings for pytest, and undoing those that would leave its benchmarks out."""

import configparser
import re
import shlex
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from perfwatch.measure.suite.survey import Survey

# In the order in which pytest looks, each with the tables that may hold its settings.
_SETTINGS = {
    "pytest.toml": ["pytest"],
    ".pytest.toml": ["pytest"],
    "pytest.ini": ["pytest"],
    ".pytest.ini": ["pytest"],
    "pyproject.toml": ["tool.pytest.ini_options", "tool.pytest"],
    "tox.ini": ["pytest"],
    "setup.cfg": ["tool:pytest"],
}
# No later flag undoes all of these, so `addopts` is given anew without them.
_LEAVES_OUT = re.compile(r"(-m|-k|--deselect|--ignore|--ignore-glob)\0.*|-[mk].+")


def undoing_flags(survey: Survey, tests: PurePosixPath) -> list[str]:
    options = list(_options(pytest_setting(survey, tests, "addopts")))
    kept = [each for each in options if not _LEAVES_OUT.fullmatch("\0".join(each))]
    words = [word for each in kept for word in each]
    return [] if kept == options else ["-o", f"addopts={shlex.join(words)}"]


def _options(words: Sequence[str]) -> Iterator[list[str]]:
    """The options that may leave tests out, each with its value, and any other word alone."""
    remaining = iter(words)
    for word in remaining:
        if word in ("-m", "-k", "--deselect", "--ignore", "--ignore-glob"):
            yield [word, next(remaining, "")]
        else:
            yield word.split("=", 1) if word.startswith(("--deselect=", "--ignore")) else [word]


def pytest_setting(survey: Survey, tests: PurePosixPath, key: str) -> list[str]:
    """pytest reads one file: the nearest above the tests that has settings for it."""
    for folder in (tests, *tests.parents):
        for name, tables in _SETTINGS.items():
            # pytest will say what is wrong with a file that it cannot read.
            with suppress(ValueError, configparser.Error):
                for table in _tables(name, survey.text(folder / name), tables):
                    setting = table.get(key, "")
                    if isinstance(setting, list):
                        return [*map(str, setting)]
                    return shlex.split(str(setting))
    return []


def _tables(name: str, text: str, wanted: Sequence[str]) -> Iterator[Any]:
    if not name.endswith(".toml"):
        parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes="#")
        parser.read_string(text)
        yield from (parser[section] for section in wanted if section in parser)
        return
    for path in wanted:
        table: Any = tomllib.loads(text)
        for key in path.split("."):
            table = table.get(key) if isinstance(table, dict) else None
        if isinstance(table, dict):
            yield table
