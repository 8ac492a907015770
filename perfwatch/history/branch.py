"""Records on a git branch, written with plumbing so that no working tree or index is touched."""

import random
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from perfwatch.checkout.git import Git
from perfwatch.checkout.repository import Repository
from perfwatch.errors import CheckoutError, ConfigError
from perfwatch.files import MEGABYTE, write_text
from perfwatch.history.store import FOLDER, MAX_RECORD_BYTES, Store, is_record

DEFAULT_BRANCH = "perfwatch-data"
_ATTEMPTS = 12
_READ_AT_ONCE = 4 * MEGABYTE
_MOST_ARGUMENTS = 200
_NO_SUCH_REF = 2


class _Blob(NamedTuple):
    name: str
    size: int


class BranchStore(Store):
    """Holds what is on the local branch or on origin's."""

    def __init__(self, repository: Repository, branch: str = DEFAULT_BRANCH) -> None:
        super().__init__(f"the branch {branch}")
        self._repository, self._git, self._branch = repository, repository.git, branch
        self._local, self._remote = f"refs/heads/{branch}", f"refs/remotes/origin/{branch}"
        self._blobs: dict[str, _Blob] = {}
        # A commit's files never change, and a night asks for them several times.
        self._list = lru_cache(maxsize=2)(self._list_files)
        if branch.startswith("-") or self._git.attempt("check-ref-format", self._local) is None:
            raise ConfigError(f"{branch!r} cannot name a branch. Try {DEFAULT_BRANCH}.")

    @property
    def has_origin(self) -> bool:
        return self._git.attempt("remote", "get-url", "origin") is not None

    def verify_writable(self) -> None:
        if f"branch {self._local}" in self._git("worktree", "list", "--porcelain").splitlines():
            raise CheckoutError(
                f"The branch {self._branch} is checked out, and a record would change it under "
                "that working tree. Switch to another branch there, or name another with --branch."
            )
        for tip in self._tips().values():
            if not any(map(is_record, self._list(tip))):
                raise CheckoutError(
                    f"The branch {self._branch} exists and holds no records, so it is in use for "
                    "something else. Name a new one with --branch."
                )

    def fetch(self) -> None:
        """Raises CheckoutError if origin cannot be asked. It need not have the branch."""
        options = ["--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-filter"]
        for attempt in range(3):
            _pause(attempt)
            status, _, complaint = self._git.execute(
                "fetch", *options, "origin", f"+{self._local}:{self._remote}"
            )
            if not status:
                return
            listed, _, _ = self._git.execute("ls-remote", "--exit-code", "origin", self._local)
            if listed == _NO_SUCH_REF:
                return
            # If origin has it, another job has just made it, or was fetching it too.
            if listed:
                break
        raise CheckoutError(f"Cannot fetch {self.place} from origin:\n{complaint}")

    def push(self) -> None:
        """Never by force: whoever comes second merges the other's records and tries again."""
        for attempt in range(_ATTEMPTS):
            seen = self._repository.find(self._remote)
            self._write({})
            options = ["--no-follow-tags", "--no-signed", "--recurse-submodules=no"]
            status, _, complaint = self._git.execute(
                "push", *options, "origin", f"{self._local}:{self._local}"
            )
            if not status:
                return
            _pause(attempt + 1)
            self.fetch()
            if attempt >= 2 and self._repository.find(self._remote) == seen:
                break
        raise CheckoutError(
            f"Cannot push {self.place} to origin. The records are kept on the local branch, and "
            f"the next --push sends them. On GitHub the job needs `contents: write`.\n{complaint}"
        )

    def _tips(self) -> dict[str, str]:
        """The commits of those of the two refs that exist, origin's first."""
        refs = (self._remote, self._local)
        listed = self._git("for-each-ref", "--format=%(refname) %(objectname)", *refs)
        found = dict(line.split(" ") for line in listed.split("\n") if line)
        return {ref: found[ref] for ref in refs if ref in found}

    def _list_files(self, commit: str) -> dict[str, _Blob]:
        blobs = {}
        for line in self._git.listing("ls-tree", "-r", "-l", "-z", commit, FOLDER):
            about, path = line.split("\t", 1)
            _, _, name, size = about.split()
            blobs[path] = _Blob(name, int(size) if size.isdigit() else MAX_RECORD_BYTES + 1)
        return blobs

    def _paths(self) -> list[str]:
        tips = self._newest(list(self._tips().values()))
        self._blobs = {path: blob for tip in tips for path, blob in self._list(tip).items()}
        return list(self._blobs)

    def _newest(self, tips: list[str]) -> list[str]:
        """Without a tip that the other one contains."""
        if len(set(tips)) < 2:
            return tips[:1]
        independent = self._git("merge-base", "--independent", *tips).split()
        return [tip for tip in tips if tip in independent]

    def _read(self, paths: Sequence[str]) -> Iterator[bytes | None]:
        batch: list[_Blob] = []
        size = 0
        for blob in (self._blobs[path] for path in paths):
            if batch and (size + blob.size > _READ_AT_ONCE or len(batch) == _MOST_ARGUMENTS):
                yield from self._show(batch)
                batch, size = [], 0
            batch.append(blob)
            size += blob.size
        yield from self._show(batch)

    def _show(self, blobs: Sequence[_Blob]) -> Iterator[bytes | None]:
        total = sum(blob.size for blob in blobs)
        status, data = 1, b""
        if blobs and total <= MAX_RECORD_BYTES:
            status, data, _ = self._git.execute("show", *(blob.name for blob in blobs), "--")
        start = 0
        for blob in blobs:
            if not status and len(data) == total:
                yield data[start : start + blob.size]
            else:
                # One broken object must not take its neighbours with it.
                yield next(self._show([blob])) if len(blobs) > 1 else None
            start += blob.size

    def _write(self, files: Mapping[str, str]) -> None:
        self.verify_writable()
        with tempfile.TemporaryDirectory(prefix="perfwatch-") as folder:
            added, draft = {}, Path(folder, "record")
            for path, text in files.items():
                write_text(draft, text)
                added[path] = self._git("hash-object", "-w", "--no-filters", str(draft))
            git = self._git.using(GIT_INDEX_FILE=Path(folder, "index")).as_perfwatch()
            for attempt in range(_ATTEMPTS):
                _pause(attempt)
                tips = self._tips()
                old = tips.get(self._local)
                new = self._commit(git, self._newest(list(tips.values())), added)
                # The one step that changes the store. It fails if another writer came first.
                status, _, complaint = git.execute("update-ref", self._local, new, old or "")
                if not status:
                    return
        raise CheckoutError(f"Cannot write to {self.place}:\n{complaint}")

    def _commit(self, git: Git, parents: Sequence[str], added: Mapping[str, str]) -> str:
        if len(parents) == 1 and not added:
            return parents[0]
        git("-c", "core.sparseCheckout=false", "read-tree", parents[0] if parents else "--empty")
        if len(parents) > 1:
            theirs, ours = map(self._list, parents)
            added = {path: ours[path].name for path in ours.keys() - theirs.keys()} | dict(added)
        git.add_to_index([("100644", name, path) for path, name in added.items()])
        links = (word for parent in parents for word in ("-p", parent))
        message = "Add perfwatch records [skip ci]"
        return git("commit-tree", "--no-gpg-sign", *links, "-m", message, git("write-tree"))


def _pause(attempt: int) -> None:
    """For a random time, so that writers who collided do not collide again."""
    time.sleep(random.uniform(0, 0.1 * attempt))
