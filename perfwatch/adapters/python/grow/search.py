"""Screening many inputs cheaply, and following the few that look worse on the candidate."""

import heapq
import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import NamedTuple

from perfwatch.adapters.python.grow.bench import Growable, Slot, Timing, Trial, scope_of
from perfwatch.adapters.python.grow.calls import NotedCall, by_promise
from perfwatch.adapters.python.grow.inputs import inputs_like
from perfwatch.adapters.python.grow.leads import Curves, Lead
from perfwatch.adapters.python.grow.targets import Targets
from perfwatch.adapters.python.grow.vocabulary import vocabulary_of
from perfwatch.adapters.python.hosts import Host

# Shares of the time: for noting calls, until no call gets a second turn, and until all ends.
_NOTING, _SCREENING, _FOLLOWING = 1 / 20, 1 / 4, 3 / 4
_MOST_CALLS, _MOST_DESCRIBED = 10, 30
# The most inputs that are offered for a call's turn.
_MOST_IN_A_TURN = 800
_FIRST_N = 3
# What a character or an item is taken to cost, where a call cannot be repeated to find out.
_USUAL_S = 1e-6
# The sides may differ this much by chance.
_NOISE_RATIO, _NOISE_S = 1.5, 0.0003


class _Round(NamedTuple):
    """An input grows until it takes the goal or has the size. All of them get `seconds`."""

    size: float
    goal_s: float
    most_s: float
    seconds: float


_SMALL, _LARGE = _Round(8000, 0.002, 0.02, 0.3), _Round(math.inf, 0.02, 0.1, 0.1)


class _Tried(NamedTuple):
    trial: Trial
    timing: Timing
    # Of the candidate's time to the baseline's, or 0 if that says nothing.
    ratio: float


@dataclass
class _Subject:
    growable: Growable
    # Inputs are taken from these in turn.
    sources: list[Iterator[Trial]]
    waiting: list[Trial] = field(default_factory=list)
    is_new: bool = True
    # A lead must look worse than this. It rises when one has come to nothing at great cost.
    bar: float = _NOISE_RATIO


class InputSearch:
    def __init__(self, host: Host, targets: Targets, own: Sequence[str], seconds: float) -> None:
        self._host, self._own, self._seconds, self._start = host, own, seconds, time.monotonic()
        self._changed = {path: sorted(spans) for path, spans in targets.spans.items()}
        self.vocabulary = vocabulary_of(targets.edited | targets.literals)
        # Not the check's seed, so that checking a fix tries the same inputs.
        self._dice = Random(0)
        # The changed functions' lines that some input has run, and the inputs that were tried.
        self._lines: set[object] = set()
        self._done: set[object] = set()
        self.calls = self.refused = self.inputs = 0

    def run(self, is_wanted: Callable[[str], bool]) -> tuple[Growable, Curves] | None:
        """The first fair input on which the sides are far apart. It is not proven yet."""
        noted = [call for call in self._note() if is_wanted(call.function)]
        self._lines.update(*(call.lines for call in noted))
        end = self._after(_SCREENING)
        fresh = filter(
            None, map(self._describe, itertools.islice(by_promise(noted), _MOST_DESCRIBED))
        )
        again: list[_Subject] = []
        found = None
        for subject in itertools.chain(itertools.islice(fresh, _MOST_CALLS), again):
            is_inner = subject.growable.call.is_inner
            # Every call gets a first turn, or a slow machine would miss what a quick one finds.
            if time.monotonic() > end and (found or not subject.is_new):
                break
            # A call that users can make would show it better.
            if found and is_inner:
                continue
            if curves := self._take_turn(subject, end):
                found = subject.growable, curves
                if not is_inner:
                    break
            again += [subject] * bool(subject.waiting or subject.sources)
        return found

    def _take_turn(self, subject: _Subject, end: float) -> Curves | None:
        """It goes on for as long as its inputs get to new lines."""
        while True:
            known = len(self._lines)
            curves = self._follow(subject, self._screen(subject))
            if curves or len(self._lines) == known or time.monotonic() > end:
                return curves

    def _follow(self, subject: _Subject, leads: Sequence[_Tried]) -> Curves | None:
        for trial, timing, ratio in leads:
            lead = Lead(self._host, subject.growable, trial, self._after(_FOLLOWING))
            if curves := lead.follow(timing):
                if curves.is_fair(is_outermost=not subject.growable.call.is_inner):
                    return curves
                subject.bar = max(subject.bar, 2 * ratio)
        return None

    def _after(self, share: float) -> float:
        return self._start + share * self._seconds

    def _note(self) -> Iterator[NotedCall]:
        request = {
            "probe": "note",
            "scope": scope_of(self._host, "candidate", self._own, self._changed),
        }
        end = None
        for name in self._host.addresses:
            since = time.monotonic()
            notes = self._host.probe("candidate", name, request, row="note") or ()
            now = time.monotonic()
            # The first pays for the start. A slow case would use up the time, as each turn runs it.
            if end is None or now - since < _NOTING * self._seconds:
                yield from (NotedCall.of(name, each) for each in notes)
            end = end or now + _NOTING * self._seconds
            if now > end:
                break

    def _describe(self, call: NotedCall) -> _Subject | None:
        if time.monotonic() > self._after(_FOLLOWING):
            return None
        growable = Growable(call, self._own, self._changed)
        found = growable.ask(self._host, "candidate", "describe")
        self.refused += bool(found and found.get("refused"))
        if not found or not found["slots"]:
            return None
        self.calls += 1
        slots = sorted(map(Slot._make, found["slots"]), key=lambda s: -s.size / len(s.path) ** 2)

        def weighted(rank: int, slot: Slot) -> Iterator[tuple[int, Trial]]:
            return ((at * rank**2, each) for at, each in enumerate(self._trials(slot, slot.value)))

        merged = heapq.merge(*itertools.starmap(weighted, enumerate(slots, 1)), key=lambda t: t[0])
        return _Subject(
            replace(growable, repeats=found["repeats"]), [(trial for _, trial in merged)]
        )

    def _trials(self, slot: Slot, value: object) -> Iterator[Trial]:
        inputs = inputs_like(value, slot.size, self.vocabulary, self._dice)
        return (Trial(slot, each) for each in inputs)

    def _screen(self, subject: _Subject) -> list[_Tried]:
        """One batch of inputs. Gives the leads, the best first."""
        self._refill(subject)
        tried, count = self._compare(subject, subject.waiting, _SMALL)
        del subject.waiting[:count]
        self.inputs += len(tried)
        for trial, timing, _ in sorted(tried, key=lambda each: -len(each.timing.lines)):
            if not timing.lines <= self._lines and isinstance(trial.slot.value, str | bytes):
                # It gets to code that no test does, so its own pieces are worth trying next.
                self._lines |= timing.lines
                value = eval(trial.input.expression, {"n": 2, "original": trial.slot.value})
                subject.sources += [iter(subject.waiting), self._trials(trial.slot, value)]
                subject.waiting = []
        if tried and max(each.ratio for each in tried) <= 2 * subject.bar:
            # Some costs show only at sizes that few inputs can be given. Those go to the ones that
            # look worst or work the changed code hardest, and in the first turn to the plainest.
            worst = heapq.nlargest(2, tried, key=lambda each: each.ratio)
            chosen = [each for each in worst if each.ratio > subject.bar] + tried[: subject.is_new]
            chosen += [max(tried, key=lambda each: each.timing.steps / each.trial.input.step**0.5)]
            trials = list({id(each): each.trial for each in chosen}.values())
            tried = self._compare(subject, trials, _LARGE)[0]
        subject.is_new = False
        worst = heapq.nlargest(2, tried, key=lambda each: each.ratio)
        return [each for each in worst if each.ratio > subject.bar]

    def _refill(self, subject: _Subject) -> None:
        while subject.sources and len(subject.waiting) < _MOST_IN_A_TURN:
            if trial := next(source := subject.sources.pop(), None):
                subject.sources.insert(0, source)
                subject.waiting.append(trial)
        function = subject.growable.call.function
        own = {(function, each.slot.path, each.input.expression): each for each in subject.waiting}
        subject.waiting = [each for key, each in own.items() if key not in self._done]

    def _compare(
        self, subject: _Subject, trials: Sequence[Trial], terms: _Round
    ) -> tuple[list[_Tried], int]:
        """Those that get to the changed code, and the number that there was time for."""
        growable, how = (
            subject.growable,
            {"together": subject.growable.repeats, "most_s": terms.most_s},
        )
        sized = [(each, min(_FIRST_N, n), n) for each in trials for n in [each.n_for(terms.size)]]
        goal_s = terms.goal_s
        if not subject.growable.repeats:
            sized, goal_s = [(each, each.n_for(terms.goal_s / _USUAL_S), 0) for each in trials], 0
        news = growable.time(
            self._host, "candidate", sized, goal_s=goal_s, seconds=terms.seconds, **how
        )
        done = list(zip(trials, news, strict=False))
        function = growable.call.function
        self._done.update((function, each.slot.path, each.input.expression) for each, _ in done)
        ran = [(trial, new) for trial, new in done if new]
        slow = {at: (t, new.n, new.n) for at, (t, new) in enumerate(ran) if new.seconds > _NOISE_S}
        olds = growable.time(self._host, "baseline", list(slow.values()), **how) if slow else []
        ratios = {
            at: ran[at][1].seconds / (old.seconds + _NOISE_S / 3)
            for at, old in zip(slow, olds, strict=True)
            if old and not old.stopped
        }
        return [_Tried(*each, ratios.get(at, 0)) for at, each in enumerate(ran)], len(done)
