"""Where a repository is hosted, and where this perfwatch came from."""

import json
import re
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import unquote, urlsplit

from perfwatch.checkout.git import Git
from perfwatch.forges.recipes import GitAddress

# A user's name, a password and the port of SSH are left out.
_REMOTE = re.compile(
    r"(?:https://(?:[^/]*@)?(?P<web>[\w.-]+(?::\d+)?)/"
    r"|(?:ssh://)?[\w.-]+@(?P<ssh>[\w.-]+)(?::\d+/|[:/]))"
    r"(?P<path>[\w./-]+?)(?:\.git)?/?"
)


def host_of(root: Path) -> str:
    address = _address(_origin(Git(root)), "")
    return address.host if address else ""


def own_address() -> GitAddress | None:
    """The git URL that it was installed from, or the origin of the clone."""
    record = json.loads(distribution("perfwatch").read_text("direct_url.json") or "{}")
    url, commit = record.get("url", ""), record.get("vcs_info", {}).get("commit_id", "HEAD")
    if not url.startswith("file:"):
        return _address(url, commit) if "vcs_info" in record else None
    clone = Path(unquote(urlsplit(url).path))
    if not (clone / ".git").exists():
        return None
    # The clone's own commits may never have been pushed.
    pushed = Git(clone).attempt("merge-base", commit, "origin/HEAD")
    return _address(_origin(Git(clone)), pushed) if pushed else None


def _origin(git: Git) -> str:
    return git.attempt("config", "remote.origin.url") or ""


def _address(url: str, commit: str) -> GitAddress | None:
    match = _REMOTE.fullmatch(url)
    return GitAddress(match["web"] or match["ssh"], match["path"], commit) if match else None
