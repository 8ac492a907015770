"""What a language's `workflow.py` tells `init`."""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from perfwatch.measure.suite.survey import ROOT, Survey, argument
from perfwatch.model.ci_setup import CiSetup


@dataclass(frozen=True)
class Language:
    # A pattern for the words that show it in a config: its keys and its programs.
    words: str
    # The names of the files that mark one of its projects.
    manifests: Sequence[str]
    # Is given the paths that the config names together with those words.
    set_up: Callable[[Survey, Sequence[PurePosixPath]], CiSetup]
    # A sentence for a project that has no benchmark.
    first_benchmark: str = ""
    # A pattern for the commands that start one of its runners of tests or benchmarks.
    runners: str = ""
    # A pattern for the text of a script that runs a harness.
    harnesses: str = ""

    def is_named_by(self, word: str) -> bool:
        return bool(re.fullmatch(self.words, word.rpartition("/")[2]))


def projects_around(
    survey: Survey, places: Iterable[PurePosixPath], manifest: str
) -> list[PurePosixPath]:
    """The nearest folder with that file for each place, or else the outermost ones."""
    folders = {path.parent for path in survey.named(manifest)}
    nearest = (next((up for up in (p, *p.parents) if up in folders), None) for p in places)
    outermost = (each for each in folders if folders.isdisjoint(each.parents))
    return sorted({each for each in nearest if each} or outermost)


def run_in(folder: PurePosixPath, *words: str) -> str:
    command = shlex.join(words)
    return command if folder == ROOT else f"(cd {shlex.quote(argument(folder))} && {command})"
