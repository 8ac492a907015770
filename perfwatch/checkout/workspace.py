"""A scratch folder that holds a private tree for each commit.

The trees are not git worktrees: those are registered in the user's repository, and a kill would
leave them there. Each is a repository of its own that borrows the user's objects, so that builds
can still ask git for a version.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from perfwatch.checkout.git import Git
from perfwatch.checkout.repository import Repository
from perfwatch.errors import CheckoutError
from perfwatch.model.result import Side

_GITLINK = "160000"


@dataclass(frozen=True)
class Revision:
    side: Side
    # The commit to check out. For uncommitted changes it exists only in the workspace.
    content: str


@contextmanager
def open_workspace(repository: Repository) -> Iterator["Workspace"]:
    with tempfile.TemporaryDirectory(prefix="perfwatch-", ignore_cleanup_errors=True) as folder:
        yield Workspace(repository, Path(folder).resolve())


class Workspace:
    def __init__(self, repository: Repository, folder: Path) -> None:
        self.repository, self.folder = repository, folder
        # Submodules that were left empty because the user's checkout has not fetched them.
        self.empty_submodules: set[str] = set()
        self._objects = folder / "objects"
        self._objects.mkdir()
        self._trees = 0
        # In case the temporary folder lies inside the checkout.
        (folder / ".gitignore").write_text("*\n")

    def commit(self, name: str, label: str | None = None) -> Revision:
        commit = self.repository.resolve(name)
        return Revision(Side(commit=commit, label=label or name), commit)

    def working_tree(self) -> Revision:
        """HEAD with every uncommitted and untracked file that git does not ignore."""
        head, content = self.repository.resolve("HEAD"), self._snapshot(self.repository)
        return Revision(Side(commit=head, label="working tree", dirty=content != head), content)

    def changed_paths(self, baseline: Revision, candidate: Revision) -> list[str]:
        listed = self._view(self.repository)(
            "diff-tree", "-r", "-z", "--name-only", baseline.content, candidate.content
        )
        return listed.split("\0")[:-1]

    def checkout(self, revision: Revision) -> Path:
        """A new tree. All have paths of one length, since the length can move a program's speed."""
        self._trees += 1
        root = self.folder / f"{self._trees:04}" / (self.repository.root.name or "tree")
        self._export(self.repository, revision.content, root)
        return root

    def _view(self, repository: Repository) -> Git:
        """Git that reads the repository's objects but writes new ones to the workspace."""
        quoted = str(repository.objects).replace("\\", "\\\\").replace('"', '\\"')
        return repository.git.using(
            GIT_OBJECT_DIRECTORY=self._objects, GIT_ALTERNATE_OBJECT_DIRECTORIES=f'"{quoted}"'
        )

    def _snapshot(self, repository: Repository) -> str:
        head = repository.resolve("HEAD")
        index = Path(tempfile.mkdtemp(dir=self.folder)) / "index"
        if (original := repository.git_path("index")).exists():
            # With its time stamp, by which git knows whose entries it must look at again.
            shutil.copy2(original, index)
        git = self._view(repository).using(GIT_INDEX_FILE=index).as_perfwatch()
        git("-c", "core.safecrlf=false", "add", "--all")
        for path, _ in _submodules(git, git("write-tree")):
            if (repository.root / path / ".git").exists():
                inner = self._snapshot(Repository(repository.root / path))
                git("update-index", "--cacheinfo", f"{_GITLINK},{inner},{path}")
        tree = git("write-tree")
        if tree == git("rev-parse", f"{head}^{{tree}}"):
            return head
        return git("commit-tree", "--no-gpg-sign", "-p", head, "-m", "Uncommitted changes", tree)

    def _export(self, repository: Repository, commit: str, root: Path) -> None:
        self._create_repository(repository, commit, root)
        # Through the user's repository, whose filters (LFS, line ends) and lazy fetching apply.
        git = repository.git if repository.find(commit) else self._view(repository)
        git = git.using(GIT_INDEX_FILE=root / ".git" / "index")
        whole = ("-c", "core.sparseCheckout=false", f"--work-tree={root}")
        git(*whole, "read-tree", "--reset", "-u", commit)
        for path, pinned in _submodules(git, commit):
            source = self._submodule(repository, path, pinned)
            if source:
                self._export(source, pinned, root / path)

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

    def _submodule(self, parent: Repository, path: str, commit: str) -> Repository | None:
        folder = parent.root / path
        stored = parent.git_path(f"modules/{path}")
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


def _submodules(git: Git, tree: str) -> list[tuple[str, str]]:
    """Each one's path and commit."""
    entries = (entry.split("\t", 1) for entry in git("ls-tree", "-r", "-z", tree).split("\0")[:-1])
    return [(path, about.split()[2]) for about, path in entries if about.startswith(_GITLINK)]
