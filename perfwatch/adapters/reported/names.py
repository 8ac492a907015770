"""Taking out of a benchmark's name what differs between the sides, and from call to call."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote


def stable_name(name: str, root: Path, output: Path, seed: int | None) -> str:
    """As in the commands that hyperfine times, or a pytest id that holds a data file's path."""
    for path, placeholder in ((root, "{root}"), (output, "{output}"), (output.parent, "{tmp}")):
        for spelling in _spellings(str(path)):
            name = name.replace(spelling, placeholder)
    # Under any other spelling, the folder above the tree is still all that tells the sides apart.
    name = name.replace(root.parent.name, "{side}")
    return name if seed is None else re.sub(rf"(?<!\d){seed}(?!\d)", "{seed}", name)


def _spellings(path: str) -> Iterator[str]:
    """As it is, and as pytest, a URL and Go write it."""
    yield path
    yield path.encode("unicode_escape").decode()
    yield quote(path, errors="surrogateescape")
    yield re.sub(r"\s", "_", path)
