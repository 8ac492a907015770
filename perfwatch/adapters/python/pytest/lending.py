"""The tests of both sides, each in a version that both can run.

That is the candidate's if the baseline passes it, or else the baseline's if the candidate passes
that, or else each side's own if they make the same calls.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from perfwatch.adapters.python.pytest.belonging import Belonging
from perfwatch.adapters.python.pytest.catalogue import Collected, Collection
from perfwatch.adapters.python.pytest.launches import Launches, passed
from perfwatch.adapters.python.pytest.matching import partners, same_values
from perfwatch.adapters.python.pytest.overlay import Version
from perfwatch.adapters.python.pytest.traces import Traces
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.model.result import SIDES, SideName
from perfwatch.units import some_of

_OTHER_CALLS = "is another test: neither version passes on both sides, and they do other work"
_OTHER_PARAMETERS = "is given other parameters, so its time says nothing of the code"
_OTHER_FIXTURES = "is given other values by its fixtures, so its time says nothing of the code"


@dataclass(frozen=True)
class Pairing:
    """The test that each side runs for one case. A side may have none."""

    sides: Mapping[SideName, Collected]
    version: Version = Version.CANDIDATE
    # Why the baseline's cannot be compared. It completes "On the baseline it ...".
    obstacle: str = ""

    @property
    def is_compared(self) -> bool:
        return len(self.sides) > 1 and not self.obstacle


def groups_of(plan: Plan, test: Collected) -> list[str]:
    """Its file, classes and function, as `--only` takes them."""
    parts = f"{plan.name}/{test.function}".split("::")
    return ["::".join(parts[:end]) for end in range(1, len(parts) + 1)]


class LentTests:
    def __init__(
        self, plan: Plan, runner: Runner, launches: Launches, changed: Sequence[str]
    ) -> None:
        self._plan, self._launches, self._threshold = plan, launches, plan.threshold("time", "s")
        self._own = launches.collect(Version.OWN, SIDES)
        self.candidate, both = self._own["candidate"], self._own.values()
        self._roots = {side: site.root for side, site in runner.sites.items()}
        self._files = {test.file for each in both for test in each.tests}
        loaded = {path for each in both for path in each.loaded}
        self._belonging = Belonging([*self._roots.values()], self._files, loaded)
        self._traces = Traces(launches, self._roots, self._belonging.starts)
        lent = self._belonging.of_tests(changed)
        # The changed paths that belong to the tests, and so are no code of the project.
        self.test_paths = frozenset({*lent, *self._data_among(set(changed) - set(lent))})
        self._code = set(changed) - self.test_paths
        launches.lend(sorted(self.test_paths))
        self._borrowed = self._collect_borrowed()
        # By the name of the case.
        self.pairings: dict[str, Pairing] = {}
        # The baseline's own tests: by the case that each became, and those that became none.
        self._before: dict[str, Collected] = {}
        self._removed: list[Collected] = []
        self._match()
        if self._code:
            self._choose_versions()

    @property
    def baseline(self) -> Collection:
        """What it cannot load of the candidate's tests alone is no fault of the baseline."""
        own, borrowed = self._own["baseline"], self._borrowed
        broken = {start: each for start, each in borrowed.broken.items() if start in own.broken}
        return Collection(borrowed.tests or own.tests, broken=broken)

    def warnings(self) -> Iterator[str]:
        if lent := self._launches.overlay.paths:
            yield f"both sides ran the candidate's version of {some_of(lent)}"
        compared = {name: each for name, each in self.pairings.items() if each.is_compared}
        for version, said in (
            (Version.BASELINE, "instead, both sides ran the baseline's version of"),
            (Version.OWN, "instead, each side ran its own version of"),
        ):
            if names := [name for name, each in compared.items() if each.version is version]:
                yield f"{said} {some_of(names)}"

    def _data_among(self, paths: set[str]) -> Iterator[str]:
        """Only the tests that name such a file are run to see who reads it."""
        named = self._belonging.likely_data(sorted(paths))
        for side in SIDES[::-1]:
            data = [path for path in named if (self._roots[side] / path).is_file()]
            files = {file for path in data for file in named.pop(path)}
            tests = [test for test in self._own[side].tests if test.file in files]
            yield from self._traces.read_by_tests(side, tests, data)

    def _collect_borrowed(self) -> Collection:
        """What the baseline makes of the candidate's tests."""
        launches, own = self._launches, self._own["baseline"]
        if not (launches.overlay.paths and self.candidate.tests):
            return own
        found = launches.collect(Version.CANDIDATE, ["baseline"])["baseline"]
        if found.unreadable - own.unreadable - self.candidate.unreadable:
            launches.forgiven = [path for path in launches.overlay.paths if path.endswith(".py")]
            strict, found = found, launches.collect(Version.CANDIDATE, ["baseline"])["baseline"]
            if len(found.tests) <= len(strict.tests):
                launches.forgiven, found = (), strict
        return found

    def _match(self) -> None:
        """Names depend on no run of a test, since all shards must agree on them."""
        tests, own = self.candidate.tests, self._own["baseline"].tests
        borrowed, before = partners(self._borrowed.tests, tests), partners(own, tests)
        known = {test.node for test in (*self._borrowed.tests, *own)}
        for test in tests:
            other = borrowed.get(test.node) or before.get(test.node)
            varies = other and test.node not in known and other.position == test.position
            node = f"{test.function}[#{test.position + 1}]" if varies else test.node
            name = f"{self._plan.name}/{node}"
            sides: dict[SideName, Collected] = {"candidate": test}
            if test.node in borrowed:
                sides["baseline"] = borrowed[test.node]
            self.pairings[name] = Pairing(sides)
            if test.node in before:
                self._before[name] = before[test.node]
        kept = {test.node for test in before.values()}
        self._removed = [test for test in own if test.node not in kept]
        for test in self._removed:
            name = f"{self._plan.name}/{test.node}"
            # Its number may have gone to another value.
            name += " (before)" * (name in self.pairings)
            self.pairings[name] = Pairing({"baseline": test}, Version.OWN)

    def _choose_versions(self) -> None:
        cases = {
            name: each
            for name, each in self.pairings.items()
            if "candidate" in each.sides
            and self._plan.selection.takes(name, *groups_of(self._plan, each.sides["candidate"]))
        }
        for name in self._given_other_parameters(cases):
            self.pairings[name] = Pairing(cases[name].sides, obstacle=_OTHER_PARAMETERS)
        left = self._not_for_baseline(list(cases))
        left = self._take_baselines(left)
        self._take_own(left)
        self._check_fixtures(list(cases))

    def _given_other_parameters(self, cases: Mapping[str, Pairing]) -> Iterator[str]:
        """Both sides have one version of these tests, but its values may come from the project."""
        unlike = {
            name: each
            for name, each in cases.items()
            if len({test.plain_values for test in each.sides.values()}) > 1
        }
        for version in {each.version for each in unlike.values()}:
            files = {each.sides["candidate"].file for each in unlike.values()}
            again = {
                (side, test.function, test.position): test
                for side, found in self._launches.collect(version, SIDES, files).items()
                for test in found.tests
            }
            for name, each in unlike.items():
                first = [each.sides[side] for side in SIDES]
                second = [
                    again.get((side, test.function, test.position), test)
                    for side, test in zip(SIDES, first, strict=True)
                ]
                if not same_values(*(test.plain_values for test in (*first, *second))):
                    yield name

    def _not_for_baseline(self, names: Sequence[str]) -> list[str]:
        """Those that the baseline cannot run in the candidate's version, and might in another."""
        if not self._removed:
            names = [name for name in names if name in self._before]
        edited, left, tried = self._edited_files(), set(), {}
        for name in names:
            each = self.pairings[name]
            if not each.is_compared:
                left.add(name)
            elif each.sides["candidate"].file in edited:
                tried[name] = each.sides["baseline"]
        runs = self._launches.attempt(Version.CANDIDATE, "baseline", tried)
        left |= {name for name, run in runs.items() if not passed(run)}
        return [name for name in names if name in left]

    def _edited_files(self) -> set[str]:
        """The test files that are lent, or that may use one that is."""
        found: set[str] = set()
        for path in map(PurePosixPath, self._launches.overlay.paths):
            if path.name == "conftest.py":
                found |= {
                    file for file in self._files if path.parent in PurePosixPath(file).parents
                }
            elif str(path) in self._files:
                found |= {str(path), *self._belonging.naming(path.stem)}
            else:
                return self._files
        return found

    def _take_baselines(self, names: Sequence[str]) -> list[str]:
        """Gives those that are left. One that the candidate fails stays, to be seen to fail."""
        launches = self._launches
        own = {name: self.pairings[name].sides["candidate"] for name in names}
        own = {name: test for name, test in own.items() if name in self._before}
        if not (own and launches.overlay.paths):
            return list(names)
        now = launches.attempt(Version.OWN, "candidate", own)
        old = {name: self._before[name] for name, run in now.items() if not run.problem}
        before = launches.attempt(Version.OWN, "baseline", old)
        old = {name: test for name, test in old.items() if passed(before.get(name))}
        for name, pairing in self._passing_on_candidate(old).items():
            self.pairings[name] = pairing
            del old[name]
        for name in [name for name in old if now[name].skipped]:
            # So it is seen to be lost, which it would not be if both sides skipped it.
            sides: dict[SideName, Collected] = {"baseline": old.pop(name), "candidate": own[name]}
            self.pairings[name] = Pairing(sides, Version.OWN)
        return [name for name in names if name in old or name not in own]

    def _passing_on_candidate(self, tests: Mapping[str, Collected]) -> dict[str, Pairing]:
        if not (files := {test.file for test in tests.values()}):
            return {}
        found = self._launches.collect(Version.BASELINE, ["candidate"], files)["candidate"]
        lent = partners(found.tests, self._own["baseline"].tests)
        pairings = {
            name: Pairing({"baseline": test, "candidate": lent[test.node]}, Version.BASELINE)
            for name, test in tests.items()
            if test.node in lent
        }
        unlike = set(self._given_other_parameters(pairings))
        tried = {n: each.sides["candidate"] for n, each in pairings.items() if n not in unlike}
        runs = self._launches.attempt(Version.BASELINE, "candidate", tried)
        return {name: pairings[name] for name, run in runs.items() if passed(run)}

    def _take_own(self, names: Sequence[str]) -> None:
        own = {name: self.pairings[name].sides["candidate"] for name in names}
        couples: dict[str, Mapping[SideName, Collected]] = {
            name: {"baseline": self._before[name], "candidate": test}
            for name, test in own.items()
            if name in self._before
        }
        alike = self._traces.making_same_calls(couples, self._threshold)
        for name, sides in couples.items():
            obstacle = "" if name in alike else self.pairings[name].obstacle or _OTHER_CALLS
            self.pairings[name] = Pairing(sides, Version.OWN, obstacle)
        added = {name: test for name, test in own.items() if name not in couples and self._removed}
        for name, test in self._traces.predecessors(self._removed, added, self._threshold):
            self.pairings[name] = Pairing({"baseline": test, "candidate": added[name]}, Version.OWN)

    def _check_fixtures(self, names: Sequence[str]) -> None:
        """A fixture that the project itself defines is never lent, so it may differ."""
        for version in Version:
            couples = {
                name: each.sides
                for name in names
                if (each := self.pairings[name]).version is version
                and each.is_compared
                and self._code.intersection(each.sides["candidate"].fixture_files)
            }
            for name in self._traces.given_other_fixtures(version, couples):
                self.pairings[name] = Pairing(couples[name], version, _OTHER_FIXTURES)
