"""JMH and Maven's plugins, as `.ci/run` fetched them for tests/data/maven/pom.xml."""

import shutil
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.repos import perfwatch

FETCHED = Path(sys.prefix, "maven")
JARS = FETCHED / "target/dependency"
needs_jmh = pytest.mark.skipif(
    not (JARS.is_dir() and shutil.which("javac") and shutil.which("mvn")),
    reason="not installed: a JDK, Maven and JMH",
)

# It spares the tests Maven's start.
JAVAC = (
    f"cp -R '{JARS}' lib && javac -J-XX:TieredStopAtLevel=1 -cp 'lib/*' -d classes "
    "-processor org.openjdk.jmh.generators.BenchmarkProcessor *.java"
)
CLASS_PATH = ["classes", "lib/*.jar"]
# Compiling would take most of a test's time.
BRIEFLY = """
    @Warmup(iterations = 1, time = 10, timeUnit = java.util.concurrent.TimeUnit.MILLISECONDS)
    @Measurement(iterations = 1, time = 20, timeUnit = java.util.concurrent.TimeUnit.MILLISECONDS)
    @Fork(jvmArgs = "-Xint")
    """


def init(repo):
    """The config that it writes."""
    outcome = perfwatch("init", cwd=repo.root)
    assert outcome.status == 0, outcome.text
    return yaml.safe_load((repo.root / "perfwatch.yml").read_text())
