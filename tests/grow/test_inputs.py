"""The parts of the search that start no process."""

from copy import copy
from itertools import islice
from random import Random

import pytest

from perfwatch.adapters.python.grow.bench import Timing
from perfwatch.adapters.python.grow.inputs import inputs_like
from perfwatch.adapters.python.grow.leads import Curves
from perfwatch.adapters.python.grow.targets import find_targets
from perfwatch.adapters.python.grow.vocabulary import vocabulary_of
from perfwatch.model.added_cases import origin_of
from perfwatch.model.coverage import FileChange


def grown(value, literals=(), original=None):
    original = original or value
    inputs = islice(inputs_like(value, len(original), vocabulary_of(literals), Random(0)), 600)
    return [eval(each.expression, {"n": 3, "original": original, "copy": copy}) for each in inputs]


@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        ('a="x\\n"', 'a="x\\n\\n\\n"'),
        ("<div>\n<p>\n</div>", "<div>\n<p>\n<p>\n<p>\n</div>"),
        ("f((1), (2))", "f((1), (1), (1), (2))"),
        ("k=5%\n", "k0=5%\nk1=5%\nk2=5%\n"),
        (b"\xff;a", b"\xff;;;a"),
        (["a"], ["a", "a", "a"]),
        (["a"], ["a0", "a1", "a2"]),
        ([{"id": 7, "x": None}], [{"id": n, "x": None} for n in range(3)]),
        ({"k": (1,)}, {"k": (1,), "k0": (0,), "k1": (1,), "k2": (2,)}),
    ],
)
def test_pieces_are_repeated_as_they_are_and_numbered(value, wanted):
    assert wanted in grown(value)


def test_objects_in_a_list_are_copied():
    lists = grown([...], original=[{1}])
    assert any(each == [{1}] * 3 and each[0] is not each[1] for each in lists)


def test_a_regular_expression_gives_what_leads_to_its_loop_and_what_goes_round_it():
    assert 'key="\\a\\a\\a\0' in grown("abc", [r'key="(?:\\.|[^"])*"'])


def changed(tmp_path, old, new):
    return find_targets([FileChange("a.py", "a.py", old.encode(), new.encode(), ())], tmp_path)


def test_a_constant_leads_to_the_functions_that_read_it_through_others(tmp_path):
    code = "A = '{}'\nB = compile(A)\ndef reads(): return B\ndef other(): return 1\n"
    (tmp_path / "b.py").write_text("import a\ndef far(): return a.B\n")
    targets = changed(tmp_path, code.format("x+"), code.format("(x+)+"))
    assert targets.spans == {"a.py": {(3, 3)}, "b.py": {(2, 2)}}
    assert set(targets.edited) == {"x+", "(x+)+"}


def test_a_docstring_or_a_version_leads_nowhere(tmp_path):
    code = "__version__ = '{0}'\ndef f():\n    '{0}'\n    return 1\n"
    assert not changed(tmp_path, code.format(1), code.format(2)).spans


def curves(before, after, *, results=(1, 1), raised=(False, False)):
    """Each side is its time at the largest size, and its exponent."""
    sides = zip(("baseline", "candidate"), (before, after), raised, results, strict=True)
    return Curves(
        None,
        {
            side: [
                Timing(n, n, 0.0002 + seconds * (n / 8000) ** power, False, error, result)
                for n in (1, 1000, 2000, 4000, 8000)
            ]
            for side, (seconds, power), error, result in sides
        },
    )


@pytest.mark.parametrize(
    ("found", "is_outermost", "is_fair"),
    [
        (curves((0.01, 1), (0.2, 2)), False, True),
        (curves((0.01, 1), (0.2, 2), results=(1, 2)), False, True),
        (curves((0.01, 1), (0.2, 2), raised=(True, False)), True, False),
        (curves((0.01, 1), (0.2, 1)), True, True),
        (curves((0.01, 1), (0.2, 1)), False, False),
        (curves((0.01, 1), (0.2, 1), results=(1, 2)), True, False),
        (curves((0, 0), (0.2, 1)), True, False),
        (curves((0.01, 1), (0.2, 0)), True, False),
        (curves((0.1, 1), (0.25, 2)), True, False),
        (curves((0.001, 1), (0.015, 2)), True, False),
    ],
)
def test_only_the_same_work_or_a_steeper_growth_counts(found, is_outermost, is_fair):
    assert found.is_fair(is_outermost=is_outermost) == is_fair


def test_a_folder_of_tests_may_be_called_grown():
    assert origin_of("tests/grown/lib.parse") == "tests"
    assert origin_of("tests/grown/test_a.py") == "tests/grown/test_a.py"
