"""An append-only set of records. No file is ever written twice, so two sets merge by union."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from perfwatch.errors import InputError
from perfwatch.files import MEGABYTE, read_bytes, write_text
from perfwatch.history.records import Damaged, Stored, dump_record, parse_record

FOLDER = "records"
MAX_RECORD_BYTES = 500 * MEGABYTE
_NAME = re.compile(rf"{FOLDER}/\d+/(\d{{1,12}})-([a-z]+)-[0-9a-f]+\.json")


def is_record(path: str) -> bool:
    return _NAME.fullmatch(path) is not None


class RecordFile(NamedTuple):
    """A record's file. Entries sort into the order in which they were written.

    `number` is one more than the highest that its writer saw, so a wrong clock reorders nothing.
    """

    number: int
    kind: str
    path: str


class Store(ABC):
    def __init__(self, place: str) -> None:
        self.place = place
        self.notices: list[str] = []
        self.damaged: set[RecordFile] = set()

    def entries(self) -> list[RecordFile]:
        entries = []
        for path in self._paths():
            if match := _NAME.fullmatch(path):
                entries.append(RecordFile(int(match[1]), match[2], path))
            elif path.endswith(".json"):
                self.note(f"{path} in {self.place} is not named like a record and was left out.")
        return sorted(entries)

    def load(self, entries: Sequence[RecordFile]) -> Iterator[tuple[RecordFile, Stored]]:
        """One at a time, so that a long history is never in memory. Damaged ones are noted."""
        contents = self._read([entry.path for entry in entries])
        for entry, data in zip(entries, contents, strict=True):
            name = f"{entry.path} in {self.place}"
            try:
                if data is None:
                    raise Damaged("it cannot be read, or is too large")
                yield entry, parse_record(data, name)
            except Damaged as error:
                self.damaged.add(entry)
                self.note(f"The record {name} is damaged and was left out ({error}).")

    def append(self, *records: Stored) -> None:
        first = max((entry.number for entry in self.entries()), default=0) + 1
        files = {}
        for number, record in enumerate(records, first):
            text = dump_record(record)
            if len(text) > MAX_RECORD_BYTES:
                limit = MAX_RECORD_BYTES / MEGABYTE
                raise InputError(f"A record may take {limit:g} MB. Store fewer values at a time.")
            digest = hashlib.sha256(text.encode()).hexdigest()[:16]
            files[f"{FOLDER}/{number // 1000:03}/{number:06}-{record.kind}-{digest}.json"] = text
        self._write(files)

    def note(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)

    @abstractmethod
    def _paths(self) -> list[str]: ...

    @abstractmethod
    def _read(self, paths: Sequence[str]) -> Iterator[bytes | None]: ...

    @abstractmethod
    def _write(self, files: Mapping[str, str]) -> None:
        """Each file appears whole or not at all."""


class FolderStore(Store):
    def __init__(self, root: Path) -> None:
        super().__init__(str(root))
        self._root = root

    def _paths(self) -> list[str]:
        found = (self._root / FOLDER).rglob("[!.]*.json")
        return [path.relative_to(self._root).as_posix() for path in found]

    def _read(self, paths: Sequence[str]) -> Iterator[bytes | None]:
        for path in paths:
            try:
                yield read_bytes(self._root / path, MAX_RECORD_BYTES)
            except InputError:
                yield None

    def _write(self, files: Mapping[str, str]) -> None:
        for path, text in files.items():
            write_text(self._root / path, text)
