"""Readers for the files that benchmark harnesses write: one module a format, one shared record.

Each returns a `Readout` or raises `InputError`. The modules load on first use, so that the list
of formats is cheap to import.
"""

from pathlib import Path

from perfwatch.model.formats import FORMATS
from perfwatch.model.series import Readout

__all__ = ["FORMATS", "read", "read_text"]


def read(path: Path | str, format: str | None = None, *, target: float | None = None) -> Readout:
    """Read a file, or all the results in a folder. Without `format`, the content decides.

    `target` is the objective value to which an optimiser's evaluations are counted.
    """
    from perfwatch.readers import folder, pooling

    return pooling.with_evaluations(folder.read_path(Path(path), format), target)


def read_text(text: str, source: str, format: str | None = None) -> Readout:
    """Read what a harness printed. `source` names it in messages."""
    from perfwatch.readers import detect
    from perfwatch.readers.source import Source

    return detect.read_source(Source.of_text(text, source), format)
