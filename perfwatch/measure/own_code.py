"""Making sure that each side runs its own code. If both ran one copy, every check would pass."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath

from perfwatch.measure.jobs import Plan
from perfwatch.measure.opened import watch
from perfwatch.measure.process import find_program
from perfwatch.measure.runner import Runner
from perfwatch.model.result import SIDES, Failure, Verdict
from perfwatch.model.sampling import Batch, Case, JobState, Order, PairSource

_COMPILED = re.compile(r"\.(so(\.\d+)*|dylib|jar|class|node|wasm|dll)$")
_REMEDY = (
    "Both sides would measure that one copy. Refer to files through {root} or a relative path, "
    "and make what git ignores with `build`."
)
_NOTHING_OPENED = (
    "it opened no file of its side's tree. If it runs an installed copy of the project, both "
    "sides measured the same code"
)


class OwnCode:
    """Watches the user's checkout and the candidate's tree while the benchmarks run."""

    def __init__(self, runner: Runner, changed: Sequence[str], stack: ExitStack) -> None:
        self._runner, self._site = runner, runner.sites["candidate"]
        self._changed = {PurePosixPath(path) for path in changed}
        checkout = self._site.checkout
        first = sorted({checkout / path.parent for path in self._changed})
        caches = [folder / "__pycache__" for folder in first]
        self._checkout = stack.enter_context(watch(checkout, [*first, *caches], tools=False))

    def guard(self, source: PairSource, plan: Plan) -> PairSource:
        for job in source.jobs:
            for side in SIDES:
                command = self._runner.lane.command(plan.task(job), side, [0])
                if program := self._foreign_program(command.argv[0], command.folder, command.env):
                    refuse(job, source.jobs[job], f"would run {program}, in your checkout.")
                    break
        return _Guarded(source, plan, self)

    def _foreign_program(self, name: str, folder: Path, env: Mapping[str, str]) -> Path | None:
        own = find_program(name, folder, env.get("PATH", os.defpath))
        if own and Path(own).resolve().is_relative_to(self._site.root.parents[1]):
            return None
        # The caller's PATH counts too: if it led to the checkout, another copy is no substitute.
        usual = find_program(name, folder, os.environ.get("PATH", os.defpath))
        paths = (Path(found).resolve() for found in (own, usual) if found)
        return next(filter(self._site.is_users_code, paths), None)

    def code_opened_in_checkout(self) -> set[Path]:
        """Since the last call: files that differ between the sides, and compiled programs."""
        opened = map(_source_of, self._checkout.drain() if self._checkout else ())
        return {path for path in opened if self._differs(path) or _is_program(path)}

    def _differs(self, path: Path) -> bool:
        relative = PurePosixPath(path.relative_to(self._site.checkout))
        return not self._changed.isdisjoint((relative, *relative.parents))

    @contextmanager
    def expecting_own_files(self, plan: Plan, job: str, state: JobState) -> Iterator[None]:
        """Speak up if what runs inside this block never touches the candidate's tree."""
        with watch(self._site.root, tools=True) as tree:
            yield
            if tree is None or not tree.complete or state.ended or tree.drain():
                return
        name = self._runner.lane.command(plan.task(job), "candidate", [0]).argv[0]
        twins = (path for path in self._site.root.rglob("*") if path.name == Path(name).name)
        if twin := next(filter(_is_program, twins), None):
            own = twin.relative_to(self._site.root)
            refuse(job, state, f"runs an installed {name}, not the side's own {own}.")
        elif not plan.benchmark.deterministic:
            state.warnings.append(_NOTHING_OPENED)


def refuse(job: str, state: JobState, fact: str) -> None:
    state.ended = Verdict.FAILED
    state.failures.append(Failure(side="baseline", case=job, reason=f"{fact} {_REMEDY}"))


class _Guarded:
    def __init__(self, source: PairSource, plan: Plan, own_code: OwnCode) -> None:
        self._source, self._plan, self._own_code = source, plan, own_code
        self.jobs = source.jobs
        self._opened: dict[str, list[set[Path]]] = {job: [] for job in source.jobs}
        self._started = False

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        self._own_code.code_opened_in_checkout()
        batches = self._source.take(orders)
        if not self._started:
            self._started, job = True, orders[0].job
            with self._own_code.expecting_own_files(self._plan, job, self.jobs[job]):
                batches = iter(list(batches))
        for batch in batches:
            self._look_for_leak(batch.job)
            yield batch

    def confirm(self, order: Order, case: Case, change: float) -> bool:
        return self._source.confirm(order, case, change)

    def _look_for_leak(self, job: str) -> None:
        """An editor may open a file at any time; the job opens it in both of its first pairs."""
        opened, state = self._opened[job], self.jobs[job]
        if len(opened) < 2:
            opened.append(self._own_code.code_opened_in_checkout())
            if len(opened) == 2 and (leaked := opened[0] & opened[1]) and state.ended is None:
                refuse(job, state, f"read {min(leaked)}, in your checkout.")


def _source_of(path: Path) -> Path:
    if path.parent.name == "__pycache__":
        return path.parent.with_name(f"{path.name.partition('.')[0]}.py")
    return path


def _is_program(path: Path) -> bool:
    return path.is_file() and (os.access(path, os.X_OK) or bool(_COMPILED.search(path.name)))
