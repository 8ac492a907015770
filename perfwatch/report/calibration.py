"""A calibration as a table and advice, for the terminal and for markdown."""

from collections.abc import Iterator

from rich.text import Text

from perfwatch.model.calibration import Calibration, Forecast
from perfwatch.model.result import CaseResult, Threshold
from perfwatch.report.escape import lines, one_line
from perfwatch.report.markdown import render_template
from perfwatch.report.plain_table import plain_table
from perfwatch.report.terminal import show
from perfwatch.report.wording import describe_side, with_metric
from perfwatch.units import format_amount, format_duration, format_threshold, some_of

_COLUMNS = ("Benchmark", "Noise", "Pair", "Threshold", "Detects", "Smallest", "Finest", "Use")
_USUAL_REASONS = {
    "shared-core": "its runs do not disturb each other, or its config sets this mode",
    "alternate": "its config sets this mode, or what it measures cannot share a core",
    "taking-turns": "it is a service",
    "parallel": "its values do not depend on the machine's speed",
}


def render_calibration(calibration: Calibration) -> str:
    """As markdown."""
    return render_template(
        "calibration.md.j2",
        headline=_headline(calibration),
        columns=_COLUMNS,
        rows=_rows(calibration),
        sections=_sections(calibration),
        failures=_failures(calibration),
    )


def show_calibration(calibration: Calibration) -> None:
    show(Text(one_line(_headline(calibration)), style="bold"))
    if rows := _rows(calibration):
        show("", plain_table(_COLUMNS, rows, tight=True))
    for title, sentences in _sections(calibration).items():
        show("", Text(title, style="bold"), *(Text(f"  {one_line(each)}") for each in sentences))
    for title, output in _failures(calibration).items():
        show("", Text(one_line(title), style="bold"), Text(lines(output)))


def _headline(calibration: Calibration) -> str:
    measured = calibration.measured
    outcome = "was interrupted on" if measured.interrupted else "measured"
    return (
        f"perfwatch {outcome} {describe_side(measured.candidate)} against itself, "
        f"for a budget of {format_duration(calibration.budget_s)}"
    )


def _rows(calibration: Calibration) -> list[tuple[str, ...]]:
    return [
        (
            with_metric(each.benchmark, each.metric),
            _amount(each.noise, each.threshold),
            format_amount(each.pair_seconds, "s"),
            format_threshold(each.threshold),
            _amount(each.detects, each.threshold),
            *_limits(each),
            _settings(each),
        )
        for each in calibration.forecasts
    ]


def _amount(amount: float | None, threshold: Threshold) -> str:
    if amount is None:
        return "nothing"
    if threshold.unit is not None:
        return format_amount(amount, threshold.unit)
    return f"{amount:.2%}" if amount < 0.01 else f"{amount:,.1%}"


def _limits(forecast: Forecast) -> tuple[str, str]:
    """The smallest change and the finest threshold."""
    if forecast.detects and not forecast.noise:
        return "any", "any"
    finest = forecast.finest_threshold
    change = _amount(forecast.smallest_change, forecast.threshold)
    return change, format_threshold(finest) if finest else "none"


def _settings(forecast: Forecast) -> str:
    if forecast.use_threshold is None or forecast.use_budget_s is None:
        return "too noisy"
    return f"{format_threshold(forecast.use_threshold)}, {format_duration(forecast.use_budget_s)}"


def _sections(calibration: Calibration) -> dict[str, list[str]]:
    sections = {
        "Modes": list(_modes(calibration)),
        "Advice": list(_advice(calibration)),
        "Worth knowing": list(calibration.warnings),
        "No forecast": list(calibration.errors),
    }
    return {title: sentences for title, sentences in sections.items() if sentences}


def _modes(calibration: Calibration) -> Iterator[str]:
    for benchmark in calibration.measured.benchmarks:
        names: dict[str, dict[str, None]] = {}
        for case in (case for case in benchmark.cases if case.baseline):
            names.setdefault(_mode(case), {})[case.name] = None
        for mode, cases in names.items():
            yield f"{benchmark.name if len(names) == 1 else some_of(cases, 1)}: {mode}."


def _mode(case: CaseResult) -> str:
    reason = case.mode_reason or _USUAL_REASONS.get(case.mode)
    return case.mode + (f", because {reason}" if reason else "")


def _advice(calibration: Calibration) -> Iterator[str]:
    for each in calibration.forecasts:
        if each.use_threshold == each.threshold:
            continue
        needed, wanted = each.budget_needed_s, format_threshold(each.threshold)
        takes = f"takes a budget of {format_duration(needed)}" if needed else "is out of reach"
        remedy = "Give it more work in each run, or a quieter machine."
        if each.use_threshold:
            remedy = f"Use threshold: {format_threshold(each.use_threshold)} for it."
        name = with_metric(each.benchmark, each.metric)
        yield f"{name}: a threshold of {wanted} {takes}. {remedy}"
    budgets = [each.use_budget_s for each in calibration.forecasts if each.use_budget_s]
    if budgets:
        budget = format_duration(max(budgets))
        yield f"With the thresholds under Use, budget: {budget} is enough."
        yield (
            "Detects is the change that fails a check at the present threshold, at least "
            f"{calibration.rate:.0%} of the time. Smallest is the same with the threshold "
            "lowered to Finest, the lowest that the budget can settle."
        )


def _failures(calibration: Calibration) -> dict[str, str]:
    return {
        f"{failure.case}: {failure.reason}": failure.output
        for benchmark in calibration.measured.benchmarks
        for failure in benchmark.failures
    }
