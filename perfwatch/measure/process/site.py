"""Where a side's commands run, and an environment that leads to that side's files alone."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from perfwatch.checkout.git import REPOSITORY_VARIABLES
from perfwatch.config.command import Values, fill, invocation
from perfwatch.measure.process.client import Command
from perfwatch.measure.process.databases import pointed_away
from perfwatch.measure.process.leftovers import Leftovers
from perfwatch.measure.process.targets import with_own_targets
from perfwatch.model.coverage import FilesRead

# Credentials, and the files through which a step can change the rest of its CI job.
_WITHHELD = re.compile(
    r"ACTIONS_.*|GITHUB_(TOKEN|ENV|PATH|OUTPUT|STATE|STEP_SUMMARY)|GH_TOKEN|GITLAB_TOKEN|OLDPWD"
    r"|CI_(JOB_TOKEN|JOB_JWT.*|REPOSITORY_URL|REGISTRY_PASSWORD|DEPENDENCY_PROXY_PASSWORD)"
    r"|PERFWATCH_.*TOKEN|" + "|".join(REPOSITORY_VARIABLES)
)
_NOT_OURS = {"vendor", "_vendor", "third_party", "site-packages", "testdata"}
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)\}")


def holds_tools(folder: Path) -> bool:
    """A folder of installed dependencies, which both sides may share."""
    markers = ("pyvenv.cfg", "conda-meta")
    return folder.name == "node_modules" or any(os.path.exists(folder / name) for name in markers)


def holds_others_code(folder: Path) -> bool:
    return folder.name in _NOT_OURS or holds_tools(folder)


@dataclass(frozen=True)
class Site:
    root: Path
    # Where commands run, at or below `root`.
    folder: Path
    # The user's own checkout, from which nothing may be run.
    checkout: Path
    # Files in the checkout that were opened while the build ran.
    opened_in_checkout: frozenset[Path] = frozenset()
    # The changed files of the tree that the build read and, if there are any, the files it wrote.
    build_inputs: FilesRead = field(default_factory=FilesRead, compare=False)
    build_outputs: Sequence[Path] = field(default=(), compare=False)
    # Files outside the tree that the build wrote and a benchmark names, with their digests.
    installed: Mapping[Path, bytes] = field(default_factory=dict)
    leftovers: Leftovers = field(default_factory=Leftovers)
    # Has the last word on an environment, to choose how compilers are called.
    toolchain: Callable[[dict[str, str]], dict[str, str]] = dict
    # Where the side has dependencies of its own: the variables that lead to them, and for each
    # program of the checkout's environment, the path in the tree of the one that replaces it.
    variables: Mapping[str, str | None] = field(default_factory=dict)
    stand_ins: Mapping[str, str] = field(default_factory=dict)

    @property
    def may_hold_change(self) -> bool:
        """Whether the build may have put the change into something else, such as a server."""
        return bool(self.build_inputs.possibly or self.leftovers.pids)

    def is_users_code(self, path: Path) -> bool:
        if not path.is_relative_to(self.checkout) or path.is_relative_to(self.root.parents[1]):
            return False
        inside = (each for each in (path, *path.parents) if self.checkout in each.parents)
        return not any(map(holds_tools, inside))

    @cached_property
    def inherited(self) -> dict[str, str]:
        """The caller's environment, with paths into the user's checkout turned to this tree."""
        env = {
            name: value if name == "HOME" else self._redirect_variable(name, value)
            for name, value in os.environ.items()
            if not _WITHHELD.fullmatch(name)
        }
        own = {**self._own_databases, "PWD": str(self.folder), **self.variables}
        changed = with_own_targets(env, self.root) | own
        return {name: value for name, value in changed.items() if value is not None}

    def with_variables(self, variables: Mapping[str, str | None], *programs: Path) -> "Site":
        """None removes a variable. The folders of `programs` go first on PATH."""
        search_path = os.pathsep.join((*map(str, programs), self.inherited.get("PATH", os.defpath)))
        return replace(self, variables={**self.variables, **variables, "PATH": search_path})

    @cached_property
    def _own_databases(self) -> dict[str, str]:
        return pointed_away(os.environ, self.root.parent, lambda path: self._redirect(path, False))

    def environment(
        self, settings: Sequence[Mapping[str, str]], values: Values, command: str = ""
    ) -> dict[str, str]:
        """Later settings win. `$NAME` in one is that variable's value so far, if it has one.

        A variable leads to a database of the user's only if a setting or the command names it.
        """
        texts = (command, *(text for setting in settings for text in setting.values()))
        shared = self._own_databases.keys() & re.findall(r"\w+", " ".join(texts))
        env = self.inherited | {
            name: self._redirect_variable(name, os.environ[name]) for name in shared
        }

        def current(match: re.Match[str]) -> str:
            return env.get(match[1] or match[2], match[0])

        for setting in settings:
            for name, text in setting.items():
                env[name] = fill(_VARIABLE.sub(current, self._rooted(text)), values)
        return self.toolchain(env)

    def command(
        self,
        command: str | Sequence[str],
        settings: Sequence[Mapping[str, str]],
        values: Values,
        logs: Path,
    ) -> Command:
        root = {"root": str(self.root)}
        values = root | {
            name: self._rooted(value, str(self.root)) if isinstance(value, str) else value
            for name, value in values.items()
        }
        template = (
            self._rooted(command) if isinstance(command, str) else tuple(map(self._rooted, command))
        )
        call = invocation(template, values)
        env = self.environment(settings, values, " ".join(call.argv))
        return Command(call.argv, self.folder, env | dict(call.env), logs)

    @cached_property
    def _checkout_paths(self) -> re.Pattern[str]:
        return re.compile(
            rf"(?<![\w./-]){re.escape(str(self.checkout))}(/[^\s'\":;|&()]*|(?![^\s'\":;|&()]))"
        )

    def _rooted(self, text: str, root: str = "{root}") -> str:
        """Turn paths of the user's checkout into this tree's, where this tree has such a file."""

        def turned(match: re.Match[str]) -> str:
            return root + match[1] if os.path.lexists(f"{self.root}{match[1]}") else match[0]

        def replaced(match: re.Match[str]) -> str:
            return f"{root}/{self.stand_ins[match[0]]}" if match[0] in self.stand_ins else match[0]

        return self._checkout_paths.sub(turned, re.sub(r"[^\s'\":;|&()=]+", replaced, text))

    def _redirect_variable(self, name: str, value: str) -> str:
        entries = value.split(os.pathsep)
        return os.pathsep.join(self._redirect(entry, name.endswith("PATH")) for entry in entries)

    def _redirect(self, entry: str, searched: bool) -> str:
        path = Path(os.path.realpath(entry)) if entry.startswith("/") else None
        if path is None or not self.is_users_code(path):
            return entry
        own = self.root / path.relative_to(self.checkout)
        # Data that git ignores may be shared; a folder that is searched for code may not.
        return str(own) if os.path.exists(own) or (searched and os.path.isdir(path)) else entry
