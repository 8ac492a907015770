"""Trailers, thresholds for patterns and --require-gain, from real commits to the exit status."""

import pytest

import perfwatch as library
from perfwatch.report.headline import headline
from tests.support.nights import config
from tests.support.repos import Repo, perfwatch

START = {"perfwatch.yml": config("parse", "dump"), "parse": "100", "dump": "100"}
slow = pytest.mark.slow


def accept(text):
    return f"Change\n\nPerfwatch-Accept: {text}"


@pytest.fixture
def topic(repo):
    repo.commit(START, accept("*"))
    repo.git("switch", "--quiet", "--create", "topic")
    return repo


@slow
@pytest.mark.parametrize(
    ("text", "value", "status", "said"),
    [
        ("parse +30%", "130", 0, "Accepted by"),
        ("parse +30%", "131", 1, "more than `Perfwatch-Accept: parse +30%`"),
        ("dump", "130", 1, "\nPerfwatch-Accept: parse +35%\n"),
        ("parse +30", "130", 1, "No case matches `Perfwatch-Accept: parse +30`"),
        ("*", None, 2, "could not check"),
    ],
)
def test_it_holds_up_to_its_size_and_never_for_a_crash(topic, text, value, status, said):
    topic.commit({"parse": value}, accept(text))
    outcome = topic.check()
    assert outcome.status == status
    assert said in outcome.stdout


@slow
def test_merged_shards_agree_and_one_gain_serves_all(topic, tmp_path):
    def merged(*flags):
        paths = [tmp_path / f"{index}.json" for index in (1, 2)]
        for index, path in enumerate(paths, 1):
            perfwatch("check", "--shard", f"{index}/2", "--json", path, *flags, cwd=topic.root)
        return perfwatch("report", *paths).status

    topic.commit({"parse": "130", "dump": "50"}, accept("parse"))
    assert merged() == 0
    topic.write({"parse": "100"})
    assert merged("--require-gain") == 0


@slow
def test_a_shallow_clone_does_not_take_the_baselines_own_trailer_for_new(topic, tmp_path):
    topic.commit({"parse": "130"})
    topic.git("switch", "--quiet", "main")
    base = [topic.commit({}) for _ in range(2)][-1]
    topic.git("clone", "--quiet", "--depth=1", topic.root.as_uri(), tmp_path / "clone")
    clone = Repo(tmp_path / "clone", create=False)
    clone.git("fetch", "--quiet", "origin", "topic:topic")
    outcome = clone.check(base, "topic")
    assert outcome.status == 1
    assert "git fetch --unshallow" in outcome.stdout


@slow
def test_a_threshold_for_a_pattern_holds_and_reviewers_are_told(topic):
    loose = config("parse", "dump", top='threshold: {"par*": 50%, "dump[n=1]": 9%}')
    topic.commit({"perfwatch.yml": loose, "parse": "130", "dump": "130"})
    outcome = topic.check()
    assert outcome.verdicts == {"parse": "unchanged", "dump": "regressed"}
    assert "from 5% to 50% for par*" in outcome.stdout
    assert "The threshold for 'dump[n=1]' matches no case" in outcome.stdout


@slow
def test_a_gain_counts_under_the_floor_and_so_does_a_loss(repo):
    timed = config("parse", "dump").replace("number", "number, unit: us")
    repo.commit(START | {"perfwatch.yml": timed})
    repo.write({"parse": "70"})
    assert repo.check("--require-gain", "--floor", "1ms").result["gain"] == {
        "proven": ["parse"],
        "worse": [],
        "open": [],
    }
    repo.commit({"dump": "130"}, accept("dump"))
    result = library.check("HEAD~1", repo=repo.root, floor="1ms", require_gain=True)
    assert (result.exit_status, result.offends, result.gain.worse) == (1, False, ("dump",))
    assert "a gain was proven, but so was a loss" in headline(result)
    assert "--floor 1ms" in result.reproduce


def test_the_command_that_tests_a_fix_still_sees_the_required_gain(repo):
    repo.commit(START)
    repo.write({"parse": "70", "dump": "130"})
    advised = repo.check("HEAD", "--require-gain").stdout.partition("To test a fix: perfwatch")[2]
    repo.write({"dump": "100"})
    assert perfwatch(*advised.splitlines()[0].split(), cwd=repo.root).status == 0


def test_a_floor_needs_a_unit(topic):
    outcome = topic.check("--floor", "50")
    assert outcome.status == 2
    assert "--floor must be a time" in outcome.stderr


@slow
def test_nights_allow_an_accepted_step_for_good_and_still_see_creep_after_it(repo):
    def night(value, message="Change"):
        repo.commit({"parse": value}, message)
        return repo.run("nightly", "--folder", repo.root.parent / "history").status

    repo.commit({"perfwatch.yml": config("parse")})
    steps = [night("100"), night("130", accept("parse")), night("135"), night("140")]
    assert steps == [0, 0, 0, 1]
