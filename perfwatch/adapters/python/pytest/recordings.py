"""Running tests on one side under a `Recorder`, many in one process, on all cores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from perfwatch.adapters.python.pytest.job import PytestJob
from perfwatch.adapters.python.pytest.workers import PytestWorkers
from perfwatch.adapters.python.reach.decision import Record
from perfwatch.adapters.python.workers import Errand
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Lane, Runner
from perfwatch.measure.sharing.records import ALTERNATE
from perfwatch.measure.sources.job import Place
from perfwatch.model.result import SideName

# Tests that one core takes at a time.
_BATCH = 100


@dataclass(frozen=True)
class Recordings:
    plan: Plan
    runner: Runner
    jobs: Mapping[str, PytestJob]

    def __call__(
        self, side: SideName, watch: Mapping[str, object], names: Sequence[str], seed: int
    ) -> dict[str, list[Record]]:
        workers = PytestWorkers(self.plan, self.runner, watch)
        # The same for both sides, since what they load is compared.
        files = {job.test.file for job in self.jobs.values() if not job.state.ended}
        workers.files = {self.plan.name: sorted(files)}

        def record(lane: Lane, batch: Sequence[str]) -> dict[str, list[Record]]:
            found, errand = {}, Errand(self.plan.name, seed, row="record")
            for name in batch:
                request = {**self.jobs[name].locate(side), "action": "record"}
                run = workers.ask(Place(lane), errand, {side: request})[side]
                if "record" in run.report:
                    found[name] = [run.report["record"]]
                # A fixture that hangs would use up the timeout for each of its tests.
                if run.timed_out:
                    break
            return found

        batches = [names[at : at + _BATCH] for at in range(0, len(names), _BATCH)]
        lanes = 1 if self.plan.benchmark.mode == ALTERNATE else 0
        records = list(self.runner.on_all_cores(record, batches, lanes))
        workers.close()
        return {name: each for batch in records for name, each in batch.items()}
