"""What differs between the sides, sorted by how a case could meet it."""

import os
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path, PurePosixPath

from perfwatch.adapters.python.reach.sources import Sources
from perfwatch.adapters.python.reach.spread import FileWatch, Spread
from perfwatch.adapters.python.reach.syntax import Position
from perfwatch.model.result import SIDES, SideName

Marks = Mapping[SideName, Mapping[str, Mapping[Position, int]]]

_NATIVE = re.compile(r".*\.(so(\.\d+)*|dylib)")
_PROSE = re.compile(r"\.(md|rst)$|^(docs?(/|$)|\.[^/]*\.ya?ml$|\.github(/|$))")
# pytest looks into these for its settings.
_SETTINGS = ("pyproject.toml", "tox.ini", "setup.cfg")
_PYTESTS_SECTION = re.compile(rb"(?ms)^\[(?:tool:)?pytest\].*?(?=^\[|\Z)")
# No C code is expected to open these.
_READ_BY_PYTHON = (".py", ".md", ".rst", *_SETTINGS)


@dataclass
class Difference:
    """Paths are from the roots. It is false if the sides hold the same bytes."""

    roots: Mapping[SideName, Path]
    # Files and folders. Any use of one counts, apart from importing one that is in `python`.
    paths: list[str]
    spread: Spread
    # The candidate's Python files that are changed, or that hold what a change has made.
    python: Mapping[str, FileWatch]
    # For each side and path, the changed statements that are to report, each with its number.
    marks: Marks = field(default_factory=dict)

    # Each side may then have other packages.
    has_dependencies: bool = False
    # A case may start a program, since it will be seen if that opens one of the `sources`.
    follows_programs: bool = False

    def __bool__(self) -> bool:
        return bool(self.paths) or self.has_dependencies

    @property
    def reaching_all(self) -> str | None:
        """A path whose use no recording would show."""
        for path in self.paths:
            linked = any((root / path).is_symlink() for root in self.roots.values())
            if linked or _NATIVE.fullmatch(path):
                return path
        return None

    @property
    def needs_baseline(self) -> bool:
        """The sides run alike until one meets a difference, and the candidate shows all others."""
        has_removed = bool(self._watched("baseline"))
        return has_removed or self.has_dependencies or self.spread.has_other_imports

    @property
    def is_only_prose(self) -> bool:
        """Documents and tools' settings, of which no build makes a program."""
        is_prose = (_PROSE.search(path) and not path.endswith(".py") for path in self.paths)
        return bool(self.paths) and all(is_prose) and not self.has_dependencies

    @property
    def must_be_opened(self) -> bool:
        """To be used by a program. It may only look for a data file that one side lacks."""
        data = (path for path in self.paths if not (path.endswith(".py") or _PROSE.search(path)))
        return all(map(self.is_on_both, data)) and not self.has_dependencies

    def sources(self, side: SideName, checkout: Path, folders: Collection[str]) -> Iterator[str]:
        """Where a program may find what differs, or a copy in `folders`."""
        root = self.roots[side]
        for path in self._watched(side) if self.must_be_opened else ():
            yield from (str(root / path), str(checkout / path))
            yield from (str(root / folder / _as_imported(root, path)) for folder in folders)

    def is_on_both(self, path: str) -> bool:
        return all(os.path.lexists(root / path) for root in self.roots.values())

    def data_files(self, side: SideName) -> list[str]:
        """Those that C code could open, or the interpreter before a recording starts."""
        files = (path for path in self._watched(side) if (self.roots[side] / path).is_file())
        left_out = () if self.is_only_prose else _READ_BY_PYTHON
        return [path for path in files if not path.endswith(left_out)]

    def watch(self, side: SideName, checkout: Path, repeat_s: float) -> dict[str, object]:
        """What a side's `Recorder` is to look out for. Calls are repeated for `repeat_s`."""
        root, marks, own = self.roots[side], self.marks.get(side, {}), self._watched(side)
        python = self.python if side == "candidate" else {}
        lone = [path for path in own if not self.is_on_both(path)]
        folders = {os.path.dirname(path) or "." for path in lone}
        # If both sides ran the user's copy, or an installed one, neither would meet its own.
        copies = {str(checkout / path): f"{path} in your checkout" for path in own}
        return {
            "root": f"{root}{os.sep}",
            "repeat_s": repeat_s,
            "selects": True,
            "minds_processes": not self.is_only_prose,
            "follows_programs": self.follows_programs,
            "python": {
                str(root / path): {
                    **vars(python.get(path) or FileWatch(is_whole=path in own)),
                    "label": path,
                    "marks": dict(marks.get(path, {})),
                    "source": (root / path).read_bytes(),
                }
                for path in {*python, *marks}
                if (root / path).is_file()
            },
            "statements": sum(len(each) for side in self.marks.values() for each in side.values()),
            "files": copies | {str(root / path): path for path in own},
            "not_for_runner": {str(root / path): path for path in own if self._spares_pytest(path)},
            "lone": {str(root / path): path for path in lone},
            "folders": {str(root / folder): f"the folder {folder}" for folder in folders},
            "modules": {_module_name(root, path): path for path in own if path.endswith(".py")},
        }

    def _watched(self, side: SideName) -> list[str]:
        own = [path for path in self.paths if os.path.lexists(self.roots[side] / path)]
        return own if side == "candidate" else [path for path in own if not self.is_on_both(path)]

    def _spares_pytest(self, path: str) -> bool:
        """It reads Python files to show a failure, and settings of which few are its own."""
        if PurePosixPath(path).name not in _SETTINGS:
            return path.endswith(".py")
        old, new = (_pytests_settings(root / path) for root in self.roots.values())
        return old == new


def find_difference(
    roots: Mapping[SideName, Path], paths: Iterable[str], marks: Marks | None = None
) -> Difference:
    """Out of `paths`, whose bytes differ."""
    paths, marks = list(paths), marks or {}
    old, new = (Sources(roots[side]) for side in SIDES)
    spread = Spread(old, new, marks.get("candidate", {}))
    for path in paths:
        if path.endswith(".py") and _is_plain(roots["candidate"] / path):
            try:
                spread.compare(path)
            except RecursionError:
                spread.files[path].is_whole = True
    spread.finish()
    return Difference(roots, paths, spread, spread.files, marks)


def _pytests_settings(file: Path) -> object:
    try:
        if file.suffix == ".toml":
            return tomllib.loads(file.read_text("utf-8")).get("tool", {}).get("pytest")
        return _PYTESTS_SECTION.findall(file.read_bytes())
    except (OSError, ValueError, AttributeError):
        return file


def _is_plain(file: Path) -> bool:
    return file.is_file() and not file.is_symlink()


def _as_imported(root: Path, path: str) -> Path:
    """From the folder that holds its outermost package."""
    file = Path(path)
    packages = takewhile(lambda folder: (root / folder / "__init__.py").exists(), file.parents[:-1])
    return Path(*reversed([folder.name for folder in packages]), file.name)


def _module_name(root: Path, path: str) -> str:
    parts = _as_imported(root, path).with_suffix("").parts
    return ".".join(part for part in parts if part != "__init__")
