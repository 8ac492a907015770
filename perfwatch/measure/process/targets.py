"""The inherited variables that tell an installer or a compiler where to write.

Any command may call any of these tools, whatever the language of its benchmark.
"""

import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

# Without one, the tool writes to the side's tree or to the active environment.
_REMOVED = re.compile(
    r"PIP_(TARGET|PREFIX|ROOT|PYTHON|SRC)|UV_PROJECT_ENVIRONMENT|PDM_PYTHON"
    r"|(?i:p?npm_config_(modules|virtual_store|lockfile)_dir)"
    r"|YARN_(MODULES_FOLDER|INSTALL_STATE_PATH|PNP_UNPLUGGED_FOLDER)"
)
_CARGO_FOLDERS = {"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"}
# Where `go install` and `cargo install` put programs, and the part of it that is on PATH.
_PROGRAM_FOLDERS = {"GOBIN": "", "CARGO_INSTALL_ROOT": "bin"}


def with_own_targets(inherited: Mapping[str, str], root: Path) -> dict[str, str]:
    env = {
        name: value
        for name, value in inherited.items()
        if not (_REMOVED.fullmatch(name) and _leads_outside(value, root))
    }
    # In a shared folder cargo takes one side's build for the other's.
    for name in (env.keys() | _cargo_settings(env)) & _CARGO_FOLDERS:
        env[name] = str(root / "target")
    for name in sorted(env.keys() & _PROGRAM_FOLDERS.keys()):
        own = root / f".perfwatch-{name.lower()}"
        env[name] = str(own)
        env["PATH"] = f"{own / _PROGRAM_FOLDERS[name]}{os.pathsep}{env.get('PATH', os.defpath)}"
    return env


def _leads_outside(path: str, root: Path) -> bool:
    return not Path(os.path.normpath(root / os.path.expanduser(path))).is_relative_to(root)


def _cargo_settings(env: Mapping[str, str]) -> set[str]:
    """The variables that would override the `[build]` table of the user's own Cargo config."""
    home = Path(env.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
    for name in ("config", "config.toml"):
        with suppress(OSError, ValueError):
            table = tomllib.loads((home / name).read_text("utf-8-sig")).get("build", {})
            return {f"CARGO_BUILD_{key.upper().replace('-', '_')}" for key in table}
    return set()
