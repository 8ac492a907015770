"""What setup.py and setup.cfg ask for."""

import ast
import configparser
import re
from collections.abc import Iterable, Mapping
from typing import Any

from packaging.utils import canonicalize_name

from perfwatch.adapters.python.installers.requirements import dependency
from perfwatch.measure.dependencies.listings import Dependency, Found, Role

# The name of the fact that gives a project's name, and its version as the text.
PROJECT = "project"
_KEYS = ("install_requires", "extras_require", "entry_points")
_LIST_NAME = re.compile(r"(?<!python_)require|^deps\b|dependencies", re.IGNORECASE)


def entry_points(groups: Mapping[str, Iterable[str]]) -> Found:
    for group, lines in groups.items():
        pairs = (line.partition("=") for line in lines)
        found = [Dependency(f"{name.strip()} = {target.strip()}") for name, _, target in pairs]
        yield Role.ENTRY_POINTS, group, found


def read_setup_py(text: str) -> Found:
    """It is a program. What is not spelled out in it is known only to have changed."""
    tree = ast.parse(text)
    given = {node.arg: node.value for node in ast.walk(tree) if isinstance(node, ast.keyword)}
    if isinstance(name := given.get("name"), ast.Constant):
        yield Role.FACTS, PROJECT, [Dependency("", canonicalize_name(str(name.value)))]
    try:
        values = {key: _literal(given[key], tree) for key in _KEYS if key in given}
        found = list(_options(values))
    except (ValueError, AttributeError, TypeError):
        values, found = {}, []
    yield from found
    if not values:
        yield Role.FOREIGN, "", _computed(tree, [given[key] for key in _KEYS if key in given])


def read_setup_cfg(text: str) -> Found:
    parser = configparser.RawConfigParser(strict=False)
    parser.optionxform = str  # type: ignore[assignment]
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError from error
    if name := parser.get("metadata", "name", fallback=""):
        yield Role.FACTS, PROJECT, [Dependency("", canonicalize_name(name))]
    sections = (key for key in _KEYS if parser.has_section(f"options.{key}"))
    values: dict[str, Any] = {key: parser[f"options.{key}"] for key in sections}
    values["install_requires"] = parser.get("options", "install_requires", fallback="")
    yield from _options(values)


def _options(values: Mapping[str, Any]) -> Found:
    yield Role.MAIN, "", [dependency(each) for each in _lines(values.get("install_requires", ()))]
    for name, lines in values.get("extras_require", {}).items():
        yield Role.EXTRA, canonicalize_name(name), [dependency(each) for each in _lines(lines)]
    yield from entry_points({k: _lines(v) for k, v in values.get("entry_points", {}).items()})


def _lines(value: str | Iterable[str]) -> list[str]:
    lines = value.splitlines() if isinstance(value, str) else value
    return list(filter(None, (re.sub(r"(^|\s)#.*", "", line).strip() for line in lines)))


def _literal(node: ast.expr, tree: ast.Module) -> object:
    """Also through a name that is set once and used nowhere else. Raises ValueError."""
    if isinstance(node, ast.Name):
        uses = [each for each in ast.walk(tree) if getattr(each, "id", None) == node.id]
        for each in tree.body if len(uses) == 2 else ():
            if isinstance(each, ast.Assign) and each.targets[0] in uses:
                return ast.literal_eval(each.value)
    return ast.literal_eval(node)


def _computed(tree: ast.Module, given: list[ast.expr]) -> Iterable[Dependency]:
    """The arguments, and the statements that give values to the names in them."""
    names = {each.id for node in given for each in ast.walk(node) if isinstance(each, ast.Name)}
    yield from (Dependency(ast.unparse(node)) for node in given)
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Expr):
            start = re.split(r"[=(]", ast.unparse(node))[0]
            if names & set(re.findall(r"\w+", start)) or _LIST_NAME.search(start):
                yield Dependency(ast.unparse(node))
