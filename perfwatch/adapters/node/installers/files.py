"""The files that npm, pnpm, Yarn and Bun read."""

import hashlib
import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

import yaml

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

_TABLES = re.compile(r"\w*[dD]ependencies(Meta)?|overrides|resolutions|workspaces|pnpm|catalogs?")
_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall")
# Where patch-package, pnpm, Yarn and Bun keep the patches that they apply to installed packages.
_PATCH = re.compile(r"(.*?/)??(\.yarn/)?patches/.+\.(patch|diff)")
_PNPM_PACKAGE = re.compile(r"^  '?/?(@?[^@\s]+)@(\d[^:('\s]*)", re.MULTILINE)
_YARN_PACKAGE = re.compile(r'^"?(@?[^@\s"]+)@(.*):\n  version:? "?([^"\s]+)', re.MULTILINE)


def may_matter(path: str) -> bool:
    return posixpath.basename(path) in (*_READERS, "bun.lockb") or bool(_PATCH.fullmatch(path))


def read_listings(paths: Sequence[str], read: Read) -> Iterator[Listing]:
    for path in (each for each in paths if may_matter(each) and "node_modules/" not in each):
        if reader := _READERS.get(posixpath.basename(path)):
            yield from read_file(path, read, reader)
        elif not _PATCH.fullmatch(path):
            yield Listing(path, Role.LOCK, "bun", _digest(read(path)))
        elif read(str(_patched_folder(path) / "package.json")) is not None:
            yield Listing(path, Role.SETTINGS, "patch", _digest(read(path)))


def project_folder(listing: Listing) -> PurePosixPath:
    return _patched_folder(listing.path) if listing.name == "patch" else listing.folder


def _patched_folder(path: str) -> PurePosixPath:
    match = _PATCH.fullmatch(path)
    return PurePosixPath((match and match[1]) or "")


def _digest(content: bytes | None) -> frozenset[Dependency]:
    return frozenset([Dependency(hashlib.sha256(content or b"").hexdigest())])


def _package_json(text: str) -> Found:
    content = json.loads(text)
    scripts = content.get("scripts") or {}
    tables = {key: value for key, value in content.items() if _TABLES.fullmatch(key)}
    tables |= {name: scripts.get(name) for name in _INSTALL_SCRIPTS}
    yield Role.MAIN, "", (setting(key, value) for key, value in tables.items() if value)
    members = content.get("workspaces") or ()
    members = members.get("packages", ()) if isinstance(members, dict) else members
    yield Role.FACTS, MEMBERS, map(Dependency, members)
    if manager := content.get("packageManager"):
        yield Role.FACTS, re.sub(r"yarn@[2-9].*", "berry", manager).partition("@")[0], ()


def _pnpm_workspace(text: str) -> Found:
    content = yaml.safe_load(text) or {}
    yield Role.SETTINGS, "pnpm", (setting(*each) for each in content.items())
    yield Role.FACTS, MEMBERS, map(Dependency, content.get("packages") or ())


def _npm_lock(text: str) -> Found:
    content = json.loads(text)
    if "packages" in content:
        packages = {k: v for k, v in content["packages"].items() if "node_modules/" in k}
    else:
        packages = content.get("dependencies", {})
    entries = []
    for place, about in packages.items():
        name = about.get("name") or place.rpartition("node_modules/")[2]
        version = about.get("version", "")
        entries.append(setting(place, about, name, version if version[:1].isdigit() else ""))
    yield Role.LOCK, "npm", entries
    # Without the flag that made such a copy, `npm ci` finds the lock out of date.
    if any(re.fullmatch(r"file:.*(?<!gz|ar)", p.get("resolved", "")) for p in packages.values()):
        yield Role.FACTS, "install-links", ()


def _pnpm_lock(text: str) -> Found:
    """Read as lines, since a YAML parser needs seconds for a large one."""
    pins = [Dependency(f"{name} {v}", name, v) for name, v in _PNPM_PACKAGE.findall(text)]
    yield Role.LOCK, "pnpm", [whole(text), *pins]


def _yarn_lock(text: str) -> Found:
    found = _YARN_PACKAGE.findall(whole(text).text)
    pins = [Dependency(f"{n} {v}", n, v) for n, asked, v in found if "workspace:" not in asked]
    yield Role.LOCK, "berry" if "__metadata:" in text else "yarn", [whole(text), *pins]


def _bun_lock(text: str) -> Found:
    yield Role.LOCK, "bun", [whole(text)]


def _settings(text: str) -> Found:
    lines = (line.rstrip() for line in text.splitlines())
    kept = "\n".join(line for line in lines if line and not line.lstrip().startswith(("#", ";")))
    yield Role.SETTINGS, "", [Dependency(kept)] if kept else []


SETTINGS_FILES = (".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml")
_READERS: dict[str, Reader] = {
    "package.json": _package_json,
    "package-lock.json": _npm_lock,
    "npm-shrinkwrap.json": _npm_lock,
    "pnpm-lock.yaml": _pnpm_lock,
    "pnpm-workspace.yaml": _pnpm_workspace,
    "yarn.lock": _yarn_lock,
    "bun.lock": _bun_lock,
    **dict.fromkeys((*SETTINGS_FILES, ".pnpmfile.cjs", ".pnpmfile.mjs"), _settings),
}
