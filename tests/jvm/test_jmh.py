"""`jmh: JAR`, with the real JMH."""

import json
from contextlib import contextmanager
from pathlib import Path

import pytest

from perfwatch.adapters.jvm import classes
from perfwatch.adapters.jvm.build import code_digest
from perfwatch.adapters.jvm.harness import JmhHarness, _Iteration, _settles_late
from perfwatch.measure.process.runner import Runner
from perfwatch.measure.suite.programs.harness import printed, run_alone
from perfwatch.workflows.shared.lab import open_lab
from perfwatch.workflows.shared.project import Options, open_project
from tests.support import jvm

BENCHMARKS = f"""
    package m;

    import org.openjdk.jmh.annotations.*;
    {jvm.BRIEFLY}
    @State(Scope.Benchmark)
    public class B {{
        @State(Scope.Thread) public static class Input {{
            @Param({{"a, b", "größe", ""}}) String text;
            @Setup(Level.Iteration) public void burn() {{
                for (long end = System.nanoTime() + 100_000_000; System.nanoTime() < end;) {{}}
            }}
            @TearDown public void end() {{
                System.out.print("length " + text.length() + " " + System.getProperty("flag"));
            }}
        }}
        @State(Scope.Thread) public static class Fresh {{
            @Setup(Level.Invocation) public void nothing() {{}}
        }}

        @Benchmark @BenchmarkMode({{Mode.Throughput, Mode.SampleTime}})
        @Fork(jvmArgsAppend = {{"-Dflag=x y", "-XX:+UseParallelGC"}})
        public int text(Input input) {{ return input.text.length(); }}

        @Benchmark public void fresh(Fresh fresh) {{}}
        @Benchmark @Threads(2) public void threads() {{}}
        @Benchmark public void sleeps() throws Exception {{ Thread.sleep(5); }}
        @Benchmark public void fails() {{ throw new IllegalStateException("no luck"); }}

        @Benchmark @BenchmarkMode(Mode.SingleShotTime)
        @Warmup(iterations = 5, batchSize = 2) @Measurement(iterations = 2, batchSize = 3)
        public void cold() {{ System.out.print("#"); }}
    }}
    """


def config(**more):
    return {"perfwatch.yml": json.dumps({"benchmarks": {"s": {"jmh": "b.jar"}}, **more})}


@contextmanager
def harness_of(repo, scratch):
    """With one built tree for both sides."""
    with open_lab(open_project(repo.root, Options())) as lab:
        head = lab.workspace.commit("HEAD")
        site, (plan,) = lab.prepare(head, head), lab.project.plans
        with Runner({"baseline": site, "candidate": site}, scratch) as runner:
            harness, lane = JmhHarness(plan, runner), runner.lane
            (program,) = harness.programs("candidate")

            def run(name):
                command = harness.command(lane, program, name, 1, 0, 1)
                return harness.read(lane, program, name, run_alone(plan, lane, command))

            yield harness.list(program, exercise=False).names, run


@jvm.needs_jmh
@pytest.mark.slow
def test_each_case_runs_as_its_annotations_say(repo, tmp_path):
    settings = config(build=jvm.JAVAC, benchmarks={"s": {"jmh": jvm.CLASS_PATH}})
    repo.commit({**settings, "B.java": BENCHMARKS.replace("öß", r"\u00f6\u00df")})
    with harness_of(repo, tmp_path / "runs") as (names, run):
        assert {name.removeprefix("m.B.") for name in names} == {
            *("cold/single-shot", "fails", "fresh", "sleeps", "threads"),
            *("text/text=a, b", "text/text=größe", "text/text="),
        }
        text = run("m.B.text/text=größe")
        assert "length 5 x y" in printed(text), text.output
        # With the fixture, which is five times as long as the loop, it would be far more.
        assert 0 < text.report.cpu_s < 1.5 * text.report.wall_s
        assert printed(run("m.B.cold/single-shot")).count("#") == 5 * 2 + 2 * 3
        assert "a fixture for each call" in run("m.B.fresh").report.needs_wall
        assert "several threads" in run("m.B.threads").report.needs_wall
        assert "it waits" in run("m.B.sleeps").report.needs_wall
        failed = run("m.B.fails")
        assert failed.problem.startswith("threw java.lang.IllegalStateException: no luck.")
        assert "m.B.fails(B.java:" in failed.output


@jvm.needs_jmh
@pytest.mark.slow
def test_a_maven_build_that_init_wrote_installs_into_the_sides_own_repository(
    repo, tmp_path, monkeypatch
):
    def pom(name, needs=""):
        text = (Path(__file__).parents[1] / "data/maven/pom.xml").read_text()
        return text.replace(">parent<", f">{name}<").replace(
            "</dependencies>", f"{needs}</dependencies>"
        )

    users = tmp_path / "m2"
    (installed := users / "invalid/example/lib/1/lib-1.jar").parent.mkdir(parents=True)
    installed.write_text("an older build")
    for group in (jvm.FETCHED / "repository").iterdir():
        if group.name != "invalid":
            (users / group.name).symlink_to(group)
    monkeypatch.setenv("MAVEN_OPTS", f"-XX:TieredStopAtLevel=1 -Dmaven.repo.local={users}")
    library = "<groupId>invalid.example</groupId><artifactId>lib</artifactId><version>1</version>"
    repo.commit(
        {
            ".mvn/maven.config": "--offline",
            "pom.xml": pom("lib"),
            "src/main/java/m/Lib.java": "package m; class Lib { static int one() { return 1; } }",
            "bench/pom.xml": pom("bench", f"<dependency>{library}</dependency>"),
            "bench/src/main/java/m/B.java": f"""
                package m;
                import org.openjdk.jmh.annotations.*;
                {jvm.BRIEFLY}
                public class B {{ @Benchmark public int one() {{ return Lib.one(); }} }}
                """,
        }
    )
    assert jvm.init(repo)["benchmarks"].keys() == {"bench"}
    with harness_of(repo, tmp_path / "runs") as (names, run):
        assert (names, run("m.B.one").problem) == (["m.B.one"], None)
    assert [path for path in (users / "invalid").rglob("*") if path.is_file()] == [installed]
    assert installed.read_text() == "an older build"


@pytest.fixture
def jdk(tmp_path, monkeypatch):
    """These checks end before they would start a JVM."""
    (tmp_path / "jdk/bin").mkdir(parents=True)
    for name in ("java", "javac"):
        (tmp_path / "jdk/bin" / name).touch(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "jdk"))
    return tmp_path / "jdk"


@pytest.mark.parametrize(
    ("build", "said"),
    [
        ("true", "the tree has no b.jar. Make it with `build`"),
        ("echo 'cannot find symbol'; exit 1", "cannot find symbol"),
        ("echo text >b.jar", "b.jar is not a jar"),
        ("mkdir b.jar", "has no JMH benchmarks in b.jar. Build with JMH's annotation processor"),
        ("mkdir -p b.jar/META-INF && echo x >b.jar/META-INF/BenchmarkList", "JMH itself is not in"),
    ],
)
def test_with_nothing_to_run_it_gives_the_cause(repo, jdk, build, said):
    repo.commit(config(build=build))
    outcome = repo.check("HEAD")
    assert (outcome.status, said in " ".join(outcome.text.split())) == (2, True), outcome.text


def test_it_asks_for_a_missing_jdk(repo, jdk):
    (jdk / "bin/javac").unlink()
    repo.commit(config())
    outcome = repo.check("HEAD")
    assert (outcome.status, "needs a JDK, but there is no javac" in outcome.text) == (2, True)


def test_jars_are_the_same_if_only_the_records_of_their_builds_differ(tmp_path):
    def digest(code, date):
        held = [("m/Lib.class", code), ("META-INF/maven/m/lib/pom.properties", date)]
        return code_digest(classes.write_jar(tmp_path / "b.jar", held), tmp_path)

    assert digest(b"old", b"Monday") == digest(b"old", b"Friday") != digest(b"new", b"Monday")


@pytest.mark.parametrize(
    ("in_jars", "stale"), [((b"old", b"new"), None), ((b"old", b"old"), "m.Lib")]
)
def test_a_changed_class_that_both_sides_get_from_a_release_is_found(tmp_path, in_jars, stale):
    roots, class_paths = [tmp_path / "a", tmp_path / "b"], []
    for root, compiled, packed in zip(roots, (b"old", b"new"), in_jars, strict=True):
        (root / "lib/target/classes/m").mkdir(parents=True)
        (root / "lib/target/classes/m/Lib.class").write_bytes(compiled)
        class_paths.append([classes.write_jar(root / "b.jar", [("m/Lib.class", packed)])])
    assert classes.stale_class(roots, class_paths) == stale


@pytest.mark.parametrize(("slow_for", "is_late"), [(3, False), (8, True)])
def test_a_pace_that_changes_after_the_usual_warm_up_is_noticed(slow_for, is_late):
    def lasting_300_ms(score_s):
        return _Iteration(score_s, 0.3, 0.3, 0.3, 1)

    warm_up = [lasting_300_ms(5.0 if at < slow_for else 1.0) for at in range(13)]
    assert _settles_late(warm_up, lasting_300_ms(1.0)) == is_late
