"""What a search found, as the records of a result."""

from collections.abc import Iterator, Sequence

from perfwatch.checkout.hunks import Hunk
from perfwatch.gate.explain.search import FoundCauses
from perfwatch.model.explanation import Cause
from perfwatch.model.result import CaseResult
from perfwatch.units import plural, some_of

_MOST_LINES, _MOST_BYTES_A_LINE = 200, 500
_MOST_SUSPECTS = 10
_FAR_BEYOND_THE_BASELINE = 1.5


def causes_of(finding: FoundCauses, hunks: Sequence[Hunk], case: CaseResult) -> list[Cause]:
    return _records(finding, [hunks[at] for at in sorted(finding.causes)], case)


def suspects_of(finding: FoundCauses, hunks: Sequence[Hunk], case: CaseResult) -> list[Cause]:
    return _records(finding, [hunks[at] for at in sorted(finding.lies_in)[:_MOST_SUSPECTS]], case)


def _records(finding: FoundCauses, hunks: Sequence[Hunk], case: CaseResult) -> list[Cause]:
    return [
        Cause(
            case=case.name,
            metric=case.metric,
            path=printable(hunk.file.path),
            start=hunk.start,
            end=hunk.end,
            recovered=min(finding.recovered, 1),
            proven=finding.proven,
            diff="\n".join(
                _text(line[:_MOST_BYTES_A_LINE].rstrip(b"\r\n"))
                for line in hunk.lines[:_MOST_LINES]
            ),
        )
        for hunk in hunks
    ]


def notes_on(finding: FoundCauses, hunks: Sequence[Hunk]) -> Iterator[str]:
    if not hunks:
        yield "The sides differ only in the config and in `from_candidate` paths."
    if finding.lies_in:
        paths = list(dict.fromkeys(hunks[at].file.path for at in sorted(finding.lies_in)))
        yield (
            f"Most of the slowdown seems to lie in {len(finding.lies_in):,} of the change's "
            f"{plural(len(hunks), 'edit')}, in {some_of(paths)}."
        )
    if finding.recovered > _FAR_BEYOND_THE_BASELINE:
        yield (
            "Without these lines the case does far better than the baseline. Either another part "
            "of the change is a gain, or the work is then no longer done."
        )
    for file in (hunks[at].file for at in sorted(finding.causes) if hunks[at].part is None):
        if file.old and file.new and file.old.path != file.new.path:
            yield f"{file.new.path} was renamed from {file.old.path}."
        elif file.new and file.new.is_submodule:
            yield f"{file.path} is a submodule, whose own changes were not searched."


def printable(text: str) -> str:
    """A path may hold bytes that are no UTF-8, and that a result file cannot."""
    return _text(text.encode(errors="surrogateescape"))


def _text(content: bytes) -> str:
    return content.decode(errors="replace")
