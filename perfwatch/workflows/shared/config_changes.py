"""What a change does to the gate that judges it. Its own config governs, so reviewers must know."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from perfwatch.config.command import fill
from perfwatch.config.load import parse_config
from perfwatch.config.schema import METRIC_UNITS, Benchmark, Config
from perfwatch.config.thresholds import Thresholds, threshold_for
from perfwatch.errors import ConfigError, InputError
from perfwatch.files import decode
from perfwatch.units import format_duration, format_threshold
from perfwatch.workflows.shared.project import Project

ALTERS_GATE = "This change alters the gate: "
_EDITS_CODE = "This change edits benchmark code or data: "
_MOST_NAMED = 10
_CI_FILE = re.compile(r"\.github/workflows/[^/]+|\.gitlab-ci\.yml")
# Where harnesses look when the command names no file.
_USUAL_FOLDERS = ("bench", "benches", "benchmarks")


def gate_changes(project: Project, baseline: str, changed: Sequence[str]) -> list[str]:
    """Notices for the report. `changed` are the paths in which the candidate differs."""
    found = {
        ALTERS_GATE: [
            *_config_changes(project, baseline, changed),
            *(
                f"it edits {path}, which runs perfwatch"
                for path in filter(_CI_FILE.fullmatch, changed)
                if b"perfwatch" in (project.repository.read(baseline, path) or b"")
            ),
        ],
        _EDITS_CODE: _edited_code(project, changed),
    }
    return [f"{opening}{_listed(items)}." for opening, items in found.items() if items]


def _listed(items: Sequence[str]) -> str:
    more = [f"and {len(items) - _MOST_NAMED} more"] if len(items) > _MOST_NAMED else []
    return "; ".join([*items[:_MOST_NAMED], *more])


def _config_changes(project: Project, baseline: str, changed: Sequence[str]) -> Iterator[str]:
    path, new = project.config_path, project.config
    if path is None or path not in changed:
        return
    content = project.repository.read(baseline, path)
    if content is None:
        yield f"it adds {path}"
        return
    try:
        old = parse_config(decode(content, path), path)
    except (ConfigError, InputError):
        yield f"it edits {path}, whose earlier version is not valid"
        return
    yield from (f"it drops {name}" for name in old.benchmarks if name not in new.benchmarks)
    yield from _policy_changes(old, new)
    kept = [name for name in old.benchmarks if name in new.benchmarks]
    yield from _loosened_thresholds(old, new, kept)
    for name in kept:
        yield from _benchmark_changes(name, old.benchmarks[name], new.benchmarks[name])


def _policy_changes(old: Config, new: Config) -> Iterator[str]:
    yield from (f"{each} no longer fails" for each in old.fail_on if each not in new.fail_on)
    if new.alpha < old.alpha:
        yield f"it lowers alpha from {old.alpha:g} to {new.alpha:g}"
    if new.budget < old.budget:
        yield (
            f"it cuts the budget from {format_duration(old.budget)} "
            f"to {format_duration(new.budget)}"
        )
    for key in ("build", "env", "from_candidate"):
        if getattr(old, key) != getattr(new, key):
            yield f"it edits {key}"


def _loosened_thresholds(old: Config, new: Config, names: Sequence[str]) -> Iterator[str]:
    moved: dict[str, dict[str, None]] = {}
    for name in names:
        settings = [(each.benchmarks[name].threshold, each.threshold) for each in (old, new)]
        for metric, unit in _metrics(old.benchmarks[name], [*settings[0], *settings[1]]):
            before, after = (threshold_for(metric, unit, *each) for each in settings)
            if after.unit != before.unit or after.amount > before.amount:
                verb = "loosens" if after.unit == before.unit else "changes"
                step = f"from {format_threshold(before)} to {format_threshold(after)}"
                moved.setdefault(f"it {verb} the threshold {step}", {})[name] = None
    for what, affected in moved.items():
        more = f" and {len(affected) - 3} more" if len(affected) > 3 else ""
        yield f"{what} for {', '.join(list(affected)[:3])}{more}"


def _metrics(benchmark: Benchmark, settings: Sequence[Thresholds | None]) -> list[tuple[str, str]]:
    """A suite's are not known from the config, so take any that a threshold could be meant for."""
    if not benchmark.is_suite:
        return list(benchmark.measured)
    given = [setting for setting in settings if setting]
    named = [pair for each in given for pair in (*each.by_metric, ("", each.general))]
    return [*METRIC_UNITS.items(), *((name, each.unit or "") for name, each in named if each)]


def _benchmark_changes(name: str, old: Benchmark, new: Benchmark) -> Iterator[str]:
    edited = [key for key, value in old if value != getattr(new, key) and key != "threshold"]
    if old.params.keys() == new.params.keys() and all(
        set(values) <= set(new.params[key]) for key, values in old.params.items()
    ):
        edited = [key for key in edited if key != "params"]
    if set(old.metrics) <= set(new.metrics):
        edited = [key for key in edited if key != "metrics"]
    if edited:
        yield f"it edits the {', '.join(edited)} of {name}"


def _edited_code(project: Project, changed: Sequence[str]) -> list[str]:
    def rooted(paths: Sequence[str]) -> set[str]:
        return {posixpath.normpath(posixpath.join(project.folder, path)) for path in paths}

    shared = rooted(project.config.from_candidate)
    named = rooted([path for each in project.config.benchmarks.values() for path in _named(each)])
    named.discard(project.folder.as_posix())
    return [
        f"{path} (both sides ran the new version)" if _is_within(path, shared) else path
        for path in changed
        if path != project.config_path and _is_within(path, shared | named)
    ]


def _is_within(path: str, places: set[str]) -> bool:
    parts = path.split("/")
    return any("/".join(parts[:end]) in places for end in range(1, len(parts) + 1))


def _named(benchmark: Benchmark) -> Iterator[str]:
    """Every word of the benchmark that may be a path or a Python module."""
    if benchmark.python:
        yield benchmark.python
    if benchmark.is_harness:
        yield from _USUAL_FOLDERS
    command = benchmark.command
    for params in benchmark.combinations():
        parts = [command] if isinstance(command, str) else command
        for part in (fill(each, {**params, "root": "."}) for each in parts):
            yield part
            for words in re.findall(r"""'([^']*)'|"([^"]*)"|([^\s'"=:;|&<>()]+)""", part):
                for word in filter(None, [*words, *"".join(words).split()]):
                    yield from (word, f"{word.replace('.', '/')}.py")
