"""The workflow that `init` writes, run unedited in a clean clone on a bare machine."""

import json
import os
import shutil
import subprocess
import zipfile
from contextlib import closing

import pytest

from tests.dependencies.test_conda_dependencies import channel
from tests.support.bare_machine import BareMachine
from tests.support.forge import TOKEN
from tests.support.packages import wheel
from tests.support.repos import GIT_ENV, Repo, perfwatch

pytestmark = pytest.mark.slow

# Each project prints a cost from a package that has to be installed, and then its file `size`.
COST_PY = "import dep\nprint(dep.COST + int(open('size').read()))"
COST_JS = "console.log(require('dep') + Number(require('fs').readFileSync('size')))"
PROJECT = "[project]\nname = 'shop'\nversion = '1'\nrequires-python = '>=3.9'\n"


def need(*programs):
    for each in programs:
        if not shutil.which(each):
            # Debian has no micromamba, so CI does not insist on it.
            pytest.skip(f"{'needs' if each == 'micromamba' else 'not installed:'} {each}")


def config(command, build="'true'"):
    entry = f"{{command: {command}, format: number, deterministic: true}}"
    return f"build: {build}\nbenchmarks:\n  cost: {entry}\n"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    with closing(BareMachine(tmp_path / "machine")) as machine:
        wheel(machine.index, "dep", "1.0", "COST = 100")
        yield machine


@pytest.fixture
def first_run(hub, machine, run):
    def first(files, lock="true", cached=None):
        ignored = ".venv\nnode_modules\ntarget\n.pdm-python"
        hub.origin.write({".gitignore": ignored, **files})
        machine.as_developer(lock, hub.origin.root)
        assert perfwatch("init", cwd=hub.origin.root).status == 0
        hub.origin.commit({})
        hub.push({"size": "200\n"})
        job = hub.pull_request()
        machine.run_steps(job)
        outcome = run(job, "ci")
        assert (outcome.status, job.outputs["verdict"]) == (1, "regressed"), outcome.text
        ((case,),) = (each["cases"] for each in job.result["benchmarks"])
        assert (case["baseline"][0], case["candidate"][0]) == (200, 300)
        filled = [each.name for each in machine.cached if any(each.glob("*"))]
        assert cached is None or cached in filled

    return first


def test_pip(first_run, machine, tmp_path):
    own = wheel(tmp_path, "shop", "1", "", requires=["dep; extra == 'test'"])
    with zipfile.ZipFile(own) as archive:
        content = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(own, "w") as archive:
        for name, text in content.items():
            archive.writestr(name, text + b"Provides-Extra: test\n" * name.endswith("METADATA"))
    backend = f"""
        import shutil
        def build_editable(folder, *args, **options):
            return shutil.copy({str(own)!r}, folder).rpartition("/")[2]
    """
    packaging = PROJECT + "optional-dependencies = {test = ['dep'], dev = ['absent']}\n"
    packaging += "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']"
    files = {"pyproject.toml": packaging, "backend.py": backend, "cost.py": COST_PY}
    first_run(files | {"perfwatch.yml": config("python3 cost.py")})


@pytest.mark.parametrize(("tool", "cached"), [("uv", "uv"), ("poetry", None), ("pdm", None)])
def test_pythons_other_installers(first_run, hub, machine, tool, cached):
    need(tool)
    machine.offer_wheel(tool)
    group = "[dependency-groups]\nbench = ['dep']\n"
    path = wheel(hub.origin.root, "dep", "1.0", "COST = 100").name
    tables = {
        "uv": group,
        "poetry": f"[tool.poetry.group.bench]\noptional = true\ndependencies.dep.path = '{path}'",
        "pdm": f"{group}[tool.pdm]\ndistribution = false\n[[tool.pdm.source]]\nname = 'pypi'\n"
        f"type = 'find_links'\nurl = '{machine.index.as_uri()}'",
    }
    files = {"pyproject.toml": PROJECT + tables[tool], "cost.py": COST_PY}
    first_run(files | {"perfwatch.yml": config("python3 cost.py")}, f"{tool} lock", cached)


def test_conda(first_run, machine):
    need("micromamba")
    text = f"channels: ['{channel(machine.folder / 'channel')}', nodefaults]\ndependencies: [dep=1]"
    script = "echo $(($(cost) + $(cat size)))"
    files = {"environment.yml": text, "sum.sh": script, "perfwatch.yml": config("sh sum.sh")}
    first_run(files, cached="conda_pkgs_dir")


@pytest.mark.parametrize(
    ("tool", "version", "cached"),
    [("npm", "", ".npm"), ("pnpm", "10.0.0", "store"), ("yarn", "1.0.0", "yarn")],
)
def test_node(first_run, machine, tool, version, cached):
    need("npm", tool)
    machine.offer_to_npm("dep", "1.0.0", {"index.js": "module.exports = 100"})
    if version:
        start = f'#!/bin/sh\nexec "{shutil.which(tool)}" "$@"'
        machine.offer_to_npm(tool, version, {"start": start}, bin={tool: "start"})
    files = {"web/package.json": json.dumps({"dependencies": {"dep": "1"}}), "web/cost.js": COST_JS}
    files["perfwatch.yml"] = config("node web/cost.js")
    first_run(files, f"cd web && {tool} install", cached)


def test_go(first_run, machine):
    need("go")
    versions = machine.index / "example.invalid/dep/@v"
    versions.mkdir(parents=True)
    (versions / "v1.0.0.mod").write_text("module example.invalid/dep\n")
    (versions / "v1.0.0.info").write_text('{"Version": "v1.0.0"}')
    with zipfile.ZipFile(versions / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.invalid/dep@v1.0.0/cost.txt", "100")
    # Compiling would take most of a minute, since the machine has no cache.
    script = "echo $(($(cat $(go list -m -f '{{.Dir}}' example.invalid/dep)/cost.txt size | "
    script += "sed 's/^100/100+/')))"
    files = {"go.mod": "module shop\ngo 1.19\nrequire example.invalid/dep v1.0.0\n"}
    files |= {"sum.sh": script, "perfwatch.yml": config("sh sum.sh")}
    first_run(files, "go mod download example.invalid/dep", "mod")


def test_cargo(first_run, machine):
    need("cargo")
    machine.bring(cargo="cargo", rustc="rustc")
    main = 'println!("{}", 100 + include_str!("../size").trim().parse::<i32>().unwrap())'
    files = {"Cargo.toml": "[package]\nname = 'shop'\nversion = '1.0.0'"}
    files["src/main.rs"] = f"fn main() {{ {main} }}"
    first_run(files | {"perfwatch.yml": config("target/debug/shop", "cargo build")})


def test_maven(first_run, machine):
    need("mvn")
    machine.bring(mvn="mvn")
    pom = "<modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>shop</artifactId>"
    files = {"pom.xml": f"<project>{pom}<version>1</version></project>"}
    files["sum.sh"] = "java -version && echo $((100 + $(cat size)))"
    files["perfwatch.yml"] = config("sh sum.sh", "mvn --offline validate")
    first_run(files)


def test_gitlabs_jobs_measure_and_leave_a_note(machine, forge, repo, tmp_path):
    need("gitlab-ci-local", "rsync")
    files = {"requirements.txt": "dep", "cost.py": COST_PY, "size": "100"}
    repo.write(files | {"perfwatch.yml": config("python3 cost.py")})
    repo.git("remote", "add", "origin", "https://gitlab.example.invalid/owner/project.git")
    assert "Wrote .gitlab-ci.yml" in perfwatch("init", cwd=repo.root).stdout
    base = repo.commit({})
    repo.commit({"size": "200"})
    repo.git("clone", "--quiet", ".", tmp_path / "clone")
    clone = Repo(tmp_path / "clone", create=False)
    clone.git("remote", "set-url", "origin", f"{forge.url}/owner/project.git")
    machine.bring_python()
    variables = {
        "PERFWATCH_SOURCE": machine.offer_wheel("perfwatch").as_uri(),
        "GITLAB_CI": "true",
        "GITLAB_TOKEN": TOKEN,
        "CI_API_V4_URL": f"{forge.url}/api/v4",
        "CI_PIPELINE_SOURCE": "merge_request_event",
        "CI_MERGE_REQUEST_PROJECT_ID": "5",
        "CI_MERGE_REQUEST_IID": "7",
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": base,
    }
    program = [shutil.which("node"), os.path.realpath(shutil.which("gitlab-ci-local"))]
    flags = ["--force-shell-executor", "--shell-isolation", "--no-color"]
    flags += [f"--variable={name}={value}" for name, value in variables.items()]
    env = machine.env | GIT_ENV | {"TMPDIR": str(tmp_path)}

    done = subprocess.run(program + flags, cwd=clone.root, env=env, capture_output=True, text=True)

    assert done.returncode == 1, done.stdout + done.stderr
    assert len(forge.own) == 1, done.stdout + done.stderr
    assert "1 regressed" in forge.body
    assert f"`{base[:10]}`" in forge.body
