"""The `benchmark` fixture, as pytest-benchmark and pytest-codspeed have it."""

from __future__ import annotations

from functools import partial
from inspect import CORO_CREATED, getcoroutinestate, iscoroutinefunction, unwrap

from ..clock import perf_counter
from ..endings import Unmeasurable
from ..timed import Timed
from .output import forget_output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

    from ..meter import Meter


class BenchmarkTarget(Timed):
    """The callable that a test gave to the fixture."""

    def __init__(
        self,
        function: Callable[..., object],
        given: tuple[Sequence[object], Mapping[str, object]],
        setup: Callable[[], Any] | None,
        teardown: Callable[..., object] | None,
    ) -> None:
        super().__init__(function, getattr(function, "__name__", ""))
        self._function, self._given, self._setup, self._teardown = function, given, setup, teardown
        self.setups = [hook for hook in (setup, teardown) if hook]
        self.result: object = None
        self._named: Mapping[str, object] = {}
        self.call_s = float("inf")
        self.set_up()

    def checked_call(self, *arguments: object) -> None:
        """A call whose result the test gets."""
        start = perf_counter()
        self.result = self.checked(self._bound(*arguments))
        self.call_s = perf_counter() - start

    def lend(self, meter: Meter, number: int) -> None:
        super().lend(meter, number)
        forget_output()

    def set_up(self) -> None:
        arguments, self._named = (self._setup and self._setup()) or self._given
        self.arguments = tuple(arguments)
        self._bound = partial(self._function, **self._named) if self._named else self._function
        self.call = self._bound

    def tear_down(self) -> None:
        if self._teardown:
            self._teardown(*self.arguments, **self._named)


class OneRound(dict):  # type: ignore[type-arg]
    """`benchmark.stats`, and its own `stats`, after one round that took this long."""

    def __init__(self, call_s: float) -> None:
        times = ("min", "max", "mean", "median", "q1", "q3", "ld15iqr", "hd15iqr", "total")
        spreads = ("stddev", "iqr", "iqr_outliers", "stddev_outliers")
        self.update(dict.fromkeys(times, call_s), **dict.fromkeys(spreads, 0), outliers="0;0")
        self.update(rounds=1, iterations=1, ops=call_s and 1 / call_s, data=[call_s], stats=self)
        self.__dict__ = self


class BenchmarkFixture:
    enabled, disabled, skipped, has_error = True, False, False, False

    def __init__(self, request: Any, use: Callable[[BenchmarkTarget], None]) -> None:
        self._request, self._use, node = request, use, request.node
        self.name, self.fullname = node.name, node.nodeid
        variant, marker = getattr(node, "callspec", None), node.get_closest_marker("benchmark")
        self.param, self.params = getattr(variant, "id", None), getattr(variant, "params", None)
        self.group = marker.kwargs.get("group") if marker else None
        self.extra_info: dict[str, object] = {}
        self.stats: OneRound | None = None

    def __call__(self, function: Callable[..., object], /, *args: object, **kwargs: object) -> Any:
        return self.pedantic(function, args, kwargs)

    def pedantic(
        self,
        target: Callable[..., object],
        args: Sequence[object] = (),
        kwargs: Mapping[str, object] | None = None,
        setup: Callable[[], object] | None = None,
        teardown: Callable[..., object] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        """How often to call it is perfwatch's choice. Both plugins return a coroutine unstarted."""
        timed = BenchmarkTarget(target, (args, kwargs or {}), setup, teardown)
        if iscoroutinefunction(target) and iscoroutinefunction(unwrap(self._request.node.obj)):
            # Only the test's own event loop can run it, so the whole test is timed.
            result = timed.call(*timed.arguments)
            self._request.addfinalizer(partial(_check_awaited, result))
        else:
            self._use(timed)
            self.stats = OneRound(timed.call_s)
            result = timed.call(*timed.arguments) if timed.awaited else timed.result
        timed.tear_down()
        return result

    def weave(self, target: object, **options: object) -> None:
        import aspectlib

        def aspect(function: Callable[..., object]) -> Callable[..., object]:
            return lambda *args, **kwargs: self(function, *args, **kwargs)

        self._request.addfinalizer(aspectlib.weave(target, aspect, **options).rollback)

    patch = weave


def _check_awaited(coroutine: Any) -> None:
    if getcoroutinestate(coroutine) == CORO_CREATED:
        raise Unmeasurable("never awaits the coroutine that `benchmark` returns. Add `await`.")
