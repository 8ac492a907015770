"""The keys `vitest` and `node`."""

import os
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import Field, PlainValidator

from perfwatch.adapters.node import detect
from perfwatch.adapters.node.catalogue import Catalogue, Files, SuiteFile
from perfwatch.adapters.node.installers.modules import NAME
from perfwatch.adapters.node.process import Request, WorkerProgram
from perfwatch.adapters.node.scripts import SOURCE, entry_points
from perfwatch.adapters.node.suite import NodeSuite
from perfwatch.adapters.node.workers import NodeWorkers, of_benchmark, of_file
from perfwatch.config.values import OneOrMore, TreePath, words_of
from perfwatch.errors import MeasureError
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.profile.folded import Batches, Frame, gathered
from perfwatch.measure.suite.adapter import Adapter, BenchmarkFiles
from perfwatch.measure.suite.source import SuiteSource
from perfwatch.measure.suite.survey import Proposal, Survey
from perfwatch.model.metric import RETAINED, TIME, Metric
from perfwatch.model.result import SIDES, SideName

# A first benchmark usually brings its harness along.
_BUILT_BY = (
    *("package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"),
    *(f"vitest.config.{ending}" for ending in ("js", "mjs", "ts", "mts")),
)


class NodeAdapter(Adapter):
    takes_too: ClassVar[frozenset[str]] = frozenset({"metrics"})
    offered_metrics = (TIME, RETAINED)
    loads_own_code = can_sample = True

    @property
    def program(self) -> tuple[str, ...]:
        return ("node",)

    @property
    def measured(self) -> tuple[Metric, ...]:
        """Beside the time, `retained` is added only to a case that leaks."""
        return (TIME,) if TIME.name in self.metrics else (RETAINED,)

    @property
    @abstractmethod
    def worker(self) -> WorkerProgram: ...

    @property
    @abstractmethod
    def why_empty(self) -> str: ...

    @abstractmethod
    def files(self, catalogue: Catalogue) -> Mapping[SideName, Files]: ...

    def open(self, plan: Plan, runner: Runner, changed: Sequence[str]) -> SuiteSource:
        catalogue = Catalogue(plan, NodeWorkers(plan, runner, self.worker))
        return SuiteSource(plan, NodeSuite(plan, catalogue, changed, self.files, self.why_empty))

    def sample(
        self, plan: Plan, runner: Runner, changed: Sequence[str], job: str, wanted_s: float
    ) -> Batches:
        plan = plan.only_for([job])
        catalogue = Catalogue(plan, workers := NodeWorkers(plan, runner, self.worker))
        NodeSuite(plan, catalogue, changed, self.files, self.why_empty).list()
        action = {"action": "profile", "seconds": wanted_s}
        requests = {side: {**catalogue.request(side, job), **action} for side in SIDES}
        found = Batches()
        # The profiler's clock runs on while a process waits for a core.
        for side, run in workers.ask_apart(runner.lane, requests).items():
            if (run := of_benchmark(run)).problem:
                raise MeasureError(f"On the {side} it {run.problem}")
            stacks = ((tuple(Frame(*each) for each in s), n) for s, n in run.report["stacks"])
            found[side] = [gathered(stacks)]
        return found


def _vitest_arguments(setting: object) -> tuple[str, ...]:
    try:
        words = tuple(word.replace("{root}", ".") for word in words_of(setting))
    except ValueError as error:
        raise ValueError("must be vitest's arguments, such as bench/, or . for all") from error
    if words[0] in ("npx", "vitest") or words[:1] == ("bench",) != words:
        raise ValueError("takes only what follows `vitest bench`, such as bench/, or . for all")
    for path in (word for word in words if word.rpartition("=")[2].startswith("/")):
        raise ValueError(f"{path!r} would be the same for both sides. Use a relative path")
    return words


class VitestAdapter(NodeAdapter):
    key = "vitest"
    benchmark_files = BenchmarkFiles(
        ["*bench*.*[jt]s", "*bench*.[jt]sx"],
        r"(^|[^A-Za-z0-9_.])bench(\.(skip|only|todo|compare))?\(",
        _BUILT_BY,
    )

    vitest: Annotated[tuple[str, ...], PlainValidator(_vitest_arguments)]

    @property
    def worker(self) -> WorkerProgram:
        return WorkerProgram("vitest-host.cjs", self.vitest, stays=True)

    @property
    def why_empty(self) -> str:
        return (
            f"has no benchmark: `vitest bench {' '.join(self.vitest)}` finds none. Check the "
            "arguments, and that the files are named like parse.bench.ts."
        )

    @classmethod
    def detect(cls, survey: Survey) -> Iterable[Proposal]:
        return detect.vitest_suites(survey)

    def files(self, catalogue: Catalogue) -> Mapping[SideName, Files]:
        found: dict[SideName, Files] = {}
        requests: dict[SideName, Request] = {side: {} for side in SIDES}
        for side, run in catalogue.workers.ask(catalogue.workers.runner.lane, requests).items():
            run, root = of_file(run), catalogue.root(side)
            files = (each for event in run.report for each in event.get("files", ()))
            own = [SuiteFile(os.path.relpath(path, root), project) for path, project in files]
            found[side] = run if run.problem else own
        return found


class ScriptAdapter(NodeAdapter):
    key = "node"
    benchmark_files = BenchmarkFiles(
        ["*.[jt]s", "*.[cm][jt]s"],
        r"""["'](tinybench|mitata)["']|(function |const |as |exports\.)bench_""",
        _BUILT_BY,
    )

    node: Annotated[OneOrMore[TreePath], Field(min_length=1)]

    @property
    def own_paths(self) -> tuple[str, ...]:
        return self.node

    @property
    def worker(self) -> WorkerProgram:
        return WorkerProgram("script.cjs")

    @property
    def why_empty(self) -> str:
        return (
            f"has no benchmark in {', '.join(self.node)}. Name a script that runs tinybench or "
            "mitata, or one that exports bench_* functions. If git ignores it, add a `build`."
        )

    @classmethod
    def detect(cls, survey: Survey) -> Iterable[Proposal]:
        return detect.script_suites(survey)

    def files(self, catalogue: Catalogue) -> Mapping[SideName, Files]:
        found = {}
        for side, site in catalogue.workers.runner.sites.items():
            paths = {each for name in self.node for each in _scripts(site.folder / name)}
            found[side] = [SuiteFile(os.path.relpath(each, site.root)) for each in sorted(paths)]
        return found


def _scripts(place: Path) -> Iterable[str]:
    if place.is_file():
        return [str(place)]
    texts: dict[str, str] = {}
    for folder, inside, names in os.walk(place):
        inside[:] = set(inside) - {NAME}
        files = (Path(folder, name) for name in names if SOURCE.search(name))
        texts |= {str(each): each.read_text(errors="replace") for each in files if each.is_file()}
    return entry_points(texts)
