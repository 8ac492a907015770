"""Keeping users' text as text in markdown, terminals and CI logs."""

import re

# Control characters, line separators, direction overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# GitHub's runner obeys `::name` at the start of a line and `##[name]` anywhere in it.
_LOG_COMMAND = re.compile(r"^([^\S\n]*:)(?=:)|(##)(?=\[)", re.MULTILINE)
_PLAIN_WORD = re.compile(
    r"\(?([^\W_]+(['-][^\W\d_]+)*|[-+]?\d[\d,./]*(e[-+]\d+|[%a-z])?|[=?])\)?[.,:;]?"
)
# Messages put a command in backticks, so that it stays in one piece.
_WORD = re.compile(r"`([^`\s](?:[^`]*[^`\s])?)`([.,:;]?)(?!\S)|\S+")


def one_line(text: str) -> str:
    """Show what cannot be printed as an escape, such as `\\n`."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def lines(text: str) -> str:
    """Like `one_line`, but keep the line breaks and drop colour codes."""
    return "\n".join(one_line(line.expandtabs()) for line in _COLOUR.sub("", text).splitlines())


def log_safe(text: str) -> str:
    """Break up whatever a CI runner would take for a workflow command."""
    return _LOG_COMMAND.sub(lambda match: f"{match[0]} ", text)


def code(text: str) -> str:
    """A markdown code span, inside which HTML, links and @mentions do nothing."""
    text = one_line(text) or " "
    fence = _fence(text, 1)
    pad = " " if "`" in text else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def cell(text: str) -> str:
    """A code span for a table, where a bar would end the cell even inside code."""
    return code(text).replace("|", "\\|")


def block(text: str, language: str = "text") -> str:
    """A fenced markdown block that the text cannot close."""
    text = lines(text)
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def prose(text: str) -> str:
    """A sentence for markdown. Words that could be markup, a link or a mention become code."""
    words = _WORD.finditer(one_line(text))
    return " ".join(code(each[1]) + each[2] if each[1] else _prose_word(each[0]) for each in words)


def prose_cell(text: str) -> str:
    return prose(text).replace("|", "\\|")


def _prose_word(word: str) -> str:
    if _PLAIN_WORD.fullmatch(word):
        return word
    bare = word.rstrip(".,:;") or word
    return code(bare) + word[len(bare) :]


def _fence(text: str, shortest: int) -> str:
    longest = max((len(run) for run in re.findall("`+", text)), default=0)
    return "`" * max(shortest, longest + 1)
