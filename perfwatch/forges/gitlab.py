"""A job on GitLab CI, and the notes of its merge request."""

import os
import re
from collections.abc import Callable
from urllib.parse import quote

from pydantic import BaseModel

from perfwatch.forges.http import Api, ForgeError
from perfwatch.forges.job import Event, Job
from perfwatch.forges.sticky import Comment

_EVENTS = {
    "merge_request_event": Event.PULL_REQUEST,
    "push": Event.PUSH,
    "schedule": Event.SCHEDULE,
    "web": Event.MANUAL,
}


class _User(BaseModel):
    id: int


class _Note(BaseModel):
    id: int
    body: str
    author: _User


class Notes:
    def __init__(self, api: Api, path: str) -> None:
        self._api, self._path = api, path
        self._user = api.get("/user", _User)

    def own_comments(self) -> list[Comment]:
        notes = self._api.each(self._path, _Note, order_by="created_at", sort="asc")
        return [Comment(note.id, note.body) for note in notes if note.author == self._user]

    def create(self, body: str, stored: Callable[[], bool]) -> None:
        self._api.create(self._path, _fields(body), stored)

    def update(self, comment: Comment, body: str) -> None:
        self._api.change("PUT", f"{self._path}/{comment.id}", _fields(body))

    def delete(self, comment: Comment) -> None:
        self._api.change("DELETE", f"{self._path}/{comment.id}")


class GitLabJob:
    def __init__(self, token: str | None, number: int | None) -> None:
        self._token = (token or _variable("GITLAB_TOKEN")).strip()
        self._number = number or _variable("CI_MERGE_REQUEST_IID")
        name, commit = _variable("CI_PIPELINE_SOURCE"), _variable("CI_COMMIT_SHA")
        in_request = _variable("CI_MERGE_REQUEST_IID")
        self.job = Job(
            event=Event.PULL_REQUEST if in_request else _EVENTS.get(name, Event.OTHER),
            event_name=name,
            commit=commit,
            # Both branch variables are empty unless the pipeline runs on a merged result.
            head=_variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or commit,
            base=_variable("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")
            or _variable("CI_MERGE_REQUEST_DIFF_BASE_SHA")
            or _variable("CI_COMMIT_BEFORE_SHA"),
            default_branch=_variable("CI_DEFAULT_BRANCH"),
            run=int(_variable("CI_PIPELINE_ID") or 0),
            attempt=int(_variable("CI_JOB_ID") or 0),
        )

    def labels(self) -> tuple[str, ...]:
        return tuple(filter(None, _variable("CI_MERGE_REQUEST_LABELS").split(",")))

    def verify(self, commit: str) -> None:
        """A pipeline reads only its own results."""

    def thread(self) -> Notes | None:
        if not self._number:
            return None
        if not self._token:
            raise ForgeError(
                "GITLAB_TOKEN is not set, and a job's own token cannot write notes. "
                "Set it to an access token with the scope `api`."
            )
        # A fork's pipeline runs in the fork, but its merge request lives in the target.
        project = _variable("CI_MERGE_REQUEST_PROJECT_ID") or _variable("CI_PROJECT_ID")
        if not (url := _variable("CI_API_V4_URL")) or not project:
            raise ForgeError("CI_API_V4_URL or CI_PROJECT_ID is not set. Run this in a pipeline.")
        path = f"/projects/{quote(project, safe='')}/merge_requests/{self._number}/notes"
        return Notes(Api(url, {"PRIVATE-TOKEN": self._token}), path)

    def issues(self) -> None:
        """A failed scheduled pipeline already writes to its owner."""

    def git_token(self, url: str) -> None:
        """The runner leaves git able to fetch."""


def _variable(name: str) -> str:
    return os.environ.get(name, "")


def _fields(body: str) -> dict[str, str]:
    """GitLab obeys a line that starts with a slash, such as `/merge` in a benchmark's output."""
    return {"body": re.sub(r"(?m)^/", " /", body)}
