"""What pytest will give a test, as far as collecting it shows."""

from __future__ import annotations

import re

from .values import Summariser, WholeSummariser

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .values import Summary


class Givens:
    def __init__(self, root: str) -> None:
        self._root = f"{root}/"
        # By `id`, since one value is often given to many tests.
        self._known: dict[int, tuple[Summary, Summary]] = {}

    def of(self, item: Any) -> tuple[object, ...]:
        """The last fields of a `Collected`."""
        return *self._parameters(item), self._fixture_files(item)

    def _parameters(self, item: Any) -> tuple[tuple[Summary, ...], tuple[Summary, ...], bool]:
        """Their values, the same without the project's objects, and whether an id is a number."""
        variant = getattr(item, "callspec", None)
        if variant is None:
            return (), (), False
        both = [self._summaries(value) for value in variant.params.values()]
        numbered = any(name in re.findall(r"(\w+?)\d+\b", variant.id) for name in variant.params)
        return tuple(each[0] for each in both), tuple(each[1] for each in both), numbered

    def _fixture_files(self, item: Any) -> tuple[str, ...]:
        """From the root. Those outside it are left out."""
        definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
        codes = (
            getattr(one.func, "__code__", None) for each in definitions.values() for one in each
        )
        files = {code.co_filename for code in codes if code}
        return tuple(sorted(file[len(self._root) :] for file in files if self._is_own(file)))

    def _summaries(self, value: object) -> tuple[Summary, Summary]:
        if id(value) not in self._known:
            summariser = WholeSummariser(self._root, self._is_own)
            whole = plain = summariser.of(value)
            if summariser.met_project:
                plain = Summariser(self._root, self._is_own).of(value)
            self._known[id(value)] = whole, plain
        return self._known[id(value)]

    def _is_own(self, file: str) -> bool:
        return file.startswith(self._root) and "-packages" not in file[len(self._root) :]
