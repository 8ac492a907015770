"""Whether a benchmark runs a twin of changed code, or does without code that nobody built.

The system does not say who opened a file, nor that a missing one was looked for. So what is seen
while measuring is only a suspicion. It is put to the test in one more, untimed run of each case,
for which empty files are laid where the missing ones would be.
"""

import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from perfwatch.measure.own_code import twins
from perfwatch.measure.own_code.twins import Twin
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.site import Site
from perfwatch.measure.reach.opens import FileWatch, watching_files
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.result import NOT_COMPARED, BenchmarkResult, Failure, SideName, Verdict
from perfwatch.model.sampling import Draw, Order, PairSource

Reopen = Callable[[Plan], AbstractContextManager[PairSource]]

_COPY = (
    "uses {path}, a copy of {own} from outside its side's tree, so both sides measured the same "
    "code. Use the side's own, by a relative path or with `env: {{PATH: '{{root}}/{folder}:"
    "$PATH'}}`, and make what git ignores with `build`. If both sides are meant to use that copy, "
    "set `allow: [{path.name}]`."
)
_SHARED = (
    "uses {path}, which a build wrote outside its side's tree, so both sides measured the same "
    "code. Build and install under {{root}}, and use the program from there."
)
_MISSING = (
    "looks for {path}, which git ignores and so neither side has. The change to {source} may be "
    "part of it, and was not measured. Make it with `build`, such as `build: make`. If the "
    "benchmark is meant to do without it, set `allow: [{path.name}]`."
)
_UNSURE = (
    "perfwatch could not rule out that {name} {doubt}. Call your program by its path in the tree, "
    "and make what git ignores with `build`."
)
# A program that reads whole folders opens this too.
_CONTROL = ".perfwatch-control"


class TwinCheck:
    """`sources` are the suffixes of compiled files, and `installed` what `build` put on PATH."""

    def __init__(
        self,
        plans: Sequence[Plan],
        sites: Mapping[SideName, Site],
        changed: Sequence[str],
        sources: Collection[str],
        installed: Sequence[Path],
    ) -> None:
        self._sites, self._site = sites, sites["candidate"]
        self._source = next((path for path in changed if Path(path).suffix in sources), None)
        self._products = twins.missing_products(self._site, changed, sources)
        self._twins = {
            plan.name: [*twins.copies(plan, sites, changed, self._products), *map(Twin, installed)]
            for plan in plans
            if changed
        }
        self._changed, self._opened = changed, set[Path]()
        self._plans = {plan.name: plan for plan in plans}
        self.caveats: list[Caveat] = []

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Round the whole measurement, with the listing and the selection of cases."""
        paths = {twin.path for each in self._twins.values() for twin in each}
        with _watching(paths) as watch:
            yield
            self._opened = watch.drain() | watch.unknown

    def failed_if_misled(
        self, result: BenchmarkResult, reopen: Reopen, most_s: float
    ) -> BenchmarkResult:
        # A regression shows that the sides ran different code.
        if result.verdict in (Verdict.REGRESSED, Verdict.FAILED) or result.name not in self._plans:
            return result
        if (reason := self._examine(self._plans[result.name], reopen, most_s)) is None:
            return result
        failed = {"verdict": Verdict.FAILED, "change": None, "notes": ()}
        cases = tuple(
            case if case.verdict in NOT_COMPARED else case.model_copy(update=failed)
            for case in result.cases
        )
        failure = Failure(side="candidate", case=result.name, reason=reason)
        return result.model_copy(
            update={**failed, "cases": cases, "failures": (failure, *result.failures)}
        )

    def _examine(self, plan: Plan, reopen: Reopen, most_s: float) -> str | None:
        suspects = [twin for twin in self._twins.get(plan.name, ()) if twin.path in self._opened]
        suspects += twins.shared_outputs(self._sites) if self._changed else ()
        allowed = {Path(name).name for name in plan.benchmark.allow}
        suspects = [twin for twin in suspects if twin.path.name not in allowed and twin.is_likely()]
        places = (each.relative_to(self._site.checkout) for each in self._products)
        missing = [self._site.root / each for each in places if each.name not in allowed]
        # A run may have made some.
        missing = [each for each in missing if not os.path.lexists(each)]
        # A link in the tree may lead to the user's files, among which nothing may be laid.
        missing = [each for each in missing if each.resolve().is_relative_to(self._site.root)]
        if not suspects and not missing:
            return None
        files = {path for twin in suspects for path in twin if path}
        with reopen(replace(plan, select="all")) as source, _decoys(missing) as controls:
            with _watching({*files, *controls, *controls.values()}) as watch:
                finished = not watch.unknown and _run_each(source, most_s, watch, controls)
                seen = watch.drain() | watch.opened
            sought = _sought(controls, seen)
        used = [twin for twin in suspects if twin.path in seen and twin.own not in seen]
        if used:
            return self._describe(used[0])
        if sought:
            return _MISSING.format(path=sought[0].relative_to(self._site.root), source=self._source)
        if not finished:
            doubt = f"uses {suspects[0].path}" if suspects else f"needs {missing[0].name}"
            text = _UNSURE.format(name=plan.name, doubt=doubt)
            self.caveats.append(Caveat(CaveatKind.GUARD_OFF, text))
        return None

    def _describe(self, twin: Twin) -> str:
        if twin.own is None:
            return _SHARED.format(path=twin.path)
        is_product = twin.own in self._products
        own = twin.own.relative_to(self._site.checkout if is_product else self._site.root)
        return _COPY.format(path=twin.path, own=own, folder=own.parent)


def _watching(paths: Iterable[Path]) -> AbstractContextManager[FileWatch]:
    return watching_files(path for path in paths if os.access(path, os.R_OK))


def _run_each(
    source: PairSource, most_s: float, watch: FileWatch, controls: Mapping[Path, Path]
) -> bool:
    """False if the time ran out."""
    deadline = time.monotonic() + most_s
    orders = [
        Order(job, [Draw(1, candidate_first=True)], affordable=1, seconds_left=most_s)
        for job, state in source.jobs.items()
        if not state.ended
    ]
    # The first case alone, since it shows what is loaded at the start.
    for some in (orders[:1], orders[1:]):
        if some and not _sought(controls, watch.drain() | watch.opened):
            list(source.take(some))
    return time.monotonic() < deadline


def _sought(controls: Mapping[Path, Path], opened: set[Path]) -> list[Path]:
    """Not one that the run went on to make for itself."""
    return [
        decoy
        for decoy, control in controls.items()
        if decoy in opened and control not in opened
        if decoy.exists() and not decoy.stat().st_mtime
    ]


@contextmanager
def _decoys(paths: Sequence[Path]) -> Iterator[dict[Path, Path]]:
    """Each with its control. They are dated 1970, so that `make` takes none for up to date."""
    with ExitStack() as stack:

        def lay(file: Path) -> None:
            for folder in reversed([each for each in file.parents if not each.exists()]):
                folder.mkdir()
                stack.callback(_remove, folder)
            file.touch(0o755, exist_ok=False)
            stack.callback(_remove, file)
            os.utime(file, (0, 0))

        controls = {}
        for path in paths:
            # The tree may have a file where the checkout has a folder.
            with suppress(OSError):
                lay(path)
                lay(control := path.with_name(path.name + _CONTROL))
                controls[path] = control
        yield controls


def _remove(path: Path) -> None:
    with suppress(OSError):
        (path.rmdir if path.is_dir() else path.unlink)()
