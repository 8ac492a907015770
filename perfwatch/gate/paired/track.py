"""One case's pairs and looks so far, and the record that they end in."""

import math
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from perfwatch.gate.paired.case import EXACT_METHOD, CaseFinding, WhyOpen
from perfwatch.gate.paired.evidence import Evidence, mean_shift
from perfwatch.gate.paired.floor import UnderFloor
from perfwatch.gate.verdicts import UNPROVEN_GAIN
from perfwatch.model.metric import Kind
from perfwatch.model.result import NOT_COMPARED, CaseResult, Change, Look, Verdict
from perfwatch.model.sampling import MEAN_METHOD, Case, Draw, JobState, Reading
from perfwatch.units import format_amount, plural


@cache
def _look(pairs: int, restart: WhyOpen | None) -> Look:
    return Look(pairs=pairs, restart=restart.value if restart else None)


class Track:
    def __init__(self, case: Case, job: str, state: JobState) -> None:
        self.case, self.job, self.state = case, job, state
        # The most that its job has ever asked for.
        self.min_pairs = state.min_pairs
        # The fewest pairs that show whether it looks bad. Its family knows.
        self.screening = 0
        # The last look that it has paid for. It outlasts `clear`, so that none is taken twice.
        self.looked_at = 0
        # The pairs that it is cheap enough to take in search of a rare slow run.
        self.spare_pairs = 0
        # The fraction by which a trailer lets it get worse. Its benchmark knows.
        self.limit: float | None = None
        self.clear()

    def clear(self) -> None:
        self.rows: list[tuple[Draw, Reading]] = []
        self.looks: list[Look] = []
        self.finding: CaseFinding | None = None
        self.verdict: Verdict | None = None
        # The joiner settled the benchmark, so it does not matter that this case is still open.
        self.excused = False
        # It has been among the worst-looking cases whenever those were picked.
        self.shortlisted = True
        # It could have been called `unchanged`, and stayed open only for a closer look.
        self.was_cleared = False
        self.under_floor: UnderFloor | None = None
        self.looked_doubled = False
        self.notes: list[str] = []
        self.__dict__.pop("evidence", None)

    def add(self, draw: Draw, reading: Reading) -> None:
        self.__dict__.pop("evidence", None)
        self.rows.append((draw, reading))
        if self.case.kind is Kind.STEADY and reading != self.rows[0][1]:
            self.case, self.finding = replace(self.case, kind=Kind.COUNT), None
            self.was_cleared = False

    @property
    def is_open(self) -> bool:
        return self.verdict is None and not self.excused and self.state.ended is None

    @property
    def is_in_doubt(self) -> bool:
        return self.is_open and not self.was_cleared

    @property
    def is_seen(self) -> bool:
        return len(self.rows) >= self.screening

    @property
    def suspicion(self) -> float:
        """By how many thresholds it looks worse."""
        return self.evidence.typical / self.evidence.scale.worse_by(1)

    @property
    def is_beyond_margin(self) -> bool:
        """In every pair so far. Only an added case, such as an import, has a margin."""
        if not (self.case.threshold.margin and self.rows):
            return False
        return bool(self.evidence.differences.min() > self.evidence.scale.worse_by(1))

    @property
    def looks_better(self) -> bool:
        """By more than the threshold, were there no floor."""
        return self.evidence.typical < self.evidence.scale_without_floor.worse_by(-1)

    def is_within_limit(self, point: float) -> bool:
        if self.limit is None:
            return False
        return self.evidence.scale.change(point).loss(self.case.better) <= self.limit

    @property
    def is_accepted(self) -> bool:
        """Whether its last look found a regression that a trailer accepts."""
        finding = self.finding
        if finding is None or finding.verdict is not Verdict.REGRESSED or self.state.ended:
            return False
        return self.is_within_limit(finding.estimate)

    @property
    def is_owed_pairs(self) -> bool:
        """Whether it is among the worst-looking cases, and could not have been proven worse."""
        could_prove = self.finding is not None and self.finding.could_prove
        return self.is_in_doubt and self.shortlisted and self.is_seen and not could_prove

    @property
    def urgency(self) -> float:
        """From 1 on it may use the end of the budget. A proof that is under way goes on first."""
        if self.is_owed_pairs:
            return max(1, self.suspicion) * math.sqrt(len(self.rows))
        return self.suspicion

    @cached_property
    def evidence(self) -> Evidence:
        baseline = np.array([reading[0] for _, reading in self.rows], dtype=float)
        candidate = np.array([reading[1] for _, reading in self.rows], dtype=float)
        return Evidence(self.case, baseline, candidate)

    @property
    def source(self) -> str:
        """Cases with the same one share a process or a start, and so their luck."""
        return self.state.group or self.job

    @property
    def seeds(self) -> list[int]:
        return [draw[0] for draw, _ in self.rows]

    def record_look(self, restart: WhyOpen | None) -> None:
        if self.looks and self.looks[-1].pairs == len(self.rows):
            self.looks.pop()
        self.looks.append(_look(len(self.rows), restart))

    @property
    def outcome(self) -> Verdict:
        """The verdict, with the job's failures taken into account."""
        if self.state.ended:
            return self.state.ended
        if self.state.flaky and self.verdict is not Verdict.REGRESSED:
            return Verdict.FLAKY
        return self.verdict or Verdict.INCONCLUSIVE

    @property
    def gate_outcome(self) -> Verdict:
        """Without a regression that is accepted."""
        if self.outcome is Verdict.REGRESSED and self.is_accepted:
            return Verdict.FLAKY if self.state.flaky else Verdict.UNCHANGED
        return self.outcome

    def result(self) -> CaseResult:
        case, readings = self.case, [reading for _, reading in self.rows]
        method = self.finding.method if self.finding else None
        hidden = self.under_floor if self.outcome is Verdict.UNCHANGED else None
        return CaseResult(
            name=case.name,
            metric=case.metric,
            unit=case.unit,
            better=case.better,
            mode=self.state.mode,
            mode_reason=self.state.mode_reason,
            clock=None if case.unit == "B" else self.state.clock,
            verdict=self.outcome,
            change=None if self.outcome in NOT_COMPARED else self._change(method),
            baseline=tuple(reading[0] for reading in readings),
            candidate=tuple(reading[1] for reading in readings),
            method=method,
            kind=case.kind.name.lower(),
            threshold=case.threshold,
            under_floor=hidden.direction if hidden and hidden.proven else None,
            accepted=self.gate_outcome is not self.outcome,
            job=self.job,
            seeds=tuple(self.seeds),
            candidate_first=tuple(draw.candidate_first for draw, _ in self.rows),
            baseline_missed=tuple(at for at, each in enumerate(readings) if each.baseline_missed),
            candidate_missed=tuple(at for at, each in enumerate(readings) if each.candidate_missed),
            looks=tuple(self.looks),
            notes=(*self.state.notes, *self.notes, *self._caveats(method)),
        )

    def _change(self, method: str | None) -> Change | None:
        if not self.rows:
            return None
        evidence = self.evidence
        if method == EXACT_METHOD or evidence.pairs < 2:
            exact = float(evidence.differences[0])
            return evidence.scale.change(exact, (exact, exact) if method else None)
        shift = mean_shift([evidence]) if method == MEAN_METHOD else evidence.shift()
        return evidence.scale.summarise(shift)

    def _caveats(self, method: str | None) -> list[str]:
        reason = self.state.mode_reason
        caveats = [f"the sides ran in turn because {reason}"] if reason else []
        if self.excused and self.verdict is None:
            caveats.append("not settled on its own, since its benchmark already had a verdict")
        if self.verdict is Verdict.UNCHANGED and (hidden := self.under_floor):
            floor = format_amount(self.case.threshold.floor, "s")
            verb = "is" if hidden.proven else "looks"
            caveats.append(f"it {verb} {hidden.direction}, but by less than the floor of {floor}")
        if self.verdict is Verdict.UNCHANGED and self.suspicion < -1:
            caveats.append(UNPROVEN_GAIN)
        if method == MEAN_METHOD and self.case.kind is Kind.TIMING:
            caveats.append("judged on the mean, because some candidate runs were far worse")
        if self.verdict is Verdict.UNCHANGED and self.finding and self.finding.wild_runs:
            runs = plural(self.finding.wild_runs, "far slower run")
            caveats.append(f"the candidate had {runs} in {len(self.rows):,}, which may be chance")
        baseline = sum(reading.baseline_missed for _, reading in self.rows)
        candidate = sum(reading.candidate_missed for _, reading in self.rows)
        if baseline or candidate:
            caveats.append(
                f"{plural(baseline, 'baseline run')} and {plural(candidate, 'candidate run')} "
                "missed the target and count as the penalty"
            )
        return caveats
