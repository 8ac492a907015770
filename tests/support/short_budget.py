"""Checks whose budget is worth a few pairs a case, with the cases laid out in each possible way."""

from collections import Counter
from itertools import product
from typing import NamedTuple

from perfwatch.model.result import Result, Side
from tests.support.replay import World

# The second has a job for each case, all in one group, as a Python suite does.
LAYOUTS = ("one process", "one import", "own processes", "own benchmarks")
NOISES = ("shared-core", "alternate", "two-humped")
BUDGETS = (2, 4, 8, 16, 30)
# In pairs of one case.
_IMPORT = 5


class Cell(NamedTuple):
    layout: str
    # One of `NOISES`, or the deviation of normal noise.
    noise: str | float
    cases: int
    pairs: float


def short_check(seed, cell, last=1, others=1):
    """The last case and the others are slower by these factors. A pair of one case takes 1 s."""
    world, (layout, noise, cases, pairs) = World(seed), cell

    def sampler(factor):
        if noise == "two-humped":
            return world.two_humped(factor)
        return world.recorded(noise, factor) if noise in NOISES else world.normal(factor, noise)

    samplers = [sampler(others)] * (cases - 1) + [sampler(last)]
    source, round_cost = {"cost": 1}, cases
    if layout == "own processes":
        subjects = [world.subject(samplers, source=source)]
    elif layout == "own benchmarks":
        subjects = [
            world.subject([each], f"b{n}", source=source) for n, each in enumerate(samplers)
        ]
    elif layout == "one import":
        subjects, round_cost = [world.suite(samplers, start=_IMPORT, **source)], cases + _IMPORT
    else:
        source = {"cost": cases, "cases_per_job": cases}
        subjects = [world.subject([lambda draw: [each(draw) for each in samplers]], source=source)]
    # Half a pair more, so that rounding does not take the last one away.
    return world.check(subjects, budget=pairs * round_cost + 0.5)


def exit_status(outcome):
    result = Result(
        baseline=Side(), candidate=Side(), benchmarks=outcome.benchmarks, errors=outcome.errors
    )
    return result.exit_status


def is_regressed(outcome):
    """Also where the exit status is 2, because another benchmark's budget was too short."""
    return any(each.verdict == "regressed" for each in outcome.benchmarks)


def grid(trials, layouts=LAYOUTS[:2]):
    """For each cell, the exit statuses of unchanged code and those with one case doubled.

    `trials` gives the number of checks for each number of cases. No two checks share a seed.
    """
    for place, cell in enumerate(product(layouts, NOISES, trials, BUDGETS)):
        cell, first = Cell(*cell), place * max(trials.values())
        seeds = range(first, first + trials[cell.cases])
        unchanged, doubled = (
            Counter(exit_status(short_check(2 * seed + factor, cell, factor)) for seed in seeds)
            for factor in (1, 2)
        )
        yield cell, unchanged, doubled
