"""A job on GitLab CI, and the notes of its merge request."""

import os
import re
from urllib.parse import quote

from pydantic import BaseModel

from perfwatch.forges.http import Api, ForgeError
from perfwatch.forges.job import CiJob, Event
from perfwatch.forges.sticky import Comment, CommentThread

_EVENTS = {
    "merge_request_event": Event.PULL_REQUEST,
    "push": Event.PUSH,
    "schedule": Event.SCHEDULE,
    "web": Event.MANUAL,
}
_NO_TOKEN = (
    "GITLAB_TOKEN is not set, and a job's own token cannot write notes. Set it to an access token "
    "with the scope `api`. If you have, turn off Protect variable for it: GitLab keeps a protected "
    "variable from the pipelines of ordinary branches."
)


class _User(BaseModel):
    id: int


class _Note(BaseModel):
    id: int
    body: str
    author: _User


class _MergeRequest(BaseModel):
    labels: tuple[str, ...] = ()


class GitLabJob:
    def __init__(self, token: str | None, number: int | None) -> None:
        self._token = (token or _variable("GITLAB_TOKEN")).strip()
        name, commit = _variable("CI_PIPELINE_SOURCE"), _variable("CI_COMMIT_SHA")
        self._in_request = bool(in_request := _variable("CI_MERGE_REQUEST_IID"))
        # A fork's pipeline runs in the fork, but its merge request lives in the target.
        self._project = _variable("CI_MERGE_REQUEST_PROJECT_ID") or _variable("CI_PROJECT_ID")
        self._number = number or in_request
        event = Event.PULL_REQUEST if in_request else _EVENTS.get(name, Event.OTHER)
        before = _variable("CI_COMMIT_BEFORE_SHA")
        if event is not Event.SCHEDULE and _is_topic_branch():
            # This pipeline may decide a merge, so it answers for the whole branch. Against the
            # push before, a second push would make any regression pass.
            event, before = Event.PUSH if event is Event.OTHER else event, ""
            opened = re.match(r"([^,]+)!(\d+)", _variable("CI_OPEN_MERGE_REQUESTS"))
            if opened and not self._number:
                self._project, self._number = opened.groups()
        self.job = CiJob(
            event=event,
            event_name=name,
            commit=commit,
            # Both branch variables are empty unless the pipeline runs on a merged result.
            head=_variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or commit,
            base=_variable("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")
            or _variable("CI_MERGE_REQUEST_DIFF_BASE_SHA")
            or before,
            default_branch=_variable("CI_DEFAULT_BRANCH"),
            source_pages=f"{url}/-/blob/" if (url := _variable("CI_PROJECT_URL")) else None,
            manual_pages=_manual_pages(),
            request="merge request",
            run=int(_variable("CI_PIPELINE_ID") or 0),
            attempt=int(_variable("CI_JOB_ID") or 0),
        )

    def labels(self) -> tuple[str, ...]:
        if self._in_request or not self._number:
            return tuple(filter(None, _variable("CI_MERGE_REQUEST_LABELS").split(",")))
        own = {"JOB-TOKEN": _variable("CI_JOB_TOKEN")}
        api = self._api({"PRIVATE-TOKEN": self._token} if self._token else own)
        return api.get(self._path, _MergeRequest).labels

    def verify(self, commit: str) -> None:
        """A pipeline reads only its own results."""

    def thread(self) -> CommentThread | None:
        if not self._number:
            return None
        if not self._token:
            raise ForgeError(_NO_TOKEN)
        api, path = self._api({"PRIVATE-TOKEN": self._token}), f"{self._path}/notes"
        user = api.get("/user", _User)

        def own() -> list[Comment]:
            notes = api.each(path, _Note, order_by="created_at", sort="asc")
            return [Comment(note.id, note.body) for note in notes if note.author == user]

        return CommentThread(api, path, path, "PUT", own, _without_quick_actions)

    def issues(self) -> None:
        """A failed scheduled pipeline already writes to its owner."""

    def git_token(self, url: str) -> None:
        """The runner leaves git able to fetch."""

    @property
    def _path(self) -> str:
        return f"/projects/{quote(self._project, safe='')}/merge_requests/{self._number}"

    def _api(self, headers: dict[str, str]) -> Api:
        if not (url := _variable("CI_API_V4_URL")) or not self._project:
            raise ForgeError("CI_API_V4_URL or CI_PROJECT_ID is not set. Run this in a pipeline.")
        return Api(url, headers, _variable("CI_SERVER_TLS_CA_FILE"))


def _is_topic_branch() -> bool:
    """Whether this is a branch pipeline, on a branch that is there to be merged."""
    lasting = _variable("CI_COMMIT_REF_PROTECTED") == "true"
    return _variable("CI_COMMIT_BRANCH") not in ("", _variable("CI_DEFAULT_BRANCH")) and not lasting


def _manual_pages() -> str | None:
    """From the address that the recipe installs perfwatch from, without a login."""
    source = r"git\+(https?://)(?:[^/]*@)?([^@]+?)(?:\.git)?(?:@([^@]+))?"
    found = re.fullmatch(source, _variable("PERFWATCH_SOURCE"))
    return f"{found[1]}{found[2]}/blob/{found[3] or 'HEAD'}/" if found else None


def _variable(name: str) -> str:
    return os.environ.get(name, "")


def _without_quick_actions(body: str) -> str:
    """GitLab obeys a line that starts with a slash, such as `/merge` in a benchmark's output."""
    return re.sub(r"(?m)^/", " /", body)
