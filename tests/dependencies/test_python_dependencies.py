"""Real installers, with wheels from a local folder."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from perfwatch.adapters.python.installers.inventory import Inventory, Package
from perfwatch.adapters.python.installers.requirements import dependency
from tests.support.packages import config, unmeasured, values, wheel

slow = pytest.mark.slow


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"not installed: {program}")


def project(table):
    return f"[project]\nname = 'shop'\nversion = '1'\nrequires-python = '>=3.9'\n{table}\n"


@pytest.fixture(autouse=True)
def wheels(tmp_path, repo, monkeypatch):
    """The checkout has an active environment, with dep 2.0 and a tool that no file asks for."""
    folder, venv = tmp_path / "wheels", repo.root / ".venv"
    folder.mkdir()
    wheel(folder, "dep", "1.0", "COST = 100")
    tool = "def main():\n import dep; print(dep.COST)"
    installed = [
        wheel(folder, "dep", "2.0", "COST = 200"),
        wheel(folder, "tool", "1.0", tool, script="tool"),
    ]
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    site = next(venv.glob("lib/*/site-packages"))
    for path in installed:
        zipfile.ZipFile(path).extractall(site)
    for path in Path(pytest.importorskip("pip").__path__[0]).parent.glob("pip*"):
        (site / path.name).symlink_to(path)
    repo.write({".venv/bin/tool": f"#!{venv}/bin/python\nimport tool; tool.main()"})
    (venv / "bin/tool").chmod(0o755)
    repo.write({".gitignore": ".venv\n__pycache__", "run.py": "import dep; print(dep.COST)"})
    settings = {
        "PATH": f"{venv}/bin{os.pathsep}{os.environ['PATH']}",
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": folder,
        "UV_NO_CONFIG": "1",
        "UV_OFFLINE": "1",
        "UV_FIND_LINKS": folder,
        "UV_CACHE_DIR": tmp_path / "cache",
        "UV_SYSTEM_PYTHON": "1",
        "POETRY_CACHE_DIR": tmp_path / "cache",
        "PDM_CACHE_DIR": tmp_path / "cache",
        "PDM_LOG_DIR": tmp_path / "cache",
        "PDM_PYPI_URL": "http://127.0.0.1:9",
        "PDM_CHECK_UPDATE": "0",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    return folder


def move_pin(repo, settings, path="requirements.txt", text="dep=={}"):
    repo.commit({"perfwatch.yml": settings, path: text.format("1.0")})
    repo.write({path: text.format("2.0")})
    before = repo.state()[0]
    outcome = repo.check()
    after = repo.state()[0]
    assert {k: v for k, v in after.items() if k.suffix != ".pyc"} == before
    return outcome


def assert_measured(outcome):
    assert (values(outcome), outcome.status, unmeasured(outcome)) == ((100, 200), 1, "")


@pytest.mark.parametrize(
    "command",
    ["python run.py", "python -m venv --clear --without-pip .venv; .venv/bin/python -V; tool"],
)
@pytest.mark.slow
def test_a_shared_environment_is_named_and_left_as_it_is(repo, command):
    outcome = move_pin(repo, config(command, "dependencies: shared"))
    assert (values(outcome), outcome.status) == ((200, 200), 0)
    assert "requirements.txt (dep)" in unmeasured(outcome)


@pytest.mark.parametrize("command", ["python run.py", ".venv/bin/python run.py"])
def test_nothing_is_installed_for_a_change_beside_the_dependencies(repo, command):
    settings = config(command, "install: 'false'")
    outcome = move_pin(repo, settings, "pyproject.toml", "[project]\nversion = '{}'")
    assert (values(outcome), outcome.status, unmeasured(outcome)) == ((200, 200), 0, "")


@slow
@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("requirements.txt", "dep=={}"),
        ("pyproject.toml", project("dependencies = ['dep=={}']")),
        # Chosen because the checkout's environment has it, whatever its name.
        ("pyproject.toml", project("optional-dependencies.fast = ['dep=={}']")),
    ],
)
def test_pip(repo, path, text):
    outcome = move_pin(repo, config("python run.py"), path, text)
    assert_measured(outcome)
    assert "The sides ran with different packages: dep 1.0 → 2.0." in outcome.result["notices"]


@slow
@needs("uv")
class TestEveryWayToAnInterpreter:
    TOP = "install: uv pip install -r requirements.txt"

    @pytest.mark.parametrize("command", ["tool", ".venv/bin/tool", "sh run.sh"])
    def test_commands(self, repo, command):
        repo.write({"run.sh": "python3 run.py"})
        assert_measured(move_pin(repo, config(command, self.TOP)))

    def test_an_environment_elsewhere(self, repo, tmp_path):
        (repo.root / ".venv").rename(tmp_path / "venv")
        assert_measured(move_pin(repo, config(f"{tmp_path}/venv/bin/python run.py", self.TOP)))

    def test_python_functions(self, repo):
        repo.write({"suite.py": "import dep\ndef track_cost(): return dep.COST"})
        assert_measured(move_pin(repo, f"{self.TOP}\nbenchmarks: {{s: {{python: suite.py}}}}"))

    def test_an_editable_project_is_still_the_sides_own(self, repo):
        site = next(repo.root.glob(".venv/lib/*/site-packages"))
        repo.write({site / "shop.pth": f"{repo.root}/src", "run.sh": "python3 run.py"})
        repo.commit({"run.py": "import shop", "src/shop/__init__.py": "print(100)"})
        repo.commit({"perfwatch.yml": config("sh run.sh", self.TOP), "requirements.txt": ""})
        repo.write({"src/shop/__init__.py": "print(200)", "requirements.txt": "dep"})
        assert_measured(repo.check())

    def test_a_package_that_is_dropped_is_not_lent(self, repo):
        run = "import importlib.util as u; print(100 if u.find_spec('dep') else 200)"
        files = {"perfwatch.yml": config("python run.py", self.TOP), "run.py": run}
        repo.commit(files | {"requirements.txt": "dep\ntool"})
        repo.write({"requirements.txt": "tool"})
        assert_measured(repo.check())


@needs("uv")
@slow
@pytest.mark.parametrize("command", ["python run.py", "uv run python run.py"])
def test_a_change_to_uvs_lock_file_alone(repo, command):
    repo.write({"pyproject.toml": project("[dependency-groups]\nbench = ['dep']")})
    subprocess.run(["uv", "lock", "-q", "-P", "dep==1.0"], cwd=repo.root, check=True)
    repo.commit({"perfwatch.yml": config(command)})
    subprocess.run(["uv", "lock", "-q", "--upgrade"], cwd=repo.root, check=True)
    assert_measured(repo.check())


@slow
@needs("poetry")
def test_poetry(repo, wheels):
    def lock(version):
        path = f"dep-{version}-py3-none-any.whl"
        shutil.copy(wheels / path, repo.root)
        table = f"[tool.poetry.group.bench]\noptional = true\ndependencies.dep.path = '{path}'"
        repo.write({"pyproject.toml": project(table)})
        subprocess.run(["poetry", "lock", "-q"], cwd=repo.root, check=True)

    lock("1.0")
    repo.commit({"perfwatch.yml": config("python run.py")})
    lock("2.0")
    assert_measured(repo.check())


@slow
@needs("pdm")
def test_pdm(repo, wheels, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(repo.root / ".venv"))
    source = f"[[tool.pdm.source]]\nname = 'pypi'\ntype = 'find_links'\nurl = '{wheels.as_uri()}'"

    def lock(version):
        repo.write({"pyproject.toml": project(f"dependencies = ['dep=={version}']\n{source}")})
        subprocess.run(["pdm", "lock", "-q"], cwd=repo.root, check=True)

    repo.write({".gitignore": ".venv\n__pycache__\n.pdm-python"})
    lock("1.0")
    repo.commit({"perfwatch.yml": config("python run.py")})
    lock("2.0")
    assert_measured(repo.check())


@slow
@pytest.mark.parametrize("top", ["", "install: pip install -r requirements.txt"])
def test_pip_fills_the_sides_environment_whatever_its_settings(repo, tmp_path, monkeypatch, top):
    """The setting that leads to the wheels must still count."""
    elsewhere, folder = tmp_path / "elsewhere", os.environ["PIP_FIND_LINKS"]
    lines = f"[global]\nfind-links = {folder}\nroot = {elsewhere}\n[install]\nprefix = {elsewhere}"
    (tmp_path / "pip.conf").write_text(lines)
    monkeypatch.delenv("PIP_FIND_LINKS")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.setenv("PIP_TARGET", str(elsewhere))
    monkeypatch.setenv("PIP_PREFIX", str(elsewhere))
    assert_measured(move_pin(repo, config("python run.py", top)))
    assert not elsewhere.exists()


def test_pip_is_never_given_an_empty_prefix(repo, monkeypatch):
    """It would install under the system's root folder, so this pip only tells what it was given."""
    site = next(repo.root.glob(".venv/lib/*/site-packages"))
    (site / "pip").unlink()
    tell = """
        import os, sys
        given = [each for each in sys.argv if each.startswith("--prefix")]
        is_own = given == [f"--prefix={sys.prefix}"] and sys.prefix != os.environ["USERS"]
        sys.exit(f"own: {is_own}, variable: {os.environ.get('PIP_PREFIX')}")
    """
    repo.write({site / "pip/__main__.py": tell, site / "pip/__init__.py": ""})
    monkeypatch.setenv("USERS", str(repo.root / ".venv"))
    monkeypatch.setenv("PIP_PREFIX", "")
    assert "own: True, variable: None" in move_pin(repo, config("python run.py")).stderr


@slow
@pytest.mark.parametrize(
    "line",
    [
        "python -m venv --without-pip x && pip install -q dep==$(cat pin)",
        "deploy dep==$(cat pin)",
        pytest.param("uv pip install -q dep==$(cat pin)", marks=needs("uv")),
        pytest.param("uv pip install -q --system dep==$(cat pin)", marks=needs("uv")),
    ],
)
def test_an_install_that_hides_in_a_script_fills_the_side(repo, monkeypatch, line):
    python = repo.root / ".venv/bin/python"
    deploy = "import os, sys; os.system(f'{sys.executable} -m pip install {sys.argv[1]}')"
    repo.write({".venv/bin/deploy": f"#!{python}\n{deploy}"})
    python.with_name("deploy").chmod(0o755)
    repo.write({"setup.sh": "sh ./tools/*.sh", "tools/packages.sh": line})
    monkeypatch.setenv("UV_PYTHON", str(python))
    assert_measured(move_pin(repo, config("tool", "build: sh setup.sh"), "pin", "{}"))


def test_a_build_that_installs_nothing_has_the_users_packages_and_leaves_no_trace(repo):
    repo.write({"run.py": "import os, sys; print(open('out').read(), sys.prefix)"})
    settings = config('python run.py | grep -cx "200 $USERS"', "build: printf $(tool) > out")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("USERS", str(repo.root / ".venv"))
        assert values(move_pin(repo, settings, "pin", "{}")) == (1, 1)


def test_no_build_runs_where_nothing_can_stand_in_for_the_users_environment(repo, tmp_path):
    site = next(repo.root.glob(".venv/lib/*/site-packages"))
    (site / "no_venv.pth").write_text("import sys; sys.modules['venv'] = None")
    repo.commit({"perfwatch.yml": config("python run.py", f"build: touch {tmp_path}/built")})
    repo.write({"run.py": "print(1)"})
    outcome = repo.check()
    assert (outcome.status, (tmp_path / "built").exists()) == (2, False)
    assert "cannot make a virtual environment" in outcome.stderr
    assert "It said: ModuleNotFoundError" in outcome.stderr


@pytest.mark.parametrize("top", ["", "install: 'true'"])
def test_a_new_extra_takes_nothing_from_the_baseline(repo, top):
    """With `install`, each side gets an environment because of the other requirement."""
    repo.commit({"perfwatch.yml": config("python run.py", top), "pyproject.toml": project("")})
    needed = "dependencies = ['tool']\n" if top else ""
    repo.write({"pyproject.toml": project(f"{needed}optional-dependencies.fast = ['dep>=1']")})
    outcome = repo.check()
    assert (values(outcome), outcome.status, unmeasured(outcome)) == ((200, 200), 0, "")


@pytest.mark.writes(".venv/*")
def test_a_build_that_changes_the_users_packages_ends_the_check(repo, monkeypatch):
    site = next(repo.root.glob(".venv/lib/*/site-packages"))
    monkeypatch.setenv("PLACE", str(site))
    repo.commit({"perfwatch.yml": config("python run.py", 'build: touch "$PLACE/new.py"')})
    repo.write({"other": ""})
    outcome = repo.check()
    assert outcome.status == 2
    assert f"{site}/new.py" in outcome.stderr


@slow
@needs("uv")
def test_a_side_with_another_version_than_its_pin_ends_the_check(repo):
    outcome = move_pin(repo, config("python run.py", "install: uv pip install dep==2.0"))
    assert outcome.status == 2
    assert "dep 2, but its requirements.txt asks for 1" in outcome.stderr


@slow
def test_a_changed_entry_point(repo):
    about = next(repo.root.glob(".venv/lib/*/site-packages")) / "shop-1.dist-info"
    repo.write({about / "METADATA": "Name: shop\nVersion: 1", about / "RECORD": ""})
    repo.write({about / "entry_points.txt": "[costs]\na = costs:at2.0"})
    found = "m.distribution('shop').entry_points['a'].value"
    repo.write({"run.py": f"import importlib.metadata as m; print(100 * float({found}[-3:]))"})
    text = project("entry-points.costs.a = 'costs:at{}'")
    assert_measured(move_pin(repo, config("python run.py"), "pyproject.toml", text))


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ('{"dir_info": {}, "url": "file:///my%20shop/member"}', True),
        ('{"dir_info": {"editable": true}, "url": "file:///beside"}', True),
        ('{"dir_info": {}, "url": "file:///home/conda/feedstock_root/work"}', False),
        (None, False),
    ],
)
def test_a_package_of_conda_is_not_taken_for_the_users_own_project(origin, expected):
    package = Package("a", "1", "/env/site-packages", [], [], origin, {})
    assert package.is_from_source(Path("/my shop")) is expected


def test_a_marker_is_held_against_the_projects_python():
    users = Inventory(Path("python"), Path(), [], {}, {"python_version": "3.9"})
    old, new = (dependency(f"a; python_version {sign} '3.10'") for sign in ("<", ">="))
    assert (users.applies(old), users.applies(new)) == (True, False)


@slow
def test_maturin_sees_only_one_active_environment(repo, tmp_path, monkeypatch):
    """It refuses two, and the rest of a build may need conda's."""
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    (maturin := repo.root / ".venv/bin/maturin").write_text(
        '#!/bin/sh\n[ -n "$VIRTUAL_ENV" ] && [ -z "$CONDA_PREFIX" ]'
    )
    maturin.chmod(0o755)
    top = 'build: maturin develop && [ -n "$CONDA_PREFIX" ]'
    outcome = move_pin(repo, config("python run.py", top), "pin", "{}")
    assert (values(outcome), outcome.status) == ((200, 200), 0)


def test_an_installer_leaves_no_bytecode_where_it_lives(repo, tmp_path, monkeypatch):
    (home := tmp_path / "users-packages").mkdir()
    (home / "installer.py").write_text("print('it', 'ran'); raise SystemExit(3)")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    top = f"install: PYTHONPATH={home} python -c 'import installer'"
    assert "it ran" in move_pin(repo, config("python run.py", top)).stderr
    assert list(home.iterdir()) == [home / "installer.py"]


def test_a_failed_install_gives_its_output(repo):
    top = "install: echo no such $((6 * 7)) >&2; exit 3"
    outcome = move_pin(repo, config("python run.py", top))
    assert outcome.status == 2
    assert "status 3" in outcome.stderr
    assert "no such 42" in outcome.stderr
    assert "`dependencies: shared`" in outcome.stderr


def test_an_install_that_does_not_bring_the_change_is_named(repo):
    outcome = move_pin(repo, config("python run.py", "install: 'true'"))
    assert "requirements.txt (dep)" in unmeasured(outcome)


def test_a_list_that_no_benchmark_can_use_is_not_installed(repo):
    outcome = move_pin(repo, config("python run.py"), "docs/requirements.txt", "sphinx=={}")
    assert (outcome.status, unmeasured(outcome)) == (0, "")


@pytest.mark.parametrize(
    ("path", "top", "is_named"),
    [
        ("docs/requirements.txt", "", False),
        ("package/requirements.sphinx.txt", "", False),
        ("requirements/prod.txt", "", True),
        ("docs/requirements.txt", "install: 'true'", True),
    ],
)
@slow
def test_the_documents_pin_a_package_that_the_user_has(repo, path, top, is_named):
    outcome = move_pin(repo, config("python run.py", top), path, "sphinx==7\ndep=={}")
    assert (outcome.status, path in unmeasured(outcome)) == (0, is_named)


@slow
@needs("uv")
def test_a_build_fills_the_environment_it_makes_and_not_the_active_one(repo, monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", str(repo.root / ".venv"))
    monkeypatch.delenv("UV_SYSTEM_PYTHON")
    top = "build: uv venv -q && uv pip install -q dep==$(cat pin)"
    assert_measured(move_pin(repo, config(".venv/bin/python run.py", top), "pin", "{}"))


@slow
def test_an_option_before_pips_verb_does_not_hide_an_install(repo):
    top = "build: python -m pip -q install dep==$(cat pin)"
    assert_measured(move_pin(repo, config("python run.py", top), "pin", "{}"))


def test_another_installers_file_is_named(repo):
    outcome = move_pin(repo, config("python run.py"), "pixi.lock", "dep {}")
    assert "pixi.lock" in unmeasured(outcome)


@slow
def test_a_moved_pin_is_named_as_the_cause(repo):
    settings = config("python run.py", "explain: 10m")
    outcome = move_pin(repo, settings, text="# Since {0}\ntool==1.0\ndep=={0}\n")
    (cause,) = outcome.result["benchmarks"][0]["causes"]
    assert (cause["path"], cause["start"], cause["proven"]) == ("requirements.txt", 3, True)


@slow
@needs("uv")
def test_uv_run_leaves_the_environment_that_a_variable_names(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str(tmp_path / "users"))
    repo.write({"pyproject.toml": project("dependencies = ['dep==1.0']")})
    repo.commit({"perfwatch.yml": config("uv run python run.py", "")})
    repo.write({"pyproject.toml": project("dependencies = ['dep==2.0']")})
    assert values(repo.check()) == (100, 200)
    assert not (tmp_path / "users").exists()


@slow
@pytest.mark.parametrize("name", ["shop", "Member"])
def test_no_index_is_asked_for_a_project_of_the_repository(repo, name):
    """The folder of wheels has neither, so pip would fail."""
    extra = "optional-dependencies.fast = ['dep=={}']\n"
    tables = {"shop": "", "Member": ""} | {name: extra}
    tables["shop"] += f"optional-dependencies.dev = ['{name}[fast]']"
    files = {
        "pyproject.toml": project(tables["shop"]),
        "member/pyproject.toml": project(tables["Member"]).replace("shop", "member"),
    }
    path = "pyproject.toml" if name == "shop" else "member/pyproject.toml"
    repo.write(files)
    outcome = move_pin(repo, config("python run.py"), path, files[path])
    assert_measured(outcome)
