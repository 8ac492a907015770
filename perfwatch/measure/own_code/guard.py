"""Making sure that each side runs its own code. If both ran one copy, every check would pass."""

import os
import re
from collections import Counter
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

from perfwatch.config.watching import LOG_VARIABLE
from perfwatch.measure.own_code import named_files
from perfwatch.measure.own_code.hidden_failures import HiddenFailures
from perfwatch.measure.own_code.opened_files import ChangedFiles, watch
from perfwatch.measure.own_code.scripts import rehearse_scripts
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Command, find_program
from perfwatch.measure.process.runner import Runner
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.result import SIDES, Failure, Verdict
from perfwatch.model.sampling import Batch, JobState, Order, PairSource

_COMPILED = re.compile(r"\.(so(\.\d+)*|dylib|jar|class|node|wasm|dll)$")
# They run code that the command itself holds, or that is found in other ways.
_INTERPRETER = re.compile(r"(python|pypy|node|deno|bun|ruby|perl|php|lua|julia|(ba|z)?sh)[\d.]*t?")
_MOST_REPLAYS = 3
_REMEDY = (
    "Both sides would measure that one copy. Refer to files through {root} or a relative path, "
    "and make what git ignores with `build`."
)
_GUARD_OFF = (
    "perfwatch could not watch all folders of the tree, and so could not rule out that {} ran one "
    "installed copy of the project on both sides. Call your program by its path in the tree."
)
_BUILT_ELSEWHERE = (
    "{} opened no file of its side's tree, so both sides may have used one server, container "
    "image or installed copy. Have `build` give each side its own, and write its port or name to a "
    "file in the tree that the benchmark reads."
)
_NOTHING_OPENED = (
    "it opened no file of its side's tree. If it runs an installed copy of the project, both "
    "sides measured the same code"
)


class OwnCode:
    """Watches the user's checkout and the candidate's tree while the benchmarks run."""

    def __init__(self, runner: Runner, changed: Sequence[str], stack: ExitStack) -> None:
        self._runner, self._site = runner, runner.sites["candidate"]
        self._workspace, checkout = self._site.root.parents[1], self._site.checkout
        self._changed = changed
        self._differing = ChangedFiles(checkout, changed)
        self._checkout = stack.enter_context(watch(checkout, self._differing.folders, tools=False))

    def guard(self, source: PairSource, plan: Plan) -> PairSource:
        hidden = {}
        # The cases of a suite have one task.
        for task, jobs in groupby(source.jobs, plan.task):
            commands = {side: self._runner.lane.command(task, side, [0]) for side in SIDES}
            foreign = [
                program
                for each in commands.values()
                if (program := self._foreign_program(each.argv[0], each.folder, each.env))
                and not _is_allowed(plan, program, Path(each.argv[0]))
            ]
            for job, state in ((job, source.jobs[job]) for job in jobs):
                if foreign:
                    refuse(job, state, f"would run {foreign[0]}, in your checkout.")
                if LOG_VARIABLE in commands["candidate"].env:
                    logs = {side: Path(each.env[LOG_VARIABLE]) for side, each in commands.items()}
                    hidden[job] = HiddenFailures(job, state, str(task.command), logs)
        return _Guarded(source, plan, self, hidden)

    def rehearse(self, plan: Plan, job: str, state: JobState, seed: int) -> None:
        # A harness or a server shows its own failures: results or answers are missing.
        if plan.benchmark.command and not (plan.benchmark.is_harness or plan.benchmark.serve):
            rehearse_scripts(self._runner, plan.task(job), job, state, seed)

    def _foreign_program(self, name: str, folder: Path, env: Mapping[str, str]) -> Path | None:
        own = find_program(name, folder, env.get("PATH", os.defpath))
        if own and Path(own).resolve().is_relative_to(self._workspace):
            return None
        # The caller's PATH counts too: if it led to the checkout, another copy is no substitute.
        usual = find_program(name, folder, os.environ.get("PATH", os.defpath))
        paths = (Path(found).resolve() for found in (own, usual) if found)
        return next(filter(self._site.is_users_code, paths), None)

    def code_opened_in_checkout(self, plan: Plan) -> set[Path]:
        """Since the last call: files that differ between the sides, and compiled programs."""
        opened = self._checkout.drain() if self._checkout else ()
        return {
            path
            for path in opened
            if path in self._differing or (_is_program(path) and not _is_allowed(plan, path))
        }

    @contextmanager
    def expecting_own_files(self, plan: Plan, job: str, state: JobState) -> Iterator[None]:
        """Speak up if what runs inside this block is not the candidate's own code."""
        root = self._site.root
        first = [root / ".git", *ChangedFiles(root, self._changed).folders]
        with watch(root, first, tools=True) as tree:
            yield
            opened = tree.drain() if tree else set()
        if state.ended:
            return
        command = self._runner.lane.command(plan.task(job), "candidate", [0])
        paths = named_files.paths(command)
        shared = sorted(path for path in paths if not path.is_relative_to(self._workspace))
        # `stat` and `du` need open nothing.
        is_own = opened or any(path.is_relative_to(root) for path in paths)
        found = self._outside_programs(command)
        programs = [each for each in found if not _is_allowed(plan, each)]
        # It may be given a socket in the tree, which it does not open.
        is_own = is_own or (programs != found and any(str(root) in word for word in command.argv))
        fact = None if is_own else self._built(shared) or self._installed_tool(programs, plan)
        if tree is None or not tree.complete:
            if fact or not (is_own or plan.benchmark.loads_own_code):
                state.caveats.append(Caveat(CaveatKind.GUARD_OFF, _GUARD_OFF.format(plan.name)))
        elif fact:
            refuse(job, state, fact)
        elif not is_own and self._changed:
            state.caveats.append(Caveat(CaveatKind.GUARD_OFF, _BUILT_ELSEWHERE.format(plan.name)))
        elif not is_own:
            state.warnings.append(_NOTHING_OPENED)

    def _outside_programs(self, command: Command) -> list[Path]:
        """Any word may be a program that is run, but one like `test` says nothing."""
        return [
            program
            for program in sorted(named_files.programs(command))
            if not program.resolve().is_relative_to(self._workspace)
            and (
                program.name == Path(command.argv[0]).name
                or not named_files.is_system_tool(program)
            )
        ]

    def _built(self, shared: Sequence[Path]) -> str | None:
        for site in self._runner.sites.values():
            for file in sorted(site.installed):
                if any(map(file.is_relative_to, shared)):
                    return f"uses nothing of its side's tree, but {file}, which a build wrote."
        return None

    def _installed_tool(self, programs: Sequence[Path], plan: Plan) -> str | None:
        if not self._changed or plan.benchmark.is_harness:
            return None
        for program in programs:
            if not named_files.is_system_tool(program) and not _INTERPRETER.fullmatch(program.name):
                return (
                    f"uses nothing of its side's tree, but the installed {program}. If that only "
                    f"drives your code, as a load generator does, set `allow: [{program.name}]`."
                )
        return None


def _is_allowed(plan: Plan, *spellings: Path) -> bool:
    return any(Path(name).name == path.name for name in plan.benchmark.allow for path in spellings)


def refuse(job: str, state: JobState, fact: str) -> None:
    state.ended = Verdict.FAILED
    state.failures.append(Failure(side="baseline", case=job, reason=f"{fact} {_REMEDY}"))


class _Guarded:
    def __init__(
        self,
        source: PairSource,
        plan: Plan,
        own_code: OwnCode,
        hidden: Mapping[str, HiddenFailures],
    ) -> None:
        self._hidden = hidden
        self._source, self._plan, self._own_code = source, plan, own_code
        self.jobs = source.jobs
        self._replays: Counter[str] = Counter()
        self._started = False
        self._rehearsed: set[str] = set()

    def take(self, orders: Sequence[Order]) -> Iterator[Batch]:
        opened_since = partial(self._own_code.code_opened_in_checkout, self._plan)
        opened_since()
        job, first, self._started = orders[0].job, not self._started, True
        expecting = self._own_code.expecting_own_files(self._plan, job, self.jobs[job])
        measured: dict[str, int] = {}
        with expecting if first else nullcontext():
            for batch in self._source.take(orders):
                if batch.pairs:
                    measured[batch.job] = batch.pairs[0].draw.seed
                if batch.job in self._hidden:
                    self._hidden[batch.job].weigh()
                yield batch
            if suspects := opened_since():
                yield from self._find_reader(orders, suspects)
        for job, seed in measured.items():
            if job not in self._rehearsed and not self.jobs[job].ended:
                self._rehearsed.add(job)
                self._own_code.rehearse(self._plan, job, self.jobs[job], seed)

    def _find_reader(self, orders: Sequence[Order], suspects: set[Path]) -> Iterator[Batch]:
        """An editor may open a file at any time. A job is to blame if it does so again alone."""
        due = [
            order
            for order in orders
            if not self.jobs[order.job].ended and self._replays[order.job] < _MOST_REPLAYS
        ]
        self._replays.update(order.job for order in due)
        # All in one go first, since alone each case of a suite pays for an import.
        if len(due) > 1 and not (yield from self._replay(due, suspects)):
            return
        for order in due:
            if leaked := (yield from self._replay([order], suspects)):
                refuse(order.job, self.jobs[order.job], f"read {min(leaked)}, in your checkout.")

    def _replay(
        self, orders: Sequence[Order], suspects: set[Path]
    ) -> Generator[Batch, None, set[Path]]:
        """Returns the suspects that were opened again."""
        self._own_code.code_opened_in_checkout(self._plan)
        again = [replace(order, draws=order.draws[:1]) for order in orders]
        batches = list(self._source.take(again))
        # The source may only have dropped a job's warm-up, without running anything.
        ran = {batch.job for batch in batches if batch.pairs}
        if idle := [order for order in again if order.job not in ran]:
            batches += self._source.take(idle)
        leaked = suspects & self._own_code.code_opened_in_checkout(self._plan)
        # The seed was used before, so the values are no new evidence.
        yield from (replace(batch, pairs=()) for batch in batches)
        return leaked


def _is_program(path: Path) -> bool:
    return os.path.isfile(path) and (os.access(path, os.X_OK) or bool(_COMPILED.search(path.name)))
