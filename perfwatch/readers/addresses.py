"""Names that hold a memory address, which differs in each process."""

import re
from dataclasses import replace

from perfwatch.readers.building import Found

# As Python prints an object, where Linux and Go put their heaps, and as Java prints an object.
# A constant that is mistaken for one is still matched, by its place among its like.
_ADDRESS = re.compile(
    r"(?<=[ _]at[ _])0x[0-9a-fA-F]{6,}|0x(?:0000)?[5-7af][0-9a-f]{11}(?![0-9a-f])"
    r"|0xc[0-9a-f]{9}(?![0-9a-f])|(?<=[\w;]@)(?=\d*[a-f]|\d{7})[0-9a-f]{6,8}(?![\w.])"
)


def without_addresses(found: Found) -> Found:
    """Each becomes `{address}`. Names that are then alike are numbered in the file's order."""
    names = [each.name for part in (found.series, found.absent, found.not_numbers) for each in part]
    stable = {
        name: found.unique(_ADDRESS.sub("{address}", name))
        for name in dict.fromkeys(names)
        if _ADDRESS.search(name)
    }
    if not stable:
        return found
    return replace(
        found,
        series=[replace(e, name=stable.get(e.name, e.name)) for e in found.series],
        absent=[replace(e, name=stable.get(e.name, e.name)) for e in found.absent],
        not_numbers=[replace(e, name=stable.get(e.name, e.name)) for e in found.not_numbers],
    )
