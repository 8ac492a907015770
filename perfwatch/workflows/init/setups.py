"""What a CI job must set up for a config, whether `init` or the user wrote that."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

import yaml

from perfwatch.adapters import languages
from perfwatch.measure.suite.language import Language
from perfwatch.measure.suite.survey import ROOT, Survey
from perfwatch.model.ci_setup import CiSetup

_WORD = re.compile(r"""'([^']+)'|"([^"]+)"|([^\s=:;&|()'"]+)""")


def setups_for(survey: Survey, config: str) -> list[CiSetup]:
    """A config that names no language, as with `make bench`, gets those of the root folder."""
    known = {each for path in survey.paths for each in (path, *path.parents)} - {ROOT}
    parts = [list(_words(each)) for each in _parts(config)]
    named = []
    for language in languages():
        own = [words for words in parts if any(map(language.is_named_by, words))]
        paths = (_path(word) for words in own for word in words)
        # A file that the build makes stands for its folder.
        places = (next((e for e in (p, *p.parents) if e in known), None) for p in paths)
        named += [language.set_up(survey, sorted({each for each in places if each}))] if own else []
    return named or [each.set_up(survey, []) for each in at_the_root(survey)]


def at_the_root(survey: Survey) -> list[Language]:
    names = {str(path) for path in survey.paths}
    return [each for each in languages() if names.intersection(each.manifests)]


def _parts(config: str) -> list[object]:
    """The build and each benchmark. `check` will say what is wrong with a broken config."""
    with suppress(yaml.YAMLError, AttributeError):
        tree = yaml.safe_load(config)
        return [tree.get("install"), tree.get("build"), *tree.get("benchmarks").values()]
    return []


def _words(part: object) -> Iterator[str]:
    if isinstance(part, str):
        yield from map("".join, _WORD.findall(part))
    elif isinstance(part, dict | list):
        for each in (*part, *part.values()) if isinstance(part, dict) else part:
            yield from _words(each)


def _path(word: str) -> PurePosixPath:
    return PurePosixPath(posixpath.normpath(word.removeprefix("{root}/")))
