"""conda's environment files and lock files."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import partial

import yaml
from packaging.utils import canonicalize_name

from perfwatch.adapters.python.installers import requirements
from perfwatch.measure.dependencies.listings import (
    Dependency,
    Found,
    Listing,
    Read,
    Reader,
    Role,
    read_file,
    setting,
)

# A lock has a list for each platform, and one named after the platform and this for pip.
PIP = "pip"
_LOCK = re.compile(r"(.*[-_./])?conda-lock([-_.][^/]*)?\.ya?ml")
_ENVIRONMENT = re.compile(r"(.*[-_./])?(environments?|envs?|conda)([-_./][^/]*)?\.ya?ml")
_EXPLICIT = re.compile(r"(.*[-_./])?(conda[^/]*\.lock|(linux|osx)-\w+[^/]*\.lock|spec-file\.txt)")
_SPEC = re.compile(r"(?:\S*::)?([\w.-]+)\s*(.*)")
_ARCHIVE = re.compile(r".*/([^/]+)/(.+)-([^-]+)-[^-]+\.(conda|tar\.bz2)(#.*)?")
# PyYAML's own parser needs seconds for a lock file. Every value stays text: 3.10 is not 3.1.
load = partial(yaml.load, Loader=getattr(yaml, "CBaseLoader", yaml.BaseLoader))


def may_matter(path: str) -> bool:
    return bool(_reader(path, lambda _: None))


def read_listings(paths: Sequence[str], read: Read) -> Iterator[Listing]:
    for path in paths:
        if reader := _reader(path, read):
            found = read_file(path, read, reader)
            # Many files that have such a name are not conda's.
            yield from (each for each in found if each.role is not Role.FOREIGN or _is_usual(path))


def spec(text: str) -> Dependency:
    match = _SPEC.fullmatch(text.strip())
    if match is None:
        return Dependency(text)
    wanted = "".join(match[2].split()) if match[2].startswith(tuple("=<>!~")) else match[2]
    pin = re.fullmatch(r"(==|=)?(\d[\w.]*?)(\.?\*)?([= ]\S+)?", wanted)
    # `==2.1` also takes 2.1.0, so every pin is held only to its start.
    version = f"{re.sub(r'(?<=.)([.]0)+$', '', pin[2])}.*" if pin else ""
    return Dependency(f"{text.strip()[: match.end(1)]} {wanted}", match[1].lower(), version)


def _is_usual(path: str) -> bool:
    return bool(re.fullmatch(r"(environment|conda-lock)\.ya?ml", posixpath.basename(path)))


def _reader(path: str, read: Read) -> Reader | None:
    if _LOCK.fullmatch(path):
        return _lock
    if _ENVIRONMENT.fullmatch(path) and not path.startswith(".github/workflows/"):
        return partial(_environment, path, read)
    return _explicit if _EXPLICIT.fullmatch(path) else None


def _environment(path: str, read: Read, text: str) -> Found:
    content = load(text)
    entries = [setting(key, content[key]) for key in ("channels", "variables") if key in content]
    for item in content["dependencies"]:
        if isinstance(item, str):
            entries.append(spec(item))
        else:
            entries += requirements.read_lines("\n".join(item[PIP]), path, read, set())
    yield Role.FILE, "", entries


def _lock(text: str) -> Found:
    lists: dict[str, list[Dependency]] = {}
    for package in load(text)["package"]:
        name, platform = package["name"], package["platform"]
        if package["manager"] == PIP:
            entry = Dependency(f"{name} @ {package['url']}", canonicalize_name(name))
            lists.setdefault(f"{platform} {PIP}", []).append(entry)
            continue
        checksum = package.get("hash", {}).get("md5")
        address = package["url"] + (f"#{checksum}" if checksum else "")
        lists.setdefault(platform, []).append(Dependency(address, name, package["version"]))
    for name, entries in lists.items():
        yield Role.LOCK, name, entries


def _explicit(text: str) -> Found:
    lines = [line.strip() for line in text.splitlines()]
    found = list(filter(None, map(_ARCHIVE.fullmatch, lines))) if "@EXPLICIT" in lines else []
    platform = next((each[1] for each in found if each[1] != "noarch"), "noarch")
    yield Role.LOCK, platform, [Dependency(each[0], each[2], each[3]) for each in found]
