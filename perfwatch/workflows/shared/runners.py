"""Noticing a runner of tests or benchmarks that is timed as if it were the program."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from perfwatch.adapters import languages
from perfwatch.errors import InputError
from perfwatch.files import MEGABYTE, read_bytes
from perfwatch.measure.plan import Plan
from perfwatch.measure.suite.adapter import Adapter
from perfwatch.measure.suite.language import Language
from perfwatch.model.caveat import Caveat, CaveatKind

_TEXT = (
    "{name} times all of `{runner}`. Most of that is the runner's own time, so even a function "
    "that takes twice as long can pass. {remedy} Then `perfwatch init` finds it."
)
_FIXED_TIME = (
    "{name} times all of {script}, whose harness runs for a fixed time however slow the code is. "
    "Run `perfwatch init`, which sets up the timing of each of its benchmarks."
)


def timed_runners(plans: Sequence[Plan], folder: Path) -> Iterator[Caveat]:
    """`folder` is where the commands would run in the checkout."""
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
            for script in _harness_scripts(language, text, folder):
                said = _FIXED_TIME.format(name=plan.name, script=script)
                yield Caveat(CaveatKind.FIXED_TIME, said)


def _harness_scripts(language: Language, command: str, folder: Path) -> Iterator[str]:
    words = re.findall(r"[\w./-]+", command) if language.harnesses else ()
    for word in (each for each in dict.fromkeys(words) if os.path.isfile(folder / each)):
        with suppress(InputError):
            # It may as well be a compiled program.
            if re.search(language.harnesses.encode(), read_bytes(folder / word, MEGABYTE)):
                yield word
