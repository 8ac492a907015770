"""perfwatch's own pytest, for projects that use unittest's runner or Django's."""

import os
import re
from functools import cache
from importlib.metadata import metadata
from importlib.util import find_spec

from perfwatch.adapters.python.process import Request

# With all that they import. The last three are for Python 3.10.
_MODULES = (
    *("pytest", "pytest_django", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments"),
    *("exceptiongroup", "tomli", "typing_extensions"),
)


@cache
def spares() -> Request:
    """The folder that holds each module, and the oldest Python that can run them."""
    folders = {}
    for name in _MODULES:
        if (spec := find_spec(name)) and spec.origin:
            own = os.path.dirname(spec.origin) if spec.submodule_search_locations else spec.origin
            folders[name] = os.path.dirname(own)
    oldest = re.findall(r"\d+", metadata("pytest")["Requires-Python"])[:2]
    return {"folders": folders, "oldest": tuple(map(int, oldest))}
