"""CI measures a test merge, and the report holds for the branch that its author has."""

import re
import shlex

import pytest

from perfwatch.checkout.repository import Repository
from perfwatch.checkout.workspace import open_workspace
from perfwatch.model.coverage import Coverage, FileCoverage
from perfwatch.workflows.shared.branch_lines import on_branch
from tests.support.explained import explained
from tests.support.forge_results import result
from tests.support.nights import config
from tests.support.repos import Repo, perfwatch

LIBRARY = "a=1\nb=2\nc=3\nd=4\nsize={}\necho $((size + a))\n"


@pytest.mark.slow
def test_the_commands_and_the_lines_hold_on_a_branch_that_is_behind(hub, forge, run, tmp_path):
    hub.push({"lib": LIBRARY.format(100), "perfwatch.yml": None, "size": "700"}, "main")
    head = hub.push({"lib": LIBRARY.format(150)})
    hub.origin.git("clone", "--quiet", "--branch=topic", hub.origin.root.as_uri(), tmp_path / "own")
    own = Repo(tmp_path / "own", create=False)
    # Only main has the config, and it has gained what the branch lacks.
    settings = config("size", top="explain: 5m", lib="sh lib")
    moved = {"lib": "# One\n# Two\n" + LIBRARY.format(100).replace("a=1", "a=0"), "size": "100"}
    hub.push(moved | {"perfwatch.yml": settings}, "main")
    job = hub.pull_request()

    outcome = run(job, "ci")

    assert "::error title=perfwatch,file=lib,line=5,endLine=5::" in outcome.stdout
    assert f"/blob/{head}/lib?plain=1#L5)" in forge.body
    assert f"→ `{head[:10]}, merged into the target branch`" in forge.body
    assert job.env["GITHUB_SHA"][:10] not in forge.body
    retest, repeat = (shlex.split(each) for each in re.findall(r"(?m)^perfwatch (.*)", forge.body))
    own.git("fetch", "--quiet")
    before = own.state()
    again = perfwatch(*repeat, cwd=own.root).stdout
    assert again.startswith("perfwatch failed: 1 regressed, 1 unchanged (2 cases)\n")
    assert ("lib got 50.0% worse" in again, "lib:5\n" in again) == (True, True)
    assert own.state() == before
    own.write({"lib": LIBRARY.format(101)})
    fixed = perfwatch(*retest, cwd=own.root)
    assert (fixed.status, "+1.0%" in fixed.stdout) == (0, True), fixed.text


def test_a_branch_that_conflicts_is_told_so(repo):
    repo.commit({"perfwatch.yml": config("size"), "size": "1"})
    repo.git("branch", "topic")
    repo.commit({"size": "2"})
    repo.git("switch", "--quiet", "topic")
    repo.write({"size": "3"})
    refused = repo.check("--merge")
    assert (refused.status, "with main: they conflict in size" in refused.stderr) == (2, True)


def test_lines_follow_a_file_that_the_target_has_renamed_and_lengthened(repo):
    text = "".join(f"line {number}\n" for number in range(50))
    branch = repo.commit({"old.py": text})
    merge = repo.commit({"old.py": None, "src/a.py": "new\n" * 9 + text, "b.py": "other"})
    coverage = Coverage(files=[FileCoverage(path="src/a.py", not_run=[(12, 14)])])
    measured = result(explained(), explained("b", path="b.py"), coverage=coverage)
    with open_workspace(Repository(repo.root)) as workspace:
        moved = on_branch(measured, workspace.hunks(*map(workspace.commit, (merge, branch))))
    (cause,), (hotspot,) = moved.benchmarks[0].causes, moved.benchmarks[0].hotspots
    assert (cause.path, cause.start, cause.end, hotspot.line) == ("old.py", 31, 35, 32)
    assert [(each.path, each.not_run) for each in moved.coverage.files] == [("old.py", ((3, 5),))]
    assert moved.benchmarks[1].hotspots[0].path is None
