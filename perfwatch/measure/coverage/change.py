"""The files of code in a change, and their changed lines. No I/O."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import PurePosixPath

from perfwatch.checkout.hunks import File, Hunk
from perfwatch.model.coverage import EditedBlock, FileChange

_SOURCE = re.compile(
    r"\.(py|pyx|pxd|pxi|go|rs|[cm]?[jt]sx?|vue|svelte|java|kt|scala|groovy|clj|cs|fs|swift|mm?|zig"
    r"|[ch](c|h|pp|xx)?|inl|cuh?|[sS]|asm|f(90|95)?|rb|php|pl|lua|jl|[rR]|exs?|erl|hs|ml|dart|nim"
    r"|(ba|z)?sh|sql)(?<!\.d\.ts)$"
)
_NO_PRODUCT = re.compile(
    r"(^|/)(\.[^/]+|docs?|examples?|tests?|__tests__|testdata|bench|benches|benchmarks?|jmh)/"
    r"|(^|/)(conftest|noxfile|tests?|bench|benchmarks?|(test|bench|benchmark)[_-][^/]*)\.\w+$"
    r"|[._-](test|spec|bench|benchmark)\.\w+$"
)
# Such as com/example, which says nothing of what the file is for.
_JVM_PACKAGE = re.compile(r"(?<=src/main/).*/(?=[^/]+\.(java|kt|scala|groovy)$)")
_GENERATED = re.compile(rb"@generated|DO NOT EDIT|(?i:(auto(matically)?[- ]?|code )generated\b)")
_HEADER_BYTES = 500
_EXECUTABLE = "100755"


def is_product(path: str) -> bool:
    """By its name, it is no test, benchmark, document or tool."""
    return not _NO_PRODUCT.search(_JVM_PACKAGE.sub("", path))


def code_changes(hunks: Iterable[Hunk], shared: Sequence[PurePosixPath]) -> Iterator[FileChange]:
    """`shared` are the paths that are the same on both sides. A move alone changes no code."""
    for file in dict.fromkeys(hunk.file for hunk in hunks):
        is_moved = file.old and file.new and file.old.blob == file.new.blob
        is_shared = any(map(PurePosixPath(file.path).is_relative_to, shared))
        if _is_code(file) and not (is_moved or is_shared):
            old, new = file.text([range(len(file.lines))]), file.text([])
            yield FileChange(
                file.old.path if file.old else None,
                file.new.path if file.new else None,
                old,
                new,
                list(_blocks(file.lines)),
                is_generated=bool(_GENERATED.search((new or old)[:_HEADER_BYTES])),
                is_product=is_product(file.path),
            )


def _is_code(file: File) -> bool:
    is_script = file.new and file.new.mode == _EXECUTABLE and not PurePosixPath(file.path).suffix
    return bool(is_script or _SOURCE.search(file.path))


def _blocks(lines: Sequence[bytes]) -> Iterator[EditedBlock]:
    old = new = 1
    for is_kept, group in groupby(lines, lambda line: line.startswith(b" ")):
        signs = [line[:1] for line in group]
        before, after = (len(signs) - signs.count(sign) for sign in (b"+", b"-"))
        if not is_kept:
            yield EditedBlock(range(old, old + before), range(new, new + after))
        old, new = old + before, new + after
