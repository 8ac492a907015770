"""CI files that perfwatch writes for its users."""

from importlib.resources import files


def pull_request_workflow() -> str:
    """The GitHub workflow that gates every pull request."""
    return files("perfwatch.forges").joinpath("pull-request.yml").read_text(encoding="utf-8")
