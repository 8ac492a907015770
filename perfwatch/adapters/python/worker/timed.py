"""What a `Meter` times: a suite's function, a test, or what a test gives to `benchmark`."""

from __future__ import annotations

from types import AsyncGeneratorType, CoroutineType, GeneratorType

from .endings import Unmeasurable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from .meter import Meter


class Timed:
    arguments: tuple[object, ...] = ()
    setups: Sequence[object] = ()
    # The work goes on after a call has returned, as a coroutine's does. None until that is known.
    awaited: bool | None = False
    _loop: Any = None

    def __init__(self, call: Callable[..., Any], name: str = "") -> None:
        self.call, self.name = call, name

    def setting(self, name: str, default: Any = None) -> Any:
        # A setup is for one call.
        return 1 if name == "number" else default

    def set_up(self) -> None:
        pass

    def tear_down(self) -> None:
        pass

    def renew(self) -> None:
        self.tear_down()
        self.set_up()

    def lend(self, meter: Meter, number: int) -> None:
        """Have that many calls timed. A test can be called only from within pytest's hooks."""
        if self.awaited:
            meter.time_awaits(number)
        else:
            meter.time_calls(self.call, number)

    def run_once(self, around: Callable[[Callable[[], object]], object]) -> None:
        """`around` makes the call. The setup that follows is for the next one."""
        around(lambda: self.checked_call(*self.arguments))
        self.renew()

    def checked_call(self, *arguments: object) -> object:
        return self.checked(self.call(*arguments))

    def checked(self, returned: object) -> object:
        """By what a call returns, since a decorator can hide what kind of function it is."""
        # One that passes on another function's generator may mean to time just that.
        names = (self.name, getattr(self.call, "__name__", ""))
        own_generator = isinstance(returned, GeneratorType) and returned.__name__ in names
        if own_generator or isinstance(returned, AsyncGeneratorType):
            raise Unmeasurable(
                "is a generator, so calling it runs none of its code. "
                "Run it to its end from a plain function."
            )
        self.awaited = isinstance(returned, CoroutineType)
        return self.finish(returned)

    def finish(self, returned: object) -> object:
        """Run a coroutine to its end. Setup, calls and teardown share one event loop."""
        if not isinstance(returned, CoroutineType):
            return returned
        if Timed._loop is None or Timed._loop.is_closed():
            import asyncio

            Timed._loop = asyncio.new_event_loop()
            asyncio.set_event_loop(Timed._loop)
        return Timed._loop.run_until_complete(returned)
