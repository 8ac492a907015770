"""Real installers, with packages from local archives."""

import io
import json
import shutil
import subprocess
import tarfile

import pytest

from tests.support.packages import config, unmeasured, values

pytestmark = pytest.mark.skipif(not shutil.which("npm"), reason="not installed: npm")
TOOL = "#!/usr/bin/env node\nconsole.log(require(process.cwd() + '/cost.js'))"


@pytest.fixture(autouse=True)
def _offline(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("npm_config_offline", "true")
    monkeypatch.setenv("npm_config_registry", "http://127.0.0.1:9")
    monkeypatch.setenv("npm_config_update_notifier", "false")
    monkeypatch.setenv("npm_config_cache", str(tmp_path / "cache"))
    monkeypatch.setenv("npm_config_store_dir", str(tmp_path / "store"))
    monkeypatch.setenv("YARN_REGISTRY", "http://127.0.0.1:9")
    monkeypatch.setenv("YARN_DISABLE_SELF_UPDATE_CHECK", "true")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("COREPACK_ENABLE_NETWORK", "0")
    monkeypatch.delenv("CI", raising=False)
    repo.write({".gitignore": "node_modules", "run.js": "console.log(require('dep'))"})


def archive_of(repo, cost):
    about = {"name": "dep", "version": f"{cost}.0.0"}
    files = {"package.json": json.dumps(about), "index.js": f"module.exports = {cost}"}
    path = repo.root.parent / f"dep-{cost}.tgz"
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content.encode()))
    shutil.copy(path, repo.root)
    return path.name


def depend_on(repo, cost):
    wanted = f"file:{archive_of(repo, cost)}"
    repo.write({"package.json": json.dumps({"dependencies": {"dep": wanted}})})
    subprocess.run(["npm", "install", "--silent", "--no-audit"], cwd=repo.root, check=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("top", "expected"),
    [("", (100, 200)), ("build: npm install", (100, 200)), ("dependencies: shared", (200, 200))],
)
def test_a_changed_package(repo, top, expected):
    depend_on(repo, 100)
    repo.commit({"perfwatch.yml": config("node run.js", top)})
    depend_on(repo, 200)
    before = repo.state()
    outcome = repo.check()
    assert values(outcome) == expected
    assert ("package-lock.json" in unmeasured(outcome)) == ("shared" in top)
    assert repo.state() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tool", "changed"), [("pnpm", "member"), ("pnpm", "package"), ("yarn", "package")]
)
def test_a_workspace_builds_and_runs(repo, tool, changed):
    """`app` is built from `core`, which needs `dep`."""
    if not shutil.which(tool):
        pytest.skip(f"not installed: {tool}")

    def install(cost, factor):
        dep = {"dep": f"file:../../{archive_of(repo, cost)}"}
        about = {"name": "core", "version": "1.0.0", "dependencies": dep}
        repo.write({"packages/core/package.json": json.dumps(about)})
        repo.write({"packages/core/index.js": f"module.exports = {factor} * require('dep')"})
        subprocess.run([tool, "install", "--silent"], cwd=repo.root, check=True)

    app = {
        "name": "app",
        "version": "1.0.0",
        "dependencies": {"core": "workspace:*" if tool == "pnpm" else "1.0.0"},
        "scripts": {"build": "node print.js > cost"},
    }
    files = {
        "package.json": json.dumps({"private": True, "workspaces": ["packages/*"]}),
        "packages/app/package.json": json.dumps(app),
        "packages/app/print.js": "console.log(require('core'))",
        "perfwatch.yml": config("cat packages/app/cost", f"build: cd packages/app; {tool} build"),
    }
    repo.write(
        files | ({"pnpm-workspace.yaml": "packages: [packages/*]"} if tool == "pnpm" else {})
    )
    install(100, 1)
    repo.commit({})
    install(*((100, 2) if changed == "member" else (200, 1)))
    outcome = repo.check()
    assert (values(outcome), unmeasured(outcome)) == ((100, 200), "")


class TestTheCheckoutsPackages:
    @pytest.fixture(autouse=True)
    def _installed(self, repo):
        repo.write({"node_modules/dep/index.js": "module.exports = 100", "package.json": "{}"})
        repo.write({"node_modules/dep/tool.js": TOOL, "node_modules/.bin/.keep": ""})
        (repo.root / "node_modules/.bin/tool").symlink_to("../dep/tool.js")

    @pytest.mark.parametrize(
        ("command", "top"),
        [
            ("node print.js", ""),
            ("node_modules/.bin/tool", ""),
            pytest.param("npx tool", "", marks=pytest.mark.slow),
            pytest.param("cat out", "build: npx tool > out", marks=pytest.mark.slow),
        ],
    )
    @pytest.mark.slow
    def test_they_are_found(self, repo, command, top):
        repo.write({"print.js": "console.log(require('./cost.js'))"})
        cost = "module.exports = {} * require('dep')"
        repo.commit({"perfwatch.yml": config(command, top), "cost.js": cost.format(1)})
        repo.write({"cost.js": cost.format(2)})
        assert values(repo.check()) == (100, 200)

    def test_a_benchmark_that_installs_gets_no_packages(self, repo):
        repo.commit({"perfwatch.yml": config("echo yarn install; ls | grep -c node_mod || true")})
        repo.write({"other": ""})
        assert values(repo.check()) == (0, 0)

    def test_a_workspaces_package_is_the_sides_own(self, repo):
        (repo.root / "node_modules/@shop").mkdir()
        (repo.root / "node_modules/@shop/core").symlink_to("../../packages/core")
        files = {"perfwatch.yml": config("node run.js"), "run.js": "require('@shop/core')"}
        repo.commit(files | {"packages/core/index.js": "console.log(100)"})
        repo.write({"packages/core/index.js": "console.log(200)"})
        assert values(repo.check()) == (100, 200)

    @pytest.mark.parametrize(
        ("command", "top"), [("sh edit.sh", ""), ("cat cost", "build: sh edit.sh > cost")]
    )
    def test_what_is_written_into_them_stays_on_its_side(self, repo, command, top):
        """As `patch-package` and `prisma generate` do, in place."""
        edit = """
            cd node_modules; mkdir -p .cache .prisma dep/.cache
            grep -q ';' dep/index.js || echo "; // $(cat ../patch)" >> dep/index.js
            cp dep/index.js .prisma/client.js; sed 's,.*// ,,' .prisma/client.js | tail -n 1
        """
        repo.write({"node_modules/.prisma/client.js": "", "edit.sh": edit})
        repo.commit({"perfwatch.yml": config(command, top), "patch": "100"})
        repo.write({"patch": "200"})
        before = repo.state()
        assert values(repo.check()) == (100, 200)
        assert repo.state() == before

    def test_a_committed_link_is_not_the_sides_own(self, repo, tmp_path):
        (repo.root / "node_modules").rename(shared := tmp_path / "shared")
        (repo.root / "node_modules").symlink_to(shared)
        settings = config("cat node_modules/dep/cost", "build: cp cost node_modules/dep")
        repo.commit({".gitignore": "", "perfwatch.yml": settings, "cost": "100"})
        repo.write({"cost": "200"})
        assert values(repo.check()) == (100, 200)
        assert not (shared / "dep/cost").exists()

    @pytest.mark.parametrize("folder", ["src", "node_modules"])
    def test_a_python_suite_gets_them_only_if_it_may_use_them(self, repo, folder):
        suite = f"import os\ndef track_found(): return 1 + os.path.exists('{folder}/dep')"
        settings = "dependencies: shared\n" * (folder != "src")
        repo.commit({"perfwatch.yml": settings + "benchmarks: {s: {python: s.py}}", "s.py": suite})
        repo.write({"package.json": json.dumps({"dependencies": {"dep": "2"}})})
        repo.write({"s.py": f"{suite} + 0"})
        outcome = repo.check()
        assert values(outcome) == ((1, 1) if folder == "src" else (2, 2))
        assert bool(unmeasured(outcome)) == (folder != "src")
