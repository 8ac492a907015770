"""The commit to compare a CI job's checkout with, fetched into a shallow clone as needed."""

import re

from perfwatch.checkout.repository import Repository
from perfwatch.errors import CheckoutError
from perfwatch.forges.job import CiJob, Event
from perfwatch.workflows.shared.origin import deep_merge_base, fetched

# How far back a name like HEAD~3 can reach in a shallow clone.
_ANCESTOR_DEPTH = 100


def choose_baseline(repository: Repository, job: CiJob, named: str | None = None) -> str:
    """The full hash of a commit that is now in the clone."""
    head = repository.resolve("HEAD")
    if named and named.endswith("..."):
        base = _where_it_left(repository, named.removesuffix("..."), head)
    elif named:
        base = repository.find(named) or _from_origin(repository, named) or named
    elif job.event is Event.PULL_REQUEST:
        base = _before_pull_request(repository, job, head)
    elif job.event is Event.MERGE_QUEUE and job.base:
        base = job.base
    elif job.event in (Event.PUSH, Event.MANUAL):
        base = _before_push(repository, job, head)
    else:
        raise CheckoutError(
            f"perfwatch knows no baseline for the event {job.event_name!r}. Give one as `base`."
        )
    base = repository.resolve(base)
    if base == head:
        raise CheckoutError(
            f"The baseline is the checkout itself ({head[:10]}), so nothing could regress. "
            "Check the checkout's `ref`, and `base`."
        )
    return base


def _where_it_left(repository: Repository, branch: str, head: str) -> str:
    tip = repository.resolve(repository.find(branch) or _from_origin(repository, branch) or branch)
    if fork_point := repository.fork_point(tip, head):
        return fork_point
    raise CheckoutError(f"{head[:10]} shares no history with {branch} here. Check `base`.")


def _from_origin(repository: Repository, name: str) -> str | None:
    """What a full clone would make of main, origin/main, v1 or HEAD~2."""
    start = re.split("[~^]", name)[0]
    tip = repository.find(start) or _remote_tip(repository, start.removeprefix("origin/"))
    if tip is None or start == name:
        return tip
    repository.fetch(tip, depth=_ANCESTOR_DEPTH)
    return repository.find(tip + name.removeprefix(start))


def _before_pull_request(repository: Repository, job: CiJob, head: str) -> str:
    # The event's own base can lag behind the test merge, and would bring in others' commits.
    merge = head if head == job.commit or not job.commit else fetched(repository, job.commit)
    parents = parents_of(repository, merge) if merge and merge != job.head else []
    target = parents[0] if len(parents) == 2 else job.base
    if head == job.head:
        if fork_point := deep_merge_base(repository, target, head):
            return fork_point
        raise CheckoutError(
            f"{head[:10]} shares no history with the target branch here. "
            "Fetch the whole history, or give a baseline as `base`."
        )
    if head == merge and target:
        return target
    raise CheckoutError(
        f"The checkout is at {head[:10]}, which is neither the {job.request}'s test merge nor its "
        "head. Remove `ref` from the checkout step, or give a baseline as `base`."
    )


def _before_push(repository: Repository, job: CiJob, head: str) -> str:
    before = fetched(repository, job.base)
    forced = job.forced
    if before and forced is None:
        forced = deep_merge_base(repository, before, head) != before
    if before and not forced:
        return before
    # A new branch, or rewritten history: go back to where it parts from what was there.
    default = job.default_branch and _remote_tip(repository, f"refs/heads/{job.default_branch}")
    for other in filter(None, (default, before)):
        if (fork_point := deep_merge_base(repository, other, head)) and fork_point != head:
            return fork_point
    if parents := parents_of(repository, head):
        return parents[0]
    raise CheckoutError(f"{head[:10]} is the first commit, so there is nothing to compare it with.")


def parents_of(repository: Repository, commit: str) -> list[str]:
    """From the commit's own text, since a shallow clone hides them from `rev-parse`."""
    header = repository.git("cat-file", "commit", commit).partition("\n\n")[0]
    return [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]


def _remote_tip(repository: Repository, name: str) -> str | None:
    refs = [name] if name.startswith("refs/") else [f"refs/tags/{name}", f"refs/heads/{name}"]
    wanted = [form for ref in refs for form in (f"{ref}^{{}}", ref)]
    listed = repository.git.attempt("ls-remote", "--", "origin", *wanted) or ""
    tips = {ref: commit for commit, ref in (line.split("\t") for line in listed.splitlines())}
    return next((tips[ref] for ref in wanted if ref in tips), None)
