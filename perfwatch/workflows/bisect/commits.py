"""The commits between two ends, as git has them."""

from perfwatch.checkout.repository import Repository
from perfwatch.errors import CheckoutError
from perfwatch.model.bisect import Commit


class GitHistory:
    def __init__(self, repository: Repository) -> None:
        self._repository, self._git = repository, repository.git

    def require_descent(self, good: str, bad: str) -> None:
        if good == bad:
            raise CheckoutError(f"GOOD and BAD are both {good[:10]}. Give an older GOOD.")
        base = self._git.attempt("merge-base", good, bad)
        if base == good:
            return
        if base == bad:
            remedy = "Give the older commit first."
        elif self._repository.is_shallow:
            remedy = "The clone is shallow: run `git fetch --unshallow`, or set `fetch-depth: 0`."
        elif base:
            remedy = f"Start from their merge base, {base[:10]}."
        else:
            remedy = "They share no history."
        raise CheckoutError(f"{good[:10]} is not an ancestor of {bad[:10]}. {remedy}")

    def line(self, good: str, bad: str) -> list[str]:
        """By first parents, wherever they lead to `good`."""
        listed = self._git("rev-list", "--ancestry-path", "--parents", f"{good}..{bad}", "--")
        parents = {commit: others for commit, *others in map(str.split, listed.splitlines())}
        line = [bad]
        while line[-1] != good:
            line.append(next(each for each in parents[line[-1]] if each == good or each in parents))
        return line[::-1]

    def branches(self, parent: str, commit: str) -> list[tuple[str, str]]:
        tips = [tip for tip in self._git("rev-parse", f"{commit}^@").split() if tip != parent]
        forks = ((self._git.attempt("merge-base", parent, tip), tip) for tip in tips)
        return [(fork, tip) for fork, tip in forks if fork and fork != tip]

    def commits(self, good: str, bad: str) -> tuple[Commit, ...]:
        """All that `bad` has and `good` lacks, oldest first."""
        form = ("--no-commit-header", "--format=%H %s", "--encoding=UTF-8")
        listed = self._git("rev-list", "--topo-order", "--reverse", *form, f"{good}..{bad}", "--")
        rows = (row.partition(" ") for row in listed.split("\n"))
        return tuple(Commit(commit=commit, subject=subject) for commit, _, subject in rows)
