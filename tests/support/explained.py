"""Results that say why, made without measuring."""

from perfwatch.model.explanation import Cause, Explanation, Hotspot, Stack
from tests.support.forge_results import benchmark

STACKS = (
    Stack(frames=("main",), baseline=0.25, candidate=0.25),
    Stack(frames=("main", "load"), baseline=0.5, candidate=0.25),
    Stack(frames=("main", "scan"), baseline=0.25, candidate=1.5),
)


def explained(name="parse", *, path="src/a.py", function="scan", explanation=None, **cause):
    lines = {"start": 40, "end": 44, "diff": "-    old()\n+    new()\n+        more()\n"}
    cause = {"recovered": 0.93, "proven": True, **lines, **cause}
    times = {"baseline": 0.25, "candidate": 1.5}
    explanation = {"outcome": "found", "stacks": STACKS, **(explanation or {})}
    found = {
        "causes": (Cause(case=name, path=path, **cause),) * (explanation["outcome"] == "found"),
        "hotspots": (Hotspot(case=name, function=function, path=path, line=41, **times),),
        "explanations": (Explanation(case=name, **explanation),),
    }
    return benchmark(name).model_copy(update=found)
