"""What `init` writes for JavaScript."""

import json

import pytest

from tests.support.configs import load_config
from tests.support.repos import perfwatch

VITEST = "import { bench } from 'vitest'\nbench('a', () => {})"
TINYBENCH = "import { Bench } from 'tinybench'\n"


def configured(repo, files):
    repo.write({".gitignore": "dist\nnode_modules", **files})
    outcome = perfwatch("init", cwd=repo.root)
    assert outcome.status == 0, outcome.text
    return load_config(repo.root / "perfwatch.yml")


def manifest(vitest="4", **more):
    return json.dumps({"devDependencies": {"vitest": vitest}, **more})


def test_each_package_of_a_workspace_gets_its_own_vitest(repo):
    files = {"package.json": manifest(), "bench/a.ts": VITEST}
    files |= {"web/vitest.config.ts": "", "web/src/b.bench.ts": "bench('b', () => {})"}
    config = configured(repo, files)
    found = {name: each.vitest for name, each in config.benchmarks.items()}
    assert (found, config.build) == ({"vitest": ("bench/a.ts",), "web": ("--root", "web")}, None)


@pytest.mark.parametrize(("wanted", "installed"), [("^2.1.0", ""), ("latest", "1.6")])
def test_an_old_vitest_is_called_and_not_driven(repo, wanted, installed):
    files = {"web/package.json": manifest(wanted), "web/a.bench.ts": VITEST}
    files["node_modules/vitest/package.json"] = json.dumps({"version": installed})
    command = configured(repo, files).benchmarks["web"].command
    assert command == "cd web && npx --no -- vitest bench --run --outputJson {output}"


@pytest.mark.parametrize(
    ("imported", "lock", "build"),
    [
        ("../src/index.js", "yarn.lock", None),
        ("../dist/index.js", "package-lock.json", "npm run build"),
        ("..", "yarn.lock", "yarn run build"),
        ("@own/name/part", "pnpm-lock.yaml", "pnpm run build"),
    ],
)
def test_it_builds_only_what_git_lacks(repo, imported, lock, build):
    about = manifest(name="@own/name", main="./dist/index.js", scripts={"build": "tsc"})
    files = {"package.json": about, lock: "", "src/index.ts": "", "dist/index.js": ""}
    config = configured(repo, files | {"bench/a.mjs": f"{TINYBENCH}import '{imported}'"})
    assert (config.benchmarks["node"].node, config.build) == (("bench",), build)


def test_a_script_keeps_the_loader_that_the_project_gives_it(repo):
    about = json.dumps({"scripts": {"bench": "node --import jiti/register ./test/bench"}})
    config = configured(repo, {"package.json": about, "test/bench/index.ts": "import 'mitata'"})
    assert config.env == {"NODE_OPTIONS": "--import jiti/register"}
