"""What a change does to the functions of a suite."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from perfwatch.adapters.python.asv.catalogue import AsvFunction
from perfwatch.checkout.git import Git
from perfwatch.measure.failures import Edit
from perfwatch.measure.process.site import Site
from perfwatch.model.result import SideName


class FunctionEdits:
    def __init__(self, sites: Mapping[SideName, Site], suite: Path, changed: Sequence[str]) -> None:
        self._baseline, self._candidate = sites["baseline"].root, sites["candidate"].root
        files = (self._candidate / path for path in changed)
        self._edited = {str(file) for file in files if file.is_relative_to(suite)}
        self._new_words = cache(self._find_new_words)

    def of(self, function: AsvFunction) -> Edit:
        """The baseline has a function that the change adds if `from_candidate` gave it that."""
        if function.file not in self._edited:
            # A base class or a helper of the suite may be what skips it.
            return Edit.EDITED if self._edited else Edit.NONE
        is_added = not self._new_words(function.file).isdisjoint(function.place[1:])
        return Edit.ADDED if is_added else Edit.EDITED

    def _find_new_words(self, file: str) -> set[str]:
        path = Path(file).relative_to(self._candidate)
        committed = Git(self._baseline).attempt("show", f"HEAD:{path.as_posix()}") or ""
        lent = self._baseline / path
        given = lent.read_text(errors="replace") if lent.is_file() else ""
        return set(re.findall(r"\w+", given)) - set(re.findall(r"\w+", committed))
