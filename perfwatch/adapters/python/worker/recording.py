"""Noticing whether this process meets anything that differs between the sides.

Nothing is traced for that. A changed function or line is compiled with one more statement, which
reports that it ran. A changed name is wired, and Python's audit events tell of files, processes and
sockets. None of this can be undone, so a process that has recorded must not be timed.
"""

from __future__ import annotations

import builtins
import mmap
import os
import posix
import sys
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from time import process_time

from .children import STARTS_A_PROCESS, Children, on_new_interpreter
from .clock import perf_counter
from .django_start import settings_in_use
from .line_log import IMPORT, LineLog
from .loaded import file_of
from .meter import has_children
from .surroundings import Surroundings
from .timing import LONG_CALL_S
from .uses import Uses
from .watched import REPORT, Edited, Spy, by_identity, identity_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from types import CodeType
    from typing import Any

    from .watched import Identity

_STARTS_AN_INTERPRETER = "start another interpreter"
# Unlike a fork, these have none of the project's code until they open a file.
_NEW_PROGRAMS = ("os.posix_spawn", "os.system", "subprocess.Popen")
_UNSEEN = {
    **dict.fromkeys(("os.fork", "os.forkpty", "os.exec", *_NEW_PROGRAMS), STARTS_A_PROCESS),
    "cpython.PyInterpreterState_New": _STARTS_AN_INTERPRETER,
}
_SENDING = ("socket.connect", "socket.sendto", "socket.sendmsg")
_FEWEST_CALLS = 3
# How much longer than planned the calls may go on, if they are slow or get little of a core.
_PATIENCE = 10
# Where a setup is slow, timing goes on for longer, and so gets to later calls.
_SHARE_OF_SETUP, _LONGEST_S = 0.25, 0.5
_SLOW_SETUP_S = 0.1


class Recorder:
    """`watch` is made by `Difference.watch`. A forked child inherits what its parent has met."""

    def __init__(self, watch: Mapping[str, Any], runner: tuple[str, ...] = ()) -> None:
        """`runner` has the folders of a program such as pytest, whose searches do not count."""
        self._root: str = watch["root"]
        # Without that, opening a changed file is all that another program could do to meet it.
        self._minds_processes: bool = watch["minds_processes"]
        self._unseen = _UNSEEN if self._minds_processes else ()
        # Byte code that is cached elsewhere would spare a program the files that are watched.
        self._allowed = (
            _NEW_PROGRAMS if watch["follows_programs"] and not sys.pycache_prefix else ()
        )
        self._programs_started = 0
        self._repeat_s: float = watch["repeat_s"]
        self._modules: Mapping[str, str] = watch["modules"]
        self._files, self._folders = by_identity(watch["files"]), by_identity(watch["folders"])
        self._lone = by_identity(watch["lone"])
        self._not_for_runner = by_identity(watch["not_for_runner"])
        python = watch["python"]
        self._edited = by_identity({path: Edited(each) for path, each in python.items()})
        self._selects, self.lines = watch["selects"], LineLog(watch["statements"])
        self.notes_lines = any(each["marks"] for each in python.values())
        # Shared by all forks. It is set once one of them has told what the import did.
        self._has_told = mmap.mmap(-1, 1)
        self._environment = dict(os.environ)
        self._import: dict[str, object] = {}
        # Each completes "The cases ...". A dict, since the first is the one that is shown.
        self._hits: dict[str, None] = {}
        self._import_hits: dict[str, None] = {}
        self._uses = Uses(python, runner, self._hits.setdefault)
        self._surroundings = Surroundings(self._root)
        # The code that was compiled here, and whether importing it meets the change.
        self._marked: list[tuple[CodeType, bool]] = []
        self._watching = self._has_met = self._has_other_loader = False
        self._call_s, self._children = 0.0, Children()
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

    @property
    def is_stale(self) -> bool:
        """An earlier case met the change, so this one may have found the outcome in a cache."""
        return self._has_met and not self.reached

    def end_import(self) -> None:
        """Notes what it takes to make the same imports in another process."""
        self._import_hits, self._uses.is_collecting = dict(self._hits), False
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
        programs = self._programs_started
        try:
            yield
        finally:
            self._watching = outer
            # C code starts processes without an audit event.
            is_unexplained = self._children.ended() != ended and programs == self._programs_started
            if self._minds_processes and (is_unexplained or has_children()):
                self._hits.setdefault(STARTS_A_PROCESS)

    def next_case(self) -> None:
        """For a process that records cases in a row."""
        self._has_met |= bool(self._hits)
        self._hits.clear()
        self._hits.update(self._import_hits)

    def call_once(self, call: Callable[[], object]) -> None:
        started_s = process_time()
        try:
            call()
        finally:
            self._call_s = process_time() - started_s

    def call_again(
        self,
        call: Callable[[], object],
        renew: Callable[[], object] | None,
        setup_s: float = 0,
        warm_up_s: float = 0,
    ) -> None:
        """In the ways that timing may: on and on, and with `renew` before each call."""
        if self.reached or not self._repeat_s or self._call_s > LONG_CALL_S:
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
            "hits": list(self._hits),
            "is_stale": self.is_stale,
            # Changed lines may have run without a word.
            "is_blind": self._has_other_loader
            or not self._hits.keys().isdisjoint(_UNSEEN.values()),
            "places": {} if self.reached else self._surroundings.places(),
        }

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
            if identity is None or identity not in self._edited:
                return usual(loader, fullname)
            edited = self._edited[identity]
            code = edited.marked(loader.path)
            # Without one, as under `runpy`, its names go to whoever asked for its code.
            module = sys._getframe(1).f_locals.get("module")
            if is_imported := isinstance(module, type(sys)):
                self._uses.loading(module, loader.path, edited.watch)
            self._marked.append((code, edited.watch["is_whole"] or not is_imported))
            return code

        SourceFileLoader.get_code = get_code  # type: ignore[assignment]
        os.register_at_fork(after_in_child=self._forked)
        sys.addaudithook(self._audit)
        for name in ("stat", "lstat", "access") if self._lone else ():
            spy = Spy(getattr(os, name), self._looked_for)
            setattr(os, name, spy)
            setattr(posix, name, spy)
        on_new_interpreter(lambda: self._hits.setdefault(_STARTS_AN_INTERPRETER))
        for module in list(sys.modules.values()):
            self._loaded_unmarked(file_of(module) or "")

    def _forked(self) -> None:
        if self._watching:
            self.lines.pass_to_parent()

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "object.__getattr__":
            self._uses.looked_into(arguments[0])
        elif event == "exec":
            self._executing(arguments[0])
        elif event == "socket.bind":
            self._surroundings.note_bound(arguments[0])
        elif not self._watching:
            return
        elif event == "open":
            self._opening(arguments[0], is_import=_is_importing())
        elif event in ("os.listdir", "os.scandir"):
            # The import system goes on to look for the one file that it wants.
            if self._folders and not (_is_importing() or self._uses.is_by_runner()):
                self._notice("list", self._folders, "." if arguments[0] is None else arguments[0])
        elif event == "ctypes.dlopen":
            self._surroundings.note_library()
        elif event in _SENDING and not self._surroundings.is_own_end(arguments[1]):
            self._hits.setdefault("use a socket")
        elif event in self._allowed:
            self._programs_started += 1
        elif event in self._unseen and not self._children.only_asks(event):
            self._hits.setdefault(_UNSEEN[event])

    def _executing(self, code: Any) -> None:
        file = getattr(code, "co_filename", "")
        is_whole = next((is_whole for each, is_whole in self._marked if each is code), None)
        if is_whole:
            self._hits.setdefault(f"import {self._edited[identity_of(file)].watch['label']}")
        elif file.startswith("<") and not file.startswith("<frozen"):
            self._uses.evaluating(code)
        elif is_whole is None:
            self._loaded_unmarked(file)

    def _loaded_unmarked(self, file: str) -> None:
        self._notice("import", self._files, file)
        if edited := self._edited and self._edited.get(identity_of(file)):
            self._hits.setdefault(f"import {edited.watch['label']}")
            self._has_other_loader = True

    def _opening(self, path: Any, *, is_import: bool) -> None:
        path = os.fspath(path) if isinstance(path, os.PathLike) else path
        identity = identity_of(path) if self._files else None
        if identity in self._files:
            if identity not in self._not_for_runner or not self._uses.is_by_runner():
                self._hits.setdefault(
                    f"{'import' if is_import else 'read'} {self._files[identity]}"
                )
        elif self._surroundings.may_differ(path) and not (is_import or self._uses.is_by_runner()):
            self._surroundings.note_file(path)

    def _looked_for(self, path: Any, dir_fd: int | None) -> None:
        label = self._watching and self._lone.get(identity_of(path, dir_fd))
        if label and not (self._uses.is_by_runner() or self._uses.is_foreseen()):
            self._hits.setdefault(f"look for {label}")

    def _notice(self, verb: str, labels: Mapping[Identity | None, str], path: Any) -> None:
        if label := labels and labels.get(identity_of(path)):
            self._hits.setdefault(f"{verb} {label}")


def _is_importing() -> bool:
    """Whether the event that the calling hook was told of comes from the import system."""
    caller = sys._getframe(1).f_back
    return caller is not None and caller.f_code.co_filename.startswith("<frozen importlib")
