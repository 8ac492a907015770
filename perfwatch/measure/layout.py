"""What a report should say about where the compiler placed the code."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from perfwatch.measure.native.programs import built_programs, is_aligned
from perfwatch.measure.own_code import named_files
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.site import Site
from perfwatch.measure.reach.trees import differs
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.result import BenchmarkResult, SideName, Verdict
from perfwatch.units import is_timing

_NOT_ALIGNED = (
    "perfwatch could not align the functions of {program}, so its slowdown may come from code "
    "that only moved in memory. Alignment needs Go 1.25 or later; in C and C++, a compiler that is "
    "found through PATH, CC or CXX, and no -Os."
)


def layout_caveats(
    plans: Sequence[Plan], sites: Mapping[SideName, Site], results: Sequence[BenchmarkResult]
) -> list[Caveat]:
    """Only where it bears on the verdict: a program that changed, got slower and is not aligned."""
    slower = {each.name for each in results if _took_longer(each)}
    programs = _unaligned([plan for plan in plans if plan.name in slower], sites)
    return [
        Caveat(CaveatKind.LAYOUT, _NOT_ALIGNED.format(program=each)) for each in islice(programs, 1)
    ]


def _unaligned(plans: Sequence[Plan], sites: Mapping[SideName, Site]) -> Iterator[Path]:
    old, site = sites["baseline"].root, sites["candidate"]
    built = list(built_programs(site.root)) if plans else []
    for plan in plans:
        for choices in _run(plan, site, built):
            paths = (each.relative_to(site.root) for each in choices)
            changed = (each for each in paths if differs(old, site.root, str(each)))
            found = {is_aligned(site.root / each): each for each in changed}
            if False in found and True not in found:
                yield found[False]


def _took_longer(result: BenchmarkResult) -> bool:
    """Where only the cases together regressed, none has that verdict itself."""
    cases = [case for case in result.cases if case.verdict is Verdict.REGRESSED] or result.cases
    timed = any(is_timing(case.unit) for case in cases)
    return timed and result.verdict is Verdict.REGRESSED


def _run(plan: Plan, site: Site, built: Sequence[Path]) -> list[Sequence[Path]]:
    """For each program that the benchmark runs, the files that it may be."""
    commands = named_files.commands(plan, site)
    named = {path for command in commands for path in named_files.paths(command)}
    return [[path] for path in built if path in named] or [built]
