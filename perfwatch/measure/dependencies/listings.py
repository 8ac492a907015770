"""What a commit's dependency files ask for, without their comments, order and layout."""

import ast
import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import PurePosixPath
from typing import Any, Literal

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from perfwatch.errors import InputError
from perfwatch.files import decode

Language = Literal["python", "node"]
# A file's content by its path from the repository's root, or None if there is no such file.
Read = Callable[[str], bytes | None]

_REQUIREMENTS = re.compile(r"(.*/)?(requirements/.+|[^/]*(requirements|constraints)[^/]*)\.txt")
_INCLUDE = re.compile(r"""(?:-[rc]|--requirement|--constraint)[ =]*["']?([^"']+)""")
_NODE_TABLES = re.compile(r"\w*[dD]ependencies|overrides|resolutions|workspaces")
_UV_SETTINGS = re.compile(r".*dependencies|sources|index.*|find-links|exclude-newer|resolution")


class Role(Enum):
    MAIN = auto()  # The project's own dependencies.
    EXTRA = auto()
    GROUP = auto()
    FILE = auto()  # A requirements file.
    LOCK = auto()
    SETTINGS = auto()  # They steer the installer, and add no package.
    NAME = auto()  # It has no entries, and tells what the project is called.
    FOREIGN = auto()  # For an installer that perfwatch does not know, or unreadable.


@dataclass(frozen=True)
class Entry:
    text: str
    package: str | None = None
    requirement: Requirement | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Listing:
    """One list of dependencies. A file may hold several."""

    path: str
    role: Role
    # Of an extra or a group; for settings, of their tool.
    name: str
    entries: frozenset[Entry]

    @property
    def file(self) -> PurePosixPath:
        return PurePosixPath(self.path)

    @property
    def language(self) -> Language:
        return "node" if self.file.name in _NODE_FILES else "python"


Found = Iterator[tuple[Role, str, Iterable[Entry]]]


def may_matter(path: str) -> bool:
    """A requirements file can include any other text file."""
    return path.endswith((".txt", ".in", ".pip")) or posixpath.basename(path) in _READERS


def read_listings(paths: Iterable[str], read: Read) -> Iterator[Listing]:
    for path in paths:
        reader = _READERS.get(posixpath.basename(path))
        if not (reader or _REQUIREMENTS.fullmatch(path)) or "node_modules/" in path:
            continue
        content = read(path) or b""
        try:
            if reader:
                yield from _listings(path, reader(decode(content, path)))
            else:
                yield Listing(path, Role.FILE, "", frozenset(_requirements(path, read, set())))
        # Tables of the wrong shape raise the last three.
        except (InputError, ValueError, SyntaxError, AttributeError, KeyError, TypeError):
            yield from _listings(path, _foreign(content.decode("latin-1")))


def _listings(path: str, found: Found) -> list[Listing]:
    return [Listing(path, role, name, frozenset(entries)) for role, name, entries in found]


def _entry(text: str) -> Entry:
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        return Entry(text)
    requirement.name = canonicalize_name(requirement.name)
    # Packages of local files, such as `dep-1.0.tar.gz`, are valid names too.
    if text.endswith((".whl", ".tar.gz", ".zip")) and not requirement.url:
        return Entry(text)
    return Entry(str(requirement), requirement.name, requirement)


def _setting(key: str, value: object, package: str | None = None) -> Entry:
    return Entry(f"{key} {json.dumps(value, sort_keys=True, default=str)}", package)


def _requirements(path: str, read: Read, seen: set[str]) -> Iterator[Entry]:
    seen.add(path)
    text = "\n".join(decode(read(path) or b"", path).splitlines())
    for raw in re.sub(r"(?m)(^|[^\S\n])#.*", "", text).replace("\\\n", "").split("\n"):
        line = " ".join(re.sub(r"--hash[ =]\S+", "", raw).split())
        if included := _INCLUDE.match(line):
            other = posixpath.normpath(posixpath.join(posixpath.dirname(path), included[1]))
            if read(other) is None:
                yield Entry(line)
            elif other not in seen:
                yield from _requirements(other, read, seen)
        elif line:
            yield _entry(line)


def _pyproject(text: str) -> Found:
    content = tomllib.loads(text)
    project, tools = content.get("project", {}), content.get("tool", {})
    if "name" in project:
        yield Role.NAME, canonicalize_name(project["name"]), ()
    yield Role.MAIN, "", map(_entry, project.get("dependencies", ()))
    for name, lines in project.get("optional-dependencies", {}).items():
        yield Role.EXTRA, name, map(_entry, lines)
    groups = {canonicalize_name(k): v for k, v in content.get("dependency-groups", {}).items()}
    for name in groups:
        yield Role.GROUP, name, _group(groups, name, set())
    if "uv" in tools:
        settings = tools["uv"].items()
        yield Role.SETTINGS, "uv", (_setting(*s) for s in settings if _UV_SETTINGS.fullmatch(s[0]))
    if "poetry" in tools:
        yield from _poetry(tools["poetry"])


def _group(groups: Mapping[Any, Any], name: str, seen: set[str]) -> Iterator[Entry]:
    seen.add(name)
    for item in groups[name]:
        if isinstance(item, str):
            yield _entry(item)
        elif (included := canonicalize_name(item["include-group"])) not in seen:
            yield from _group(groups, included, seen)


def _poetry(tool: Mapping[str, Any]) -> Found:
    def entries(table: Mapping[str, object]) -> list[Entry]:
        return [_setting(k, v, canonicalize_name(k)) for k, v in table.items() if k != "python"]

    yield Role.SETTINGS, "poetry", [_setting("source", each) for each in tool.get("source", ())]
    yield (
        Role.MAIN,
        "poetry",
        entries(tool.get("dependencies", {}) | tool.get("dev-dependencies", {})),
    )
    for name, group in tool.get("group", {}).items():
        yield Role.GROUP, name, entries(group.get("dependencies", {}))
    for name, lines in tool.get("extras", {}).items():
        yield Role.EXTRA, name, map(_entry, lines)


def _python_lock(text: str) -> Found:
    entries = []
    for package in tomllib.loads(text).get("package", ()):
        name, source = canonicalize_name(package["name"]), package.get("source", {})
        # The project itself is listed too, and a release changes its version.
        if not source.keys() & {"editable", "virtual"}:
            entries.append(_setting(name, (package.get("version"), source), name))
    yield Role.LOCK, "", entries


def _package_json(text: str) -> Found:
    tables = json.loads(text).items()
    yield Role.MAIN, "", (_setting(k, v) for k, v in tables if v and _NODE_TABLES.fullmatch(k))


def _npm_lock(text: str) -> Found:
    content = json.loads(text)
    if "packages" in content:
        packages = {k: v for k, v in content["packages"].items() if "node_modules/" in k}
    else:
        packages = content.get("dependencies", {})
    yield Role.LOCK, "", (_setting(*package) for package in packages.items())


def _setup_py(text: str) -> Found:
    """It is a program, so this finds only what is called by a name such as `install_requires`."""
    values = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.keyword | ast.Assign):
            name = node.arg or "" if isinstance(node, ast.keyword) else ast.unparse(node.targets[0])
            if re.search(r"(?<!python_)require|^deps$|dependencies", name.lower()):
                values.append(Entry(ast.unparse(node.value)))
    yield Role.FOREIGN, "", values


def _setup_cfg(text: str) -> Found:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError from error
    lists = [parser.get("options", "install_requires", fallback="")]
    if parser.has_section("options.extras_require"):
        lists += parser["options.extras_require"].values()
    yield Role.FOREIGN, "", [_entry(line) for each in lists for line in each.splitlines() if line]


def _foreign(text: str) -> Found:
    yield Role.FOREIGN, "", [Entry("\n".join(text.splitlines()))]


_NODE_FILES: dict[str, Callable[[str], Found]] = {
    "package.json": _package_json,
    "package-lock.json": _npm_lock,
    "npm-shrinkwrap.json": _npm_lock,
    **dict.fromkeys(("yarn.lock", "pnpm-lock.yaml", "bun.lock"), _foreign),
}
_READERS: dict[str, Callable[[str], Found]] = {
    "pyproject.toml": _pyproject,
    "uv.lock": _python_lock,
    "poetry.lock": _python_lock,
    "setup.py": _setup_py,
    "setup.cfg": _setup_cfg,
    **dict.fromkeys(("Pipfile.lock", "pdm.lock", "pylock.toml", "pixi.lock"), _foreign),
    **dict.fromkeys(("environment.yml", "environment.yaml"), _foreign),
    **_NODE_FILES,
}
