"""Which cases a pattern means, in a flag, a threshold or a trailer."""

import fnmatch
import re
from collections.abc import Sequence

from perfwatch.model.added_cases import origin_of
from perfwatch.model.names import short_name

# What parts a folder, a file, a module or a class from what it holds.
_SEPARATOR = re.compile(r"/|::|\.(?=[^\W\d])")
# Only a name with one of these may go without its benchmark's, or it could pass for another's.
_PATH = re.compile(r"/|::")


def matches(patterns: Sequence[str], *names: str) -> bool:
    """Only `*` and `?` are wild, since case names hold brackets. A name as shown matches too."""
    globs = [pattern.replace("[", "[[]") for pattern in patterns]
    forms = {*names, *map(short_name, names)} if globs else ()
    return any(fnmatch.fnmatchcase(form, glob) for glob in globs for form in forms)


def names_case(pattern: str, benchmark: str, case: str, metric: str) -> bool:
    """Whether it matches the case or what holds it. `parse (memory)` means that metric alone."""
    start = len(benchmark) if case.startswith(benchmark) else 0
    end = start + len(case[start:].partition("[")[0])
    cuts = [end, *(each.start() for each in _SEPARATOR.finditer(case, start, end))]
    whole = [case, origin_of(case), benchmark, *(case[:cut] for cut in cuts)]
    inner = filter(_PATH.search, (name.removeprefix(f"{benchmark}/") for name in whole))
    patterns = [pattern, pattern.removesuffix(f" ({metric})")]
    return matches(patterns, *filter(None, whole), *inner)


def may_name_case(pattern: str, benchmark: str, *, is_suite: bool) -> bool:
    """False only if the pattern can mean no case of the benchmark, whatever those are."""
    fixed = re.split(r"[*?]", pattern)[0]
    if fixed != pattern and (is_suite or benchmark.startswith(fixed)):
        return True
    is_under = pattern == benchmark or fixed.startswith(tuple(benchmark + each for each in "/[ "))
    return is_under or (is_suite and bool(re.search(r"::|/.*\.", pattern)))
