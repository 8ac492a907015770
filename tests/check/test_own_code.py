"""Every way in which both sides could run one copy is either prevented or reported."""

import os
import subprocess
import sys

import pytest

from perfwatch.measure.own_code import opened_files
from tests.support import functions
from tests.support.repos import Repo

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")


def config(command, top=""):
    entry = f"{{command: '{command}', format: number, deterministic: true}}"
    return f"{top}\nbenchmarks:\n  own: {entry}\n"


def assert_own_code(outcome):
    assert outcome.status == 1, outcome.text
    assert (outcome.case["baseline"][0], outcome.case["candidate"][0]) == (100, 200)


def assert_refused(outcome, fact):
    assert (outcome.status, outcome.verdicts) == (2, {"own": "failed"})
    assert fact in outcome.stdout


class TestPython:
    @pytest.fixture
    def site(self, repo, monkeypatch):
        """The site-packages of an ignored virtual environment in the checkout, which is on PATH."""
        repo.commit(
            {
                ".gitignore": ".venv\n__pycache__",
                "perfwatch.yml": config("python bench/run.py"),
                "bench/run.py": "import shop.cost; print(shop.cost.COST)",
                "src/shop/__init__.py": "",
                "src/shop/cost.py": "COST = 100",
            }
        )
        repo.commit({"src/shop/cost.py": "COST = 200"})
        venv = repo.root / ".venv"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        monkeypatch.setenv("PATH", f"{venv}/bin{os.pathsep}{os.environ['PATH']}")
        return next(venv.glob("lib/*/site-packages"))

    def test_an_editable_install(self, repo, site):
        (site / "shop.pth").write_text(f"{repo.root}/src")
        assert_own_code(repo.check("HEAD~1"))

    def test_an_installed_copy(self, repo, site):
        (site / "shop").mkdir()
        (site / "shop/__init__.py").touch()
        (site / "shop/cost.py").write_text("COST = 150")
        assert_own_code(repo.check("HEAD~1"))

    @pytest.mark.parametrize(
        ("package", "changed"), [("mill", "__init__.py"), ("acme/mill", "data/cost")]
    )
    def test_an_installed_copy_of_a_package_in_an_unusual_place(self, repo, site, package, changed):
        code = "print(open(__path__[0] + '/data/cost').read())\n"
        files = {f"{package}/__init__.py": code, f"{package}/data/cost": "100"}
        run = {"bench/run.py": f"import {package.replace('/', '.')}"}
        repo.commit({f"pkgs/core/{name}": text for name, text in files.items()} | run)
        repo.write({site / name: text for name, text in files.items()})
        after = {"__init__.py": "print(200)", "data/cost": "200"}
        repo.write({f"pkgs/core/{package}/{changed}": after[changed]})
        assert_own_code(repo.check())

    def test_an_installed_copy_of_a_submodule(self, repo, site):
        library = Repo(repo.root / "vendor" / "library")
        library.commit({"mill/__init__.py": "print(100)"})
        repo.commit({"bench/run.py": "import mill"})
        repo.write({site / "mill/__init__.py": "print(150)"})
        library.write({"mill/__init__.py": "print(200)"})
        assert_own_code(repo.check())

    def test_a_dependency_that_only_shares_a_name_stays_in_use(self, repo, site):
        repo.write({site / "web/__init__.py": "", site / "web/core.py": ""})
        repo.commit({"bench/run.py": "import web.core; print(1)"})
        repo.write({"adapters/web/__init__.py": "", "examples/web.py": ""})
        assert repo.check().verdicts == {"own": "unchanged"}

    def test_an_inherited_pythonpath(self, repo, site, monkeypatch):
        monkeypatch.setenv("PYTHONPATH", f"{repo.root}/src")
        assert_own_code(repo.check("HEAD~1"))

    @linux
    @pytest.mark.writes("src/shop/__pycache__/*")
    def test_an_editable_install_that_cannot_be_overridden(self, repo, site):
        (site / "shop.pth").write_text(f"{repo.root}/src")
        repo.commit({"perfwatch.yml": config("python -E bench/run.py")})
        assert_refused(repo.check("HEAD~2"), "src/shop/cost.py, in your checkout")


class TestPrograms:
    @pytest.fixture(autouse=True)
    def _tool(self, repo):
        files = {"perfwatch.yml": config("tool"), ".gitignore": "out"}
        repo.commit(files | {"bin/tool": "#!/bin/sh\necho 100"})
        repo.commit({"bin/tool": "#!/bin/sh\necho 200"})

    @pytest.fixture
    def on_path(self, monkeypatch):
        def add(folder):
            folder.mkdir(exist_ok=True)
            monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
            return folder

        return add

    def test_a_path_entry_in_the_checkout(self, repo, on_path):
        on_path(repo.root / "bin")
        assert_own_code(repo.check("HEAD~1"))

    def test_an_absolute_path_in_the_command(self, repo):
        repo.write({"perfwatch.yml": config(f"{repo.root}/bin/tool")})
        assert_own_code(repo.check("HEAD~1"))

    def test_a_path_set_in_the_config(self, repo):
        repo.write({"perfwatch.yml": config("tool", "env: {PATH: '{root}/bin:$PATH'}")})
        assert_own_code(repo.check("HEAD~1"))

    def test_an_ignored_build_product_needs_a_build(self, repo, on_path):
        on_path(repo.root / "out")
        repo.write({"out/tool": "#!/bin/sh\necho 200"})
        assert_refused(repo.check("HEAD~1"), "out/tool, in your checkout")
        repo.write({"perfwatch.yml": config("tool", "build: cp -r bin out")})
        assert_own_code(repo.check("HEAD~1"))

    def test_a_link_into_the_checkout(self, repo, on_path, tmp_path):
        (on_path(tmp_path / "links") / "tool").symlink_to(repo.root / "bin/tool")
        assert_refused(repo.check("HEAD~1"), "bin/tool, in your checkout")

    @linux
    def test_an_installed_program_of_the_same_name(self, repo, on_path, tmp_path):
        installed = on_path(tmp_path / "installed") / "tool"
        installed.write_text("#!/bin/sh\necho 150")
        installed.chmod(0o755)
        assert_refused(repo.check("HEAD~1"), "installed/tool")

    @linux
    @pytest.mark.parametrize("folders", [pytest.param(2600, marks=pytest.mark.slow), 20])
    def test_it_is_found_among_many_folders_or_the_guard_says_that_it_was_off(
        self, repo, on_path, tmp_path, monkeypatch, folders
    ):
        if folders == 20:
            monkeypatch.setattr(opened_files, "MOST_FOLDERS_OF_A_TREE", 10)
        repo.write({on_path(tmp_path / "installed") / "tool": "#!/bin/sh\necho 150"})
        repo.write({"perfwatch.yml": config("tool", f"build: seq {folders} | xargs mkdir")})
        outcome = repo.check("HEAD~1")
        if folders == 2600:
            assert_refused(outcome, "installed/tool")
        else:
            assert "guard-off" in [each["kind"] for each in outcome.result["caveats"]]

    @linux
    @pytest.mark.parametrize("folder", ["../installed", "out"])
    def test_an_allowed_program_may_serve_both_sides(self, repo, on_path, folder):
        repo.write({on_path((repo.root / folder).resolve()) / "loadgen": "#!/bin/sh\necho 1"})
        command = f"{(repo.root / folder).resolve()}/loadgen {{root}}/app.sock"
        repo.write({"perfwatch.yml": config(command)})
        assert repo.check("HEAD~1").verdicts == {"own": "failed"}
        repo.write({"perfwatch.yml": config(command).replace("format", "allow: loadgen, format")})
        outcome = repo.check("HEAD~1")
        assert (outcome.verdicts, "opened no" in outcome.stdout) == ({"own": "unchanged"}, False)

    @linux
    def test_a_command_that_never_touches_its_tree_gets_a_warning(self, repo):
        outcome = repo.check("HEAD~1", "--threshold", "1h", "--", "true")
        assert "opened no file of its side's tree" in outcome.stdout

    @linux
    @pytest.mark.parametrize(
        ("command", "value", "fact"),
        [
            ("renamed", 150, "uses nothing of its side's tree, but the installed"),
            ("renamed perfwatch.yml", 100, "a copy of bin/tool"),
            ("cat perfwatch.yml; tool", 150, "a copy of bin/tool"),
        ],
    )
    def test_an_installed_tool(self, repo, on_path, tmp_path, command, value, fact):
        folder = on_path(tmp_path / "installed")
        repo.write({folder / name: f"#!/bin/sh\necho {value}" for name in ("tool", "renamed")})
        repo.write({"perfwatch.yml": config(command)})
        assert_refused(repo.check("HEAD~1", "HEAD"), fact)

    @linux
    @pytest.mark.parametrize(
        ("command", "warned"), [("echo 1", True), ("stat -c %s bin/tool", False)]
    )
    def test_a_deterministic_one_is_warned_unless_it_names_a_file(self, repo, command, warned):
        repo.write({"perfwatch.yml": config(command)})
        outcome = repo.check("HEAD~1")
        assert (outcome.status, "opened no file" in outcome.stdout) == (0, warned)


class TestBuilds:
    @pytest.fixture(autouse=True)
    def _value(self, repo):
        repo.commit({"value": "100"})
        repo.write({"value": "200"})

    def test_one_that_installs_to_a_shared_place(self, repo, tmp_path):
        shared = tmp_path / "shared"
        repo.write({"perfwatch.yml": config(f"cat value {shared}", f"build: rev value > {shared}")})
        outcome = repo.check()
        assert (outcome.status, f"wrote its own {shared}" in outcome.stderr) == (2, True)

    @linux
    @pytest.mark.parametrize(("source", "refused"), [("value", True), ("run", False)])
    def test_one_that_installs_on_the_path(self, repo, tmp_path, monkeypatch, source, refused):
        (folder := tmp_path / "installed").mkdir()
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
        build = f"build: echo echo $(grep -o '[12]00' {source}) > {folder}/tool"
        repo.commit({"run": "# 100\nbash tool", "value": "100"})
        repo.write({"perfwatch.yml": config("sh run", build), "value": "200"})
        outcome = repo.check()
        assert (outcome.status, "a build wrote" in outcome.stdout) == (2 * refused, refused)

    @linux
    def test_one_that_installs_only_once(self, repo, tmp_path):
        build = f"build: test -e {tmp_path}/shared || rev value > {tmp_path}/shared"
        repo.write({"perfwatch.yml": config(f"cat {tmp_path}/shared", build)})
        assert_refused(repo.check(), "shared, which a build wrote")

    @linux
    @pytest.mark.parametrize(("command", "doubted"), [("echo 1", True), ("cat name", False)])
    def test_one_of_which_nothing_is_opened_may_have_made_one_image(self, repo, command, doubted):
        repo.write({"perfwatch.yml": config(command, "build: wc -c <value >name")})
        outcome = repo.check()
        assert (outcome.status, "container image" in outcome.stdout) == (0, doubted)
        assert ("passed" in outcome.stdout.splitlines()[0]) != doubted

    def test_one_that_goes_by_dates_renews_a_committed_output(self, repo):
        repo.commit({"value": "100", "written": "100"})
        build = "build: if [ value -nt written ]; then cp value written; fi"
        repo.write({"perfwatch.yml": config("cat written", build), "value": "200"})
        assert_own_code(repo.check())

    def test_shared_input_may_be_made_by_the_build(self, repo, tmp_path):
        data = tmp_path / "data"
        repo.write({"perfwatch.yml": config(f"cat {data} value", f"build: seq 3 > {data}")})
        assert_own_code(repo.check())

    @linux
    def test_one_that_reads_the_checkout(self, repo):
        repo.write({"build.sh": f"cp {repo.root}/value out"})
        top = "build: sh build.sh\nfrom_candidate: build.sh"
        repo.write({"perfwatch.yml": config("cat out", top)})
        outcome = repo.check()
        assert (outcome.status, "value, in your checkout" in outcome.stderr) == (2, True)

    def test_an_inherited_cargo_folder_is_not_shared(self, repo, tmp_path, monkeypatch):
        monkeypatch.setenv("CARGO_TARGET_DIR", str(tmp_path / "shared"))
        build = "build: cp value $CARGO_TARGET_DIR"
        repo.write({"perfwatch.yml": config("cat $CARGO_TARGET_DIR", build)})
        assert_own_code(repo.check())


@linux
class TestReadingTheCheckout:
    def check(self, repo, script, settings):
        entry = f"{{command: 'sh run {{seeds}}', format: number, {settings}}}"
        repo.commit({"perfwatch.yml": f"benchmarks: {{own: {entry}}}", "run": script, "v": "100"})
        repo.write({"v": "200"})
        return repo.check()

    @pytest.mark.parametrize("settings", ["deterministic: true", "batch: 100"])
    def test_it_is_found_however_pairs_are_batched(self, repo, settings):
        outcome = self.check(repo, f"v=$(cat {repo.root}/v); for s; do echo $v; done", settings)
        assert_refused(outcome, "v, in your checkout")

    def test_a_file_that_is_opened_once_is_no_leak(self, repo, tmp_path):
        once = f"if mkdir {tmp_path}/once; then cat {repo.root}/v >&2; fi"
        outcome = self.check(repo, f"{once}; for s; do cat v; echo; done", "deterministic: true")
        assert_own_code(outcome)
        assert len(outcome.case["seeds"]) == 2

    def suite(self, repo, first):
        others = "".join(f"track_{number} = lambda: 1\n" for number in range(20))
        suite = f"import os, lib\n{first}\n{others}"
        return functions.check(repo, suite)

    @pytest.mark.slow
    def test_only_the_case_of_a_suite_that_reads_it_fails(self, repo):
        outcome = self.suite(repo, f"track_reader = lambda: len(open('{repo.root}/lib.py').read())")
        failed = [case["name"] for case in outcome.cases if case["verdict"] == "failed"]
        assert failed == ["s/track_reader"]

    @pytest.mark.slow
    def test_one_stray_open_does_not_cost_an_import_for_each_case(self, repo, tmp_path):
        first = (
            f"with open('{tmp_path}/imports', 'a') as log: log.write('.')\n"
            "def track_once():\n"
            f"    if not os.path.exists('{tmp_path}/once'):\n"
            f"        os.mkdir('{tmp_path}/once'), open('{repo.root}/lib.py')\n"
            "    return 1"
        )
        assert self.suite(repo, first).status == 0
        assert len((tmp_path / "imports").read_text()) < 30
