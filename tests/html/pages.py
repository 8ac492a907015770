"""Records to draw."""

from perfwatch.model.history import ChangePoint, Point, Trend
from perfwatch.model.result import BenchmarkResult, CaseResult, Change, Result, Side, Threshold

# Each would run, load or restyle something if HTML, JSON or Plotly took it for markup.
HOSTILE = (
    "</script><script>window.ran=1</script>",
    '"><img src=x onerror="window.ran=1">',
    '<a href="javascript:window.ran=1">x</a>',
    "<b>bold</b><br>&amp; %{x} {{7*7}} <!--",
    "--ink",
    "2024",
)
NAMES = ".plot .annotation-text"
INJECTED = "main img, main script:not([type]), .plot svg a, .plot text tspan[style]"


def case(name="parse", verdict="regressed", **fields):
    defaults = {
        "metric": "time",
        "unit": "s",
        "better": "lower",
        "mode": "shared-core",
        "change": Change(estimate=0.12, low=0.09, high=0.15, level=0.95),
        "baseline": (0.101, 0.099, 0.1),
        "candidate": (0.113, 0.11, 0.112),
        "candidate_first": (True, False, True),
        "threshold": Threshold(amount=0.05),
    }
    return CaseResult(name=name, verdict=verdict, **defaults | fields)


def result(*cases, **fields):
    benchmarks = [BenchmarkResult(name=c.name, verdict=c.verdict, cases=[c]) for c in cases]
    sides = {"baseline": Side(commit="a" * 40), "candidate": Side(commit="b" * 40)}
    return Result(**{"benchmarks": benchmarks} | sides | fields)


def commit(night):
    return f"{night + 1:010x}" * 4


def trend(name="parse", nights=6, machine="", **fields):
    """A step from 100 ms to 110 ms half-way. The first night has no interval."""
    points = []
    for night in range(nights):
        level = 0.11 if night >= nights // 2 else 0.1
        bounds = (level - 0.001, level + 0.001) if night else (None, None)
        date = f"2026-03-{night + 1:02}T02:00:00+00:00"
        points.append(Point(commit(night), date, level, *bounds, level, "unchanged", machine))
    defaults = {
        "metric": "time",
        "unit": "s",
        "better": "lower",
        "paired": True,
        "points": tuple(points),
        "change_points": (ChangePoint(nights // 2, 0.1, 0.11, True),) if nights > 1 else (),
        "anchor": 0,
        "worsening": 0.1,
    }
    return Trend(name, name, **defaults | fields)
