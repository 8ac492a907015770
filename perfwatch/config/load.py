"""Finding and validating the config, once, with errors that name the key."""

import difflib
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from perfwatch.config.command import misspelt, placeholders
from perfwatch.config.document import Document, KeyPath
from perfwatch.config.requests import Request
from perfwatch.config.schema import (
    ADDRESS_PLACEHOLDERS,
    BUILT_IN_PLACEHOLDERS,
    Adapters,
    Benchmark,
    Config,
)
from perfwatch.config.section import Section
from perfwatch.errors import ConfigError
from perfwatch.files import MEGABYTE, read_text

CONFIG_NAMES = ("perfwatch.yml", "perfwatch.yaml")
MAX_CONFIG_BYTES = MEGABYTE // 4

_FITTING = (
    "Use a percentage or a matching unit. A key is a metric, a unit, or a pattern that starts "
    "with a benchmark's name or with *."
)
_EXPECTED = {
    "missing": "this key is required. Add it.",
    "dict_type": "must be a mapping of `key: value` lines. Check the indentation.",
    "model_type": "must be a mapping of `key: value` lines. Check the indentation.",
    "string_type": "must be text. Put quotes round it if it is empty or has braces or brackets.",
    "too_short": "must not be empty.",
    "tuple_type": "must be a value or a list of values.",
}


def find_config(start: Path, root: Path, exists: Callable[[Path], bool] = Path.is_file) -> Path:
    """The nearest config from the start folder up to the repository's root."""
    folders = (folder for folder in (start, *start.parents) if folder.is_relative_to(root))
    for folder in folders:
        for name in CONFIG_NAMES:
            if exists(folder / name):
                return folder / name
    raise ConfigError(
        f"There is no {CONFIG_NAMES[0]} in {start} or above it in the repository. Write one, "
        "or give a command to time: perfwatch check -- COMMAND"
    )


def load_config(path: Path, adapters: Adapters) -> Config:
    return parse_config(read_text(path, MAX_CONFIG_BYTES), str(path), adapters)


def parse_config(text: str, source: str, adapters: Adapters) -> Config:
    document = Document(text, source)
    try:
        tree = {} if document.tree is None else document.tree
        config = Config.model_validate(tree, context=adapters)
    except ValidationError as error:
        # A misspelt key is also reported as a missing one; the spelling is the cause.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise document.error(first["loc"], _explain(first, adapters)) from error
    _check_across_keys(config, document)
    return config


def command_config(command: Sequence[str]) -> Config:
    """The config behind `perfwatch check -- COMMAND`. A lone argument is a command line."""
    if not any(word.strip() for word in command):
        raise ConfigError("There is no command after `--`. Give the command to time.")
    name = " ".join(command)
    return Config(
        benchmarks={name: Benchmark(command=name if len(command) == 1 else tuple(command))}
    )


def benchmark_names(text: str, source: str) -> list[str]:
    """The benchmarks that a config lists, even one that this release would refuse."""
    tree = Document(text, source).tree
    listed = tree.get("benchmarks") if isinstance(tree, dict) else None
    return list(listed) if isinstance(listed, dict) else []


def _explain(problem: ErrorDetails, adapters: Adapters) -> str:
    if problem["type"] == "extra_forbidden":
        return f"unknown key. {_key_hint(problem['loc'], adapters)}"
    if problem["type"] == "value_error":
        return f"{problem['ctx']['error']}."
    if problem["type"] in _EXPECTED:
        return _EXPECTED[problem["type"]]
    return f"{problem['msg'].replace('Input should', 'must')}, not {problem['input']!r:.60}."


def _keys(*sections: type[Section]) -> list[str]:
    fields = (field for each in sections for field in each.model_fields.items())
    return list(dict.fromkeys(field.alias or name for name, field in fields))


def _key_hint(path: KeyPath, adapters: Adapters) -> str:
    key, kinds = str(path[-1]).lower(), [load() for load in adapters.values()]
    top, inner, request = _keys(Config), _keys(Benchmark, *kinds), _keys(Request)
    if len(path) == 3 and path[-1] in inner:
        fitting = " or ".join(f"`{each.key}`" for each in kinds if key in _keys(each))
        return f"It is only for {fitting}. Change that, or remove it."
    here, other = {1: (top, inner), 3: (inner, top)}.get(len(path), (request, inner))
    if key in other and key not in here:
        return f"It belongs {'in a benchmark' if other is inner else 'at the top level'}."
    close = difflib.get_close_matches(key, here, n=1)
    return f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(here)}."


def _check_across_keys(config: Config, document: Document) -> None:
    if config.threshold and (misfit := config.misfit(config.threshold)):
        raise document.error(("threshold",), f"{misfit}. {_FITTING}")
    _check_spelling(config.build or (), {"root"}, ("build",), document)
    everywhere = BUILT_IN_PLACEHOLDERS.union(*(each.params for each in config.benchmarks.values()))
    _check_spelling(tuple(config.env.values()), everywhere, ("env",), document)
    shared = placeholders(" ".join(config.env.values()))
    for name, benchmark in config.benchmarks.items():
        path = ("benchmarks", name)
        if benchmark.threshold and (misfit := benchmark.misfit(benchmark.threshold, name)):
            raise document.error((*path, "threshold"), f"{misfit}. {_FITTING}")
        known = BUILT_IN_PLACEHOLDERS.union(benchmark.params)
        if benchmark.serve:
            known |= ADDRESS_PLACEHOLDERS
            _check_spelling(benchmark.serve, known, (*path, "serve"), document)
        _check_spelling(benchmark.command, known, (*path, "command"), document)
        _check_spelling(benchmark.profile, {*known, "case"}, (*path, "profile"), document)
        _check_spelling(tuple(benchmark.env.values()), known, (*path, "env"), document)
        if benchmark.serve:
            _check_addresses(benchmark, shared, path, document)
        for unused in benchmark.params.keys() - benchmark.placeholders - shared:
            raise document.error(
                (*path, "params", unused),
                f"{{{unused}}} is in neither the command nor env, so every case would be the "
                "same. Add it there, or check its spelling.",
            )


def _check_addresses(
    benchmark: Benchmark, shared: set[str], path: KeyPath, document: Document
) -> None:
    """With a fixed address, both sides would talk to one server."""
    in_env = shared | placeholders(" ".join(benchmark.env.values()))
    for key, command in (("serve", benchmark.serve), ("command", benchmark.command)):
        text = command if isinstance(command, str) else " ".join(command)
        if command and not ADDRESS_PLACEHOLDERS & (placeholders(text) | in_env):
            raise document.error(
                (*path, key),
                "each side's server has a port of its own, so this needs {port} or {url}. "
                'Add it here, or in `env`, such as PORT: "{port}".',
            )


def _check_spelling(
    command: str | Sequence[str], known: Collection[str], path: KeyPath, document: Document
) -> None:
    if found := misspelt(command, known):
        raise document.error(
            path,
            f"{{{found[0]}}} is no placeholder. Did you mean {{{found[1]}}}? "
            "To pass it on as it is, put it in single quotes in a command line.",
        )
