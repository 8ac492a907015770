"""JMH's `-rf json`. Each fork is a process."""

from bisect import bisect_right
from itertools import accumulate
from typing import Annotated, Any

from pydantic import Field, RootModel

from perfwatch.model.series import Selector
from perfwatch.readers.building import Amount, Found, Layout, parse_unit, with_params
from perfwatch.readers.source import Source

# The other secondary metrics follow from the score, or have no direction.
_ALLOCATION = "gc.alloc.rate.norm"
# A histogram can stand for millions of samples. Evenly spaced quantiles keep its shape.
_MOST_SAMPLES_A_FORK = 1000

_Histogram = list[tuple[Amount, Annotated[int, Field(ge=0, le=10**15)]]]


class _Metric(Layout):
    score: float
    scoreUnit: str
    rawData: list[list[float]] = Field(default_factory=list)
    rawDataHistogram: list[list[_Histogram]] = Field(default_factory=list)


class _Benchmark(Layout):
    benchmark: str
    mode: str
    threads: int = 1
    params: dict[str, str] = Field(default_factory=dict)
    primaryMetric: _Metric
    secondaryMetrics: dict[str, _Metric] = Field(default_factory=dict)


class _File(RootModel[list[_Benchmark]]):
    pass


def recognises(document: Any) -> bool:
    return isinstance(document, list) and any(
        isinstance(entry, dict) and "primaryMetric" in entry for entry in document
    )


def read(document: Any, source: Source) -> Found:
    found = Found()
    for entry in _File.model_validate(document).root:
        threads = {"threads": str(entry.threads)} if entry.threads != 1 else {}
        params = threads | entry.params
        name = found.unique(f"{with_params(entry.benchmark, params)} ({entry.mode})")
        selector = Selector(entry.benchmark, entry.mode, tuple(entry.params.items()))
        score, unit = entry.primaryMetric, parse_unit(entry.primaryMetric.scoreUnit)
        metric = "throughput" if unit.better == "higher" else unit.metric
        forks = score.rawData or [_samples(fork) for fork in score.rawDataHistogram]
        if score.score != score.score:
            found.fail(name, "its score is NaN")
            continue
        if forks:
            found.add(name, unit, forks, metric=metric, selector=selector)
        else:
            found.add_summary(name, unit, score.score, None, metric=metric, selector=selector)
        for key, other in entry.secondaryMetrics.items():
            if key.lstrip("·") == _ALLOCATION and (forks := _allocations(other)):
                unit = parse_unit(other.scoreUnit)
                found.add(name, unit, forks, metric=_ALLOCATION, selector=selector)
    return found


def _allocations(metric: _Metric) -> list[list[float]]:
    # Code that allocates nothing reads as a varying fraction of a byte. NaN fails `>= 0`.
    forks = ([each if each >= 1 else 0.0 for each in fork if each >= 0] for fork in metric.rawData)
    return [fork for fork in forks if fork]


def _samples(iterations: list[_Histogram]) -> list[float]:
    bins = sorted(pair for histogram in iterations for pair in histogram)
    ends = list(accumulate(count for _, count in bins))
    total = ends[-1] if ends else 0
    kept = min(total, _MOST_SAMPLES_A_FORK)
    return [bins[bisect_right(ends, (2 * i + 1) * total // (2 * kept))][0] for i in range(kept)]
