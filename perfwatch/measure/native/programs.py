"""The native programs that a build left in a tree, and whether their functions are aligned."""

import os
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from perfwatch.checkout.git import Git
from perfwatch.measure.native import elf
from perfwatch.measure.native.toolchain import ALIGNMENT
from perfwatch.measure.process.site import holds_tools


def built_programs(root: Path) -> Iterator[Path]:
    """Neither committed files, installed dependencies nor CMake's probes of the compiler."""
    committed = {root / name for name in Git(root)("ls-files", "-z").split("\0")}
    for parent, folders, names in os.walk(root):
        folders[:] = sorted(
            name
            for name in folders
            if name not in (".git", "CMakeFiles") and not holds_tools(Path(parent, name))
        )
        paths = (Path(parent, name) for name in sorted(names))
        yield from (path for path in paths if path not in committed and elf.is_program(path))


def is_aligned(program: Path) -> bool | None:
    """None if it has no symbols to tell by.

    Libraries that came compiled, such as Rust's standard one, may hold most of its functions and
    stay as they are. So it is enough that a function was moved to a boundary by more padding than
    compilers add of their own accord.
    """
    every = elf.functions(program)
    # Start-up code has no size or a reserved name, and C's library aligns some routines by hand.
    own = {
        each
        for each in every
        if each.size and (not each.name.startswith(b"_") or each.name.startswith((b"_Z", b"_R")))
    }
    if not own:
        return None
    on_boundary = {each for each in own if each.address % ALIGNMENT == 0}
    if len(on_boundary) >= 0.9 * len(own):
        return True
    # Go's linker aligns all or nothing, and Go's runtime too has routines aligned by hand.
    return not any(each.name == b"runtime.main" for each in own) and any(
        after in on_boundary
        and before.size
        and ALIGNMENT // 2 <= after.address - before.address - before.size < ALIGNMENT
        for before, after in pairwise(every)
    )
