"""What a commit's dependency files ask for, without their comments, order and layout."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

import yaml

from perfwatch.errors import InputError
from perfwatch.files import decode

# A file's content by its path from the repository's root, or None if there is no such file.
Read = Callable[[str], bytes | None]


class Role(Enum):
    MAIN = auto()  # The project's own dependencies.
    EXTRA = auto()
    GROUP = auto()
    FILE = auto()  # A list that is a file of its own, such as requirements.txt.
    LOCK = auto()
    SETTINGS = auto()  # They steer the installer, and add no package.
    ENTRY_POINTS = auto()  # What an installer records of the project itself.
    FACTS = auto()  # They help to choose what to install. A change to them is none of dependencies.
    FOREIGN = auto()  # For an installer that perfwatch does not know, or unreadable.


@dataclass(frozen=True, order=True)
class Dependency:
    text: str
    package: str = ""
    # If it is pinned: the version, or its start and `.*`.
    version: str = ""

    def is_pinned_to(self, version: str) -> bool:
        if self.version.endswith(".*"):
            return f"{version}.".startswith(self.version[:-1])
        return version == self.version


@dataclass(frozen=True)
class Listing:
    """One list of dependencies. A file may hold several."""

    path: str
    role: Role
    # Of an extra or a group; for settings, of their tool.
    name: str
    entries: frozenset[Dependency]

    @property
    def file(self) -> PurePosixPath:
        return PurePosixPath(self.path)

    @property
    def folder(self) -> PurePosixPath:
        return self.file.parent

    @property
    def place(self) -> tuple[str, Role, str]:
        """The same for the two sides' versions of a list."""
        return self.path, self.role, self.name

    @property
    def packages(self) -> set[str]:
        return {entry.package for entry in self.entries if entry.package}


Found = Iterator[tuple[Role, str, Iterable[Dependency]]]
Reader = Callable[[str], Found]
# The name of the facts that give the folders of a workspace, as patterns.
MEMBERS = "members"


def read_file(path: str, read: Read, reader: Reader) -> list[Listing]:
    content = read(path) or b""
    try:
        found = reader(decode(content, path))
        return [Listing(path, role, name, frozenset(entries)) for role, name, entries in found]
    # Tables of the wrong shape raise the last three.
    except (
        InputError,
        ValueError,
        SyntaxError,
        yaml.YAMLError,
        AttributeError,
        KeyError,
        TypeError,
    ):
        return [Listing(path, Role.FOREIGN, "", frozenset([whole(content.decode("latin-1"))]))]


def setting(key: str, value: object, package: str = "", version: str = "") -> Dependency:
    return Dependency(f"{key} {json.dumps(value, sort_keys=True, default=str)}", package, version)


def whole(text: str) -> Dependency:
    return Dependency("\n".join(text.splitlines()))


def workspace_of(folder: PurePosixPath, listings: Iterable[Listing]) -> PurePosixPath:
    """The root of the workspace that has this folder as a member, or else the folder."""
    for each in sorted(listings, key=lambda listing: listing.path):
        if (each.role, each.name) == (Role.FACTS, MEMBERS) and each.folder in folder.parents:
            inside = str(folder.relative_to(each.folder))
            matching = [
                entry.text
                for entry in each.entries
                if fnmatchcase(inside, str(PurePosixPath(entry.text.removeprefix("!"))))
            ]
            if matching and not any(text.startswith("!") for text in matching):
                return each.folder
    return folder
