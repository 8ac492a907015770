"""Noticing a runner of tests or benchmarks that is timed as if it were the program."""

import re
from collections.abc import Iterator, Sequence

from perfwatch.adapters import languages
from perfwatch.measure.plan import Plan
from perfwatch.measure.suite.adapter import Adapter
from perfwatch.model.caveat import Caveat, CaveatKind

_TEXT = (
    "{name} times all of `{runner}`. Most of that is the runner's own time, so even a function "
    "that takes twice as long can pass. {remedy} Then `perfwatch init` finds it."
)


def timed_runners(plans: Sequence[Plan]) -> Iterator[Caveat]:
    for plan in plans:
        if isinstance(plan.benchmark, Adapter) or plan.benchmark.format:
            continue
        commands = (each.command for each in plan.tasks.values())
        text = "\n".join(each if isinstance(each, str) else " ".join(each) for each in commands)
        for language in languages():
            if language.runners and (runner := re.search(language.runners, text)):
                remedy = language.first_benchmark
                said = _TEXT.format(name=plan.name, runner=runner[0].strip(), remedy=remedy)
                yield Caveat(CaveatKind.RUNNER_TIMED, said)
