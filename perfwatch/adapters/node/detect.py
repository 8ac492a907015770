"""Finding vitest's benchmarks and benchmark scripts, and the build that they need."""

import json
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from perfwatch.adapters.node.scripts import (
    SOURCE,
    entry_points,
    imports_of,
    local_imports,
    module_of,
)
from perfwatch.measure.suite.language import run_in
from perfwatch.measure.suite.survey import ROOT, Proposal, Survey, argument

_FOR_TIMING = re.compile(r"bench|perf", re.IGNORECASE)
# The names that `vitest bench` looks for. A config may give others.
_VITEST_FILE = re.compile(r".*\.bench(mark)?\.[cm]?[jt]sx?")
_CALLS_BENCH = re.compile(r"\bbench(\.\w+)*\(")
_WANTED = re.compile(r'"vitest"\s*:\s*"[^"\d]*(\d*)')
_INSTALLED = re.compile(r'"version"\s*:\s*"(\d+)')
_OLDEST_VITEST = 3
# tsx needs no setting.
_LOADER = re.compile(r"(--import|--require|--loader|-r)[ =](?!tsx)[\w@./-]+")
_RUNNERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_METRICS = {"metrics": ["time", "retained"]}


def vitest_suites(survey: Survey) -> Iterator[Proposal]:
    packages = {path.parent for path in survey.holding("package.json", _WANTED)}
    configured = {path.parent for path in survey.named("vitest.config.*")}
    homes = packages | {each for each in configured if packages.intersection(each.parents)}
    by_home: dict[PurePosixPath, list[PurePosixPath]] = {}
    for path, text in _sources(survey).items():
        is_vitests = "vitest" in imports_of(text) or (
            _VITEST_FILE.fullmatch(path.name) and not any(entry_points({str(path): text}))
        )
        if is_vitests and _CALLS_BENCH.search(text) and (home := _nearest(path, homes)):
            by_home.setdefault(home, []).append(path)
    for home, files in sorted(by_home.items()):
        # Without a filter, it would also run the benchmarks of the packages inside it.
        is_outer = any(home in other.parents for other in by_home)
        filters = [argument(each.relative_to(home)) for each in files if is_outer]
        words = [*(["--root", argument(home)] if home != ROOT else []), *filters]
        settings: dict[str, str | list[str]] = {"vitest": shlex.join(words or ["."]), **_METRICS}
        if 0 < _major_version(survey, home) < _OLDEST_VITEST:
            move = "" if home == ROOT else f"cd {shlex.quote(argument(home))} && "
            # Without --no, npx would fetch a vitest of its own where the project's is missing.
            command = f"{move}npx --no -- vitest bench --run --outputJson {{output}}"
            settings = {"command": command, "format": "vitest"}
        description = f"vitest benchmarks of {home / 'package.json'}"
        yield Proposal(home.name or "vitest", description, settings, files, _build(survey, files))


def script_suites(survey: Survey) -> Iterator[Proposal]:
    texts = {str(path): text for path, text in _sources(survey).items()}
    scripts = [p for p in entry_points(texts) if "vitest" not in imports_of(texts[p])]
    places: dict[PurePosixPath, list[PurePosixPath]] = {}
    for path in map(PurePosixPath, scripts):
        folders = (each for each in reversed(path.parents) if _FOR_TIMING.search(each.name))
        places.setdefault(next(folders, path), []).append(path)
    if places:
        names = list(map(str, places))
        files = [
            PurePosixPath(p) for p in texts if any(map(PurePosixPath(p).is_relative_to, places))
        ]
        settings = {"node": names[0] if len(names) == 1 else names, **_METRICS}
        description = f"the Node benchmarks in {', '.join(names)}"
        build, env = _build(survey, files), _loader(survey, names)
        yield Proposal("node", description, settings, list(places), build, env)


def _loader(survey: Survey, places: Sequence[str]) -> dict[str, str]:
    """What the project's own script for these benchmarks has Node load first."""
    scripts = map(str, _manifest(survey, ROOT / "package.json").get("scripts", {}).values())
    found = (_LOADER.search(each) for each in scripts if any(place in each for place in places))
    return next(({"NODE_OPTIONS": match[0]} for match in found if match), {})


def _sources(survey: Survey) -> dict[PurePosixPath, str]:
    paths = (p for p in survey.paths if SOURCE.search(p.name) and _FOR_TIMING.search(str(p)))
    return {path: survey.text(path) for path in paths}


def _nearest(path: PurePosixPath, folders: Collection[PurePosixPath]) -> PurePosixPath | None:
    return next((folder for folder in path.parents if folder in folders), None)


def _major_version(survey: Survey, package: PurePosixPath) -> int:
    """The installed one, or else the one that is asked for. 0 for a name such as `latest`."""
    folders = (package, *package.parents)
    found = [
        _INSTALLED.search(survey.text(up / "node_modules/vitest/package.json")) for up in folders
    ]
    found += (_WANTED.search(survey.text(up / "package.json")) for up in folders)
    return next((int(match[1] or 0) for match in found if match), 0)


def _build(survey: Survey, benchmarks: Sequence[PurePosixPath]) -> list[str]:
    """The `build` scripts of the packages that they use and that git does not hold as they run."""
    manifests = {path.parent: _manifest(survey, path) for path in survey.named("package.json")}
    builders = {folder for folder, each in manifests.items() if "build" in each.get("scripts", {})}
    unbuilt = {_nearest(path, builders) for path in _missing(survey, benchmarks, manifests)}
    # The root's script knows in which order a workspace's packages are built.
    folders = {ROOT} if unbuilt and ROOT in builders else set(filter(None, unbuilt))
    tool = next((tool for lock, tool in _RUNNERS.items() if survey.named(lock)), "npm")
    return [run_in(folder, tool, "run", "build") for folder in sorted(folders)]


def _missing(
    survey: Survey,
    benchmarks: Sequence[PurePosixPath],
    manifests: dict[PurePosixPath, dict[str, Any]],
) -> Iterator[PurePosixPath]:
    """What they import, themselves or through other files, and no side's tree would hold."""
    files = {module_of(str(path)): path for path in survey.paths if not path.name.endswith(".d.ts")}
    named = {str(each["name"]): folder for folder, each in manifests.items() if "name" in each}
    queue = list(benchmarks)
    for path in queue:
        text = survey.text(path) if SOURCE.search(path.name) else ""
        modules = list(local_imports(str(path), text))
        names = ("/".join(name.split("/")[: 1 + name.startswith("@")]) for name in imports_of(text))
        packages = [named[name] for name in names if name in named]
        packages += (folder for module in modules if (folder := PurePosixPath(module)) in manifests)
        modules = [module for module in modules if PurePosixPath(module) not in manifests]
        for folder in packages:
            entries = json.dumps([manifests[folder].get(key) for key in ("exports", "main")])
            own = re.findall(r'"([^"*]+(?<!\.d)\.[cm]?[jt]s)"', entries)
            modules += (module_of(str(folder / each)) for each in own)
        for module in modules:
            if module not in files:
                yield PurePosixPath(module)
            elif files[module] not in queue:
                queue.append(files[module])


def _manifest(survey: Survey, path: PurePosixPath) -> dict[str, Any]:
    with suppress(ValueError):
        content = json.loads(survey.text(path))
        if isinstance(content, dict) and isinstance(content.get("scripts", {}), dict):
            return content
    return {}
