"""Checks whose budget is worth a few pairs a case, with the cases laid out in each possible way."""

from perfwatch.model.result import Verdict
from tests.support.replay import World

LAYOUTS = ("own processes", "one import", "one process", "own benchmarks")
# In pairs of one case.
_IMPORT = 5


def short_check(seed, layout, cases, pairs, factors, spread=0.05):
    """`factors` are the last case's and the others'."""
    world = World(seed)
    samplers = [world.normal(factors[1], spread)] * (cases - 1) + [world.normal(factors[0], spread)]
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


def is_red(outcome):
    return bool(outcome.errors) or any(b.verdict is Verdict.REGRESSED for b in outcome.benchmarks)


def names_last_case(outcome):
    case = outcome.benchmarks[-1].cases[-1]
    named = any(f"{case.name} is probably worse" in error for error in outcome.errors)
    return named or case.verdict is Verdict.REGRESSED
