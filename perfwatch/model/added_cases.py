"""The cases that time what escapes the usual clock. Each is named after what it comes from."""

import re
from enum import Enum

# A folder of tests may have that name too.
_GROWN = re.compile(r"([^/]+)/grown/[\w.]+(?<!\.py)")


class AddedClock(Enum):
    """The end of the name, and the margin: the fraction and the seconds that a time must gain.

    A single cold call is noisy, and users pay for an import whatever makes it slow.
    """

    IMPORT = " (import)", 0.25, 0.010
    FIRST_CALL = " (first call)", 1.0, 0.001
    FIXTURES = " (fixtures)", 1.0, 0.001
    # Bytes, whose margin depends on what the baseline keeps.
    RETAINED = " (retained)", 0.0, 0.0

    def __init__(self, suffix: str, fraction: float, seconds: float) -> None:
        self.suffix, self.fraction, self.seconds = suffix, fraction, seconds


def clock_of(name: str) -> AddedClock | None:
    return next((each for each in AddedClock if name.endswith(each.suffix)), None)


def grown_name(benchmark: str, function: str) -> str:
    return f"{benchmark}/grown/{function}"


def origin_of(name: str) -> str:
    """The case, or else the benchmark, that a case comes from. A usual one is its own."""
    if grown := _GROWN.fullmatch(name):
        return grown[1]
    clock = clock_of(name)
    return name.removesuffix(clock.suffix) if clock else name
