"""From a benchmark's pairs against itself to a threshold and a budget. No I/O."""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from perfwatch.gate.forecast.power import Noise, Power
from perfwatch.gate.paired.case import EXACT_METHOD
from perfwatch.gate.paired.evidence import Evidence
from perfwatch.gate.schedule import EXACT_PAIRS, LOOKS, Shares
from perfwatch.model.calibration import Forecast
from perfwatch.model.metric import Kind
from perfwatch.model.result import BenchmarkResult, CaseResult, Policy, Threshold
from perfwatch.model.sampling import Case

FEWEST_PAIRS = 6
# Pairs that a check of timings pays for and then drops.
_PILOT_PAIRS = 2


def has_enough_pairs(benchmark: BenchmarkResult) -> bool:
    return bool(benchmark.cases) and all(
        len(case.baseline) >= (EXACT_PAIRS if case.method == EXACT_METHOD else FEWEST_PAIRS)
        for case in benchmark.cases
    )


def forecast(benchmark: BenchmarkResult, policy: Policy, min_pairs: int = 0) -> list[Forecast]:
    """One for each metric, for a check with this policy. The benchmark needs enough pairs."""
    families: dict[object, list[Evidence]] = {}
    for each in map(_evidence, benchmark.cases):
        # No advice about a threshold could change a margin.
        if not each.case.threshold.margin:
            families.setdefault(each.case.family, []).append(each)
    joiners = sum(len(family) > 1 for family in families.values())
    shares = Shares.split(policy.alpha / policy.benchmark_count, len(benchmark.cases), joiners)
    cost = benchmark.seconds / fmean(_pairs_by_job(benchmark.cases))
    forecasts = []
    for family in families.values():
        name, noise = _deciding_noise(family, together=benchmark.judge == "together")
        power = Power(noise, shares, min_pairs)
        forecasts.append(_advise(benchmark.name, name, family[0].case, noise, power, cost, policy))
    return forecasts


def _pairs_by_job(cases: Sequence[CaseResult]) -> list[int]:
    pairs: dict[str | None, int] = {}
    for case in cases:
        pairs[case.job] = max(pairs.get(case.job, 0), len(case.baseline))
    return list(pairs.values())


def _evidence(result: CaseResult) -> Evidence:
    assert result.threshold is not None
    assert result.kind is not None
    kind = Kind[result.kind.upper()]
    case = Case(result.name, result.metric, result.unit, result.better, kind, result.threshold)
    return Evidence(case, np.array(result.baseline), np.array(result.candidate))


def _deciding_noise(family: Sequence[Evidence], *, together: bool) -> tuple[str | None, Noise]:
    noises = {each.case.name: Noise.of(each) for each in family}
    name = max(noises, key=lambda name: noises[name].deviation / noises[name].scale.worse_by(1))
    noisiest = noises[name]
    alike = len({noise.scale.logarithmic for noise in noises.values()}) == 1
    if together and alike and noisiest.kind is Kind.COUNT and len(noises) > 1:
        return None, Noise.together(sorted(noises.values(), key=lambda each: each is not noisiest))
    return name, noisiest


def _advise(
    benchmark: str,
    name: str | None,
    case: Case,
    noise: Noise,
    power: Power,
    cost: float,
    policy: Policy,
) -> Forecast:
    assert policy.budget_s is not None
    budget, threshold = policy.budget_s, noise.scale.threshold
    # The loop gives every benchmark at least an equal share.
    price = cost * policy.benchmark_count
    pilots = _PILOT_PAIRS if noise.kind is Kind.TIMING else 0
    pairs = max(0, math.floor(min(LOOKS[-1], budget / price - pilots))) if price else LOOKS[-1]
    # A percentage of values that have no ratio is judged as an amount.
    as_amount = case.threshold.unit is None and not noise.scale.logarithmic
    factor = case.threshold.amount / threshold if as_amount else 1

    def budget_for(amount: float) -> float | None:
        needed = power.pairs_needed(amount)
        seconds = math.inf if needed is None else (needed + pilots) * price
        seconds = min(seconds, budget) if power.is_practical(amount, pairs) else seconds
        return seconds if math.isfinite(seconds) else None

    def detected_at(amount: float | None) -> float | None:
        change = power.smallest_change(amount, pairs) if amount else None
        return change and change * factor

    def as_threshold(amount: float | None) -> Threshold | None:
        if amount is None or amount == threshold:
            return case.threshold if amount else None
        return Threshold(amount=float(f"{amount * factor:.2g}"), unit=case.threshold.unit)

    finest = power.finest_threshold(pairs)
    use: float | None = threshold
    if not power.is_practical(threshold, pairs):
        # Failing that, the budget has to grow.
        use = finest or (threshold if budget_for(threshold) else power.finest_threshold(LOOKS[-1]))
    return Forecast(
        benchmark=benchmark,
        metric=case.metric,
        case=name,
        threshold=case.threshold,
        noise=noise.deviation * factor,
        pair_seconds=cost,
        pairs=pairs,
        detects=detected_at(threshold),
        smallest_change=detected_at(min(finest or threshold, threshold)),
        finest_threshold=as_threshold(finest),
        budget_needed_s=budget_for(threshold),
        use_threshold=as_threshold(use),
        use_budget_s=budget_for(use) if use else None,
    )
