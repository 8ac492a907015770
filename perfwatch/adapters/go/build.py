"""Building the test binaries of `go: PACKAGES`, with a CPU clock in Go's benchmark timer.

Go's timer reads the wall clock, which on a shared core counts the other side's turns too. The
process's CPU time counts what `ResetTimer` and `StopTimer` leave out. So the binaries are built
with an overlay, in which package `testing` also reads the CPU time wherever it reads its clock.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from perfwatch.adapters.go.constraints import LeftOut, benchmarks_in, left_out
from perfwatch.checkout.scratch import short_digest
from perfwatch.measure.process.site import Site
from perfwatch.measure.suite.adapter import BuildStep
from perfwatch.measure.suite.programs.harness import BUILT

_RECORD = "built.json"
# Each stays on its line, so that stack traces still fit Go's source.
_HOOKS = {
    # Outside the span in which Go counts allocations.
    r"\truntime\.ReadMemStats.*\n\s*b\.startAllocs": r"perfwatchLook(false);\g<0>",
    r"\tb\.netBytes \+= .*": r"\g<0>; perfwatchLook(true)",
    r"\tb\.start = .*": r"\g<0>; perfwatchStart()",
    r"\tb\.duration \+= .*": r"\g<0>; perfwatchStop()",
    r"\tb\.duration = 0": r"\g<0>; perfwatchReset()",
    r"\tb\.result = BenchmarkResult\{b\.N": r"perfwatchReport(b);\g<0>",
    r"func \(b \*B\) RunParallel\(.*\{": r"\g<0> perfwatch.parallel = 1",
}


def build_test_binaries(name: str, patterns: Sequence[str], site: Site, step: BuildStep) -> None:
    def go(start: Path, *arguments: str) -> str:
        return step(("go", *arguments), start).stdout.read_text("utf-8", "replace")

    (folder := _folder(name, site)).mkdir(parents=True)
    found: dict[str, dict[str, tuple[str, str]]] = {}
    unbuilt: list[LeftOut] = []
    benchmarks: dict[str, list[str]] = {}
    for pattern in patterns:
        found[pattern] = {}
        start, inner = _split(pattern, site.folder)
        if not start.is_dir() or not _in_module(start, site.root):
            continue
        packages = list(_objects(go(start, "list", "-e", "-json", inner)))
        unbuilt += left_out(packages, start if inner == "./..." else None)
        root, modules = go(start, "env", "GOROOT", "GOMODCACHE").splitlines()
        overlay = _overlay(root, modules, site.root.parents[1])
        for package in filter(benchmarks_in, packages):
            path = package["ImportPath"]
            binary = folder / short_digest(path) / f"{Path(path).name}.test"
            if not binary.exists():
                go(start, "test", "-c", "-vet=off", *overlay, "-o", str(binary), path)
            found[pattern][path] = (str(binary), package["Dir"])
            benchmarks[package["Dir"]] = benchmarks_in(package)
    record = {"packages": found, "left_out": unbuilt, "benchmarks": benchmarks}
    (folder / _RECORD).write_text(json.dumps(record))


def built_packages(name: str, site: Site) -> dict[str, dict[str, tuple[str, str]]]:
    """For each pattern, the binary and the folder of each package that has benchmarks."""
    return dict(json.loads((_folder(name, site) / _RECORD).read_text())["packages"])


def unbuilt_benchmarks(name: str, site: Site) -> Iterator[LeftOut]:
    """Those that no other entry of the config builds either, with tags of its own."""
    paths = (site.root / BUILT).glob(f"*/{_RECORD}")
    records = {path.parent: json.loads(path.read_text()) for path in paths}
    for each in map(LeftOut._make, records[_folder(name, site)]["left_out"]):
        built = (record["benchmarks"].get(each.folders[0], ()) for record in records.values())
        if names := sorted(set(each.benchmarks).difference(*built)):
            yield each._replace(benchmarks=names)


def _folder(name: str, site: Site) -> Path:
    return site.root / BUILT / short_digest(name)


def _split(pattern: str, folder: Path) -> tuple[Path, str]:
    """Go starts in the folder that a pattern names, which may be a module of its own."""
    place = folder / pattern.removesuffix("...")
    if "..." in pattern.removesuffix("/...") or not (pattern.startswith(".") or place.is_dir()):
        return folder, pattern
    return Path(os.path.normpath(place)), "./..." if pattern.endswith("...") else "."


def _in_module(start: Path, root: Path) -> bool:
    folders = (each for each in (start, *start.parents) if each.is_relative_to(root))
    return any((each / name).exists() for each in folders for name in ("go.mod", "go.work"))


def _objects(text: str) -> Iterator[Any]:
    return map(json.loads, re.findall(r"^\{$.*?^\}$", text, re.MULTILINE | re.DOTALL))


def _overlay(root: str, modules: str, workspace: Path) -> list[str]:
    """The flag, or none for a Go whose timer has another shape or that takes no overlay."""
    original = Path(root, "src", "testing", "benchmark.go")
    text = original.read_text("utf-8")
    # A toolchain that Go has downloaded lies among the modules, which cannot be overlaid.
    if original.is_relative_to(modules) or not all(re.search(hook, text) for hook in _HOOKS):
        return []
    for hook, replacement in _HOOKS.items():
        text = re.sub(hook, replacement, text)
    (folder := workspace / "go-overlay" / short_digest(root)).mkdir(parents=True, exist_ok=True)
    (folder / original.name).write_text(text, "utf-8")
    files = {
        str(original): str(folder / original.name),
        str(original.with_name("perfwatch.go")): str(Path(__file__).with_name("clock.go.txt")),
    }
    (folder / "overlay.json").write_text(json.dumps({"Replace": files}))
    return [f"-overlay={folder / 'overlay.json'}"]
