"""Calling GCC and Clang, with aligned functions and through ccache."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from perfwatch.checkout.scratch import short_digest
from perfwatch.measure.native.toolchain import ALIGNMENT, MACHINE, Compiler

_FLAG = f"-falign-functions={ALIGNMENT}"
_NAME = re.compile(
    rf"(musl-|{MACHINE}-([\w.]+-)?(linux|apple)[\w.-]*-)?(cc|c\+\+|gcc|g\+\+|clang(\+\+)?)(-[\d.]+)?"
)
# Any program may be called cc, so it is asked once what it takes. Clang warns of a flag that an
# assembler file does not use, and -Werror stops there.
_ADD_FLAGS = f"""\
if ! read -r perfwatch_flags <"$known"; then
    for perfwatch_flags in "-Qunused-arguments {_FLAG}" {_FLAG} ""; do
        "$real" $perfwatch_flags -Werror -S -xc -o - /dev/null </dev/null >/dev/null && break
    done
    echo "$perfwatch_flags" >"$known"
fi 2>/dev/null
case " $* " in
" -cc1"*) ;;
*-target[=\\ ]{MACHINE}-*) set -- $perfwatch_flags "$@" ;;
*-target[=\\ ]*) ;;
*) set -- $perfwatch_flags "$@" ;;
esac
"""
_CALL = 'exec ${PERFWATCH_CCACHE:+"$PERFWATCH_CCACHE"} "$real" "$@"\n'


class CCompiler(Compiler):
    sources = frozenset(
        (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".inl", ".s", ".S", ".m", ".mm")
    ) | {".pyx", ".pxd", ".pxi", ".f", ".f90", ".cu"}
    serves_any_build = True

    def settings(self, env: Mapping[str, str], *, cache: bool) -> Mapping[str, str]:
        search_path, settings = env.get("PATH", os.defpath), {}
        if cache:
            # Their direct mode returns the old object when a new header hides an old one.
            settings = {"CCACHE_NODIRECT": "1", "SCCACHE_DIRECT": "false"}
            if ccache := shutil.which("ccache", path=search_path):
                settings["PERFWATCH_CCACHE"] = ccache
        if (self.align or "PERFWATCH_CCACHE" in settings) and (found := _compilers(search_path)):
            for name, path in found.items():
                self.wrapper(name, self.find_behind(path) + self._add_flags(path) + _CALL, path)
            settings["PATH"] = self.path_with_wrappers(env)
        return settings | dict(self._named_by_path(env) if self.align else ())

    def _named_by_path(self, env: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        """Such a compiler passes PATH by. It stays one word, since a script may quote "$CC"."""
        for variable in ("CC", "CXX"):
            words = env.get(variable, "").split(" ")
            for at, path in enumerate(map(Path, words)):
                if _NAME.fullmatch(path.name) and not self.is_own(path.parent) and path.exists():
                    real = f"real={shlex.quote(str(path))}\n"
                    script = f'{real}{self._add_flags(path)}exec "$real" "$@"\n'
                    words[at] = str(self.wrapper(f"{short_digest(path)}/{path.name}", script, path))
                    yield variable, " ".join(words)

    def _add_flags(self, compiler: Path) -> str:
        known = shlex.quote(str(self.wrappers / f".flags-{short_digest(compiler)}"))
        return f"known={known}\n{_ADD_FLAGS}" if self.align else ""


@cache
def _compilers(search_path: str) -> dict[str, Path]:
    """By name. The first on the path wins, and a link to ccache stands for the one behind it."""
    folders = [Path(entry) for entry in search_path.split(os.pathsep) if os.path.isabs(entry)]
    return {
        path.name: path
        for folder in reversed(folders)
        for path in folder.glob("*[c+g]*")
        if _NAME.fullmatch(path.name) and shutil.which(path)
        if path.resolve().name != "ccache"
    }


COMPILER = CCompiler
