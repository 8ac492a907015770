"""Building the programs of `cargo: ARGUMENTS`.

Each side has a target folder of its own, since in a shared one Cargo takes one side's build for
the other's. It starts with a copy of what another side compiled from outside its tree.
"""

import json
import os
import re
import shlex
import shutil
import sys
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from perfwatch.adapters.rust.arguments import without_unknown
from perfwatch.checkout.scratch import short_digest
from perfwatch.errors import BuildError
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import find_program
from perfwatch.measure.process.site import Site
from perfwatch.measure.suite.adapter import BuildStep

_TARGETS, _MESSAGES, _WRAPPER = ".perfwatch-target", "messages.json", "rustc-overlay"
_LACKING = "lacking"
_CARGO = f"""\
export PERFWATCH_TARGET="$1" CARGO_TARGET_DIR="$1" CARGO_BUILD_BUILD_DIR="$1"
export PERFWATCH_NEXT_WRAPPER="$RUSTC_WRAPPER" RUSTC_WRAPPER="$1/{_WRAPPER}"
shift
exec cargo "$@" --no-run --message-format=json-render-diagnostics >"$PERFWATCH_TARGET/{_MESSAGES}"
"""
# A side may be older than the project's benchmarks.
_NOTHING_TO_BUILD = re.compile(
    r"could not find `Cargo\.toml`|manifest path `.*` does not exist|no bench target matches"
)
_NEEDS_NIGHTLY = (
    'It needs a nightly Rust. Start `cargo` with +nightly, or set `env: {RUSTC_BOOTSTRAP: "1"}`.'
)
_NO_CARGO = "{name} needs cargo, which is not on PATH. Install Rust, for example with rustup."
_UNIT = re.compile(r"\b[0-9a-f]{16}\b")


class BenchProgram(NamedTuple):
    # Such as `package/target`.
    name: str
    path: Path
    package: Path
    # Where it finds the libraries that were built with it.
    libraries: Sequence[str]
    # False for the unit tests of a library or a binary, which seldom hold benchmarks.
    is_bench: bool


def build_programs(plan: Plan, arguments: Sequence[str], site: Site, step: BuildStep) -> None:
    search_path = site.environment(plan.task(plan.name).env, {}).get("PATH", os.defpath)
    if not find_program("cargo", site.folder, search_path):
        raise BuildError(_NO_CARGO.format(name=plan.name))
    target = _target(plan.name, site)
    others = site.root.parents[1].glob(f"*/*/{_TARGETS}/{target.name}/{_MESSAGES}")
    latest = max(others, key=os.path.getmtime, default=None)
    target.mkdir(parents=True)
    (target.parent / ".gitignore").write_text("*\n")
    if latest:
        _copy_dependencies(latest.parent, target)
    overlay = shlex.join([sys.executable, "-IS", str(Path(__file__).with_name("overlay.py"))])
    script = f'#!/bin/sh\nexec {overlay} ${{PERFWATCH_NEXT_WRAPPER:+"$PERFWATCH_NEXT_WRAPPER"}}'
    (target / _WRAPPER).write_text(f'{script} "$@"\n')
    (target / _WRAPPER).chmod(0o755)
    _build(arguments, target, site, step)


def lacking(name: str, site: Site) -> list[str]:
    """The targets and features that the arguments name, and that the side was built without."""
    record = _target(name, site) / _LACKING
    return record.read_text().split() if record.exists() else []


def _build(arguments: Sequence[str], target: Path, site: Site, step: BuildStep) -> None:
    toolchain = [word for word in arguments[:1] if word.startswith("+")]
    words = [*toolchain, "bench", *arguments[len(toolchain) :]]
    try:
        step(["sh", "-c", _CARGO, "sh", str(target), *words], site.folder)
    except BuildError as error:
        if "E0554" in str(error):
            raise BuildError(f"{error}\n{_NEEDS_NIGHTLY}") from error
        if _NOTHING_TO_BUILD.search(str(error)):
            return
        names, rest = without_unknown(arguments, str(error))
        if not names:
            raise
        with (target / _LACKING).open("a") as record:
            print(*names, file=record)
        if rest is not None:
            _build(rest, target, site, step)


def bench_programs(name: str, site: Site) -> Iterator[BenchProgram]:
    messages = list(_messages(target := _target(name, site)))
    linked = (path.split("=")[-1] for each in messages for path in each.get("linked_paths", ()))
    libraries = [path for path in linked if Path(path).is_relative_to(target)]
    for each in messages:
        if each.get("executable") and each["profile"]["test"]:
            path, manifest = Path(each["executable"]), Path(each["manifest_path"])
            package = tomllib.loads(manifest.read_text("utf-8-sig"))["package"]["name"]
            (kind, *_), own = each["target"]["kind"], each["target"]["name"]
            label = f"{package}/{own}" if kind == "bench" else f"{package}/{own}.{kind}"
            folders = [*libraries, str(path.parent)]
            yield BenchProgram(label, path, manifest.parent, folders, kind == "bench")


def _target(name: str, site: Site) -> Path:
    """Sides whose Cargo configs differ share nothing, since Cargo may overlook a variable."""
    folders = (each for each in (site.folder, *site.folder.parents) if site.root in each.parents)
    files = sorted(path for each in (site.root, *folders) for path in each.glob(".cargo/config*"))
    configs = [path.read_bytes() for path in files if path.is_file()]
    return site.root / _TARGETS / short_digest(name, configs)


def _messages(target: Path) -> Iterator[Any]:
    """A macro may print lines of its own among them."""
    for line in (target / _MESSAGES).read_bytes().splitlines():
        with suppress(ValueError):
            if line.startswith(b'{"reason":'):
                yield json.loads(line)


def _copy_dependencies(source: Path, target: Path) -> None:
    """Cargo has a hash in the path of each file of a unit, and checks for itself what is stale."""
    tree, messages = source.parents[1], list(_messages(source))
    outside = {
        each["package_id"]
        for each in messages
        if not Path(each.get("manifest_path", tree)).is_relative_to(tree)
    }

    def units_in(path: str | Path) -> set[str]:
        return set(_UNIT.findall(os.path.relpath(path, source)))

    units = {
        unit
        for each in messages
        if each.get("package_id") in outside
        for path in each.get("filenames") or [each["out_dir"]]
        for unit in units_in(path)
    }
    files = [path for path in source.rglob("*") if not path.is_dir() or path.is_symlink()]
    for path in files:
        # What a build script printed, or rustc read, shows whether it used that side's files.
        is_record = (path.suffix == ".d" or path.name in ("output", "stdout")) and path.is_file()
        if is_record and bytes(tree) in path.read_bytes().replace(bytes(source), b""):
            units -= units_in(path)
    for path in files:
        if units & units_in(path):
            (copy := target / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, copy, follow_symlinks=False)
