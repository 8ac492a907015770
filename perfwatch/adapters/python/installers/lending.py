"""Lending a side the packages that its dependency files do not bring, from the checkout.

Benchmarks run in the checkout's environment while the dependencies are the same, so it has all that
they need, including what was installed by hand. Links keep it safe: they lie outside the side's
environment, where no installer removes anything.
"""

import re
import shlex
import shutil
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from packaging.utils import canonicalize_name

from perfwatch.adapters.python.installers.inventory import Inventory, Package

# A first line that names the interpreter would fail on a path that is long or has a space.
_SCRIPT = """#!/bin/sh
'''exec' {python} "$0" "$@"
' '''
import sys, {module}
if __name__ == "__main__":
    sys.exit({module}.{function}())
"""
_METADATA = re.compile(r"([^-]+)(-.*)?\.(dist|egg)-info")


def lend(shared: Inventory, venv: Path, folder: Path, withheld: Collection[str]) -> None:
    """Make all packages but `withheld` importable in `venv`, after its own, through `folder`."""
    shutil.rmtree(folder, ignore_errors=True)
    unlent = {*withheld, *filter(None, map(_described, venv.glob("lib/*/site-packages/*")))}
    lent = [each for name, each in shared.packages.items() if name not in unlent]
    hidden = {
        file for name, each in shared.packages.items() if name in unlent for file in each.files
    }
    # Several packages may fill one folder, such as google/.
    hidden -= {file for each in lent for file in each.files}
    paths = [path for source in shared.folders for path in source.iterdir()]
    hidden.add("__pycache__")
    # `setup.py develop` leaves a project's metadata beside its sources.
    paths += (
        p
        for each in lent
        for p in Path(each.folder).glob("*.egg-info")
        if Path(each.folder) not in shared.folders
    )
    wanted = (
        p for p in paths if _described(p) not in unlent and hidden.isdisjoint((p.name, p.stem))
    )
    _attach(lent, wanted, venv, folder)


def lend_one(package: Package, venv: Path, folder: Path) -> None:
    """Without its metadata, so that no installer takes it for installed."""
    _attach([package], [Path(package.folder, package.name)], venv, folder)


def declare(name: str, version: str, folder: Path) -> None:
    """Make pip take a package for installed, so that it asks no index for it."""
    about = folder / f"{name.replace('-', '_')}-{version}.dist-info"
    about.mkdir()
    (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")


def set_entry_points(name: str, groups: Mapping[str, list[str]], venv: Path, folder: Path) -> None:
    """Give a lent project the side's entry points, in a copy of its metadata."""
    for about in [path for path in folder.iterdir() if _described(path) == name]:
        users = about.resolve()
        about.unlink()
        shutil.copytree(users, about)
        sections = ("\n".join((f"[{group}]", *lines, "")) for group, lines in groups.items())
        (about / "entry_points.txt").write_text("\n".join(sections), "utf-8")
    for line in groups.get("console_scripts", ()):
        script, _, target = line.partition(" = ")
        if "/" not in script:
            (venv / "bin" / script).unlink(missing_ok=True)
            _write_script(venv / "bin" / script, target)


def _attach(packages: Iterable[Package], paths: Iterable[Path], venv: Path, folder: Path) -> None:
    folder.mkdir()
    for path in paths:
        if not (folder / path.name).is_symlink():
            (folder / path.name).symlink_to(path)
    for own in {path.resolve() for path in venv.glob("lib/*/site-packages")}:
        # These files are read in the order of their names, and the side's own come first.
        (own / f"zz{folder.name}.pth").write_text(f"import site; site.addsitedir({str(folder)!a})")
    for package in packages:
        for name, target in package.scripts.items():
            _write_script(venv / "bin" / name, target)


def needless(shared: Inventory, absent: Collection[str], checkout: Path) -> set[str]:
    """Those of the `absent` packages that the checkout has and none of its tools requires."""
    # The change that brings in a harness's plugin must still let the baseline be run.
    names = {name for name in absent if name in shared.packages and not name.startswith("pytest")}
    tools = [
        package
        for name, package in shared.packages.items()
        if name not in names and not package.is_from_source(checkout)
    ]
    while tools:
        lines = [line for line in tools.pop().requires if not re.search(r";.*\bextra\b", line)]
        required = names & {canonicalize_name(re.split(r"[^\w.-]", line)[0]) for line in lines}
        names -= required
        tools += [shared.packages[name] for name in required]
    return names


def _described(path: Path) -> str | None:
    """The package, if this is its folder of metadata."""
    match = _METADATA.fullmatch(path.name)
    return canonicalize_name(match[1]) if match else None


def _write_script(path: Path, target: str) -> None:
    """The checkout's own script would start the checkout's interpreter."""
    if not path.exists():
        module, _, function = "".join(target.partition("[")[0].split()).partition(":")
        python = shlex.quote(str(path.with_name("python")))
        path.write_text(_SCRIPT.format(python=python, module=module, function=function))
        path.chmod(0o755)
