"""Running the steps of an install."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from perfwatch.config.schema import Config
from perfwatch.errors import BuildError
from perfwatch.measure.process.client import Launcher, describe_timeout, find_program
from perfwatch.measure.process.site import Site

REMEDY = (
    "If the project is installed in another way, give that command as `install`. To run both "
    "sides with your own packages, and leave the change to them unmeasured, set "
    "`dependencies: shared`."
)


@dataclass(frozen=True)
class Shell:
    config: Config
    launcher: Launcher
    # The side, as messages name it.
    what: str

    def find(self, site: Site, program: str) -> str | None:
        search_path = site.environment([self.config.env], {}).get("PATH", "")
        return find_program(program, site.folder, search_path)

    def run(self, site: Site, line: str | Sequence[str], folder: Path | None = None) -> str:
        """What it printed. Raises BuildError."""
        logs = site.root.parent / ".install"
        logs.mkdir(exist_ok=True)
        command = site.command(line, [{"TMPDIR": str(logs)}, self.config.env], {}, logs)
        # The installer may itself live in the user's environment.
        env = {**command.env, "PYTHONDONTWRITEBYTECODE": "1"}
        command = replace(command, folder=folder or command.folder, env=env)
        start = f"Installing the dependencies of {self.what} failed:"
        if not find_program(command.argv[0], command.folder, command.env.get("PATH", "")):
            raise BuildError(f"{start} {command.argv[0]} was not found. Put it on PATH. {REMEDY}")
        (run,) = self.launcher.run([command], self.config.build_timeout, keep_leftovers=True)
        if run.problem:
            shown = (line if isinstance(line, str) else " ".join(line)).strip().split("\n")[0]
            too_long = describe_timeout(self.config.build_timeout, "build_timeout")
            problem = too_long if run.timed_out else run.problem
            message = f"{start} `{shown[:200]}` {problem}\n{run.output}\n{REMEDY}"
            raise BuildError(message, run.output)
        return run.stdout.read_text(errors="replace")
