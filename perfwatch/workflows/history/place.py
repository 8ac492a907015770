"""Where a project's history is kept, and how origin is reached."""

from dataclasses import dataclass, field
from pathlib import Path

from perfwatch.checkout.repository import Repository
from perfwatch.errors import CheckoutError, ConfigError
from perfwatch.history.branch import DEFAULT_BRANCH, BranchStore
from perfwatch.history.store import FolderStore, Store
from perfwatch.workflows.shared.origin import authenticated


@dataclass(frozen=True)
class HistoryPlace:
    branch: str | None = None
    folder: Path | None = None
    push: bool = False
    # For git's requests to origin over HTTP.
    token: str | None = field(default=None, repr=False)

    def open(self, repository: Repository | None = None, *, writing: bool = True) -> Store:
        """`repository` is by default the one that holds the current folder."""
        if self.folder is not None:
            if self.branch is not None or self.push:
                raise ConfigError(
                    "--folder keeps the history out of git. Drop --branch and --push."
                )
            return FolderStore(self.folder)
        trusted = authenticated(repository or Repository.containing(Path.cwd()), self.token)
        store = BranchStore(trusted, DEFAULT_BRANCH if self.branch is None else self.branch)
        self._fetch(store)
        if writing:
            store.verify_writable()
        return store

    def publish(self, store: Store) -> None:
        if self.push and isinstance(store, BranchStore):
            store.push()

    @property
    def name(self) -> str:
        return str(self.folder or self.branch or DEFAULT_BRANCH)

    def arguments(self) -> list[str]:
        """The flags that name this place."""
        named = (("--branch", self.branch), ("--folder", self.folder))
        words = [word for flag, value in named if value is not None for word in (flag, str(value))]
        return [*words, "--push"] if self.push else words

    def _fetch(self, store: BranchStore) -> None:
        if not store.has_origin:
            if self.push:
                raise ConfigError("--push needs a remote called origin. Add one, or drop --push.")
            return
        try:
            store.fetch()
        except CheckoutError as error:
            # Going on would take an unreachable history for an empty one.
            if self.push:
                raise
            store.note(f"Only the records in this clone were read. {error}")
