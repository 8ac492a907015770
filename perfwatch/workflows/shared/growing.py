"""Growing the inputs of a check's suites, and proving what that finds."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from perfwatch.gate.paired.loop import LoopProgress, LoopResult, run_loop
from perfwatch.measure.plan import Plan
from perfwatch.model.result import UNSETTLED, BenchmarkResult, Policy, Verdict
from perfwatch.model.sampling import GrowthSearch, Subject

# Of alpha, once there is a suspect. The search is over before the first pair is taken.
_SHARE = 0.25

Opening = Callable[[Sequence[Plan]], AbstractContextManager[list[Subject]]]


@dataclass(frozen=True)
class Growing:
    searches: Mapping[str, GrowthSearch]
    seconds_left: float

    @classmethod
    def search(
        cls, subjects: Sequence[Subject], seconds: float, stage: Callable[[str], None]
    ) -> "Growing":
        end, searches = time.monotonic() + seconds, {}
        able = {s.name: job.grow for s in subjects for job in s.source.jobs.values() if job.grow}
        for at, (name, grow) in enumerate(able.items() if seconds else ()):
            stage(f"Trying larger inputs for {name}")
            if (share := (end - time.monotonic()) / (len(able) - at)) > 0:
                searches[name] = grow(share)
        if searches:
            stage("Measuring")
        return cls(searches, max(0, end - time.monotonic()))

    def plans(self, plans: Sequence[Plan]) -> Iterator[Plan]:
        """Each measures its benchmark's suspect, in place of its cases."""
        for plan in plans:
            if plan.name in self.searches and (suspect := self.searches[plan.name].suspect):
                yield replace(plan, stand_in=suspect.open)

    def rest_of(self, policy: Policy) -> Policy:
        """For the benchmarks' own cases."""
        has_suspect = any(each.suspect for each in self.searches.values())
        return policy.model_copy(update={"alpha": policy.alpha * (1 - _SHARE * has_suspect)})

    def proven(
        self,
        outcome: LoopResult,
        plans: Sequence[Plan],
        policy: Policy,
        opening: Opening,
        on_step: Callable[[LoopProgress], None],
    ) -> LoopResult:
        """The outcome with the suspects' verdicts. They may use what is left of the budget too."""
        proofs = {}
        if (own := list(self.plans(plans))) and not outcome.interrupted:
            unspent = (policy.budget_s or 0) - sum(each.seconds for each in outcome.benchmarks)
            terms = {
                "alpha": policy.alpha * _SHARE,
                "require_gain": False,
                "budget_s": self.seconds_left + max(unspent, 1),
            }
            with opening(own) as subjects:
                found = run_loop(subjects, policy.model_copy(update=terms), time.monotonic, on_step)
            proofs = {each.name: each for each in found.benchmarks}
            # A budget that was too short for the other cases takes nothing from this proof.
            is_red = any(each.gate_verdict is Verdict.REGRESSED for each in found.benchmarks)
            errors = () if is_red else (*outcome.errors, *found.errors)
            outcome = replace(outcome, errors=errors, interrupted=found.interrupted)
        benchmarks = tuple(self._joined(each, proofs.get(each.name)) for each in outcome.benchmarks)
        caveats = (each.caveat for each in self.searches.values() if each.caveat)
        return replace(outcome, benchmarks=benchmarks, caveats=(*outcome.caveats, *caveats))

    def _joined(self, benchmark: BenchmarkResult, proof: BenchmarkResult | None) -> BenchmarkResult:
        """Nobody wrote the case, so one that is cleared or cannot be run is only a remark."""
        search = self.searches.get(benchmark.name, GrowthSearch())
        notes, cases = [*benchmark.notes, *filter(None, [search.note])], []
        for case in proof.cases if proof else ():
            if search.suspect and case.verdict in (Verdict.REGRESSED, *UNSETTLED):
                found = {"grown": search.suspect.grown, "reproducer": search.suspect.reproducer}
                cases.append(case.model_copy(update=found))
            else:
                notes.append(
                    f"{case.name} looked far slower, but further runs did not bear that out"
                )
        joined = benchmark.with_verdict_of([benchmark, proof] if proof and cases else [benchmark])
        return joined.model_copy(
            update={"cases": (*benchmark.cases, *cases), "notes": tuple(notes)}
        )
