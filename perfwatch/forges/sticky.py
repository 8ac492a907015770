"""One comment that is kept up to date, on any forge."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from perfwatch.forges.http import Api

# GitHub refuses more than 65,536 characters. This leaves room for the marker.
MAX_BODY_BYTES = 64_800

Outcome = Literal["created", "updated", "superseded", "skipped"]


@dataclass(frozen=True)
class Comment:
    id: int
    body: str


@dataclass(frozen=True)
class CommentThread:
    """The comments of one pull request, merge request or issue."""

    api: Api
    path: str
    # What a comment's id is added to, and the method that replaces its text.
    comments_path: str
    update_method: str
    # Those by the token's account, oldest first. Anyone can type a marker.
    own_comments: Callable[[], list[Comment]]
    # Makes a text harmless on this forge.
    defused: Callable[[str], str] = str

    def create(self, body: str, stored: Callable[[], bool]) -> None:
        self.api.create(self.path, {"body": self.defused(body)}, stored)

    def update(self, comment: Comment, body: str) -> None:
        path = f"{self.comments_path}/{comment.id}"
        self.api.change(self.update_method, path, {"body": self.defused(body)})

    def delete(self, comment: Comment) -> None:
        self.api.change("DELETE", f"{self.comments_path}/{comment.id}")

    def say(self, body: str) -> None:
        self.create(body, lambda: body.strip() in [c.body.strip() for c in self.own_comments()])


@dataclass(frozen=True, order=True)
class Age:
    """Orders the runs that write one comment. Zero is unknown."""

    run: int = 0
    attempt: int = 0
    started: int = 0

    def is_before(self, other: "Age") -> bool:
        if self.run and other.run:
            return self < other
        return 0 < self.started < other.started


def marker(key: str) -> str:
    """Invisible. It counts only at the very start, where no quoted or reported text can be."""
    digest = hashlib.sha256(key.encode(errors="replace")).hexdigest()[:16]
    return f"<!-- perfwatch {digest} -->"


def keep_comment(
    thread: CommentThread, key: str, text: str, age: Age, *, create: bool = True
) -> Outcome:
    """Leave exactly one comment for `key`: this text, unless a newer run has written."""
    body = f"{marker(key)}\n<!-- run {age.run} {age.attempt} {age.started} -->\n{text}"
    found: list[Comment] = []

    def look() -> bool:
        found[:] = [each for each in thread.own_comments() if each.body.startswith(marker(key))]
        return bool(found)

    if not look():
        if not create:
            return "skipped"
        thread.create(body, stored=look)
        if not found or [each.body.strip() for each in found] == [body.strip()]:
            return "created"
    # Runs that raced may each have made one.
    kept = max(found, key=_age)
    superseded = age.is_before(_age(kept))
    if not superseded:
        thread.update(kept, body)
    for comment in found:
        if comment is not kept:
            thread.delete(comment)
    return "superseded" if superseded else "updated"


def _age(comment: Comment) -> Age:
    match = re.match(r".*\n<!-- run (\d{1,20}) (\d{1,20}) (\d{1,20}) -->", comment.body)
    return Age(*map(int, match.groups())) if match else Age()
