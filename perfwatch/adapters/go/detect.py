"""Finding the suites of Go modules."""

import re
import shlex
from collections.abc import Iterator

from perfwatch.adapters.go.constraints import own_tags, remedy
from perfwatch.measure.suite.survey import Proposal, Survey
from perfwatch.units import some_of

_GO_BENCHMARK = re.compile(r"^func Benchmark\w*\(\s*\w*\s*\*testing\.B\s*\)", re.MULTILINE)


def find_suites(survey: Survey) -> Iterator[Proposal]:
    modules = {path.parent for path in survey.named("go.mod")}
    files = list(survey.holding("*_test.go", _GO_BENCHMARK))
    owners = (next((each for each in path.parents if each in modules), None) for path in files)
    if tagged := {str(path): tags for path in files if (tags := own_tags(survey.text(path)))}:
        needed = sorted(set().union(*tagged.values()))
        survey.passed_over.append(
            f"Left out the benchmarks in {some_of(list(tagged))}, which need a build tag. "
            + remedy(needed)
        )
    for module in sorted(set(filter(None, owners))):
        settings = {"go": shlex.quote(f"./{module / '...'}")}
        description = f"Go benchmarks of {module / 'go.mod'}"
        yield Proposal(module.name or "go", description, settings)
