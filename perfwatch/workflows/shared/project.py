"""What to measure and how strictly: the repository, its config and the caller's overrides."""

import hashlib
import os
import re
import secrets
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from perfwatch.adapters import ADAPTERS
from perfwatch.checkout.repository import Repository
from perfwatch.config.load import (
    benchmark_names,
    command_config,
    find_config,
    load_config,
    parse_config,
)
from perfwatch.config.schema import Config
from perfwatch.config.thresholds import Thresholds
from perfwatch.config.values import parse_floor, time_or_false
from perfwatch.errors import ConfigError, InputError
from perfwatch.files import decode
from perfwatch.measure.plan import Plan, Select, may_name_cases, plan_benchmarks, with_its_case
from perfwatch.measure.selection import Selection, matches
from perfwatch.model.added_cases import clock_of, origin_of
from perfwatch.model.result import Policy, Shard, Verdict
from perfwatch.units import parse_duration, some_of
from perfwatch.workflows.shared.suite_parts import plans_of_shard

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Options:
    """The flags that every measuring command takes. None leaves the config's value."""

    config: StrPath | None = None
    command: Sequence[str] | None = None
    only: Sequence[str] = ()
    threshold: str | None = None
    alpha: float | None = None
    budget: str | None = None
    seed: int | None = None
    # The rest are for `check` alone.
    shard: str | None = None
    exclude: Sequence[str] = ()
    select: Select | None = None
    build: str | None = None
    explain: str | Literal[False] | None = None
    grow: str | Literal[False] | None = None
    floor: str | None = None
    require_gain: bool = False
    # The candidate is merged with the baseline first.
    merge: bool = False


@dataclass(frozen=True)
class Project:
    repository: Repository
    config: Config
    options: Options
    # From the repository's root. None if there is no config file in the repository.
    config_path: str | None
    # Where commands run, from the repository's root.
    folder: Path
    plans: tuple[Plan, ...]
    policy: Policy
    shard: Shard | None = None
    select: Select = "all"
    # The time for finding the causes of regressions. 0 is none.
    explain_s: float = 0
    # Likewise for growing inputs.
    grow_s: float = 0

    def for_check(self) -> "Project":
        """With `select` in force. Nights, bisections and calibrations time every case."""
        select = self.options.select or self.config.select
        plans = tuple(replace(plan, select=select) for plan in self.plans)
        return replace(self, select=select, plans=plans)

    def listed_at(self, commit: str) -> list[str] | None:
        """The benchmarks in that commit's copy of the config, or None if that is unknown."""
        if self.config_path is None:
            return None
        content = self.repository.git.read(commit, self.config_path)
        try:
            return benchmark_names(decode(content or b"", self.config_path), self.config_path)
        except (ConfigError, InputError):
            return None

    def against(self, commit: str) -> tuple[list[Plan], list[str]]:
        """The plans, knowing which benchmarks that baseline lacks; and those only it has."""
        listed = self.listed_at(commit)
        if listed is None:
            return list(self.plans), []
        plans = [
            replace(
                plan,
                may_be_new=plan.may_be_new or plan.name not in listed,
                added=self._added(plan, commit),
            )
            for plan in self.plans
        ]
        gone = (name for name in listed if name not in self.config.benchmarks)
        if self.shard and self.shard.index > 1:
            return plans, []
        return plans, list(filter(Selection(self.options.only, self.options.exclude).takes, gone))

    def _added(self, plan: Plan, commit: str) -> frozenset[str]:
        """The plan's requests that the commit's config is known to lack."""
        if not (plan.benchmark.requests and self.config_path):
            return frozenset()
        content = self.repository.git.read(commit, self.config_path) or b""
        try:
            old = parse_config(decode(content, commit), commit, ADAPTERS).benchmarks[plan.name]
        except (ConfigError, InputError, KeyError):
            return frozenset()
        names = plan.benchmark.named_requests(plan.name).keys()
        return frozenset(names - old.named_requests(plan.name).keys())

    def command_line(self, *arguments: str) -> str:
        """A command that repeats this one, from the repository's root."""
        options, words = self.options, ["perfwatch", *arguments]
        words += ["--merge"] * options.merge
        if options.config is not None:
            named = self.repository.root / self.config_path if self.config_path else None
            start = self.repository.root / self.folder
            words += ["--config", os.path.relpath(named, start) if named else str(options.config)]
        words += [word for pattern in options.only for word in ("--only", pattern)]
        if arguments[:1] == ("check",):
            words += [word for pattern in options.exclude for word in ("--exclude", pattern)]
            words += ["--select", self.select] if self.select != self.config.select else []
            words += ["--grow", str(options.grow).lower()] if options.grow is not None else []
            words += ["--floor", str(options.floor)] if options.floor is not None else []
            words += ["--build", options.build] if options.build else []
        for flag in ("threshold", "alpha", "budget"):
            if (value := getattr(options, flag)) is not None:
                words += [f"--{flag}", str(value)]
        words += ["--seed", str(self.policy.seed)]
        words += ["--require-gain"] if options.require_gain else []
        words += ["--", *options.command] if options.command else []
        move = f"cd {shlex.quote(str(self.folder))} && " if self.folder.parts else ""
        return move + shlex.join(words)


def open_project(
    start: StrPath, options: Options, merged: Callable[[str], bytes | None] = lambda path: None
) -> Project:
    """Commands run in the config's folder if `start` is in or below it, else at the root.

    `merged` reads a file of a test merge, whose config goes before the checkout's.
    """
    start = Path(start).resolve()
    repository = Repository.containing(start)
    root, config_path, folder = repository.root, None, start
    if options.command is not None:
        if options.config is not None:
            raise ConfigError("Give either --config or a command after `--`, not both.")
        config = command_config(options.command)
    else:
        config, path = _config(start, root, options.config, merged)
        config_path = path.relative_to(root).as_posix() if path.is_relative_to(root) else None
        folder = path.parent if config_path and start.is_relative_to(path.parent) else root
    if options.select not in (None, *get_args(Select)):
        raise ConfigError(f"select must be all or changed, not {options.select!r}.")
    if options.build is not None:
        if not options.build.strip():
            raise ConfigError("--build is empty. Give the command that builds one side.")
        config = config.model_copy(update={"build": options.build})
    plans = _with_floor(_plans(options, config), options)
    policy, shard = _policy(options, config, plans), _shard(options, config)
    if shard:
        plans = plans_of_shard(plans, shard)
    folder = folder.relative_to(root)
    project = Project(repository, config, options, config_path, folder, plans, policy, shard)
    explain_s, grow_s = (_seconds(key, options, config) for key in ("explain", "grow"))
    return replace(project, explain_s=explain_s, grow_s=grow_s)


def _config(
    start: Path, root: Path, named: StrPath | None, merged: Callable[[str], bytes | None]
) -> tuple[Config, Path]:
    def stored(path: Path) -> bytes | None:
        return merged(path.relative_to(root).as_posix()) if path.is_relative_to(root) else None

    def exists(path: Path) -> bool:
        return path.is_file() or stored(path) is not None

    path = find_config(start, root, exists) if named is None else Path(named)
    if (content := stored(path.resolve())) is None:
        return load_config(path, ADAPTERS), path.resolve()
    return parse_config(decode(content, str(path)), str(path), ADAPTERS), path.resolve()


def _seconds(key: str, options: Options, config: Config) -> float:
    try:
        given = getattr(options, key)
        return float(getattr(config, key)) if given is None else time_or_false(given)
    except ValueError as error:
        raise ConfigError(f"--{key} {error}.") from error


def _plans(options: Options, config: Config) -> tuple[Plan, ...]:
    """A pattern that can match nothing is a slip of the pen."""
    threshold = _threshold(options, config)
    choices = (
        f"The benchmarks are: {some_of(config.benchmarks, 20)}. "
        "A pattern for the cases of a suite starts with its name, as in BENCHMARK/*CASE."
    )

    def is_named(pattern: str, plan: Plan) -> bool:
        return matches([pattern], plan.name, *plan.tasks)

    only = list(map(with_its_case, options.only))
    selected = list(plan_benchmarks(config, only, threshold))
    for pattern in only:
        if not any(pattern in plan.only or is_named(pattern, plan) for plan in selected):
            raise ConfigError(f"--only {pattern!r} selects nothing. {choices}")
    for pattern in map(origin_of, options.exclude):
        if not any(
            is_named(pattern, plan) or may_name_cases(pattern, plan.benchmark, plan.tasks)
            for plan in plan_benchmarks(config, (), threshold)
        ):
            raise ConfigError(f"--exclude {pattern!r} matches nothing. {choices}")
    plans = tuple(plan_benchmarks(config, only, threshold, options.exclude))
    if not plans:
        raise ConfigError("--exclude leaves nothing to measure. Exclude less.")
    asked_for = frozenset(filter(clock_of, options.only))
    return tuple(replace(plan, revisited=asked_for) for plan in plans)


def _with_floor(plans: tuple[Plan, ...], options: Options) -> tuple[Plan, ...]:
    if options.floor is None:
        return plans
    try:
        floor_s = parse_floor(options.floor)
    except ValueError as error:
        raise ConfigError(
            f"--floor must be a time, like 50us, or 0, not {options.floor!r}."
        ) from error
    return tuple(replace(plan, floor_s=floor_s) for plan in plans)


def _shard(options: Options, config: Config) -> Shard | None:
    if options.shard is None:
        return None
    match = re.fullmatch(r"\s*(\d{1,4})\s*/\s*(\d{1,4})\s*", options.shard)
    if match is None or not 1 <= int(match[1]) <= int(match[2]):
        raise ConfigError(f"--shard {options.shard!r} must be I/N with I from 1 to N, like 2/4.")
    chosen = (list(options.only), list(options.exclude), options.select or config.select)
    settings = repr((config, chosen, options.threshold, options.alpha, options.floor))
    fingerprint = hashlib.sha256(settings.encode(errors="replace")).hexdigest()[:16]
    return Shard(index=int(match[1]), count=int(match[2]), fingerprint=fingerprint)


def _threshold(options: Options, config: Config) -> Thresholds | None:
    if options.threshold is None:
        return None
    try:
        threshold = Thresholds.parse(options.threshold)
    except ValueError as error:
        raise ConfigError(f"--threshold: {error}.") from error
    if misfit := config.misfit(threshold):
        raise ConfigError(f"--threshold: {misfit}. Use a percentage or a matching unit.")
    return threshold


def _policy(options: Options, config: Config, plans: Sequence[Plan]) -> Policy:
    if options.alpha is not None and not 0 < options.alpha <= 0.5:
        raise ConfigError(f"--alpha must be above 0 and at most 0.5, not {options.alpha}.")
    try:
        budget_s = config.budget if options.budget is None else parse_duration(str(options.budget))
    except ValueError as error:
        raise ConfigError(f"--budget: {error}.") from error
    return Policy(
        alpha=options.alpha or config.alpha,
        fail_on=tuple(Verdict(word) for word in config.fail_on if word != "unmeasured"),
        fail_on_unmeasured="unmeasured" in config.fail_on,
        require_gain=options.require_gain,
        budget_s=budget_s,
        seed=secrets.randbelow(10**9) if options.seed is None else options.seed,
        benchmark_count=len(plans),
        case_count=sum(len(plan.tasks) * len(plan.benchmark.measured) for plan in plans),
    )
