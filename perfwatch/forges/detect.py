"""Which CI system this is."""

import os

from perfwatch.forges.github_job import GitHubJob
from perfwatch.forges.gitlab import GitLabJob
from perfwatch.forges.job import Forge


def detect_forge(
    token: str | None = None, author: str | None = None, number: int | None = None
) -> Forge:
    """Each argument replaces what the job's variables say."""
    if os.environ.get("GITLAB_CI"):
        return GitLabJob(token, number)
    return GitHubJob(token, author, number)
