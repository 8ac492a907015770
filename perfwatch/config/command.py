"""Filling a command's placeholders so that each value stays one argument."""

import difflib
import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from perfwatch.config import shell, watching
from perfwatch.errors import ConfigError

# A string is one argument; a tuple is several.
Values = Mapping[str, str | tuple[str, ...]]

_PLACEHOLDER = re.compile(r"(?<!\$)\{([A-Za-z_][\w-]*)\}")
_SAFE_ANYWHERE = re.compile(r"[\w@%+:,./-]+", re.ASCII)
_SHELL_START = re.compile(
    r"\s*(\w+\+?=|(\.|:|!|\{|cd|command|eval|exec|exit|export|set|source|time|ulimit|umask|unset)"
    r"(\s|$))"
)
# A variable's value is never parsed again, so even a misjudged context cannot run it.
_REFERENCE = {"": '"${%s}"', '"': "${%s}", "'": "'\"${%s}\"'", shell.HEREDOC: "${%s}"}


@dataclass(frozen=True)
class Invocation:
    argv: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)


def placeholders(text: str) -> set[str]:
    return set(_PLACEHOLDER.findall(text))


def misspelt(command: str | Sequence[str], known: Collection[str]) -> tuple[str, str] | None:
    """A placeholder that is nearly a known one, and that one. A program's own braces are spared."""
    if isinstance(command, str):
        text = command
        bare = "".join(each.text for each in shell.scan(command) if each.context in ("", '"'))
    else:
        text, bare = " ".join(command), " ".join(word for word in command if " " not in word)
    defined = re.findall(r"\w+", _PLACEHOLDER.sub(" ", text))
    for name in sorted(placeholders(bare) - {*known, *defined}):
        for close in difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.75):
            return name, close
    return None


def fill(text: str, values: Values) -> str:
    """Replace the known placeholders. Other braces, such as awk's, stay."""

    def replacement(match: re.Match[str]) -> str:
        value = values.get(match[1], match[0])
        return value if isinstance(value, str) else " ".join(value)

    return _PLACEHOLDER.sub(replacement, text)


def invocation(command: str | Sequence[str], values: Values) -> Invocation:
    """Direct execution where that means the same, since a shell adds time and noise."""
    words = _words(command) if isinstance(command, str) else command
    if words is None:
        return _through_shell(str(command), values)
    argv: list[str] = []
    for word in words:
        whole = _PLACEHOLDER.fullmatch(word)
        value = values.get(whole[1]) if whole else None
        argv.extend(value if isinstance(value, tuple) else [fill(word, values)])
    return Invocation(tuple(argv))


@cache
def _words(command: str) -> tuple[str, ...] | None:
    """None if the command needs a shell."""
    command = command.strip()
    special = {"": set("|&;<>()$`*?[~#\n\\") | {"$("}, '"': {"$", "$(", "`", "\\"}, "'": set()}
    if _SHELL_START.match(command) or re.search(r"\{\w*(,|\.\.)[\w,]*\}", command):
        return None
    if any(each.text in special.get(each.context, {each.text}) for each in shell.scan(command)):
        return None
    try:
        return tuple(shlex.split(command))
    except ValueError:
        return None  # The shell will name the unclosed quote.


def _through_shell(command: str, values: Values) -> Invocation:
    variables: dict[str, str] = {}

    def spelled(value: str, token: shell.Token) -> str:
        if token.context == shell.QUOTED_HEREDOC:
            if token.delimiter in map(str.strip, value.split("\n")):
                raise ConfigError(
                    f"The value {value!r} of {token.text} would end its here-document. "
                    f"Choose another delimiter than {token.delimiter}."
                )
            return value
        if _SAFE_ANYWHERE.fullmatch(value) and not token.delimiter:
            return value
        name = f"PERFWATCH_ARGUMENT_{len(variables)}"
        variables[name] = value
        return _REFERENCE[token.context] % name

    program, tokens = _script(command)
    script: list[str] = []
    for token in tokens:
        whole = _PLACEHOLDER.fullmatch(token.text) if token.context != shell.COMMENT else None
        value = values.get(whole[1]) if whole else None
        if value is None:
            script.append(token.text)
        else:
            parts = (value,) if isinstance(value, str) else value
            script.append(" ".join(spelled(part, token) for part in parts))
    prelude = watching.prelude(command) if "pipefail" in program and "root" in values else ""
    if prelude:
        variables[watching.LOG_VARIABLE] = _log_of_failures(command, values)
    return Invocation((*program, "-c", prelude + "".join(script)), variables)


def _log_of_failures(command: str, values: Values) -> str:
    """One for each job and side, beside the side's tree."""
    lasting = [each for each in values.items() if each[0] not in ("seed", "seeds", "output")]
    digest = hashlib.sha256(ascii((command, lasting)).encode()).hexdigest()[:16]
    return f"{os.path.dirname(str(values['root']))}/.failures-{digest}"


@cache
def _script(command: str) -> tuple[tuple[str, ...], tuple[shell.Token, ...]]:
    """A crash early in a script or a pipeline must fail the run, or it reads as a speed-up."""
    bash = shutil.which("bash")
    program = (bash, "-e", "-o", "pipefail") if bash else ("/bin/sh", "-e")
    return program, tuple(shell.scan(shell.strict(command, pipefail=bool(bash))))
