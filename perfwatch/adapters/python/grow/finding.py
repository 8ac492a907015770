"""What a report says of an input that was found, with a test that shows it."""

import math
import re
import textwrap

from perfwatch.adapters.python.grow.bench import Growable, Trial
from perfwatch.adapters.python.grow.leads import Curves
from perfwatch.adapters.python.grow.public import PublicTexts
from perfwatch.adapters.python.hosts import Host
from perfwatch.model.grown import GrownInput, GrownSide
from perfwatch.model.result import SIDES, SideName

# A longer one is no help to a reader.
_LONGEST_CODE = 600
_VARIABLE = "large"
_TEST = """\
def test_{name}_large():
    import {modules}
    from {module} import {imported}

    n = {n:_}
    {variable} = {expression}
    start = time.process_time()
{call}
    assert time.process_time() - start < {limit_s:.2g}
"""


def describe(growable: Growable, curves: Curves, public: PublicTexts) -> GrownInput:
    def side(name: SideName) -> GrownSide:
        seconds = tuple(each.seconds for each in curves.timings[name])
        return GrownSide(
            seconds=seconds, exponent=curves.exponent(name), stopped=curves.last(name).stopped
        )

    (_, argument), *steps = curves.trial.slot.path
    place = argument + "".join(f".{key}" if how == "." else f"[{key!r}]" for how, key in steps)
    expression = curves.trial.input.expression
    return GrownInput(
        function=growable.call.function,
        case=growable.call.case,
        call=growable.call.key[2],
        argument=place if public.cover(repr([key for _, key in steps])) else argument,
        expression=expression if _can_show(curves.trial, public) else None,
        n=curves.last("candidate").n,
        sizes=tuple(each.size for each in curves.timings["candidate"]),
        baseline=side("baseline"),
        candidate=side("candidate"),
    )


def reproducer(host: Host, growable: Growable, curves: Curves, public: PublicTexts) -> str | None:
    """Only one that has passed on the baseline and failed on the candidate, confined."""
    call, trial, new = growable.call, curves.trial, curves.last("candidate")
    written = growable.ask(host, "candidate", "write", path=trial.slot.path, variable=_VARIABLE)
    # One that had to be stopped might never end.
    if new.stopped or not written or len(written[1]) > _LONGEST_CODE:
        return None
    if not (_can_show(trial, public) and public.cover(written[1])):
        return None
    imported, code = written
    modules = ["contextlib"] * bool(new.raised) + ["io"] * ("io." in code) + ["time"]
    # A generator works only once something drains it.
    for form in (code, f"list({code})"):
        lines = f"with contextlib.suppress(Exception):\n    {form}" if new.raised else form
        script = _TEST.format(
            name=re.sub(r"\W+", "_", call.key[1].removesuffix(".__init__")).strip("_").lower(),
            modules=", ".join(modules),
            module=call.function.removesuffix(f".{call.key[1]}"),
            imported=imported,
            n=new.n,
            variable=_VARIABLE,
            expression=trial.input.expression,
            call=textwrap.indent(lines, "    "),
            limit_s=max(math.sqrt(curves.last("baseline").seconds * new.seconds), new.seconds / 4),
        )
        request = {"probe": "script", "script": script}
        if [host.probe(side, call.case, request) for side in SIDES] == [["passed"], ["failed"]]:
            return script
    return None


def _can_show(trial: Trial, public: PublicTexts) -> bool:
    """All that is made from a public value is public."""
    code = trial.input.expression
    return len(code) <= _LONGEST_CODE and any(map(public.cover, (repr(trial.slot.value), code)))
