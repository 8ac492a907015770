"""Writing the config and the workflow, where there are none yet."""

import itertools
import os
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from perfwatch.adapters import ADAPTERS
from perfwatch.checkout.repository import Repository
from perfwatch.config.load import CONFIG_NAMES
from perfwatch.errors import ConfigError
from perfwatch.files import write_text
from perfwatch.forges.recipes import pull_request_workflow
from perfwatch.measure.suite.survey import Proposal, Survey

_WORKFLOW_NAMES = tuple(f".github/workflows/{name}" for name in CONFIG_NAMES)
_OPENING = """\
# `perfwatch check` compares the working tree with the default branch.
threshold: 5%  # a larger slowdown fails the check
budget: 10m  # the most time to spend measuring
explain: 2m  # after a slowdown, the most time to spend finding the lines that caused it
select: changed  # benchmarks that run no changed code pass without being timed
# from_candidate: [bench/]  # gives both sides the candidate's copy of the benchmarks
"""
_NO_SUITE = """\
Found no pytest tests, no asv, Go, Google Benchmark, Rust or vitest suite and no bench_* \
function in {root}, so nothing was written. To time a command, save this as perfwatch.yml and run \
`perfwatch init` again:

benchmarks:
  main:
    command: YOUR COMMAND"""


@dataclass(frozen=True)
class Placed:
    path: Path
    # False if it was there already.
    written: bool


@dataclass(frozen=True)
class Setup:
    suites: Sequence[Proposal]
    passed_over: Sequence[str]
    config: Placed
    workflow: Placed


def init(start: Path) -> Setup:
    """Both files go to the root of the repository that holds `start`."""
    repository = Repository.containing(start.resolve())
    root, suites, passed_over = repository.root, list[Proposal](), list[str]()
    config = _existing(root, CONFIG_NAMES)
    if config is None:
        survey = Survey(repository)
        suites = _find_suites(survey)
        passed_over = survey.passed_over
        if not suites:
            raise ConfigError("\n".join([*passed_over, _NO_SUITE.format(root=root)]))
        config = _write(root / CONFIG_NAMES[0], "".join(_config(suites)))
    workflow = _existing(root, _WORKFLOW_NAMES)
    workflow = workflow or _write(root / _WORKFLOW_NAMES[0], pull_request_workflow())
    return Setup(suites, passed_over, config, workflow)


def _find_suites(survey: Survey) -> list[Proposal]:
    """Benchmarks were written to be timed, so plain tests are taken only where there are none."""
    found = [suite for load in ADAPTERS.values() for suite in load().detect(survey)]
    benchmarks = [suite for suite in found if not suite.if_left_out]
    survey.passed_over += [suite.if_left_out for suite in found if suite.if_left_out and benchmarks]
    return benchmarks or found


def _existing(root: Path, names: Sequence[str]) -> Placed | None:
    paths = (root / name for name in names)
    return next((Placed(path, written=False) for path in paths if os.path.lexists(path)), None)


def _write(path: Path, text: str) -> Placed:
    write_text(path, text)
    return Placed(path, written=True)


def _config(suites: Sequence[Proposal]) -> Iterator[str]:
    steps = dict.fromkeys(step for each in suites for step in each.build)
    env = {name: value for each in suites for name, value in each.env.items()}
    yield _OPENING
    if any(each.can_grow for each in suites):
        yield "grow: 1m  # the most time to spend trying larger inputs on changed code\n"
    if steps:
        yield "\n# Runs once for each side, in a tree that lacks what git ignores.\n"
        yield _yaml({"build": " && ".join(steps)})
    if env:
        yield "\n# {root} is a side's own tree, so that each side runs its own code.\n"
        yield _yaml({"env": env})
    yield "\nbenchmarks:\n"
    taken: set[str] = set()
    for suite in suites:
        calls = ", in short calls that perfwatch repeats" if "command" in suite.settings else ""
        yield f"  # Runs {suite.description}{calls}.\n"
        if "floor" in suite.settings:
            yield "  # A test that gets slower by less than the floor passes.\n"
        if "retained" in suite.settings.get("metrics", ()):
            yield "  # `retained` catches memory that each further call keeps.\n"
        yield textwrap.indent(_yaml({_unused(suite.name, taken): dict(suite.settings)}), "  ")


def _unused(name: str, taken: set[str]) -> str:
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    name = next(each for each in itertools.chain([name], numbered) if each not in taken)
    taken.add(name)
    return name


def _yaml(tree: Mapping[str, object]) -> str:
    return yaml.safe_dump(dict(tree), sort_keys=False, allow_unicode=True, width=10_000)
