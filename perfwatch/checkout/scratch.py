"""The folder that holds a check's trees. It has the same path in each check of a repository.

Compiler caches key on paths, so under a random name every check would compile its baseline again.
"""

import hashlib
import itertools
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


def short_digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@contextmanager
def scratch_folder(repository_root: Path) -> Iterator[Path]:
    with ExitStack() as stack:
        try:
            _lock(repository_root, stack)
        except (OSError, ImportError):
            # Another check of this repository is running, or the system has no such locks.
            folder = Path(tempfile.mkdtemp(prefix="perfwatch-"))
        else:
            folder = _first_free(repository_root)
        stack.callback(remove, folder)
        yield folder.resolve()


def _lock(folder: Path, stack: ExitStack) -> None:
    """The launcher removes the folder too, so its absence does not show that a check is over."""
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    stack.callback(os.close, descriptor)
    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _first_free(repository_root: Path) -> Path:
    """A folder that is there already may be anyone's, so it is neither used nor removed."""
    for attempt in itertools.count():
        name = f"perfwatch-{short_digest(str(repository_root), attempt)}"
        folder = Path(tempfile.gettempdir(), name)
        with suppress(FileExistsError):
            folder.mkdir(mode=0o700)
            break
    return folder


def remove(folder: Path) -> None:
    # Unlike `shutil.rmtree`, this also removes the read-only folders that Go's module cache has.
    with (
        suppress(OSError),
        tempfile.TemporaryDirectory(dir=folder.parent, ignore_cleanup_errors=True) as waste,
    ):
        folder.rename(Path(waste, folder.name))
