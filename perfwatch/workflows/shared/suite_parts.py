"""Splitting a check's suites over its shards, and joining the parts again.

Shards cannot talk to each other. Each lists a suite's cases, takes its own by a fixed rule, and
stores a digest of the whole list, against which the merge holds what all of them took.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from perfwatch.measure.plan import Plan
from perfwatch.measure.selection import ShardPart
from perfwatch.measure.suite.adapter import Adapter
from perfwatch.measure.suite.idle import failed_if_idle
from perfwatch.model.added_cases import AddedClock, clock_of
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.result import (
    BenchmarkResult,
    CaseResult,
    Result,
    Shard,
    SuitePart,
    Verdict,
    worst,
)
from perfwatch.units import some_of

_RUN_AGAIN = "Run all the shards again, on machines that are set up alike."


def plans_of_shard(plans: Sequence[Plan], shard: Shard) -> tuple[Plan, ...]:
    """A part of each suite that can be split, and every Nth of the other benchmarks."""
    whole = [plan.name for plan in plans if not plan.benchmark.is_suite or _why_whole(plan)]
    own = whole[shard.index - 1 :: shard.count]
    # The seats turn, or one shard would get the odd case of every suite.
    return tuple(
        plan
        if plan.name in own
        else replace(
            plan, shard_part=ShardPart((shard.index - 1 - turn) % shard.count, shard.count)
        )
        for turn, plan in enumerate(plans)
        if plan.name in own or plan.name not in whole
    )


def _why_whole(plan: Plan) -> str | None:
    benchmark = plan.benchmark
    if benchmark.judge == "together":
        return "`judge: together` needs all its cases in one place"
    return benchmark.why_unsplittable if isinstance(benchmark, Adapter) else None


def with_parts(result: Result, plans: Sequence[Plan]) -> Result:
    """A shard's result, saying which cases it took. It leaves out a suite of which it got none."""
    if result.shard is None:
        return result
    dealt = {plan.name: plan.shard_part for plan in plans if plan.shard_part}
    parts = tuple(
        SuitePart(
            benchmark=name,
            digest=_digest(part.listed),
            held=tuple(sorted(part.held)),
        )
        for name, part in dealt.items()
    )
    empty = {name for name, part in dealt.items() if part.listed and not part.held}
    update = {
        "shard": result.shard.model_copy(update={"parts": parts}),
        "benchmarks": tuple(each for each in result.benchmarks if each.name not in empty),
    }
    return result.model_copy(update=update).with_caveats(
        Caveat(CaveatKind.NOTE, f"One shard measured all of {plan.name}, because {why}.")
        for plan in plans
        if result.shard.count > 1 and plan.benchmark.is_suite and (why := _why_whole(plan))
    )


def joined_benchmarks(shards: Sequence[Result]) -> tuple[BenchmarkResult, ...]:
    parts: dict[str, list[BenchmarkResult]] = {}
    for result in shards:
        for benchmark in result.benchmarks:
            parts.setdefault(benchmark.name, []).append(benchmark)
    split = {part.benchmark for each in shards if each.shard for part in each.shard.parts}
    return tuple(
        failed_if_idle(_joined(each)) if name in split else _joined(each)
        for name, each in parts.items()
    )


def _joined(parts: Sequence[BenchmarkResult]) -> BenchmarkResult:
    if len(parts) == 1:
        return parts[0]
    verdict = worst(part.verdict for part in parts)
    deciding = min(
        (part for part in parts if part.verdict is verdict),
        key=lambda part: (
            part.is_accepted,
            1 if part.joined_pvalue is None else part.joined_pvalue,
        ),
    )
    notes = [note for part in parts for note in part.notes]
    # One shard's mean is not the suite's, but it may be all that explains the verdict.
    change = deciding.change if verdict in (Verdict.REGRESSED, Verdict.IMPROVED) else None
    if change:
        notes.append(f"the mean change is that of the {len(deciding.cases)} cases of one shard")
    every = [case for part in parts for case in part.cases]
    # Each shard that meets one of these times it, out of its own share of alpha.
    shared = sorted(
        filter(_is_shared, every),
        key=lambda case: (-list(Verdict).index(case.verdict), not case.accepted),
    )
    cases = dict.fromkeys(case for case in every if not _is_shared(case))
    cases |= dict.fromkeys({case.name: case for case in shared}.values())
    return deciding.with_verdict_of(parts).model_copy(
        update={
            "cases": tuple(sorted(cases, key=lambda case: case.name)),
            "change": change,
            "seconds": sum(part.seconds for part in parts),
            "failures": tuple(dict.fromkeys(each for part in parts for each in part.failures)),
            "notes": tuple(dict.fromkeys(notes)),
            **{
                name: tuple(each for part in parts for each in getattr(part, name))
                for name in ("causes", "hotspots", "explanations")
            },
        }
    )


def miscounts(shards: Sequence[Result]) -> Iterator[str]:
    """Why the shards do not hold every case exactly once. A failed suite says so itself."""
    every = [benchmark for result in shards for benchmark in result.benchmarks]
    failed = {each.name for each in every if each.verdict is Verdict.FAILED}
    parts: dict[str, list[SuitePart]] = {}
    for result in shards:
        for part in result.shard.parts if result.shard else ():
            if part.benchmark not in failed:
                parts.setdefault(part.benchmark, []).append(part)
    for name, split in parts.items():
        held = [case for part in split for case in part.held]
        reported = {key for each in every if each.name == name for key in _answered_for(each)}
        if len(split) < len(shards) or len({part.digest for part in split}) > 1:
            yield f"The shards found different cases in {name}, so some may be missed. {_RUN_AGAIN}"
        elif _digest(held) != split[0].digest:
            yield f"The shards together do not hold each case of {name} once. {_RUN_AGAIN}"
        elif missing := sorted(set(held) - reported):
            yield f"No shard has a result for {some_of(missing, 1)}. {_RUN_AGAIN}"
    copies = Counter(
        key
        for each in every
        for key in {
            (case.name, case.metric, case.unit)
            for case in each.cases
            if case.candidate and not _is_shared(case)
        }
    )
    if twice := sorted({key[0] for key, count in copies.items() if count > 1}):
        yield f"More than one shard measured {some_of(twice, 1)}. {_RUN_AGAIN}"


def _is_shared(case: CaseResult) -> bool:
    return clock_of(case.name) is AddedClock.IMPORT or bool(case.grown)


def _answered_for(benchmark: BenchmarkResult) -> Iterator[str]:
    """What was dealt may turn out to hold several cases, as a Go benchmark does."""
    for case in benchmark.cases:
        levels = case.name.split("/")
        yield from ("/".join(levels[: depth + 1]) for depth in range(len(levels)))
        yield case.job or case.name


def _digest(names: Iterable[str]) -> str:
    return hashlib.sha256(json.dumps(sorted(names)).encode()).hexdigest()[:16]
