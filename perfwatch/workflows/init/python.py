"""Finding Python suites, and what a side needs to import its own copy of the project."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from perfwatch.workflows.init.survey import ROOT, Suite, Survey, argument

_FIXTURE = re.compile(r"^[ \t]*(?:async )?def (?:test|bench)\w*\([^)]*\bbenchmark\b", re.MULTILINE)
_FIXTURE_USED = re.compile(r"\bbenchmark(?:\(|\.pedantic|\.weave)|@benchmark\b")
_FUNCTION = re.compile(r"^def bench_\w+\(\s*(?:\)|\w+\s*(?::[^=,)]+)?=)", re.MULTILINE)
_ASV_FUNCTION = re.compile(r"^[ \t]*def (?:time|peakmem)_\w+\(\s*(?:\)|self\b)", re.MULTILINE)
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_BENCHMARK_DIR = re.compile(r'"benchmark_dir"\s*:\s*"([^"]*)"')
_PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
_ADDOPTS = re.compile(r"^addopts\s*[=:].*(?:\n[ \t].*)*", re.MULTILINE)
# Workers switch pytest-benchmark off, and coverage would be timed with the code.
_UNDONE = {r"""[\s"'=](-n|--numprocesses)""": "-n0", r"--cov\b": "--no-cov"}
_GENERATES_CODE = re.compile(
    r"^[^#\n]*(ext[_-]modules|cythonize|maturin|\bwrite_to\b|\bversion[_-]file\b)", re.MULTILINE
)
_METADATA = ".perfwatch-install"


def find_suites(survey: Survey) -> Iterator[Suite]:
    folders = list(dict.fromkeys(_asv_folders(survey))) or _asv_packages(survey)
    for folder in folders:
        yield Suite("asv", f"an asv suite in {folder}", {"python": str(folder)}, is_python=True)
    tests = [
        path for path in survey.holding("*.py", _FIXTURE) if _FIXTURE_USED.search(survey.text(path))
    ]
    if tests:
        yield _pytest_suite(survey, tests)
    functions = [
        path
        for path in survey.holding("*.py", _FUNCTION)
        if path not in tests and not any(map(path.is_relative_to, folders))
    ]
    for place in _function_places(survey, functions):
        yield Suite(place.stem, f"bench_* functions in {place}", {"python": str(place)}, True)


def _asv_folders(survey: Survey) -> Iterator[PurePosixPath]:
    for config in (*survey.named("asv.conf.json"), *survey.named("asv.conf.jsonc")):
        setting = _BENCHMARK_DIR.search(_STRING_OR_COMMENT.sub(r"\1", survey.text(config)))
        named = config.parent / (setting[1] if setting else "benchmarks")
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


def _pytest_suite(survey: Survey, tests: Sequence[PurePosixPath]) -> Suite:
    def place(path: PurePosixPath) -> PurePosixPath:
        """Its folder where pytest would find it there, so that later files are found too."""
        usual = path.match("test_*.py") or path.match("*_test.py")
        return path.parent if usual and path.parent != ROOT else path

    places = set(map(place, tests))
    outermost = sorted(each for each in places if each.suffix or places.isdisjoint(each.parents))
    addopts = " ".join(_ADDOPTS.findall("\n".join(map(survey.text, _PYTEST_SETTINGS))))
    words = ["python3", "-m", "pytest", *map(argument, outermost)]
    words += [flag for pattern, flag in _UNDONE.items() if re.search(pattern, addopts)]
    words += ["--benchmark-enable"] if "--benchmark-disable" in addopts else []
    words += ["--benchmark-only", "--benchmark-max-time=0.05"]
    return Suite(
        "pytest",
        f"pytest-benchmark tests in {', '.join(map(str, outermost))}",
        {"command": shlex.join(words) + " --benchmark-json={output}", "format": "pytest-benchmark"},
        is_python=True,
    )


def _function_places(survey: Survey, files: Sequence[PurePosixPath]) -> list[PurePosixPath]:
    """A folder stands for its files unless it holds other modules, which may be scripts."""
    others = [
        path for path in survey.named("*.py") if path not in files and path.stem != "__init__"
    ]
    mixed = {ROOT, *(folder for path in others for folder in path.parents)}
    places = {path if path.parent in mixed else path.parent for path in files}
    return sorted(place for place in places if places.isdisjoint(place.parents))


def import_settings(survey: Survey) -> tuple[str | None, dict[str, str]]:
    """The build step and the environment. PYTHONPATH wins over an install, even an editable one."""
    modules = [path for path in survey.named("*.py") if path.parts[0] == "src"]
    is_package = PurePosixPath("src/__init__.py") in modules
    search_path = "{root}/src" if modules and not is_package else "{root}"
    if not any(
        _GENERATES_CODE.search(survey.text(name)) for name in ("setup.py", "pyproject.toml")
    ):
        return None, {"PYTHONPATH": search_path}
    # An editable build leaves extensions and version files in the tree; --target keeps it out of
    # the user's environment.
    build = f"python3 -m pip install --quiet --no-deps --use-pep517 --target {_METADATA} -e ."
    return build, {"PYTHONPATH": f"{search_path}:{{root}}/{_METADATA}"}
