"""Benchmarks that a build constraint, such as `//go:build heavy`, keeps out of `go test`."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

BENCHMARK = re.compile(r"^[ \t]*func\s+(Benchmark(?![a-z])\w*)", re.MULTILINE)
_CONSTRAINT = re.compile(r"^//\s*(?:go:|\+)build\s+(.*\S)", re.MULTILINE)
# Go sets these by itself. `ignore` is the custom for a file that is never built.
_NOT_OWN = re.compile(
    r"ignore|cgo|gc|gccgo|race|[am]san|unix|\w+\..*|aix|android|darwin|dragonfly|\w+bsd|illumos|"
    r"ios|js|linux|plan9|solaris|wasip1|windows|zos|386|amd64|arm|(arm|loong|riscv|ppc)64(le)?|"
    r"mips\w*|s390x|wasm"
)


class LeftOut(NamedTuple):
    file: str
    package: str
    benchmarks: Sequence[str]
    tags: Sequence[str]
    # Its own folder, and those of the listed packages that it imports.
    folders: Sequence[str]


def own_tags(text: str) -> list[str]:
    """The tags of a file's constraint that only `-tags` sets."""
    names = re.findall(r"(?<![!\w.])[\w.]+", _constraint(text))
    return sorted({name for name in names if not _NOT_OWN.fullmatch(name)})


def remedy(tags: Sequence[str]) -> str:
    return f"To time them, give the benchmark `env: {{GOFLAGS: '-tags={','.join(tags)}'}}`."


def benchmarks_in(package: Any) -> list[str]:
    """Those that Go builds, of a package as `go list -json` describes it."""
    keys = ("TestGoFiles", "XTestGoFiles", "InvalidGoFiles")
    files = (Path(package["Dir"], name) for key in keys for name in package.get(key, ()))
    return [name for file in files for name in BENCHMARK.findall(_text(file))]


def left_out(packages: Sequence[Any], below: Path | None) -> Iterator[LeftOut]:
    """`./...` matches no folder whose files are all left out, so those are looked for `below`."""
    listed = {each["Dir"]: each for each in packages if "Dir" in each}
    folder_of = {each["ImportPath"]: folder for folder, each in listed.items()}
    for folder in sorted({*listed, *(_package_folders(below) if below else ())}):
        package = listed.get(folder, {"Dir": folder})
        built = benchmarks_in(package)
        for file in sorted(Path(folder).glob("[!._]*_test.go")):
            text = _text(file)
            names = [name for name in BENCHMARK.findall(text) if name not in built]
            if not names or _constraint(text) == "ignore":
                continue
            named = [folder, *(folder_of[path] for path in folder_of if f'"{path}"' in text)]
            further = (path for each in named for path in listed.get(each, {}).get("Deps", ()))
            folders = [*named, *filter(None, map(folder_of.get, further))]
            yield LeftOut(str(file), package.get("ImportPath", ""), names, own_tags(text), folders)


def _package_folders(top: Path) -> Iterator[str]:
    for folder, inner, _ in os.walk(top):
        yield folder
        inner[:] = [
            name
            for name in inner
            if name[0] not in "._"
            and name not in ("testdata", "vendor")
            and not Path(folder, name, "go.mod").exists()
        ]


def _constraint(text: str) -> str:
    found = _CONSTRAINT.search(re.split(r"(?m)^package\b", text)[0])
    return found[1] if found else ""


def _text(file: Path) -> str:
    return file.read_text("utf-8-sig", "replace")
