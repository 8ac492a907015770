"""`go: PACKAGES`. Allocations are exact, so most tests plant their change there."""

import json

import pytest

from perfwatch.adapters.go.constraints import own_tags
from perfwatch.errors import ConfigError
from tests.support.configs import parse_config
from tests.support.repos import perfwatch
from tests.support.suites import needs

real = [needs("go"), pytest.mark.slow]
MODULE = {"go.mod": "module example.invalid/m\n\ngo 1.19\n"}
PREFIX = "go/example.invalid/m."
LOOP = "for i := 0; i < b.N; i++"


def suite(**bodies):
    functions = (
        f"func Benchmark{name}(b *testing.B) {{\n{body}\n}}\n" for name, body in bodies.items()
    )
    return {
        "m_test.go": 'package m\nimport ("os"; "testing"; "time")\n'
        "var _, _ = os.Exit, time.Sleep\nvar sink []byte\nvar total int\n"
        "func spin(n int) { for i := 0; i < n; i++ { total = total*3 + i } }\n" + "".join(functions)
    }


def config(go="./...", **settings):
    content = {"benchmarks": {"go": {"go": go}}, "threshold": "50%", "alpha": 0.5, **settings}
    return {"perfwatch.yml": json.dumps(content)}


def by_name(outcome, metric="ns/op", field="verdict"):
    assert outcome.result, outcome.text
    cases = (case for case in outcome.cases if case["metric"] == metric)
    return {case["name"].removeprefix(PREFIX): case[field] for case in cases}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("go: -bench . ./...", "takes only packages"),
        ("go: go test ./...", "takes only packages"),
        ("go: /src/app", "the same for both sides"),
        ("go: ''", "one or more Go packages"),
        ("go: ., command: x", "exactly one of these keys"),
        ("go: ., params: {a: [1]}", "params cannot be used beside `go`"),
        ("google-benchmark: b --benchmark_filter=x", "only the program's path"),
        ("google-benchmark: /usr/bin/b", "below the one where commands run"),
        ("google_benchmark: b", "Did you mean google-benchmark?"),
    ],
)
def test_a_slip_in_the_config_is_named(entry, message):
    with pytest.raises(ConfigError, match=message):
        parse_config(f"benchmarks: {{a: {{{entry}}}}}", "perfwatch.yml")


@pytest.mark.parametrize(
    ("line", "tags"),
    [
        ("//go:build heavy", ["heavy"]),
        ("//go:build (heavy || e2e) && linux && !short && go1.21\r", ["e2e", "heavy"]),
        ("// +build heavy,amd64", ["heavy"]),
        ("//go:build ignore", []),
        ("package m\n//go:build late", []),
    ],
)
def test_only_tags_that_a_user_must_set_are_named(line, tags):
    assert own_tags(f"{line}\n\npackage m\n") == tags


def tagged(folder, imports="", call=""):
    return {
        f"{folder}/heavy_test.go": f'//go:build heavy\n\npackage {folder}\nimport "testing"\n'
        f"{imports}\nfunc BenchmarkHeavy(b *testing.B) {{ {call} }}\n"
    }


def test_init_names_the_tag_that_leaves_benchmarks_out(repo):
    repo.commit(MODULE | suite(A="") | tagged("index"))
    said = perfwatch("init", cwd=repo.root).stdout
    assert "index/heavy_test.go" in said
    assert "-tags=heavy" in said


class TestWithGo:
    pytestmark = real

    @pytest.mark.parametrize(
        ("changed", "entries", "named"),
        [
            ("index", {}, {"index", "bench"}),
            ("deep", {}, {"index", "bench"}),
            ("other", {}, set()),
            ("index", {"heavy": {"go": "./index", "env": {"GOFLAGS": "-tags=heavy"}}}, {"bench"}),
        ],
    )
    def test_unbuilt_benchmarks_of_changed_code_are_named(self, repo, changed, entries, named):
        files = {f"{name}/a.go": f"package {name}\n" for name in ("deep", "other")}
        files["index/a.go"] = 'package index\nimport _ "example.invalid/m/deep"\n'
        files |= tagged("index") | tagged("bench", 'import _ "example.invalid/m/index"')
        settings = config(select="changed", benchmarks={"go": {"go": "./..."}, **entries})
        repo.commit(MODULE | settings | suite(A="spin(b.N)") | files)
        repo.write({f"{changed}/b.go": f"package {changed}\n"})
        outcome = repo.check("HEAD")
        said = " ".join(outcome.text.split())
        assert outcome.status == 0, said
        assert {name for name in ("index", "bench") if f"{name}/heavy_test.go" in said} == named
        assert ("were not built" in said) == bool(named)
        assert ("-tags=heavy" in said) == bool(named)

    @pytest.mark.parametrize("cores", ["runtime.GOMAXPROCS(0)", "runtime.NumCPU()"])
    def test_a_benchmark_may_be_named_after_the_number_of_cores(self, repo, cores):
        def bodies(count):
            work = f"{LOOP} {{ for j := 0; j < {count}; j++ {{ sink = make([]byte, 64) }} }}"
            return suite(A=f"b.Run(parts(), func(b *testing.B) {{ {work} }})")

        parts = 'package m\nimport ("fmt"; "runtime")\nfunc parts() string { return %s }\n'
        repo.commit(MODULE | config() | bodies(1) | {"m.go": parts % f'fmt.Sprint("n-", {cores})'})
        repo.write(bodies(4))
        outcome = repo.check("HEAD")
        assert outcome.status == 1, outcome.text
        assert [*by_name(outcome, "allocs/op").values()] == ["regressed"]

    @pytest.mark.parametrize(
        ("before", "after", "regressed"),
        [((2, 10000), (1, 10000), False), ((1, 10000), (2, 16000), True)],
    )
    def test_the_cores_that_a_setup_uses_do_not_count(self, repo, before, after, regressed):
        def bodies(workers, steps):
            share = f"x := 0; for i := 0; i < 100000000/{workers}; i++ {{ x = x*3 + i }}; done <- x"
            return suite(
                A=f"done := make(chan int)\n"
                f"for w := 0; w < {workers}; w++ {{ go func() {{ {share} }}() }}\n"
                f"for w := 0; w < {workers}; w++ {{ <-done }}\n"
                f"b.ResetTimer(); {LOOP} {{ spin({steps}) }}"
            )

        repo.commit(MODULE | config(threshold="25%", alpha=0.05) | bodies(*before))
        repo.write(bodies(*after))
        assert (by_name(repo.check("HEAD"))["BenchmarkA"] == "regressed") == regressed

    def test_each_sub_benchmark_is_a_case_and_every_one_is_accounted_for(self, repo):
        def parts(count):
            return (
                'for name, n := range map[string]int{"a+b (x)/{seed}": %d, "a-2": 1} { n := n\n'
                f"b.Run(name, func(b *testing.B) {{ {LOOP} {{ spin(500)\n"
                "for j := 0; j < n; j++ { sink = make([]byte, 64) } } }) }"
            ) % count

        idle = f"{LOOP} {{ spin(9) }}"
        repo.commit(MODULE | config() | suite(Sum=parts(1), Old=idle, Off=idle))
        repo.write(suite(Sum=parts(2), Young=idle, Off='b.Skip("no")'))
        outcome = repo.check("HEAD", "--threshold", "90%")
        assert outcome.status == 1, outcome.text
        work = "BenchmarkSum/a+b_(x)/{seed}"
        assert by_name(outcome, "allocs/op") == {
            work: "regressed",
            "BenchmarkSum/a-2": "unchanged",
            "BenchmarkOld": "removed",
            "BenchmarkOff": "removed",
            "BenchmarkYoung": "new",
        }
        assert set(by_name(outcome, "B/op", "candidate")[work]) == {128}

    def test_only_what_the_timer_covers_is_measured_but_a_sleep_in_it_is(self, repo):
        def bodies(more, pause):
            return suite(
                Setup=f"spin(b.N * {more} * 1000); b.ResetTimer(); {LOOP} {{ spin(1000) }}",
                Sleep=f"{LOOP} {{ spin(100000); time.Sleep({pause} * time.Millisecond) }}",
                Many="b.RunParallel(func(pb *testing.PB) { for pb.Next() { time.Now() } })",
            )

        repo.commit(MODULE | config() | bodies(0, 0))
        repo.write(bodies(4, 2))
        outcome = repo.check("HEAD", "--threshold", "150%")
        verdicts = by_name(outcome)
        assert verdicts["BenchmarkSleep"] == "regressed"
        assert verdicts["BenchmarkSetup"] != "regressed"
        assert by_name(outcome, field="mode")["BenchmarkMany"] == "alternate"
        assert "RunParallel" in str(by_name(outcome, field="notes")["BenchmarkMany"])

    @pytest.mark.parametrize(
        ("crash", "when"),
        [('panic("boom")', "true"), ('b.Fatal("boom")', "b.N > 1"), ("os.Exit(0)", "b.N > 1")],
    )
    def test_a_crash_fails_its_benchmark_alone(self, repo, crash, when):
        def bodies(body):
            return suite(A=f'b.Run("x", func(b *testing.B) {{ {body}; spin(b.N) }})', B="spin(b.N)")

        repo.commit(MODULE | config() | bodies(""))
        repo.write(bodies(f"if {when} {{ {crash} }}"))
        outcome = repo.check("HEAD")
        assert outcome.status == 2
        assert by_name(outcome, "B/op") == {"BenchmarkA/x": "failed", "BenchmarkB": "unchanged"}

    @pytest.mark.parametrize(
        ("change", "cleared"),
        [
            ({"m.go": "package m // Another comment.\nconst N = 1\n"}, True),
            ({"other/o.go": "package other\nfunc F() {}\n", "README.md": "new"}, True),
            ({"m.go": "package m\nconst N = 2\n"}, False),
            ({"testdata/late.go": "new"}, False),
            ({"words.txt": "new"}, False),
            ({"read.md": "new"}, False),
        ],
    )
    def test_the_same_bytes_and_data_clear_a_case_without_timing(self, repo, change, cleared):
        body = 'if _, e := os.ReadFile("read.md"); e != nil { b.Fatal(e) }; spin(b.N * N)'
        files = {"m.go": "package m\nconst N = 1\n", "read.md": "old"}
        repo.commit(MODULE | config(select="changed", budget="100ms") | suite(A=body) | files)
        repo.write(change)
        assert (
            by_name(repo.check("HEAD"), field="method") == {"BenchmarkA": "same-code"}
        ) == cleared

    def test_patterns_and_shards_choose_among_the_benchmarks_of_an_inner_module(self, repo):
        parts = 'for _, n := range []string{"x", "y", "z"} { b.Run(n, func(b *testing.B) {}) }'
        files = MODULE | suite(A=parts, B='panic("never run")')
        repo.commit({f"api/{name}": text for name, text in files.items()})
        repo.commit(config("./api/...", select="changed"))
        chosen = ["HEAD", "--only", f"{PREFIX}BenchmarkA", "--exclude", "*/y"]
        shards = [[*by_name(repo.check(*chosen, "--shard", part))] for part in ("1/2", "2/2")]
        assert sorted(shards) == [["BenchmarkA/x"], ["BenchmarkA/z"]]

    @pytest.mark.parametrize(
        ("files", "message"),
        [
            (config("./... ./typo"), "no Go benchmarks in ./typo"),
            (suite(A="undefined()"), "undefined: undefined"),
            (suite(A="b.Skip()"), "has only cases that are skipped"),
        ],
    )
    def test_measuring_nothing_is_no_pass(self, repo, files, message):
        repo.commit(MODULE | config() | suite(A="") | files)
        outcome = repo.check("HEAD")
        assert outcome.status == 2
        assert message in " ".join(outcome.text.split())
