"""The changed lines of JavaScript and TypeScript, and the cases that ran them. No I/O."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from perfwatch.adapters.node.process import Request
from perfwatch.adapters.node.reach import CaseRecord, SideRecords
from perfwatch.adapters.node.scripts import SOURCE
from perfwatch.model.coverage import ChangedLine, ChangeTrace, FileChange, LineState, Sighting
from perfwatch.model.result import SIDES, SideName

# Blank, a comment, or only brackets.
_NO_CODE = re.compile(rb"(\xef\xbb\xbf)?[\s{}()\[\];,]*(//.*|/\*(?!.*\*/\s*\S).*|\*([\s/].*)?)?\s*")
_DECLARATION = re.compile(rb"(?:export )?(?:const|let|var) ([\w$]+)|import\W+([\w$]+)")


class ChangedLines:
    def __init__(self, changes: Iterable[FileChange], roots: Mapping[SideName, Path]) -> None:
        self._roots = roots
        # By the place that a worker names: the line's number and its file.
        self._lines: dict[SideName, dict[str, ChangedLine]] = {side: {} for side in SIDES}
        # The lines of the statement that declares each name at the top of a file.
        self._declared: dict[str, set[ChangedLine]] = {}
        # By the file that a worker names.
        self._paths: dict[str, str] = {}
        for change in changes:
            if SOURCE.search(change.path) and change.is_product and change.blocks:
                self._add(change)

    def sides(self) -> list[SideName]:
        """Those that have lines to follow."""
        return [side for side in SIDES if self._lines[side]]

    def watch(self, side: SideName) -> Request:
        root = self._roots[side]
        numbers: dict[str, list[int]] = {path: [] for path in self._paths}
        for place, line in self._lines[side].items():
            numbers[place.partition(" ")[2]].append(line.number)
        return {"root": str(root), "lines": numbers, "declared": list(self._declared)}

    def timed_by(self, side: SideName, record: CaseRecord) -> set[ChangedLine]:
        """A constant counts when it is read."""
        if not record.timed:
            return set()
        read = {line for name in record.timed["uses"] for line in self._declared[name]}
        return self._at(side, record.timed["lines"]) | (read & self._untimed(side, record))

    def trace(self, sides: Mapping[SideName, SideRecords]) -> ChangeTrace:
        """A file that no script is known to come from is left to be counted as a whole."""
        scripts = [(side, script) for side, each in sides.items() for script in each.scripts]
        seen = {self._paths[path] for _, script in scripts for path in script["sources"]}
        # A line that leaves no trace in its own script is a type. A bundle also drops unused code.
        bundled = {self._paths[p] for _, s in scripts if s["is_bundle"] for p in s["sources"]}
        code = {line for side, script in scripts for line in self._at(side, script["code"])}
        lines: dict[str, set[ChangedLine]] = {path: set() for path in seen}
        for line in (line for each in self._lines.values() for line in each.values()):
            if line in code or line.path in bundled:
                lines[line.path].add(line)
        return ChangeTrace(lines, list(self._sightings(sides)))

    def _sightings(self, sides: Mapping[SideName, SideRecords]) -> Iterator[Sighting]:
        for side, records in sides.items():
            for name, record in records.cases.items():
                yield Sighting(name, self.timed_by(side, record), LineState.TIMED)
                yield Sighting(name, self._untimed(side, record), LineState.UNTIMED)

    def _untimed(self, side: SideName, record: CaseRecord) -> set[ChangedLine]:
        return self._at(side, (place for take in record.untimed for place in take["lines"]))

    def _at(self, side: SideName, places: Iterable[str]) -> set[ChangedLine]:
        return {self._lines[side][place] for place in places}

    def _add(self, change: FileChange) -> None:
        """A deleted line is followed on the baseline, unless code has taken its place."""
        old, new = change.old.split(b"\n"), change.new.split(b"\n")
        files = {
            side: str(self._roots[side] / (path or change.path))
            for side, path in zip(SIDES, (change.old_path, change.new_path), strict=True)
        }
        self._paths |= dict.fromkeys(files.values(), change.path)
        for block in change.blocks:
            added = [number for number in block.new if not _NO_CODE.fullmatch(new[number - 1])]
            gone = [number for number in block.old if not _NO_CODE.fullmatch(old[number - 1])]
            side: SideName = "candidate" if added else "baseline"
            for number in added or gone:
                line = ChangedLine(change.path, number, is_deleted=not added)
                self._lines[side][f"{number} {files[side]}"] = line
                if name := _declaring(new if added else old, number):
                    self._declared.setdefault(name, set()).add(line)


def _declaring(text: list[bytes], number: int) -> str:
    """The name that the statement at the top of the file declares, which holds this line."""
    starts = (text[at] for at in reversed(range(number)) if text[at][:1].isalpha())
    match = _DECLARATION.match(next(starts, b""))
    return (match[1] or match[2]).decode() if match else ""
