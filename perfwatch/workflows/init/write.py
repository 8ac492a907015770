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
from perfwatch.forges.recipes import gitlab_jobs, pull_request_workflow
from perfwatch.measure.suite.survey import Proposal, Survey
from perfwatch.workflows.init.addresses import host_of, own_address
from perfwatch.workflows.init.setups import at_the_root, setups_for

_WORKFLOW_NAMES = tuple(f".github/workflows/{name}" for name in CONFIG_NAMES)
_PIPELINE, _GITLAB_JOBS = ".gitlab-ci.yml", ".gitlab/perfwatch.gitlab-ci.yml"
_OPENING = """\
# `perfwatch check` compares the working tree with the default branch.
threshold: 5%  # a larger slowdown fails the check
budget: 10m  # the most time to spend measuring
explain: 2m  # after a slowdown, the most time to spend finding the lines that caused it
select: changed  # benchmarks that run no changed code pass without being timed
# from_candidate: [bench/]  # gives both sides the candidate's copy of the benchmarks
"""
_NO_SUITE = """\
Found no benchmarks and no Python tests in {root}, so nothing was written. {first}To time a \
program that does a fixed amount of work, save this as perfwatch.yml. Then run `init` again.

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
    # What the user must still do for the workflow to run, as sentences.
    left_to_do: Sequence[str]


def init(start: Path) -> Setup:
    """Both files go to the root of the repository that holds `start`."""
    repository = Repository.containing(start.resolve())
    root, survey, suites = repository.root, Survey(repository), list[Proposal]()
    config = _existing(root, CONFIG_NAMES)
    if config is None:
        suites = _find_suites(survey)
        if not suites:
            first = [each.first_benchmark for each in at_the_root(survey)]
            said = _NO_SUITE.format(root=root, first="".join(f"{e} " for e in first if e))
            raise ConfigError("\n".join([*survey.passed_over, said]))
        config = _write(root / CONFIG_NAMES[0], "".join(_config(suites)))
    return Setup(suites, survey.passed_over, config, *_workflow(root, survey, config.path))


def _workflow(root: Path, survey: Survey, config: Path) -> tuple[Placed, list[str]]:
    host, pipeline = host_of(root), _existing(root, [_PIPELINE])
    on_gitlab = "gitlab" in host or bool(pipeline and "github" not in host)
    if pipeline and on_gitlab and "perfwatch" in survey.text(_PIPELINE):
        return pipeline, []
    if kept := _existing(root, [_GITLAB_JOBS] if on_gitlab else _WORKFLOW_NAMES):
        return kept, []
    setups, own = setups_for(survey, survey.text(config.name)), own_address()
    if on_gitlab:
        name = _GITLAB_JOBS if pipeline else _PIPELINE
        text = gitlab_jobs(setups, own, alone=not pipeline)
    else:
        name, text = _WORKFLOW_NAMES[0], pull_request_workflow(setups, own)
    left = {
        f"Replace OWNER in {name} with the account that holds perfwatch.": "OWNER/" in text,
        f"Add the steps that install what your benchmarks need to {name}.": not setups,
        f"Add {name} to `include` in {_PIPELINE}.": name == _GITLAB_JOBS,
        "For a note on merge requests, add the token that its comments describe.": on_gitlab,
    }
    return _write(root / name, text), [sentence for sentence, is_due in left.items() if is_due]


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
