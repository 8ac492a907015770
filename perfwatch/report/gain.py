"""Why a check that requires a gain passed or failed."""

from collections.abc import Iterator

from perfwatch.model.result import ExitStatus, Result
from perfwatch.units import some_of


def gain_remarks(result: Result) -> list[str]:
    """For the first line."""
    gain = result.gain
    if gain is None or result.exit_status > ExitStatus.FAILED:
        return []
    if not gain.proven:
        return ["no gain was proven"]
    if gain.worse:
        return ["a gain was proven, but so was a loss"]
    return ["a gain was proven, but not that nothing is worse"] * bool(gain.open)


def gain_notices(result: Result) -> Iterator[str]:
    if (gain := result.gain) is None:
        return
    if gain.worse:
        yield f"--require-gain allows no loss, even under the floor: {some_of(gain.worse)}."
    elif gain.open:
        yield (
            f"--require-gain could not settle {some_of(gain.open)}. "
            "Raise --budget or check fewer cases, and restore any case that no longer runs."
        )
