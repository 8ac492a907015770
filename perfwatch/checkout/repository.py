"""Questions about the user's repository: which commit a name means, and what it holds."""

import re
from functools import cached_property
from pathlib import Path

from perfwatch.checkout.git import Git
from perfwatch.errors import CheckoutError

_FULL_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_DEFAULT_BRANCHES = ("origin/HEAD", "main", "master", "origin/main", "origin/master")
# The last is git's own number for the whole history.
_DEPTHS = (50, 1000, 2**31 - 1)
_UNSHALLOW = "`git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout"


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.git = Git(root)

    @classmethod
    def containing(cls, folder: Path) -> "Repository":
        if not folder.is_dir():
            raise CheckoutError(f"{folder} is not a folder. Give one inside a git checkout.")
        status, root, complaint = Git(folder).execute("rev-parse", "--show-toplevel")
        if status and any((each / ".git").exists() for each in (folder, *folder.parents)):
            raise CheckoutError(f"git will not open the checkout at {folder}:\n{complaint}")
        if status:
            raise CheckoutError(
                f"{folder} is not in a git checkout. Start perfwatch in one.\n{complaint}"
            )
        return cls(Path(root.decode(errors="surrogateescape").removesuffix("\n")).resolve())

    def git_path(self, name: str) -> Path:
        """Where git keeps `name`, which differs in linked worktrees and submodules."""
        return (self.root / self.git("rev-parse", "--git-path", name)).resolve()

    @cached_property
    def objects(self) -> Path:
        return self.git_path("objects")

    @property
    def is_shallow(self) -> bool:
        return self.git("rev-parse", "--is-shallow-repository") == "true"

    def find(self, name: str) -> str | None:
        """The full hash of the commit, if it is here."""
        found = self.git.attempt("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        return found if found and _FULL_HASH.fullmatch(found) else None

    def resolve(self, name: str) -> str:
        """The full hash. A commit that is given by its full hash is fetched if it is missing."""
        commit = self.find(name)
        if commit is None and _FULL_HASH.fullmatch(name) and self.fetch(name):
            commit = self.find(name)
        if commit:
            return commit
        if name == "HEAD":
            raise CheckoutError(f"{self.root} has no commit yet. Commit a baseline first.")
        if self.find(f"origin/{name}"):
            remedy = f"Did you mean origin/{name}?"
        elif self.is_shallow:
            remedy = f"The clone is shallow: give the full hash, run {_UNSHALLOW}."
        else:
            remedy = "Check the spelling, or fetch it."
        raise CheckoutError(f"{name!r} is not a commit in {self.root}. {remedy}")

    def fetch(self, *commits: str, depth: int = 1) -> bool:
        """Add the commits' objects from origin. No ref changes, and a full clone stays full."""
        shallow = [f"--depth={depth}"] if self.is_shallow else []
        quiet = ["--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap="]
        return self.git.attempt("fetch", *quiet, *shallow, "--", "origin", *commits) is not None

    def default_branch(self) -> str:
        for name in _DEFAULT_BRANCHES:
            if self.find(name):
                return self.git("rev-parse", "--abbrev-ref", name)
        raise CheckoutError(
            f"{self.root} has no origin/HEAD, main or master to compare with. Name the baseline "
            "(perfwatch check BASE), or fetch it: git fetch origin main:refs/remotes/origin/main"
        )

    def merge_base(self, branch: str, commit: str) -> str:
        tip = self.resolve(branch)
        if base := self.git.attempt("merge-base", tip, commit) and self.fork_point(tip, commit):
            return base
        if self.is_shallow:
            raise CheckoutError(
                f"The clone is too shallow to tell where {commit[:10]} left {branch}. "
                f"To go on, run {_UNSHALLOW}."
            )
        raise CheckoutError(
            f"{commit[:10]} shares no history with {branch}. Name the baseline yourself."
        )

    def fork_point(self, one: str, other: str) -> str | None:
        """The merge base that a full clone would give. A shallow one is deepened to be sure.

        Finding a merge base is not enough: a branch that was merged late can lead past the end
        of the clone's history, to an older one.
        """
        for depth in (*_DEPTHS, None):
            base = self.git.attempt("merge-base", one, other)
            ends = [] if base in (one, other) else self._ends_of_history(one, other, base)
            if not ends:
                return base
            if depth is None or not self.fetch(*ends, depth=depth):
                break
        return None

    def _ends_of_history(self, one: str, other: str, base: str | None) -> list[str]:
        """The commits after `base` whose parents a shallow clone lacks."""
        return self._ends(one, other, *([f"^{base}"] if base else [])) if self.is_shallow else []

    def _ends(self, *revisions: str) -> list[str]:
        between = self.git("rev-list", *revisions, "--").split()
        return sorted(set(between).intersection(self.git_path("shallow").read_text().split()))

    def messages(
        self, baseline: str, head: str, regex: str, *, fetch: bool
    ) -> tuple[dict[str, str], bool]:
        """The matching ones of the commits that the baseline lacks, and whether those are all.

        A shallow clone can hide commits of the change, and can show one of the baseline's own as
        new, where the way to it from the baseline is cut.
        """
        plain = ["-z", "--no-show-signature", "--encoding=UTF-8", "--format=%H%B", "--reverse"]
        wanted = ["--regexp-ignore-case", "--extended-regexp", f"--grep={regex}"]
        for depth in (*_DEPTHS, None):
            entries = self.git.listing("log", *plain, *wanted, head, f"^{baseline}", "--")
            found = {entry[: len(head)]: entry[len(head) :] for entry in entries}
            if not self.is_shallow:
                return found, True
            cut = {commit: self._ends(baseline, f"^{commit}") for commit in found}
            ends = sorted(set(self._ends(head, f"^{baseline}")).union(*cut.values()))
            if not (ends and fetch and depth and self.fetch(*ends, depth=depth)):
                break
        return {commit: text for commit, text in found.items() if not cut[commit]}, not ends
