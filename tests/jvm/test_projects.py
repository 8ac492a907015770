"""What `init` writes for Maven and Gradle, and the repository that their builds get."""

import pytest

from perfwatch.adapters.jvm.compiler import JvmCompiler
from perfwatch.measure.coverage.change import is_product
from perfwatch.measure.process.site import Site
from tests.support import jvm
from tests.support.repos import Repo, perfwatch

SOURCE = "import org.openjdk.jmh.annotations.*;\nclass B { @Benchmark void b() {} }"
COPY = "dependency:copy-dependencies"


def pom(inside=""):
    return f'<?xml version="1.0"?><project xmlns="http://maven.apache.org/POM/4.0.0">{inside}</project>'


def profile(inside):
    return pom(f"<profiles><profile><id>fast</id>{inside}</profile></profiles>")


@pytest.mark.parametrize(
    ("files", "build", "class_path"),
    [
        (
            {
                "pom.xml": profile("<artifactId>jmh-generator-annprocess</artifactId>"),
                "src/test/java/B.java": SOURCE,
            },
            f"mvn -B -q -DskipTests -Pfast process-test-classes {COPY}",
            ["target/test-classes", "target/classes", "target/dependency/*.jar"],
        ),
        (
            {
                "mvnw": "#!/bin/sh",
                "pom.xml": profile("<modules><module>./b/</module></modules>"),
                "b/pom.xml": pom(),
                "b/src/main/java/B.java": SOURCE,
            },
            f"if [ -d b ]; then ./mvnw -B -q -DskipTests -pl b -am -Pfast package {COPY}; fi",
            ["b/target/classes", "b/target/dependency/*.jar"],
        ),
        (
            {
                "gradlew": "#!/bin/sh",
                "b/build.gradle.kts": 'plugins { id("me.champeau.jmh") }',
                "b/src/jmh/kotlin/B.kt": SOURCE,
            },
            "if [ -d b ]; then ./gradlew --no-daemon -q -p b jmhJar; fi",
            "b/build/libs/*-jmh.jar",
        ),
        (
            {"build.gradle": "", "src/perf/java/B.java": SOURCE},
            'from sourceSets["perf"].runtimeClasspath',
            ["build/perfwatch", "build/perfwatch/*.jar"],
        ),
    ],
    ids=["among tests", "a module", "Gradle's plugin", "a source set"],
)
def test_init_writes_the_build(repo, files, build, class_path):
    repo.commit(files)
    config = jvm.init(repo)
    assert build in config["build"]
    assert [each["jmh"] for each in config["benchmarks"].values()] == [class_path]


def test_init_names_benchmarks_that_it_cannot_build(repo):
    repo.commit({"B.java": SOURCE})
    assert "Left out B.java: neither Maven nor Gradle" in perfwatch("init", cwd=repo.root).text


@pytest.mark.parametrize(
    "files",
    [
        {"pom.xml": pom("<groupId>org.a</groupId><artifactId>lib</artifactId>")},
        {
            "m/pom.xml": pom(
                "<parent><groupId>org.a</groupId></parent><artifactId>l${x}</artifactId>"
            )
        },
        {"build.gradle": "group = 'org.a'"},
    ],
)
def test_a_sides_repository_has_all_of_the_users_but_the_project(tmp_path, files):
    (tree := Repo(tmp_path / "workspace/side/tree")).commit(files)
    for folder in ("org/a/lib/1", "org/b/other/1"):
        (tmp_path / "elsewhere" / folder).mkdir(parents=True)
    (tmp_path / ".m2").mkdir()
    settings = "<settings><localRepository>${user.home}/elsewhere</localRepository></settings>"
    (tmp_path / ".m2/settings.xml").write_text(settings)
    compiler = JvmCompiler(Site(tree.root, tree.root, tmp_path / "checkout"), (), align=True)
    env = compiler.settings({"HOME": str(tmp_path)}, cache=True)
    own = tree.root.parent / ".m2"
    assert env == {"_JAVA_OPTIONS": f'-Dmaven.repo.local="{own}"'}
    assert (own / "org/b/other/1").is_dir()
    (installed := own / "org/a/lib/1").mkdir(parents=True)
    assert installed.resolve().is_relative_to(own.resolve())


def test_a_package_does_not_make_code_an_example():
    assert is_product("src/main/java/com/example/Lib.java")
    assert not any(map(is_product, ["src/jmh/java/a/B.java", "examples/src/main/java/a/B.java"]))
