"""Noticing whether this process meets anything that differs between the sides.

Nothing is traced for that. A changed function or line is compiled with one more statement, which
reports that it ran, and Python's audit events tell of files, processes and sockets. None of this
can be undone, so a process that has recorded must not be timed.
"""

from __future__ import annotations

import builtins
import mmap
import os
import posix
import signal
import sys

# Not through cProfile, whose imports a project's own profile.py would break.
from _lsprof import Profiler
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from time import process_time

from .children import Children
from .clock import perf_counter
from .django_start import settings_in_use
from .line_log import IMPORT, LineLog
from .loaded import digest, file_of, is_standard, loaded_files
from .meter import has_children
from .timing import LONG_CALL_S
from .watched import REPORT, Edited, Spy, by_identity, identity_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from types import CodeType
    from typing import Any

    from .watched import Identity

_STARTS_A_PROCESS = "start another process"
_UNSEEN = {
    **dict.fromkeys(("os.fork", "os.forkpty", "os.exec", "os.posix_spawn"), _STARTS_A_PROCESS),
    **dict.fromkeys(("os.system", "subprocess.Popen"), _STARTS_A_PROCESS),
    **dict.fromkeys(("socket.connect", "socket.sendto", "socket.sendmsg"), "use a socket"),
    "cpython.PyInterpreterState_New": "start another interpreter",
}
_FEWEST_CALLS = 3
# How much longer than planned the calls may go on, if they are slow or get little of a core.
_PATIENCE = 10
# Where a setup is slow, timing goes on for longer, and so gets to later calls.
_SHARE_OF_SETUP, _LONGEST_S = 0.25, 0.5
_SLOW_SETUP_S = 0.1
_NOTED_S = 0.1


class Recorder:
    """`watch` is made by `Difference.watch`. A forked child inherits what its parent has met."""

    def __init__(self, watch: Mapping[str, Any], runner: tuple[str, ...] = ()) -> None:
        """`runner` has the folders of a program such as pytest, whose searches do not count."""
        self._runner = runner
        self._root: str = watch["root"]
        self._repeat_s: float = watch["repeat_s"]
        self._modules: Mapping[str, str] = watch["modules"]
        self._files, self._folders = by_identity(watch["files"]), by_identity(watch["folders"])
        self._lone = by_identity(watch["lone"])
        functions, marks = watch["functions"], watch["marks"]
        self._edited = {
            identity: Edited(
                path, watch["files"][path], functions.get(path, {}), marks.get(path, {})
            )
            for path in {*functions, *marks}
            if (identity := identity_of(path))
        }
        self._selects, self.notes_lines, self.lines = watch["selects"], bool(marks), LineLog()
        # Shared by all forks. It is set once one of them has told what the import did.
        self._has_told = mmap.mmap(-1, 1)
        self._environment = dict(os.environ)
        self._import: dict[str, object] = {}
        # Each completes "The cases ...". A dict, since the first is the one that is shown.
        self._hits: dict[str, None] = {}
        self._ran: set[str] = set()
        self._marked: list[CodeType] = []
        self._watching = self._cut_short = False
        self._call_s, self._children = 0.0, Children()
        self._outside: int | None = None
        self._install()

    @property
    def reached(self) -> bool:
        """Once it is, only the lines that run are of interest."""
        return bool(self._hits) or not self._selects

    @property
    def hit(self) -> str | None:
        return next(iter(self._hits), None)

    @property
    def is_done(self) -> bool:
        return self.reached and not self.notes_lines

    def end_import(self) -> None:
        """Notes what it takes to make the same imports in another process."""
        files = {name: file_of(module) or "" for name, module in list(sys.modules.items())}
        own = ((name, file) for name, file in files.items() if file.startswith(self._root))
        self._import = {
            "lines": self.lines.take()[IMPORT][0],
            "modules": [(name, file[len(self._root) :]) for name, file in own],
            "path": list(map(str, sys.path)),
            "environment": dict(os.environ.items() - self._environment.items()),
            "django": settings_in_use(),
            "unset": list(self._environment.keys() - os.environ.keys()),
        }

    def note(self, hit: str) -> None:
        """What another process has met, in work whose outcome this one goes on to use."""
        self._hits.setdefault(hit)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Round all that is run for a case. Changed functions are noticed outside it too."""
        ended, outer, self._watching = self._children.ended(), self._watching, True
        try:
            yield
        finally:
            self._watching = outer
            # C code starts processes without an audit event.
            if self._children.ended() != ended or has_children():
                self._hits.setdefault(_STARTS_A_PROCESS)

    def next_case(self) -> None:
        """For a process that records cases in a row. What they load later depends on the row."""
        self._ran, self._cut_short, self._call_s = set(), False, 0.0
        self._outside = self._outside or self._loaded_from_outside()

    def call_once(self, call: Callable[[], object]) -> None:
        """Notes what it runs. If another recording runs something else, that depends on chance."""
        if self.reached:
            call()
            return
        profiler = Profiler(subcalls=False, builtins=False)

        def stop(*_: object) -> None:
            profiler.disable()
            self._cut_short = True

        # A profiler can triple the time of a call, so only the start of a long one is noted.
        usual, started_s = signal.signal(signal.SIGVTALRM, stop), process_time()
        signal.setitimer(signal.ITIMER_VIRTUAL, _NOTED_S)
        profiler.enable(subcalls=False, builtins=False)
        try:
            call()
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            profiler.disable()
            signal.signal(signal.SIGVTALRM, usual or signal.SIG_DFL)
            self._call_s = process_time() - started_s
            for code in (entry.code for entry in profiler.getstats()):
                if not isinstance(code, str) and code.co_filename.startswith(self._root):
                    self._ran.add(f"{code.co_filename[len(self._root) :]}:{code.co_name}")

    def call_again(
        self,
        call: Callable[[], object],
        renew: Callable[[], object] | None,
        setup_s: float = 0,
        warm_up_s: float = 0,
    ) -> None:
        """In the ways that timing may: on and on, and with `renew` before each call."""
        if self.reached or not self._repeat_s or self._call_s > LONG_CALL_S + _NOTED_S:
            return
        try:
            longer_s = min(_LONGEST_S, _SHARE_OF_SETUP * setup_s)
            self._repeat(call, _FEWEST_CALLS, warm_up_s + max(self._repeat_s, longer_s))
            if setup_s > _SLOW_SETUP_S:
                return
        except Exception:
            # It may have used up what its setup made.
            if renew is None:
                raise
        if renew:
            self._repeat(lambda: (renew(), call()), 1, self._repeat_s)

    def record(self) -> dict[str, object]:
        for name, label in self._modules.items():
            if not (file_of(sys.modules.get(name)) or self._root).startswith(self._root):
                self._hits.setdefault(f"import a copy of {label} from outside the tree")
        told, self._has_told[0] = self._has_told[0], 1
        return {
            "import": {} if told else self._import,
            "lines": self.lines.take(),
            "hit": self.hit,
            "ran": [digest([function]) for function in self._ran],
            "cut_short": self._cut_short,
            "outside": self._outside or self._loaded_from_outside(),
        }

    def _loaded_from_outside(self) -> int:
        return digest(path for path in loaded_files() if not path.startswith(self._root))

    def _repeat(self, call: Callable[[], object], fewest: int, seconds: float) -> None:
        enough, end = process_time() + seconds, perf_counter() + _PATIENCE * seconds
        batch = 1
        while not self._hits and (fewest > 0 or process_time() < enough) and perf_counter() < end:
            # In batches, or reading the clocks would leave fewer calls than timing makes.
            for _ in range(batch):
                call()
            fewest, batch = fewest - batch, batch + 1

    def _install(self) -> None:
        setattr(builtins, REPORT, self._hits.setdefault)
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
            # Another kind of loader may rewrite the code; the whole file then counts as changed.
            identity = identity_of(loader.path) if type(loader) is SourceFileLoader else None
            if identity not in self._edited:
                return usual(loader, fullname)
            code = self._edited[identity].marked(loader.path)
            self._marked += [code] if self._edited[identity].functions else []
            return code

        SourceFileLoader.get_code = get_code  # type: ignore[assignment]
        sys.addaudithook(self._audit)
        for name in ("stat", "lstat", "access") if self._lone else ():
            spy = Spy(getattr(os, name), self._looked_for)
            setattr(os, name, spy)
            setattr(posix, name, spy)
        for module in list(sys.modules.values()):
            self._notice("import", self._files, file_of(module) or "")

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "exec":
            if not any(arguments[0] is code for code in self._marked):
                self._notice("import", self._files, getattr(arguments[0], "co_filename", ""))
        elif not self._watching:
            return
        elif event == "open":
            verb = "import" if _is_importing() else "read"
            self._notice(verb, self._files, arguments[0])
        elif event in ("os.listdir", "os.scandir"):
            # The import system goes on to look for the one file that it wants.
            if not (_is_importing() or self._is_searching()):
                self._notice("list", self._folders, "." if arguments[0] is None else arguments[0])
        elif event in _UNSEEN and not self._children.only_asks(event):
            self._hits.setdefault(_UNSEEN[event])

    def _looked_for(self, path: Any, dir_fd: int | None) -> None:
        if self._watching and not self._is_searching():
            self._notice("look for", self._lone, path, dir_fd)

    def _is_searching(self) -> bool:
        """Whether the nearest caller outside the standard library is the runner."""
        frame = sys._getframe() if self._runner else None
        while frame and is_standard(frame.f_code.co_filename):
            frame = frame.f_back
        return frame is not None and frame.f_code.co_filename.startswith(self._runner)

    def _notice(
        self, verb: str, labels: Mapping[Identity | None, str], path: Any, dir_fd: int | None = None
    ) -> None:
        if label := labels and labels.get(identity_of(path, dir_fd)):
            self._hits.setdefault(f"{verb} {label}")


def _is_importing() -> bool:
    """Whether the event that the calling hook was told of comes from the import system."""
    caller = sys._getframe(1).f_back
    return caller is not None and caller.f_code.co_filename.startswith("<frozen importlib")
