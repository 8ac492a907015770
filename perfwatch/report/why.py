"""The lines that cause a regression and the functions that gained time, arranged for reading."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from textwrap import dedent
from urllib.parse import quote

from perfwatch.model.explanation import Cause, Explanation, Hotspot, Outcome
from perfwatch.model.names import short_name
from perfwatch.model.nightly import NightResult
from perfwatch.model.result import BenchmarkResult, Result
from perfwatch.report import wording
from perfwatch.units import format_amount, plural

_MOST_CAUSES, _MOST_DIFFS, _MOST_HOTSPOTS, _MOST_NOTES = 10, 3, 3, 5
_MOST_LINES, _LONGEST_LINE = 12, 160
_WITHOUT_CAUSES = {
    Outcome.SPREAD: "The {loss} is spread over the change: no few lines cause most of it.",
    Outcome.OUT_OF_TIME: "The time ran out before the lines that cause the {loss} were found.",
}
_NOT_FOUND = "The lines that cause the {loss} were not found."


@dataclass(frozen=True)
class SourceLink:
    """`text` is like `src/a.py:40-44`. `url` needs no escaping."""

    text: str
    url: str | None = None


@dataclass(frozen=True)
class Excerpt:
    place: SourceLink
    diff: str


@dataclass(frozen=True)
class Gain:
    function: str
    place: SourceLink | None
    baseline: str
    candidate: str


@dataclass(frozen=True)
class Why:
    """For the cases that have the same causes. The first of them was measured and profiled."""

    # The first one's, or none if it is about all that regressed.
    names: tuple[str, ...]
    more: int
    # It holds no text of the user's.
    sentence: str
    excerpts: tuple[Excerpt, ...]
    gains: tuple[Gain, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Inquiry:
    """All that is known of why one case regressed."""

    explanation: Explanation
    title: str
    # Such as `12.0% slower` and `slowdown`.
    worse: str
    loss: str
    size: float
    causes: tuple[Cause, ...]
    hotspots: tuple[Hotspot, ...]
    # Whose lines they are, if that is a commit. `is_blamed` if a bisection chose it.
    commit: str | None
    is_blamed: bool = False


def inquiries(result: Result) -> list[Inquiry]:
    """Those that found causes first, and among them the worst."""
    side = result.candidate
    commit = None if side.dirty else side.branch_tip or side.commit
    found = [each for benchmark in result.benchmarks for each in inquiries_of(benchmark, commit)]
    bisections = result.bisections if isinstance(result, NightResult) else ()
    found += [
        replace(each, is_blamed=True)
        for bisection in bisections
        for blame in bisection.blames
        if blame.explained
        for each in inquiries_of(blame.explained, blame.commit)
    ]
    return sorted(found, key=lambda each: (not each.causes, -each.size))


def inquiries_of(benchmark: BenchmarkResult, commit: str | None) -> Iterator[Inquiry]:
    cases = {(case.name, case.metric): case for case in benchmark.cases}
    explanations = {
        (each.case, each.metric): Explanation(case=each.case, outcome=Outcome.FOUND)
        for each in benchmark.causes
    } | {(each.case, each.metric): each for each in benchmark.explanations}
    for key, each in explanations.items():
        case = cases.get(key)
        is_time = case is None or case.unit == "s"
        yield Inquiry(
            each,
            title=wording.case_title(case) if case else each.case,
            worse=wording.describe_loss(case.change, case) if case else "worse",
            loss="slowdown" if is_time else "regression",
            size=wording.size_of(case.change if case else None),
            causes=tuple(one for one in benchmark.causes if (one.case, one.metric) == key),
            hotspots=tuple(one for one in benchmark.hotspots if is_time and one.case == each.case),
            commit=commit,
        )


def whys(
    found: Sequence[Inquiry], source_pages: str | None = None, regressed: Collection[str] = ()
) -> tuple[Why, ...]:
    """`regressed` are the titles of all the cases that did."""
    groups: dict[object, list[Inquiry]] = {}
    for each in found:
        lines = frozenset((cause.path, cause.start, cause.end) for cause in each.causes)
        suspects = tuple((one.path, one.start) for one in each.explanation.suspects)
        key = lines or (each.explanation.outcome, each.loss, each.hotspots, suspects)
        groups.setdefault((each.commit, key), []).append(each)
    only = set(regressed) if len(groups) == 1 else set()
    return tuple(_why(group, source_pages, only) for group in groups.values())


def describe_causes(inquiry: Inquiry) -> str:
    causes, loss = inquiry.causes, inquiry.loss
    of = f" of commit {inquiry.commit[:10]}" if inquiry.is_blamed and inquiry.commit else ""
    if not causes:
        said = _WITHOUT_CAUSES.get(inquiry.explanation.outcome, _NOT_FOUND).format(loss=loss)
        count = len(inquiry.explanation.suspects)
        suspects = "This edit is the suspect." if count == 1 else "These edits are suspects."
        return f"{said} {suspects}" if count else said
    what = "this change" if len(causes) == 1 else f"these {len(causes):,} changes"
    recovered = min(cause.recovered for cause in causes)
    share = "all" if recovered >= 0.995 else f"{max(recovered, 0):.0%}"
    if all(cause.proven for cause in causes):
        return f"Undoing {what}{of} takes away {share} of the {loss}."
    return f"Undoing {what}{of} seems to take away {share} of the {loss}, but that is not proven."


def _why(group: list[Inquiry], source_pages: str | None, self_evident: set[str]) -> Why:
    first = group[0]
    names = [
        *(each.title for each in group),
        *(short_name(n) for e in group for n in e.explanation.also),
    ]
    names = [] if set(names) == self_evident else list(dict.fromkeys(names))
    # The hunks that only have to be undone with the costly one come after it.
    causes = list(first.causes or first.explanation.suspects)
    causes.sort(key=lambda cause: not _holds_a_hotspot(cause, first.hotspots))
    # Those of the others are about other profiles, and may say the opposite.
    notes = list(first.explanation.notes)
    if unlisted := len(causes[_MOST_CAUSES:]):
        notes.insert(0, f"The result file has {plural(unlisted, 'more change')}.")

    def place(path: str, start: int | None, end: int | None) -> SourceLink:
        lines = [str(each) for each in dict.fromkeys((start, end)) if each]
        text = ":".join(filter(None, (path, "-".join(lines))))
        return SourceLink(text, _url(source_pages, first.commit, path, lines))

    def gain(hotspot: Hotspot) -> Gain:
        before = format_amount(hotspot.baseline, "s") if hotspot.baseline else "not seen"
        times = before, format_amount(hotspot.candidate, "s")
        if hotspot.path:
            return Gain(hotspot.function, place(hotspot.path, hotspot.line, None), *times)
        name = re.fullmatch(r"(.+?) \((.+)\)", hotspot.function[:_LONGEST_LINE])
        return Gain(
            name[1] if name else hotspot.function, SourceLink(name[2]) if name else None, *times
        )

    return Why(
        names=tuple(names[:1]),
        more=len(names[1:]),
        sentence=describe_causes(first),
        excerpts=tuple(
            Excerpt(place(each.path, each.start, each.end), _short(each.diff) * (at < _MOST_DIFFS))
            for at, each in enumerate(causes[:_MOST_CAUSES])
        ),
        gains=tuple(map(gain, first.hotspots[:_MOST_HOTSPOTS])),
        notes=tuple(notes[:_MOST_NOTES]),
    )


def _holds_a_hotspot(cause: Cause, hotspots: Sequence[Hotspot]) -> bool:
    lines = range(cause.start or 0, (cause.end or 0) + 1)
    return any(each.path == cause.path and each.line in lines for each in hotspots)


def _url(pages: str | None, commit: str | None, path: str, lines: list[str]) -> str | None:
    """A result file can hold anything, so each part must keep the link inside the repository."""
    start = f"{pages}{commit}"
    if not re.fullmatch(r"https?://[\w.:~/-]+/[0-9a-f]{40,64}", start) or ".." in path.split("/"):
        return None
    # Without `plain`, a file such as a README is shown rendered, and has no lines.
    anchor = f"?plain=1#L{'-L'.join(lines)}" if lines else ""
    return f"{start}/{quote(path, errors='replace')}{anchor}"


def _short(diff: str) -> str:
    """Its first lines, without the indentation that they share. Removed ones give way first."""
    lines = [line.removesuffix("\r") for line in diff.removesuffix("\n").split("\n")]
    order = sorted(range(len(lines)), key=lambda at: not lines[at].startswith("+"))
    kept = [lines[at] for at in sorted(order[:_MOST_LINES])]
    bodies = dedent("\n".join(line[1:].expandtabs(4) for line in kept)).split("\n")
    shown = [
        f"{line[:1]} {body[:_LONGEST_LINE]}{'…' * (len(body) > _LONGEST_LINE)}".rstrip()
        for line, body in zip(kept, bodies, strict=True)
    ]
    if more := len(lines) - len(kept):
        shown.append(f"  … and {plural(more, 'more line')}")
    return "\n".join(shown)
