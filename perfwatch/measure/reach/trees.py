"""The paths at which two built trees differ, whether git knows of them or not."""

import filecmp
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from perfwatch.measure.native import elf

_LARGEST_READ_WHOLE = 64 * 2**20


def differing_paths(old: Path, new: Path, below: str = "", without: str = "") -> Iterator[str]:
    """A folder that only one side has is listed, and so is all that it holds.

    What has the name `without` is left out, wherever it is.
    """
    before, after = _entries(old / below), _entries(new / below)
    for name in sorted(before.keys() | after.keys()):
        path, modes = os.path.join(below, name), (before.get(name, 0), after.get(name, 0))
        if name in (".git", without) or _is_derived(below, name):
            continue
        if name != "__pycache__" and not _alike(old, new, path, modes):
            yield path
        if any(map(stat.S_ISDIR, modes)):
            yield from differing_paths(old, new, path, without)


def differs(old: Path, new: Path, path: str) -> bool:
    modes = [
        os.lstat(each).st_mode if os.path.lexists(each) else 0 for each in (old / path, new / path)
    ]
    return not _alike(old, new, path, (modes[0], modes[1]))


def _is_derived(folder: str, name: str) -> bool:
    """Byte code, or an installer's digests of files, some of which hold the path of the tree."""
    is_byte_code = folder.endswith("__pycache__") and name.endswith(".pyc")
    return is_byte_code or (folder.endswith(".dist-info") and name == "RECORD")


def _entries(folder: Path) -> dict[str, int]:
    """The mode of each."""
    if folder.is_symlink() or not folder.is_dir():
        return {}
    with os.scandir(folder) as entries:
        return {each.name: each.stat(follow_symlinks=False).st_mode for each in entries}


def _alike(old: Path, new: Path, path: str, modes: tuple[int, int]) -> bool:
    """A build may write the path of its tree into what it makes, and that is no difference."""
    if modes[0] != modes[1]:
        return False
    if stat.S_ISLNK(modes[0]):
        return os.readlink(old / path).replace(str(old), str(new)) == os.readlink(new / path)
    try:
        return not stat.S_ISREG(modes[0]) or _same_content(old, new, path)
    except OSError:
        return False


def _same_content(old: Path, new: Path, path: str) -> bool:
    if filecmp.cmp(old / path, new / path, shallow=False):
        return True
    if elf.is_program(old / path) and elf.is_program(new / path):
        digests = [elf.loaded_digest(root / path, root) for root in (old, new)]
        return digests[0] is not None and digests[0] == digests[1]
    if max((root / path).stat().st_size for root in (old, new)) > _LARGEST_READ_WHOLE:
        return False
    return (old / path).read_bytes().replace(bytes(old), bytes(new)) == (new / path).read_bytes()
