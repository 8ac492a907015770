"""The key `pytest`."""

import re
from collections.abc import Sequence
from typing import Annotated

from pydantic import PlainValidator

from perfwatch.adapters.python.adapter import PythonAdapter
from perfwatch.adapters.python.pytest.suite import PytestSuite
from perfwatch.config.values import words_of
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.suite.source import SuiteSource


def _arguments(setting: object) -> tuple[str, ...]:
    try:
        words = words_of(setting)
    except ValueError as error:
        raise ValueError("must be pytest's arguments, such as tests, with closed quotes") from error
    if re.fullmatch(r"pytest|py\.test|python[\d.]*", words[0]):
        raise ValueError(f"takes only pytest's arguments, such as tests. Remove `{words[0]}`")
    return words


class PytestAdapter(PythonAdapter):
    key = "pytest"

    pytest: Annotated[tuple[str, ...], PlainValidator(_arguments)]

    def open(self, plan: Plan, runner: Runner, changed: Sequence[str]) -> SuiteSource:
        return SuiteSource(plan, PytestSuite(plan, runner, changed, self.pytest))
