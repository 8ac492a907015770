import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perfwatch.config.command import invocation


def run(command, **values):
    call = invocation(command, values)
    env = os.environ | {"VAR": "from the shell"} | dict(call.env)
    return subprocess.run(call.argv, env=env, capture_output=True)


@pytest.mark.parametrize(
    "command",
    [
        "printf [%s] {v}",
        "printf '[%s]' {v}",
        "printf '[%s]' {v} | cat",
        "printf '[%s]' '{v}' | cat",
        'printf "[%s]" "{v}" | cat',
        "printf %s \"$(printf '[%s]' {v})\"",
        "# it's a comment\nprintf '[%s]' {v}",
        ["printf", "[%s]", "{v}"],
    ],
)
@given(value=st.text(" \t\n'\"`$(){}[]*?;&|<>\\#~=-aé", max_size=8))
def test_a_value_stays_one_argument(command, value):
    assert run(command, v=value).stdout.decode() == f"[{value}]"


def test_a_value_is_not_filled_in_again():
    assert run("echo {a}", a="{b}", b="no").stdout == b"{b}\n"


def test_variables_and_awk_survive():
    done = run("echo ${VAR} {n} | awk '{print} END {print NR}'", VAR="no", n="7")
    assert done.stdout == b"from the shell 7\n1\n"


def test_arithmetic_works_on_a_parameter():
    assert run("echo $(({n} * 2))", n="21").stdout == b"42\n"


@pytest.mark.parametrize("command", ["printf '[%s]' {seeds}", "printf '[%s]' {seeds}; true"])
def test_seeds_are_an_argument_each(command):
    assert run(command, seeds=("1", "2")).stdout == b"[1][2]"


def test_a_plain_command_needs_no_shell():
    call = invocation("python -c 'print(1 | 2)' --size={n} \"a b\"", {"n": "x y"})
    assert call.argv == ("python", "-c", "print(1 | 2)", "--size=x y", "a b")


@pytest.mark.parametrize(
    "command", ["A=1 printenv A", "cd / && echo 1", "echo 1 # c", "exec echo 1"]
)
def test_shell_syntax_gets_a_shell(command):
    assert run(command).stdout == b"1\n"


@pytest.mark.parametrize("command", ["false | cat", "false\ntrue", "false; true"])
def test_a_failure_early_in_a_command_is_not_hidden(command):
    assert run(command).returncode == 1


def test_head_may_cut_a_pipeline_short():
    assert run("yes | head -n 1").returncode == 0
