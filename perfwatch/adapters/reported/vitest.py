"""Finding vitest's benchmarks."""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from perfwatch.measure.suite.survey import ROOT, Proposal, Survey, argument

# The names that `vitest bench` looks for.
_FILE = re.compile(r".*\.bench(mark)?\.[cm]?[jt]sx?")
_BENCHMARK = re.compile(r"\bbench(\.\w+)*\(")
_WANTED = re.compile(r'"vitest"\s*:\s*"[^"\d]*(\d*)')
_INSTALLED = re.compile(r'"version"\s*:\s*"(\d+)')
_FIRST_WITHOUT_OUTPUT_JSON = 5


def find_suites(survey: Survey) -> Iterator[Proposal]:
    packages = {path.parent for path in survey.holding("package.json", _WANTED)}
    owners = (
        next((folder for folder in path.parents if folder in packages), None)
        for path in survey.paths
        if _FILE.fullmatch(path.name) and _BENCHMARK.search(survey.text(path))
    )
    for package in sorted(set(filter(None, owners))):
        move = "" if package == ROOT else f"cd {shlex.quote(argument(package))} && "
        is_old = 0 < _major_version(survey, package) < _FIRST_WITHOUT_OUTPUT_JSON
        output = "--outputJson" if is_old else "--reporter json --outputFile"
        # Without --no, npx would fetch a vitest of its own where the project's is missing.
        command = f"{move}npx --no -- vitest bench --run {output} {{output}}"
        description = f"vitest benchmarks of {package / 'package.json'}"
        yield Proposal(
            package.name or "vitest", description, {"command": command, "format": "vitest"}
        )


def _major_version(survey: Survey, package: PurePosixPath) -> int:
    """The installed one, or else the one that is asked for. 0 for a name such as `latest`."""
    manifests = (up / "node_modules/vitest/package.json" for up in (package, *package.parents))
    found = [_INSTALLED.search(survey.text(path)) for path in manifests]
    found.append(_WANTED.search(survey.text(package / "package.json")))
    return next((int(match[1] or 0) for match in found if match), 0)
