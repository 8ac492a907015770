"""Recording what tests ask of the project, and telling from that which can be compared."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from perfwatch.adapters.python.pytest.catalogue import Collected, Summary
from perfwatch.adapters.python.pytest.launches import Launches, passed
from perfwatch.adapters.python.pytest.likeness import (
    CallTrace,
    ProjectCall,
    same_functions,
    same_own_work,
)
from perfwatch.adapters.python.pytest.matching import same_values
from perfwatch.adapters.python.pytest.overlay import Version
from perfwatch.model.result import SIDES, SideName, Threshold

# By name: the test that each side runs.
Couples = Mapping[str, Mapping[SideName, Collected]]


class Traces:
    def __init__(
        self, launches: Launches, roots: Mapping[SideName, Path], tests: Callable[[], list[str]]
    ) -> None:
        """`tests` gives what the paths of the tests' own Python files start with."""
        self._launches, self._roots, self._tests = launches, roots, tests

    def read_by_tests(
        self, side: SideName, tests: Sequence[Collected], data: Collection[str]
    ) -> set[str]:
        """The files that tests open or hand to the project, and that it never opens by itself."""
        traces = self._record(Version.OWN, side, {test.node: test for test in tests}, data)
        reads = {read for trace in traces.values() for read in trace.reads.items()}
        return {path for path in data if (path, True) in reads and (path, False) not in reads}

    def given_other_fixtures(self, version: Version, couples: Couples) -> set[str]:
        traces = self._record_both(version, couples)
        return traces.keys() - self._alike(version, couples, traces, lambda trace: trace.given)

    def making_same_calls(self, couples: Couples, threshold: Threshold) -> set[str]:
        """Those whose own version on each side asks the same of the project."""
        traces = {
            name: (old, new)
            for name, (old, new) in self._record_both(Version.OWN, couples).items()
            if same_functions(old, new, self._is_renamed) and same_own_work(old, new, threshold)
        }
        return self._alike(Version.OWN, couples, traces, lambda trace: trace.inputs)

    def predecessors(
        self, removed: Sequence[Collected], added: Mapping[str, Collected], threshold: Threshold
    ) -> Iterator[tuple[str, Collected]]:
        """For each added test, a removed one that makes the same calls, if there is one.

        Under another name, a test may as well be of another function, so a rename counts only if
        the function is unchanged.
        """
        new = self._record(Version.OWN, "candidate", added)
        tests = {test.node: test for test in removed if new}
        by_inputs: dict[tuple[Summary, ...], list[tuple[Collected, CallTrace]]] = defaultdict(list)
        for node, trace in self._record(Version.OWN, "baseline", tests).items():
            by_inputs[tuple(trace.inputs)].append((tests[node], trace))
        for name, trace in new.items():
            for test, old in by_inputs[tuple(trace.inputs)] if trace.calls else ():
                is_renamed = partial(self._is_renamed, if_edited=_name(test) == _name(added[name]))
                if same_functions(old, trace, is_renamed) and same_own_work(old, trace, threshold):
                    yield name, test
                    break

    def _alike(
        self,
        version: Version,
        couples: Couples,
        traces: Mapping[str, Sequence[CallTrace]],
        values: Callable[[CallTrace], Sequence[Summary]],
    ) -> set[str]:
        """Where values differ, a second recording shows whether they do so in every run."""
        unlike = [name for name, both in traces.items() if not same_values(*map(values, both))]
        again = self._record_both(version, {name: couples[name] for name in unlike})
        return {
            name
            for name, both in traces.items()
            if same_values(*map(values, (*both, *again.get(name, ()))))
        }

    def _record_both(self, version: Version, couples: Couples) -> dict[str, Sequence[CallTrace]]:
        old, new = (
            self._record(version, side, {name: sides[side] for name, sides in couples.items()})
            for side in SIDES
        )
        return {name: (old[name], new[name]) for name in couples if name in old and name in new}

    def _record(
        self,
        version: Version,
        side: SideName,
        tests: Mapping[str, Collected],
        data: Collection[str] = (),
    ) -> dict[str, CallTrace]:
        """Of those that pass."""
        if not tests:
            return {}
        tracing = {"tests": self._tests(), "data": list(data)}
        return {
            name: CallTrace.reported(run.report["trace"])
            for name, run in self._launches.attempt(version, side, tests, tracing).items()
            if passed(run) and "trace" in run.report
        }

    def _is_renamed(self, old: ProjectCall, new: ProjectCall, *, if_edited: bool = True) -> bool:
        is_elsewhere = self._defines("candidate", old) or self._defines("baseline", new)
        return not is_elsewhere and (if_edited or old.code == new.code)

    def _defines(self, side: SideName, call: ProjectCall) -> bool:
        file, definition = self._roots[side] / call.file, rf"\bdef\s+{re.escape(call.name)}\b"
        return file.is_file() and bool(re.search(definition, file.read_text("utf-8", "replace")))


def _name(test: Collected) -> str:
    return test.function.rpartition("::")[2]
