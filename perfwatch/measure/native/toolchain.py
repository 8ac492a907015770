"""An environment in which compilers align functions and use their caches.

Flags go in through small wrappers, since setting CFLAGS, RUSTFLAGS or -ldflags would replace the
project's own. A wrapper's flag comes first, so that the project's wins.
"""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ALIGNMENT = 64
_C_FLAG = f"-falign-functions={ALIGNMENT}"
_C_COMPILER = re.compile(r"([\w.]+-){0,4}(cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(-[\d.]+)?")
# The wrappers leave PATH, or a compiler that is itself a wrapper would call them without end.
_C_WRAPPER = """\
case :$PATH: in *:"$here":*) PATH=${{PATH%%"$here":*}}${{PATH#*"$here":}} ;; esac
exec ${{PERFWATCH_CCACHE:+"$PERFWATCH_CCACHE"}} "${{0##*/}}" {flags} "$@"
"""
_RUST_FLAG = f"-Cllvm-args=-align-all-functions={ALIGNMENT.bit_length() - 1}"
_RUST_WRAPPER = f"""\
case "$*" in *align-all-functions*) ;; *) set -- "$@" {_RUST_FLAG} ;; esac
exec ${{PERFWATCH_RUSTC_WRAPPER:+"$PERFWATCH_RUSTC_WRAPPER"}} "$@"
"""
# For a build that calls rustc without Cargo.
_RUSTC = """\
case :$PATH: in *:"$here":*) PATH=${PATH%%"$here":*}${PATH#*"$here":} ;; esac
PERFWATCH_RUSTC_WRAPPER= exec "$here/perfwatch-rustc" rustc "$@"
"""
# Go's cache tells linkers apart by what they answer to -V=full.
_GO_WRAPPER = f"""\
tool=$1
shift
if [ "${{tool##*/}}" != link ] || ! "$tool" -help 2>&1 | grep -q funcalign; then
    exec "$tool" "$@"
elif [ "$1" = -V=full ]; then
    "$tool" "$@" | sed '/buildID=/!s/$/ aligned/'
else
    exec "$tool" -funcalign={ALIGNMENT} "$@"
fi
"""


@dataclass(frozen=True)
class Toolchain:
    """Its wrappers are written to `folder` when they are first needed."""

    folder: Path
    align: bool
    cache: bool = False

    def __call__(self, env: dict[str, str]) -> dict[str, str]:
        search_path = env.get("PATH", os.defpath)
        if self.cache:
            env = env | _cache_settings(env, search_path)
        if self.align:
            env = env | self._align_settings(env, search_path)
        if self.align or "PERFWATCH_CCACHE" in env:
            self._write_wrappers(search_path)
            env = env | {"PATH": f"{self.folder}{os.pathsep}{search_path}"}
        return env

    def _align_settings(self, env: dict[str, str], search_path: str) -> dict[str, str]:
        go_flags = env.get("GOFLAGS") or _saved_go_flags(search_path)
        # A compiler that is named by its path passes the wrappers by.
        by_path = {
            name: f"{env[name]} {_C_FLAG}" for name in ("CC", "CXX") if "/" in env.get(name, "")
        }
        return by_path | {
            "GOFLAGS": f"-toolexec=perfwatch-go {go_flags}".strip(),
            # Go's cache cannot see what a wrapper adds.
            "CGO_CPPFLAGS": f"{_C_FLAG} {env.get('CGO_CPPFLAGS', '')}".strip(),
            "PERFWATCH_RUSTC_WRAPPER": _rust_wrapper(env) or "",
            "RUSTC_WRAPPER": str(self.folder / "perfwatch-rustc"),
        }

    def _write_wrappers(self, search_path: str) -> None:
        for name, compiler in _c_compilers(search_path).items():
            # Clang warns of a flag that an assembler file does not use, and -Werror stops there.
            quiet = "-Qunused-arguments " if "clang" in compiler.resolve().name else ""
            flags = quiet + _C_FLAG if self.align else ""
            self._write(name, _C_WRAPPER.format(flags=flags), dated_as=compiler)
        if self.align:
            self._write("perfwatch-go", _GO_WRAPPER)
            self._write("perfwatch-rustc", _RUST_WRAPPER)
            if rustc := shutil.which("rustc", path=search_path):
                self._write("rustc", _RUSTC, dated_as=Path(rustc))

    def _write(self, name: str, script: str, dated_as: Path | None = None) -> None:
        if (wrapper := self.folder / name).exists():
            return
        self.folder.mkdir(exist_ok=True)
        wrapper.write_text(f"#!/bin/sh\nhere=${{0%/*}}\n{script}")
        wrapper.chmod(0o755)
        if dated_as:
            # A cache that the build itself calls takes the wrapper's date for the compiler's.
            os.utime(wrapper, ns=(0, dated_as.stat().st_mtime_ns))


def _cache_settings(env: dict[str, str], search_path: str) -> dict[str, str]:
    # Their direct mode misses a new header that hides an old one, and returns the old object.
    settings = {"CCACHE_NODIRECT": "1", "SCCACHE_DIRECT": "false"}
    if ccache := shutil.which("ccache", path=search_path):
        settings["PERFWATCH_CCACHE"] = ccache
    # sccache refuses to run beside CARGO_INCREMENTAL=1.
    free = _rust_wrapper(env) is None and env.get("CARGO_INCREMENTAL", "0") == "0"
    if free and (sccache := shutil.which("sccache", path=search_path)):
        settings["RUSTC_WRAPPER"] = sccache
    return settings


def _rust_wrapper(env: dict[str, str]) -> str | None:
    return env.get("RUSTC_WRAPPER", env.get("CARGO_BUILD_RUSTC_WRAPPER"))


@cache
def _c_compilers(search_path: str) -> dict[str, Path]:
    """By name. The first on the path wins, and a link to ccache stands for the one behind it."""
    folders = [Path(entry) for entry in search_path.split(os.pathsep) if os.path.isabs(entry)]
    return {
        path.name: path
        for folder in reversed(folders)
        for path in folder.glob("*[c+g]*")
        if _C_COMPILER.fullmatch(path.name) and shutil.which(path)
        if path.resolve().name != "ccache"
    }


@cache
def _saved_go_flags(search_path: str) -> str:
    """What `go env -w` has stored, which the variable would hide."""
    if not (go := shutil.which("go", path=search_path)):
        return ""
    asked = subprocess.run([go, "env", "GOFLAGS"], cwd="/", capture_output=True, text=True)
    return asked.stdout.strip()
