"""One commit against itself: what can a check detect on this machine?"""

from dataclasses import replace

from perfwatch.errors import ConfigError
from perfwatch.gate.forecast.advice import forecast, has_enough_pairs
from perfwatch.gate.forecast.power import STATED_RATE
from perfwatch.measure.plan import Plan
from perfwatch.model.calibration import Calibration, Forecast
from perfwatch.model.result import Result, Verdict
from perfwatch.units import format_duration, parse_duration
from perfwatch.workflows.shared.lab import Progress, open_lab
from perfwatch.workflows.shared.project import Project

SAMPLE_PAIRS = 100
# Enough to see whether a value that is said to be deterministic varies.
_DETERMINISTIC_PAIRS = 6
_SAME_CODE = (Verdict.UNCHANGED, Verdict.INCONCLUSIVE, Verdict.FAILED)


def run_calibration(
    project: Project, commit: str | None, duration: str, progress: Progress | None = None
) -> Calibration:
    """Measure for `duration` at most, and predict for the project's own budget."""
    try:
        policy = project.policy.model_copy(update={"budget_s": parse_duration(duration)})
    except ValueError as error:
        raise ConfigError(f"--duration: {error}.") from error
    plans = list(map(_with_more_pairs, project.plans))
    with open_lab(project, progress) as lab:
        revision = lab.workspace.working_tree() if commit is None else lab.workspace.commit(commit)
        result = lab.compare(revision, revision, plans=plans, policy=policy)
    return _calibration(project, result)


def _with_more_pairs(plan: Plan) -> Plan:
    pairs = _DETERMINISTIC_PAIRS if plan.benchmark.deterministic else SAMPLE_PAIRS
    return replace(plan, benchmark=plan.benchmark.model_copy(update={"min_pairs": pairs}))


def _calibration(project: Project, result: Result) -> Calibration:
    min_pairs = {plan.name: plan.benchmark.min_pairs for plan in project.plans}
    forecasts: list[Forecast] = []
    errors, warnings = [], list(result.notices)
    for benchmark in result.benchmarks:
        name = benchmark.name
        warnings += [f"{name}: {note}" for note in benchmark.notes]
        if benchmark.verdict is Verdict.FAILED:
            errors.append(f"{name} failed, so it has no forecast.")
        elif has_enough_pairs(benchmark):
            forecasts += forecast(benchmark, project.policy, min_pairs[name])
        elif result.interrupted:
            errors.append(f"{name} was interrupted before it had enough pairs.")
        else:
            longer = format_duration(4 * max(result.policy.budget_s or 0, benchmark.seconds))
            errors.append(
                f"{name} got too few pairs for a forecast. Try --duration {longer}, or --only."
            )
        if benchmark.verdict not in _SAME_CODE:
            warnings.append(
                f"{name} is {benchmark.verdict} against itself, which its forecast does not allow "
                "for. Look for failing runs, builds that differ, or state that runs share."
            )
    return Calibration(
        budget_s=project.policy.budget_s or project.config.budget,
        rate=STATED_RATE,
        forecasts=tuple(forecasts),
        errors=tuple(errors),
        warnings=tuple(warnings),
        measured=result,
    )
