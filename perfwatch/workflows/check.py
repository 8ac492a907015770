"""Two commits in, a verdict out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from perfwatch.checkout.repository import Repository
from perfwatch.checkout.workspace import Revision, Workspace, open_workspace
from perfwatch.errors import CheckoutError
from perfwatch.measure.plan import Select
from perfwatch.model.result import Result
from perfwatch.workflows.explain import run as explaining
from perfwatch.workflows.shared.accounts import (
    removed_since,
    require_comparison,
    unmatched_patterns,
    unused_thresholds,
    with_final_coverage,
    with_removed,
)
from perfwatch.workflows.shared.branch_lines import on_branch
from perfwatch.workflows.shared.config_changes import gate_changes
from perfwatch.workflows.shared.first_benchmarks import lend_first_benchmarks
from perfwatch.workflows.shared.lab import Progress, open_lab
from perfwatch.workflows.shared.own_outputs import is_output
from perfwatch.workflows.shared.project import Options, Project, StrPath, open_project
from perfwatch.workflows.shared.runners import timed_runners
from perfwatch.workflows.shared.suite_parts import with_parts
from perfwatch.workflows.shared.trailers import ChangeTrailers, read_trailers


def check(
    base: str | None = None,
    candidate: str | None = None,
    *,
    repo: StrPath = ".",
    config: StrPath | None = None,
    command: str | Sequence[str] | None = None,
    only: str | Sequence[str] = (),
    threshold: str | None = None,
    alpha: float | None = None,
    budget: str | None = None,
    seed: int | None = None,
    shard: str | None = None,
    exclude: str | Sequence[str] = (),
    select: Select | None = None,
    explain: str | Literal[False] | None = None,
    grow: str | Literal[False] | None = None,
    floor: str | None = None,
    require_gain: bool = False,
) -> Result:
    """Measure a candidate against a baseline, as `perfwatch check` does when started in `repo`.

    Without `base` the baseline is the merge base with the default branch; without `candidate`
    the candidate is the working tree. Raises PerfwatchError if nothing could be measured.
    After Ctrl-C it returns what was measured, with `interrupted` set.
    """
    words = [command] if isinstance(command, str) else command
    patterns = [only] if isinstance(only, str) else only
    unwanted = [exclude] if isinstance(exclude, str) else exclude
    options = Options(
        config, words, patterns, threshold, alpha, budget, seed, shard, unwanted, select
    )
    options = replace(options, explain=explain, grow=grow, floor=floor, require_gain=require_gain)
    return run_check(open_project(repo, options), base, candidate)


def open_check(options: Options, base: str | None, candidate: str | None) -> Project:
    """The project in this folder. A branch that is behind may lack its target's benchmarks."""
    if not options.merge:
        return open_project(".", options)
    with open_workspace(Repository.containing(Path.cwd())) as workspace:
        left_out = partial(is_output, asked_for=())
        merge = workspace.merged(*_sides(workspace, base, candidate, left_out, merge=True))
        return open_project(".", options, partial(workspace.read, merge.content))


def run_check(
    project: Project,
    base: str | None,
    candidate: str | None,
    progress: Progress | None = None,
    outputs: Sequence[Path] = (),
) -> Result:
    """`outputs` will be written afterwards, so they are no part of the working tree."""
    project = project.for_check()
    left_out = partial(is_output, asked_for=outputs)
    with open_lab(project, progress) as lab:
        workspace = lab.workspace
        old, own = _sides(workspace, base, candidate, left_out, merge=project.options.merge)
        new = workspace.merged(old, own) if project.options.merge else own
        changes = list(gate_changes(project, old.content, workspace.changed_paths(old, new)))
        changes += lend_first_benchmarks(lab, old, new)
        trailers = _trailers(project, old, new)
        plans = trailers.applied(lab.project.against(old.content)[0])
        result = trailers.recorded(lab.compare(old, new, plans=plans, follows_change=True))
        result = with_parts(result, project.plans).with_caveats(changes)
        result = require_comparison(with_removed(result, removed_since(project, old.content)))
        runners = timed_runners(project.plans, project.repository.root / project.folder)
        result = with_final_coverage(result.with_caveats(list(runners)))
        try:
            result = explaining.explain(lab, result, old, new, project.explain_s)
        except explaining.Interrupted as interrupt:
            result = interrupt.result
        if new != own:
            result = on_branch(result, workspace.hunks(new, own))
    result = result.with_caveats(unmatched_patterns(result, project.options.only))
    result = result.with_caveats(unused_thresholds(result, project))
    commits = [old.content] if own.side.dirty else [old.content, own.content]
    return result.model_copy(update={"reproduce": project.command_line("check", *commits)})


def _trailers(project: Project, baseline: Revision, candidate: Revision) -> ChangeTrailers:
    """Whoever requires a gain allows no loss."""
    if project.policy.require_gain or not candidate.side.commit:
        return ChangeTrailers()
    return read_trailers(project.repository, baseline.content, candidate.side.commit)


def _sides(
    workspace: Workspace,
    base: str | None,
    candidate: str | None,
    left_out: Callable[[Path], bool],
    *,
    merge: bool,
) -> tuple[Revision, Revision]:
    new = workspace.working_tree(left_out) if candidate is None else workspace.commit(candidate)
    if base is not None:
        return workspace.commit(base), new
    fork_point = _merge_base(workspace, new)
    return workspace.commit(fork_point.side.label) if merge else fork_point, new


def _merge_base(workspace: Workspace, candidate: Revision) -> Revision:
    repository = workspace.repository
    branch = repository.default_branch()
    commit = repository.merge_base(branch, candidate.side.commit or candidate.content)
    baseline = workspace.commit(commit, label=branch)
    if not workspace.changed_paths(baseline, candidate):
        raise CheckoutError(
            f"There is nothing to compare: no file differs from the merge base with {branch}. "
            "Make a change, or name a baseline: perfwatch check HEAD~1"
        )
    return baseline
