"""The requests that a config sends to its server."""

import json
import re
from collections import Counter
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from perfwatch.config.section import Section

_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def _path(text: str) -> str:
    if not text.startswith("/"):
        raise ValueError(
            f"{text!r} must be a path that starts with a slash, such as /orders. "
            "Requests go only to the server that `serve` starts"
        )
    return text


def _method(text: str) -> str:
    if not _TOKEN.fullmatch(text):
        raise ValueError(f"{text!r} is not a method. Use one such as GET or POST")
    return text.upper()


def _headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not _TOKEN.fullmatch(name):
            raise ValueError(f"{name!r} cannot name a header. Write Name: value")
        if name.lower() in ("content-length", "transfer-encoding"):
            raise ValueError(f"{name} is worked out from the body. Remove it")
        if not value.strip().isprintable():
            raise ValueError(f"{name} holds a line break or the like. Write it on one line")
    if len({name.lower() for name in headers}) < len(headers):
        raise ValueError("a header appears twice. Remove one")
    return {name: value.strip() for name, value in headers.items()}


def _json_text(content: object) -> str:
    if isinstance(content, str):
        raise ValueError("must be a mapping or a list, without quotes. To send text, use `body`")
    return json.dumps(content, allow_nan=False)


UrlPath = Annotated[str, AfterValidator(_path)]


class Request(Section):
    path: UrlPath
    name: str | None = Field(default=None, min_length=1)
    method: Annotated[str, AfterValidator(_method)] = "GET"
    headers: Annotated[dict[str, str], AfterValidator(_headers)] = Field(default={})
    body: str | None = None
    json_body: Annotated[str | None, BeforeValidator(_json_text)] = Field(
        default=None, alias="json"
    )
    # None admits any 2xx.
    status: int | None = Field(default=None, ge=200, le=599)

    @property
    def label(self) -> str:
        """What follows the benchmark's name and a slash in the name of its case."""
        return self.name or self.path.removeprefix("/")

    def accepts(self, status: int) -> bool:
        return status == self.status if self.status else 200 <= status < 300

    @model_validator(mode="after")
    def _refuse_two_bodies(self) -> Self:
        if self.body is not None and self.json_body is not None:
            raise ValueError("has both `body` and `json`. Keep one")
        return self


def _spelled_out(setting: object) -> object:
    listed = [setting] if isinstance(setting, str | dict) else setting
    if not isinstance(listed, list | tuple):
        return listed
    return [{"path": each} if isinstance(each, str) else each for each in listed]


def _distinct(requests: tuple[Request, ...]) -> tuple[Request, ...]:
    for label, count in Counter(each.label for each in requests).items():
        if count > 1:
            raise ValueError(f"{count} requests would be called {label!r}. Give each a `name`")
    return requests


Requests = Annotated[tuple[Request, ...], BeforeValidator(_spelled_out), AfterValidator(_distinct)]
