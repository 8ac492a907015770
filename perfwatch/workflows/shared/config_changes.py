"""What a change does to the gate that judges it. Its own config governs, so reviewers must know."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from perfwatch.adapters import ADAPTERS
from perfwatch.config.command import fill
from perfwatch.config.load import CONFIG_NAMES, parse_config
from perfwatch.config.schema import Benchmark, Config
from perfwatch.config.thresholds import Thresholds, threshold_for
from perfwatch.errors import ConfigError, InputError
from perfwatch.files import decode
from perfwatch.model.caveat import Caveat, CaveatKind
from perfwatch.model.metric import METRICS
from perfwatch.model.patterns import may_name_case
from perfwatch.units import format_duration, format_threshold, some_of
from perfwatch.workflows.shared.project import Project

_MOST_NAMED = 10
_CI_FILE = re.compile(r"\.github/workflows/[^/]+|\.gitlab-ci\.yml")
_ENTERED = re.compile(r"""\bcd +["']?([^\s'";|&()]+)""")
_INLINE_PROGRAM = re.compile(r" (-[A-Za-z]*[ce]|--eval) ")
_IMPORTED = re.compile(r"""(?<![\w/.-])(?:import|from|require)[ ("']+([\w./-]+(?: *, *[\w.]+)*)""")
_FOR_BENCHMARKS = re.compile(r"bench|perf")
# Any other key, a future one too, may change what is measured. These are weighed one by one,
# or cannot hide a slowdown.
_WEIGHED = {"benchmarks", "threshold", "alpha", "budget", "fail_on"}
_HARMLESS = {"timeout", "build_timeout", "explain"}


def gate_changes(
    project: Project, baseline: str, changed: Sequence[str], who: str = "This change"
) -> Iterator[Caveat]:
    """`changed` are the paths in which the candidate differs."""
    altered = [
        *_config_changes(project, baseline),
        *(
            f"it edits {path}, which runs perfwatch"
            for path in filter(_CI_FILE.fullmatch, changed)
            if b"perfwatch" in (project.repository.git.read(baseline, path) or b"")
        ),
    ]
    if altered:
        text = f"{who} edits perfwatch's settings: {_listed(altered)}."
        yield Caveat(CaveatKind.GATE_CHANGED, text)
    if project.config_path and _stored_config(project, baseline) is None:
        text = f"The baseline has no {project.config_path}, so the new one was used for both sides."
        yield Caveat(CaveatKind.CONFIG_ADDED, text)
    if hidden := _hidden(project, baseline, changed):
        text = (
            f"Both sides ran the new version of {_listed(sorted(hidden))}, as from_candidate asks, "
            "so what changed there was not measured. If that is more than the benchmarks' own "
            "code, narrow from_candidate."
        )
        yield Caveat(CaveatKind.CHANGE_ON_BOTH_SIDES, text)
    if edited := edited_code(project, [path for path in changed if path not in hidden]):
        yield Caveat(CaveatKind.BENCHMARK_EDITED, f"{who} edits benchmark code or data: {edited}.")


def config_at(project: Project, commit: str) -> Config | None:
    """None if that commit has none, or one that is not valid."""
    if (content := _stored_config(project, commit)) is None:
        return None
    try:
        return parse_config(decode(content, commit), commit, ADAPTERS)
    except (ConfigError, InputError):
        return None


def _stored_config(project: Project, commit: str) -> bytes | None:
    """Also where it was before it was renamed or moved, so that doing so hides nothing."""
    repository, path = project.repository, project.config_path
    if path is None:
        return None
    if (content := repository.git.read(commit, path)) is not None:
        return content
    names = {posixpath.basename(path), *CONFIG_NAMES}
    gone = [
        each
        for each in _files_at(project, commit)
        if posixpath.basename(each) in names and not (repository.root / each).exists()
    ]
    return repository.git.read(commit, gone[0]) if len(gone) == 1 else None


def _files_at(project: Project, commit: str) -> list[str]:
    """None of a commit that is no longer in the clone."""
    listing = project.repository.git.attempt("ls-tree", "-r", "-z", "--name-only", commit)
    return (listing or "").split("\0")


def _listed(items: Sequence[str]) -> str:
    more = [f"and {len(items) - _MOST_NAMED} more"] if len(items) > _MOST_NAMED else []
    return "; ".join([*items[:_MOST_NAMED], *more])


def _config_changes(project: Project, baseline: str) -> Iterator[str]:
    old, new = config_at(project, baseline), project.config
    if old is None:
        if _stored_config(project, baseline) is not None:
            yield f"it edits {project.config_path}, whose earlier version is not valid"
        return
    if project.options.build:
        old = old.model_copy(update={"build": new.build})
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
    for key, value in old:
        if key not in _WEIGHED | _HARMLESS and value != getattr(new, key):
            yield f"it edits {key}"


def _loosened_thresholds(old: Config, new: Config, names: Sequence[str]) -> Iterator[str]:
    moved: dict[str, dict[str, None]] = {}
    for name in names:
        settings = [(each.benchmarks[name].threshold, each.threshold) for each in (old, new)]
        every, benchmark = [*settings[0], *settings[1]], old.benchmarks[name]
        patterns = [key for each in every if each for key in each.patterns]
        # A pattern stands for its cases, since it matches itself.
        cases = [key for key in patterns if may_name_case(key, name, is_suite=benchmark.is_suite)]
        for case, (metric, unit) in product(["", *cases], _metrics(benchmark, every)):
            before, after = (
                threshold_for(metric, unit, *each, case=case, benchmark=name) for each in settings
            )
            if after.unit != before.unit or after.amount > before.amount:
                verb = "loosens" if after.unit == before.unit else "changes"
                step = f"from {format_threshold(before)} to {format_threshold(after)}"
                affected = moved.setdefault(f"it {verb} the threshold {step}", {})
                affected[name if name in affected else case or name] = None
    for what, affected in moved.items():
        yield f"{what} for {some_of(affected, 3)}"


def _metrics(benchmark: Benchmark, settings: Sequence[Thresholds | None]) -> list[tuple[str, str]]:
    """A suite's are not known from the config, so take any that a threshold could be meant for."""
    if benchmark.names_metrics:
        return [metric.key for metric in benchmark.measured]
    given = [setting for setting in settings if setting]
    named = [pair for each in given for pair in (*each.by_key, ("", each.general))]
    known = [metric.key for metric in METRICS.values()]
    return [*known, *((name, each.unit or "") for name, each in named if each)]


def _benchmark_changes(name: str, old: Benchmark, new: Benchmark) -> Iterator[str]:
    before, after = dict(old), dict(new)
    edited = [key for key in before | after if before.get(key) != after.get(key)]
    edited = [key for key in edited if key not in ("threshold", "profile")]
    if old.params.keys() == new.params.keys() and all(
        set(values) <= set(new.params[key]) for key, values in old.params.items()
    ):
        edited = [key for key in edited if key != "params"]
    if all(request in new.requests for request in old.requests):
        edited = [key for key in edited if key != "requests"]
    if set(old.metrics) <= set(new.metrics):
        edited = [key for key in edited if key != "metrics"]
    if edited:
        yield f"it edits the {', '.join(edited)} of {name}"


def _hidden(project: Project, baseline: str, changed: Sequence[str]) -> set[str]:
    """What from_candidate takes from the baseline. A file that it merely adds hides nothing."""
    shared = _rooted(project, project.config.from_candidate)
    covered = {path for path in changed if _is_within(path, shared)}
    if len(covered) in (0, len(changed)):
        return covered
    return covered.intersection(_files_at(project, baseline))


def _rooted(project: Project, paths: Iterable[str]) -> set[str]:
    return {posixpath.normpath(posixpath.join(project.folder, path)) for path in paths}


def edited_code(project: Project, changed: Sequence[str]) -> str:
    """The changed paths that belong to a benchmark, as a list in words."""
    shared = _rooted(project, project.config.from_candidate)
    words = (word for each in project.config.benchmarks.values() for word in _named(each))
    named = _rooted(project, words)
    named.discard(project.folder.as_posix())
    paths = [
        f"{path} (both sides ran the new version)" if _is_within(path, shared) else path
        for path in changed
        if path != project.config_path and _is_within(path, shared | named)
    ]
    return _listed(paths)


def _is_within(path: str, places: set[str]) -> bool:
    parts = path.split("/")
    return any("/".join(parts[:end]) in places for end in range(1, len(parts) + 1))


def _named(benchmark: Benchmark) -> Iterator[str]:
    """Every word of the benchmark that may be a path or a Python module."""
    yield from benchmark.own_paths
    command = benchmark.command
    for params in benchmark.combinations():
        parts = [command] if isinstance(command, str) else command
        for part in (fill(each, {**params, "root": "."}) for each in parts):
            imports = _IMPORTED.findall(part) if _INLINE_PROGRAM.search(" ".join(parts)) else []
            imported = [name.strip() for each in imports for name in each.split(",")]
            found = {part, *_words(part), *_words(" ".join(imported))}
            entered = {posixpath.normpath(each) for each in _ENTERED.findall(part)}
            found |= {posixpath.join(folder, word) for folder in entered for word in found}
            # These hold the code that is measured, unless their names say otherwise.
            projects, modules = (
                {each for each in names if not _FOR_BENCHMARKS.search(each)}
                for names in (entered, map(_module, imported))
            )
            found = {each for each in found if _module(each) not in modules}
            yield from (each for each in found if posixpath.normpath(each) not in projects)


def _module(name: str) -> str:
    """`shop` of `shop.core` and of `./shop/core.js`."""
    return re.split("[./]", name.lstrip(" ./"))[0]


def _words(text: str) -> Iterator[str]:
    for words in re.findall(r"""'([^']*)'|"([^"]*)"|([^\s'"=:;|&<>()]+)""", text):
        for word in filter(None, [*words, *"".join(words).split()]):
            yield from (word, f"{word.replace('.', '/')}.py")
