"""Finding pytest's benchmarks, and the plain tests that stand in where a project has none."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from perfwatch.adapters.python.pytest.addopts import pytest_setting, undoing_flags
from perfwatch.adapters.python.pytest.django import find_settings
from perfwatch.measure.suite.survey import ROOT, Proposal, Survey, argument
from perfwatch.units import some_of

_FIXTURE = re.compile(
    r"^[ \t]*(?:async )?def (?:test|bench)\w*\([^)]*\b(?:codspeed_)?benchmark\b", re.MULTILINE
)
_FIXTURE_USED = re.compile(r"(?:\b|_)benchmark(?:\(|\.pedantic)|@(?:codspeed_)?benchmark\b")
_MARKER = re.compile(r"^[^#\n]*\bmark\.(?:codspeed_)?benchmark\b", re.MULTILINE)
_TEST = re.compile(r"^[ \t]*(?:async )?def test\w*\(", re.MULTILINE)
# The project may have a base class of its own between that and TestCase.
_SUBCLASS = re.compile(r"^class \w+\((?!object\)|\))", re.MULTILINE)
_USUAL_NAMES = ("test_*.py", "*_test.py")
# What the runners of unittest and Django take.
_UNITTESTS = "test*.py"
_FLOOR = "50us"
_OTHERS = "Left out the tests in {}. To time them too, add them to `pytest` in the config."


def benchmark_files(survey: Survey) -> list[PurePosixPath]:
    def has_benchmarks(text: str) -> bool:
        marked = _MARKER.search(text) and _TEST.search(text)
        return bool(marked or (_FIXTURE.search(text) and _FIXTURE_USED.search(text)))

    return [path for path in survey.named("*.py") if has_benchmarks(survey.text(path))]


def find_benchmarks(survey: Survey, files: Sequence[PurePosixPath]) -> Iterator[Proposal]:
    if not files:
        return
    # A folder takes in later files too. But plain tests in it would be collected for nothing.
    mixed = {up for path in _test_files(survey) if path not in files for up in path.parents}
    places = _outermost([path if path.parent in mixed else _place(path) for path in files])
    words = [*map(argument, places), "--benchmark-only"]
    words += undoing_flags(survey, PurePosixPath(posixpath.commonpath(places)))
    description = f"pytest benchmarks in {', '.join(map(str, places))}"
    yield Proposal("pytest", description, {"pytest": shlex.join(words)}, places=places)


def find_tests(survey: Survey) -> Iterator[Proposal]:
    """Where the project says that they are, since examples and tools may have tests too."""
    files, unittests = _test_files(survey), list(survey.holding(_UNITTESTS, _TEST))
    django = find_settings(survey, unittests)
    flags = [f"--ds={django.name}"] if django else []
    if (django or not files) and not pytest_setting(survey, ROOT, "python_files"):
        # Importing a script that only bears such a name could do anything.
        cases = [each for each in unittests if _SUBCLASS.search(survey.text(each))]
        if unusual := [each for each in cases if each not in files]:
            files += unusual
            flags += ["-o", f"python_files={_UNITTESTS} *_test.py"]
    files = sorted(set(files) - set(benchmark_files(survey)))
    # Django's apps keep their own tests, often beside a few at the top.
    tops = [ROOT, ROOT / "src", *([django.folder, django.folder / "apps"] if django else ())]
    packages = {path.parent for path in survey.named("__init__.py") if path.parent.parent in tops}
    packages -= {ROOT}
    in_packages = [_place(path) for path in files if packages.intersection(path.parents)]
    usual = _outermost([*in_packages, PurePosixPath("tests"), PurePosixPath("test")])
    for folders in (pytest_setting(survey, ROOT, "testpaths"), usual):
        named = [PurePosixPath(folder) for folder in folders]
        if places := [each for each in named if any(path.is_relative_to(each) for path in files)]:
            break
    else:
        places = _outermost([_place(path) for path in files])
    if places := [each for each in places if set(places).isdisjoint(each.parents)]:
        settings = {"pytest": shlex.join([*map(argument, places), *flags]), "floor": _FLOOR}
        env = {"PYTHONPATH": str(django.folder)} if django else {}
        description = f"tests in {', '.join(map(str, places))}"
        others = [str(path) for path in files if not any(map(path.is_relative_to, places))]
        advice = _OTHERS.format(some_of(others)) if others else ""
        if_left_out = (
            f"Left out the plain {description}, since there are benchmarks. To time them too, add "
            f"a benchmark with `pytest: {settings['pytest']}` and a `floor`."
        )
        yield Proposal(
            "tests", description, settings, places, env=env, advice=advice, if_left_out=if_left_out
        )


def _test_files(survey: Survey) -> list[PurePosixPath]:
    patterns = pytest_setting(survey, ROOT, "python_files") or _USUAL_NAMES
    return [path for path in survey.holding("*.py", _TEST) if any(map(path.match, patterns))]


def _has_usual_name(path: PurePosixPath) -> bool:
    return any(map(path.match, _USUAL_NAMES))


def _place(path: PurePosixPath) -> PurePosixPath:
    return path.parent if _has_usual_name(path) and path.parent != ROOT else path


def _outermost(places: Sequence[PurePosixPath]) -> list[PurePosixPath]:
    """A file stays, since pytest may not find it in its folder."""
    return sorted({each for each in places if each.suffix or set(places).isdisjoint(each.parents)})
