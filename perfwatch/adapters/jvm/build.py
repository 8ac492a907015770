"""Making a side's benchmarks ready: their list, the driver, and a CPU clock in JMH's loops."""

import glob
import itertools
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote_plus

from pydantic import BaseModel

from perfwatch.adapters.jvm import classes
from perfwatch.checkout.scratch import short_digest
from perfwatch.errors import BuildError
from perfwatch.measure.plan import Plan
from perfwatch.measure.process.site import Site
from perfwatch.measure.suite.adapter import BuildStep
from perfwatch.measure.suite.programs.harness import BUILT, printed

SINGLE_SHOT, STEADY = "SingleShotTime", "AverageTime"
_LIST, _RUNNER = "META-INF/BenchmarkList", "org/openjdk/jmh/runner/Runner.class"
# The names are equally long, so one can replace the other in a class file.
_SYSTEM, _CLOCKS = (b"\x01\x00\x10" + name for name in (b"java/lang/System", b"perfwatch/Clocks"))
_QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")


class JmhCase(BaseModel, frozen=True):
    benchmark: str
    mode: str
    params: dict[str, str]
    # Those that JMH would give its fork.
    flags: list[str]


class JmhBuild(BaseModel, frozen=True):
    java: str = ""
    # What comes before the project's class path.
    driver: list[Path] = []
    class_path: list[Path] = []
    cases: dict[str, JmhCase] = {}
    # Why there is no case, as a fact and its remedy.
    problem: str = ""


def record_of(name: str, site: Site) -> Path:
    return site.root / BUILT / short_digest(name) / "jmh.json"


def read_build(record: Path) -> JmhBuild:
    return JmhBuild.model_validate_json(record.read_bytes())


def code_digest(path: Path, root: Path) -> bytes | None:
    """Of all that a record's benchmarks load, or of any jar in a side's tree."""
    with suppress(BuildError):
        if path.is_relative_to(root / BUILT):
            return classes.digest(read_build(path).class_path)
        if path.suffix == ".jar":
            return classes.digest([path])
    return None


def prepare(plan: Plan, patterns: Sequence[str], site: Site, step: BuildStep) -> None:
    (record := record_of(plan.name, site)).parent.mkdir(parents=True)
    java, javac = _jdk(site.environment(plan.task(plan.name).env, {}))
    class_path = [
        site.folder / found
        for each in patterns
        for found in sorted(
            glob.glob(each.replace("{root}", glob.escape(str(site.root))), root_dir=site.folder)
        )
    ]
    built = JmhBuild(java=java, class_path=class_path, problem=_lack(patterns, class_path))
    if not built.problem:
        driver = [
            record.with_name("driver"),
            _timed_loops(record.with_name("loops.jar"), class_path),
        ]
        driver[0].mkdir()
        joined = os.pathsep.join(map(str, [*driver, *class_path]))
        sources = map(str, sorted(Path(__file__).with_name("driver").glob("*.java")))
        flags = [*(f"-J{flag}" for flag in _QUICK_START), "-proc:none", "-implicit:none", "-nowarn"]
        # Otherwise each JVM would start by generating code to join strings.
        flags.append("-XDstringConcat=inline")
        step([javac, *flags, "-cp", joined, "-d", str(driver[0]), *sources], site.folder)
        listing = [java, *_QUICK_START, "-cp", joined, "perfwatch.Catalogue", str(record.parent)]
        cases = dict(_cases(printed(step(listing, site.folder))))
        built = built.model_copy(update={"driver": driver, "cases": cases})
    record.write_text(built.model_dump_json())


def _jdk(env: Mapping[str, str]) -> tuple[str, str]:
    """The one that Maven and Gradle take."""
    home = env.get("JAVA_HOME")
    search_path = f"{home}/bin" if home else env.get("PATH", os.defpath)
    java, javac = (shutil.which(name, path=search_path) for name in ("java", "javac"))
    if not (java and javac):
        raise BuildError(
            f"`jmh` needs a JDK, but there is no {'javac' if java else 'java'} "
            f"{f'in {search_path}' if home else 'on PATH'}. Install one, or point JAVA_HOME at it."
        )
    return java, javac


def _lack(patterns: Sequence[str], class_path: Sequence[Path]) -> str:
    named, held = ", ".join(patterns), classes.loaded(class_path)
    if not class_path:
        return f"cannot be run: the tree has no {named}. Make it with `build`."
    if not any(
        text.strip() for each in class_path for _, text in classes.files(each, _LIST.__eq__)
    ):
        return (
            f"has no JMH benchmarks in {named}. Build with JMH's annotation processor, "
            "which from JDK 23 on needs -proc:full."
        )
    if _RUNNER not in held:
        return f"cannot be run: JMH itself is not in {named}. List the jars that it needs too."
    return ""


def _timed_loops(jar: Path, class_path: Sequence[Path]) -> Path:
    loops = (
        (name, content.replace(_SYSTEM, _CLOCKS))
        for place in class_path
        for name, content in classes.files(place, lambda name: name.endswith("_jmhTest.class"))
    )
    return classes.write_jar(jar, loops)


def _cases(catalogue: str) -> Iterator[tuple[str, JmhCase]]:
    """Throughput, average time and sampled time all run the same loop, so they are one case."""
    for entry in catalogue.split("perfwatch-benchmark")[1:]:
        lines = re.findall(r"^(?: |perfwatch-).*", entry, re.MULTILINE)
        (benchmark, mode), flags, *params = (
            list(map(unquote_plus, line.split(" ")[1:])) for line in lines
        )
        # JMH itself reports a parameter that has no values.
        choices = [[(name, value) for value in values] for name, *values in params if values]
        for chosen in itertools.product(*choices):
            parts = [benchmark, ",".join(f"{name}={value}" for name, value in chosen)]
            parts += ["single-shot"] * (mode == SINGLE_SHOT)
            case = JmhCase(
                benchmark=benchmark,
                mode=mode if mode == SINGLE_SHOT else STEADY,
                params=dict(chosen),
                flags=flags,
            )
            yield "/".join(filter(None, parts)), case
