"""An environment that takes the place of the user's while a side is built.

A build may install from any script, so nothing is read from its text. The decoy imports all that
the user's environment has, and an installer removes nothing outside the environment that it fills.
"""

import os
import re
import shlex
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from perfwatch.errors import BuildError
from perfwatch.measure.dependencies.shell import Shell
from perfwatch.measure.process.site import Site

# One start of the user's interpreter, from Python 3.9 on, which reads no package's metadata.
_MAKE = """
import sys
sys.path[:] = filter(None, sys.path)
import glob, os, site, venv
venv.create(sys.argv[1], symlinks=True)
usual = (*site.getsitepackages(), site.getusersitepackages())
folders = [f for f in sys.path if f in usual or os.path.basename(f).startswith(".lent")]
for own in glob.glob(glob.escape(sys.argv[1]) + "/lib/*/site-packages"):
    # These files are read in the order of their names, and the side's own come first.
    with open(own + "/zz.users.pth", "w") as file:
        file.writelines("import site; site.addsitedir(%a)\\n" % each for each in folders)
        # An install that finds nothing to do counts too, so that both sides run in the same way.
        installs = "'install' in sys.argv and '--target' not in str(sys.argv)"
        file.write("import sys; %s and open(%a, 'w').close()" % (installs, own + "/.used"))
print("\\n%d.%d\\n%s" % (*sys.version_info[:2], sys.executable))
"""
_NOT_MADE = (
    "{python} cannot make a virtual environment, so a build could change your own packages. "
    "Mend `{python} -m venv`, or put another python3 first on PATH. It said: {cause}"
)
# With no pip here, the next one on PATH would fill the environment that it belongs to.
_PIP = """{python} -c 'import pip' 2>/dev/null || {python} -m ensurepip --default-pip >&2
exec {python} -m pip "$@"
"""
# These find an environment by a variable or by the folder `.venv`, and not on PATH.
_INSTALLERS = ("uv", "maturin", "poetry", "pdm", "pipenv")
# It is removed where installers are to fill an environment of conda's.
AIM_VARIABLE = "PERFWATCH_PYTHON_ENVIRONMENT"
_AIM = """if [ -n "{own}" ] && [ "${{VIRTUAL_ENV:-{own}}}" = "{own}" ]; then
    export VIRTUAL_ENV="{own}"
    unset {conda}
    [ ! -e .venv/pyvenv.cfg ] || VIRTUAL_ENV=$PWD/.venv
fi
case " $* " in *" install "* | *" sync "* | *" uninstall "*)
    for word; do shift; [ "$word" = --system ] || set -- "$@" "$word"; done
esac
"""


@dataclass(frozen=True)
class Decoy:
    prefix: Path
    # The folder of the user's interpreter.
    users_programs: Path
    _as_made: frozenset[Path]

    @classmethod
    def make(cls, shell: Shell, site: Site, python: Path) -> "Decoy | None":
        """Beside the tree, where the build does not see it. None if that Python does not start.

        Raises BuildError if it starts and fails, since the build would run in the user's own.
        """
        prefix = Path(tempfile.mkdtemp(prefix=".python-", dir=site.root.parent))
        try:
            printed = shell.run(site, (str(python), "-c", _MAKE, str(prefix)))
        except BuildError as error:
            try:
                shell.run(site, (str(python), "-Ic", ""))
            except BuildError:
                return None
            cause = error.output.strip().rpartition("\n")[2] or "nothing"
            raise BuildError(_NOT_MADE.format(python=python, cause=cause)) from error
        version, program = printed.splitlines()[-2:]
        users, own = Path(program).parent, shlex.quote(str(prefix / "bin" / "python"))
        for name in ("pip", "pip3", f"pip{version}"):
            _write_script(prefix / "bin" / name, _PIP.format(python=own))
        # Such as `invoke`, whose tasks would install with the interpreter of its first line.
        for script in filter(_starts_python_beside_it, users.iterdir()):
            if not os.path.lexists(wrapper := prefix / "bin" / script.name):
                _write_script(wrapper, f'exec {own} {shlex.quote(str(script))} "$@"\n')
        # An index may be set for one environment alone.
        if (settings := users.parent / "pip.conf").is_file():
            (prefix / settings.name).write_bytes(settings.read_bytes())
        return cls(prefix, users, _contents(prefix))

    @property
    def is_filled(self) -> bool:
        return bool(_contents(self.prefix) - self._as_made)

    def move(self, place: Path) -> None:
        """What the build made may name the old place."""
        place.parent.mkdir(parents=True, exist_ok=True)
        self.prefix.rename(place)
        self.prefix.symlink_to(place)


def aimed_at(shell: Shell, site: Site, venv: Path) -> Site:
    """The site in which installers fill `venv`, unless the build has made or activated another."""
    variables: dict[str, str | None] = {
        AIM_VARIABLE: str(venv),
        "PIP_USER": "0",
        "UV_SYSTEM_PYTHON": "0",
        "POETRY_VIRTUALENVS_CREATE": "true",
        "PDM_USE_VENV": "1",
        "PDM_IGNORE_ACTIVE_VENV": None,
        "PIPENV_SYSTEM": None,
    }
    if site.inherited.keys() & {"VIRTUAL_ENV", "CONDA_PREFIX"}:
        variables["VIRTUAL_ENV"] = str(venv)
    if "/" in site.inherited.get("UV_PYTHON", ""):
        variables["UV_PYTHON"] = str(venv / "bin" / "python")
    starts = {
        name: _AIM.format(
            own=f"${AIM_VARIABLE}",
            # maturin refuses two active environments, and the others heed conda's name.
            conda="CONDA_PREFIX" if name == "maturin" else "CONDA_DEFAULT_ENV",
        )
        for name in _INSTALLERS
    }
    return in_front(shell, site.with_variables(variables), starts)


def in_front(shell: Shell, site: Site, starts: Mapping[str, str], *programs: Path) -> Site:
    """The site in which each of these programs, if it is there, begins with some shell code."""
    folder = Path(tempfile.mkdtemp(prefix=".installers-", dir=site.root.parent))
    for name, start in starts.items():
        if program := shell.find(site, name):
            _write_script(folder / name, f'{start}exec {shlex.quote(program)} "$@"\n')
    return site.with_variables({}, folder, *programs)


def _write_script(path: Path, text: str) -> None:
    path.write_bytes(os.fsencode(f"#!/bin/sh\n{text}"))
    path.chmod(0o755)


def _starts_python_beside_it(script: Path) -> bool:
    # A path that is long or has a space is on the second line, and `sh` on the first.
    start = rb"#!(/bin/sh\n'{3}exec' ['\"]?)?" + re.escape(os.fsencode(f"{script.parent}/python"))
    with suppress(OSError):
        if script.is_file():
            with script.open("rb") as file:
                return bool(re.match(start, file.read(1024)))
    return False


def _contents(prefix: Path) -> frozenset[Path]:
    paths = prefix.glob("lib/*/site-packages/*")
    return frozenset(path for path in paths if path.name != "__pycache__")
