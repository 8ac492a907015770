"""`go test -bench`, as text or with `-json`. A header block starts a process."""

import json
import math
import re
from dataclasses import dataclass, field, replace

from perfwatch.model.result import Better
from perfwatch.model.series import NotANumber, Selector
from perfwatch.readers.building import Found, parse_unit, with_params
from perfwatch.readers.source import Source

CLOSING_LINE = re.compile(r"^(?:PASS[ \t]*$|(?:ok|FAIL)[ \t]+\S+[ \t]+[\d(\[])", re.MULTILINE)
_RESULT = re.compile(
    r"^[ \t]*(?:Benchmark\S*[ \t]+\d+[ \t]+[-+]?[\d.]\S*[ \t]+\S|goos: \w|--- FAIL: Benchmark)",
    re.MULTILINE,
)
_EVENT = re.compile(r'^\{(?:"Time":"[^"\n]*",)?"Action":"', re.MULTILINE)
_NAME = re.compile(r"Benchmark(?![a-z])\S*")
_SETTING = re.compile(r"([a-z][^\sA-Z:]*):\s+(.*)")
_OUTCOME = re.compile(r"--- (FAIL|SKIP): (Benchmark\S*)")
_AFTER_COUNT = re.compile(r"\d\t(?= *[\d.]+ ns/op)")
_HEADER = ("goos", "goarch", "pkg", "cpu")
_STANDARD_UNITS = ("ns/op", "MB/s", "B/op", "allocs/op")

_Settings = tuple[tuple[str, str], ...]


def recognises_text(text: str) -> bool:
    return bool(_RESULT.search(text) or _EVENT.search(text))


def read_text(source: Source) -> Found:
    if _EVENT.search(source.text):
        source = _printed(source)
    log = _Log(source)
    for number, line in source.lines():
        log.take(line, number)
    return log.finish()


def _printed(source: Source) -> Source:
    """The text behind `-json`. A line can span events, and packages can interleave."""
    packages: dict[str, list[str]] = {}
    for number, line in source.lines():
        if not line.startswith("{"):
            continue
        try:
            event = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise source.error("the JSON is cut off or damaged", line=number) from error
        packages.setdefault(str(event.get("Package")), []).append(str(event.get("Output", "")))
    return replace(source, text="".join("".join(parts) for parts in packages.values()))


def _from_name(line: str) -> str:
    """Without what a benchmark printed, with no newline, in front of its name."""
    head, tab, rest = line.partition("\t")
    _, marker, name = head.rstrip().rpartition(" ")[2].partition("Benchmark")
    if not (tab and marker) or line.startswith(marker) or "--- " in head:
        return line
    return f"{marker}{name}\t{rest}"


def _figures(words: list[str]) -> dict[str, float] | None:
    """Read `1000 12.5 ns/op 48 B/op`, or return None."""
    if len(words) < 3 or len(words) % 2 == 0 or not words[0].isdecimal():
        return None
    try:
        return {unit: float(value) for value, unit in zip(words[1::2], words[2::2], strict=True)}
    except ValueError:
        return None


def _figures_after_output(line: str) -> dict[str, float] | None:
    """What a benchmark prints without a newline ends up in front of its figures."""
    if start := _AFTER_COUNT.search(line):
        return _figures(["1", *line[start.end() :].split()])
    return _figures(line.split()) if "\t" in line else None


@dataclass
class _Log:
    source: Source
    found: Found = field(default_factory=Found)
    # (package, name) -> process -> the settings and figures of each result line.
    results: dict[tuple[str, str], dict[int, list[tuple[_Settings, dict[str, float]]]]] = field(
        default_factory=dict
    )
    directions: dict[str, Better] = field(default_factory=dict)
    header: dict[str, str] = field(default_factory=dict)
    settings: _Settings = ()
    process: int = 0
    after_blank: bool = True
    failure_named: bool = False
    # A name whose figures are still to come, because the benchmark printed something.
    waiting: str | None = None
    units: set[str] = field(default_factory=lambda: set(_STANDARD_UNITS))

    def take(self, line: str, number: int) -> None:
        line = _from_name(line)
        words = line.split()
        setting = _SETTING.fullmatch(line)
        if outcome := _OUTCOME.search(line):
            self._no_result(outcome[2], failed=outcome[1] == "FAIL")
        elif words and _NAME.fullmatch(words[0]):
            self._benchmark(words, line, number)
        elif self.waiting and (figures := _figures_after_output(line)):
            self._result(self.waiting, figures)
        elif setting:
            self._setting(setting[1], setting[2])
        elif line == "FAIL" or CLOSING_LINE.match(line):
            self._close(words)
        elif len(words) > 2 and words[0] == "Unit":
            self._unit(words[1], words[2:])
        self.after_blank = not line or (self.after_blank and setting is not None)

    def _benchmark(self, words: list[str], line: str, number: int) -> None:
        figures = _figures(words[1:]) or _figures_after_output(line)
        if figures is None:
            if len(words) > 2 and words[1].isdecimal() and words[-1] in _STANDARD_UNITS:
                raise self.source.error(f"the figures of {words[0]} are damaged", line=number)
            # A sentence that starts with the word is log noise.
            if re.match(r"Benchmark\w", words[0]):
                self.waiting = words[0]
        elif words[-1] not in self.units and self._is_cut(line, words[-1]):
            raise self.source.error("it is cut off in the middle of a result", line=number)
        else:
            self._result(words[0], figures)

    def _is_cut(self, line: str, unit: str) -> bool:
        return self.source.text.endswith(line) and any(
            known.startswith(unit) for known in self.units
        )

    def _result(self, name: str, figures: dict[str, float]) -> None:
        # go test prints this for a benchmark that panicked before it had a count.
        if math.isnan(figures.get("ns/op", 0)):
            self._no_result(name, failed=True, reason="it stopped without a result")
            return
        processes = self.results.setdefault((self.header.get("pkg", ""), name), {})
        processes.setdefault(self.process, []).append((self.settings, figures))
        self.units.update(figures)
        self.waiting = None

    def _setting(self, key: str, value: str) -> None:
        if key in _HEADER:
            if key in self.header or not self.header:
                self._next_process()
            self.header[key] = value
            self.found.unfinished |= key == "goos"
            self.found.processor = self.header.get("cpu", self.found.processor)
        # What a benchmark prints can look like a setting, but follows no blank line.
        elif self.after_blank and len(self.settings) < 20:
            self.settings = tuple((dict(self.settings) | {key: value}).items())

    def _next_process(self) -> None:
        if self.waiting:
            self._no_result(self.waiting, failed=True, reason="it stopped without a result")
        self.process += 1
        self.header = {}

    def _unit(self, unit: str, properties: list[str]) -> None:
        if "better=higher" in properties:
            self.directions[unit] = "higher"
        elif "better=lower" in properties:
            self.directions[unit] = "lower"

    def _no_result(
        self, name: str, *, failed: bool, reason: str = "go test marked it FAIL"
    ) -> None:
        name = _full_name(self.header.get("pkg", ""), name)
        if failed:
            self.found.fail(name, reason)
            self.failure_named = True
        else:
            self.found.skip(name)
        self.waiting = None

    def _close(self, words: list[str]) -> None:
        if words[0] == "FAIL" and len(words) > 1 and not self.failure_named:
            if self.waiting:
                self._no_result(self.waiting, failed=True, reason="it stopped without a result")
            else:
                self.found.fail(words[1], "the package failed to build, panicked or failed a test")
        self.found.unfinished = False
        if words != ["FAIL"]:
            self.waiting, self.failure_named = None, False
            self._next_process()

    def finish(self) -> Found:
        if self.waiting:
            raise self.source.error(f"it is cut off before the result of {self.waiting}")
        for (package, name), processes in self.results.items():
            self._add(package, name, processes)
        return self.found

    def _add(
        self,
        package: str,
        name: str,
        processes: dict[int, list[tuple[_Settings, dict[str, float]]]],
    ) -> None:
        # A setting is part of the identity only where it tells results of one process apart.
        split = any(len({settings for settings, _ in lines}) > 1 for lines in processes.values())
        runs: dict[tuple[_Settings, str], dict[int, list[float]]] = {}
        for process, lines in processes.items():
            for settings, figures in lines:
                for metric, value in figures.items():
                    if math.isfinite(value) or metric == "ns/op":
                        key = (settings if split else (), metric)
                        runs.setdefault(key, {}).setdefault(process, []).append(value)
                    else:
                        self.found.not_numbers.append(NotANumber(_full_name(package, name), metric))
        for (settings, metric), values in runs.items():
            unit = parse_unit(metric)
            self.found.add(
                with_params(_full_name(package, name), dict(settings)),
                unit._replace(better=self.directions.get(metric, unit.better)),
                values.values(),
                metric=metric,
                selector=Selector(name, package, settings),
            )


def _full_name(package: str, name: str) -> str:
    return f"{package}.{name}" if package else name
