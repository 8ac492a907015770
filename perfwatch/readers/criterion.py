"""Criterion.rs's `target/criterion` tree. A benchmark's samples share one process."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from perfwatch.readers.building import NANOSECONDS, Amount, Found, Layout
from perfwatch.readers.source import Source

_SAMPLE, _IDENTITY = "sample.json", "benchmark.json"


class _Sample(Layout):
    iters: list[Annotated[float, Field(ge=1)]]
    times: list[Amount]


class _Identity(Layout):
    full_id: str


def latest_samples(folder: Path, paths: list[Path]) -> list[Path]:
    """The samples of the last run. `base` and saved baselines count only if named themselves."""
    latest = [path for path in paths if path.parent.name == "new" or path.parent == folder]
    with_identity = {path.parent for path in latest if path.name == _IDENTITY}
    with_sample = {path.parent for path in latest if path.name == _SAMPLE}
    # Other harnesses may call a result benchmark.json. In a real tree, a lost sample is an error.
    return [parent / _SAMPLE for parent in sorted(with_identity)] if with_sample else []


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and {"iters", "times"} <= document.keys()


def read(document: Any, source: Source) -> Found:
    sample = _Sample.model_validate(document)
    if len(sample.times) != len(sample.iters):
        raise source.error("times and iters differ in length")
    # Folder names are shortened and sanitised, so only this file has the real name.
    identity = _Identity.model_validate(Source.of_file(source.beside(_IDENTITY)).document())
    found = Found()
    values = (time / count for time, count in zip(sample.times, sample.iters, strict=True))
    found.add(identity.full_id, NANOSECONDS, [values])
    return found
