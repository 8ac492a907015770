"""Whether a change removes a benchmark, for harnesses that cannot list theirs.

Some leave a benchmark that threw out of their results and exit with 0, as JMH does. A missing
result is therefore a failure, unless the change shows that it is meant.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from perfwatch.measure.process.site import Site
from perfwatch.model.result import SideName

_WORD = re.compile(r"[^\W_]+")
_FOR_BENCHMARKS = re.compile(r"bench|jmh|perf", re.IGNORECASE)


class Removals:
    def __init__(self, sites: Mapping[SideName, Site], changed: Sequence[str]) -> None:
        self._sites, self._changed = sites, changed

    def include(self, name: str) -> bool:
        """A word of its name has become rarer, or a benchmark's file that holds one is edited."""
        return not self._telling_words.isdisjoint(_WORD.findall(name))

    @cached_property
    def _telling_words(self) -> set[str]:
        words: set[str] = set()
        for path in self._changed:
            old, new = (_words_in(site.root / path) for site in self._sites.values())
            words.update(old if _FOR_BENCHMARKS.search(path) and old != new else old - new)
        return words


def _words_in(file: Path) -> Counter[str]:
    return Counter(_WORD.findall(file.read_text("utf-8", "replace")) if file.is_file() else ())
