"""Narrowing a call to some benchmarks, through the harness's own filter.

A filter goes into the environment where the harness reads one, so that it passes through scripts.
Arguments are added only to a command that is known to be the harness itself.
"""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace

from perfwatch.measure.process.client import Command
from perfwatch.model.series import Selector

# Linux refuses an argument or a variable of 128 KiB.
_MOST_BYTES = 100_000
# What POSIX, Go and Rust all allow after a backslash; `re.escape` goes further.
_SPECIAL = re.compile(r"[.\[\\()*+?{|^$]")

Names = Sequence[str]


def narrowed(
    format: str, command: Command, keep: Sequence[Selector], drop: Sequence[Selector]
) -> Command | None:
    """A command that runs `keep` and as little of `drop` as it can. None if there is no way."""
    kept, dropped = (sorted({each.name for each in part}) for part in (keep, drop))
    changed = _FILTERS[format](command, kept, dropped) if format in _FILTERS else None
    if changed is None:
        return None
    words = {*changed.argv, *changed.env.values()} - {*command.argv, *command.env.values()}
    added = os.fsencode("".join(words))
    return changed if len(added) < _MOST_BYTES and b"\0" not in added else None


def _pytest(command: Command, keep: Names, drop: Names) -> Command:
    # --deselect goes by prefix: test_a would take test_ab with it.
    kept = "\n" + "\n".join(keep)
    options = shlex.join(f"--deselect={name}" for name in drop if f"\n{name}" not in kept)
    addopts = f"{command.env.get('PYTEST_ADDOPTS', '')} {options}"
    return replace(command, env={**command.env, "PYTEST_ADDOPTS": addopts})


def _google_benchmark(command: Command, keep: Names, drop: Names) -> Command:
    pattern = _any_of(keep)
    if any(word.startswith("--benchmark_filter=") for word in command.argv):
        return _with_arguments(command, f"--benchmark_filter={pattern}")
    return replace(command, env={**command.env, "BENCHMARK_FILTER": pattern})


def _go(command: Command, keep: Names, drop: Names) -> Command | None:
    if not _runs(command, "go", "test") or {"-args", "--args", "--"} & set(command.argv):
        return None
    return _with_arguments(command, f"-bench={'|'.join(map(_go_pattern, keep))}")


def _go_pattern(name: str) -> str:
    """Go matches each level of a name by itself. A last `-8` may be only the number of CPUs."""
    levels = "$/^".join(map(_escaped, name.split("/")))
    return "^" + re.sub(r"(-\d+)$", r"(\1)?", levels) + "$"


def _criterion(command: Command, keep: Names, drop: Names) -> Command | None:
    return _after_cargo_bench(command, _any_of(keep))


def _libtest(command: Command, keep: Names, drop: Names) -> Command | None:
    return _after_cargo_bench(command, "--exact", *keep)


def _after_cargo_bench(command: Command, *words: str) -> Command | None:
    if not _runs(command, "cargo", "bench"):
        return None
    return _with_arguments(command, *(() if "--" in command.argv else ("--",)), *words)


def _runs(command: Command, program: str, subcommand: str) -> bool:
    return os.path.basename(command.argv[0]) == program and subcommand in command.argv


def _with_arguments(command: Command, *words: str) -> Command:
    return replace(command, argv=(*command.argv, *words))


def _any_of(names: Names) -> str:
    return f"^({'|'.join(map(_escaped, names))})$"


def _escaped(name: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", name)


_FILTERS: dict[str, Callable[[Command, Names, Names], Command | None]] = {
    "criterion": _criterion,
    "go": _go,
    "google-benchmark": _google_benchmark,
    "libtest": _libtest,
    "pytest-benchmark": _pytest,
}
