"""GitHub's REST API: comments, pull requests and the nightly job's issue."""

import os
from collections.abc import Iterator
from functools import cached_property
from http import HTTPStatus
from typing import Self

from pydantic import BaseModel

from perfwatch.forges.http import Api, ForgeError
from perfwatch.forges.sticky import MAX_BODY_BYTES, Comment, CommentThread, marker

ACTIONS_BOT = "github-actions[bot]"
_PERSONAL_TOKENS = ("ghp_", "github_pat_", "gho_", "ghu_")
_MAX_TITLE = 256
_CUT = "**This report was too long and is cut off. The job's log has all of it.**\n\n"


class _User(BaseModel):
    login: str


class _Post(BaseModel):
    # None for a deleted account.
    user: _User | None = None
    body: str | None = None


class _Comment(_Post):
    id: int


class _Issue(_Post):
    number: int
    pull_request: object = None


class Label(BaseModel):
    name: str


class Repo(BaseModel):
    full_name: str = ""
    default_branch: str = ""


class GitHubCommit(BaseModel):
    sha: str = ""
    parents: tuple["GitHubCommit", ...] = ()


class PullRequest(BaseModel):
    number: int | None = None
    head: GitHubCommit = GitHubCommit()
    base: GitHubCommit = GitHubCommit()
    merge_commit_sha: str | None = None
    labels: tuple[Label, ...] = ()


class GitHub:
    """One repository. Every method raises ForgeError, a PerfwatchError, if GitHub refuses."""

    def __init__(self, url: str, repository: str, token: str, author: str | None = None) -> None:
        headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        self.api, self.path = Api(url, headers), f"/repos/{repository}"
        # A job's own token may not ask who it is.
        self._author = author or (None if token.startswith(_PERSONAL_TOKENS) else ACTIONS_BOT)

    @classmethod
    def from_environment(cls, token: str | None = None, author: str | None = None) -> Self:
        token = (token or os.environ.get("GITHUB_TOKEN", "")).strip()
        repository = os.environ.get("GITHUB_REPOSITORY")
        if not token:
            raise ForgeError("GITHUB_TOKEN is not set. Add it to the step's `env`.")
        if not repository:
            raise ForgeError("GITHUB_REPOSITORY is not set. Set it to OWNER/NAME.")
        url = os.environ.get("GITHUB_API_URL") or "https://api.github.com"
        return cls(url, repository, token, author)

    @cached_property
    def author(self) -> str:
        return self._author or self.api.get("/user", _User).login

    def wrote(self, post: _Post) -> bool:
        return post.user is not None and post.user.login.lower() == self.author.lower()

    def open_pull_requests(self, owner: str, branch: str) -> Iterator[PullRequest]:
        return self.api.each(
            f"{self.path}/pulls", PullRequest, state="open", head=f"{owner}:{branch}"
        )

    def pull_request(self, number: int) -> PullRequest:
        return self.api.get(f"{self.path}/pulls/{number}", PullRequest)

    def parents(self, commit: str) -> list[str]:
        """Empty if GitHub has no such commit."""
        try:
            found = self.api.get(f"{self.path}/commits/{commit}", GitHubCommit)
        except ForgeError as error:
            if error.status in (HTTPStatus.NOT_FOUND, HTTPStatus.UNPROCESSABLE_ENTITY):
                return []
            raise
        return [parent.sha for parent in found.parents]

    def thread(self, number: int) -> CommentThread:
        path = f"{self.path}/issues/{number}/comments"

        def own() -> list[Comment]:
            comments = self.api.each(path, _Comment)
            return [Comment(each.id, each.body or "") for each in comments if self.wrote(each)]

        return CommentThread(self.api, path, f"{self.path}/issues/comments", "PATCH", own)

    def keep_issue(self, key: str, title: str, body: str) -> None:
        """Bring the open issue for `key` up to date, or open one. `body` is markdown."""
        fields = {"title": title[:_MAX_TITLE], "body": f"{marker(key)}\n{_cut(body)}"}
        if numbers := self._open_issues(key):
            self.api.change("PATCH", f"{self.path}/issues/{numbers[0]}", fields)
        else:
            self.api.create(f"{self.path}/issues", fields, lambda: bool(self._open_issues(key)))

    def close_issue(self, key: str, comment: str) -> bool:
        """Close the open issue for `key` with a comment. False if there is none."""
        numbers = self._open_issues(key)
        for number in numbers:
            self.thread(number).say(_cut(comment))
            self.api.change("PATCH", f"{self.path}/issues/{number}", {"state": "closed"})
        return bool(numbers)

    def _open_issues(self, key: str) -> list[int]:
        issues = self.api.each(f"{self.path}/issues", _Issue, state="open", creator=self.author)
        return sorted(
            issue.number
            for issue in issues
            if issue.pull_request is None
            and self.wrote(issue)
            and (issue.body or "").startswith(marker(key))
        )


def _cut(text: str) -> str:
    """At a line's end, so that no code span is left open. The note leads: a block may be."""
    data = text.encode(errors="replace")
    if len(data) <= MAX_BODY_BYTES:
        return text
    return _CUT + data[: MAX_BODY_BYTES - len(_CUT)].rpartition(b"\n")[0].decode()
