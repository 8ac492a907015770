"""The `benchmark` fixture, as pytest-benchmark and pytest-codspeed have it."""

from __future__ import annotations

from functools import partial

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any


class Timed:
    """What a `Meter` needs of a function, for something that is not one of an asv suite."""

    call: Callable[..., object]
    arguments: tuple[object, ...] = ()
    setups: Sequence[object] = ()
    awaited = False

    def setting(self, name: str, default: Any = None) -> Any:
        # A setup is for one call.
        return 1 if name == "number" else default

    def renew(self) -> None:
        pass

    def lend(self, time: Callable[[Callable[..., object], int], None], number: int) -> None:
        time(self.call, number)


class Target(Timed):
    """The callable that a test gave to the fixture."""

    def __init__(
        self,
        function: Callable[..., object],
        given: tuple[Sequence[object], Mapping[str, object]],
        setup: Callable[[], Any] | None,
        teardown: Callable[..., object] | None,
    ) -> None:
        self._function, self._given, self._setup, self._teardown = function, given, setup, teardown
        self.setups = [hook for hook in (setup, teardown) if hook]
        self.result: object = None
        self._named: Mapping[str, object] = {}
        self._set_up()

    def checked_call(self, *arguments: object) -> None:
        """A call whose result the test gets."""
        self.result = self._bound(*arguments)

    def renew(self) -> None:
        self.tear_down()
        self._set_up()

    def tear_down(self) -> None:
        if self._teardown:
            self._teardown(*self.arguments, **self._named)

    def _set_up(self) -> None:
        arguments, self._named = (self._setup and self._setup()) or self._given
        self.arguments = tuple(arguments)
        self._bound = partial(self._function, **self._named) if self._named else self._function
        self.call = self._bound


class BenchmarkFixture:
    # As under --benchmark-disable, so that a test does not look for statistics.
    enabled, disabled, stats = False, True, None

    def __init__(self, name: str, use: Callable[[Target], None]) -> None:
        self.name, self.fullname, self._use = name.rpartition("::")[2], name, use
        self.group: str | None = None
        self.extra_info: dict[str, object] = {}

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
        """How often to call it is perfwatch's choice."""
        timed = Target(target, (args, kwargs or {}), setup, teardown)
        self._use(timed)
        timed.tear_down()
        return timed.result
