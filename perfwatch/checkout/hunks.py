"""The change between two commits as hunks, any of which can be undone. No I/O."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

_SECTION = re.compile(rb"^diff --git ", re.MULTILINE)
_TEXT = re.compile(rb"^index (\w+)\.\.(\w+).*?^@@ [^\n]*\n(.*)", re.MULTILINE | re.DOTALL)
# Only "\n" ends a line for git. A line without it is followed by a remark that says so.
_LINE = re.compile(rb"([-+ ][^\n]*)(?:\n\\[^\n]*\n|(\n))")
_WORD = re.compile(rb"\w")
_REGULAR = "100"
GITLINK = "160000"


class TreeEntry(NamedTuple):
    """A file as a commit has it."""

    path: str
    mode: str
    blob: str

    @property
    def is_submodule(self) -> bool:
        return self.mode == GITLINK


@dataclass(frozen=True, eq=False)
class File:
    # None where that side lacks it.
    old: TreeEntry | None
    new: TreeEntry | None
    # All lines of both versions, each after a "-", "+" or " ". Empty if it is no text.
    lines: Sequence[bytes] = ()

    @property
    def path(self) -> str:
        return next(each.path for each in (self.new, self.old) if each)

    @property
    def is_edited_text(self) -> bool:
        sides = (self.old, self.new)
        return bool(self.lines) and all(each and each.mode.startswith(_REGULAR) for each in sides)

    def text(self, undone: Collection[range]) -> bytes:
        """The new version, with the old lines in these parts of `lines`."""
        old = {at for part in undone for at in part}
        return b"".join(
            line[1:]
            for at, line in enumerate(self.lines)
            if not line.startswith(b"+" if at in old else b"-")
        )


@dataclass(frozen=True, eq=False)
class Hunk:
    file: File
    # Its part of the file's lines. None for the whole file or, in edited text, its name and mode.
    part: range | None = None
    # Lines of the new version. For lines that were only removed, the one before the gap.
    start: int | None = None
    end: int | None = None

    @property
    def lines(self) -> Sequence[bytes]:
        if self.part is None:
            return () if self.file.is_edited_text else self.file.lines
        return self.file.lines[self.part.start : self.part.stop]


def read_hunks(listing: str, patch: bytes) -> list[Hunk]:
    """From git's `--raw -z` listing, and its patch with full hashes and whole files as context."""
    texts = {
        (match[1].decode(), match[2].decode()): list(map(b"".join, _LINE.findall(match[3])))
        for match in map(_TEXT.search, _SECTION.split(patch))
        if match
    }
    fields, hunks = iter(listing.split("\0")[:-1]), list[Hunk]()
    for about in fields:
        old_mode, new_mode, old_blob, new_blob, status = about[1:].split()
        old_path = next(fields)
        new_path = next(fields) if status.startswith("R") else old_path
        old = None if status == "A" else TreeEntry(old_path, old_mode, old_blob)
        new = None if status == "D" else TreeEntry(new_path, new_mode, new_blob)
        file = File(old, new, texts.get((old_blob, new_blob), ()))
        if not file.is_edited_text or (old_path, old_mode) != (new_path, new_mode):
            hunks.append(Hunk(file))
        hunks += _edits(file) if file.is_edited_text else ()
    return hunks


def _edits(file: File) -> Iterator[Hunk]:
    """Edits that only blank lines and brackets keep apart are one: git matches those by chance."""
    at = number = 0
    for is_gap, group in groupby(file.lines, _is_unchanged_code):
        lines = list(group)
        changed = [place for place, line in enumerate(lines) if not line.startswith(b" ")]
        if not is_gap and changed:
            first, last = changed[0], changed[-1] + 1
            before, size = number + first, _count_new(lines[first:last])
            start = max(1, before + bool(size))
            yield Hunk(file, range(at + first, at + last), start, max(start, before + size))
        at, number = at + len(lines), number + _count_new(lines)


def _is_unchanged_code(line: bytes) -> bool:
    return line.startswith(b" ") and bool(_WORD.search(line))


def _count_new(lines: Sequence[bytes]) -> int:
    return sum(not line.startswith(b"-") for line in lines)
