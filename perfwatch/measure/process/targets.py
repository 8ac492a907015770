"""The inherited variables that tell an installer or a compiler where to write.

Any command may call any of these tools, whatever the language of its benchmark.
"""

import configparser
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
    r"|YARN_(MODULES_FOLDER|INSTALL_STATE_PATH|PNP_UNPLUGGED_FOLDER|PNP_DATA_PATH)"
    # Yarn runs packages from this folder, and deletes those that the lock file lacks.
    r"|YARN_CACHE_FOLDER"
)
_CARGO_FOLDERS = {"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"}
# Where `go install` and `cargo install` put programs, the part of it that is on PATH, and the sign
# of a project whose programs would otherwise replace those in ~/go/bin or ~/.cargo/bin.
_PROGRAM_FOLDERS = {"GOBIN": ("", "go.mod"), "CARGO_INSTALL_ROOT": ("bin", "Cargo.toml")}


def with_own_targets(inherited: Mapping[str, str], root: Path) -> dict[str, str]:
    env = {
        name: value
        for name, value in _with_pip_settings(inherited, root).items()
        if not (_REMOVED.fullmatch(name) and (not value or _leads_outside(value, root)))
    }
    # In a shared folder cargo takes one side's build for the other's.
    for name in (env.keys() | _cargo_settings(env)) & _CARGO_FOLDERS:
        env[name] = str(root / "target")
    for name, (programs, sign) in _PROGRAM_FOLDERS.items():
        if name in env or any(root.glob(sign)) or any(root.glob(f"*/{sign}")):
            env[name] = str(own := root / f".perfwatch-{name.lower()}")
            env["PATH"] = f"{own / programs}{os.pathsep}{env.get('PATH', os.defpath)}"
    return env


def _leads_outside(path: str, root: Path) -> bool:
    return not Path(os.path.normpath(root / os.path.expanduser(path))).is_relative_to(root)


def _with_pip_settings(env: Mapping[str, str], root: Path) -> Mapping[str, str]:
    """No variable can unset a target in pip's files, so variables take the place of such files."""
    parser = configparser.RawConfigParser(strict=False)
    with suppress(configparser.Error, ValueError):
        parser.read(_pip_files(env), "utf-8")
    settings = {
        f"PIP_{key.removeprefix('--').upper().replace('-', '_')}": value
        for section in filter(parser.has_section, ("global", "install"))
        for key, value in parser.items(section)
    }
    if any(_REMOVED.fullmatch(k) and _leads_outside(v, root) for k, v in settings.items()):
        return {**settings, **env, "PIP_CONFIG_FILE": os.devnull}
    return env


def _pip_files(env: Mapping[str, str]) -> list[str]:
    """Later ones win."""
    if (named := env.get("PIP_CONFIG_FILE", "")) == os.devnull:
        return []
    shared = (*env.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":"), "/Library/Application Support")
    own = ("~/Library/Application Support", env.get("XDG_CONFIG_HOME") or "~/.config")
    folders = [*(f"{each}/pip" for each in shared), "/etc"]
    folders += () if os.path.exists(named) else ("~/.pip", *(f"{each}/pip" for each in own))
    folders += filter(None, [env.get("VIRTUAL_ENV") or env.get("CONDA_PREFIX")])
    return [*(os.path.expanduser(f"{each}/pip.conf") for each in folders), named]


def _cargo_settings(env: Mapping[str, str]) -> set[str]:
    """The variables that would override the `[build]` table of the user's own Cargo config."""
    home = Path(env.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
    for name in ("config", "config.toml"):
        with suppress(OSError, ValueError):
            table = tomllib.loads((home / name).read_text("utf-8-sig")).get("build", {})
            return {f"CARGO_BUILD_{key.upper().replace('-', '_')}" for key in table}
    return set()
