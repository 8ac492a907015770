"""The build step, run once in a side's tree."""

from perfwatch.config.schema import Config
from perfwatch.errors import BuildError
from perfwatch.measure.process import Launcher
from perfwatch.measure.site import Site


def build(config: Config, site: Site, launcher: Launcher, what: str) -> None:
    """What the build leaves running, such as a server, lives until `launcher` is closed."""
    if config.build is None:
        return
    logs = site.root.parent / ".build"
    (temporary := logs / "tmp").mkdir(parents=True)
    command = site.command(config.build, [{"TMPDIR": str(temporary)}, config.env], {}, logs)
    (run,) = launcher.run([command], config.build_timeout, keep_leftovers=True)
    if run.problem:
        problem = run.problem.replace("the timeout", "build_timeout")
        raise BuildError(f"The build of {what} {problem}\n{run.output}")
