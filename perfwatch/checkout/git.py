"""The one way that git is called."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from perfwatch.errors import CheckoutError
from perfwatch.files import full_disk

try:
    from git import Git as GitPython
except ImportError as error:
    raise CheckoutError("git was not found on PATH. Install it.") from error

# A git hook sets these, and they would aim every command at the hook's own repository.
REPOSITORY_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
)
# Nothing may ask for a password, or write to the user's repository as a side effect.
_QUIET = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1"}
_SETTINGS = (
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.splitIndex=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
)
# Where a CI job says that its checkout is.
_JOB_FOLDERS = ("GITHUB_WORKSPACE", "CI_PROJECT_DIR")
_PATHS_A_CALL = 500
# Runs its arguments. If its stdin closes first, as it does however perfwatch dies, it ends its
# process group: git, filters and ssh. SIGTERM comes first, so that git can remove its locks.
_GUARD = """
exec 3<&0 </dev/null
(read -r _ <&3; trap '' TERM; kill -TERM 0; sleep 0.2; kill -KILL 0) >/dev/null 2>&1 &
"$@" 3<&-
status=$?
{ kill -KILL $!; wait $!; } 2>/dev/null
exit $status
"""


@dataclass(frozen=True)
class Git:
    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)
    # git's own options, which come before its command.
    options: Sequence[str] = ()

    def using(self, **env: str | Path) -> "Git":
        return replace(self, env={**self.env, **{key: str(value) for key, value in env.items()}})

    def as_perfwatch(self) -> "Git":
        """Able to commit where git has no user configured."""
        roles, fields = ("AUTHOR", "COMMITTER"), ("NAME", "EMAIL")
        return self.using(
            **{f"GIT_{role}_{each}": "perfwatch" for role in roles for each in fields}
        )

    def __call__(self, *arguments: str) -> str:
        status, output, complaint = self.execute(*arguments)
        if status:
            failure = f"git {' '.join(arguments)} failed in {self.folder}:\n{complaint}"
            raise CheckoutError("\n".join(filter(None, (full_disk(complaint), failure))))
        return _text(output)

    def listing(self, *arguments: str) -> list[str]:
        """The entries that a command with `-z` prints."""
        return self(*arguments).split("\0")[:-1]

    def for_paths(self, arguments: Sequence[str], paths: Sequence[str]) -> None:
        for start in range(0, len(paths), _PATHS_A_CALL):
            self(*arguments, "--", *paths[start : start + _PATHS_A_CALL])

    def add_to_index(self, entries: Sequence[tuple[str, str, str]]) -> None:
        """Each is a mode, an object and a path. A file may replace a folder."""
        for start in range(0, len(entries), _PATHS_A_CALL):
            some = map(",".join, entries[start : start + _PATHS_A_CALL])
            self(
                "update-index", "--add", "--replace", *(w for e in some for w in ("--cacheinfo", e))
            )

    def read(self, commit: str, path: str) -> bytes | None:
        """A file as a commit has it."""
        status, content, _ = self.execute("cat-file", "blob", f"{commit}:{path}")
        return None if status else content

    def attempt(self, *arguments: str) -> str | None:
        """None if git fails."""
        status, output, _ = self.execute(*arguments)
        return None if status else _text(output)

    def execute(self, *arguments: str) -> tuple[int, bytes, str]:
        # GitPython can add to the environment but not take from it; `env` can.
        unset = [f"-u{name}" for name in REPOSITORY_VARIABLES if name not in self.env]
        every = (*_SETTINGS, *_trusted(self.folder))
        settings = [*(word for setting in every for word in ("-c", setting)), *self.options]
        watched, held = os.pipe()
        with open(watched, "rb") as lifeline, open(held, "wb"):
            result: tuple[int, bytes, str] = GitPython(self.folder).execute(
                ["sh", "-c", _GUARD, "sh", "env", *unset, "git", *settings, *arguments],
                istream=lifeline,
                start_new_session=True,
                env={**_QUIET, **self.env},
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
            )
        return result


def _trusted(folder: Path) -> list[str]:
    """A job in a container runs as root, in a checkout that belongs to the runner's user.

    git refuses that, and actions/checkout lifts the refusal only for its own step. The job's
    checkout is what the job is there to run, so it is trusted; no other folder is.
    """
    own = [Path(os.environ[name]).resolve() for name in _JOB_FOLDERS if os.environ.get(name)]
    folder = folder.resolve()
    return [
        f"safe.directory={each}"
        for each in (folder, *folder.parents)
        if any(map(each.is_relative_to, own))
    ]


def _text(output: bytes) -> str:
    return output.decode(errors="surrogateescape").removesuffix("\n")
