"""After a night is recorded: the search for the commit, and the issue that tells people."""

from collections.abc import Iterator

from perfwatch.checkout.repository import Repository
from perfwatch.errors import PerfwatchError
from perfwatch.forges.github import GitHub
from perfwatch.forges.http import ForgeError
from perfwatch.forges.sticky import MAX_BODY_BYTES
from perfwatch.history import records
from perfwatch.history.store import Store
from perfwatch.model.bisect import Bisection
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.nightly import NightResult
from perfwatch.model.result import BenchmarkResult, Verdict
from perfwatch.report.bisect import describe_blame
from perfwatch.report.headline import headline
from perfwatch.report.nightly import render_night_within
from perfwatch.units import some_of
from perfwatch.workflows.bisect.run import run_bisect
from perfwatch.workflows.history.place import HistoryPlace
from perfwatch.workflows.nightly.rounds import Summary
from perfwatch.workflows.shared.lab import Lab
from perfwatch.workflows.shared.origin import deep_merge_base
from perfwatch.workflows.shared.project import Options


def with_blame(night: NightResult, lab: Lab, trusted: Repository, summary: Summary) -> NightResult:
    """Bisect each regression from the nearest commit that showed it. The verdict stays."""
    head, regressed = night.candidate.commit or "", dict[str, list[str]]()
    for name, (found_in, benchmark) in summary.deciding.items():
        if _regressed(benchmark):
            regressed.setdefault(found_in.baseline, []).append(name)
    bisections, notices, interrupted = list[Bisection](), list[str](), False
    for good, names in regressed.items():
        try:
            deep_merge_base(trusted, good, head)
            accepts = {name: summary.deciding[name][0].excuses[name].limit for name in names}
            bisection = run_bisect(lab, good, head, names, accepts)
        except PerfwatchError as error:
            notices.append(f"The commit that made {some_of(names)} worse was not found. {error}")
            continue
        notices += _unconfirmed(bisection, names)
        bisections += [bisection] if bisection.blames else []
        if interrupted := bisection.interrupted:
            break
    blames = (describe_blame(blame) for each in bisections for blame in each.blames)
    return night.model_copy(
        update={
            "bisections": tuple(bisections),
            "notices": (*notices, *night.notices),
            "interrupted": interrupted,
        }
    ).with_caveats(Caveat(CaveatKind.BLAME, text) for text in blames)


def keep_causes(night: NightResult, store: Store, place: HistoryPlace) -> NightResult:
    """Store the blamed commits, so that the history can name them. A failure changes no verdict."""
    causes = tuple(
        records.BlamedCommit(benchmark=blame.benchmark, night=each.bad, commit=blame.commit)
        for each in night.bisections
        for blame in each.blames
        if blame.commit
    )
    if not causes:
        return night
    try:
        store.append(
            records.Causes(
                date=records.now(), perfwatch_version=night.perfwatch_version, causes=causes
            )
        )
        place.publish(store)
    except PerfwatchError as error:
        notice = f"The blamed commit could not be added to the history. {error}"
        return night.model_copy(update={"notices": (*night.notices, notice)})
    return night


def keep_issue(
    github: GitHub, night: NightResult, options: Options, place: HistoryPlace
) -> NightResult:
    """One issue for each job, open while its nights fail. A refusal changes no verdict."""
    if night.interrupted:
        return night
    # A night of some benchmarks says nothing about the others.
    key = repr(("nightly", night.config, sorted(options.only), place.name))
    try:
        done = _update_issue(github, key, night)
    except ForgeError as error:
        notice = f"The issue could not be updated. The job needs `issues: write`. {error}"
        return night.model_copy(update={"notices": (*night.notices, notice)})
    return night.model_copy(update={"done": (*night.done, done)}) if done else night


def _update_issue(github: GitHub, key: str, night: NightResult) -> str | None:
    if not night.passed:
        body = render_night_within(night, MAX_BODY_BYTES)
        github.keep_issue(key, f"Nightly {headline(night)}", body)
        return "The nightly issue on GitHub has this report."
    if night.uncleared:
        return "An open nightly issue stays open."
    commit = (night.candidate.commit or "")[:10]
    comment = f"Nightly {headline(night)}. "
    comment += f"{commit} fails against neither the anchor nor the last night."
    closed = github.close_issue(key, comment)
    return "The nightly issue on GitHub is closed." if closed else None


def _regressed(benchmark: BenchmarkResult) -> bool:
    cases = (case.verdict for case in benchmark.cases if not case.accepted)
    return Verdict.REGRESSED in (benchmark.gate_verdict, *cases)


def _unconfirmed(bisection: Bisection, names: list[str]) -> Iterator[str]:
    followed = {blame.benchmark for blame in bisection.blames}
    if (lost := [name for name in names if name not in followed]) and not bisection.interrupted:
        yield (
            f"No commit was searched for {some_of(lost)}: a second measurement did not confirm it."
        )
