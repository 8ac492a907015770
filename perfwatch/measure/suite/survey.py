"""A repository's own files, and the record of a suite that was found among them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePosixPath

from perfwatch.checkout.repository import Repository
from perfwatch.errors import InputError
from perfwatch.files import MEGABYTE, read_text
from perfwatch.measure.process.site import holds_others_code

ROOT = PurePosixPath()


@dataclass(frozen=True)
class Proposal:
    name: str
    # Such as "an asv suite in benchmarks".
    description: str
    # Its entry under `benchmarks`.
    settings: Mapping[str, str | list[str]]
    # Where its files are.
    places: Sequence[PurePosixPath] = ()
    # What it needs at the top level of the config.
    build: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    # What the user must do before a check, as a sentence.
    advice: str = ""
    # Set if it was not written to be timed: what to say where it is left out for one that was.
    if_left_out: str = ""
    can_grow: bool = False


class Survey:
    """What a side's tree would hold: tracked files, and new ones that git does not ignore."""

    def __init__(self, repository: Repository) -> None:
        self._root = root = repository.root
        self.git = repository.git
        # Why something that looks like a suite was left out.
        self.passed_over: list[str] = []
        listed = repository.git("ls-files", "-z", "--cached", "--others", "--exclude-standard")

        @cache
        def is_ours(folder: PurePosixPath) -> bool:
            if folder == ROOT:
                return True
            return not holds_others_code(root / folder) and is_ours(folder.parent)

        paths = sorted({PurePosixPath(name) for name in listed.split("\0") if name.isprintable()})
        self.paths = [path for path in paths if is_ours(path.parent) and (root / path).is_file()]

    def named(self, pattern: str) -> list[PurePosixPath]:
        return [path for path in self.paths if path.match(pattern)]

    def text(self, path: PurePosixPath | str) -> str:
        """Empty if the file is missing, huge or not text: none of these holds a suite."""
        try:
            return read_text(self._root / path, 2 * MEGABYTE)
        except InputError:
            return ""

    def holding(self, pattern: str, code: re.Pattern[str]) -> Iterator[PurePosixPath]:
        return (path for path in self.named(pattern) if code.search(self.text(path)))


def argument(path: PurePosixPath) -> str:
    """A path that no program takes for an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)
