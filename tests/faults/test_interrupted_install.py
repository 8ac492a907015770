"""A signal while a real installer is at work on a side leaves all that is the user's as it was."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.harm import unharmed
from tests.support.packages import config, values, wheel

pytestmark = pytest.mark.slow

# Builds the package `slow`. The first time, it never ends.
BACKEND = """
    import os, shutil, time
    def build_wheel(folder, *_, **__):
        if not os.path.exists(os.environ["HELD"]):
            open(os.environ["HELD"], "w").close()
            time.sleep(600)
        return os.path.basename(shutil.copy(os.environ["SLOW_WHEEL"], folder))
    """
FILES = {
    ".gitignore": ".venv",
    "run.py": "import dep; print(dep.COST)",
    "slow/backend.py": BACKEND,
    "slow/pyproject.toml": """
        [build-system]
        requires = []
        build-backend = "backend"
        backend-path = ["."]
        """,
}
# Each of the last two has put in another version of `dep` by the time of the signal.
INSTALLS = {
    "default": "",
    "pip": "install: python3 -m pip install dep==1.0 && python3 -m pip install -r requirements.txt",
    "uv": "install: uv pip install dep==1.0 && uv pip install -r requirements.txt",
}


@pytest.fixture
def active(scene, monkeypatch):
    """The user's environment is active, and has dep 2.0."""
    wheels, venv = scene.folder / "wheels", scene.repo.root / ".venv"
    wheels.mkdir()
    wheel(wheels, "dep", "1.0", "COST = 100")
    wheel(wheels, "dep", "2.0", "COST = 200")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    for path in Path(pytest.importorskip("pip").__path__[0]).parent.glob("pip*"):
        (next(venv.glob("lib/*/site-packages")) / path.name).symlink_to(path)
    settings = {
        "PATH": f"{venv}/bin{os.pathsep}{os.environ['PATH']}",
        "VIRTUAL_ENV": venv,
        "PYTHONDONTWRITEBYTECODE": "1",
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": wheels,
        "UV_NO_CONFIG": "1",
        "UV_OFFLINE": "1",
        "UV_FIND_LINKS": wheels,
        "UV_CACHE_DIR": scene.folder / "cache",
        "HELD": scene.folder / "held",
        "SLOW_WHEEL": wheel(scene.folder, "slow", "1.0", ""),
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
        scene.env[name] = str(value)
    subprocess.run(["uv", "pip", "install", "--quiet", "dep==2.0"], check=True)


@pytest.mark.usefixtures("active")
@pytest.mark.parametrize(
    ("install", "number", "status"),
    [("default", signal.SIGINT, 130), ("pip", signal.SIGTERM, 130), ("uv", signal.SIGKILL, -9)],
    ids=INSTALLS,
)
def test_a_signal_during_an_install_changes_nothing(scene, install, number, status):
    settings = config("python3 run.py", INSTALLS[install])
    scene.repo.commit(FILES | {"perfwatch.yml": settings, "requirements.txt": "dep==1.0\n./slow"})
    scene.repo.commit({"requirements.txt": "dep==2.0\n./slow"})
    scene.before = scene.state()
    # Until the last process has gone, which after SIGKILL is later than perfwatch.
    with unharmed(scene.repo.root):
        process = scene.start()
        scene.wait_for(lambda: (scene.folder / "held").exists() or process.poll() is not None)
        # As a terminal sends Ctrl-C.
        os.killpg(process.pid, number)
        ended, output = scene.finish(process)
    assert ended == status, output
    assert not scene.result.exists()
    if number == signal.SIGKILL:
        assert values(scene.repo.check("HEAD~1", "HEAD")) == (100, 200)
