"""Whether a program would do the same on both sides: the same bytes, and the same data files."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath

from perfwatch.measure.native import elf
from perfwatch.measure.process.site import Site
from perfwatch.measure.reach.opens import noticing_opens
from perfwatch.measure.reach.trees import differing_paths
from perfwatch.measure.suite.programs.harness import BUILT, Program
from perfwatch.model.result import SIDES, SideName

# Any language may have parts in C.
_NATIVE = {".s", ".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".inl", "Makefile"}
_DOCUMENTATION = {".md", ".rst"}

# Of a file in a tree. Equal for two builds of the same code, and None if it is no program.
CodeDigest = Callable[[Path, Path], bytes | None]


def native_digest(path: Path, root: Path) -> bytes | None:
    return elf.loaded_digest(path, root) if elf.is_program(path) else None


class Sameness:
    def __init__(
        self,
        sites: Mapping[SideName, Site],
        changed: Sequence[str],
        built_from: Collection[str],
        digest: CodeDigest,
    ) -> None:
        self._digest = digest
        self._roots = {side: sites[side].root for side in SIDES}
        # A reason to time every case, to follow "because".
        self.doubt = next(
            (f"{path} changed" for path in changed if _may_be_data(path, built_from)), None
        )
        if any(site.leftovers.pids for site in sites.values()):
            self.doubt = "`build` left a program running"
        self._differing = [] if self.doubt else [*filter(self._differs, self._candidates())]

    def has_same_bytes(self, paths: Mapping[SideName, Path]) -> bool:
        digests = {self._digest(paths[side], root) for side, root in self._roots.items()}
        return len(digests) == 1 and None not in digests

    def is_same(self, programs: Mapping[SideName, Program]) -> bool:
        paths = {side: program.path for side, program in programs.items()}
        return len(paths) == len(SIDES) and self.has_same_bytes(paths)

    @contextmanager
    def watching(self) -> Iterator[Callable[[], str | None]]:
        """Gives a function that names a differing file, such as a library, that was opened."""
        with ExitStack() as stack:
            watches = [
                stack.enter_context(
                    noticing_opens(root, [p for p in self._differing if (root / p).is_file()])
                )
                for root in self._roots.values()
            ]
            yield lambda: next(filter(None, (opened() for opened in watches)), None)

    def _candidates(self) -> Iterator[str]:
        paths = differing_paths(self._roots["baseline"], self._roots["candidate"])
        return (path for path in paths if PurePosixPath(path).parts[0] != BUILT)

    def _differs(self, path: str) -> bool:
        paths = {side: root / path for side, root in self._roots.items()}
        return not self.has_same_bytes(paths)


def _may_be_data(name: str, built_from: Collection[str]) -> bool:
    """A brief run need not open all of a benchmark's data, so any such change is a doubt."""
    path = PurePosixPath(name)
    known = {path.suffix, path.name} & {*built_from, *_NATIVE, *_DOCUMENTATION}
    return "testdata" in path.parts or not (known or path.parts[0] == ".github")
