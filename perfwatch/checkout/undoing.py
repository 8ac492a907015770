"""Undoing hunks in an index. No patch is applied, so none can fail to fit."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from perfwatch.checkout.git import Git
from perfwatch.checkout.hunks import File, Hunk, TreeEntry


def undo(git: Git, hunks: Sequence[Hunk], undone: Collection[int], scratch: Path) -> None:
    """The index must hold the new side of all `hunks`. `undone` are positions in them."""
    counts, by_file = Counter(hunk.file for hunk in hunks), defaultdict[File, list[Hunk]](list)
    for at in sorted(undone):
        by_file[hunks[at].file].append(hunks[at])
    entries = [
        file.old if len(own) == counts[file] else _in_part(git, file, own, scratch / "text")
        for file, own in by_file.items()
    ]
    git.for_paths(["update-index", "--force-remove"], [f.new.path for f in by_file if f.new])
    git.add_to_index([(each.mode, each.blob, each.path) for each in entries if each])


def _in_part(git: Git, file: File, undone: Sequence[Hunk], scratch: Path) -> TreeEntry:
    scratch.write_bytes(file.text([hunk.part for hunk in undone if hunk.part]))
    place = file.new if all(hunk.part for hunk in undone) else file.old
    assert place is not None
    return place._replace(blob=git("hash-object", "-w", "--no-filters", str(scratch)))
