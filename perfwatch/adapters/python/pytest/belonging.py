"""Which files belong to the tests.

Code that is taken for a test would be the same on both sides, so doubt means no.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import chain
from pathlib import Path, PurePosixPath

# Not `testing`, which is often a part of the library.
_TEST_FOLDERS = {"test", "tests", "bench", "benches", "benchmarks"}
_TEST_NAME = re.compile(r"(^|_)(test|bench)")
_DATA_FOLDER = re.compile(r"(?i)tests?[-_]?(data|files|cases|fixtures)|__snapshots__")
# What a test may read and run, such as SQL, a template or settings, may be the project's work.
_DATA = re.compile(
    r"(?i)\.(txt|md|rst|log|[ct]sv|(nd)?jsonl?|xml|gz|bz2|xz|zst|zip|tar|bin|dat|np[yz]|parquet"
    r"|h5|pdf|png|jpe?g|gif|tiff?|wav|xlsx?|eml|pcap|in|out|golden)"
)
_PART_OF_PATH = re.compile(r"""(?<=["'/])[^"'/\n]+(?=["'/])""")
_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")


class Belonging:
    def __init__(
        self, roots: Sequence[Path], test_files: Collection[str], loaded: Collection[str]
    ) -> None:
        """`loaded` is what collecting the tests imports. Paths are from the roots."""
        self._roots, self._test_files = roots, set(map(PurePosixPath, test_files))
        nearest = (
            next((up for up in file.parents if up.name in _TEST_FOLDERS), None)
            for file in self._test_files
        )
        self._folders = set(filter(None, nearest))
        self._code = [
            path
            for path in map(PurePosixPath, loaded)
            if path not in self._test_files
            and path.name != "conftest.py"
            and self._folders.isdisjoint(path.parents)
        ]
        self._text, self._holds_code = cache(self._read), cache(self._find_code)

    def of_tests(self, paths: Iterable[str]) -> list[str]:
        """Test files, each conftest.py, and what is in folders such as tests/ and testdata/."""
        return [path for path in paths if self._belongs(PurePosixPath(path))]

    def starts(self) -> list[str]:
        """What the paths of the tests' own Python files start with."""
        folders = (f"{folder}/" for folder in self._folders if not self._holds_code(folder))
        alone = (file for file in self._test_files if _TEST_NAME.search(file.stem))
        return [*folders, *map(str, alone)]

    def likely_data(self, paths: Iterable[str]) -> dict[str, set[str]]:
        """Data outside all packages that the project does not name.

        Each comes with the test files that name it or its folder, or whose conftest.py does.
        """
        found = {}
        for path in map(PurePosixPath, paths):
            if _DATA.fullmatch(path.suffix) and not any(map(self._is_package, path.parents[:-1])):
                files = {file for part in path.parts for file in self._named_by_tests.get(part, ())}
                if files and path.name not in self._named_by_code:
                    found[str(path)] = files
        return found

    def naming(self, module: str) -> set[str]:
        """The test files that hold this word, or whose conftest.py does."""
        holds = cache(lambda path: module in self._text(path))
        return {str(file) for file in self._test_files if any(map(holds, _with_conftests(file)))}

    @cached_property
    def _named_by_tests(self) -> Mapping[str, set[str]]:
        found, parts = defaultdict(set), cache(self._parts_of_paths)
        for file in self._test_files:
            for part in chain.from_iterable(map(parts, _with_conftests(file))):
                found[part].add(str(file))
        return found

    @cached_property
    def _named_by_code(self) -> set[str]:
        return set(chain.from_iterable(map(self._parts_of_paths, self._code)))

    def _parts_of_paths(self, file: PurePosixPath) -> set[str]:
        return set(_PART_OF_PATH.findall(self._text(file)))

    def _belongs(self, path: PurePosixPath) -> bool:
        if path.name == "conftest.py":
            return True
        if path in self._test_files and _TEST_NAME.search(path.stem):
            return not self._is_imported(path)
        if folders := self._folders.intersection(path.parents):
            return not any(map(self._holds_code, folders))
        data = [up for up in path.parents if _DATA_FOLDER.fullmatch(up.name)]
        if not data or (path.suffix == ".py" and self._is_package(data[0])):
            return False
        return not any(each.is_relative_to(data[0]) for each in self._code)

    def _find_code(self, folder: PurePosixPath) -> bool:
        """Whether it is a part of the project that only has the name of a folder of tests."""
        if self._is_imported(folder):
            return True
        if folder.name == "tests" or (
            folder.name == "test" and not self._is_package(folder.parent)
        ):
            return False
        if not self._code or folder.parent.name == "src":
            return True
        declared = rf"(?m)\bname\s*=\s*[\"']?{folder.name}([\"']|\s*$)"
        if any(re.search(declared, self._text(folder.parent / name)) for name in _MANIFESTS):
            return True
        elsewhere = {path.name for path in self._code}
        tested = (
            file.with_name(re.sub(r"^test_|_test(?=\.)", "", file.name))
            for file in self._test_files
            if folder in file.parents
        )
        return any(
            path not in self._test_files and path.name not in elsewhere and self._has(path)
            for path in tested
        )

    def _is_imported(self, module: PurePosixPath) -> bool:
        """By the project as it loads. A function that runs the tests imports them later."""
        name, package = re.escape(module.stem), rf"[\w.]*\b{re.escape(module.parent.name or '/')}"
        statement = (
            rf"(?m)^(from|import) +(\.*|{package}\.){name}\b"
            rf"|^from +(\.+|{package}) +import +([\w, ]*|\([^)]*)\b{name}\b"
        )
        named = (path for path in self._code if module.stem in self._text(path))
        return any(re.search(statement, self._text(path)) for path in named)

    def _is_package(self, folder: PurePosixPath) -> bool:
        return self._has(folder / "__init__.py")

    def _has(self, path: PurePosixPath) -> bool:
        return any((root / path).is_file() for root in self._roots)

    def _read(self, path: PurePosixPath) -> str:
        """Both sides' versions."""
        files = (root / path for root in self._roots if path.suffix in (".py", ".toml", ".cfg"))
        return "\n".join(file.read_text("utf-8-sig", "replace") for file in files if file.is_file())


def _with_conftests(file: PurePosixPath) -> list[PurePosixPath]:
    return [file, *(folder / "conftest.py" for folder in file.parents)]
