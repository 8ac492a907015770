"""Calling Go, with aligned functions and a cache that sees a change to C code."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache

from perfwatch.checkout.git import Git
from perfwatch.checkout.scratch import short_digest
from perfwatch.measure.native.toolchain import ALIGNMENT, MACHINE, Compiler
from perfwatch.measure.process.site import Site

_ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(MACHINE, MACHINE)
# Go's cache tells linkers apart by what they answer to -V=full.
_WRAPPER = f"""\
tool=$1
shift
if [ "${{tool##*/}} ${{GOARCH:-{_ARCHITECTURE}}}" != "link {_ARCHITECTURE}" ] ||
    ! "$tool" -help 2>&1 | grep -q funcalign; then
    exec "$tool" "$@"
elif [ "$1" = -V=full ]; then
    "$tool" "$@" | sed '/buildID=/!s/$/ aligned/'
else
    exec "$tool" -funcalign={ALIGNMENT} "$@"
fi
"""
_IMPORTS_C = r'^(import)?[[:space:](]*"C"'
_NEVER_INCLUDED = (".go", "go.mod", "go.sum", ".md", ".rst")


class GoCompiler(Compiler):
    sources = frozenset({".go"})

    def __init__(self, site: Site, laid: Sequence[str], *, align: bool) -> None:
        super().__init__(site, laid, align=align)
        # Now, so that the build and the runs get the same.
        self._includable = _digest_for_cgo(site, laid)

    def settings(self, env: Mapping[str, str], *, cache: bool) -> Mapping[str, str]:
        settings = {}
        if self.align:
            wrapper = str(self.wrapper("perfwatch-go", _WRAPPER))
            if " " in wrapper:  # GOFLAGS is split at spaces.
                wrapper, settings["PATH"] = "perfwatch-go", self.path_with_wrappers(env)
            own = env.get("GOFLAGS") or _saved("GOFLAGS", env.get("PATH", os.defpath))
            settings["GOFLAGS"] = f"-toolexec={wrapper} {own}".strip()
        if self._includable:
            # Go's cache keys on these flags, but neither on what a wrapper adds nor on the files
            # that cgo includes from other folders.
            aligned = [f"-falign-functions={ALIGNMENT}"] if self.align else []
            own = env.get("CGO_CPPFLAGS") or _saved("CGO_CPPFLAGS", env.get("PATH", os.defpath))
            flags = [f"-DPERFWATCH_INPUTS_{self._includable}", *aligned, own]
            settings["CGO_CPPFLAGS"] = " ".join(flags).strip()
        return settings


def _digest_for_cgo(site: Site, laid: Sequence[str]) -> str | None:
    """Of all that C code may include or be generated from. None if the tree has no cgo.

    It goes by git's index, since a file that is opened now counts as one that the build read.
    """
    git = Git(site.root).using(GIT_LITERAL_PATHSPECS="0")
    search = ("grep", "--cached", "--recurse-submodules", "-lE", _IMPORTS_C)
    if not git.attempt(*search, "--", "*.go", ":!vendor"):
        return None
    tops = (site.folder / path for path in laid)
    found = sorted(file for top in tops for file in (top, *top.rglob("*")))
    files = (file for file in found if not file.name.endswith(_NEVER_INCLUDED))
    entries = git.listing("ls-files", "-z", "--stage")
    return short_digest(
        [entry for entry in entries if not entry.endswith(_NEVER_INCLUDED)],
        [short_digest(file.read_bytes()) for file in files if file.is_file()],
    )


@cache
def _saved(variable: str, search_path: str) -> str:
    """What `go env -w` has stored, which the variable would hide."""
    if not (go := shutil.which("go", path=search_path)):
        return ""
    asked = subprocess.run([go, "env", variable], cwd="/", capture_output=True, text=True)
    return asked.stdout.strip()


COMPILER = GoCompiler
