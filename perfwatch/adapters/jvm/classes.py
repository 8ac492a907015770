"""What the jars and folders of a class path hold."""

import hashlib
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from perfwatch.errors import BuildError

# Where Maven and Gradle put a project's own classes.
_OUTPUTS = ("target/classes", "build/classes/*/main")
# Each holds the time or the place of its build.
_ABOUT_THE_BUILD = re.compile(r"META-INF/(MANIFEST\.MF|maven/.*|jpms\.args)")

Checksums = Mapping[str, int]


def files(place: Path, wanted: Callable[[str], object]) -> Iterator[tuple[str, bytes]]:
    """The names and contents in a jar or a folder."""
    if place.is_dir():
        names = (str(path.relative_to(place)) for path in place.rglob("*") if path.is_file())
        yield from ((name, (place / name).read_bytes()) for name in filter(wanted, names))
        return
    with _opened(place) as jar:
        yield from ((name, jar.read(name)) for name in filter(wanted, jar.namelist()))


def checksums(place: Path) -> Checksums:
    if place.is_dir():
        return {name: zlib.crc32(content) for name, content in files(place, bool)}
    with _opened(place) as jar:
        return {each.filename: each.CRC for each in jar.infolist() if not each.is_dir()}


def loaded(class_path: Sequence[Path]) -> Checksums:
    """Of two files with one name, the JVM takes the first."""
    return {name: crc for place in reversed(class_path) for name, crc in checksums(place).items()}


def digest(class_path: Sequence[Path]) -> bytes:
    """Equal for two builds of the same sources."""
    held = [
        sorted(each for each in checksums(place).items() if not _ABOUT_THE_BUILD.fullmatch(each[0]))
        for place in class_path
    ]
    return hashlib.sha256(repr(held).encode()).digest()


def write_jar(jar: Path, contents: Iterable[tuple[str, bytes]]) -> Path:
    """Of two files with one name, it keeps the first."""
    with ZipFile(jar, "w") as archive:
        for name, content in dict(reversed(list(contents))).items():
            archive.writestr(name, content)
    return jar


def stale_class(roots: Sequence[Path], class_paths: Sequence[Sequence[Path]]) -> str | None:
    """One that the builds compiled differently, and that both sides would get from elsewhere."""
    old, new = (_versions(root) for root in roots)
    before, after = map(loaded, class_paths)
    for name in sorted(old.keys() & new.keys() & before.keys()):
        is_changed = name.endswith(".class") and "-info." not in name and old[name] != new[name]
        if is_changed and before[name] == after.get(name) not in old[name] & new[name]:
            return name.removesuffix(".class").replace("/", ".")
    return None


def _versions(root: Path) -> Mapping[str, set[int]]:
    """Several modules may have a class of one name."""
    found = defaultdict(set)
    for place in (each for output in _OUTPUTS for each in root.glob(f"**/{output}/")):
        for name, crc in checksums(place).items():
            found[name].add(crc)
    return found


def _opened(jar: Path) -> ZipFile:
    try:
        return ZipFile(jar)
    except (BadZipFile, OSError) as error:
        raise BuildError(
            f"{jar.name} is not a jar. In `jmh`, name only jars and folders of classes."
        ) from error
