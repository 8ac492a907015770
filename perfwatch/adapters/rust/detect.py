"""Finding the benchmarks of Cargo's packages, and the arguments that build them."""

import re
import shlex
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

from perfwatch.errors import InputError
from perfwatch.measure.suite.survey import ROOT, Proposal, Survey
from perfwatch.units import some_of

_HARNESS = re.compile(r"criterion|divan|\bbencher(_compat)?(::|;)|\bbenchmark_main!")
# Not behind a feature or a `cfg` of the project's own, which only its authors can name.
_LIBTEST = re.compile(r"^#!\[(cfg_attr\(test, *)?feature\([^)]*\btest\b", re.MULTILINE)
_BENCH = re.compile(r"#\[bench\]")
_ROOTS = {"src/lib.rs": "--lib", "src/main.rs": "--bins"}


@dataclass
class _Found:
    """In one workspace, or in a package that is in none."""

    # Bench targets that perfwatch can drive, and those that it cannot.
    targets: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)
    features: set[str] = field(default_factory=set)
    needs_nightly: bool = False


def find_suites(survey: Survey) -> Iterator[Proposal]:
    manifests = {path.parent: _read(survey, path) for path in survey.named("Cargo.toml")}
    workspaces: dict[PurePosixPath, _Found] = {}
    for folder, manifest in manifests.items():
        top = next((each for each in folder.parents if _has(manifests, each, folder)), folder)
        name = _table(manifest, "package").get("name")
        scope = f"{name}/" if "workspace" in manifests[top] else ""
        _look_in(survey, folder, manifest, scope, workspaces.setdefault(top, _Found()))
    for top, found in workspaces.items():
        path = top / "Cargo.toml"
        if found.others:
            survey.passed_over.append(
                f"Left out {some_of(found.others)} of {path}: no [[bench]] with `harness = false` "
                "runs that with Criterion or divan."
            )
        if found.targets or found.flags:
            yield _suite(survey, path, "workspace" in manifests[top], found)


def _suite(survey: Survey, manifest: PurePosixPath, is_workspace: bool, found: _Found) -> Proposal:
    folder = manifest.parent
    # The pattern also takes the targets that later changes add.
    targets = found.targets if found.others or not found.targets else ["*"]
    words = [
        *([] if folder == ROOT else [f"--manifest-path={manifest}"]),
        *(["--workspace"] if is_workspace else []),
        *(word for name in dict.fromkeys(targets) for word in ("--bench", name)),
        *sorted(found.flags),
        *([f"--features={','.join(sorted(found.features))}"] if found.features else []),
    ]
    is_nightly = "nightly" in survey.text("rust-toolchain") + survey.text("rust-toolchain.toml")
    return Proposal(
        folder.name or "rust",
        f"Rust benchmarks of {manifest}",
        {"cargo": shlex.join(words)},
        env={"RUSTC_BOOTSTRAP": "1"} if found.needs_nightly and not is_nightly else {},
    )


def _look_in(
    survey: Survey, folder: PurePosixPath, manifest: dict[str, Any], scope: str, found: _Found
) -> None:
    for name, target, text in _bench_targets(survey, folder, manifest):
        has_libtest = target.get("harness") is not False
        if (_LIBTEST if has_libtest else _HARNESS).search(text):
            found.targets.append(name)
            found.needs_nightly |= has_libtest
        elif not has_libtest or re.search(r"_main!|divan::main", text):
            found.others.append(name)
            continue
        needed = _strings(target.get("required-features"))
        found.features.update(each if "/" in each else scope + each for each in needed)
    for root, flag in _ROOTS.items():
        if _LIBTEST.search(survey.text(folder / root)):
            sources = (path for path in survey.named("*.rs") if folder / "src" in path.parents)
            if any(_BENCH.search(survey.text(path)) for path in sources):
                found.flags.add(flag)
                found.needs_nightly = True


def _bench_targets(
    survey: Survey, folder: PurePosixPath, manifest: dict[str, Any]
) -> Iterator[tuple[str, dict[str, Any], str]]:
    """Each with its entry in the manifest and its code."""
    benches, listed = folder / "benches", manifest.get("bench")
    files = {
        path.stem if path.parent == benches else path.parent.name: path
        for path in survey.named("*.rs")
        if path.parent == benches or (path.name == "main.rs" and path.parent.parent == benches)
    }
    entries = [each for each in listed if isinstance(each, dict)] if type(listed) is list else []
    for entry in entries:
        name = str(entry.get("name"))
        path = folder / str(entry["path"]) if "path" in entry else files.get(name)
        files = {key: each for key, each in files.items() if key != name and each != path}
        yield name, entry, survey.text(path) if path else ""
    if _table(manifest, "package").get("autobenches") is not False:
        yield from ((name, {}, survey.text(path)) for name, path in files.items())


def _has(
    manifests: dict[PurePosixPath, dict[str, Any]], top: PurePosixPath, folder: PurePosixPath
) -> bool:
    """Whether the folder is a member of a workspace at `top`."""
    workspace, inside = _table(manifests.get(top, {}), "workspace"), folder.relative_to(top)
    members = map(PurePosixPath, _strings(workspace.get("members")))
    return not any(map(inside.is_relative_to, _strings(workspace.get("exclude")))) and any(
        len(each.parts) == len(inside.parts) and fnmatchcase(str(inside), str(each))
        for each in members
    )


def _read(survey: Survey, path: PurePosixPath) -> dict[str, Any]:
    """A template or a test's data may be no valid manifest, and then has no benchmarks."""
    try:
        return tomllib.loads(text := survey.text(path))
    except tomllib.TOMLDecodeError as error:
        if _HARNESS.search(text):
            raise InputError(f"{path} is not valid TOML: {error}. Correct it.") from error
        return {}


def _table(manifest: dict[str, Any], key: str) -> dict[str, Any]:
    return table if isinstance(table := manifest.get(key), dict) else {}


def _strings(value: object) -> Sequence[str]:
    return list(map(str, value)) if isinstance(value, list) else []
