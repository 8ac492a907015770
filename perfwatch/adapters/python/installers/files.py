"""The files that pip, uv, Poetry, PDM and Pipenv read."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from packaging.utils import canonicalize_name

from perfwatch.adapters.python.installers import requirements, setuptools_files
from perfwatch.adapters.python.installers.requirements import ARCHIVES, dependency, public
from perfwatch.adapters.python.installers.setuptools_files import PROJECT, entry_points
from perfwatch.measure.dependencies.listings import (
    MEMBERS,
    Dependency,
    Found,
    Listing,
    Read,
    Reader,
    Role,
    read_file,
    setting,
    whole,
)

# Names of facts. A conflict is the extras and groups of which uv installs at most one. A fork is
# the versions that an extra or a group gets where the lock has several.
CONFLICTS, FORKS, LOCKED_GROUPS = "conflicts", "forks", "locked groups"
_REQUIREMENTS = re.compile(
    r"(.*/)?(requirements/.+|[^/]*(requirements|constraints)[^/]*)\.(txt|lock|pip)"
)
_PYLOCK = re.compile(r"pylock(\.[^.]+)?\.toml")
_UV_SETTINGS = re.compile(
    r"(?!dev-).*dependencies|sources|.*index.*|find-links|exclude-newer.*|resolution|prerelease"
    r"|no-binary.*|config-settings.*"
)


def may_matter(path: str) -> bool:
    """A requirements file can include any other text file, and name an archive."""
    return path.endswith((".txt", ".in", ".pip", *ARCHIVES)) or bool(_reader(path, lambda _: None))


def read_listings(paths: Sequence[str], read: Read) -> Iterator[Listing]:
    for path in paths:
        if (reader := _reader(path, read)) and "node_modules/" not in path:
            yield from read_file(path, read, reader)


def is_pylock(path: str) -> bool:
    return bool(_PYLOCK.fullmatch(posixpath.basename(path)))


def _reader(path: str, read: Read) -> Reader | None:
    if _REQUIREMENTS.fullmatch(path):
        return partial(requirements.read_file, path, read)
    return _pylock if is_pylock(path) else _READERS.get(posixpath.basename(path))


def _pyproject(text: str) -> Found:
    content = tomllib.loads(text)
    project, tools = content.get("project", {}), content.get("tool", {})
    poetry, uv, pdm = (tools.get(name, {}) for name in ("poetry", "uv", "pdm"))
    if name := project.get("name") or poetry.get("name"):
        version = str(project.get("version") or poetry.get("version") or "")
        yield Role.FACTS, PROJECT, [Dependency(version, canonicalize_name(name))]
    yield Role.MAIN, "", map(dependency, project.get("dependencies", ()))
    for name, lines in project.get("optional-dependencies", {}).items():
        yield Role.EXTRA, canonicalize_name(name), map(dependency, lines)

    groups: dict[str, list[Any]] = {}
    older = {"dev": uv["dev-dependencies"]} if "dev-dependencies" in uv else {}
    for table in (content.get("dependency-groups", {}), pdm.get("dev-dependencies", {}), older):
        for name, lines in table.items():
            groups.setdefault(canonicalize_name(name), []).extend(lines)
    for name in groups:
        yield Role.GROUP, name, _group(groups, name, set())

    scripts = poetry.get("scripts", {}) | project.get("scripts", {})
    tables = {"console_scripts": scripts, "gui_scripts": project.get("gui-scripts", {})}
    tables |= poetry.get("plugins", {}) | project.get("entry-points", {})
    yield from entry_points({k: [f"{n} = {v}" for n, v in t.items()] for k, t in tables.items()})
    if "uv" in tools:
        yield from _uv(uv)
    if "poetry" in tools:
        yield from _poetry(poetry)
    yield Role.SETTINGS, "pdm", (setting(k, pdm[k]) for k in ("source", "resolution") if k in pdm)


def _group(groups: Mapping[str, Any], name: str, seen: set[str]) -> Iterator[Dependency]:
    seen.add(name)
    for item in groups[name]:
        if isinstance(item, str):
            yield dependency(item)
        elif (included := canonicalize_name(item["include-group"])) not in seen:
            yield from _group(groups, included, seen)


def _uv(tool: Mapping[str, Any]) -> Found:
    yield Role.SETTINGS, "uv", (setting(*s) for s in tool.items() if _UV_SETTINGS.fullmatch(s[0]))
    workspace = tool.get("workspace", {})
    patterns = [*workspace.get("members", ()), *(f"!{p}" for p in workspace.get("exclude", ()))]
    yield Role.FACTS, MEMBERS, map(Dependency, patterns)
    sets = [
        [f"--{k}={canonicalize_name(i[k])}" for i in items for k in ("extra", "group") if k in i]
        for items in tool.get("conflicts", ())
    ]
    yield Role.FACTS, CONFLICTS, (Dependency(" ".join(flags)) for flags in sets)


def _poetry(tool: Mapping[str, Any]) -> Found:
    def entries(table: Mapping[str, object]) -> list[Dependency]:
        return [setting(k, v, canonicalize_name(k)) for k, v in table.items() if k != "python"]

    yield Role.SETTINGS, "poetry", [setting("source", each) for each in tool.get("source", ())]
    main = tool.get("dependencies", {})
    needed = {k: v for k, v in main.items() if not (isinstance(v, dict) and v.get("optional"))}
    yield Role.MAIN, "poetry", entries(needed)
    groups = {name: each.get("dependencies", {}) for name, each in tool.get("group", {}).items()}
    if "dev-dependencies" in tool:
        groups["dev"] = groups.get("dev", {}) | tool["dev-dependencies"]
    for name, table in groups.items():
        yield Role.GROUP, name, entries(table)
    for name, packages in tool.get("extras", {}).items():
        yield Role.EXTRA, name, entries({each: main.get(each) for each in packages})


def _locked(package: Mapping[str, Any]) -> Dependency:
    name, version = canonicalize_name(package["name"]), package.get("version", "")
    origin = [package.get(key) for key in ("source", "git", "revision", "url", "path")]
    return setting(name, (version, origin), name, public(version))


def _lock(tool: str, text: str) -> Found:
    content = tomllib.loads(text)
    entries, forks = [], []
    for package in content.get("package", ()):
        # The project itself is listed too, and a release changes its version.
        if not package.get("source", {}).keys() & {"editable", "virtual"}:
            entries.append(_locked(package))
            continue
        for kind, key in (("extra", "optional-dependencies"), ("group", "dev-dependencies")):
            for name, wanted in package.get(key, {}).items():
                forked = (each for each in wanted if "version" in each)
                forks += [Dependency(f"--{kind}={name}", e["name"], e["version"]) for e in forked]
    yield Role.LOCK, tool, entries
    yield Role.FACTS, FORKS, forks
    yield Role.FACTS, LOCKED_GROUPS, map(Dependency, content.get("metadata", {}).get("groups", ()))


def _pylock(text: str) -> Found:
    def entry(package: Mapping[str, Any]) -> Dependency:
        if "version" not in package:
            return setting(package["name"], package, canonicalize_name(package["name"]))
        marker = f"; {package['marker']}" if "marker" in package else ""
        return dependency(f"{package['name']}=={package['version']}{marker}")

    yield Role.FILE, "", map(entry, tomllib.loads(text).get("packages", ()))


def _pipenv_lock(text: str) -> Found:
    content = json.loads(text)
    entries = [
        _locked(about | {"name": name, "version": about.get("version", "").lstrip("=")})
        for table in ("default", "develop")
        for name, about in content.get(table, {}).items()
    ]
    yield Role.LOCK, "pipenv", entries


def _foreign(text: str) -> Found:
    yield Role.FOREIGN, "", [whole(text)]


_READERS: dict[str, Reader] = {
    "pyproject.toml": _pyproject,
    "uv.toml": lambda text: _uv(tomllib.loads(text)),
    **{f"{tool}.lock": partial(_lock, tool) for tool in ("uv", "poetry", "pdm")},
    "Pipfile.lock": _pipenv_lock,
    "setup.py": setuptools_files.read_setup_py,
    "setup.cfg": setuptools_files.read_setup_cfg,
    "pixi.lock": _foreign,
}
