"""The first line of every report. It counts cases, and holds no text of the user's."""

from collections import Counter
from collections.abc import Iterator

from perfwatch.model.caveat import CaveatKind
from perfwatch.model.result import UNSETTLED, Direction, ExitStatus, Result, Verdict
from perfwatch.report.doubts import Doubt, caveats_of, doubt_about, has_doubled_under_floor
from perfwatch.report.gain import gain_remarks
from perfwatch.units import plural

_OUTCOMES = {
    ExitStatus.PASSED: "passed",
    ExitStatus.FAILED: "failed",
    ExitStatus.COULD_NOT_CHECK: "could not check",
    ExitStatus.INTERRUPTED: "was interrupted",
}
# With one of these a slowdown could have gone unseen, so the line does not say "passed".
_GAPS = {
    CaveatKind.DEPENDENCIES_NOT_MEASURED: "a dependency change was not measured",
    CaveatKind.GUARD_OFF: "it was not checked that each side ran its own code",
    CaveatKind.CHANGE_ON_BOTH_SIDES: "both sides ran the same version of some changed files",
    CaveatKind.WORK_IN_DOUBT: "a benchmark may not have done its work",
    CaveatKind.RUNNER_TIMED: "timing a whole test runner hides most slowdowns",
    CaveatKind.FIXED_TIME: "a run that lasts a fixed time hides any slowdown",
    CaveatKind.BENCHMARKS_NOT_RUN: "a file may have benchmarks that were not run",
    CaveatKind.BENCHMARKS_NOT_BUILT: "some benchmarks of the changed code were not built",
    CaveatKind.SEARCH_UNFINISHED: "the search for slow inputs or leaks was not finished",
    CaveatKind.ONLY_UNMATCHED: "an --only pattern selected nothing",
    CaveatKind.GATE_CHANGED: "this change edits perfwatch's settings",
    CaveatKind.TOO_FEW_RUNS: "the files hold too few runs for a proof",
}
_WAYS: tuple[Direction, ...] = ("slower", "faster")
_LONGER = {Verdict.BROKEN: "already broken", Verdict.SKIPPED: "skipped on both sides"}
_PHRASES = _GAPS | {
    CaveatKind.DOUBLED_UNDER_FLOOR: "a case takes at least twice as long",
    CaveatKind.LARGE_SPEED_UP: "a tenfold gain needs a second look",
    CaveatKind.MEASURED_APART: "the sides were not measured together",
}


def headline(result: Result) -> str:
    """Such as `perfwatch failed: 1 regressed, 2 unchanged (3 cases)`."""
    name = "perfwatch"
    if result.shard:
        name += f" shard {result.shard.index}/{result.shard.count}"
    if result.passed and not result.benchmarks:
        return f"{name}: no case fell to this shard"
    doubts = [
        doubt_about(case, benchmark.min_pairs)
        for benchmark in result.benchmarks
        for case in benchmark.cases
        if case.verdict in UNSETTLED
    ]
    accepted = bool(result.accepted if result.offends else result.trailers_accept_some)
    doubled = any(map(has_doubled_under_floor, result.each_case()))
    if not result.passed or (is_complete(result) and not doubled):
        why = ", since what it found was accepted" * (accepted and result.passed)
        opening = f"{name} {_OUTCOMES[result.exit_status]}{why}:"
    elif accepted:
        opening = f"{name}: what it found was accepted;"
    elif _missed_all(result):
        is_in_doubt = result.coverage and result.coverage.count("unseen")
        opening = (
            f"{name}: none of the changed code {'is known to be' if is_in_doubt else 'was'} timed;"
        )
    else:
        found = "proven" if any(each.looks_worse for each in doubts) else "found"
        opening = f"{name}: no regression {found}{' above the floor' * doubled};"
    return f"{opening} {'; '.join([_counts(result, doubts), *first_line_remarks(result)])}"


def is_complete(result: Result) -> bool:
    """Whether all that should be compared was. A new case has nothing to be compared with."""
    missing = result.verdicts() & {*UNSETTLED, Verdict.FAILED, Verdict.REMOVED}
    has_gap = any(case.leaves_gap for case in result.each_case())
    return not (missing or has_gap or _missed_all(result) or any(map(result.has_caveat, _GAPS)))


def _missed_all(result: Result) -> bool:
    """One shard cannot tell what the others timed."""
    return bool(result.coverage and result.coverage.missed_all and not result.shard)


def _counts(result: Result, doubts: list[Doubt]) -> str:
    tally = result.tally
    every = list(result.each_case())
    cases = Counter(case.verdict for case in every if not (case.is_same_code or case.under_floor))
    hidden = Counter(case.under_floor for case in every)
    # Cases can regress together while none does alone, and a suite can fail before it has any.
    wholes = Counter(
        each.verdict
        for each in result.benchmarks
        if all(case.verdict is not each.verdict for case in each.cases)
    )
    parts: list[str] = []
    for verdict in Verdict:
        if verdict is Verdict.UNCHANGED:
            parts += (f"{hidden[way]:,} {way} under the floor" for way in _WAYS if hidden[way])
        if wholes[verdict]:
            parts.append(f"{plural(wholes[verdict], 'whole benchmark')} {verdict}")
        if verdict is Verdict.INCONCLUSIVE and doubts:
            flaky = [f"{cases[Verdict.FLAKY]:,} flaky"] if cases[Verdict.FLAKY] else []
            details = ", ".join([*flaky, *_how_bad(doubts)])
            details = details and f" ({details})"
            parts.append(f"{len(doubts):,} of {plural(tally.cases, 'case')} unsettled{details}")
        elif cases[verdict] and verdict not in UNSETTLED:
            parts.append(f"{cases[verdict]:,} {_LONGER.get(verdict, verdict)}")
    if tally.same_code:
        parts.append(f"{tally.same_code:,} with the same code and so not timed")
    total = f" ({tally.cases:,} cases)" if tally.cases > 1 and not doubts else ""
    return (", ".join(parts) or "nothing was measured") + total


def _how_bad(doubts: list[Doubt]) -> Iterator[str]:
    if seen := [each.estimate for each in doubts if each.looks_worse and each.estimate]:
        yield f"{'the worst looks' if len(doubts) > 1 else 'it looks'} like {max(seen).percent}"
    limits = [each.limit for each in doubts if each.limit]
    if unknown := sum(not each.is_bounded for each in doubts):
        yield f"{unknown:,} with " * (unknown < len(doubts)) + "too few runs to tell"
    # The limit of some cases would read as that of all.
    elif len(limits) == len(doubts):
        limit = max(limits)
        yield f"{'up' if limit.better == 'lower' else 'down'} to {limit.percent}"


def first_line_remarks(result: Result) -> list[str]:
    kinds = {each.kind for each in caveats_of(result)}
    said = [phrase for kind, phrase in _PHRASES.items() if kind in kinds]
    said += ["some changed code was not timed"] * result.fails_as_unmeasured
    said += gain_remarks(result)
    return ["nothing was compared"] * result.compared_nothing + said
