"""The files that a command names. Its words are only guessed at, since it may be any script."""

import os
import re
import shutil
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from string import Template

from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Command, find_program
from perfwatch.measure.process.site import Site

_WORD = re.compile(r"""[^\s;&|()<>'"`=:,]+""")
_MOST_FILES_IN_A_FOLDER = 1000
_MOST_JOBS = 20


def commands(plan: Plan, site: Site) -> list[Command]:
    """Those of its first jobs, which stand for all."""
    tasks = islice(plan.tasks.values(), _MOST_JOBS)
    return [site.command(task.command, task.env, task.params, site.root) for task in tasks]


def words(command: Command) -> set[str]:
    """Its arguments, whole and in parts, with variables filled in."""
    texts = [Template(text).safe_substitute(command.env) for text in command.argv]
    found = {*texts, *(word for text in texts for word in words_in(text))}
    home = command.env.get("HOME", "~")
    return {home + word[1:] if word.startswith("~/") else word for word in found if word}


def words_in(text: str) -> list[str]:
    return _WORD.findall(text)


def programs(command: Command) -> set[Path]:
    """What each word would run, as a shell would find it."""
    search_path = command.env.get("PATH", os.defpath)
    found = (find_program(word, command.folder, search_path) for word in words(command))
    return {Path(program) for program in found if program}


def paths(command: Command) -> set[Path]:
    """The programs, files and folders that exist. A pattern counts as the folder it starts in."""
    named = set()
    for word in words(command):
        start, wild, _ = re.sub(r"[?\[]", "*", word).partition("*")
        named.add(command.folder / (os.path.dirname(start) if wild else word))
    return {path.resolve() for path in named | programs(command) if os.path.exists(path)}


def files_in(path: Path) -> Iterator[Path]:
    """The file itself, or the first of those in a folder."""
    inside = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    return filter(os.path.isfile, (path, *islice(inside, _MOST_FILES_IN_A_FOLDER)))


def is_system_tool(program: Path) -> bool:
    return program.parent.resolve() in _system_folders()


@cache
def _system_folders() -> set[Path]:
    usual = ("/bin", "/sbin", "/usr/bin", "/usr/sbin", os.path.dirname(shutil.which("ls") or "/"))
    return {Path(folder).resolve() for folder in usual}
