"""The kinds of value that the config's keys take, each with its check."""

import re
import shlex
from pathlib import PurePosixPath
from typing import Annotated, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    PlainValidator,
)

from perfwatch.config.thresholds import Thresholds
from perfwatch.model.formats import FORMATS
from perfwatch.units import parse_duration


def _command(setting: object) -> str | tuple[str, ...]:
    if isinstance(setting, str) and setting.strip():
        return setting
    words = tuple(setting) if isinstance(setting, list | tuple) else ()
    if words and all(isinstance(word, str) for word in words):
        return words
    raise ValueError("must be a command line or a list of arguments. Quote values with braces")


def words_of(setting: object) -> tuple[str, ...]:
    command = _command(setting)
    return tuple(shlex.split(command)) if isinstance(command, str) else command


def inside_tree(path: str) -> str:
    parts = PurePosixPath(path)
    if parts.is_absolute() or not parts.parts or {"..", ".git"} & set(parts.parts):
        raise ValueError(f"{path!r} must be a file or folder below the one where commands run")
    return str(parts)


def parse_floor(setting: object) -> float:
    is_zero = re.fullmatch(r"0(\.0*)?\s*\w?s?", str(setting))
    return 0.0 if is_zero else parse_duration(str(setting))


def time_or_false(setting: object) -> float:
    """0 for false."""
    try:
        return 0.0 if str(setting).strip().lower() == "false" else parse_duration(str(setting))
    except ValueError as error:
        raise ValueError(f"must be a time, like 2m, or false, not {str(setting)!r}") from error


def _format(name: str) -> str:
    if name not in ("number", *FORMATS):
        raise ValueError(f"{name!r} is not a format. Use number or one of: {', '.join(FORMATS)}")
    return name


def _variable_name(name: str) -> str:
    if not name or "=" in name:
        raise ValueError(f"{name!r} cannot name a variable. Write NAME: value")
    return name


def _distinct(items: tuple[object, ...]) -> tuple[object, ...]:
    if len(set(items)) < len(items):
        raise ValueError("a value appears twice. Remove one")
    return items


def _with_regressed(verdicts: tuple[str, ...]) -> tuple[str, ...]:
    """A list that forgot it would switch the gate off."""
    return tuple(dict.fromkeys(("regressed", *verdicts)))


Item = TypeVar("Item")
OneOrMore = Annotated[
    tuple[Item, ...],
    BeforeValidator(lambda setting: [setting] if isinstance(setting, str) else setting),
    AfterValidator(_distinct),
]
Command = Annotated[str | tuple[str, ...], PlainValidator(_command)]
Duration = Annotated[float, PlainValidator(lambda setting: parse_duration(str(setting)))]
Floor = Annotated[float, PlainValidator(parse_floor)]
ThresholdSetting = Annotated[Thresholds, PlainValidator(Thresholds.parse)]
Environment = dict[Annotated[str, AfterValidator(_variable_name)], str]
TreePath = Annotated[str, AfterValidator(inside_tree)]
FailOn = Literal["regressed", "changed", "flaky", "inconclusive", "removed"]
Format = Annotated[str, AfterValidator(_format)]
FailingVerdicts = Annotated[
    OneOrMore[Literal[FailOn, "unmeasured"]], AfterValidator(_with_regressed)
]
DurationOrFalse = Annotated[float, PlainValidator(time_or_false)]
