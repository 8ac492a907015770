"""The tests of both sides, with the baseline given as much of the candidate's as it can load."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from perfwatch.adapters.python.pytest.catalogue import Collected, Collection, collect, matched
from perfwatch.adapters.python.pytest.edits import Edits
from perfwatch.adapters.python.pytest.overlay import Overlay, belonging_to_tests
from perfwatch.adapters.python.workers import Workers
from perfwatch.measure.plan import Plan
from perfwatch.model.result import SIDES, SideName


class LentTests:
    def __init__(self, plan: Plan, workers: Workers, changed: Sequence[str]) -> None:
        self._plan, self._workers, self._sites = plan, workers, workers.runner.sites
        self._changed, found = set(changed), collect(plan, workers, SIDES)
        self._own, self.candidate = found["baseline"], found["candidate"]
        self._files = {test.file for each in found.values() for test in each.tests}
        lent = belonging_to_tests(changed, self._files)
        # The changed paths that belong to the tests, and so are no code of the project.
        self.test_paths = frozenset(lent)
        self._helpers = [path for path in lent if path.endswith(".py") and path not in self._files]
        self.overlay = Overlay(self._sites, workers.runner.lane.folder, lent)
        self.baseline = self._with_overlay() if self.candidate.tests else self._own
        self._edits = cache(self._find_edits)

    def tests(self) -> Iterator[tuple[str, Mapping[SideName, Collected]]]:
        """Those that the change removes too, which the overlay has taken from the baseline."""
        found = dict(matched(self.baseline.tests, self.candidate.tests))
        yield from found.items()
        for name, sides in matched(self._own.tests, self.candidate.tests):
            if "candidate" not in sides and name not in found:
                yield name, sides

    def differs(self, test: Collected) -> bool:
        """Whether the sides would run different versions of it."""
        return self._edits(test.file).include(test.function)

    def _with_overlay(self) -> Collection:
        """A file that needs what the change adds is taken back, and all code if that is no help."""
        overlay, root = self.overlay, self._sites["baseline"].root
        found = self._collect_baseline()
        for is_last in (False, True):
            broken = found.unreadable - self._own.unreadable
            # Nothing is lost with a file that the baseline never had.
            if broken := {path for path in broken if (root / path).exists()}:
                blamed = is_last or not broken <= set(overlay.paths)
                code = {path for path in overlay.paths if path.endswith(".py")}
                overlay.paths = [p for p in overlay.paths if p not in (code if blamed else broken)]
                found = self._collect_baseline()
        return found

    def _collect_baseline(self) -> Collection:
        if not self.overlay.paths:
            return self._own
        with self.overlay.applied():
            return collect(self._plan, self._workers, ["baseline"])["baseline"]

    def _find_edits(self, file: str) -> Edits:
        paths = {file, *self._helpers}
        edited = paths & self._changed - set(self.overlay.paths)
        return Edits([self._versions(path, path in edited) for path in paths if edited])

    def _versions(self, path: str, is_edited: bool) -> tuple[bytes, bytes]:
        files = (self._sites[side].root / path for side in SIDES)
        old, new = (file.read_bytes() if file.is_file() else b"" for file in files)
        return old if is_edited else new, new
