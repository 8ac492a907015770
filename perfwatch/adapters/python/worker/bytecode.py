"""Caching bytecode without adding files to the user's environment."""

from __future__ import annotations

import os
import sys
from importlib.machinery import SourceFileLoader


def cache_apart(root: str) -> None:
    """Or every start would compile the project anew, and all that its installer left uncompiled.

    `sys.pycache_prefix` would also ignore what is compiled already, the standard library included.
    """
    # The folder that holds the trees of all sides, and is removed with them.
    workspace = os.path.dirname(os.path.dirname(root))
    read, write = SourceFileLoader.get_data, SourceFileLoader.set_data

    def apart(path: str) -> str:
        is_ours = not path.endswith(".pyc") or path.startswith(workspace + os.sep)
        return path if is_ours else f"{workspace}/bytecode{os.path.abspath(path)}"

    def get_data(loader: SourceFileLoader, path: str) -> bytes:
        own = apart(os.fspath(path))
        return read(loader, own if own != path and os.path.exists(own) else path)

    def set_data(loader: SourceFileLoader, path: str, data: bytes, *, _mode: int = 0o666) -> None:
        write(loader, apart(path), data, _mode=_mode)

    SourceFileLoader.get_data = get_data  # type: ignore[assignment]
    SourceFileLoader.set_data = set_data  # type: ignore[assignment]
    sys.dont_write_bytecode = False
