"""What was unusual about a night, in words for its report."""

from collections.abc import Iterator, Sequence

from perfwatch.checkout.workspace import Revision
from perfwatch.history.standing import Standings
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.units import some_of
from perfwatch.workflows.nightly.rounds import Round
from perfwatch.workflows.shared.config_changes import edited_code, gate_changes
from perfwatch.workflows.shared.lab import Lab


def circumstances(
    lab: Lab, head: Revision, standings: Standings, rounds: Sequence[Round]
) -> Iterator[str]:
    if new := [name for name, each in standings.benchmarks.items() if each.is_new]:
        yield f"This is the first night of {some_of(new)}, with {head.content[:10]} as the anchor."
    elif all(each.repeated for each in standings.benchmarks.values()):
        yield "There is no new commit since the last night, so the same one was measured again."
    for name, standing in standings.benchmarks.items():
        if standing.renamed_from:
            yield f"{name} runs what {standing.renamed_from} ran, and keeps its anchor."
    if kept := [name for name, each in standings.benchmarks.items() if each.kept_back]:
        yield f"{some_of(kept)} failed an earlier night, and is held to the commit before that one."
    for each in rounds:
        if each.result and not each.is_with_itself:
            yield from _rewritten(lab, head, each)


def _rewritten(lab: Lab, head: Revision, each: Round) -> Iterator[str]:
    repository = lab.project.repository
    descends = repository.git.attempt("merge-base", "--is-ancestor", each.baseline, head.content)
    # A shallow clone cannot tell.
    if descends is None and not repository.is_shallow:
        yield (
            f"HEAD does not descend from {each.title}: the history was rewritten, or this is "
            "another branch. They were compared all the same."
        )


def changes_to_benchmarks(
    lab: Lab, head: Revision, standings: Standings, rounds: Sequence[Round]
) -> Iterator[Caveat]:
    """A change to the gate is news for one night. Edited code counts until the anchor moves."""
    project, workspace = lab.project, lab.workspace
    last = standings.last_commit
    if last and project.repository.find(last):
        changed = workspace.changed_paths(workspace.commit(last), head)
        for caveat in gate_changes(project, last, changed, "A commit since the last night"):
            yield from [caveat] if caveat.kind is not CaveatKind.BENCHMARK_EDITED else ()
    for each in rounds:
        if each.is_anchor and each.result and not each.is_with_itself:
            changed = workspace.changed_paths(workspace.commit(each.baseline), head)
            if edited := edited_code(project, changed):
                text = (
                    f"Benchmark code or data has changed since {each.title}: {edited}. "
                    "Outside from_candidate, that counts as a change."
                )
                yield Caveat(CaveatKind.BENCHMARK_EDITED, text)
