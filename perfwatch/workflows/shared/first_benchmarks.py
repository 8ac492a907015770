"""Lending a project's first benchmarks to the baseline, which would have nothing to compare.

It is as if the config had named them in `from_candidate`. All benchmarks share the baseline's
tree, so this is done only if it has none of any kind: no comparison can be spoilt.
"""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from perfwatch.checkout.workspace import Revision, Workspace
from perfwatch.errors import BuildError, CheckoutError
from perfwatch.measure.coverage.change import is_product
from perfwatch.measure.suite.adapter import Adapter, BenchmarkFiles
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.units import some_of
from perfwatch.workflows.shared.lab import Lab


def lend_first_benchmarks(lab: Lab, baseline: Revision, candidate: Revision) -> list[Caveat]:
    """If the baseline can be built with them, the lab's project has them on both sides."""
    project, workspace = lab.project, lab.workspace
    benchmarks = [plan.benchmark for plan in project.plans]
    kinds = [each.benchmark_files for each in benchmarks if isinstance(each, Adapter)]
    known = [each for each in kinds if each]
    if len(known) < len(benchmarks) or project.config.from_candidate:
        return []
    changed = workspace.changed_paths(baseline, candidate)
    inside = [path for path in changed if PurePosixPath(path).is_relative_to(project.folder)]
    marked, helpers, for_build = _to_lend(workspace, known, baseline, candidate, inside)
    if not marked:
        return []
    plans = tuple(replace(plan, may_be_new=True) for plan in project.plans)
    # What looks like a helper may be a test of code that the baseline lacks.
    for own in dict.fromkeys([(*marked, *helpers), tuple(marked)]):
        paths = tuple(posixpath.relpath(path, project.folder) for path in (*own, *for_build))
        config = project.config.model_copy(update={"from_candidate": paths})
        lab.project = replace(project, config=config, plans=plans)
        with suppress(BuildError, CheckoutError):
            lab.prepare(baseline, candidate, 0, changed)
            return [_lent(own, for_build)]
    lab.project = project
    text = "The baseline cannot be built with the new benchmarks, so they were not compared."
    return [Caveat(CaveatKind.NOTE, text)]


def _lent(own: Sequence[str], for_build: Sequence[str]) -> Caveat:
    text = f"The baseline has no benchmarks, so it was given {some_of(own)}."
    if not for_build:
        return Caveat(CaveatKind.NOTE, text)
    text += f" It also got {some_of(for_build)}, so what changed there was not measured."
    return Caveat(CaveatKind.CHANGE_ON_BOTH_SIDES, text)


def _to_lend(
    workspace: Workspace,
    kinds: Sequence[BenchmarkFiles],
    baseline: Revision,
    candidate: Revision,
    changed: Sequence[str],
) -> tuple[list[str], list[str], list[str]]:
    """The benchmarks, their helpers and data, and the files of the build."""

    def holding(revision: Revision) -> set[str]:
        found = (workspace.holding(revision.content, each.code, each.names) for each in kinds)
        return set().union(*found)

    if holding(baseline):
        return [], [], []
    present, old = set(workspace.paths(candidate.content)), set(workspace.paths(baseline.content))
    # A benchmark in one of the project's own files would bring the change along.
    marked = {
        path
        for path in holding(candidate).intersection(changed)
        if path not in old or not is_product(path)
    }
    helpers, for_build = [], []
    for path in sorted(present.intersection(changed) - marked):
        if any(posixpath.basename(path) in each.built_by for each in kinds):
            for_build.append(path)
        elif not (is_product(path) or path.startswith((".", "doc/", "docs/"))):
            helpers.append(path)
    return sorted(marked), helpers, for_build
