"""Reading the text files that users hand in, and writing the ones they ask for."""

import os
from pathlib import Path

from bs4.dammit import UnicodeDammit

from perfwatch.errors import InputError, PerfwatchError

MEGABYTE = 1_000_000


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
        # A link or a device, such as /dev/stdout, must be written through, not replaced.
        if path.is_symlink() or (path.exists() and not path.is_file()):
            path.write_bytes(data)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
        try:
            draft.write_bytes(data)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise PerfwatchError(f"Cannot write {path}: {error.strerror}.") from error
