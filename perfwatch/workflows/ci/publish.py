"""Telling people the verdict: the job summary, annotations and the pull request's comment."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from http import HTTPStatus
from pathlib import Path

from perfwatch.errors import InputError
from perfwatch.files import MEGABYTE
from perfwatch.forges import workflow_commands
from perfwatch.forges.http import ForgeError
from perfwatch.forges.job import Event, Forge
from perfwatch.forges.sticky import MAX_BODY_BYTES, Age, keep_comment
from perfwatch.model.caveat import CaveatKind
from perfwatch.model.result import Result
from perfwatch.report import escape
from perfwatch.report.annotations import annotation, annotations
from perfwatch.report.comment import render_within
from perfwatch.report.resultfile import MAX_RESULT_BYTES, load_result
from perfwatch.report.retest import CheckCommand
from perfwatch.workflows.shared.shards import merge_shards

# All the files of a fork's run together.
MAX_FOREIGN_BYTES = 20 * MEGABYTE
# As many as a matrix has jobs.
MAX_FOREIGN_FILES = 256
_FOREIGN = "These figures come from the pull request's own run, which its author controls."
_READ_ONLY = (
    "The token cannot write here. On GitHub it needs `pull-requests: write`, and a fork needs "
    "the two-workflow recipe. On GitLab it needs the scope `api`."
)
_OUTCOMES = {
    "created": "Commented on the {}.",
    "updated": "Updated the comment on the {}.",
    "superseded": "A newer run has commented, so its comment stays.",
    "skipped": "Nothing is wrong, so there is no comment.",
}


def gather(paths: Sequence[Path], forge: Forge) -> Result:
    """One result from the files. Shards that do not add up give one that says so, and fails."""
    foreign = forge.job.foreign_results
    if foreign and (
        len(paths) > MAX_FOREIGN_FILES
        or sum(path.stat().st_size for path in paths if path.exists()) > MAX_FOREIGN_BYTES
    ):
        raise InputError(
            f"The results are past the limit for another run's: {MAX_FOREIGN_FILES} files and "
            f"{MAX_FOREIGN_BYTES // MEGABYTE} MB in all. Measure fewer cases."
        )
    limit = MAX_FOREIGN_BYTES if foreign else MAX_RESULT_BYTES
    named = [(str(path), load_result(path, limit)) for path in paths]
    try:
        result = merge_shards(named)
    except InputError as error:
        # Raising would leave an earlier push's comment standing, which may say "passed".
        # A shard that could not start, as when its build failed, says best why it is missing.
        causes = dict.fromkeys(text for _, each in named if not each.shard for text in each.errors)
        blank = {"benchmarks": (), "shard": None, "drift": None, "notices": (), "caveats": ()}
        result = named[0][1].model_copy(update={**blank, "errors": tuple(causes or [str(error)])})
    return _distrusted(result, forge) if foreign else result


def _distrusted(result: Result, forge: Forge) -> Result:
    """Without the file's word on who accepted it, or on what a reviewer should run."""
    commits = [result.baseline.commit, result.candidate.commit]
    valid = [each for each in commits if each and re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", each)]
    if not valid or valid[-1] != result.candidate.commit:
        raise InputError("The result names no candidate commit. Give one from `perfwatch check`.")
    # Left to `publish`, which cannot comment either if GitHub does not name the pull request.
    with suppress(ForgeError):
        forge.verify(valid[-1])
    command, tip = CheckCommand.of(result), result.candidate.branch_tip and forge.job.head
    is_safe = command and command.only_chooses and set(command.commits) <= {*valid, forge.job.head}
    own = {
        "accepted": None,
        "candidate": result.candidate.model_copy(update={"branch_tip": tip}),
        "reproduce": command.line() if command and is_safe else None,
        "notices": (_FOREIGN, *result.notices),
    }
    return result.model_copy(update=own)


def in_job(result: Result, forge: Forge, label: str) -> Result:
    """With what only the CI job knows, whatever a result file says: web pages, and labels."""
    job = forge.job
    can_label = job.event is Event.PULL_REQUEST or job.foreign_results
    own = {
        "source_pages": job.source_pages,
        "manual_pages": job.manual_pages,
        "accept_label": label if can_label else None,
    }
    return _apply_label(result.model_copy(update=own), forge, label)


def _apply_label(result: Result, forge: Forge, label: str) -> Result:
    if not result.offends or result.accepted or not label:
        return result
    try:
        labels = forge.labels()
    except ForgeError as error:
        notice = f"The {forge.job.request}'s labels could not be read. {error}"
        return result.model_copy(update={"notices": (*result.notices, notice)})
    if label.casefold() not in map(str.casefold, labels):
        return result
    accepted = f"the label {label}, for this {forge.job.request} only"
    return result.model_copy(update={"accepted": accepted})


def publish(result: Result, forge: Forge, comment: str) -> str:
    """Returns what became of the comment. Failing to make one is a warning, never an error."""
    workflow_commands.add_summary(
        render_within(result, workflow_commands.MAX_SUMMARY_BYTES, verbose=True)
    )
    # The run that measured has its own, and here they would read as faults of this job.
    if not forge.job.foreign_results:
        workflow_commands.send_commands(annotations(result, on_lines=True))
    if comment == "never":
        return "No comment was asked for."
    try:
        return _comment(result, forge, create=comment == "always" or _is_wrong(result))
    except ForgeError as error:
        advice = f" {_READ_ONLY}" if error.status == HTTPStatus.FORBIDDEN else ""
        note = f"perfwatch could not comment, which does not change the verdict.{advice}"
        workflow_commands.add_summary(f"> [!NOTE]\n> {note}\n\n{escape.block(str(error))}")
        workflow_commands.send_commands([annotation("warning", f"{note} {error}")])
        return f"{note} {error}"


def _comment(result: Result, forge: Forge, *, create: bool) -> str:
    thread, job = forge.thread(), forge.job
    if thread is None:
        return f"This job has no {job.request} to comment on."
    if job.foreign_results:
        forge.verify(result.candidate.commit or "")
    age = Age(job.run, job.attempt, _started(result))
    text = render_within(result, MAX_BODY_BYTES)
    outcome = keep_comment(thread, result.config or "", text, age, create=create)
    return _OUTCOMES[outcome].format(job.request)


def _is_wrong(result: Result) -> bool:
    altered = any(map(result.has_caveat, (CaveatKind.GATE_CHANGED, CaveatKind.CONFIG_ADDED)))
    return not result.passed or result.offends or result.trailers_accept_some or altered


def _started(result: Result) -> int:
    try:
        return max(0, int(datetime.fromisoformat(result.started or "").timestamp()))
    except (ValueError, OverflowError):
        return 0
