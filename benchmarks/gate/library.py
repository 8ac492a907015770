"""The work that grows with a user's suite. Only public names, so that any baseline can run it."""

import tempfile
from pathlib import Path

import numpy as np

import perfwatch
from perfwatch.stats import rank_sum_join

_RANDOM = np.random.default_rng(1)
_CASES = [(_RANDOM.normal(size=30), _RANDOM.normal(0.2, size=30)) for _ in range(50)]
_FOLDER = tempfile.TemporaryDirectory()


def _go_results(name: str) -> Path:
    lines = (
        f"BenchmarkCase{case}-4 1000 {value:.1f} ns/op\n"
        for case in range(20)
        for value in _RANDOM.normal(1000, 10, size=20)
    )
    path = Path(_FOLDER.name, name)
    path.write_text("".join(lines))
    return path


_OLD, _NEW = _go_results("old.txt"), _go_results("new.txt")


def bench_join() -> None:
    rank_sum_join(_CASES)


def bench_compare() -> None:
    perfwatch.compare(_OLD, _NEW)
