"""What perfwatch needs from a CI system, whichever it is."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from perfwatch.forges.github import GitHub
from perfwatch.forges.sticky import CommentThread


class Event(Enum):
    PULL_REQUEST = auto()
    PUSH = auto()
    MERGE_QUEUE = auto()
    SCHEDULE = auto()
    MANUAL = auto()
    # Has the repository's secrets, and was started by someone who may be a stranger.
    PRIVILEGED = auto()
    OTHER = auto()


@dataclass(frozen=True)
class CiJob:
    event: Event
    # As the CI system spells it.
    event_name: str = ""
    # What the job is for. For a pull request, usually a test merge.
    commit: str = ""
    # The last commit of the pull request's own branch.
    head: str = ""
    # The tip before a push, or what a pull request or a queue's entry is to be merged into.
    base: str = ""
    # The push rewrote history, so `base` is no ancestor. None if the CI system does not say.
    forced: bool | None = None
    default_branch: str = ""
    # What a commit's hash and a path are added to, for a file's web page.
    source_pages: str | None = None
    # The same for perfwatch's own files, if the job shows where they came from.
    manual_pages: str | None = None
    # What the forge calls a proposed change.
    request: str = "pull request"
    run: int = 0
    attempt: int = 0
    # Result files come from a run that someone else controls.
    foreign_results: bool = False


class Forge(Protocol):
    job: CiJob

    def labels(self) -> tuple[str, ...]:
        """Of the job's pull request. Raises ForgeError."""

    def verify(self, commit: str) -> None:
        """Raise InputError unless a foreign result about `commit` belongs to the pull request."""

    def thread(self) -> CommentThread | None:
        """None if the job has no pull request. Raises ForgeError."""

    def issues(self) -> GitHub | None:
        """None where perfwatch keeps no issues. Raises ForgeError."""

    def git_token(self, url: str) -> str | None:
        """The job's token, if git needs it and this remote is the forge's own."""
