"""What differs between the sides, sorted by how a case could meet it."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile
from pathlib import Path

from perfwatch.adapters.python.reach.lines import Position
from perfwatch.adapters.python.reach.syntax import EditedFunction, edited_functions
from perfwatch.measure.process.site import holds_tools
from perfwatch.model.result import SideName

Marks = Mapping[SideName, Mapping[str, Mapping[Position, int]]]

_DOCSTRING_OF = re.compile(
    rb"\b(\w+)(?:\.| import )__doc__\b(?!\s*[+%]?=[^=])|getdoc\((?:\w+\.)*(\w+)"
)
# Far quicker, and most files have neither.
_ASKS = re.compile(rb"__doc__|getdoc")
_NATIVE = re.compile(r".*\.(so(\.\d+)*|dylib)")
# No C code is expected to open these.
_READ_BY_PYTHON = (".py", ".md", ".rst")


@dataclass
class Difference:
    """Paths are from the roots. It is false if the sides hold the same code and data."""

    roots: Mapping[SideName, Path]
    # Files and folders. Any use of one counts, apart from importing one of `functions`.
    paths: list[str] = field(default_factory=list)
    # The Python files among them of which only some functions differ.
    functions: dict[str, list[EditedFunction]] = field(default_factory=dict)
    # For each side and path, the changed statements that are to report, each with its number.
    marks: Marks = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.paths)

    @property
    def reaching_all(self) -> str | None:
        """A path whose use no recording would show."""
        for path in self.paths:
            linked = any((root / path).is_symlink() for root in self.roots.values())
            if linked or _NATIVE.fullmatch(path):
                return path
        return None

    def is_on(self, side: SideName, path: str) -> bool:
        return os.path.lexists(self.roots[side] / path)

    def data_files(self, side: SideName) -> list[str]:
        """Those that C code could open, or the interpreter before a recording starts."""
        files = {path: self.roots[side] / path for path in self.paths}
        return [
            path
            for path, file in files.items()
            if file.is_file() and not path.endswith(_READ_BY_PYTHON)
        ]

    def watch(self, side: SideName, checkout: Path, repeat_s: float) -> dict[str, object]:
        """What a side's `Recorder` is to look out for. Calls are repeated for `repeat_s`."""
        root, marks = self.roots[side], self.marks.get(side, {})
        own = [path for path in self.paths if self.is_on(side, path)]
        lone = [path for path in own if not all(self.is_on(each, path) for each in self.roots)]
        folders = {os.path.dirname(path) or "." for path in lone}
        # If both sides ran the user's copy, or an installed one, neither would meet its own.
        copies = {str(checkout / path): f"{path} in your checkout" for path in own}
        return {
            "root": f"{root}{os.sep}",
            "repeat_s": repeat_s,
            "selects": True,
            "marks": {str(root / path): marks[path] for path in own if path in marks},
            "files": copies | {str(root / path): path for path in own},
            "lone": {str(root / path): path for path in lone},
            "folders": {str(root / folder): f"the folder {folder}" for folder in folders},
            "functions": {
                str(root / path): {getattr(edit, side): edit.name for edit in edits}
                for path, edits in self.functions.items()
            },
            "modules": {_module_name(root, path): path for path in own if path.endswith(".py")},
        }


def find_difference(
    roots: Mapping[SideName, Path], paths: Iterable[str], marks: Marks | None = None
) -> Difference:
    """Out of `paths`, whose bytes differ. Comments, layout and docstrings do not count."""
    difference = Difference(roots, marks=marks or {})
    documented = cache(lambda: set(_read_docstrings(roots["candidate"])))
    for path in paths:
        old, new = roots["baseline"] / path, roots["candidate"] / path
        edits = None
        if path.endswith(".py") and _is_plain(old) and _is_plain(new):
            same_mode = old.stat().st_mode == new.stat().st_mode
            module = _module_name(roots["candidate"], path).rpartition(".")[2]
            names = documented() | ({""} if module in documented() else set())
            edits = (
                edited_functions(old.read_bytes(), new.read_bytes(), names) if same_mode else None
            )
        if edits:
            difference.functions[path] = edits
        if edits != []:
            difference.paths.append(path)
    return difference


def _read_docstrings(root: Path) -> Iterator[str]:
    """The names whose docstring some file asks for, as a command line's parser may."""
    for folder, inside, files in os.walk(root):
        inside[:] = [name for name in inside if not holds_tools(Path(folder, name))]
        for file in (Path(folder, name) for name in files if name.endswith(".py")):
            if _is_plain(file) and _ASKS.search(source := file.read_bytes()):
                yield from (b"".join(each).decode() for each in _DOCSTRING_OF.findall(source))


def _is_plain(file: Path) -> bool:
    return file.is_file() and not file.is_symlink()


def _module_name(root: Path, path: str) -> str:
    file = Path(path)
    packages = takewhile(lambda folder: (root / folder / "__init__.py").exists(), file.parents[:-1])
    parts = [*reversed([folder.name for folder in packages]), file.stem]
    return ".".join(part for part in parts if part != "__init__")
