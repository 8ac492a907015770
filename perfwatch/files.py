"""Reading the text files that users hand in, and writing the ones they ask for."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from bs4.dammit import UnicodeDammit

from perfwatch.errors import InputError, PerfwatchError

MEGABYTE = 1_000_000
_NO_ROOM = re.compile("No space left|quota exceeded|unable to write (file|loose)", re.IGNORECASE)


def decode(data: bytes, source: str) -> str:
    """Text as editors, spreadsheets and PowerShell save it, without a byte-order mark."""
    # The library logs a complaint about an empty file, so it gets a line break to read.
    text = UnicodeDammit(data or b"\n", user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{source} is not text. Save it as UTF-8.")
    return text if data else ""


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(data) > limit:
        raise InputError(f"{path} is larger than the limit of {limit / MEGABYTE:g} MB.")
    return data


def read_text(path: Path, limit: int) -> str:
    return decode(read_bytes(path, limit), str(path))


def write_text(path: Path, text: str) -> None:
    """Write a whole file or leave the old one, so that a kill or a full disk cuts nothing off."""
    data = text.encode(errors="backslashreplace")
    try:
        if is_stream(path):
            path.write_bytes(data)
            return
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise PerfwatchError(f"Cannot write {path}: {error.strerror}.") from error


def full_disk(complaint: str = "") -> str | None:
    """The likely cause of a failure, if the temporary folder is full or `complaint` says so.

    A disk can refuse a file though it has room: it is out of inodes, a quota is used up, or the
    program has already removed the half that it wrote.
    """
    folder = tempfile.gettempdir()
    free, remedy = shutil.disk_usage(folder).free, "Free some, or set TMPDIR to another folder."
    if free < MEGABYTE:
        return f"No space left in {folder}. {remedy}"
    if _NO_ROOM.search(complaint):
        return f"The disk may lack room for the temporary files in {folder}. {remedy}"
    return None


def is_stream(path: Path) -> bool:
    """A device, a pipe, or a link to an open file such as /dev/stdout. It cannot be replaced."""
    if not path.exists():
        return False
    if not path.is_file():
        return True
    while path.is_symlink():
        if path.parent.resolve().parts[1:2] in (("dev",), ("proc",)):
            return True
        path = path.parent / path.readlink()
    return False
