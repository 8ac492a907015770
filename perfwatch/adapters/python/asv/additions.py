"""Which functions the change adds, where `from_candidate` has given them to the baseline too."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from perfwatch.adapters.python.asv.catalogue import Function
from perfwatch.checkout.git import Git
from perfwatch.measure.process.site import Site
from perfwatch.model.result import SideName


class Additions:
    """The baseline need not be able to run them: they may call what the change adds."""

    def __init__(self, sites: Mapping[SideName, Site]) -> None:
        self._sites = sites
        self._new_words = cache(self._find_new_words)

    def holds(self, function: Function) -> bool:
        is_edited = function.file in function.edited_files
        return is_edited and not self._new_words(function.file).isdisjoint(function.place[1:])

    def _find_new_words(self, file: str) -> set[str]:
        baseline, candidate = self._sites["baseline"].root, self._sites["candidate"].root
        path = Path(file).relative_to(candidate)
        committed = Git(baseline).attempt("show", f"HEAD:{path.as_posix()}") or ""
        given = (baseline / path).read_text(errors="replace") if (baseline / path).is_file() else ""
        return set(re.findall(r"\w+", given)) - set(re.findall(r"\w+", committed))
