"""A random small package gets one random edit. What the cases return shows whom it reaches."""

import json
import random
import re
import subprocess
import sys

import pytest

from tests.support.recorded import Trees

MODULES, CASES = 4, 6
# Each `#` becomes a number, and each `CALL` a use of something that was defined earlier.
DEFINITIONS = [
    "def NAME():\n    return # + CALL",
    "def NAME(default=#):\n    return default + CALL",
    "NAME_CONSTANT = # + CALL\ndef NAME():\n    return NAME_CONSTANT + #",
    "NAME = lambda: # + CALL",
    "def NAME_maker():\n    made = #\n    def inner():\n        return made + # + CALL\n"
    "    return inner\nNAME = NAME_maker()",
    "def NAME_adding(amount):\n    def decorate(f):\n        def wrapper():\n"
    "            return f() + amount + #\n        return wrapper\n    return decorate\n"
    "@NAME_adding(#)\ndef NAME():\n    return # + CALL",
    "class NAME_Base:\n    size = #\n    def get(self):\n        return self.size + #\n"
    "class NAME_Child(NAME_Base):\n    def get(self):\n        return super().get() + # + CALL\n"
    "def NAME():\n    return NAME_Child().get()",
    "def NAME_items():\n    yield #\n    yield CALL\ndef NAME():\n    return sum(NAME_items())",
    "def NAME():\n    with open('pkg/NAME.txt') as file:\n        return int(file.read()) + CALL",
    "NAME_calls = []\ndef NAME_late():\n    return #\ndef NAME():\n    NAME_calls.append(None)\n"
    "    return NAME_late() if NAME_calls[True:] else CALL",
]
VALUES = """
import bench, json, os
for name in [name for name in vars(bench) if name.startswith("time_")]:
    if not os.fork():
        print(json.dumps([name, [getattr(bench, name)() for _ in range(3)]]), flush=True)
        os._exit(0)
    os.wait()
"""


def package(chance):
    files, uses = {"pkg/__init__.py": "", "bench.py": ""}, ["False"]
    for module in "abcd"[:MODULES]:
        parts = []
        for name in (module + letter for letter in "xyz"):
            template = chance.choice(DEFINITIONS).replace("NAME", name)
            parts.append(template.replace("CALL", chance.choice(uses)))
            if "open(" in template:
                files[f"pkg/{name}.txt"] = "#"
            uses.append(f"__import__('pkg.{module}', fromlist='_').{name}()")
        files[f"pkg/{module}.py"] = "\n".join(parts) + "\n"
    for case, use in zip("uvwxyz", chance.sample(uses, CASES), strict=True):
        files["bench.py"] += f"def time_{case}():\n    return {use} + #\n"
    return {n: re.sub("#", lambda _: str(chance.randint(1, 99)), text) for n, text in files.items()}


def values(root):
    printed = subprocess.check_output([sys.executable, "-S", "-B", "-c", VALUES], cwd=root)
    return dict(map(json.loads, printed.splitlines()))


@pytest.mark.parametrize("seeds", [range(8), pytest.param(range(8, 40), marks=pytest.mark.slow)])
@pytest.mark.slow
def test_a_case_whose_result_changes_is_never_cleared(tmp_path, seeds):
    moved = cleared = 0
    for seed in seeds:
        chance = random.Random(seed)
        files = package(chance)
        numbers = [(name, each) for name in files for each in re.finditer(r"\d+", files[name])]
        name, number = chance.choice(numbers)
        edited = f"{files[name][: number.start()]}100{files[name][number.end() :]}"
        trees = Trees(tmp_path / str(seed), files).write("candidate", {name: edited})
        before, after = map(values, trees.roots.values())
        differing = {case.removeprefix("time_") for case in before if before[case] != after[case]}
        timed = trees.timed()
        assert len(before) == CASES
        assert differing <= timed, f"seed {seed}"
        moved, cleared = moved + len(differing), cleared + CASES - len(timed)
    # Neither timing everything nor edits that reach nothing would prove anything.
    assert moved >= len(seeds) / 2
    assert cleared >= CASES * len(seeds) / 3
