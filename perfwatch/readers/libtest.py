"""The text of `cargo bench`, and of harnesses that copy it. One figure a benchmark."""

import re

from perfwatch.model.series import Selector
from perfwatch.readers.building import Found, parse_unit
from perfwatch.readers.source import Source

OPENING_LINE = re.compile(r"^running (\d{1,9}) tests?[ \t]*$", re.MULTILINE)
_RESULT = re.compile(r"(?:^|\.\.\. )bench:[ \t]+\d", re.MULTILINE)
_FIGURE = re.compile(r"bench:\s+((?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)\s+(\S+)\s+\(\+/-[^)]*\)")
_TARGET = re.compile(r"Running .*[/\\]deps[/\\]([\w-]+)-[0-9a-f]+(?:\.exe)?\)?")


def recognises_text(text: str) -> bool:
    return bool(_RESULT.search(text))


def read_text(source: Source) -> Found:
    found = Found()
    names = _Names(found)
    waiting: str | None = None
    announced = 0
    for number, line in source.lines():
        if line.startswith("test ") and " ..." in line:
            if waiting:
                found.fail(names.of(waiting), "it stopped without a result")
            # Warnings or the benchmark's own output can come between the name and the outcome.
            waiting, _, line = (
                part.strip() for part in line.removeprefix("test ").rpartition(" ...")
            )
            announced -= 1
        if waiting and _outcome(line, waiting, names, source, number):
            waiting = None
        elif target := _TARGET.fullmatch(line):
            names.start(target[1])
        elif opening := OPENING_LINE.match(line):
            announced = int(opening[1])
        elif line.startswith("test result:"):
            announced = 0
        elif line.startswith(("error: bench failed", "error: could not compile")):
            if all(entry.skipped for entry in found.absent):
                found.fail(names.of(waiting) if waiting else "cargo bench", line)
            waiting, announced = None, 0
    if waiting or announced > 0:
        raise source.error("it is cut off before the last benchmark's result")
    return found


class _Names:
    """A name that recurs is another benchmark, unless cargo says that it ran a target again."""

    def __init__(self, found: Found) -> None:
        self.found = found
        self.target = ""
        self._given: dict[tuple[str, str], str] = {}
        self._in_this_process: set[str] = set()

    def start(self, target: str) -> None:
        self.target = target
        self._in_this_process = set()

    def of(self, name: str) -> str:
        key = (self.target, name)
        if name in self._in_this_process:
            return self.found.unique(name)
        self._in_this_process.add(name)
        if key not in self._given:
            self._given[key] = self.found.unique(name)
        return self._given[key]


def _outcome(text: str, name: str, names: _Names, source: Source, line: int) -> bool:
    """Record the outcome if `text` is one."""
    if text.startswith("bench:"):
        figure = _FIGURE.match(text)
        if figure is None:
            raise source.error(f"the result of {name} is cut off or damaged", line=line)
        runs = [[float(figure[1].replace(",", ""))]]
        selector = Selector(name, names.target)
        names.found.add(names.of(name), parse_unit(figure[2]), runs, selector=selector)
    elif text.startswith("FAILED"):
        names.found.fail(names.of(name), "cargo bench marked it FAILED")
    elif text.startswith("ignored"):
        names.found.skip(name, "it was ignored")
    else:
        return text == "ok"
    return True
