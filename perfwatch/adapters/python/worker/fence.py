"""Keeping code that runs without its suite's safeguards away from all that is the user's.

It stops accidents, and is no defence against code that means harm. Python's audit events tell of
what Python does, on any system. Linux's Landlock stops C code too.
"""

from __future__ import annotations

import os
import sys

from .children import Children

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

# Each with how many of its first arguments are paths that it may change.
_CHANGES = {
    **dict.fromkeys(("open", "os.remove", "os.truncate", "os.mkdir", "os.rmdir"), 1),
    **dict.fromkeys(("os.chmod", "os.chown", "os.utime", "shutil.rmtree", "sqlite3.connect"), 1),
    **dict.fromkeys(("os.rename", "os.link", "os.symlink"), 2),
}
_STARTS = {"os.exec", "os.posix_spawn", "os.system", "subprocess.Popen"}
_SENDS = {"socket.connect", "socket.sendto", "socket.sendmsg"}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1
_PR_SET_NO_NEW_PRIVS = 38
# Writing, removing and making files; from version 2 on moving them, and from 3 on truncating.
_FILE_RIGHTS, _REFER, _TRUNCATE = 0b1_1111_1111_0010, 1 << 13, 1 << 14
# From version 4 on.
_CONNECT_TCP = 1 << 1


class Fence:
    """It cannot be taken down, so it also holds for what runs at exit."""

    def __init__(self, folders: Sequence[str]) -> None:
        """Files may be changed in `folders` alone."""
        self._folders = tuple(os.path.realpath(each) + os.sep for each in (*folders, "/dev"))
        self._children = Children()
        # A profiler has to be started first.
        self.is_closed = False
        self.refusals = 0
        sys.addaudithook(self._audit)
        if sys.platform == "linux":
            _landlock(self._folders)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self.is_closed or (event == "open" and not arguments[2] & _WRITING):
            return
        if event in _CHANGES:
            is_refused = not all(map(self._is_inside, arguments[: _CHANGES[event]]))
        else:
            is_refused = event in _SENDS or (
                event in _STARTS and not self._children.only_asks(event)
            )
        if is_refused:
            self.refusals += 1
            raise PermissionError(f"perfwatch keeps an import from reaching outside: {event}")

    def _is_inside(self, path: Any) -> bool:
        if isinstance(path, int):
            return True
        # SQLite takes addresses too.
        real = os.path.realpath(os.fsdecode(path).removeprefix("file:"))
        return (real + os.sep).startswith(self._folders)


def _landlock(folders: Sequence[str]) -> None:
    try:
        import ctypes
        from struct import pack
    except ImportError:
        return
    library = ctypes.CDLL(None)

    def call(function: Any, *arguments: int | bytes) -> int:
        return int(function(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)))

    version = call(library.syscall, _CREATE_RULESET, 0, 0, _ASK_VERSION)
    if version < 1:
        return
    rights = _FILE_RIGHTS | _REFER * (version >= 2) | _TRUNCATE * (version >= 3)
    handled = pack("=QQ", rights, _CONNECT_TCP * (version >= 4))
    rules = call(library.syscall, _CREATE_RULESET, handled, len(handled), 0)
    for folder in folders:
        descriptor = os.open(folder, os.O_PATH)
        call(library.syscall, _ADD_RULE, rules, _PATH_BENEATH, pack("=Qi", rights, descriptor), 0)
        os.close(descriptor)
    call(library.prctl, _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call(library.syscall, _RESTRICT_SELF, rules, 0)
    os.close(rules)
