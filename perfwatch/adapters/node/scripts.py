"""Which files are benchmarks of `node:`, by their text. No I/O."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping

SOURCE = re.compile(r"(?<!\.d)\.[cm]?[jt]sx?$")
_IMPORTED = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)["']""")
_EXPORTS = re.compile(
    r"\bexport\s+(async\s+)?(function|const)\s+bench_|\bexports\.bench_"
    r"|(\bexport|\bexports\s*=)\s*\{[^}]*\bbench_"
)
_HARNESSES = {"tinybench", "mitata"}


def imports_of(text: str) -> list[str]:
    return _IMPORTED.findall(text)


def local_imports(path: str, text: str) -> Iterator[str]:
    """The paths that it imports, as `module_of` gives them."""
    for name in imports_of(text):
        if name.startswith("."):
            yield module_of(posixpath.normpath(posixpath.join(posixpath.dirname(path), name)))


def module_of(path: str) -> str:
    """An import may leave out the ending and `/index`, or say `.js` for `.ts`."""
    return SOURCE.sub("", path).removesuffix("/index")


def entry_points(texts: Mapping[str, str]) -> Iterable[str]:
    """A folder also holds helpers, and scripts that have nothing to do with timing."""
    imports = {path: set(local_imports(path, text)) for path, text in texts.items()}
    users = {path for path, text in texts.items() if _HARNESSES.intersection(imports_of(text))}
    while more := {p for p in texts.keys() - users if imports[p] & set(map(module_of, users))}:
        users |= more
    helpers = {module for path in users for module in imports[path]}
    for path, text in texts.items():
        if _EXPORTS.search(text) or (path in users and module_of(path) not in helpers):
            yield path
