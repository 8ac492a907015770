"""In words: how much of the change was timed, and which parts were not."""

from collections.abc import Iterator

from perfwatch.model.coverage import Coverage, FileCoverage, LineState, Ranges, lines_of, ranges_of
from perfwatch.units import plural, some_of

_MOST_RANGES = 8
_GAPS = (
    ((LineState.UNTIMED, LineState.BROKEN), "ran, but not under the clock"),
    ((LineState.UNREAD,), "set a value that no case read"),
    ((LineState.UNSEEN,), "may have run in another process or interpreter"),
    ((LineState.NOT_RUN,), "never ran"),
)
_WHOLE = {
    "not_run": "no timed run read it, or used a build that did",
    "unknown": "it is not known whether a timed run used it",
}


def describe_coverage(coverage: Coverage | None) -> str:
    """Such as `41 of 52 changed lines were timed.` Empty if no code changed."""
    if coverage is None:
        return ""
    wholes, said = [file.whole for file in coverage.files if file.whole], []
    if coverage.changed:
        lines = plural(coverage.changed, "changed line")
        said.append(f"{coverage.timed:,} of {lines} {_was(coverage.changed)} timed.")
    if wholes:
        files = plural(len(wholes), f"{'other ' * bool(said)}changed file")
        read = wholes.count("timed")
        said.append(f"{read:,} of {files} {_was(len(wholes))} used by a timed run.")
    return " ".join(said)


def untimed_parts(coverage: Coverage | None) -> Iterator[tuple[str, str]]:
    """Each path that was not timed in full, with what to say of it."""
    for file in coverage.files if coverage else ():
        if not file.is_measured:
            yield file.path, _WHOLE[file.whole] if file.whole else "; ".join(_gaps(file))


def describe_brief(coverage: Coverage | None) -> str:
    count = coverage.count("brief") if coverage else 0
    if not count:
        return ""
    return (
        f"{plural(count, 'changed line')} {_was(count)} timed only in short runs, which can miss "
        "a cost that comes with every hundredth call."
    )


def _gaps(file: FileCoverage) -> Iterator[str]:
    for part in file.parts:
        noun = "line" if part is file else "deleted line"
        states = {line: state for spans, state in part.spans() for line in lines_of(spans)}
        for wanted, said in _GAPS:
            if ranges := ranges_of(line for line, state in states.items() if state in wanted):
                yield f"{_lines(noun, ranges)} {said}"


def _lines(noun: str, ranges: Ranges) -> str:
    shown = [f"{first}-{last}" if last > first else str(first) for first, last in ranges]
    return f"{noun}{'s' * (shown != [str(ranges[0][0])])} {some_of(shown, _MOST_RANGES)}"


def _was(count: int) -> str:
    return "was" if count == 1 else "were"
