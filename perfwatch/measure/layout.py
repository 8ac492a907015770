"""What a report should say about where the compiler placed the code."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from perfwatch.config.schema import Config
from perfwatch.measure.native.programs import built_programs, is_aligned
from perfwatch.measure.own_code import named_files
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.site import Site
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.result import BenchmarkResult, SideName, Verdict
from perfwatch.units import is_timing

_MOST_JOBS = 20
_HINT = (
    "In compiled code, an edit can slow down a loop that it did not touch, just by moving it in "
    "memory. To rule that out, add `align: true` to the config and check again."
)
_NO_EFFECT = (
    "`align: true` had no effect on {program}, so a change there may come from code that only "
    "moved in memory. Alignment needs Go 1.25 or later; in C and C++, a compiler that is found "
    "through PATH, CC or CXX, and no -Os."
)
_NO_SYMBOLS = (
    "{program} has no symbols, so perfwatch cannot tell whether `align: true` had an effect. "
    "Do not strip it in `build`."
)
_NO_PROGRAM = (
    "`align: true` had no effect that perfwatch could see, since `build` left no Linux program "
    "or library in the tree. Compile the benchmarks in `build`, or remove `align`."
)


def layout_caveats(
    config: Config,
    plans: Sequence[Plan],
    sites: Mapping[SideName, Site],
    results: Sequence[BenchmarkResult],
) -> list[Caveat]:
    texts = _without_effect(plans, sites) if config.align else _hint(plans, sites, results)
    return [Caveat(CaveatKind.LAYOUT, text) for text in islice(texts, 1)]


def _without_effect(plans: Sequence[Plan], sites: Mapping[SideName, Site]) -> Iterator[str]:
    for side in ("candidate", "baseline"):
        site = sites[side]
        built = list(built_programs(site.root))
        if not built and side == "candidate":
            yield _NO_PROGRAM
        for choices in dict.fromkeys(each for plan in plans for each in _run(plan, site, built)):
            found = {is_aligned(program): program for program in reversed(choices)}
            if True not in found:
                text, answer = (_NO_EFFECT, False) if False in found else (_NO_SYMBOLS, None)
                yield text.format(program=found[answer].relative_to(site.root))


def _hint(
    plans: Sequence[Plan], sites: Mapping[SideName, Site], results: Sequence[BenchmarkResult]
) -> Iterator[str]:
    slower = {each.name for each in results if _took_longer(each)}
    site = sites["candidate"]
    built = list(built_programs(site.root)) if slower else []
    for plan in (each for each in plans if each.name in slower):
        # `go test` leaves no program behind.
        if plan.benchmark.format == "go" or any(
            not any(map(is_aligned, choices)) for choices in _run(plan, site, built)
        ):
            yield _HINT


def _took_longer(result: BenchmarkResult) -> bool:
    """Where only the cases together regressed, none has that verdict itself."""
    cases = [case for case in result.cases if case.verdict is Verdict.REGRESSED] or result.cases
    timed = any(is_timing(case.unit) for case in cases)
    return timed and result.verdict is Verdict.REGRESSED


def _run(plan: Plan, site: Site, built: Sequence[Path]) -> list[tuple[Path, ...]]:
    """For each program that the benchmark runs, the files that it may be."""
    commands = (
        site.command(task.command, task.env, task.params, site.root)
        for task in islice(plan.tasks.values(), _MOST_JOBS)
    )
    named = {path for command in commands for path in named_files.paths(command)}
    return [(path,) for path in built if path in named] or ([tuple(built)] if built else [])
