"""CI measures a test merge. Its author knows only the branch, so the result speaks of that."""

from dataclasses import replace

from perfwatch.checkout.repository import Repository
from perfwatch.checkout.workspace import open_workspace
from perfwatch.forges.job import CiJob, Event
from perfwatch.model.result import Result
from perfwatch.workflows.ci.baseline import parents_of
from perfwatch.workflows.shared.branch_lines import on_branch
from perfwatch.workflows.shared.origin import fetched
from perfwatch.workflows.shared.project import Project


def merged_tip(repository: Repository, job: CiJob) -> str | None:
    """The branch's last commit, now in the clone, if the checkout is its test merge."""
    is_merge = job.event is Event.PULL_REQUEST and job.head != job.commit == repository.find("HEAD")
    return fetched(repository, job.head) if is_merge else None


def for_author(result: Result, project: Project, job: CiJob, tip: str | None) -> Result:
    """With the branch's line numbers, and a command that makes the same merge in any clone."""
    baseline, merge = result.baseline.commit or "", result.candidate.commit or ""
    needs_merge = job.event is Event.MERGE_QUEUE and baseline == job.base
    if tip:
        with open_workspace(project.repository) as workspace:
            hunks = workspace.hunks(workspace.commit(merge), workspace.commit(tip))
        candidate = result.candidate.model_copy(update={"branch_tip": tip})
        result = on_branch(result, hunks).model_copy(update={"candidate": candidate})
        needs_merge = bool(hunks) and parents_of(project.repository, merge)[:1] == [baseline]
        merge = tip if needs_merge or not hunks else merge
    project = replace(project, options=replace(project.options, merge=needs_merge))
    return result.model_copy(update={"reproduce": project.command_line("check", baseline, merge)})
