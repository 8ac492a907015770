"""The build step, run once in a side's tree, and what it touched outside that tree."""

import hashlib
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from perfwatch.config.schema import Config
from perfwatch.config.watching import LOG_VARIABLE, starts_jobs
from perfwatch.errors import BuildError, MeasureError
from perfwatch.measure.coverage.reading import file_stamps, noting_reads, written_since
from perfwatch.measure.native.toolchain import Compiler, Toolchain, toolchains
from perfwatch.measure.own_code import named_files
from perfwatch.measure.own_code.hidden_failures import read_log, weigh_builds
from perfwatch.measure.own_code.opened_files import ChangedFiles, watch
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.client import Command, Launcher, Run, describe_timeout
from perfwatch.measure.process.leftovers import Leftovers, children_of
from perfwatch.measure.process.site import Site
from perfwatch.measure.suite.adapter import Adapter
from perfwatch.model.result import SideName

_KERNEL_FOLDERS = ("dev", "proc", "sys")


def build(
    config: Config,
    plans: Sequence[Plan],
    site: Site,
    launcher: Launcher,
    what: str,
    changed: Sequence[str],
    compilers: Sequence[type[Compiler]],
) -> Site:
    """The built site. What the build leaves running lives until `launcher` is closed."""
    # Where nothing is timed, padding could only falsify a size.
    timed = not all(each.deterministic for each in config.benchmarks.values())
    align = config.align and (timed or "align" in config.model_fields_set)
    cached, running = toolchains(compilers, site, changed, config.from_candidate, align=align)
    site = replace(site, toolchain=running)
    # Taken before the first step, since most Python projects have none.
    unbuilt = cache(lambda: file_stamps(site) if changed else {})
    if config.build is not None:
        _make_newest(site.root, changed)
        unbuilt()
        site = _run_build(config, plans, site, cached, launcher, what, changed)
    logs = site.root.parent / ".build-suite"

    def step(env: Mapping[str, str], words: Sequence[str], folder: Path) -> Run:
        unbuilt()
        logs.mkdir(exist_ok=True)
        settings = [{"TMPDIR": str(logs)}, config.env, env]
        command = replace(site, folder=folder, toolchain=cached).command(words, settings, {}, logs)
        with noting_reads(site.build_inputs, site.root, changed):
            return _run(command, config, launcher, what)

    for plan in plans:
        if isinstance(plan.benchmark, Adapter):
            plan.benchmark.build(plan, site, partial(step, plan.benchmark.env))
    if site.build_inputs.possibly:
        return replace(site, build_outputs=written_since(site, unbuilt()))
    return site


def _make_newest(root: Path, changed: Sequence[str]) -> None:
    """Or `make` could take a committed output for up to date, by the order of the checkout."""
    now_ns = time.time_ns()
    for file in (root.resolve() / path for path in changed):
        if file.is_file() and file.resolve() == file:
            os.utime(file, ns=(now_ns, now_ns))


def _run(command: Command, config: Config, launcher: Launcher, what: str) -> Run:
    (run,) = launcher.run([command], config.build_timeout, keep_leftovers=True)
    if run.problem:
        too_long = describe_timeout(config.build_timeout, "build_timeout")
        problem = too_long if run.timed_out else run.problem
        raise BuildError(f"The build of {what} {problem}\n{run.output}")
    return run


def _run_build(
    config: Config,
    plans: Sequence[Plan],
    site: Site,
    toolchain: Toolchain,
    launcher: Launcher,
    what: str,
    changed: Sequence[str],
) -> Site:
    logs = site.root.parent / ".build"
    (temporary := logs / "tmp").mkdir(parents=True)
    # By the clock that stamps files, which lags the system's.
    started_ns = temporary.stat().st_ctime_ns
    settings = [{"TMPDIR": str(temporary)}, config.env]
    command = replace(site, toolchain=toolchain).command(config.build or (), settings, {}, logs)
    earlier = children_of(launcher.pid)
    with watch(site.checkout, ChangedFiles(site.checkout, changed).folders, tools=False) as seen:
        with noting_reads(site.build_inputs, site.root, changed):
            _run(command, config, launcher, what)
        opened = seen.drain() if seen else set()
    log = command.env.get(LOG_VARIABLE) if starts_jobs(str(config.build)) else None
    failed = tuple(read_log(Path(log))) if log else ()
    # Made anew, since its environment depends on what the build has made.
    built = replace(site)
    return replace(
        built,
        # A file that was saved meanwhile was opened by an editor.
        opened_in_checkout=frozenset(path for path in opened if not _written(path, started_ns)),
        leftovers=Leftovers(failed, children_of(launcher.pid) - earlier),
        installed=dict(_installed(plans, built, started_ns)),
    )


def refuse_shared_builds(sites: Mapping[SideName, Site], changed: Sequence[str]) -> None:
    weigh_builds(sites)
    baseline, candidate = sites["baseline"], sites["candidate"]
    for path, digest in sorted(baseline.installed.items()):
        if candidate.installed.get(path, digest) != digest:
            raise MeasureError(
                f"The build of each side wrote its own {path}, so both sides would measure the "
                "later one. Build into the side's tree, and name the file by a relative path or "
                "through {root}."
            )
    differing = ChangedFiles(baseline.checkout, changed)
    for path in sorted(baseline.opened_in_checkout & candidate.opened_in_checkout):
        # Any `git status` reads .gitignore.
        if path in differing and not path.name.startswith(".git"):
            raise MeasureError(
                f"The builds of both sides read {path}, in your checkout, so both would get that "
                "one copy. Refer to it by a relative path. If another program opened it during "
                "the builds, check again."
            )


def _installed(plans: Sequence[Plan], site: Site, started_ns: int) -> Iterator[tuple[Path, bytes]]:
    workspace = site.root.parents[1]
    commands = (each for plan in plans for each in named_files.commands(plan, site))
    for path in {path for command in commands for path in named_files.paths(command)}:
        shared = not path.is_relative_to(workspace) and not workspace.is_relative_to(path)
        for file in (
            named_files.files_in(path) if shared and path.parts[1] not in _KERNEL_FOLDERS else ()
        ):
            if _written(file, started_ns):
                with suppress(OSError), file.open("rb") as content:
                    yield file, hashlib.file_digest(content, "sha256").digest()


def _written(path: Path, since_ns: int) -> bool:
    return os.path.exists(path) and path.stat().st_ctime_ns >= since_ns
