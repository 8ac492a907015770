"""Results to publish, made without measuring."""

from perfwatch.model.result import BenchmarkResult, CaseResult, Change, Result, Side

BASE, MERGE, HEAD = "a" * 40, "b" * 40, "c" * 40


def benchmark(name, verdict="regressed", **case_fields):
    after = 2.0 if verdict == "regressed" else 1.0
    case = {
        "name": name,
        "metric": "time",
        "unit": "s",
        "better": "lower",
        "mode": "alternate",
        "verdict": verdict,
        "change": Change(estimate=after - 1),
        "baseline": (1.0,),
        "candidate": (after,),
    }
    return BenchmarkResult(name=name, verdict=verdict, cases=[CaseResult(**case | case_fields)])


def result(*benchmarks, **fields):
    sides = {"baseline": Side(commit=BASE), "candidate": Side(commit=MERGE)}
    return Result(benchmarks=benchmarks, **sides | {"config": "perfwatch.yml"} | fields)


FAILING = result(benchmark("parse"))
PASSING = result(benchmark("parse", "unchanged"))
