"""Finding Python suites, and what a side needs to import its own copy of the project."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from perfwatch.adapters.python.pytest import detect as pytest
from perfwatch.measure.suite.survey import ROOT, Proposal, Survey

_FUNCTION = re.compile(r"^def bench_\w+\(\s*(?:\)|\w+\s*(?::[^=,)]+)?=)", re.MULTILINE)
_ASV_FUNCTION = re.compile(r"^[ \t]*def (?:time|peakmem)_\w+\(\s*(?:\)|self\b)", re.MULTILINE)
_BENCH = re.compile(r"(?<![a-z])bench(es|marks?)?(?![a-z])")
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
PACKAGING = ("pyproject.toml", "setup.py", "setup.cfg")
# How setuptools, Poetry, maturin and PDM name the folder that holds the packages.
_SOURCE_FOLDER = re.compile(
    r"""(?:\b(?:where|from|python-source|package-dir)[ \t]*=[ \t]*\[?|(?:""|'')\s*[:=])"""
    r"""[ \t]*["']?([\w./-]+)"""
)
_COMPILES = re.compile(r"^[^#\n]*(ext[_-]modules|cythonize|maturin)", re.MULTILINE)
_WRITES_VERSION = re.compile(r"^[^#\n]*\b(write_to|version[_-]file)\b", re.MULTILINE)
_VERSION_FROM_GIT = re.compile(r"^[^#\n]*(setuptools[_-]scm|hatch[_-]vcs)", re.MULTILINE)
_ADVICE = "The benchmarks run under the python3 on PATH: activate their environment."
_METRICS = {"metrics": ["time", "retained"]}
_METADATA = ".perfwatch-install"


def find_suites(survey: Survey) -> Iterator[Proposal]:
    for suites in (list(_benchmarks(survey)), list(pytest.find_tests(survey))):
        yield from _with_imports(survey, suites) if suites else ()


def _benchmarks(survey: Survey) -> Iterator[Proposal]:
    folders = list(dict.fromkeys(_asv_folders(survey))) or _asv_packages(survey)
    for folder in folders:
        yield Proposal("asv", f"an asv suite in {folder}", {"python": str(folder)}, places=[folder])
    tests = pytest.benchmark_files(survey)
    yield from pytest.find_benchmarks(survey, tests)
    # A library may have a `time_left()`, so asv's names count only where benchmarks are kept.
    strays = () if folders else survey.holding("*.py", _ASV_FUNCTION)
    named = (path for path in strays if _BENCH.search(str(path)))
    functions = [
        path
        for path in sorted({*survey.holding("*.py", _FUNCTION), *named})
        if path not in tests and not any(map(path.is_relative_to, folders))
    ]
    for place in _function_places(survey, functions):
        description = f"benchmark functions in {place}"
        yield Proposal(place.stem, description, {"python": str(place)}, places=[place])


def _asv_configs(survey: Survey) -> list[PurePosixPath]:
    return [*survey.named("asv.conf.json"), *survey.named("asv.conf.jsonc")]


def _asv_setting(survey: Survey, config: PurePosixPath, key: str) -> str:
    text = _STRING_OR_COMMENT.sub(r"\1", survey.text(config))
    setting = re.search(rf'"{key}"\s*:\s*"([^"]*)"', text)
    return setting[1] if setting else ""


def _asv_folders(survey: Survey) -> Iterator[PurePosixPath]:
    for config in _asv_configs(survey):
        named = config.parent / (_asv_setting(survey, config, "benchmark_dir") or "benchmarks")
        folder = PurePosixPath(posixpath.normpath(named))
        if folder != ROOT and any(path.is_relative_to(folder) for path in survey.named("*.py")):
            yield folder
        else:
            survey.passed_over.append(
                f"Left out {config}: its benchmark_dir, {str(folder)!r}, is not a folder of "
                "Python files inside the repository."
            )


def _asv_packages(survey: Survey) -> list[PurePosixPath]:
    """Suites without a config, which is often left out of a release or kept only as a sample."""
    packages = {path.parent for path in survey.named("benchmarks/__init__.py")}
    files = list(survey.holding("*.py", _ASV_FUNCTION)) if packages else []
    # Of benchmarks/benchmarks, asv's usual layout, the inner folder is the suite.
    nearest = (next((up for up in path.parents if up in packages), None) for path in files)
    found = {folder for folder in nearest if folder}
    return sorted(folder for folder in found if found.isdisjoint(folder.parents))


def _function_places(survey: Survey, files: Sequence[PurePosixPath]) -> list[PurePosixPath]:
    """A folder stands for its files unless it holds other modules, which may be scripts."""
    others = [
        path for path in survey.named("*.py") if path not in files and path.stem != "__init__"
    ]
    mixed = {ROOT, *(folder for path in others for folder in path.parents)}
    places = {path if path.parent in mixed else path.parent for path in files}
    return sorted(place for place in places if places.isdisjoint(place.parents))


def _with_imports(survey: Survey, suites: Sequence[Proposal]) -> list[Proposal]:
    """The build and the environment. PYTHONPATH wins over an install, even an editable one."""
    projects = projects_of(survey, [place for suite in suites for place in suite.places])
    texts = {each: "\n".join(survey.text(each / name) for name in PACKAGING) for each in projects}
    folders = [_source_folder(survey, project, text) for project, text in texts.items()]
    native = [project for project, text in texts.items() if _COMPILES.search(text)]
    built = [each for each, text in texts.items() if each in native or _WRITES_VERSION.search(text)]
    # An editable build leaves extensions and version files in the tree; --target keeps it out of
    # the user's environment.
    install = f"python3 -m pip install --quiet --no-deps --use-pep517 --target {_METADATA}"
    if any(_VERSION_FROM_GIT.search(texts[each]) for each in built):
        # Or the version file would differ between the sides, and so reach every benchmark.
        install = f"SETUPTOOLS_SCM_PRETEND_VERSION={_latest_version(survey)} {install}"
    targets = (shlex.quote(f"./{each}" if each != ROOT else ".") for each in built)
    build = [" -e ".join([install, *targets])] if built else []
    folders += [PurePosixPath(_METADATA)] if built else []
    folders += [PurePosixPath(each.env["PYTHONPATH"]) for each in suites if each.env]
    env = {"PYTHONPATH": ":".join(str("{root}" / folder) for folder in dict.fromkeys(folders))}
    suites = [replace(each, settings={**each.settings, **_METRICS}) for each in suites]
    advice = " ".join([*filter(None, (each.advice for each in suites)), _ADVICE])
    return [replace(each, build=build, env=env, advice=advice, can_grow=True) for each in suites]


def _latest_version(survey: Survey) -> str:
    """A likely one, since code may check its own version."""
    tag = survey.git.attempt("describe", "--tags", "--abbrev=0") or ""
    version = re.search(r"[0-9]+(\.[0-9]+)+", tag)
    return version[0] if version else "0.0.0"


def is_packaged(survey: Survey, folder: PurePosixPath) -> bool:
    """A pyproject.toml at the top of a larger repository may only set up its linters."""
    texts = "\n".join(survey.text(folder / name) for name in PACKAGING)
    has_table = re.search(r"(?m)^\[(project|metadata|build-system|tool\.poetry)\]", texts)
    return bool(has_table) or folder / "setup.py" in survey.paths


def projects_of(survey: Survey, places: Sequence[PurePosixPath]) -> list[PurePosixPath]:
    """The folders of the Python projects that the suites are likely to import."""
    folders = {path.parent for name in PACKAGING for path in survey.named(name)}
    packaged = {each for each in folders if is_packaged(survey, each)}
    named = (
        PurePosixPath(_asv_setting(survey, each, "repo_subdir")) for each in _asv_configs(survey)
    )
    found = {folder for folder in named if folder != ROOT and folder in packaged}
    found |= {up for place in places for up in (place, *place.parents) if up in packaged}
    found = found or {ROOT, *(each for each in packaged if len(each.parts) == 1)}
    return sorted(found, reverse=True)


def _source_folder(survey: Survey, project: PurePosixPath, packaging: str) -> PurePosixPath:
    modules = survey.named("*.py")
    for name in (*_SOURCE_FOLDER.findall(packaging), "src"):
        folder = project / name
        is_package = folder / "__init__.py" in modules
        if not is_package and any(path.is_relative_to(folder) for path in modules):
            return folder
    return project
