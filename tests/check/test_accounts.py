"""Exit 0 accounts for every case, and for what the change did to the gate."""

import pytest

from perfwatch.workflows.shared import lab
from tests.support.repos import perfwatch

EXACT = "format: number, deterministic: true"


def config(top="", **commands):
    lines = (f"  {name}: {{command: {command}, {EXACT}}}" for name, command in commands.items())
    return "\n".join([top, "benchmarks:", *lines])


def first_line(outcome):
    return outcome.stdout.splitlines()[0]


class TestNothingCompared:
    def rename(self, repo, name="perfwatch.yml"):
        repo.commit({"perfwatch.yml": config(parse="cat old"), "old": "100"})
        repo.write({"perfwatch.yml": None, "old": None})
        repo.write({name: config(parser="cat new"), "new": "500"})

    @pytest.mark.parametrize("name", ["perfwatch.yml", "perfwatch.yaml"])
    def test_renaming_every_benchmark_is_no_pass(self, repo, name):
        self.rename(repo, name)
        outcome = repo.check()
        assert (outcome.status, outcome.result["tally"]["not_compared"]) == (2, 2)
        assert "1 removed, 1 new (2 cases); nothing was compared" in first_line(outcome)

    def test_nor_is_it_once_the_shards_are_merged(self, repo, tmp_path):
        self.rename(repo)
        files = [tmp_path / "1.json", tmp_path / "2.json"]
        for index, file in enumerate(files, 1):
            shard = perfwatch("check", "--shard", f"{index}/2", "--json", file, cwd=repo.root)
            assert (shard.status, "passed" in first_line(shard)) == (0, False)
        merged = perfwatch("report", *files)
        assert merged.status == 2
        assert first_line(merged).endswith(
            "nothing was compared; this change edits perfwatch's settings"
        )

    def test_selecting_only_what_is_new_is_no_pass(self, repo):
        repo.commit({"perfwatch.yml": config(a="cat old"), "old": "1"})
        repo.write({"perfwatch.yml": config(a="cat old", b="cat new"), "new": "1"})
        assert repo.check("--only", "b").status == 2
        assert first_line(repo.check()) == "perfwatch passed: 1 unchanged, 1 new (2 cases)"


class TestDroppedCases:
    def check(self, repo, before, after, *flags):
        def with_params(params):
            command = "echo 1" + "".join(f" >/dev/stdout #{{{key}}}" for key in params)
            return config("fail_on: removed", a=f"'{command}', params: {params}")

        repo.commit({"perfwatch.yml": with_params(before)})
        repo.write({"perfwatch.yml": with_params(after)})
        outcome = repo.check(*flags)
        return outcome.status, [e["name"] for e in outcome.cases if e["verdict"] == "removed"]

    @pytest.mark.parametrize(
        ("before", "after", "removed"),
        [
            ({"n": [1, 2]}, {"n": [1]}, ["a[n=2]"]),
            ({"n": [1, 2]}, {"n": [1, 3]}, ["a[n=2]"]),
            ({"n": [1, 2], "k": [7]}, {"k": [7], "n": [2, 1]}, []),
            ({"n": [1]}, {"n": [1], "k": [7]}, []),
        ],
    )
    @pytest.mark.slow
    def test_a_dropped_value_is_removed(self, repo, before, after, removed):
        assert self.check(repo, before, after) == (int(bool(removed)), removed)

    def test_unless_it_is_not_asked_for(self, repo):
        assert self.check(repo, {"n": [1, 2]}, {"n": [1]}, "--only", "a[n=1]") == (0, [])

    def test_a_dropped_metric_is_removed(self, repo):
        both = "benchmarks: {a: {command: 'true', threshold: 900%, metrics: [time, memory]}}"
        repo.commit({"perfwatch.yml": both})
        repo.write({"perfwatch.yml": both.replace("time, ", "")})
        outcome = repo.check()
        assert [e["metric"] for e in outcome.cases if e["verdict"] == "removed"] == ["time"]
        assert first_line(outcome).startswith("perfwatch: no regression found; 1 removed")


@pytest.mark.parametrize(
    ("change", "hidden"),
    [
        ({"pkg/cost": "500"}, True),
        ({"pkg/cost": "500", "README": "text"}, True),
        ({"pkg/unused": None, "README": "text"}, True),
        ({"pkg/added": "1"}, True),
        ({"pkg/added": "1", "README": "text"}, False),
    ],
)
@pytest.mark.slow
def test_a_change_that_both_sides_got_is_on_the_first_line(repo, change, hidden):
    settings = config("from_candidate: [pkg]", a="cat pkg/cost")
    repo.commit({"perfwatch.yml": settings, "pkg/cost": "100", "pkg/unused": "1"})
    repo.write(change)
    line = first_line(repo.check())
    assert ("both sides ran the same version" in line, "passed" in line) == (hidden, not hidden)


@pytest.mark.parametrize(
    ("name", "top", "said"),
    [
        ("perfwatch.yml", "threshold: 900%", "loosens the threshold from 5% to 900% for a"),
        ("perfwatch.yaml", "threshold: 900%", "loosens the threshold from 5% to 900% for a"),
        ("bench/perfwatch.yml", "threshold: 900%", "loosens the threshold from 5% to 900% for a"),
        ("perfwatch.yml", "select: changed", "it edits select"),
    ],
)
@pytest.mark.slow
def test_a_plain_check_tells_of_a_moved_gate(repo, name, top, said):
    repo.commit({"perfwatch.yml": config(a="echo 1")})
    repo.write({"perfwatch.yml": None})
    repo.write({name: config(top, a="echo 1")})
    outcome = repo.check("--config", name)
    assert first_line(outcome).endswith("this change edits perfwatch's settings")
    assert said in outcome.stdout


def test_a_slowdown_made_in_the_config_itself_is_not_called_a_pass(repo):
    repo.commit({"perfwatch.yml": config("build: echo 100 >cost", a="cat cost")})
    repo.write({"perfwatch.yml": config("build: echo 500 >cost", a="cat cost")})
    outcome = repo.check()
    assert first_line(outcome) == (
        "perfwatch: no regression found; 1 unchanged; this change edits perfwatch's settings"
    )


@pytest.mark.parametrize(("pattern", "missed"), [("s/b.trak_a", True), ("s/b.track_a", False)])
def test_a_mistyped_pattern_beside_a_good_one_is_not_a_pass(repo, pattern, missed):
    suite = "def track_a(n): return n\ntrack_a.params = [1]\ndef track_b(): return 1\n"
    top = "select: changed\nbenchmarks: {s: {python: bench}}"
    repo.commit({"perfwatch.yml": top, "bench/b.py": suite})
    line = first_line(repo.check("HEAD", "--only", "s/*track_b", "--only", pattern))
    assert ("selected nothing" in line, "passed" in line) == (missed, not missed)


def test_a_build_given_as_a_flag_is_no_change_to_the_gate(repo):
    repo.commit({"perfwatch.yml": config(a="echo 1")})
    assert first_line(repo.check("HEAD", "--build", "true")) == "perfwatch passed: 1 unchanged"


@pytest.mark.slow
def test_a_night_tells_once_of_a_moved_gate_and_a_dropped_case(repo):
    repo.commit({"perfwatch.yml": config(a="cat value", b="cat value"), "value": "1"})
    repo.run("nightly")
    repo.commit({"perfwatch.yml": config("threshold: 900%", a="cat value")})
    assert first_line(repo.run("nightly")) == (
        "perfwatch: no regression found; 1 removed, 1 unchanged (2 cases); "
        "this change edits perfwatch's settings"
    )
    assert first_line(repo.run("nightly")) == "perfwatch passed: 1 unchanged"


@pytest.mark.slow
def test_a_night_and_a_bisection_time_everything_whatever_select_says(repo, monkeypatch):
    selected, open_subjects = [], lab.open_subjects

    def spy(plans, *arguments):
        selected.extend(plan.select for plan in plans)
        return open_subjects(plans, *arguments)

    monkeypatch.setattr(lab, "open_subjects", spy)
    repo.commit({"perfwatch.yml": config("select: changed", a="echo 1")})
    repo.commit({"README.md": "text"})
    repo.check("HEAD~1")
    repo.run("nightly")
    repo.run("bisect", "HEAD~1", "HEAD")
    assert selected == ["changed", "all", "all"]
