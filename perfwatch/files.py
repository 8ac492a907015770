"""Reading the text files that users hand in, and writing the ones they ask for."""

import os
from pathlib import Path

from charset_normalizer import from_bytes

from perfwatch.errors import InputError, PerfwatchError

MEGABYTE = 1_000_000


def decode(data: bytes, source: str) -> str:
    """Text as editors, spreadsheets and PowerShell save it, without a byte-order mark."""
    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if match is None:
        raise InputError(f"{source} is not text. Save it as UTF-8.")
    return str(match)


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
