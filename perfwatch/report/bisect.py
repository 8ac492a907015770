"""A bisection as words, for the terminal and for markdown."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.text import Text

from perfwatch.model.bisect import Bisection, Blame, Commit, Comparison
from perfwatch.model.names import short_name
from perfwatch.report import wording
from perfwatch.report.escape import one_line
from perfwatch.report.markdown import render_template
from perfwatch.report.resultfile import dump_json
from perfwatch.report.terminal import show, show_result, why_sections
from perfwatch.report.why import Why, inquiries_of, whys
from perfwatch.units import plural

MOST_SUSPECTS = 20
_WHY_A_RANGE = {
    "skipped": "Commits in between could not be built or run.",
    "spread": "The slowdown is spread out: the commits that were tried stay under the threshold.",
    "unsettled": "No single commit could be confirmed. A larger budget may settle it.",
    "interrupted": "The search was interrupted.",
}


@dataclass(frozen=True)
class Account:
    """One blame, arranged for reading and not yet escaped."""

    name: str
    # This and the sentences hold no text of the user's but units.
    headline: str
    suspects: tuple[Commit, ...]
    more: int
    sentences: tuple[str, ...]
    whys: tuple[Why, ...]
    comparisons: tuple[str, ...]


def account_for(blame: Blame) -> Account:
    span = blame.span
    if blame.commit:
        headline = f"the first bad commit is {blame.commit[:10]}"
    else:
        count = plural(len(blame.suspects), "commit")
        headline = f"got worse within {span.baseline[:10]}..{span.candidate[:10]} ({count})"
    return Account(
        name=short_name(blame.case or blame.benchmark),
        headline=headline,
        suspects=blame.suspects[:MOST_SUSPECTS],
        more=len(blame.suspects[MOST_SUSPECTS:]),
        sentences=tuple(_sentences(blame)),
        whys=whys(list(inquiries_of(blame.explained, blame.commit))) if blame.explained else (),
        comparisons=tuple(
            f"{each.baseline[:10]} -> {each.candidate[:10]}  {_finding(each, blame.unit)}"
            for each in blame.comparisons
        ),
    )


def describe_blame(blame: Blame) -> str:
    """One sentence without figures, since the report has given its own."""
    account = account_for(blame)
    subjects = (each.subject.replace("`", "'").strip() for each in blame.suspects if blame.commit)
    subject = next((f", `{each}`" for each in subjects if each), "")
    return f"{account.name}: {account.headline}{subject}."


def dump_bisection(bisection: Bisection) -> str:
    return dump_json(bisection, ("format_version", "commit"))


def render_bisection(bisection: Bisection) -> str:
    """As markdown."""
    return render_template(
        "bisect.md.j2", accounts=list(map(account_for, bisection.blames)), errors=bisection.errors
    )


def show_bisection(bisection: Bisection) -> None:
    if not bisection.blames:
        # Its first line would say "passed" of a search that found nothing.
        reasons = bisection.errors or bisection.ends.errors
        show_result(bisection.ends.model_copy(update={"errors": reasons}))
        return
    for account in map(account_for, bisection.blames):
        details = [
            *(f"{each.commit} {each.subject}" for each in account.suspects),
            *([f"and {account.more} more"] if account.more else []),
            *account.sentences,
        ]
        show(
            Text(one_line(f"{account.name}: {account.headline}"), style="bold"),
            *(Text(f"  {one_line(line)}") for line in details),
            *why_sections(account.whys),
            "",
            *(Text(f"  {one_line(line)}", style="dim") for line in account.comparisons),
            "",
        )
    took = Text(f"Took {wording.describe_elapsed(bisection.seconds)}.", style="dim")
    show(*(Text(one_line(error)) for error in bisection.errors), took)


def _sentences(blame: Blame) -> Iterator[str]:
    where = "Against its parent" if blame.commit else "Over these commits"
    yield f"{where}: {_finding(blame.span, blame.unit)}."
    if blame.span != blame.total:
        ends = f"{blame.total.baseline[:10]} to {blame.total.candidate[:10]}"
        yield f"All the way from {ends}: {_finding(blame.total, blame.unit)}."
    if blame.answer != "commit":
        yield _WHY_A_RANGE[blame.answer]
    if blame.merge:
        yield f"It came in with the merge {blame.merge[:10]}."
    if rest := blame.rest:
        yield (
            f"More follows: {_finding(rest, blame.unit)}. "
            f"To find it, bisect from {rest.baseline[:10]} to {rest.candidate[:10]}."
        )


def _finding(comparison: Comparison, unit: str) -> str:
    change = comparison.change
    if change is None:
        return ": ".join(filter(None, (comparison.outcome, comparison.reason)))
    estimate = wording.describe_estimate(change, unit)
    interval = "" if change.low == change.high else wording.describe_interval(change, unit)
    return f"{comparison.outcome}, {estimate}" + (f" ({interval})" if interval else "")
