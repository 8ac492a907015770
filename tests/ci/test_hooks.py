"""Starting perfwatch from a git hook, pre-commit or uvx, without the project's environment."""

import os
import shlex
import subprocess

import pytest
import yaml

from perfwatch.cli.launchers import leave_own_environment
from tests.support.forge_runner import ROOT

SAYS = '#!/bin/sh\necho "$@" "$(python3)"'


@pytest.fixture
def pushed(repo, tmp_path):
    """The base and the tip of a branch, whose checkout has an environment."""
    repo.write({".gitignore": ".venv", ".venv/bin/python3": "#!/bin/sh\necho own"})
    return repo.commit({}), repo.commit({"a": "text"})


@pytest.mark.parametrize("is_installed", [True, False])
def test_the_pre_push_hook_finds_perfwatch_and_the_environment(repo, pushed, is_installed):
    repo.write({"../home/.perfwatch/bin/perfwatch": SAYS} if is_installed else {})
    base, tip = pushed
    done = subprocess.run(
        ["sh", ROOT / "configs/hooks/pre-push", "origin"],
        input=f"refs/heads/main {tip} refs/heads/main {base}\n",
        cwd=repo.root,
        env={"PATH": os.defpath, "HOME": repo.root.parent / "home"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0
    assert done.stdout == f"check {base} {tip} --budget 2m own\n" * is_installed
    assert ("was not checked" in done.stderr) != is_installed


def test_pre_commits_hook_checks_what_is_pushed(repo, pushed):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    repo.write({"../hook/perfwatch": SAYS})
    env = dict(zip(("PRE_COMMIT_FROM_REF", "PRE_COMMIT_TO_REF"), pushed, strict=True))
    env["PATH"] = f"{repo.root.parent}/hook:{os.defpath}"
    words = [*shlex.split(hook["entry"]), *hook["args"]]
    said = subprocess.check_output(words, cwd=repo.root, env=env, text=True)
    assert said == f"check {' '.join(pushed)} --budget 2m own\n"


@pytest.mark.parametrize(
    ("mark", "leaves"),
    [("archive/env/.install_state_v2", True), ("CACHEDIR.TAG", True), ("archive/env/other", False)],
)
def test_an_environment_that_was_made_only_for_perfwatch_goes_last(tmp_path, mark, leaves):
    (prefix := tmp_path / "archive/env").mkdir(parents=True)
    (tmp_path / mark).touch()
    env = {"UV": "uv", "PATH": f"{prefix}/bin:/project/bin", "VIRTUAL_ENV": str(prefix)}
    expected = {"UV": "uv", "PATH": f"/project/bin:{prefix}/bin"} if leaves else dict(env)
    leave_own_environment(prefix, env)
    assert env == expected
