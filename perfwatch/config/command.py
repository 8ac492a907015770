"""Filling a command's placeholders so that each value stays one argument."""

import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

# A string is one argument; a tuple is several.
Values = Mapping[str, str | tuple[str, ...]]

_PLACEHOLDER = re.compile(r"(?<!\$)\{([A-Za-z_][\w-]*)\}")
_SHELL_TOKEN = re.compile(r"(?<!\$)\{[A-Za-z_][\w-]*\}|\$\(|.", re.DOTALL)
_SAFE_ANYWHERE = re.compile(r"[\w@%+:,./-]+", re.ASCII)
_SHELL_START = re.compile(
    r"\s*(\w+\+?=|(\.|:|!|\{|cd|command|eval|exec|exit|export|set|source|time|ulimit|umask|unset)"
    r"(\s|$))"
)
# A variable's value is never parsed again, so even a misjudged context cannot run it.
_REFERENCE = {"": '"${%s}"', '"': "${%s}", "'": "'\"${%s}\"'"}


@dataclass(frozen=True)
class Invocation:
    argv: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)


def placeholders(text: str) -> set[str]:
    return set(_PLACEHOLDER.findall(text))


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
    if any(token in special[quote] for token, quote in _scan(command)):
        return None
    try:
        return tuple(shlex.split(command))
    except ValueError:
        return None  # The shell will name the unclosed quote.


def _scan(command: str) -> Iterator[tuple[str, str]]:
    """Each token with the quote that is open around it."""
    quotes = [""]
    escaped = comment = False
    previous = "\n"
    for token in _SHELL_TOKEN.findall(command):
        quote = quotes[-1]
        yield token, quote
        if escaped or comment:
            escaped, comment = False, comment and token != "\n"
        elif quote == "'":
            quotes[-1] = "" if token == "'" else quote
        elif token == "\\":
            escaped = True
        elif token == "$(" or (token == "(" and not quote):
            quotes.append("")
        elif token == ")" and not quote and len(quotes) > 1:
            quotes.pop()
        elif token == '"' or (token == "'" and not quote):
            quotes[-1] = "" if quote else token
        elif token == "#" and not quote and previous.isspace():
            comment = True
        previous = token


def _through_shell(command: str, values: Values) -> Invocation:
    script: list[str] = []
    variables: dict[str, str] = {}

    def spelled(value: str, quote: str) -> str:
        if _SAFE_ANYWHERE.fullmatch(value):
            return value
        name = f"PERFWATCH_ARGUMENT_{len(variables)}"
        variables[name] = value
        return _REFERENCE[quote] % name

    for token, quote in _scan(command):
        value = values.get(token[1:-1]) if len(token) > 2 else None
        if value is None:
            script.append(token)
        else:
            parts = (value,) if isinstance(value, str) else value
            script.append(" ".join(spelled(part, quote) for part in parts))
    return Invocation((*_shell(command), "-c", "".join(script)), variables)


@cache
def _shell(command: str) -> tuple[str, ...]:
    """A crash early in a script or a pipeline must fail the run, or it reads as a speed-up."""
    bash = shutil.which("bash")
    if bash is None:
        return ("/bin/sh", "-e")
    # `head` ends the commands that feed it on purpose.
    return (bash, "-e") if re.search(r"\|\s*head\b", command) else (bash, "-e", "-o", "pipefail")
