"""A job on GitHub Actions, read from its variables and its event."""

import os
import re
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, ValidationError

from perfwatch.errors import InputError
from perfwatch.files import MEGABYTE, read_text
from perfwatch.forges.github import GitHub, PullRequest, Repo
from perfwatch.forges.http import ForgeError
from perfwatch.forges.job import CiJob, Event
from perfwatch.forges.sticky import CommentThread

_MAX_EVENT_BYTES = 25 * MEGABYTE
_EVENTS = {
    "pull_request": Event.PULL_REQUEST,
    "push": Event.PUSH,
    "merge_group": Event.MERGE_QUEUE,
    "schedule": Event.SCHEDULE,
    "workflow_dispatch": Event.MANUAL,
    "pull_request_target": Event.PRIVILEGED,
    "workflow_run": Event.PRIVILEGED,
}


class _MergeGroup(BaseModel):
    base_sha: str = ""
    head_ref: str = ""


class _Run(BaseModel):
    id: int = 0
    run_attempt: int = 0
    head_sha: str = ""
    head_branch: str | None = None
    head_repository: Repo | None = None


class _Payload(BaseModel):
    pull_request: PullRequest = PullRequest()
    merge_group: _MergeGroup = _MergeGroup()
    workflow_run: _Run = _Run()
    repository: Repo = Repo()
    before: str = ""
    forced: bool = False


class GitHubJob:
    def __init__(self, token: str | None, author: str | None, number: int | None) -> None:
        self._token, self._author = token, author
        self._parents: dict[str, list[str]] = {}
        self._payload = payload = _read_payload()
        name, pull = os.environ.get("GITHUB_EVENT_NAME", ""), payload.pull_request
        ref = re.fullmatch(r"refs/pull/(\d+)/\w+", os.environ.get("GITHUB_REF", ""))
        self._number = number or pull.number or (int(ref[1]) if ref else None)
        repository = os.environ.get("GITHUB_REPOSITORY")
        self.job = CiJob(
            event=_EVENTS.get(name, Event.OTHER),
            event_name=name,
            commit=os.environ.get("GITHUB_SHA", ""),
            head=pull.head.sha or payload.workflow_run.head_sha,
            base=pull.base.sha or payload.merge_group.base_sha or payload.before,
            forced=payload.forced,
            default_branch=payload.repository.default_branch,
            source_pages=f"{_server()}/{repository}/blob/" if repository else None,
            manual_pages=_manual_pages(),
            # The run that measured is what makes a result old or new.
            run=payload.workflow_run.id or int(os.environ.get("GITHUB_RUN_ID") or 0),
            attempt=payload.workflow_run.run_attempt
            or int(os.environ.get("GITHUB_RUN_ATTEMPT") or 0),
            foreign_results=name == "workflow_run",
        )

    def labels(self) -> tuple[str, ...]:
        pull = self._payload.pull_request
        if self.job.foreign_results:
            pull = self._measured_pull
        elif queued := re.search(r"/pr-(\d+)-[0-9a-f]+$", self._payload.merge_group.head_ref):
            pull = self._github.pull_request(int(queued[1]))
        return tuple(label.name for label in pull.labels)

    def verify(self, commit: str) -> None:
        if commit in (self.job.head, self._measured_pull.merge_commit_sha):
            return
        # GitHub makes a new test merge whenever the target branch moves.
        if commit not in self._parents:
            self._parents[commit] = self._github.parents(commit)
        if self._parents[commit][1:] != [self.job.head]:
            raise InputError(
                f"The result is about {commit[:10]}, which is neither the pull request's head "
                f"({self.job.head[:10]}) nor a merge of it. Publish the results of its own run."
            )

    def thread(self) -> CommentThread | None:
        number = self._measured_pull.number if self.job.foreign_results else self._number
        return self._github.thread(number) if number else None

    def issues(self) -> GitHub:
        return self._github

    def git_token(self, url: str) -> str | None:
        if not url.startswith(f"{_server()}/"):
            return None
        return self._token or os.environ.get("GITHUB_TOKEN")

    @cached_property
    def _github(self) -> GitHub:
        return GitHub.from_environment(self._token, self._author)

    @cached_property
    def _measured_pull(self) -> PullRequest:
        """Chosen by the event alone, so that no file can aim a comment at another pull request."""
        run = self._payload.workflow_run
        if run.head_repository and run.head_branch and run.head_sha:
            source = run.head_repository.full_name
            pulls = [
                pull
                for pull in self._github.open_pull_requests(source.split("/")[0], run.head_branch)
                if pull.head.sha == run.head_sha and self._number in (None, pull.number)
            ]
            if len(pulls) > 1:
                raise ForgeError(f"Several open pull requests end at {run.head_sha[:10]}.")
            if pulls:
                return pulls[0]
        raise ForgeError(f"No open pull request ends at {run.head_sha[:10]} any more.")


def _server() -> str:
    return (os.environ.get("GITHUB_SERVER_URL") or "https://github.com").rstrip("/")


def _manual_pages() -> str | None:
    """The action's folder names its repository and ref. A composite action has no other clue."""
    found = re.search(r"/_actions/([^/]+/[^/]+)/(.+?)/?$", os.environ.get("GITHUB_ACTION_PATH", ""))
    return f"{_server()}/{found[1]}/blob/{found[2]}/" if found else None


def _read_payload() -> _Payload:
    path = os.environ.get("GITHUB_EVENT_PATH")
    if not path:
        return _Payload()
    try:
        return _Payload.model_validate_json(read_text(Path(path), _MAX_EVENT_BYTES))
    except ValidationError as error:
        raise InputError(
            f"{path} is not a GitHub event ({error.errors()[0]['msg']}). Check GITHUB_EVENT_PATH."
        ) from error
