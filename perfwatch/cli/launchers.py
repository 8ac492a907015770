"""Undoing what uvx and pre-commit do to start perfwatch."""

import os
from collections.abc import MutableMapping
from pathlib import Path


def leave_own_environment(prefix: Path, env: MutableMapping[str, str]) -> None:
    """They put perfwatch's environment first on PATH, where it would hide the project's Python."""
    in_uvs_cache = "UV" in env and any((up / "CACHEDIR.TAG").exists() for up in prefix.parents[:2])
    has_record = any(prefix.glob(".install_state_v*")) or (prefix / "uv-receipt.toml").exists()
    if not (in_uvs_cache or has_record):
        return
    entries = env.get("PATH", os.defpath).split(os.pathsep)
    own = os.path.realpath(prefix / "bin")
    env["PATH"] = os.pathsep.join(sorted(entries, key=lambda each: os.path.realpath(each) == own))
    if os.path.realpath(env.get("VIRTUAL_ENV", os.sep)) == os.path.realpath(prefix):
        del env["VIRTUAL_ENV"]
