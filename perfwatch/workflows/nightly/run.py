"""One night: HEAD against its anchors and the last recorded commit, kept in the history."""

import hashlib
import json
import shlex
import time
from collections.abc import Mapping, Sequence
from importlib.metadata import version

from perfwatch.checkout.workspace import Revision
from perfwatch.config.schema import Benchmark
from perfwatch.errors import ConfigError, InputError, PerfwatchError
from perfwatch.history import records
from perfwatch.history.keep import keep_comparison
from perfwatch.history.standing import Standing, Standings, find_standings
from perfwatch.history.store import Store
from perfwatch.measure.process.machine import describe_machine
from perfwatch.model.nightly import WITHOUT_ANSWER, NightResult
from perfwatch.model.result import Verdict
from perfwatch.units import some_of
from perfwatch.workflows.history.place import HistoryPlace
from perfwatch.workflows.nightly.accepted import NightTrailers
from perfwatch.workflows.nightly.cases import reinterpret
from perfwatch.workflows.nightly.followup import keep_causes, with_blame
from perfwatch.workflows.nightly.notices import changes_to_benchmarks, circumstances
from perfwatch.workflows.nightly.rounds import (
    Round,
    accept_only,
    measure_rounds,
    merge,
    plan_rounds,
    summarise,
)
from perfwatch.workflows.shared.accounts import Removed, removed_since, with_removed
from perfwatch.workflows.shared.lab import Lab, Progress, open_lab
from perfwatch.workflows.shared.origin import authenticated, fetched
from perfwatch.workflows.shared.project import Project


def run_nightly(
    project: Project, place: HistoryPlace, *, bisect: bool = False, progress: Progress | None = None
) -> NightResult:
    """Measure, record, push if `place` says so, and bisect.

    What goes wrong after the measuring is among the result's errors, so the verdict is not lost.
    """
    started, since = records.now(), time.monotonic()
    store = place.open(project.repository)
    # Only the store and the fetching of commits get the token. No git beside a build has it.
    trusted = authenticated(project.repository, place.token)
    with open_lab(project, progress) as lab:
        head = lab.workspace.commit("HEAD")
        definitions = _definitions(project)
        standings = _own_standings(project, store, head.content)
        _refuse_lost_anchor(standings, store, _accept_command(project, place))
        held = standings.benchmarks
        planned = plan_rounds(held, NightTrailers(trusted, head.content))
        for each in planned if place.token else ():
            fetched(trusted, each.baseline)
        rounds = [reinterpret(each, held) for each in measure_rounds(lab, head, planned)]
        summary = summarise(rounds, held, _accept_command(project, place))
        night = merge(summary, _blank(lab, head, standings, rounds))
        night = with_removed(night, _gone(project, standings))
        night = _advised(night, project, place, held, store.notices)
        night = _recorded(night, store, place, _record(night, rounds, held, definitions), held)
        if bisect and not night.interrupted:
            night = keep_causes(with_blame(night, lab, trusted, summary), store, place)
    baseline = night.baseline.commit or ""
    reproduce = project.command_line("check", baseline, head.content)
    return night.model_copy(
        update={
            "reproduce": None if baseline == head.content else reproduce,
            "started": started,
            "seconds": time.monotonic() - since,
        }
    )


def accept_level(project: Project, place: HistoryPlace, reason: str) -> str:
    """Make HEAD the anchor of the project's selected benchmarks, and say what was done."""
    if not reason.strip():
        raise ConfigError("--accept needs a reason, such as --accept 'The new parser is safer'.")
    for plan in project.plans:
        if plan.only or len(plan.tasks) < len(list(plan.benchmark.combinations())):
            raise ConfigError(
                f"An anchor holds for all cases of a benchmark. Use --only {plan.name}."
            )
    store = place.open(project.repository)
    head, names = project.repository.resolve("HEAD"), [plan.name for plan in project.plans]
    # Reading first refuses a history of a newer format, or of another config.
    _own_standings(project, store, head)
    store.append(_anchor(head, names, reason.strip()))
    place.publish(store)
    done = f"{head[:10]} is now the anchor of {some_of(names)}. Recorded in {store.place}."
    return "\n".join([*store.notices, done])


def _own_standings(project: Project, store: Store, head: str) -> Standings:
    """Anchors go by name, so two configs that shared one would forgive each other's losses."""
    standings = find_standings(store, head, _definitions(project), project.config.benchmarks)
    for name, standing in standings.benchmarks.items():
        other, own = standing.config, project.config_path
        # A config that has moved keeps its history.
        if other and own and other != own and (project.repository.root / other).is_file():
            raise ConfigError(
                f"The history of {standing.renamed_from or name} in {store.place} belongs to "
                f"{other}. Give {own} its own --branch (in the action, history-branch) or --folder."
            )
    return standings


def _refuse_lost_anchor(standings: Standings, store: Store, accept: Sequence[str]) -> None:
    new = [name for name, each in standings.benchmarks.items() if each.is_new]
    if new and standings.anchor_lost:
        command = accept_only(accept, new, standings.benchmarks)
        problem = (
            f"The anchor of {some_of(new)} may be in a damaged record, and a new one would forgive "
            f"any loss since. Restore the record, or start again: {command}"
        )
        raise InputError("\n".join([problem, *store.notices]))


def _advised(
    night: NightResult,
    project: Project,
    place: HistoryPlace,
    standings: Mapping[str, Standing],
    notices: Sequence[str],
) -> NightResult:
    settled = {each.name for each in night.benchmarks if each.gate_verdict not in WITHOUT_ANSWER}
    uncleared = [name for name, each in standings.items() if each.failing and name not in settled]
    notices = [*notices, *night.notices]
    if uncleared and night.passed:
        notices.append(f"{some_of(uncleared)} failed an earlier night, and this one cannot tell.")
    if night.offending:
        accept = shlex.join(_accept_command(project, place))
        notices.append(
            f"If this is intended, make it the new level with `{accept}`. "
            "Add `--only NAME` to accept one benchmark."
        )
    return night.model_copy(update={"notices": tuple(notices), "uncleared": tuple(uncleared)})


def _recorded(
    night: NightResult,
    store: Store,
    place: HistoryPlace,
    record: records.Night,
    standings: Mapping[str, Standing],
) -> NightResult:
    if night.interrupted:
        return night.model_copy(update={"done": ("Nothing was recorded.",)})
    errors, done = list(night.errors), []
    if night.passed and not any(each.measured for each in record.benchmarks):
        errors.append("No benchmark gave a value tonight. Check the config, and --only.")
    try:
        store.append(*_new_anchors(record, standings), record)
        done.append(f"Recorded in {store.place}.")
        place.publish(store)
        done += ["Pushed to origin."] if place.push else []
    except PerfwatchError as error:
        errors.append(str(error))
    return night.model_copy(update={"errors": tuple(errors), "done": tuple(done)})


def _definitions(project: Project) -> dict[str, str]:
    return {plan.name: _definition(plan.benchmark) for plan in project.plans}


def _definition(benchmark: Benchmark) -> str:
    return hashlib.sha256(json.dumps(benchmark.definition, sort_keys=True).encode()).hexdigest()[
        :16
    ]


def _accept_command(project: Project, place: HistoryPlace) -> list[str]:
    config = [] if project.options.config is None else ["--config", str(project.options.config)]
    return ["perfwatch", "nightly", *config, *place.arguments(), "--accept", "REASON"]


def _gone(project: Project, standings: Standings) -> Removed:
    renamed = {each.renamed_from for each in standings.benchmarks.values()}
    return removed_since(project, standings.last_commit, renamed) if standings.last_commit else {}


def _blank(lab: Lab, head: Revision, standings: Standings, rounds: Sequence[Round]) -> NightResult:
    """What the night's result holds apart from its comparisons."""
    project, results = lab.project, [each.result for each in rounds if each.result]
    trailers = (one for each in rounds for e in each.excuses.values() for one in e.fresh.trailers)
    own = dict.fromkeys(notice for each in results for notice in each.notices)
    caveats = [
        *changes_to_benchmarks(lab, head, standings, rounds),
        *(caveat for each in results for caveat in each.caveats),
    ]
    return NightResult(
        baseline=head.side.model_copy(update={"commit": rounds[0].baseline, "label": "anchor"}),
        candidate=head.side,
        benchmarks=(),
        policy=project.policy,
        trailers=tuple(dict.fromkeys(trailers)),
        machine=describe_machine(),
        notices=(*circumstances(lab, head, standings, rounds), *own),
        interrupted=any(result.interrupted for result in results),
        config=project.config_path,
        perfwatch_version=version("perfwatch"),
    ).with_caveats(caveats)


def _record(
    result: NightResult,
    rounds: Sequence[Round],
    standings: Mapping[str, Standing],
    definitions: Mapping[str, str],
) -> records.Night:
    comparisons: dict[str, list[records.StoredComparison]] = {name: [] for name in standings}
    head = result.candidate.commit or ""
    accepted = {name: standing.accepted for name, standing in standings.items()}
    for each in rounds:
        for benchmark in each.result.benchmarks if each.result else ():
            comparisons[benchmark.name].append(keep_comparison(each.baseline, benchmark))
            if each.is_anchor and benchmark.verdict is not Verdict.FAILED:
                accepted[benchmark.name] = each.excuses[benchmark.name].measured(benchmark, head)
    failing = {each.name for each in result.offending}.union(result.uncleared)
    if result.errors:
        # Probably worse but unproven must not become the next night's baseline either.
        failing |= {
            each.name for each in result.benchmarks if each.gate_verdict is Verdict.INCONCLUSIVE
        }
    return records.Night(
        date=records.now(),
        perfwatch_version=result.perfwatch_version,
        commit=head,
        machine=records.StoredMachine(**(result.machine.model_dump() if result.machine else {})),
        config=result.config,
        seed=result.policy.seed,
        benchmarks=tuple(
            records.StoredBenchmark(
                name=name,
                definition=definitions[name],
                renamed_from=standing.renamed_from,
                failing=name in failing,
                anchor=standing.anchor,
                previous=None if standing.forgiven else standing.previous,
                comparisons=tuple(comparisons[name]),
                accepted=accepted[name],
            )
            for name, standing in standings.items()
        ),
    )


def _new_anchors(night: records.Night, standings: Mapping[str, Standing]) -> list[records.Anchor]:
    """A commit at which a benchmark does not run cannot be its first anchor."""
    names: dict[str, list[str]] = {}
    for benchmark in night.benchmarks:
        standing = standings[benchmark.name]
        if standing.unrecorded and (benchmark.measured or not standing.is_new):
            names.setdefault(standing.anchor, []).append(benchmark.name)
    return [_anchor(commit, members) for commit, members in names.items()]


def _anchor(commit: str, names: Sequence[str], reason: str | None = None) -> records.Anchor:
    return records.Anchor(
        date=records.now(),
        perfwatch_version=version("perfwatch"),
        commit=commit,
        benchmarks=tuple(names),
        reason=reason,
    )
