"""Errors that a user can put right. Each message gives the place, the fact and the remedy."""


class PerfwatchError(Exception):
    """perfwatch could not do the job. The command line prints the message and exits 2."""


class ConfigError(PerfwatchError):
    """The config file or an option is wrong."""


class CheckoutError(PerfwatchError):
    """Git could not provide a commit."""


class MeasureError(PerfwatchError):
    """Commands cannot be run, or the sides cannot be kept apart."""


class BuildError(MeasureError):
    """The build step failed."""

    def __init__(self, message: str, output: str = "") -> None:
        """`output` is the end of what the failed command printed."""
        super().__init__(message)
        self.output = output


class InputError(PerfwatchError):
    """A file is missing, too large or not what it should be."""
