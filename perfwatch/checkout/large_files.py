"""Git LFS: a side gets the content of the files that the user's checkout has the content of.

Left to itself, git would download every object for both sides, even where the checkout was made
without them on purpose.
"""

from pathlib import Path

from perfwatch.checkout.git import Git

_POINTER_START = b"version https://git-lfs.github.com/spec/"


def without_downloads(git: Git) -> Git:
    return git.using(GIT_LFS_SKIP_SMUDGE="1")


def fill_in(git: Git, tree: Path, checkout: Path) -> set[str]:
    """Replace the tree's pointers by content. Returns the paths that stay pointers."""
    listed = git.using(GIT_LITERAL_PATHSPECS="0").listing("ls-files", "-z", ":(attr:filter=lfs)")
    paths = [path for path in listed if _is_pointer(tree / path)]
    known = {path: _is_pointer(checkout / path) for path in paths if (checkout / path).is_file()}
    # A file that only this side has goes the way of the others.
    usual = any(known.values())
    pointers = {path for path in paths if known.get(path, usual)}
    wanted = [path for path in paths if path not in pointers]
    for path in wanted:
        (tree / path).unlink()
    git.using(GIT_LFS_SKIP_SMUDGE="0").for_paths(["checkout-index", "--index"], wanted)
    return pointers


def _is_pointer(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_POINTER_START)) == _POINTER_START
