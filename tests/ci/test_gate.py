"""The label, changes to the gate itself, and shards on a matrix."""

import shutil

import pytest

from perfwatch.workflows.shared.config_changes import gate_changes
from perfwatch.workflows.shared.project import Options, open_project
from tests.support.forge_runner import CONFIG, obeyed

TWO = CONFIG + "  other: {command: echo 5, format: number, deterministic: true}\n"


def test_the_label_accepts_a_regression_until_it_is_taken_off(hub, forge, run):
    hub.push({"size": "150\n"})
    job = hub.pull_request(labels=["bug", "perfwatch:accept"])
    outcome = run(job, "ci", "--comment", "on-problem")
    assert (outcome.status, job.outputs["verdict"]) == (0, "regressed")
    assert "Accepted by the label `perfwatch:accept`" in forge.body
    assert {line.split()[0] for line in obeyed(outcome.stdout)} == {"::warning"}

    assert run(hub.pull_request(labels=["bug"]), "ci").status == 1
    assert "ccepted" not in forge.body


def test_the_label_does_not_accept_a_crash(hub, run):
    hub.push({"size": None})
    job = hub.pull_request(labels=["perfwatch:accept"])
    assert (run(job, "ci").status, job.outputs["verdict"]) == (2, "error")


def test_a_regression_hidden_by_a_looser_threshold_is_worth_a_comment(hub, forge, run):
    hub.push({"size": "150\n", "perfwatch.yml": f"threshold: 200%\n{CONFIG}"})
    assert run(hub.pull_request(), "ci", "--comment", "on-problem").status == 0
    assert "loosens the threshold from 5% to 200% for size" in forge.body


def test_a_broken_config_replaces_the_comment_that_said_passed(hub, forge, run):
    hub.push({"other": "text"})
    run(hub.pull_request(), "ci")
    hub.push({"perfwatch.yml": "benchmarks: ["})
    assert run(hub.pull_request(), "ci").status == 2
    assert "could not check" in forge.body


BEFORE = """
threshold: 5%
from_candidate: [shared]
fail_on: [regressed, flaky]
benchmarks:
  parse:
    command: python "bench/{name}.py" --data=data/big.json
    params: {name: [a, b]}
    metrics: [time, memory]
  module: {command: python -m tools.load .}
  suite: {command: "pytest --benchmark-json {output}", format: pytest-benchmark}
"""


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("5%", "8%", "loosens the threshold from 5% to 8% for parse, module, suite"),
        ("5%", "{memory: 9%}", "loosens the threshold from 5% to 9% for parse, suite"),
        ("5%", "2ms", "changes the threshold from 5% to 2"),
        ("load .}", "load ., threshold: 6%}", "to 6% for module."),
        ("  module:", "  renamed:", "it drops module"),
        ("[a, b]", "[a]", "edits the params of parse"),
        ("[time, memory]", "[time]", "edits the metrics of parse"),
        ("tools.load", "this", "edits the command of module"),
        ("[regressed, flaky]", "[regressed]", "flaky no longer fails"),
        ("threshold: 5%", "budget: 1s", "cuts the budget"),
        ("threshold: 5%", "alpha: 1e-9", "lowers alpha"),
        ("threshold: 5%", "env: {FAST: '1'}", "it edits env"),
        ("5%", "2%", None),
        ("threshold: 5%", "# The default.", None),
        ("[a, b]", "[c, b, a]", None),
        ("benchmarks:", "benchmarks:\n  added: {command: 'true'}", None),
    ],
)
def test_the_report_names_what_a_change_does_to_the_config(repo, old, new, said):
    base = repo.commit({"perfwatch.yml": BEFORE})
    repo.write({"perfwatch.yml": BEFORE.replace(old, new)})
    notices = list(gate_changes(open_project(repo.root, Options()), base, ["perfwatch.yml"]))
    assert [said in notice.text for notice in notices] == ([True] if said else []), notices


def test_the_report_names_edited_benchmark_code_and_nothing_else(repo):
    workflows = {".github/workflows/a.yml": "uses: o/perfwatch", ".github/workflows/b.yml": "lint"}
    base = repo.commit({"web/perfwatch.yml": BEFORE, **workflows})
    code = ["web/bench/a.py", "web/data/big.json", "web/tools/load.py", "web/benchmarks/x.py"]
    changed = [*workflows, *code, "web/shared/x", "web/src/app.py", "bench/a.py"]
    caveats = gate_changes(open_project(repo.root / "web", Options()), base, changed)
    assert [each.text for each in caveats] == [
        "This change edits perfwatch's settings: it edits .github/workflows/a.yml, "
        "which runs perfwatch.",
        f"This change edits benchmark code or data: {'; '.join(code)}; "
        "web/shared/x (both sides ran the new version).",
    ]


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("cd packages/a && node run.js .", "packages/a/run.js"),
        ("cd {root}/packages/a/ && node run.js", "packages/a/run.js"),
        ("cd bench && make", "bench/b.c"),
    ],
)
def test_a_project_that_a_command_enters_is_not_benchmark_code(repo, command, named):
    base = repo.commit({"perfwatch.yml": f"benchmarks: {{a: {{command: '{command}'}}}}"})
    changed = ["packages/a/src/parse.ts", "packages/a/run.js", "bench/b.c"]
    caveats = gate_changes(open_project(repo.root, Options()), base, changed)
    assert [each.text for each in caveats] == [
        f"This change edits benchmark code or data: {named}."
    ]


@pytest.mark.parametrize(
    "command",
    [
        "python3 -c 'import os, shop, bench_a; shop.core.run()'",
        "[python3, -c, 'from shop.core import run; import bench_a']",
        """node -e 'require("./shop/core.py")' bench_a.py""",
    ],
)
def test_nor_is_what_a_program_on_the_command_line_imports(repo, command):
    base = repo.commit({"perfwatch.yml": f"benchmarks:\n  a:\n    command: {command}"})
    caveats = gate_changes(open_project(repo.root, Options()), base, ["shop/core.py", "bench_a.py"])
    assert [each.text for each in caveats] == [
        "This change edits benchmark code or data: bench_a.py."
    ]


def test_shards_give_one_verdict_and_a_missing_one_is_never_a_pass(hub, forge, run, tmp_path):
    hub.push({"perfwatch.yml": TWO}, "main")
    hub.push({"size": "150\n"})
    job, gathered = hub.pull_request(), tmp_path / "gathered"
    gathered.mkdir()
    for index, status in ((1, 1), (2, 0)):
        assert run(job, "ci", "--shard", f"{index}/2").status == status
        shutil.copy(job.outputs["json"], gathered)
    assert forge.requests == []

    def verdict(*arguments):
        return run(hub.job("pull_request", {"pull_request": {"number": 7}}), *arguments).status

    _, passing = sorted(gathered.iterdir())
    assert verdict("ci", "--results", gathered) == 1
    assert "1 regressed, 1 unchanged" in forge.body
    assert verdict("publish", passing) == 2
    assert "Shard 1/2 is missing" in forge.body
    assert verdict("publish", *gathered.iterdir(), passing) == 2
    assert "one too many" in forge.body
    assert verdict("ci", "--results", tmp_path / "none-*.json") == 2
    assert "There is no result" in forge.body


def test_shards_that_could_not_start_leave_the_reason_to_the_last_job(hub, forge, run):
    hub.push({"perfwatch.yml": f"build: echo no compiler; exit 1\n{TWO}"})
    job = hub.pull_request()
    for shard in ("1/2", "2/2"):
        assert run(job, "ci", "--shard", shard, "--output", job.folder / "all").status == 2
    assert forge.requests == []
    assert run(job, "ci", "--results", job.folder / "all").status == 2
    assert "no compiler" in forge.body
