"""What `init` writes for CI, by what a project has. `test_first_run.py` runs it."""

import json
from types import SimpleNamespace

import pytest
import yaml

from perfwatch.workflows.init import addresses
from tests.support.repos import Repo, perfwatch

WORKFLOW = ".github/workflows/perfwatch.yml"
TESTS = {"tests/test_a.py": "def test_a(): pass"}
PROJECT = "[project]\nname = 'shop'\n"
COMMIT = "1" * 40


@pytest.fixture(autouse=True)
def installed_from(monkeypatch):
    record = {}
    found = SimpleNamespace(read_text=lambda name: json.dumps(record))
    monkeypatch.setattr(addresses, "distribution", lambda name: found)
    return record


def written(repo, files, name=WORKFLOW):
    repo.write(files)
    outcome = perfwatch("init", cwd=repo.root)
    assert outcome.status == 0, outcome.text
    return yaml.safe_load((repo.root / name).read_text()), outcome.stdout


def steps(repo, files):
    return written(repo, files)[0]["jobs"]["perfwatch"]["steps"]


def installs(repo, files):
    lines = "\n".join(each.get("run", "") for each in steps(repo, files)).splitlines()
    return [e.replace("python -m ", "") for e in lines if e and ".venv" not in e]


def command(text):
    return {"perfwatch.yml": f"benchmarks: {{a: {{command: {text}}}}}"}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {f"requirements/{each}.txt": "a" for each in ("base", "dev", "docs", "test")},
            ["pip install -r requirements/base.txt", "pip install -r requirements/test.txt"],
        ),
        (
            {"requirements-dev.txt": "a", "docs/requirements.txt": "a", "setup.py": ""},
            ["pip install -r requirements-dev.txt", "pip install -e ."],
        ),
        (
            {
                "pyproject.toml": PROJECT + "[dependency-groups]\ntests = ['a']\ndev = ['b']",
                "shop.py": "",
            },
            ["pip install -e .", "pip install 'pip>=25.1'", "pip install --group=tests"],
        ),
        (
            {
                "pyproject.toml": PROJECT
                + "dependencies = ['a>1']\noptional-dependencies.test = ['b']",
                "site/__init__.py": "",
                "pay/__init__.py": "",
            },
            ["pip install 'a>1' b"],
        ),
        (
            {"tox.ini": "[testenv]\ndeps =\n old: b<1\n a>1 # why\n -r{toxinidir}/ci.txt\n {[x]y}"},
            ["pip install 'a>1' -r ci.txt"],
        ),
        (
            {"pyproject.toml": PROJECT + "[tool.uv.workspace]\nmembers = ['*']", "uv.lock": ""},
            ["pip install uv", "uv sync --active --inexact --frozen --all-packages"],
        ),
        (
            {"pyproject.toml": "[tool.poetry]\nname = 'My-Shop'", "src/my_shop/__init__.py": ""},
            ["pip install poetry", "poetry install --no-interaction"],
        ),
    ],
)
def test_python_gets_the_lists_that_its_tests_need(repo, files, expected):
    assert installs(repo, TESTS | files) == expected


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({"pyproject.toml": PROJECT + "requires-python = '>=3.13.1'"}, "3.13"),
        ({"pyproject.toml": "[tool.poetry.dependencies]\npython = '~3.10'"}, "3.10"),
        ({"pyproject.toml": "[tool.poetry.dependencies]\npython = '3.11.*'"}, "3.11"),
        ({"pyproject.toml": PROJECT + "requires-python = '==3.11.9'"}, "3.11.9"),
        ({"pyproject.toml": PROJECT + "requires-python = '==3.*'"}, "3"),
        ({"setup.cfg": "[options]\npython_requires = >=3.8, <3.12"}, "3.11"),
        ({".python-version": "\ufeff3.10\r\n"}, "3.10"),
        ({".python-version": "my-environment", "pyproject.toml": "broken ["}, "3.12"),
    ],
)
def test_pythons_version_is_one_that_the_project_allows(repo, files, version):
    assert steps(repo, TESTS | files)[1]["with"] == {"python-version": version}


@pytest.mark.parametrize(
    ("files", "tool", "install"),
    [
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "pnpm@8", "pnpm install --frozen-lockfile"),
        (
            {"package.json": '{"packageManager": "pnpm@9.1.0+sha1.a", "workspaces": ["*"]}'},
            "pnpm@9.1.0",
            "pnpm install",
        ),
        (
            {"package.json": '{"packageManager": "yarn@4.1.0"}', "yarn.lock": ""},
            "corepack",
            "yarn install --immutable",
        ),
    ],
)
def test_a_member_is_installed_from_its_workspace(repo, files, tool, install):
    files = files | {"web/package.json": "{}", "docs/package.json": "{}", "docs/yarn.lock": ""}
    found = installs(repo, files | command("cd web && node a.js"))
    assert found == [f"npm install --global --force {tool}", install]


def test_only_the_languages_of_the_benchmarks_are_set_up(repo):
    files = {"api/go.mod": "", "api/a.go": "", "tools/go.mod": "", "package.json": "{}"}
    config = {"perfwatch.yml": "benchmarks: {node: {go: ./api/...}}"}
    assert installs(repo, files | config) == ["(cd api && go mod download)"]


def test_without_a_sign_of_a_language_the_user_is_told_to_add_steps(repo):
    assert "Add the steps that install" in written(repo, command("make bench"))[1]


def test_gitlabs_file_is_left_as_it_is_and_a_second_language_comes_from_debian(repo):
    files = {".gitlab-ci.yml": "mine", "Cargo.toml": "", "setup.py": ""} | command("make bench")
    jobs, said = written(repo, files, ".gitlab/perfwatch.gitlab-ci.yml")
    assert (repo.root / ".gitlab-ci.yml").read_text() == "mine"
    assert "Add .gitlab/perfwatch.gitlab-ci.yml to `include`" in said
    assert not (repo.root / ".github").exists()
    shared = jobs[".perfwatch"]
    assert (shared["image"], shared["stage"]) == ("python:3.12", ".post")
    for name in ("PIP_CACHE_DIR", "CARGO_HOME"):
        assert shared["variables"][name].startswith(
            f"$CI_PROJECT_DIR/{shared['cache']['paths'][0]}"
        )
    for name in ("perfwatch", "perfwatch nightly"):
        assert {"apt-get install -qq cargo", "cargo fetch"} < set(jobs[name]["script"])


@pytest.mark.parametrize(
    "url",
    [
        "https://me:secret@github.com/team/perfwatch.git",
        "ssh://git@github.com/team/perfwatch",
        "git@github.com:team/perfwatch.git",
    ],
)
def test_the_workflow_names_the_perfwatch_that_wrote_it(repo, installed_from, url):
    installed_from |= {"url": url, "vcs_info": {"commit_id": COMMIT}}
    assert steps(repo, TESTS)[-1]["uses"] == f"team/perfwatch@{COMMIT}"
    jobs, said = written(repo, {".gitlab-ci.yml": ""}, ".gitlab/perfwatch.gitlab-ci.yml")
    source = jobs[".perfwatch"]["variables"]["PERFWATCH_SOURCE"]
    assert source == f"git+https://github.com/team/perfwatch.git@{COMMIT}"
    assert "OWNER" not in said + (repo.root / WORKFLOW).read_text()


def test_a_clone_stands_for_the_last_commit_that_its_origin_has(repo, installed_from, tmp_path):
    clone = Repo(tmp_path / "my clone")
    clone.git("update-ref", "refs/remotes/origin/HEAD", pushed := clone.commit({}))
    clone.git("remote", "add", "origin", "https://github.com/team/perfwatch")
    clone.commit({"own": "edit"})
    installed_from["url"] = clone.root.as_uri()
    assert steps(repo, TESTS)[-1]["uses"] == f"team/perfwatch@{pushed}"


def test_a_project_without_benchmarks_is_told_how_to_write_one(repo):
    repo.write({"go.mod": "module a"})
    assert "func BenchmarkX" in perfwatch("init", cwd=repo.root).stderr


@pytest.mark.parametrize(
    ("words", "kinds"),
    [
        ("cargo test", ["runner-timed"]),
        ("cargo -m pytest", ["runner-timed"]),
        ("cargo a.js", ["fixed-time"]),
        ("cargo b.js", []),
    ],
)
def test_a_timed_test_runner_never_gets_passed(repo, words, kinds):
    repo.commit({"cargo": "#!/bin/sh", "a.js": "require('tinybench')", "b.js": "require('a')"})
    outcome = repo.check("HEAD", "HEAD", "--threshold", "1s", "--", "sh", "-c", f"./{words}")
    assert [each["kind"] for each in outcome.result["caveats"]] == kinds
    assert not (kinds and "perfwatch passed" in outcome.text)
