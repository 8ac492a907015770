"""The watch that tests/support/harm.py keeps on every run can fail, and for each kind of harm."""

import subprocess
import sys

import pytest

import perfwatch
from tests.support.harm import unharmed

NOTICED = pytest.fail.Exception
GIT_HARM = {
    "git update-index --chmod=+x size": ".git/index",
    "git branch other": ".git/refs/heads/other",
    "git config core.editor ed": ".git/config",
    "git stash store $(git stash create)": ".git/refs/stash",
    "git worktree add -q --detach ../other": ".git/worktrees",
    "git checkout -q --detach": ".git/HEAD",
}
FILE_HARM = {
    "echo 3 > size": "size",
    "cp -p size ../old && echo 3 > size && touch -r ../old size": "size",
    "chmod +x size": "size",
    "rm draft": "draft",
    "echo > ignored/data": "ignored/data",
    "mkdir ignored/new": "ignored/new",
    "echo > ../venv/lib/a.py": "venv/lib/a.py",
}


@pytest.fixture
def project(repo, tmp_path):
    """Its build does to the user's own checkout whatever $HARM says."""
    build = 'cd "$(cat "$PLACE")" && eval "$HARM"'
    entry = "{command: cat size, format: number, deterministic: true}"
    config = f"build: '{build}'\nbenchmarks:\n  size: {entry}\n"
    repo.commit({"perfwatch.yml": config, "size": "1\n", ".gitignore": "ignored"})
    repo.write({"size": "2\n", "draft": "", "ignored/data": ""})
    repo.write({"../venv/pyvenv.cfg": "", "../venv/lib/a.py": "", "../place": str(repo.root)})
    return repo


@pytest.mark.parametrize(("harm", "path"), (GIT_HARM | FILE_HARM).items())
def test_each_kind_of_harm_is_named(project, harm, path):
    with pytest.raises(NOTICED, match=f"(?m)/{path}$"), unharmed(project.root):
        subprocess.run(harm, shell=True, cwd=project.root, check=True)


@pytest.mark.parametrize(
    "run",
    [
        lambda repo: repo.check("HEAD"),
        lambda repo: perfwatch.check("HEAD", repo=repo.root),
        pytest.param(
            lambda repo: subprocess.run(
                [sys.executable, "-m", "perfwatch", "check"], cwd=repo.root
            ),
            marks=pytest.mark.slow,
        ),
    ],
    ids=["command", "api", "process"],
)
def test_each_way_to_run_perfwatch_is_watched_without_being_asked(project, monkeypatch, run):
    monkeypatch.setenv("PLACE", str(project.root.parent / "place"))
    monkeypatch.setenv("HARM", "rm -f draft")
    with pytest.raises(NOTICED, match="draft"):
        run(project)


def test_a_command_may_write_only_what_it_is_meant_to(project):
    with unharmed(project.root, ["init", "--json", "out/a.json"]):
        project.write({"perfwatch.yml": "", "out/a.json": ""})
    with pytest.raises(NOTICED, match=r"perfwatch\.yml"), unharmed(project.root, ["check"]):
        project.write({"perfwatch.yml": "again"})
    with pytest.raises(NOTICED, match="refs/heads/main"), unharmed(project.root, ["nightly"]):
        project.git("commit", "--allow-empty", "--message", "Not the history")
