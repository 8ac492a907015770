"""What a CI job must do for one language before a check can run, whichever the forge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class SetupAction(NamedTuple):
    """A GitHub action that brings a toolchain, pinned to the commit of a release."""

    name: str
    commit: str
    release: str
    inputs: Mapping[str, str | bool]


class DownloadCache(NamedTuple):
    # Where an installer keeps its downloads on GitHub's runners.
    folder: str
    # The variable that moves them, and its value around the new folder.
    variable: str
    value: str = "{}"


@dataclass(frozen=True)
class CiSetup:
    name: str
    # Lines of bash, which start and end in the repository's root.
    commands: Sequence[str] = ()
    # What later steps need: a folder of the checkout first on PATH, and variables that name one.
    programs: str = ""
    variables: Mapping[str, str] = field(default_factory=dict)
    caches: Sequence[DownloadCache] = ()
    # The names of the files that say what is downloaded.
    listed_in: Sequence[str] = ()
    # Debian packages that no runner and no image has.
    packages: Sequence[str] = ()
    # None where GitHub's runners have the toolchain.
    action: SetupAction | None = None
    # On GitLab. A job has one image, so a second language comes from Debian's packages.
    image: str = ""
    instead_of_image: Sequence[str] = ()
