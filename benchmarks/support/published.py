"""Releases from PyPI, npm and Cargo's registry, unpacked into a cache."""

import shutil
import sys
import tarfile
from pathlib import Path

from benchmarks.support.scratch import run


def download(form: str, name: str, release: str, cache: Path) -> Path:
    """`form` is "wheel" or "source" for PyPI, "npm" or "crate". Returns the unpacked folder."""
    folder = cache / form / f"{name.replace('/', '_')}-{release}"
    if not folder.exists():
        shutil.rmtree(partial := cache / "partial", ignore_errors=True)
        partial.mkdir(parents=True)
        folder.parent.mkdir(exist_ok=True)
        _FETCHERS[form](name, release, partial).rename(folder)
    return folder


def _from_pypi(name: str, release: str, folder: Path) -> Path:
    flags = ("--quiet", "--no-compile", "--no-deps", "--target", "package")
    run(folder, sys.executable, "-m", "pip", "install", *flags, f"{name}=={release}")
    for extra in (*folder.glob("package/*.dist-info"), *folder.glob("package/bin")):
        shutil.rmtree(extra)
    return folder / "package"


def _from_pypi_source(name: str, release: str, folder: Path) -> Path:
    flags = ("--quiet", "--no-deps", "--no-binary", name)
    run(folder, sys.executable, "-m", "pip", "download", *flags, f"{name}=={release}")
    return _unpacked(folder)


def _from_npm(name: str, release: str, folder: Path) -> Path:
    run(folder, "npm", "pack", "--silent", f"{name}@{release}")
    return _unpacked(folder)


def _from_cargo(name: str, release: str, folder: Path) -> Path:
    manifest = 'package = {name = "x", version = "0.0.0"}\nlib.path = "lib.rs"\nworkspace = {}\n'
    (folder / "Cargo.toml").write_text(f'{manifest}dependencies.{name} = "={release}"\n')
    run(folder, "cargo", "vendor", "--quiet")
    return folder / "vendor" / name


def _unpacked(folder: Path) -> Path:
    (packed,) = folder.iterdir()
    with tarfile.open(packed) as archive:
        archive.extractall(folder, filter="data")
    return next(filter(Path.is_dir, folder.iterdir()))


_FETCHERS = {
    "wheel": _from_pypi,
    "source": _from_pypi_source,
    "npm": _from_npm,
    "crate": _from_cargo,
}
