"""What a recorded process uses from outside its tree: packages, files and the ends of sockets."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from weakref import WeakSet

from .loaded import is_standard, loaded_places, mapped_libraries

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LOOPBACK = ("127.", "::1", "localhost", "0.0.0.0", "::ffff:127.")


class Surroundings:
    def __init__(self, root: str) -> None:
        # A side's environment, and whatever else its build makes, may lie beside its tree.
        self._root, self._side = root, os.path.join(os.path.dirname(root[:-1]), "")
        self._opened: dict[str, str] = {}
        self._loaded: dict[str, str] = {}
        self._modules = 0
        self._bound: WeakSet[Any] = WeakSet()

    def places(self) -> dict[str, str]:
        """All that may be another file on the other side, by a name that is the same on both."""
        if self._modules != len(sys.modules):
            self._modules, self._loaded = len(sys.modules), loaded_places(self._root)
            for library in set(mapped_libraries()):
                self.note_file(library)
        return {**self._loaded, **self._opened}

    def may_differ(self, path: object) -> bool:
        if not isinstance(path, str) or path.endswith(".pyc") or is_standard(path):
            return False
        return "-packages" in path or (
            path.startswith(self._side) and not path.startswith(self._root)
        )

    def note_file(self, path: str) -> None:
        if self.may_differ(path) and os.path.isfile(path):
            name = path.rpartition(f"-packages{os.sep}")[2]
            self._opened[name.removeprefix(self._side)] = path

    def note_library(self) -> None:
        self._modules = 0

    def note_bound(self, socket: Any) -> None:
        # One of the bare C type cannot be held so, and then passes for another process's.
        with suppress(TypeError):
            self._bound.add(socket)

    def is_own_end(self, address: Any) -> bool:
        """Whether this process listens there. None is the end of a socket that is connected."""
        if address is None:
            return True
        is_port = isinstance(address, tuple)
        if is_port and address[0] not in ("", "::") and not str(address[0]).startswith(_LOOPBACK):
            return False
        for socket in list(self._bound):
            with suppress(OSError):
                own = socket.getsockname()
                if (own[1:2] == address[1:2]) if is_port else own == address:
                    return True
        return False
