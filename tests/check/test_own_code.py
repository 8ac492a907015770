"""Every way in which both sides could run one copy is either prevented or reported."""

import os
import subprocess
import sys

import pytest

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

    def test_an_inherited_pythonpath(self, repo, site, monkeypatch):
        monkeypatch.setenv("PYTHONPATH", f"{repo.root}/src")
        assert_own_code(repo.check("HEAD~1"))

    @linux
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
        assert_refused(repo.check("HEAD~1"), "runs an installed tool, not the side's own bin/tool")

    @linux
    def test_a_command_that_never_touches_its_tree_gets_a_warning(self, repo):
        outcome = repo.check("HEAD~1", "--threshold", "1h", "--", "true")
        assert "opened no file of its side's tree" in outcome.stdout
