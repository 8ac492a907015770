"""Calling rustc, with aligned functions and through sccache, and noting where its programs go."""

import os
import shlex
import shutil
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from perfwatch.measure.native.toolchain import (
    ALIGNMENT,
    MACHINE,
    Compiler,
    outputs_log,
)

_FLAG = f"-Cllvm-args=-align-all-functions={ALIGNMENT.bit_length() - 1}"
_ADD_FLAG = f"""\
case "$*" in
*align-all-functions* | *codegen-backend*) ;;
*--target[=\\ ]{MACHINE}-*) set -- "$@" {_FLAG} ;;
*--target[=\\ ]*) ;;
*) set -- "$@" {_FLAG} ;;
esac
"""
# In a target folder that both sides use, Cargo takes one side's program for the other's. Many
# settings can name one, but rustc is always told.
_NOTE_OUTPUT = """\
case ${PERFWATCH_OUTPUTS:+$CARGO_MANIFEST_DIR} in "${PERFWATCH_OUTPUTS%/*}"/*)
    for word; do
        [ "$last" != --out-dir ] || printf '%s\\n' "$word/$CARGO_CRATE_NAME" >>"$PERFWATCH_OUTPUTS"
        last=$word
    done
esac
"""
_CALL = 'exec ${PERFWATCH_RUSTC_WRAPPER:+"$PERFWATCH_RUSTC_WRAPPER"} "$@"\n'


class RustCompiler(Compiler):
    sources = frozenset({".rs"})

    def settings(self, env: Mapping[str, str], *, cache: bool) -> Mapping[str, str]:
        search_path, own = env.get("PATH", os.defpath), self._own_wrapper(env)
        # sccache refuses to run beside CARGO_INCREMENTAL=1.
        if cache and own is None and env.get("CARGO_INCREMENTAL", "0") == "0":
            own = shutil.which("sccache", path=search_path)
        script = _NOTE_OUTPUT + _ADD_FLAG * self.align + _CALL
        settings = {
            "RUSTC_WRAPPER": str(self.wrapper("perfwatch-rustc", script)),
            "PERFWATCH_RUSTC_WRAPPER": own or "",
            "PERFWATCH_OUTPUTS": str(outputs_log(self.site)),
        }
        if self.align and (rustc := shutil.which("rustc", path=search_path)):
            # For a build that calls rustc without Cargo.
            inner = shlex.quote(settings["RUSTC_WRAPPER"])
            call = f'PERFWATCH_RUSTC_WRAPPER= exec {inner} "$real" "$@"\n'
            self.wrapper("rustc", self.find_behind(Path(rustc)) + call, Path(rustc))
            settings["PATH"] = self.path_with_wrappers(env)
        return settings

    def _own_wrapper(self, env: Mapping[str, str]) -> str | None:
        """The one that Cargo would have called."""
        for variable in ("RUSTC_WRAPPER", "CARGO_BUILD_RUSTC_WRAPPER"):
            if variable in env:
                return env[variable]
        home = Path(env.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
        folders = [each / ".cargo" for each in (self.site.folder, *self.site.folder.parents)]
        for file in (
            each / name for each in (*folders, home) for name in ("config", "config.toml")
        ):
            with suppress(OSError, ValueError, KeyError, TypeError):
                named = str(tomllib.loads(file.read_text("utf-8-sig"))["build"]["rustc-wrapper"])
                return str(file.parents[1] / named) if "/" in named else named
        return None


COMPILER = RustCompiler
