"""The result of a check. These records are the result file, field for field."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum, StrEnum
from statistics import median
from typing import Literal, Self

from pydantic import Field, computed_field

from perfwatch.model.added_cases import clock_of
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.coverage import Coverage
from perfwatch.model.explanation import Cause, Explanation, Hotspot
from perfwatch.model.grown import GrownInput
from perfwatch.model.record import Record
from perfwatch.model.trailer import NOISE_ROOM, Trailer

FORMAT_VERSION = 1
# The `method` of a case that runs no changed code. It was not timed.
SAME_CODE_METHOD = "same-code"

Better = Literal["lower", "higher"]
SideName = Literal["baseline", "candidate"]
Direction = Literal["slower", "faster"]
Judge = Literal["cases", "together"]
SIDES: tuple[SideName, SideName] = ("baseline", "candidate")


class Verdict(StrEnum):
    """Listed from worst to best."""

    FAILED = "failed"
    REGRESSED = "regressed"
    FLAKY = "flaky"
    INCONCLUSIVE = "inconclusive"
    CHANGED = "changed"
    REMOVED = "removed"
    IMPROVED = "improved"
    UNCHANGED = "unchanged"
    NEW = "new"
    # It fails on the baseline, so there is nothing to compare with.
    BROKEN = "broken"
    SKIPPED = "skipped"


UNSETTLED = (Verdict.FLAKY, Verdict.INCONCLUSIVE)
NOT_COMPARED = (Verdict.FAILED, Verdict.REMOVED, Verdict.NEW, Verdict.BROKEN, Verdict.SKIPPED)


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=list(Verdict).index)


class ExitStatus(IntEnum):
    PASSED = 0
    FAILED = 1
    COULD_NOT_CHECK = 2
    INTERRUPTED = 130


class Threshold(Record):
    """A fraction (0.05) if `unit` is None, otherwise an amount in that base unit."""

    amount: float = Field(gt=0)
    unit: str | None = None
    # In seconds. A time must also change by this much.
    floor: float = Field(default=0, ge=0)
    # Likewise, for a case so noisy that less means nothing. Less is neither shown nor added up.
    margin: float = Field(default=0, ge=0)

    @property
    def least_s(self) -> float:
        return max(self.floor, self.margin)

    def at(self, reference: float) -> float:
        """The amount that counts where the baseline has this value."""
        if self.unit is None:
            return max(self.amount, self.least_s / reference) if reference > 0 else self.amount
        return max(self.amount, self.least_s)

    def seconds_at(self, time_s: float) -> float:
        """The same of a time, in seconds even if the threshold is a fraction."""
        return self.at(time_s) * (1 if self.unit else time_s)


class Change(Record):
    """candidate / baseline - 1, or candidate - baseline. A bound of None is open."""

    estimate: float | None
    low: float | None = None
    high: float | None = None
    level: float | None = None
    kind: Literal["ratio", "difference"] = "ratio"

    def loss(self, better: Better, *, at_worst: bool = False) -> float:
        """The fraction by which it is worse. Infinite if that cannot be said, as of a zero."""
        bound = self.high if better == "lower" else self.low
        value = bound if at_worst and bound is not None else self.estimate
        if value is None or (self.kind != "ratio" and value):
            return math.inf if value is None or (value > 0) == (better == "lower") else -math.inf
        # Without what rounding may add to a change of exactly the size that is accepted.
        return round(value if better == "lower" else -value, 9)


class Look(Record):
    """One test of a case. `restart` says why more pairs were asked for."""

    pairs: int
    restart: str | None = None


class FailureKind(StrEnum):
    TIMEOUT = "timeout"
    OTHER = "other"


class Failure(Record):
    """A run that gave no value."""

    side: SideName
    case: str
    reason: str
    seed: int | None = None
    output: str = ""
    kind: FailureKind = FailureKind.OTHER


class CaseResult(Record):
    name: str
    metric: str
    unit: str
    better: Better
    mode: str
    verdict: Verdict
    change: Change | None = None
    baseline: tuple[float, ...] = ()
    candidate: tuple[float, ...] = ()
    clock: str | None = None
    # Why the sides did not share a core, to follow "because".
    mode_reason: str | None = None
    method: str | None = None
    # Which rules it was judged by: `timing`, `count`, `steady` or `exact`.
    kind: str | None = None
    threshold: Threshold | None = None
    # It is proven to have changed by the threshold, and is `unchanged` only because of the floor.
    under_floor: Direction | None = None
    # It has regressed, by no more than a trailer accepts.
    accepted: bool = False
    # Cases with the same job were measured by the same processes.
    job: str | None = None
    seeds: tuple[int, ...] = ()
    candidate_first: tuple[bool, ...] = ()
    # Positions of the runs that missed their target and hold the penalty.
    baseline_missed: tuple[int, ...] = ()
    candidate_missed: tuple[int, ...] = ()
    looks: tuple[Look, ...] = ()
    notes: tuple[str, ...] = ()
    # For a grown input: what it is, and a test that shows the slowdown.
    grown: GrownInput | None = None
    reproducer: str | None = None

    @property
    def is_same_code(self) -> bool:
        return self.verdict is Verdict.UNCHANGED and self.method == SAME_CODE_METHOD

    @property
    def is_noisy(self) -> bool:
        return self.kind not in ("exact", "steady")

    @property
    def loss_with_room(self) -> float:
        """The most that measuring it again is likely to find."""
        loss = self.change.loss(self.better, at_worst=True) if self.change else math.inf
        return loss * NOISE_ROOM if self.is_noisy else loss

    def thresholds_worse(self, *, floor: bool = True) -> float:
        """By how many it looks worse. Negative is better."""
        before = median(self.baseline or [0])
        if not (self.change and self.threshold) or before <= 0:
            return 0
        own = self.threshold if floor else self.threshold.model_copy(update={"floor": 0})
        loss = self.change.loss(self.better)
        return loss * (before if own.unit else 1) / own.at(before) if math.isfinite(loss) else 0

    @property
    def leaves_gap(self) -> bool:
        """It could not be compared, and may run some of the change."""
        return self.verdict is Verdict.BROKEN and self.method != SAME_CODE_METHOD


class BenchmarkResult(Record):
    name: str
    verdict: Verdict
    joined_pvalue: float | None = None
    cases: tuple[CaseResult, ...] = ()
    # The mean change of the cases that the joiner judged together.
    change: Change | None = None
    judge: Judge = "cases"
    min_pairs: int = 0
    epsilon: float = 0
    penalty: float | None = None
    seconds: float = 0
    failures: tuple[Failure, ...] = ()
    notes: tuple[str, ...] = ()
    causes: tuple[Cause, ...] = ()
    # For each case, the function that gained most comes first.
    hotspots: tuple[Hotspot, ...] = ()
    explanations: tuple[Explanation, ...] = ()
    # Where trailers accept all its regressions, the verdict that it would have without them.
    verdict_of_rest: Verdict | None = None

    @property
    def gate_verdict(self) -> Verdict:
        """The one that can fail the check."""
        is_regressed = self.verdict is Verdict.REGRESSED
        return self.verdict_of_rest if is_regressed and self.verdict_of_rest else self.verdict

    @property
    def is_accepted(self) -> bool:
        return self.gate_verdict is not self.verdict

    def with_verdict_of(self, parts: Iterable["BenchmarkResult"]) -> Self:
        """The worst of theirs."""
        verdicts, for_gate = zip(*((p.verdict, p.gate_verdict) for p in parts), strict=True)
        verdict, rest = worst(verdicts), worst(for_gate)
        update = {"verdict": verdict, "verdict_of_rest": None if rest is verdict else rest}
        return self.model_copy(update=update)

    @property
    def own_cases(self) -> tuple[CaseResult, ...]:
        """Without those that perfwatch added."""
        return tuple(case for case in self.cases if not (clock_of(case.name) or case.grown))


class Side(Record):
    """A commit, or a result file (then `commit` is None). `dirty` means uncommitted changes."""

    commit: str | None = None
    label: str = ""
    dirty: bool = False
    # A hash of the commit with those changes, which is in no repository.
    snapshot: str | None = None
    # For a test merge, the last commit of the branch. The result's line numbers are the branch's.
    branch_tip: str | None = None


class Policy(Record):
    alpha: float = 0.01
    fail_on: tuple[Verdict, ...] = (Verdict.REGRESSED,)
    # `unmeasured` in the config's `fail_on`, which is about code and not about a case.
    fail_on_unmeasured: bool = False
    require_gain: bool = False
    budget_s: float | None = None
    seed: int | None = None
    # Of the whole check, not of one shard: alpha is split over them.
    benchmark_count: int = 1
    case_count: int | None = None


class SuitePart(Record):
    """The cases that one shard took of a benchmark that is split over all of them."""

    benchmark: str
    # Of the names of all the benchmark's cases.
    digest: str
    held: tuple[str, ...] = ()


class Shard(Record):
    """One part of a check that was split over machines. `index` counts from 1."""

    index: int = Field(ge=1)
    count: int = Field(ge=1)
    # Of the config and options, which must be the same for every shard.
    fingerprint: str
    parts: tuple[SuitePart, ...] = ()


class Machine(Record):
    system: str = ""
    processor: str = ""
    cores: int = 0
    python: str = ""


class Drift(Record):
    """A shift of the whole suite. It informs and never fails a check."""

    benchmarks: int
    # Positive is worse, whatever each benchmark's direction.
    estimate: float
    pvalue: float


class Tally(Record):
    """Every case of either side. The other four add up to `cases`."""

    cases: int
    settled: int
    same_code: int
    unsettled: int
    not_compared: int


class Gain(Record):
    """The names of the cases that decide a check which requires a gain, or of whole benchmarks."""

    proven: tuple[str, ...]
    worse: tuple[str, ...]
    # Not settled, left without a comparison, or the only hope of a gain when the budget ended.
    open: tuple[str, ...]

    @classmethod
    def of(cls, benchmarks: Sequence[BenchmarkResult]) -> Self:
        proven, worse, unknown = list[str](), list[str](), list[str]()
        doubtful = (*UNSETTLED, Verdict.FAILED, Verdict.REMOVED)
        for each in benchmarks:
            # A benchmark that is judged together is the case, and answers for those that it holds.
            is_one = each.judge == "together" and each.verdict is Verdict.IMPROVED
            for case in each.cases:
                if case.verdict is Verdict.IMPROVED or case.under_floor == "faster":
                    proven.append(case.name)
                elif case.verdict is Verdict.REGRESSED or case.under_floor == "slower":
                    worse.append(case.name)
                elif case.leaves_gap or (case.verdict in doubtful and not is_one):
                    unknown.append(case.name)
            if all(case.verdict is not each.verdict for case in each.cases):
                proven += [each.name] * is_one
                worse += [each.name] * (each.verdict is Verdict.REGRESSED)
                unknown += [each.name] * (each.verdict in doubtful)
        if not (proven or worse):
            cases = (c for b in benchmarks for c in b.cases if c.verdict is Verdict.UNCHANGED)
            unknown += (case.name for case in cases if case.thresholds_worse(floor=False) < -1)
        return cls(proven=tuple(proven), worse=tuple(worse), open=tuple(unknown))


class Result(Record):
    format_version: int = FORMAT_VERSION
    baseline: Side
    candidate: Side
    benchmarks: tuple[BenchmarkResult, ...]
    # Only a check has it.
    coverage: Coverage | None = None
    policy: Policy = Policy()
    machine: Machine | None = None
    drift: Drift | None = None
    shard: Shard | None = None
    # Who or what accepted the verdicts in `fail_on`, such as a label. They then fail nothing.
    accepted: str | None = None
    # Those of the commits that the baseline lacks. Each case says whether one accepted it.
    trailers: tuple[Trailer, ...] = ()
    # A CI job fills in these two: the label that would accept them, and what a commit's hash and
    # a path are added to for a file's web page.
    accept_label: str | None = None
    source_pages: str | None = None
    # And this one: what a path of perfwatch's own repository is added to.
    manual_pages: str | None = None
    # Why the check is incomplete. Any entry means exit status 2.
    errors: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    # Those of the notices that have a kind. Add to them with `with_caveats`.
    caveats: tuple[Caveat, ...] = ()
    interrupted: bool = False
    # The config file's path from the repository's root.
    config: str | None = None
    reproduce: str | None = None
    started: str | None = None
    seconds: float = 0
    perfwatch_version: str = ""

    def with_caveats(self, caveats: Iterable[Caveat]) -> Self:
        every = tuple(dict.fromkeys((*self.caveats, *caveats)))
        notices = tuple(dict.fromkeys((*self.notices, *(each.text for each in every))))
        return self.model_copy(update={"caveats": every, "notices": notices})

    def has_caveat(self, kind: CaveatKind) -> bool:
        return any(each.kind is kind for each in self.caveats)

    def each_case(self) -> Iterator[CaseResult]:
        return (case for benchmark in self.benchmarks for case in benchmark.cases)

    def verdicts(self) -> set[Verdict]:
        """Of the benchmarks and of their cases."""
        own = {each.verdict for each in self.benchmarks}
        return own | {case.verdict for case in self.each_case()}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def tally(self) -> Tally:
        verdicts = Counter(case.verdict for case in self.each_case())
        same_code = sum(case.is_same_code for case in self.each_case())
        unsettled = sum(verdicts[each] for each in UNSETTLED)
        not_compared = sum(verdicts[each] for each in NOT_COMPARED)
        return Tally(
            cases=verdicts.total(),
            settled=verdicts.total() - same_code - unsettled - not_compared,
            same_code=same_code,
            unsettled=unsettled,
            not_compared=not_compared,
        )

    @property
    def compared_nothing(self) -> bool:
        """Whether no case runs on both sides, though none has failed."""
        found = {case.verdict for each in self.benchmarks for case in each.own_cases}
        # An added case can give a benchmark a verdict though none of its own cases was compared.
        found |= {each.verdict for each in self.benchmarks if each.own_cases == each.cases}
        return bool(found) and found <= {*NOT_COMPARED} - {Verdict.FAILED}

    @property
    def offending(self) -> tuple[BenchmarkResult, ...]:
        """The benchmarks that have, or hold a case that has, a verdict in `fail_on`."""
        fail_on = set(self.policy.fail_on)
        # The joiner settles a benchmark without settling each of its cases.
        decisive = fail_on - {Verdict.INCONCLUSIVE}
        return tuple(
            benchmark
            for benchmark in self.benchmarks
            if benchmark.gate_verdict in fail_on
            or any(case.verdict in decisive and not case.accepted for case in benchmark.cases)
        )

    @property
    def trailers_accept_some(self) -> bool:
        whole = any(each.is_accepted for each in self.benchmarks)
        return whole or any(case.accepted for case in self.each_case())

    @computed_field  # type: ignore[prop-decorator]
    @property
    def gain(self) -> Gain | None:
        return Gain.of(self.benchmarks) if self.policy.require_gain else None

    @property
    def lacks_gain(self) -> bool:
        """Nothing accepts this. One shard cannot tell what the others proved."""
        gain = self.gain
        if gain is None:
            return False
        return bool(gain.worse) if self.shard else bool(gain.worse or gain.open or not gain.proven)

    @property
    def fails_as_unmeasured(self) -> bool:
        """One shard cannot tell what the others timed."""
        is_asked = self.policy.fail_on_unmeasured and not self.shard
        return bool(is_asked and self.coverage and self.coverage.has_unmeasured)

    @property
    def offends(self) -> bool:
        """Whether the check fails unless it is accepted."""
        return bool(self.offending) or self.fails_as_unmeasured

    @property
    def exit_status(self) -> ExitStatus:
        if self.interrupted:
            return ExitStatus.INTERRUPTED
        verdicts = {benchmark.verdict for benchmark in self.benchmarks}
        # A shard may be empty, where there are more of them than benchmarks.
        if self.errors or not (verdicts or self.shard) or Verdict.FAILED in verdicts:
            return ExitStatus.COULD_NOT_CHECK
        fails = self.lacks_gain or (self.offends and not self.accepted)
        return ExitStatus.FAILED if fails else ExitStatus.PASSED

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return self.exit_status is ExitStatus.PASSED
