"""The parts of the Node adapters that need no Node."""

import json

import pytest

from perfwatch.adapters.node.job import steady
from perfwatch.adapters.node.scripts import entry_points
from perfwatch.errors import ConfigError
from tests.support.configs import load_config


def test_only_the_scripts_that_start_benchmarks_are_run():
    texts = {
        "b/harness.ts": "import { Bench } from 'tinybench'",
        "b/parse.ts": "import { make } from './harness.js'",
        "b/suites/one.mjs": 'import { bench } from "mitata"',
        "b/all.mjs": "await import('./suites/one.mjs')",
        "b/own.cjs": "module.exports = { setup, bench_sum }",
        "b/publish.js": "upload(bench_results)",
    }
    assert list(entry_points(texts)) == ["b/parse.ts", "b/all.mjs", "b/own.cjs"]


@pytest.mark.parametrize(("compiling", "kept"), [([1], [0, 2, 3]), ([0, 1, 3], [0, 1, 2, 3])])
def test_a_turn_with_compiling_counts_on_neither_side_unless_most_have_it(compiling, kept):
    sides = [[{"at": at, "compiled": at in own} for at in range(4)] for own in ([], compiling)]
    assert [[sample["at"] for sample in side] for side in steady(sides)] == [kept, kept]


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ({"vitest": "npx vitest bench"}, "only what follows"),
        ({"vitest": "--root=/home/me/app"}, "the same for both sides"),
        ({"node": "../bench.mjs"}, "below the one where commands run"),
        ({"node": "bench", "metrics": ["memory"]}, "time, retained"),
    ],
)
def test_a_bad_setting_is_refused(tmp_path, setting, said):
    (tmp_path / "perfwatch.yml").write_text(json.dumps({"benchmarks": {"s": setting}}))
    with pytest.raises(ConfigError, match=said):
        load_config(tmp_path / "perfwatch.yml")


def test_a_missing_node_is_named(repo):
    settings = {"node": "bench.mjs", "env": {"PATH": "{root}"}}
    repo.commit({"perfwatch.yml": json.dumps({"benchmarks": {"s": settings}}), "bench.mjs": ""})
    repo.write({"README.md": "Edited."})
    outcome = repo.check("HEAD")
    assert (outcome.status, "Install Node 20" in outcome.text) == (2, True)
