"""What a build installs or links must not end up among the user's programs and packages."""

import os

import pytest

from perfwatch.measure.process.targets import with_own_targets
from tests.support.packages import config, values


@pytest.mark.parametrize(
    ("sign", "name", "programs"),
    [("go.mod", "GOBIN", ""), ("tool/Cargo.toml", "CARGO_INSTALL_ROOT", "/bin")],
)
def test_a_projects_programs_are_installed_in_its_side(tmp_path, sign, name, programs):
    assert name not in with_own_targets({}, tmp_path)
    (tmp_path / sign).parent.mkdir(exist_ok=True)
    (tmp_path / sign).touch()
    env = with_own_targets({"PATH": "/bin"}, tmp_path)
    assert env[name].startswith(f"{tmp_path}/")
    assert env["PATH"] == f"{env[name]}{programs}:/bin"


def test_what_a_script_of_yarn_or_pnpm_inherits_leads_to_the_side(repo, monkeypatch):
    monkeypatch.setenv("PATH", f"{repo.root}/node_modules/.bin:{os.environ['PATH']}")
    monkeypatch.setenv("NODE_OPTIONS", f"--require {repo.root}/.pnp.cjs")
    tool = """#!/bin/sh
        [ "$0 $NODE_OPTIONS" = "$PWD/node_modules/.bin/tool " ] || exit 1
        [ "$npm_config_package_import_method" = clone-or-copy ] && cat cost
    """
    repo.write({"node_modules/.bin/tool": tool, ".gitignore": "node_modules"})
    (repo.root / "node_modules/.bin/tool").chmod(0o755)
    repo.write({"package.json": "{}", "pnpm-workspace.yaml": ""})
    repo.commit({"perfwatch.yml": config("tool"), "cost": "100"})
    repo.write({"cost": "200"})
    assert values(repo.check()) == (100, 200)
