import textwrap

import pytest

from perfwatch.adapters.python.reach.syntax import EditedFunction, edited_functions

SOURCE = textwrap.dedent('''\
    """A module."""
    LIMIT = 10

    def outer(size=1):
        """Makes one."""
        total = 0
        def inner():
            return 1
        return inner

    class Shape(object):
        sides = 3

        @staticmethod
        def area():
            return 2

        if LIMIT:
            async def fetch(self):
                return 3

    double = lambda x: 2 * x
    ''')


def edits(old, new, source=SOURCE):
    assert source.count(old) == 1
    return edited_functions(source.encode(), source.replace(old, new).encode())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("A module.", "Another\nmodule."),
        ('    """Makes one."""\n', ""),
        ("    sides = 3", '    """A shape."""\n    sides = (3)  # three'),
        ('"""A module."""', '\ufeff"""A module."""\r'),
    ],
)
def test_docstrings_comments_and_layout_are_no_difference(old, new):
    assert edits(old, new) == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("total = 0", "total = 0.0", EditedFunction("outer", 4, 4)),
        ("return 1", "return True", EditedFunction("inner", 7, 7)),
        ("return 1", "return total", EditedFunction("outer", 4, 4)),
        ("def inner():", "def inner(x=2):", EditedFunction("outer", 4, 4)),
        ("return 2", "yield 2", EditedFunction("area", 15, 15)),
        ("        async def fetch(self):\n            return 3",
         "\n        async def fetch(self):\n            return 4", EditedFunction("fetch", 19, 20)),
    ],
)  # fmt: skip
def test_an_edit_belongs_to_the_innermost_function_that_runs_it(old, new, expected):
    assert edits(old, new) == [expected]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LIMIT = 10", "LIMIT = 11"),
        ("size=1", "size=2"),
        ("size=1", "size: int=1"),
        ("staticmethod", "classmethod"),
        ("(object)", "(dict)"),
        ("sides = 3", "sides = 4"),
        ("def area", "def _area"),
        ("async def", "def"),
        ("2 * x", "x + x"),
        ("return 2", "return ("),
        ("return 2", "return \0"),
    ],
)
def test_what_runs_on_import_or_cannot_be_parsed_changes_the_whole_file(old, new):
    assert edits(old, new) is None


@pytest.mark.parametrize("reader", ["docopt(__doc__)", "from ply import yacc", "import ply.lex"])
def test_docstrings_count_in_a_file_that_may_read_them(reader):
    assert edits("A module.", "Usage: tool [-v]", f"{SOURCE}{reader}\n") is None
