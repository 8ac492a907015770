"""A good and a bad commit in, the one to blame out."""

import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import partial

from perfwatch.checkout.workspace import Revision
from perfwatch.errors import BuildError, CheckoutError
from perfwatch.gate.bisect.search import find_blame
from perfwatch.gate.bisect.symptom import Symptom, why_unmeasured
from perfwatch.measure.plan import Plan
from perfwatch.model.bisect import Bisection, Blame
from perfwatch.model.result import BenchmarkResult, Result, Verdict
from perfwatch.model.sampling import Accepts
from perfwatch.workflows.bisect.commits import GitHistory
from perfwatch.workflows.explain.run import explain
from perfwatch.workflows.shared.lab import Lab


def run_bisect(
    lab: Lab,
    good: str,
    bad: str,
    benchmarks: Collection[str] | None = None,
    accepts: Mapping[str, Accepts] | None = None,
) -> Bisection:
    """Follow each of the named benchmarks, by default all, that is worse at `bad` than at `good`.

    A case that is within what its benchmark `accepts` is not followed.
    Every commit gets the `from_candidate` paths of `bad`. Raises CheckoutError if `good` is not an
    ancestor of `bad`, and BuildError if one of the two does not build.
    """
    since, history = time.monotonic(), GitHistory(lab.project.repository)
    old, new = lab.workspace.commit(good), lab.workspace.commit(bad)
    good, bad = old.content, new.content
    history.require_descent(good, bad)
    plans = {
        plan.name: replace(plan, accepts=(accepts or {}).get(plan.name))
        for plan in lab.project.against(good)[0]
        if benchmarks is None or plan.name in benchmarks
    }
    policy = lab.project.policy.model_copy(update={"benchmark_count": max(len(plans), 1)})
    ends = lab.compare(old, new, plans=list(plans.values()), policy=policy)
    bench, interrupted, blames = _CommitComparer(lab, new), ends.interrupted, list[Blame]()
    for result in ends.benchmarks:
        if not interrupted and (symptom := Symptom.of(result)):
            measure = partial(bench.measure, _narrowed(plans[result.name], symptom))
            blame = find_blame(history, measure, symptom, good, bad, result)
            suspects = history.commits(blame.span.baseline, blame.span.candidate)
            if blame.commit:
                suspects = suspects[-1:]
            blames.append(blame.model_copy(update={"suspects": suspects}))
            interrupted = blame.answer == "interrupted"
    if not interrupted:
        try:
            bench.explain(blames, ends)
        except KeyboardInterrupt:
            interrupted = True
    order = {each.commit: position for position, each in enumerate(history.commits(good, bad))}
    return Bisection(
        good=good,
        bad=bad,
        blames=tuple(sorted(blames, key=lambda blame: order.get(blame.span.candidate, -1))),
        errors=() if interrupted else tuple(_errors(ends, blames)),
        interrupted=interrupted,
        seconds=time.monotonic() - since,
        ends=ends,
    )


class _CommitComparer:
    """Measures any two commits, and remembers which do not build."""

    def __init__(self, lab: Lab, bad: Revision) -> None:
        self._lab, self._bad = lab, bad
        self._broken: dict[str, str] = {}
        self._count = 0
        # The latest of each benchmark, by the two commits.
        self._results: dict[tuple[str, str, str], Result] = {}

    def measure(
        self, plan: Plan, baseline: str, candidate: str, seconds: float | None
    ) -> BenchmarkResult | str:
        lab, policy = self._lab, self._lab.project.policy
        old, new = lab.workspace.commit(baseline), lab.workspace.commit(candidate)
        if reason := self._build(old, new) or self._build(new, old):
            return reason
        self._count += 1
        changes = {
            "benchmark_count": 1,
            "budget_s": min(filter(None, (seconds, policy.budget_s)), default=None),
            # Fresh seeds, so that a confirmation is not a repeat of what it confirms.
            "seed": (policy.seed or 0) + self._count,
        }
        lab.progress.stage(f"Comparing {plan.name} at {candidate[:10]} with {baseline[:10]}")
        try:
            result = lab.compare(
                old,
                new,
                benchmarks_from=self._bad,
                plans=[plan],
                policy=policy.model_copy(update=changes),
            )
        except CheckoutError as error:
            return str(error)
        if result.interrupted:
            raise KeyboardInterrupt
        self._results[plan.name, baseline, candidate] = result
        return result.benchmarks[0]

    def explain(self, blames: list[Blame], ends: Result) -> None:
        """Give each blame that names a commit its lines. They share the time in `explain`."""
        lab, named = self._lab, [at for at, blame in enumerate(blames) if blame.commit]
        end = time.monotonic() + lab.project.explain_s
        for done, at in enumerate(named):
            name, span = blames[at].benchmark, blames[at].span
            result = self._results.get((name, span.baseline, span.candidate), ends)
            own = tuple(each for each in result.benchmarks if each.name == name)
            (found,) = explain(
                lab,
                result.model_copy(update={"benchmarks": own}),
                lab.workspace.commit(span.baseline),
                lab.workspace.commit(span.candidate),
                (end - time.monotonic()) / (len(named) - done),
                benchmarks_from=self._bad,
            ).benchmarks
            if found.explanations:
                blames[at] = blames[at].model_copy(update={"explained": found})

    def _build(self, revision: Revision, beside: Revision) -> str | None:
        if revision.content not in self._broken:
            try:
                self._lab.prepare(revision, self._bad, beside=beside)
            except (BuildError, CheckoutError) as error:
                self._broken[revision.content] = str(error).partition("\n")[0]
        return self._broken.get(revision.content)


def _narrowed(plan: Plan, symptom: Symptom) -> Plan:
    """Without the jobs that did not get worse."""
    plan = replace(plan, may_be_new=False, accepts=None)
    if tasks := {job: task for job, task in plan.tasks.items() if job in symptom.jobs}:
        return replace(plan, tasks=tasks)
    # Python functions are jobs without a task of their own.
    # A case that was added to its job, such as a first call, is timed at every commit if named.
    names = symptom.jobs | {case.name for case in symptom.cases}
    return plan.only_for(names) if symptom.jobs else plan


def _errors(ends: Result, blames: list[Blame]) -> Iterator[str]:
    followed = {blame.benchmark for blame in blames}
    others = [each for each in ends.benchmarks if each.name not in followed]
    problems = [
        f"{each.name} must run at both ends of the range. {why_unmeasured(each)}"
        for each in others
        if each.verdict is Verdict.FAILED
    ]
    yield from (*problems, *ends.errors)
    if not (blames or problems or ends.errors):
        unsettled = any(each.verdict in (Verdict.INCONCLUSIVE, Verdict.FLAKY) for each in others)
        remedy = "Raise --budget." if unsettled else "Choose other ends, or lower --threshold."
        yield f"Nothing regressed over this range, so there is nothing to search for. {remedy}"
