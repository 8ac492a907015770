"""YAML read without its guesses: every scalar stays the text that was typed.

So `no`, `1e3` and `010` reach a command unchanged, and the schema alone decides what is a number.
Only a request's `json` has numbers, booleans and null. There, a word that may or may not be meant
as one of those is refused, since the server would silently do other work with the wrong one.
"""

import json
import re
import unicodedata
from typing import TypeAlias, cast

import yaml

from perfwatch.errors import ConfigError

MAX_VALUES = 100_000
MAX_DEPTH = 20

# YAML and the shell take these for letters. They come with text copied from a web page.
_FALSE_SPACE = re.compile("[\xa0\u2000-\u200b\u202f\u205f\u2060\u3000\ufeff]")
_COMMENT = re.compile(r"(^|[ \t])#.*")
_JSON_VALUE = re.compile(r"true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?", re.ASCII)
# Every version of YAML reads these alike.
_CONSTANTS = {
    **dict.fromkeys(("True", "TRUE"), True),
    **dict.fromkeys(("False", "FALSE"), False),
    **dict.fromkeys(("Null", "NULL", "~"), None),
}
_AMBIGUOUS = re.compile(
    r"yes|no|on|off|(?-i:None)"
    r"|[-+]?(\.inf|\.nan|0x[\da-f]+|0o[0-7]+|((0|[1-9](_?\d)*)(\.\d*)?|\.\d+)(e[-+]?\d+)?)",
    re.ASCII | re.IGNORECASE,
)

Tree: TypeAlias = "str | float | list[Tree] | dict[str, Tree] | None"
KeyPath: TypeAlias = tuple[str | int, ...]


class Document:
    def __init__(self, text: str, source: str) -> None:
        self.source = source
        self._lines: dict[KeyPath, int] = {}
        self._values = 0
        self._refuse_false_spaces(text)
        try:
            node = yaml.compose(text, yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            raise ConfigError(self._syntax_message(error)) from error
        except yaml.YAMLError as error:
            raise ConfigError(f"{source} is not YAML: {error}") from error
        except RecursionError as error:
            raise self.error((), f"nested deeper than the limit of {MAX_DEPTH} levels") from error
        self.tree = None if node is None else self._convert(node, ())

    def error(self, path: KeyPath, problem: str) -> ConfigError:
        """An error that names the file, the nearest line and the key path."""
        known = (path[:length] for length in range(len(path), 0, -1))
        line = next((self._lines[prefix] for prefix in known if prefix in self._lines), None)
        place = self.source if line is None else f"{self.source}, line {line}"
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
        return ConfigError(f"{place}: {key[1:]}: {problem}" if key else f"{place}: {problem}")

    def _refuse_false_spaces(self, text: str) -> None:
        for number, line in enumerate(text.split("\n"), 1):
            if found := _FALSE_SPACE.search(_COMMENT.sub("", line)):
                raise ConfigError(
                    f"{self.source}, line {number}: column {found.start() + 1} holds an invisible "
                    f"character ({unicodedata.name(found[0]).lower()}). Type an ordinary space, "
                    f'or if it is meant, write "\\u{ord(found[0]):04x}" in double quotes.'
                )

    def _syntax_message(self, error: yaml.MarkedYAMLError) -> str:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = ", ".join(filter(None, (error.context, error.problem)))
        return (
            f"{self.source}, line {line}: not valid YAML ({problem}). Indent with spaces, and put "
            "quotes round a value that holds ': ' or '?', or starts with a brace, '*', '%' or a "
            "quote."
        )

    def _convert(self, node: yaml.Node, path: KeyPath) -> Tree:
        self._values += 1
        if self._values > MAX_VALUES:
            raise self.error((), f"expands to more than the limit of {MAX_VALUES:,} values")
        if len(path) > MAX_DEPTH:
            raise self.error((), f"nested deeper than the limit of {MAX_DEPTH} levels")
        self._lines.setdefault(path, node.start_mark.line + 1)
        if not node.tag.startswith("tag:yaml.org,2002:"):
            raise self.error(path, f"{node.tag} is read as a YAML tag. Put the value in quotes.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path)
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*path, index)) for index, item in enumerate(node.value)]
        if "\0" in node.value:
            raise self.error(path, "holds a NUL character. Remove it.")
        if node.value == "" and node.tag.endswith(":null"):
            return None
        is_unquoted = isinstance(node, yaml.ScalarNode) and not node.style
        return self._typed(node.value, path) if is_unquoted and _is_in_json(path) else node.value

    def _typed(self, word: str, path: KeyPath) -> Tree:
        if _JSON_VALUE.fullmatch(word):
            return cast(Tree, json.loads(word))
        if _AMBIGUOUS.fullmatch(word):
            raise self.error(
                path,
                f"{word} may or may not be meant as text. If it is, put it in quotes. If not, "
                "write it as JSON does: true, false, null, or a number such as 1000 or 0.5.",
            )
        return _CONSTANTS.get(word, word)

    def _mapping(self, node: yaml.MappingNode, path: KeyPath) -> dict[str, Tree]:
        own: dict[str, Tree] = {}
        merged: dict[str, Tree] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.error(path, "a key must be text. Quote values that start with a brace.")
            here = (*path, key.value)
            self._lines[here] = key.start_mark.line + 1
            if key.value in own:
                raise self.error(here, "this key appears twice. Remove or rename one.")
            content = self._convert(value, here)
            if key.tag != "tag:yaml.org,2002:merge":
                own[key.value] = content
                continue
            for parent in content if isinstance(content, list) else [content]:
                if not isinstance(parent, dict):
                    raise self.error(here, "only mappings can be merged.")
                merged = parent | merged
        return merged | own


def _is_in_json(path: KeyPath) -> bool:
    keys = [key for key in path if isinstance(key, str) and key != "<<"]
    return keys[2:4] == ["requests", "json"]
