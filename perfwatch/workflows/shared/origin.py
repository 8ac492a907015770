"""The remote called origin: getting past its login, filling a shallow clone, and its web pages."""

import base64
import os
import re

from perfwatch.checkout.repository import Repository

_WEB = re.compile(r"(https?://)(?:[^/]*@)?([\w.:-]+)/([\w./~-]+?)(?:\.git)?/?")
_SSH = re.compile(r"(?:ssh://)?[\w.-]+@([\w.-]+)(?::\d+/|[:/])([\w./~-]+?)(?:\.git)?/?")


def origin_url(repository: Repository) -> str:
    return repository.git.attempt("remote", "get-url", "origin") or ""


def authenticated(repository: Repository, token: str | None) -> Repository:
    """The same repository, with a git of its own that shows origin the token. It is in no file."""
    if not token:
        return repository
    url = origin_url(repository)
    kept = repository.git.attempt("config", "--get-urlmatch", "http.extraheader", url) or ""
    # Credentials that the checkout kept may allow more, and GitHub refuses two sets.
    if kept.lower().startswith("authorization:"):
        return repository
    login = base64.b64encode(f"x-access-token:{token.strip()}".encode()).decode()
    index = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    setting = {
        "GIT_CONFIG_COUNT": str(index + 1),
        f"GIT_CONFIG_KEY_{index}": f"http.{url}.extraheader",
        f"GIT_CONFIG_VALUE_{index}": f"Authorization: Basic {login}",
    }
    trusted = Repository(repository.root)
    trusted.git = repository.git.using(**setting)
    return trusted


def fetched(repository: Repository, commit: str) -> str | None:
    """The commit, if it is in the clone now. Events write one that does not exist as zeros."""
    if commit.strip("0") and (repository.find(commit) or repository.fetch(commit)):
        return commit
    return None


def deep_merge_base(repository: Repository, other: str, head: str) -> str | None:
    """A shallow clone is deepened until it holds the merge base."""
    return repository.fork_point(other, head) if fetched(repository, other) else None


def commit_pages(url: str) -> str | None:
    """What a commit's hash is added to on GitHub, GitLab and their kin. It holds no login."""
    if web := _WEB.fullmatch(url):
        return f"{web[1]}{web[2]}/{web[3]}/commit/"
    if ssh := _SSH.fullmatch(url):
        return f"https://{ssh[1]}/{ssh[2]}/commit/"
    return None
