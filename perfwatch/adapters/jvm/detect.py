"""Finding JMH's benchmarks, and the Maven or Gradle command that builds them."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

from perfwatch.adapters.jvm.sources import GRADLE_BUILDS, SOURCES, pom
from perfwatch.measure.suite.survey import ROOT, Proposal, Survey, argument

_BENCHMARK = re.compile(
    r"(?s)\A(?=.*\borg\.openjdk\.jmh\.annotations\b)"
    r".*@(org\.openjdk\.jmh\.annotations\.)?Benchmark\b"
)
# For a Gradle build without JMH's plugin: a task that gathers a source set's class path.
_GATHER = (
    'allprojects {{ tasks.register("perfwatchPath", Sync) {{ '
    'from sourceSets["{}"].runtimeClasspath; into "build/perfwatch"; '
    'duplicatesStrategy = "exclude" }} }}'
)


def find_suites(survey: Survey) -> Iterator[Proposal]:
    manifests = [path for name in (*GRADLE_BUILDS, "pom.xml") for path in survey.named(name)]
    by_folder = {path.parent: path for path in manifests}
    modules: dict[PurePosixPath, list[PurePosixPath]] = {}
    for path in (path for each in SOURCES for path in survey.holding(f"*{each}", _BENCHMARK)):
        if manifest := next((by_folder[each] for each in path.parents if each in by_folder), None):
            modules.setdefault(manifest, []).append(path)
        elif not any(each.endswith("`jmh: JAR`.") for each in survey.passed_over):
            survey.passed_over.append(
                f"Left out {path}: neither Maven nor Gradle builds it. Put the command that makes "
                "its jar in `build`, and add a benchmark with `jmh: JAR`."
            )
    for manifest, files in sorted(modules.items()):
        with_tool = _with_maven if manifest.name == "pom.xml" else _with_gradle
        module, build, class_path = with_tool(survey, manifest.parent, files)
        if module != ROOT:
            # An earlier commit may lack it.
            build = f"if [ -d {shlex.quote(argument(module))} ]; then {build}; fi"
        places = [str(module / each) for each in class_path]
        yield Proposal(
            module.name or "jmh",
            f"JMH benchmarks of {module / manifest.name}",
            {"jmh": places if places[1:] else places[0]},
            build=[build],
        )


Recipe = tuple[PurePosixPath, str, Sequence[str]]


def _with_maven(survey: Survey, module: PurePosixPath, files: Sequence[PurePosixPath]) -> Recipe:
    """It takes the classes and not a shaded jar, which many projects do not make."""
    poms = {path.parent: pom(survey.text(path)) for path in survey.named("pom.xml")}

    def top_of(
        folder: PurePosixPath, seen: Sequence[PurePosixPath] = ()
    ) -> tuple[PurePosixPath, list[str]]:
        """The build that it is a module of, and the profiles that make it one."""
        for above, project in poms.items():
            for part in () if above in seen else (project, *project.iterfind("profiles/profile")):
                listed = (f"{above}/{each.text}" for each in part.iterfind("modules/module"))
                if {str(folder), str(folder / "pom.xml")} & set(map(posixpath.normpath, listed)):
                    top, profiles = top_of(above, [*seen, above])
                    return top, [*profiles, *filter(None, [part.findtext("id")])]
        return folder, []

    def command(folder: PurePosixPath, *goals: str) -> str:
        top, profiles = top_of(folder)
        words = [_program(survey, top, "mvnw", "mvn"), "-B", "-q", "-DskipTests"]
        words += [] if top == ROOT else ["-f", argument(top)]
        words += [] if top == folder else ["-pl", posixpath.relpath(folder, top), "-am"]
        if folder == module:
            profiles += _jmh_profiles([poms[folder], poms[top]])
        return shlex.join([*words, *(f"-P{each}" for each in dict.fromkeys(profiles)), *goals])

    needed = {each.text for each in poms[module].iterfind("dependencies/dependency/artifactId")}
    # Those go into the side's own repository.
    steps = [
        command(folder, "-Dgpg.skip", "install")
        for folder, project in poms.items()
        if project.findtext("artifactId") in needed and top_of(folder)[0] != top_of(module)[0]
    ]
    skips = ["-Dexec.skip"] if any(map(_runs_jmh, [poms[module], poms[top_of(module)[0]]])) else []
    # Maven can copy other modules only as jars.
    phase = "process-test-classes" if top_of(module)[0] == module else "package"
    steps.append(command(module, *skips, phase, "dependency:copy-dependencies"))
    are_tests = any(not path.is_relative_to(module / "src/main") for path in files)
    class_path = ["target/test-classes"] * are_tests + ["target/classes", "target/dependency/*.jar"]
    return module, " && ".join(steps), class_path


def _runs_jmh(project: Element) -> bool:
    """As a profile for benchmarks often does, through the exec plugin."""
    return any(each.text == "org.openjdk.jmh.Main" for each in project.iter("argument"))


def _jmh_profiles(projects: Sequence[Element]) -> Iterator[str]:
    """Those that bring JMH's generator."""
    for profile in (each for project in projects for each in project.iterfind("profiles/profile")):
        artefacts = " ".join(each.text or "" for each in profile.iter("artifactId"))
        if "jmh-generator" in artefacts:
            yield profile.findtext("id", "default")


def _with_gradle(survey: Survey, module: PurePosixPath, files: Sequence[PurePosixPath]) -> Recipe:
    # A module needs no build file of its own, but its sources are in src/SET.
    parts = files[0].relative_to(module).parts
    at = parts.index("src") if "src" in parts[:-2] else None
    module, source_set = (
        (module, "main") if at is None else (module.joinpath(*parts[:at]), parts[at + 1])
    )
    words = [_program(survey, module, "gradlew", "gradle"), "--no-daemon", "-q"]
    words += [] if module == ROOT else ["-p", argument(module)]
    scripts = (
        path for each in ("*.gradle", "*.kts", "*.versions.toml") for path in survey.named(each)
    )
    if source_set == "jmh" and any("me.champeau" in survey.text(path) for path in scripts):
        return module, shlex.join([*words, "jmhJar"]), ["build/libs/*-jmh.jar"]
    script = f"echo {shlex.quote(_GATHER.format(source_set))} >perfwatch.gradle"
    build = f'{script} && {shlex.join(words)} -I "$PWD/perfwatch.gradle" perfwatchPath'
    return module, build, ["build/perfwatch", "build/perfwatch/*.jar"]


def _program(survey: Survey, folder: PurePosixPath, wrapper: str, installed: str) -> str:
    wrappers = (each / wrapper for each in (folder, *folder.parents))
    return next((f"./{each}" for each in wrappers if each in survey.paths), installed)
