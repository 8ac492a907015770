"""A scratch folder that holds a private tree for each commit.

The trees are not git worktrees: those are registered in the user's repository, and a kill would
leave them there. Each is a repository of its own that borrows the user's objects, so that builds
can still ask git for a version.
"""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

from perfwatch.checkout import large_files
from perfwatch.checkout.git import Git
from perfwatch.checkout.hunks import GITLINK, Hunk, read_hunks
from perfwatch.checkout.repository import Repository
from perfwatch.checkout.scratch import remove, scratch_folder, short_digest
from perfwatch.checkout.undoing import undo
from perfwatch.errors import CheckoutError
from perfwatch.model.result import Side

# Also those outside a sparse checkout's patterns. `git add --sparse` needs a recent git.
_EVERY_FILE = ("-c", "core.sparseCheckout=false", "-c", "core.ignoreStat=false")
# Larger files count as binary, so each is one hunk. No line of a smaller one is left out.
_LARGEST_TEXT = 4 * 2**20
# It writes objects only, and lists the files that conflict.
_MERGE = ("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages")
_DATE_WITHOUT_COMMITS = "2000-01-01T00:00:00Z"


@dataclass(frozen=True)
class Revision:
    side: Side
    # The commit to check out. For uncommitted changes it exists only in the workspace.
    content: str


@contextmanager
def open_workspace(repository: Repository) -> Iterator["Workspace"]:
    with scratch_folder(repository.root) as folder:
        yield Workspace(repository, folder)


class Workspace:
    def __init__(self, repository: Repository, folder: Path) -> None:
        self.repository, self.folder = repository, folder
        # Submodules that were left empty because the user's checkout has not fetched them.
        self.empty_submodules: set[str] = set()
        # Files of Git LFS that were left as pointers, since the user's checkout has only those.
        self.pointers: set[Path] = set()
        self._objects = folder / "objects"
        self._objects.mkdir()
        self._trees: Counter[tuple[str, str | None]] = Counter()
        # In case the temporary folder lies inside the checkout.
        (folder / ".gitignore").write_text("*\n")

    def commit(self, name: str, label: str | None = None) -> Revision:
        commit = self.repository.resolve(name)
        return Revision(Side(commit=commit, label=label or name), commit)

    def working_tree(self, left_out: Callable[[Path], bool] = lambda path: False) -> Revision:
        """HEAD with every change, and the untracked files that are neither ignored nor left out."""
        head, content = self.repository.resolve("HEAD"), self._snapshot(self.repository, left_out)
        snapshot = None if content == head else content
        side = Side(commit=head, label="working tree", dirty=bool(snapshot), snapshot=snapshot)
        return Revision(side, content)

    def merged(self, target: Revision, revision: Revision) -> Revision:
        """The test merge that CI would make of the revision, if that is behind the target."""
        tip = revision.side.commit or revision.content
        if self.repository.merge_base(target.content, tip) == target.content:
            return revision
        git, ends = self._view(self.repository), (target.content, revision.content)
        status, output, complaint = git.execute(*_MERGE, *ends)
        tree, *conflicts = output.decode(errors="replace").rstrip("\0").split("\0")
        if status:
            why = f"they conflict in {conflicts[0]}" if conflicts else "that needs git 2.38"
            raise CheckoutError(
                f"--merge cannot merge your branch with {target.side.label}: {why}. "
                f"Merge or rebase by hand, and check again.\n{complaint}".strip()
            )
        content = _commit(git, tree, target.content, "Test merge")
        side = revision.side.model_copy(update={"branch_tip": tip, "snapshot": content})
        return Revision(side, content)

    def changed_paths(self, baseline: Revision, candidate: Revision) -> list[str]:
        git, ends = self._view(self.repository), (baseline.content, candidate.content)
        return git.listing("diff-tree", "-r", "-z", "--name-only", *ends)

    def hunks(
        self, baseline: Revision, candidate: Revision, algorithm: str = "histogram"
    ) -> list[Hunk]:
        git, ends = self._view(self.repository), (baseline.content, candidate.content)
        # git would let GIT_DIFF_OPTS override --unified.
        git = git.using(GIT_DIFF_OPTS="")
        settings = (f"core.bigFileThreshold={_LARGEST_TEXT}", "diff.suppressBlankEmpty=false")
        git = replace(git, options=[word for each in settings for word in ("-c", each)])
        diff = ("diff-tree", "-r", "--find-renames", "--full-index", "--ignore-submodules=none")
        patch = (
            git(*diff, f"--diff-algorithm={algorithm}", f"--unified={_LARGEST_TEXT}", *ends) + "\n"
        )
        return read_hunks(git(*diff, "-z", *ends), patch.encode(errors="surrogateescape"))

    def without(
        self, revision: Revision, hunks: Sequence[Hunk], undone: Collection[int]
    ) -> Revision:
        """A commit on top of the revision, whose `hunks` at these positions are undone."""
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            git = self._view(self.repository).using(GIT_INDEX_FILE=Path(folder, "index"))
            git = replace(git, options=_EVERY_FILE)
            git("read-tree", revision.content)
            undo(git, hunks, undone, Path(folder))
            content = _commit(git, git("write-tree"), revision.content, "Part of the change")
        return Revision(revision.side.model_copy(update={"dirty": True}), content)

    def discard(self, root: Path) -> None:
        """Remove a tree that `checkout` made, and the logs beside it."""
        remove(root.parent)

    def paths(self, commit: str) -> list[str]:
        return self._view(self.repository).listing("ls-tree", "-r", "-z", "--name-only", commit)

    def holding(self, commit: str, code: str, names: Sequence[str]) -> list[str]:
        """The paths with such names in which a line matches the POSIX regular expression."""
        search = ("grep", "-lzE", "--no-color", "--no-recurse-submodules", "-e", code, commit)
        git = self._view(self.repository).using(GIT_LITERAL_PATHSPECS="0")
        found = git.attempt(*search, "--", *names) or ""
        return [each.partition(":")[2] for each in found.split("\0")[:-1]]

    def read(self, commit: str, path: str) -> bytes | None:
        """Unlike the repository, the workspace also knows the commit of uncommitted changes."""
        return self._view(self.repository).read(commit, path)

    def checkout(self, revision: Revision, overlaid: str | None = None) -> Path:
        """A new tree. All have paths of one length, since the length can move a program's speed.

        The path follows from the content and from the commit whose files will be `overlaid`, so
        what a compiler's cache holds under a path was built from the very same files.
        """
        key = (revision.content, overlaid)
        self._trees[key] += 1
        name = short_digest(*key, self._trees[key])
        root = self.folder / name / (self.repository.root.name or "tree")
        self._export(self.repository, revision.content, root)
        return root

    def _view(self, repository: Repository) -> Git:
        """Git that reads the repository's objects but writes new ones to the workspace."""
        quoted = str(repository.objects).replace("\\", "\\\\").replace('"', '\\"')
        return repository.git.using(
            GIT_OBJECT_DIRECTORY=self._objects, GIT_ALTERNATE_OBJECT_DIRECTORIES=f'"{quoted}"'
        )

    def _snapshot(self, repository: Repository, left_out: Callable[[Path], bool]) -> str:
        """A commit of the files as they are. The same files give the same hash."""
        root, head = repository.root, repository.find("HEAD")
        index = Path(tempfile.mkdtemp(dir=self.folder)) / "index"
        if (original := repository.git_path("index")).exists():
            # With its time stamp, by which git knows whose entries it must look at again.
            shutil.copy2(original, index)
        git = self._view(repository).using(GIT_INDEX_FILE=index)
        _trust_no_entry(git, root)
        paths = git.listing(*_EVERY_FILE, "ls-files", "-z", "--others", "--exclude-standard")
        # git cannot add a repository that has no commit, so each gets an entry first.
        nested = {path[:-1]: Repository(root / path) for path in paths if path.endswith("/")}
        self._pin(git, nested, left_out)
        git(*_EVERY_FILE, "-c", "core.safecrlf=false", "add", "--all")
        _update_index(git, "--force-remove", [path for path in paths if left_out(root / path)])
        others = {path for path, _ in _submodules(git, git("write-tree"))} - nested.keys()
        present = (path for path in others if (root / path / ".git").exists())
        self._pin(git, nested | {path: Repository(root / path) for path in present}, left_out)
        tree = git("write-tree")
        if head and tree == git("rev-parse", f"{head}^{{tree}}"):
            return head
        return _commit(git, tree, head, "Uncommitted changes")

    def _pin(
        self, git: Git, inner: Mapping[str, Repository], left_out: Callable[[Path], bool]
    ) -> None:
        for path, repository in inner.items():
            entry = f"{GITLINK},{self._snapshot(repository, left_out)},{path}"
            git(*_EVERY_FILE, "update-index", "--add", "--cacheinfo", entry)

    def _export(self, repository: Repository, commit: str, root: Path) -> None:
        self._create_repository(repository, commit, root)
        # Through the user's repository, whose filters (LFS, line ends) and lazy fetching apply.
        git = repository.git if repository.find(commit) else self._view(repository)
        git = git.using(GIT_INDEX_FILE=root / ".git" / "index")
        git = replace(git, options=("-c", "core.sparseCheckout=false", f"--work-tree={root}"))
        large_files.without_downloads(git)("read-tree", "--reset", "-u", commit)
        pointers = large_files.fill_in(git, root, repository.root)
        self.pointers.update(repository.root / path for path in pointers)
        for path, pinned in _submodules(git, commit):
            name = _submodule_name(root, path)
            if source := self._submodule(repository, path, name or path, pinned):
                self._export(source, pinned, root / path)
                # Or `git submodule` in a build would take it for one that was never fetched.
                for key, value in {"url": source.root, "active": "true"}.items() if name else ():
                    Git(root)("config", f"submodule.{name}.{key}", str(value))

    def _create_repository(self, repository: Repository, commit: str, root: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        hashes = "sha1" if len(commit) == 40 else "sha256"
        own = Git(root, {"GIT_DEFAULT_REF_FORMAT": "files"})
        own("init", "--quiet", "--template=", f"--object-format={hashes}")
        inside = root / ".git"
        borrowed = f"{repository.objects}\n{self._objects}\n"
        (inside / "objects" / "info" / "alternates").write_bytes(os.fsencode(borrowed))
        tags = repository.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        (inside / "packed-refs").write_bytes(os.fsencode(tags and f"{tags}\n"))
        (inside / "HEAD").write_text(f"{commit}\n")
        if (shallow := repository.git_path("shallow")).exists():
            shutil.copy(shallow, inside / "shallow")

    def _submodule(
        self, parent: Repository, path: str, name: str, commit: str
    ) -> Repository | None:
        folder = parent.root / path
        stored = parent.git_path(f"modules/{name}")
        if (folder / ".git").exists():
            source = Repository(folder)
        elif stored.is_dir():
            # Its configured work tree may be gone, so name another.
            source = Repository(stored)
            source.git = source.git.using(GIT_DIR=stored, GIT_WORK_TREE=stored)
        else:
            self.empty_submodules.add(folder.relative_to(self.repository.root).as_posix())
            return None
        if self._view(source).attempt("cat-file", "-e", commit) is None and not source.fetch(
            commit
        ):
            raise CheckoutError(
                f"The submodule {path} lacks the commit {commit[:10]}, and fetching it failed. "
                f"Run `git fetch` in {folder}."
            )
        return source


def changed_in_submodules(old: Path, new: Path, changed: Sequence[str]) -> Iterator[str]:
    """The paths that differ between two trees inside the submodules among `changed`."""
    for path in changed:
        gits = [Git(root / path) for root in (old, new) if os.path.isdir(root / path / ".git")]
        listings = [set(git.listing("ls-tree", "-r", "-z", "HEAD")) for git in gits]
        entries = reduce(set.symmetric_difference, listings, set[str]())
        inside = sorted({entry.split("\t", 1)[1] for entry in entries})
        for inner in (*inside, *changed_in_submodules(old / path, new / path, inside)):
            yield f"{path}/{inner}"


def overlay(source: Path, target: Path, paths: Sequence[str]) -> None:
    """Replace these paths below `target` with their copies below `source`."""
    for path in paths:
        old, new = target / path, source / path
        if not new.exists():
            raise CheckoutError(f"from_candidate: the candidate has no {path}. Correct the path.")
        if not old.parent.resolve().is_relative_to(target.resolve()):
            raise CheckoutError(f"from_candidate: {path} lies behind a link. Name the real path.")
        if old.is_dir() and not old.is_symlink():
            shutil.rmtree(old)
        else:
            old.unlink(missing_ok=True)
        old.parent.mkdir(parents=True, exist_ok=True)
        if new.is_dir() and not new.is_symlink():
            shutil.copytree(new, old, symlinks=True)
        else:
            shutil.copy2(new, old, follow_symlinks=False)


def _commit(git: Git, tree: str, parent: str | None, message: str) -> str:
    """With its parent's date, so that the same files give the same hash."""
    date = _DATE_WITHOUT_COMMITS
    if parent:
        date = git("rev-list", "--max-count=1", "--format=%cI", parent).split()[-1]
    git = git.as_perfwatch().using(GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date)
    parents = ("-p", parent) if parent else ()
    return git("commit-tree", "--no-gpg-sign", *parents, "-m", message, tree)


def _trust_no_entry(git: Git, root: Path) -> None:
    """Make git look at the files that the user told it to take as unchanged."""
    entries = [(each[0], each[2:]) for each in git.listing(*_EVERY_FILE, "ls-files", "-v", "-z")]
    _update_index(git, "--no-assume-unchanged", [path for tag, path in entries if tag.islower()])
    # One that is skipped and absent lies outside a sparse checkout, and was not deleted.
    skipped = [path for tag, path in entries if tag in "Ss" and os.path.lexists(root / path)]
    _update_index(git, "--no-skip-worktree", skipped)


def _update_index(git: Git, flag: str, paths: Sequence[str]) -> None:
    git.for_paths([*_EVERY_FILE, "update-index", flag], paths)


def _submodules(git: Git, tree: str) -> list[tuple[str, str]]:
    """Each one's path and commit."""
    entries = (entry.split("\t", 1) for entry in git.listing("ls-tree", "-r", "-z", tree))
    return [(path, about.split()[2]) for about, path in entries if about.startswith(GITLINK)]


def _submodule_name(root: Path, path: str) -> str | None:
    """None for a repository that merely lies inside the tree."""
    asked = ("--file=.gitmodules", "--null", "--get-regexp", r"^submodule\..*\.path$")
    for entry in (Git(root).attempt("config", *asked) or "").split("\0"):
        key, _, value = entry.partition("\n")
        name = key.removeprefix("submodule.").removesuffix(".path")
        # git ignores a name that would lead out of its folder of modules.
        if value == path and ".." not in name.split("/"):
            return name
    return None
