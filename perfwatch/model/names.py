"""A case's name as reports show it. The stored name stays whole."""

import re

_REPEATED = re.compile(r"^([^/]+/)(?=\1)")


def short_name(name: str) -> str:
    """A benchmark is often named after its folder: `tests/tests/test_a.py` is `tests/test_a.py`."""
    return _REPEATED.sub("", name)
