import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perfwatch.config.command import invocation
from perfwatch.errors import ConfigError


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
        'printf %s "$(cat <<E\n[{v}]\nE\n)"',
        "tr -d @ <<'E' | head -c -1\n[{v}]@\nE",
        "true <<-\"E\" <<F\n\tit's\n\tE\n\"\nF\nprintf '[%s]' {v}",
        "x=$((1 << 2)) && cat <<<a >&2\nprintf '[%s]' {v}",
    ],
)
@settings(max_examples=25)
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


def test_a_value_cannot_end_a_here_document():
    assert run("cat <<E\n{v}\nE", v="E").stdout == b"E\n"
    with pytest.raises(ConfigError, match="another delimiter"):
        run("cat <<'E'\n{v}\nE", v="a\nE\necho b")


@pytest.mark.parametrize(
    "command",
    [
        "crash | cat",
        "crash\ntrue",
        "crash; true",
        "crash | head -n 1",
        "{ seq 99999; crash; } | tac | head -n 1 # why",
        "yes | head -n 1; crash | cat",
        'x="$(crash | head)"',
        "crash && true\necho done",
        "true && crash &&\n  true; true",
        "crash | head && true\ntrue",
        "[ -e / ] && crash | head -1; true",
        "crash && yes | head -1",
        "(crash && true; true)",
        "(crash) && true; true",
        "[ 1 ] && crash && true\ntrue",
        "for n in 1 2; do crash && true; done; true",
        "if true; then\n  crash && true\nfi\ntrue",
        "crash && cat <<E\na || b\nE\ntrue",
        "crash && echo '||' # ||\ntrue",
    ],
)
def test_a_failure_early_in_a_command_is_not_hidden(command):
    assert run(command.replace("crash", "sh -c 'exit 3'")).returncode == 3


@pytest.mark.parametrize(
    "command",
    [
        "yes | head -n 1",
        "yes | head -n 1 2>&1 | cat # why\n",
        "yes |\n  head -n 1 >/dev/null && echo y",
        'x="$(yes | head -n 1)"; echo $x',
        "x=`yes | head -n 1`; echo $x",
        "false | head || echo y",
        "echo y | head -n 1 | {\ncat; }",
        "false && echo n || true\necho y",
        "{ false && echo n; } || true\necho y",
        "[ -e nothing ] && echo n\necho y",
        "[ -f nothing ] && cat nothing | head -1; echo y",
        "[ -f nothing ] && cat nothing | head -1 && echo n; echo y",
        "[ -f nothing ] && cat nothing | head -1 || echo y",
        "test -f nothing && cat nothing && echo n; echo y",
        "true && { true && echo y; }; true",
        "true && case a in a) true && echo y;; esac; true",
        "[ -e / ] && yes | head -1; true",
        "[[ -e nothing && -e / ]] && echo n\necho y",
        "((0 && 1)) && echo n\necho $((1 && 1)) | tr 1 y",
        "if false && true; then echo n; fi\necho y",
        "while false && true\ndo echo n; done; echo y",
        "for n in 1 2; do false && break; done; echo y",
        "case a in a) true && echo y;; esac; true",
        "echo 'y && a | head' | cut -c 1\ntrue",
        "cut -c 1 <<E\ny && a | head\nE\ntrue",
    ],
)
def test_a_failure_that_is_meant_is_none(command):
    done = run(command)
    assert (done.returncode, done.stdout) == (0, b"y\n"), done.stderr
