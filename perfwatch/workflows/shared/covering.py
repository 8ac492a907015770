"""Following a change through the builds and the runs of a check."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from perfwatch.checkout.workspace import Revision, Workspace
from perfwatch.measure.coverage.change import code_changes
from perfwatch.measure.coverage.tally import coverage_by, merged_coverage
from perfwatch.measure.plan import Plan
from perfwatch.model.coverage import Coverage, FileChange
from perfwatch.model.result import BenchmarkResult
from perfwatch.model.sampling import Subject
from perfwatch.workflows.shared.project import Project


def changes_of(
    project: Project, workspace: Workspace, baseline: Revision, candidate: Revision
) -> list[FileChange]:
    shared = [PurePosixPath(project.folder, each) for each in project.config.from_candidate]
    # The time of git's histogram grows with the square of a file's edits.
    return list(code_changes(workspace.hunks(baseline, candidate, "myers"), shared))


def coverage_of(measured: Iterable[tuple[Plan, Subject, BenchmarkResult]]) -> Coverage:
    parts = []
    for plan, subject, benchmark in measured:
        tracers = (job.trace for job in subject.source.jobs.values() if job.trace)
        trace = next((each() for each in tracers), None)
        parts.append(coverage_by(benchmark, plan.changes, trace, subject.read))
    return merged_coverage(parts)
