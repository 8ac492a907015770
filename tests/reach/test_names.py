"""A change outside a function's body reaches the cases that use what it binds, by whatever way."""

import sys

import pytest

from tests.support.recorded import Trees

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sees opened files on Linux only")

NONE, IT, ALL = set(), {"it"}, {"it", "idle"}
BOX = "class Box:\n    size = <1|2>\n    def other(self): pass\n"
NEW = "class Base:\n  def get(self): pass\nclass Box(Base):\n  a = 1\n<|  def %s(self): pass\n>"
MARKS = "def mark(f):\n    f.is_marked = True\n    return f\n"
LISTS = "HOOKS = []\ndef hook(f):\n    HOOKS.append(f)\n    return f\n"


def timed(tmp_path, library, body, other):
    """`<old|new>` in the library is the change. The case `it` runs `body`, and `idle` nothing."""
    before, _, rest = library.partition("<")
    (old, new), after = rest.partition(">")[0].split("|"), rest.partition(">")[2]
    bench = f"import lib, other\ndef time_it():\n    {body}\ndef time_idle():\n    pass\n"
    files = {"lib.py": before + old + after, "other.py": other, "bench.py": bench}
    files["plugin.py"] = "import gc\ngc.disable()"
    return Trees(tmp_path, files).write("candidate", {"lib.py": before + new + after}).timed()


@pytest.mark.parametrize(
    ("library", "body", "expected"),
    [
        ("N = <1|2>", "getattr(lib, 'n'.upper())", IT),
        ("N = <1|2>", "vars(lib)['n'.upper()]", IT),
        ("N = <1|2>\ndef f(): return globals()['n'.upper()]", "lib.f()", IT),
        ("N = <1|2>\ndef f(): return eval('n'.upper())", "lib.f()", IT),
        ("N = <1|2>\ndef f(N): return N", "lib.f(1)", NONE),
        ("N = <1|2>\ndef f(n=N): pass\nALL = [f]", "lib.ALL[0]()", IT),
        ("N = <1|2>\nf = lambda: N", "lib.f()", IT),
        ("import re\nP = <'a'|'b'>\nR = re.compile(P)\nM = R.match", "lib.M('a')", IT),
        ("N = <1|2>\nif N == 1:\n    f = min\nelse:\n    f = max", "lib.f", IT),
        ("N = <1|0>\ntry:\n    A = 1 / N\nexcept Exception:\n    B = 1", "hasattr(lib, 'B')", IT),
        ("A = 1\n<B = A\nA = 2|A = 2\nB = A>", "lib.B", IT),
        ("<N = 1|>", "hasattr(lib, 'N')", IT),
        ("<|def len(a): pass>\ndef f(): return len([])", "lib.f()", IT),
        ("<from math import sin|from math import cos as sin>", "lib.sin", IT),
        ("from math import sin<|, cos>", "lib.sin", NONE),
        ("<def f(): pass\ndef g(): pass|def g(): pass\ndef f(): pass>", "lib.f()", NONE),
        ("__all__ = ['a'<|, 'b'>]\na = b = 1", "lib.a", NONE),
        ("def f(a: <int|str>): pass", "lib.f(1)", NONE),
        ("def f(a: <int|str>): pass", "import typing; typing.get_type_hints(lib.f)", IT),
        ("def f(a=<1|2>): pass", "import inspect; inspect.signature(lib.f)", IT),
        (BOX, "lib.Box().other()", NONE),
        (BOX, "getattr(lib.Box(), 'SIZE'.lower())", IT),
        (BOX, "[repr(each) for each in vars(lib.Box).values() if isinstance(each, int)]", IT),
        (BOX + "    twice = 2 * size", "lib.Box.twice", IT),
        (BOX + "N = Box.size", "lib.N", IT),
        (NEW % "put", "lib.Box().get()", NONE),
        (NEW % "put", "hasattr(lib.Box(), 'put')", IT),
        (NEW % "get", "lib.Box().get()", IT),
        (NEW % "__call__", "callable(lib.Box())", IT),
        (
            "class Box:\n    pass\n<    a = property(id, max)|>",
            "lib.Box().a = 1",
            IT,
        ),
        ("import dataclasses as d\n@d.dataclass\nclass Box:\n    a: int = <1|2>", "lib.Box()", IT),
        ("import enum\nclass E(enum.Enum):\n    A = 1\n<|    B = 2>", "list(lib.E)", IT),
        (MARKS + "<|@mark\n>def f(): pass", "lib.f", IT),
        ("class Box:\n    def __init__(self, a): self.a = a\nB = Box(<1|2>)", "lib.B", IT),
        # Each of these may do more than bind a name.
        (LISTS + "<|@hook\n>def f(): pass", "pass", ALL),
        (LISTS + "<@hook\n|>def f(): pass", "pass", ALL),
        ("import gc\nN = <1|2>\ngc.set_threshold(N)", "pass", ALL),
        ("import gc\nN = <0|1>\nif not N:\n    gc.disable()", "pass", ALL),
        ("N = <1|2>\ndef f(): return N\nT = [f()]", "pass", ALL),
        ("N = <1|2>\nT = dict(globals())", "pass", ALL),
        ("<|import plugin>", "pass", ALL),
        ("<import plugin|>", "pass", ALL),
        ("class M(type): pass\nclass Box(metaclass=M):\n    a: <int|str>", "pass", ALL),
    ],
)
@pytest.mark.slow
def test_within_a_module(tmp_path, library, body, expected):
    assert timed(tmp_path, library, body, "") == expected


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ("from lib import N as M\ndef f(): return M", IT),
        ("from lib import *\ndef f(): return N", IT),
        ("import lib as b\nM = b.N + 1\ndef f(): return M", IT),
        ("import lib\nM = getattr(lib, 'n'.upper())\ndef f(): pass", ALL),
        ("N = 3\ndef f(): return N", NONE),
    ],
)
def test_through_another_module(tmp_path, other, expected):
    assert timed(tmp_path, "N = <1|2>", "other.f()", other) == expected


def test_a_new_module_that_only_defines_things_reaches_its_users(tmp_path):
    bench = "import lib\ndef time_it(): lib.f()\ndef time_idle(): pass"
    trees = Trees(tmp_path, {"lib.py": "def f(): pass", "bench.py": bench})
    moved = {"lib.py": "from helper import f", "helper.py": "def f(): pass"}
    assert trees.write("candidate", moved).timed() == IT


@pytest.mark.parametrize(
    ("old", "new"),
    [("return 1", "return True"), ("return 1", "return total"), ("inner():", "inner(x=2):")],
)
def test_an_edit_within_an_inner_function_reaches_those_who_run_it(tmp_path, old, new):
    library = "def outer():\n    total = 0\n    def inner():\n        return 1\n    return inner"
    bench = "import lib\ndef time_it(): lib.outer()()\ndef time_made(): lib.outer()"
    trees = Trees(tmp_path, {"lib.py": library, "bench.py": bench})
    expected = IT if "True" in new else {"it", "made"}
    assert trees.edit("lib.py", old, new).timed() == expected
