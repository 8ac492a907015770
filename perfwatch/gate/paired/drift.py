"""A small shift of the whole suite, which no single benchmark shows."""

import math
import zlib
from collections.abc import Sequence

import numpy as np

from perfwatch.gate.paired.evidence import joined_pvalue, look_scores
from perfwatch.model.result import BenchmarkResult, CaseResult, Drift, Verdict

_FEWEST_BENCHMARKS = 3
_SMALLEST_WORTH_SAYING = 0.0025
_STEADY = (Verdict.UNCHANGED, Verdict.CHANGED, Verdict.INCONCLUSIVE)


def suite_drift(benchmarks: Sequence[BenchmarkResult], alpha: float) -> Drift | None:
    """The paired joiner over the run times of all benchmarks that did not move on their own."""
    looks, pairs, ratios, joined = [], [], [], 0
    for benchmark in benchmarks if len(benchmarks) >= _FEWEST_BENCHMARKS else ():
        cases = [case for case in benchmark.cases if _is_paired_time(case)]
        if benchmark.verdict not in _STEADY or not cases:
            continue
        # Keeps the pairs of two benchmarks apart, should they share a seed.
        offset = zlib.crc32(benchmark.name.encode(errors="replace")) << 31
        joined += 1
        for case in cases:
            ratios.append(np.log(np.divide(case.candidate, case.baseline)))
            looks.append(case.looks)
            pairs.append(np.array([offset + seed % 2**31 for seed in case.seeds]))
    if joined < _FEWEST_BENCHMARKS:
        return None
    # Over all pairs: a benchmark stops early when it reads low, so their mean would too.
    estimate = math.expm1(np.median(np.concatenate(ratios)))
    sign = 1 if estimate > 0 else -1
    scores = look_scores(list(zip(ratios, looks, strict=True)), 0)
    pvalue = 2 * joined_pvalue(sign * scores, np.concatenate(pairs))
    if pvalue > alpha or abs(estimate) < _SMALLEST_WORTH_SAYING:
        return None
    return Drift(benchmarks=joined, estimate=estimate, pvalue=pvalue)


def _is_paired_time(case: CaseResult) -> bool:
    paired = 0 < len(case.seeds) == len(case.baseline) == len(case.candidate)
    timed = case.unit == "s" and case.better == "lower"
    return paired and timed and min(*case.baseline, *case.candidate) > 0
