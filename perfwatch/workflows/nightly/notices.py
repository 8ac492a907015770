"""What was unusual about a night, in words for its report."""

from collections.abc import Iterator, Sequence

from perfwatch.checkout.workspace import Revision
from perfwatch.history.standing import Standings
from perfwatch.workflows.nightly.rounds import Round, listed
from perfwatch.workflows.shared.config_changes import ALTERS_GATE, gate_changes
from perfwatch.workflows.shared.lab import Lab


def circumstances(
    lab: Lab, head: Revision, standings: Standings, rounds: Sequence[Round]
) -> Iterator[str]:
    if new := [name for name, each in standings.benchmarks.items() if each.is_new]:
        yield f"This is the first night of {listed(new)}, with {head.content[:10]} as the anchor."
    elif all(each.repeated for each in standings.benchmarks.values()):
        yield "There is no new commit since the last night, so the same one was measured again."
    for name, standing in standings.benchmarks.items():
        if standing.renamed_from:
            yield f"{name} runs what {standing.renamed_from} ran, and keeps its anchor."
    if kept := [name for name, each in standings.benchmarks.items() if each.kept_back]:
        yield f"{listed(kept)} failed an earlier night, and is held to the commit before that one."
    for each in rounds:
        if each.result and not each.is_with_itself:
            yield from _rewritten(lab, head, each)
            yield from _edited(lab, head, each) if each.is_anchor else ()


def _rewritten(lab: Lab, head: Revision, each: Round) -> Iterator[str]:
    repository = lab.project.repository
    descends = repository.git.attempt("merge-base", "--is-ancestor", each.baseline, head.content)
    # A shallow clone cannot tell.
    if descends is None and not repository.is_shallow:
        yield (
            f"HEAD does not descend from {each.title}: the history was rewritten, or this is "
            "another branch. They were compared all the same."
        )


def _edited(lab: Lab, head: Revision, each: Round) -> Iterator[str]:
    changed = lab.workspace.changed_paths(lab.workspace.commit(each.baseline), head)
    for notice in gate_changes(lab.project, each.baseline, changed):
        if not notice.startswith(ALTERS_GATE):
            yield (
                f"Benchmark code or data has changed since {each.title}: "
                f"{notice.partition(': ')[2]} Outside from_candidate, that counts as a change."
            )
