"""The slowdowns that a change's own commits accept."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from perfwatch.checkout.repository import Repository
from perfwatch.measure.plan import Plan
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.result import Result
from perfwatch.model.sampling import Case
from perfwatch.model.trailer import KEY, KEY_REGEX, Trailer, parse_trailers, widest

_TOO_SHALLOW = (
    f"The clone lacks some commits of the change, so a {KEY} line may have been missed. "
    "Run `git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout."
)


class ChangeTrailers(NamedTuple):
    trailers: tuple[Trailer, ...] = ()
    # A shallow clone may hide some.
    is_complete: bool = True

    def applied(self, plans: Sequence[Plan]) -> list[Plan]:
        return [replace(plan, accepts=partial(self.limit, plan.name)) for plan in plans]

    def recorded(self, result: Result) -> Result:
        is_in_doubt = not self.is_complete and result.offending
        caveats = [Caveat(CaveatKind.NOTE, _TOO_SHALLOW)] if is_in_doubt else []
        return result.model_copy(update={"trailers": self.trailers}).with_caveats(caveats)

    def limit(self, benchmark: str, case: Case) -> float | None:
        trailer = widest(self.trailers, benchmark, case.name, case.metric)
        return trailer.limit if trailer else None


def read_trailers(
    repository: Repository, baseline: str, head: str, *, fetch: bool = False
) -> ChangeTrailers:
    """Of the commits that the baseline lacks."""
    messages, is_complete = repository.messages(baseline, head, KEY_REGEX, fetch=fetch)
    found = (each for commit, text in messages.items() for each in parse_trailers(text, commit))
    return ChangeTrailers(tuple(found), is_complete)
