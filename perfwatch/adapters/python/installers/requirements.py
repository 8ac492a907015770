"""Requirements, and the files that are lists of them."""

import hashlib
import posixpath
import re
from collections.abc import Iterator
from functools import cache

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name, canonicalize_version

from perfwatch.files import decode
from perfwatch.measure.dependencies.listings import Dependency, Found, Read, Role

ARCHIVES = (".whl", ".tar.gz", ".zip")
_INCLUDE = re.compile(r"""(?:-[rc]|--requirement|--constraint)[ =]*["']?([^"']+)""")


@cache
def parse(text: str) -> Requirement | None:
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        return None
    requirement.name = canonicalize_name(requirement.name)
    # Packages of local files, such as `dep-1.0.tar.gz`, are valid names too.
    return None if text.endswith(ARCHIVES) and not requirement.url else requirement


def dependency(text: str) -> Dependency:
    if not (requirement := parse(text)):
        return Dependency(text)
    pins = [each.version for each in requirement.specifier if each.operator == "=="]
    version = public(pins[0]) if pins and "*" not in pins[0] else ""
    return Dependency(str(requirement), requirement.name, version)


def public(version: str) -> str:
    """One spelling for all that `==` takes for equal, such as 2.1, 2.1.0 and 2.1.0+cpu."""
    return canonicalize_version(version.partition("+")[0])


def read_file(path: str, read: Read, text: str) -> Found:
    yield Role.FILE, "", list(read_lines(text, path, read, {path}))


def read_lines(text: str, path: str, read: Read, seen: set[str]) -> Iterator[Dependency]:
    text = re.sub(r"(?m)(^|[^\S\n])#.*", "", "\n".join(text.splitlines()))
    for raw in text.replace("\\\n", "").split("\n"):
        line = " ".join(re.sub(r"--hash[ =]\S+", "", raw).split())
        if included := _INCLUDE.match(line):
            other = posixpath.normpath(posixpath.join(posixpath.dirname(path), included[1]))
            if (content := read(other)) is None:
                yield Dependency(line)
            elif other not in seen:
                seen.add(other)
                yield from read_lines(decode(content, other), other, read, seen)
        elif line.endswith(ARCHIVES) and (archive := read(posixpath.normpath(line))):
            yield Dependency(f"{line} {hashlib.sha256(archive).hexdigest()}")
        elif line:
            yield dependency(line)
