"""Trailers as people type them, and the cases that a pattern means."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perfwatch.errors import ConfigError
from perfwatch.measure.plan import plan_benchmarks
from perfwatch.model.patterns import names_case
from perfwatch.model.trailer import Trailer, as_pattern, parse_trailers
from perfwatch.report.escape import lines, log_safe
from tests.support.configs import parse_config


def read(text):
    return [(each.pattern, each.up_to) for each in parse_trailers(text)]


@pytest.mark.parametrize(
    "text",
    [
        "Subject\n\nPerfwatch-Accept: parse +30%",
        "Subject\r\n\r\nPerfwatch-Accept: parse +30% \r\nSigned-off-by: A\r\n",
        "\ufeffperfwatch-accept:parse 30%",
        "PERFWATCH_ACCEPT :\tparse\u00a0+\u00a030\u202f%",
        "Squashed (#7)\n\n* Perfwatch-Accept: parse +30%\n\n* Tidy up\n",
        "Perfwatch-Accept: parse +30% (#7)",
        "Squashed commit of the following:\n\n    Perfwatch-Accept: parse +30%\n",
        "Perfwatch-Accept: `parse` +30%.",
        "`Perfwatch-Accept: parse +30%`",
        "Perfwatch-Accept: \u201cparse\u201d [+30%]",
        "Perfwatch-Accept: parse, +30,0%",
        "Perfwatch-Accept: parse+30%",
        "Perfwatch-Accept: parse -30%",
        "Perfwatch-Accept: parse +30%, since it checks 100% of its input",
        "Perfwatch-Accept: parse\n+30%",
        "Perfwatch-Accept:\nparse\n  +30%",
    ],
)
def test_one_trailer_in_many_spellings(text):
    assert read(text) == [("parse", 0.3)]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("parse", ("parse", None)),
        ("parse +1,200%", ("parse", 12)),
        ("parse +0,125%", ("parse", 0.00125)),
        ("python3 run.py --size 10 +5%", ("python3 run.py --size 10", 0.05)),
        ("t.py::test[a-50%]", ("t.py::test[a-50%]", None)),
        ("t.py::test[1+50%]", ("t.py::test[1+50%]", None)),
        ("parse +30", ("parse +30", None)),
        ("parse +2ms", ("parse +2ms", None)),
    ],
)
def test_what_is_no_size_stays_in_the_pattern(value, expected):
    assert read(f"Perfwatch-Accept: {value}") == [expected]


def test_a_mention_is_no_trailer():
    assert (
        read("Use Perfwatch-Accept: parse\n> Perfwatch-Accept: parse\n# Perfwatch-Accept: a") == []
    )


@given(st.text(" \t\n*?[]%+-30,.`\"'#:(é)", min_size=1), st.sampled_from([None, 0.35]))
def test_any_name_comes_through_a_report_and_a_commit_message(name, up_to):
    shown = log_safe(lines(Trailer(pattern=as_pattern(name), up_to=up_to).line))
    ((pattern, size),) = read(shown)
    assert size == up_to
    assert names_case(pattern, "bench", name, "time")


@pytest.mark.parametrize(
    ("pattern", "is_meant"),
    [
        ("tests", True),
        ("tests/tests/test_a.py", True),
        ("tests/test_a.py::test_dump", True),
        ("*::test_dump", True),
        ("*::test_dump[a/b]", True),
        ("*::test_dump (time)", True),
        ("*::test_dump (memory)", False),
        ("*::test_dum", False),
        ("*::test_dump[a", False),
        ("*time*", False),
        ("test", False),
        ("", False),
    ],
)
def test_a_pattern_means_a_case_or_what_holds_it(pattern, is_meant):
    case = "tests/tests/test_a.py::test_dump[a/b]"
    assert names_case(pattern, "tests", case, "time") is is_meant


def plan_of(entry, name="tests", top=""):
    (plan,) = plan_benchmarks(parse_config(f"{top}\nbenchmarks:\n  {name}: {entry}", "x"), (), None)
    return plan


def test_the_first_pattern_that_fits_goes_before_the_metric():
    keys = '{time: 5%, "*::test_b": 2ms, "*::test_a": 30%, "tests/*": 10%}'
    plan = plan_of(f"{{pytest: tests, threshold: {keys}}}")
    assert plan.threshold("time", "s", "tests/t.py::test_a[1]").amount == 0.3
    assert plan.threshold("time", "s", "tests/t.py::test_b").unit == "s"
    assert plan.threshold("allocations", "B", "tests/t.py::test_b").amount == 0.1
    assert plan.threshold("time", "s").amount == 0.05


def test_a_metric_is_no_pattern_though_a_benchmark_has_its_name():
    top = "threshold: {time: 9%, memory: 1%}"
    plan = plan_of("{command: run, metrics: [time, memory]}", "memory", top)
    assert [case.threshold.amount for case in plan.cases("memory")] == [0.09, 0.01]


@pytest.mark.parametrize("key", ["tmie", "allocs/op", "prase*"])
def test_a_key_that_can_mean_nothing_is_refused(key):
    with pytest.raises(ConfigError, match="fits nothing"):
        plan_of(f'{{command: run, threshold: {{"{key}": 5%}}}}', "parse")
