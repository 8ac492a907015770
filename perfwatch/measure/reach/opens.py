"""Whether any process opens one of some files. It sees C code too, but only on Linux."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

if sys.platform == "linux":
    from inotify_simple import INotify, flags


@contextmanager
def noticing_opens(root: Path, paths: Sequence[str]) -> Iterator[Callable[[], str | None]]:
    """Gives a function that names a file that may have been opened since, if there is one."""
    with ExitStack() as stack:
        watched: dict[int, str] = {}
        if paths and sys.platform == "linux":
            with suppress(OSError):  # A user may have only so many.
                notifier = stack.enter_context(INotify())
                watched = {notifier.add_watch(root / path, flags.OPEN): path for path in paths}

        def first_opened() -> str | None:
            if not watched:
                return next(iter(paths), None)
            for event in notifier.read(timeout=0):
                return watched.get(event.wd, paths[0])
            # Some file systems take a watch and never report.
            (root / paths[0]).open("rb").close()
            return None if notifier.read(timeout=0) else paths[0]

        yield first_opened
