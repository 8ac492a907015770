"""A result file as clean text, and the JSON documents in it."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from perfwatch import files
from perfwatch.errors import InputError

SIZE_LIMIT = 500 * files.MEGABYTE
RUN_AGAIN = "Run the harness again and let it finish."

# What a terminal or a CI log adds: colours, the marks of joined files, a time on each line.
_COLOUR = r"\x1b\[[0-9;]*[A-Za-z]"
_INVISIBLE = re.compile(rf"{_COLOUR}|\ufeff")
_LOG_TIME = re.compile(r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z ", re.MULTILINE)
# Narrow enough to pass over log lines such as `[INFO]` and `{'a': 1}`.
_JSON_START = re.compile(r'^[ \t]*(?=(?:\[\s*)?\{\s*(?:"|\Z)|\[\s*\Z)', re.MULTILINE)


class UnknownFormat(InputError):
    """Not a result file at all, which in a folder is no fault."""


@dataclass(frozen=True)
class Source:
    text: str
    name: str
    # None for captured output, which has no files beside it.
    path: Path | None = None

    @classmethod
    def of_text(cls, text: str, name: str, path: Path | None = None) -> Self:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        return cls(_LOG_TIME.sub("", _INVISIBLE.sub("", text)), name, path)

    @classmethod
    def of_file(cls, path: Path) -> Self:
        data = _unzip(files.read_bytes(path, SIZE_LIMIT), path)
        try:
            text = files.decode(data, str(path))
        except InputError as error:
            raise UnknownFormat(str(error)) from error
        return cls.of_text(text, str(path), path)

    def error(self, fact: str, remedy: str = RUN_AGAIN, line: int | None = None) -> InputError:
        place = self.name if line is None else f"{self.name}, line {line}"
        return InputError(f"{place}: {fact}. {remedy}")

    def beside(self, relative: str) -> Path:
        """The path of a file that this one refers to."""
        if self.path is None:
            raise self.error("this format is spread over several files", "Give their folder.")
        if "\0" in relative:
            raise self.error("a path in it holds a null character")
        return self.path.parent / relative.replace("\\", "/")

    def lines(self) -> Iterator[tuple[int, str]]:
        return enumerate((line.strip() for line in self.text.split("\n")), start=1)

    def documents(self) -> Iterator[Any]:
        """Each JSON document that starts a line. The text between them is log noise."""
        position = 0
        while start := _JSON_START.search(self.text, position):
            document, position = self.json_at(start.end())
            yield document

    def json_at(self, position: int, remedy: str = RUN_AGAIN) -> tuple[Any, int]:
        """The value that starts there, and where it ends."""
        try:
            return json.JSONDecoder().raw_decode(self.text, position)
        except json.JSONDecodeError as error:
            fact = (
                f"this is not JSON, or it is cut off or damaged ({error.msg.removesuffix(' at')})"
            )
            raise self.error(fact, remedy, error.lineno) from error
        except (RecursionError, ValueError) as error:
            raise self.error(
                "the JSON is nested too deeply or has a huge number", remedy
            ) from error

    def document(self) -> Any:
        for document in self.documents():
            return document
        raise self.error("the file holds no JSON")


def _unzip(data: bytes, path: Path) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(SIZE_LIMIT + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip data is cut off or damaged. Copy it again.") from error
    if len(data) > SIZE_LIMIT:
        limit = SIZE_LIMIT / files.MEGABYTE
        raise InputError(f"{path} unpacks to more than the limit of {limit:g} MB.")
    return data
