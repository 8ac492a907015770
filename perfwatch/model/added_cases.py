"""The cases that time what escapes the usual clock. Each is named after what it comes from."""

from enum import Enum


class AddedClock(Enum):
    """The end of the name, and the margin: the fraction and the seconds that a time must gain.

    A single cold call is noisy, and users pay for an import whatever makes it slow.
    """

    IMPORT = " (import)", 0.25, 0.010
    FIRST_CALL = " (first call)", 1.0, 0.001
    FIXTURES = " (fixtures)", 1.0, 0.001

    def __init__(self, suffix: str, fraction: float, seconds: float) -> None:
        self.suffix, self.fraction, self.seconds = suffix, fraction, seconds


def clock_of(name: str) -> AddedClock | None:
    return next((each for each in AddedClock if name.endswith(each.suffix)), None)


def origin_of(name: str) -> str:
    """The case, or for an import the benchmark, that a case comes from. A usual one is its own."""
    clock = clock_of(name)
    return name.removesuffix(clock.suffix) if clock else name
