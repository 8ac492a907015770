"""What a 64-bit little-endian ELF program holds: its functions, and the bytes that are loaded."""

import hashlib
import mmap
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

# The magic number, 64 bits, little-endian, and then the type: an executable or a shared object.
_START, _TYPES = b"\x7fELF\x02\x01", (b"\x02\x00", b"\x03\x00")
_SECTION_TABLE = struct.Struct("<40xQ10xHH")
_SECTION = struct.Struct("<4xIQQQQI")
_SYMBOL = struct.Struct("<IBxHQQ")
_SYMBOLS, _NOTE, _NO_BYTES, _DYNAMIC_SYMBOLS = 2, 7, 8, 11
_LOADED, _CODE, _FUNCTION = 2, 4, 2


class Function(NamedTuple):
    address: int
    size: int
    name: bytes


class _Section(NamedTuple):
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int


def is_program(path: Path) -> bool:
    """An executable or a shared library."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(18)
            return start.startswith(_START) and start[16:] in _TYPES
    return False


def functions(path: Path) -> list[Function]:
    """By address. A stripped program lists only those that it exports."""
    found = {}
    with suppress(struct.error, IndexError), _opened(path) as (image, sections):
        for table in (each for each in sections if each.kind in (_SYMBOLS, _DYNAMIC_SYMBOLS)):
            names = sections[table.link].offset
            entries = _SYMBOL.iter_unpack(image[table.offset : table.offset + table.size])
            for start, kind, section, address, size in entries:
                if kind & 15 == _FUNCTION and section:
                    name = image[names + start : image.find(b"\0", names + start)]
                    found[address] = Function(address, size, name)
    return sorted(found.values())


def loaded_digest(path: Path, tree: Path) -> bytes | None:
    """Equal for programs that differ only in debug data, build IDs and the path of their tree."""
    digest, loaded = hashlib.sha256(), False
    with _opened(path) as (image, sections):
        for each in sections:
            if each.flags & _LOADED and each.kind != _NOTE:
                end = each.offset + each.size
                content = b"" if each.kind == _NO_BYTES else image[each.offset : end]
                digest.update(repr((each.flags, each.address, each.size)).encode())
                digest.update(content.replace(bytes(tree), b"{root}"))
                loaded = True
    return digest.digest() if loaded else None


def loaded_data(path: Path) -> bytes:
    """All that is loaded but its code. Stripping leaves it as it is."""
    with _opened(path) as (image, sections):
        data = (each for each in sections if each.flags & (_LOADED | _CODE) == _LOADED)
        return b"\0".join(
            image[each.offset : each.offset + each.size] for each in data if each.kind != _NO_BYTES
        )


@contextmanager
def _opened(path: Path) -> Iterator[tuple[mmap.mmap, list[_Section]]]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
        try:
            start, size, count = _SECTION_TABLE.unpack_from(image)
            rows = [_SECTION.unpack_from(image, start + size * row) for row in range(count)]
        except (struct.error, OverflowError):
            # A project's test data may be a damaged program.
            rows = []
        yield image, [_Section(*row) for row in rows]
