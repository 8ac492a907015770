"""Finding Google Benchmark programs, and the command that builds them."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from perfwatch.measure.suite.survey import ROOT, Proposal, Survey, argument

SOURCES = ("*.cc", "*.cpp", "*.cxx", "*.c++")
_REGISTERS = re.compile(r"^[ \t]*BENCHMARK\w*\s*\(|\bRegisterBenchmark\s*\(", re.MULTILINE)
_HEADER = re.compile(r"#\s*include\s*[<\"]benchmark/benchmark\.h|\bbenchmark::State\b")
_CMAKE_CALL = re.compile(r"^[ \t]*(\w+)\s*\(([^()]*)\)", re.MULTILINE)
_MAKE_RULE = re.compile(r"^([\w./-]+)[ \t]*:(?!=)(.*)", re.MULTILINE)
_BUILD = "build-perfwatch"


def find_suites(survey: Survey) -> Iterator[Proposal]:
    copies = [path.parents[2] for path in survey.named("include/benchmark/benchmark.h")]
    sources = [
        path
        for pattern in SOURCES
        for path in survey.named(pattern)
        # A copy of the library has benchmarks of its own.
        if not any(copy != ROOT and path.is_relative_to(copy) for copy in copies)
    ]
    wanted = [
        path
        for path in sources
        if _HEADER.search(text := survey.text(path)) and _REGISTERS.search(text)
    ]
    if not wanted:
        return
    suites = [*_cmake_suites(survey, wanted)] or [*_make_suites(survey, wanted)]
    if not suites and len(sources) == 1:
        suites = [_lone_file(survey, wanted[0])]
    if not suites:
        survey.passed_over.append(
            f"Left out {wanted[0]}: it is not clear how it is built. Put that command in `build`, "
            "and add a benchmark with `google-benchmark: PROGRAM`."
        )
    yield from suites


def _suite(program: PurePosixPath, *build: str) -> Proposal:
    return Proposal(
        program.name,
        f"the Google Benchmark program {program.name}",
        {"google-benchmark": str(program)},
        build=build,
    )


def _cmake_suites(survey: Survey, wanted: Sequence[PurePosixPath]) -> Iterator[Proposal]:
    lists = survey.named("CMakeLists.txt")
    calls = {path: _cmake_calls(survey.text(path)) for path in lists}
    for path in lists:
        # The outermost of the folders above it that have a list.
        top = min((each for each in lists if each.parent in path.parents), key=_depth).parent
        switches = [
            f"-D{words[0]}=ON"
            for each in lists
            if each.parent in path.parents
            for command, words in calls[each]
            if command == "option" and re.fullmatch(r"(?i)\w*BENCH(MARK(S|ING)?)?", words[0])
            if not re.search(r"(?i)(^|_)(NO|SKIP|DISABLE|SYSTEM|EXTERNAL)_", words[0])
        ]
        folder = top / _BUILD
        place = shlex.quote(str(folder))
        configure = (
            f"cmake -S {shlex.quote(argument(top))} -B {place} -DCMAKE_BUILD_TYPE=Release "
            f"-DCMAKE_RUNTIME_OUTPUT_DIRECTORY_RELEASE={{root}}/{place}/bin"
        )
        for target in _cmake_targets(path.parent, calls[path], wanted):
            yield _suite(
                folder / "bin" / target,
                " ".join([configure, *switches]),
                f'cmake --build {place} --target {target} -j "$(getconf _NPROCESSORS_ONLN)"',
            )


def _depth(path: PurePosixPath) -> int:
    return len(path.parts)


def _cmake_calls(text: str) -> list[tuple[str, list[str]]]:
    calls = _CMAKE_CALL.findall(re.sub(r"#.*", "", text))
    split = ((command.lower(), inside.replace('"', " ").split()) for command, inside in calls)
    return [(command, words) for command, words in split if words]


def _cmake_targets(
    folder: PurePosixPath, calls: Sequence[tuple[str, list[str]]], wanted: Sequence[PurePosixPath]
) -> Iterator[str]:
    """Programs that are made of a file with benchmarks, or linked with the library."""
    linked = {
        words[0]
        for command, words in calls
        if command == "target_link_libraries"
        and any(re.fullmatch(r"(benchmark::)?benchmark(_main)?", word) for word in words[1:])
    }
    project = next((words[0] for command, words in calls if command == "project"), "$")
    for name, *files in (words for command, words in calls if command == "add_executable"):
        paths = {PurePosixPath(posixpath.normpath(folder / file)) for file in files}
        target = name.replace("${PROJECT_NAME}", project)
        if (name in linked or paths.intersection(wanted)) and re.fullmatch(r"\w[\w.+-]*", target):
            yield target


def _make_suites(survey: Survey, wanted: Sequence[PurePosixPath]) -> Iterator[Proposal]:
    for makefile in survey.named("Makefile"):
        folder = makefile.parent
        inputs = {each for path in wanted for each in (path, path.with_suffix(".o"))}
        for target, needs in _MAKE_RULE.findall(survey.text(makefile)):
            if not target.endswith(".o") and inputs & {folder / word for word in needs.split()}:
                place = [] if folder == ROOT else ["-C", argument(folder)]
                yield _suite(folder / target, shlex.join(["make", *place, target]))


def _lone_file(survey: Survey, source: PurePosixPath) -> Proposal:
    program = source.with_suffix(".bench")
    has_main = re.search(r"\b(BENCHMARK_MAIN|main)\s*\(", survey.text(source))
    libraries = [*([] if has_main else ["-lbenchmark_main"]), "-lbenchmark", "-lpthread"]
    words = ["c++", "-O2", "-I.", "-Iinclude", "-o", argument(program), argument(source)]
    return _suite(program, shlex.join([*words, *libraries]))
