"""What `perfwatch.yml` may hold."""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Annotated, ClassVar, Literal, Self

from pydantic import (
    Field,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from perfwatch.config.command import placeholders
from perfwatch.config.requests import Request, Requests, UrlPath
from perfwatch.config.section import Section
from perfwatch.config.thresholds import Thresholds
from perfwatch.config.values import (
    Command,
    Duration,
    DurationOrFalse,
    Environment,
    FailingVerdicts,
    Floor,
    Format,
    OneOrMore,
    ThresholdSetting,
    TreePath,
)
from perfwatch.model.formats import FORMATS
from perfwatch.model.metric import (
    CPU,
    INSTRUCTIONS,
    MEMORY,
    METRICS,
    TAIL,
    TIME,
    Kind,
    Metric,
)
from perfwatch.model.patterns import may_name_case
from perfwatch.model.result import Better, Judge
from perfwatch.model.sampling import MAX_PAIRS
from perfwatch.units import base_unit, reported_metric

MAX_CASES = 10_000
# What `metrics` may hold for each kind of benchmark.
_METRICS_BY_KIND = {
    "timed": (TIME, MEMORY, INSTRUCTIONS),
    "service": (TIME, TAIL, CPU, MEMORY),
    "load": (TIME, CPU, MEMORY),
}
_KIND_NAMES = {
    "timed": "a command without `format`",
    "number": "`format: number`",
    "harness": "a harness's `format`",
    "service": "`requests`",
    "load": "a command beside `serve`",
}
_KINDS_BY_KEY = {
    "params": ("timed", "number", "harness"),
    "metrics": tuple(_METRICS_BY_KIND),
    "format": ("number", "harness"),
    "target": ("harness",),
    "unit": ("number",),
    "better": ("number", "harness"),
    "penalty": ("number", "harness"),
    "epsilon": ("number", "harness"),
    "deterministic": ("timed", "number"),
}
BUILT_IN_PLACEHOLDERS = frozenset({"root", "seed", "seeds", "output"})
ADDRESS_PLACEHOLDERS = frozenset({"port", "url"})
# A load generator that takes equally long however slow the server is.
_RUNS_FOR_A_TIME = re.compile(r"\bwrk2?\s|--duration|--run-time")


def _text(command: str | tuple[str, ...]) -> str:
    return command if isinstance(command, str) else " ".join(command)


class Benchmark(Section):
    """A command or a service. An adapter adds the keys of its kind of suite."""

    # For an adapter: the key that names its suite, the keys of commands that it takes too, and
    # the metrics that `metrics` may hold.
    key: ClassVar[str] = ""
    takes_too: ClassVar[frozenset[str]] = frozenset()
    offered_metrics: ClassVar[tuple[Metric, ...]] = ()
    # perfwatch itself loads its code from the side's tree.
    loads_own_code: ClassVar[bool] = False

    command: Command = ()
    serve: Command = ()
    ready: UrlPath | None = None
    requests: Requests = ()
    params: dict[str, Annotated[OneOrMore[str], Field(min_length=1)]] = Field(default={})
    metrics: Annotated[OneOrMore[str], Field(min_length=1)] = ("time",)
    mode: Literal["auto", "shared-core", "alternate"] = "auto"
    format: Format | None = None
    target: float | None = None
    unit: str = ""
    better: Better = "lower"
    penalty: float | None = None
    deterministic: bool = False
    judge: Judge | None = None
    min_pairs: int = Field(default=0, ge=0, le=MAX_PAIRS)
    epsilon: float = Field(default=0, ge=0)
    batch: int = Field(default=100, ge=1, le=MAX_PAIRS)
    threshold: ThresholdSetting | None = None
    floor: Floor | None = None
    timeout: Duration | None = None
    env: Environment = Field(default={})
    allow: OneOrMore[Annotated[str, Field(min_length=1)]] = ()
    profile: Command = ()

    @property
    def is_harness(self) -> bool:
        return self.format in FORMATS

    @property
    def is_suite(self) -> bool:
        """Its cases and their metrics are known only once it runs."""
        return self.finds_its_jobs or self.is_harness

    @property
    def names_metrics(self) -> bool:
        """`measured` holds all its metrics."""
        return bool(self.serve) or not self.is_suite

    @property
    def finds_its_jobs(self) -> bool:
        """It has no command: perfwatch lists its benchmarks and runs each by itself."""
        return not self.command

    @property
    def program(self) -> str | tuple[str, ...]:
        """Its command, or what stands for one."""
        return self.serve or self.command

    @property
    def own_paths(self) -> tuple[str, ...]:
        """Where its own code is, apart from what its command names."""
        return ()

    @property
    def definition(self) -> list[object]:
        """What it runs. History stores a digest of this, so its form must stay."""
        what: list[object] = [self.command, None, self.params, self.env]
        if self.serve or not self.command:
            beside_the_point = {"threshold", "timeout", "profile"}
            what.append(self.model_dump(exclude_unset=True, exclude=beside_the_point))
        return what

    def misfit(self, threshold: Thresholds, name: str) -> str | None:
        if not self.names_metrics:
            return None
        means_cases = partial(may_name_case, benchmark=name, is_suite=self.is_suite)
        return threshold.misfit((each.key for each in self.measured), means_cases)

    @property
    def measured(self) -> tuple[Metric, ...]:
        metrics = [METRICS[name] for name in self.metrics]
        if self.format == "number":
            metrics = [reported_metric("value", self.unit, self.better)]
        if self.deterministic:
            return tuple(replace(each, kind=Kind.EXACT) for each in metrics)
        # Where the seed matters, a few equal values say nothing about a rare bad seed.
        seeded = "seed" in self.placeholders or self.penalty is not None
        if "seeds" in self.placeholders or (seeded and metrics[0].kind is Kind.STEADY):
            return tuple(replace(each, kind=Kind.COUNT) for each in metrics)
        return tuple(metrics)

    @property
    def case_count(self) -> int:
        jobs = len(self.requests) or math.prod(map(len, self.params.values()))
        return jobs * len(self.measured)

    @property
    def placeholders(self) -> set[str]:
        return placeholders(" ".join([_text(self.command), *self.env.values()]))

    def named_requests(self, name: str) -> dict[str, Request]:
        """By the names of their cases, given the benchmark's."""
        return {f"{name}/{request.label}": request for request in self.requests}

    def combinations(self) -> Iterator[dict[str, str]]:
        for values in itertools.product(*self.params.values()):
            yield dict(zip(self.params, values, strict=True))

    @model_validator(mode="before")
    @classmethod
    def _choose_a_services_metrics(cls, content: object) -> object:
        if isinstance(content, dict) and "serve" in content and "format" not in content:
            return {"metrics": (TIME.name, CPU.name), **content}
        return content

    @model_validator(mode="after")
    def _refuse_half_a_service(self) -> Self:
        given = self.model_fields_set
        if not self.serve:
            for key in sorted(given & {"ready", "requests"}):
                raise ValueError(f"{key} needs `serve`, the command that starts the server")
            return self
        if bool(self.requests) == bool(self.command):
            raise ValueError("serve needs either `requests` or a load generator as `command`")
        for key in sorted(given & {"params", "mode", "deterministic"}):
            raise ValueError(f"{key} cannot be used beside `serve`. Remove it")
        if self.is_harness:
            raise ValueError("beside `serve`, the only format is number")
        if not self.format and _RUNS_FOR_A_TIME.search(_text(self.command)):
            raise ValueError(
                "the command runs for a fixed time, so a slower server would pass. Have it print "
                "a latency or a rate, and add `format: number`"
            )
        return self

    @model_validator(mode="after")
    def _refuse_keys_of_another_kind(self) -> Self:
        kind = "harness" if self.is_harness else self.format or "timed"
        if self.requests or (self.serve and kind != "number"):
            kind = "service" if self.requests else "load"
        kind_name, offered = _KIND_NAMES[kind], _METRICS_BY_KIND.get(kind, (TIME,))
        given = self.model_fields_set & _KINDS_BY_KEY.keys()
        if not (self.command or self.serve):
            kind, kind_name, offered = "suite", f"`{self.key}`", self.offered_metrics or (TIME,)
            given -= self.takes_too
        for key in sorted(given):
            if kind == "suite":
                raise ValueError(f"{key} cannot be used beside {kind_name}. Remove it")
            if kind not in _KINDS_BY_KEY[key]:
                fitting = " or ".join(_KIND_NAMES[each] for each in _KINDS_BY_KEY[key])
                raise ValueError(f"{key} is only for {fitting}. Change that, or remove it")
        if unknown := [name for name in self.metrics if METRICS.get(name) not in offered]:
            raise ValueError(
                f"{unknown[0]!r} is not among the metrics of {kind_name}. "
                f"Use any of: {', '.join(each.name for each in offered)}"
            )
        return self

    @model_validator(mode="after")
    def _refuse_settings_without_effect(self) -> Self:
        given = self.model_fields_set
        if self.format and self.mode == "shared-core":
            raise ValueError(
                "what a command reports cannot be measured on a shared core. Remove mode"
            )
        if self.deterministic and self.format is None and "time" in self.metrics:
            raise ValueError("run time is never deterministic. Add `format: number`, or remove it")
        may_count = self.format == "number" and base_unit(self.unit)[0] != "s"
        if "seeds" in self.placeholders and not may_count:
            raise ValueError("{seeds} is for counts. Use {seed}, or add `format: number`")
        if self.profile and "output" not in placeholders(repr(self.profile)):
            raise ValueError("profile must write folded stacks to {output}. Add that to it")
        if "batch" in given and "seeds" not in self.placeholders:
            raise ValueError("batch needs {seeds} in the command")
        return self

    @model_validator(mode="after")
    def _refuse_bad_parameter_names(self) -> Self:
        for name in self.params:
            if name in BUILT_IN_PLACEHOLDERS or not re.fullmatch(r"[A-Za-z_][\w-]*", name):
                raise ValueError(
                    f"a parameter cannot be called {name!r}. Use letters, digits and underscores, "
                    f"but not {', '.join(sorted(BUILT_IN_PLACEHOLDERS))}"
                )
        return self


# By the key that chooses it, what gives the model of each adapter's keys.
Adapters = Mapping[str, Callable[[], type[Benchmark]]]


def _of_its_kind(
    content: object, as_plain: ValidatorFunctionWrapHandler, info: ValidationInfo
) -> object:
    if not isinstance(content, dict):
        return as_plain(content)
    adapters: Adapters = info.context or {}
    suites = [key for key in adapters if key != "format"]
    given = [key for key in suites if key in content]
    is_plain = not content.keys().isdisjoint(("command", "serve", "requests"))
    # A misspelt key gets a better message.
    if len(given) + is_plain > 1 or not (
        given or is_plain or content.keys() - Benchmark.model_fields
    ):
        keys = ", ".join(f"`{key}`" for key in ("command", "serve", *suites))
        raise ValueError(f"needs exactly one of these keys: {keys}")
    if content.get("format") in FORMATS and "command" in content and "serve" not in content:
        given = ["format"]
    model = adapters[given[0]]() if given else Benchmark
    return model.model_validate(content)


class Config(Section):
    benchmarks: Annotated[
        dict[str, Annotated[Benchmark, WrapValidator(_of_its_kind)]], Field(min_length=1)
    ]
    threshold: ThresholdSetting | None = None
    floor: Floor = 0.0
    alpha: float = Field(default=0.01, gt=0, le=0.5)
    budget: Duration = 600.0
    timeout: Duration = 300.0
    fail_on: FailingVerdicts = ("regressed",)
    build: Command | None = None
    build_timeout: Duration = 3600.0
    env: Environment = Field(default={})
    from_candidate: OneOrMore[TreePath] = ()
    align: bool = True
    select: Literal["all", "changed"] = "all"
    dependencies: Literal["shared", "per-side"] = "per-side"
    install: Command | None = None
    explain: DurationOrFalse = 0.0
    grow: DurationOrFalse = 0.0

    @property
    def case_count(self) -> int:
        return sum(benchmark.case_count for benchmark in self.benchmarks.values())

    def misfit(self, threshold: Thresholds) -> str | None:
        """Why a threshold for all benchmarks would have no effect."""
        if not all(benchmark.names_metrics for benchmark in self.benchmarks.values()):
            return None
        metrics = (metric for each in self.benchmarks.values() for metric in each.measured)
        return threshold.misfit((metric.key for metric in metrics), self.may_have_case)

    def may_have_case(self, pattern: str) -> bool:
        every = self.benchmarks.items()
        return any(may_name_case(pattern, name, is_suite=each.is_suite) for name, each in every)

    @model_validator(mode="after")
    def _refuse_too_many_cases(self) -> Self:
        if self.case_count > MAX_CASES:
            raise ValueError(
                f"the benchmarks have more cases than the limit of {MAX_CASES:,}. "
                "List fewer `params` or `requests`"
            )
        return self
