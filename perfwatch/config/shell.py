"""As much of the shell's syntax as it takes to fill in values and to keep crashes visible."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# Contexts besides "" and the two quotes.
COMMENT, HEREDOC, QUOTED_HEREDOC = "#", "<<", "<<'"

_TOKEN = re.compile(r"(?<!\$)\{[A-Za-z_][\w-]*\}|\$\(|<<<|.", re.DOTALL)
_HEREDOC_START = re.compile(r"""<<(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|[^\s;&|()<>'"])+)""")

_SEPARATOR = re.compile(r"&&|\|\||[;\n]|(?<![<>|])&(?!>)")
_CONTINUED = re.compile(r"(&&|\|\|?)(\s+)")
_ENCLOSED = re.compile(r"\[\[.*?\]\]|\([^()]*\)|`[^`]*`", re.DOTALL)
_CONDITION = re.compile(
    r"(?:^|[;\n&|{]|\b(?:then|do|else)\b)\s*(?:(?:el)?if|while|until)\s.*?[;\n]\s*(?:then|do)\b",
    re.DOTALL,
)
_TEST = re.compile(r"\s*((then|do|else|\{)\s+)*(\[|!|(test|type|which|command -v|grep -q\w*)\s)")
_JUMP = re.compile(r"\s*(break|continue|return|exit)\b")
_LIST_END = re.compile(r"[;\n](?![;\s]*(\}|fi\b|done\b))|\|\||\Z")
_HEAD = re.compile(r"(?<!\|)\|&?\s*(\S*/)?head(?![^\s;&|])")
_COMPOUND_STAGE = re.compile(r"\|\s*(\{|(while|until|for|if|case)\s)")
# `head` ends the commands that feed it, on purpose, with SIGPIPE.
_FORGIVE = "perfwatch_cut() { for s; do case $s in 0|141) ;; *) return $s;; esac; done; }; "
# A single status is that of a test before `&&`, which skipped the pipeline and ends no script.
_CUT = 'perfwatch_cut "${PIPESTATUS[@]}"'
_FORGIVEN = f" || case ${{#PIPESTATUS[@]}} in (1) {_CUT} && :;; (*) {_CUT};; esac "


class Token(NamedTuple):
    text: str
    # The quote, comment or here-document that is open around it.
    context: str
    # The line that ends that here-document.
    delimiter: str = ""


def scan(script: str, outer: str = "") -> Iterator[Token]:
    """Placeholders, `$(` and single characters."""
    contexts, at = [outer], 0
    heredocs: list[re.Match[str]] = []
    escaped = False
    while match := _TOKEN.match(script, at):
        text, context = match[0], contexts[-1]
        if text == "#" and not (context or escaped) and not script[at - 1 : at].strip():
            contexts[-1] = context = COMMENT
        elif text == "\n" and context == COMMENT:
            contexts[-1] = context = ""
        yield Token(text, context)
        at = match.end()
        if escaped or context in (COMMENT, QUOTED_HEREDOC):
            escaped = False
        elif text == "\\" and context != "'":
            escaped = True
        elif not context and (start := _HEREDOC_START.match(script, match.start())):
            heredocs.append(start)
        else:
            _open_or_close(contexts, text)
        while text == "\n" and not context and heredocs:
            for token in _heredoc(heredocs.pop(0), script[at:]):
                at += len(token.text)
                yield token


def _open_or_close(contexts: list[str], text: str) -> None:
    context = contexts[-1]
    if text == context:
        contexts[-1] = ""
    elif (text == "$(" and context != "'") or (text == "(" and not context):
        contexts.append("")
    elif text == ")" and not context and len(contexts) > 1:
        contexts.pop()
    elif text in ("'", '"') and not context:
        contexts[-1] = text


def _heredoc(start: re.Match[str], rest: str) -> Iterator[Token]:
    """Nothing if no line ends it, as after the shift in `$((1 << n))`."""
    delimiter = re.sub(r"""['"\\]""", "", start[2])
    indent = "\t*" if start[1] else ""
    if end := re.search(rf"^{indent}{re.escape(delimiter)}$\n?", rest, re.MULTILINE):
        context = HEREDOC if delimiter == start[2] else QUOTED_HEREDOC
        for token in scan(rest[: end.start()], context):
            yield token._replace(delimiter=delimiter)
        yield Token(end[0], QUOTED_HEREDOC, delimiter)


def strict(script: str, *, pipefail: bool) -> str:
    """Close two gaps of `-e -o pipefail`: `a && b` before another command, and `| head`."""
    cuts: list[tuple[int, str]] = []
    exits: list[tuple[int, str]] = []
    for offset, code in _levels(_bare_code(script)):
        exits += ((offset + at, text) for at, text in _unchecked_ands(code))
        cuts += ((offset + at, _FORGIVEN) for at in _ends_of_head_pipelines(code) if pipefail)
    for at, text in sorted(exits + cuts, key=lambda each: -each[0]):
        script = script[:at] + text + script[at:]
    return _FORGIVE + script if cuts else script


def _bare_code(script: str) -> str:
    """The script at the same length, with all that is no syntax blanked out."""
    code = "".join(map(_bare, scan(script)))
    code = re.sub(r"\\.", lambda match: "  " if "\n" in match[0] else "__", code, flags=re.DOTALL)
    return _CONTINUED.sub(lambda match: match[1] + " " * len(match[2]), code)


def _bare(token: Token) -> str:
    if token.delimiter or token.context == COMMENT:
        return " " * len(token.text)
    is_syntax = not token.context or (token.context, token.text) == ('"', "$(")
    return token.text if is_syntax else "_" * len(token.text)


def _levels(code: str) -> Iterator[tuple[int, str]]:
    """The code inside each pair of parentheses, then the rest, each with its offset."""
    while match := _ENCLOSED.search(code):
        start, end = match.span()
        arithmetic = code[start - 1 : start] == "(" and code[end : end + 1] == ")"
        if not arithmetic and not match[0].startswith("[["):
            yield start + 1, match[0][1:-1]
        is_test = match[0].startswith(("[[", "(["))
        blank = ("[" if is_test or arithmetic else "_").ljust(end - start, "_")
        code = code[:start] + blank + code[end:]
    yield 0, code


def _unchecked_ands(code: str) -> Iterator[tuple[int, str]]:
    """Where a failure would only skip the rest of a list, and later commands would hide it."""
    conditions = [range(*match.span()) for match in _CONDITION.finditer(code)]
    start = 0
    for match in _SEPARATOR.finditer(code):
        before, after, start = code[start : match.start()], code[match.end() :], match.end()
        if match[0] != "&&" or any(match.start() in each for each in conditions):
            continue
        end = _LIST_END.search(after)
        if end is None or end[0] == "||" or _TEST.match(before) or _JUMP.match(after):
            continue
        if re.search(r"[;\n][;\s]*[^;\s]", after):
            # Braces keep the exit from also answering for a test earlier in the list.
            first = match.start() - len(before)
            follows = code[:first].endswith("&&") and ")" not in before
            yield from [(first, " { ")] * follows
            yield match.start(), " || exit; } " if follows else " || exit "


def _ends_of_head_pipelines(code: str) -> Iterator[int]:
    for match in _HEAD.finditer(code):
        separator = _SEPARATOR.search(code, match.end())
        rest = code[match.end() : separator.start() if separator else None]
        if not _COMPOUND_STAGE.search(rest):
            yield match.end() + len(rest.rstrip())
