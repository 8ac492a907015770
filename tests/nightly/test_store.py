"""The store under races, kills, full disks, damage and other releases."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

from perfwatch.checkout.repository import Repository
from perfwatch.history.records import FORMAT_VERSION, Anchor, Causes
from perfwatch.history.store import FolderStore
from perfwatch.workflows.history.place import HistoryPlace
from tests.support.nights import case, commit, config, night
from tests.support.repos import Repo, perfwatch

ROOT = Path(__file__).parents[2]
SIZE = {"perfwatch.yml": config("size"), "size": "1000"}
APPEND = """
import sys
from pathlib import Path
from perfwatch.errors import PerfwatchError
from perfwatch.workflows.history.place import HistoryPlace
from tests.support.nights import case, night
store = HistoryPlace(folder=Path(sys.argv[1]) if sys.argv[1:] else None).open()
{prelude}
try:
    store.append(night(1, {{0: case(0, baseline=[1 / n for n in range(1, 3000)])}}))
except PerfwatchError as error:
    sys.exit(str(error))
"""


def stored(store):
    commits = [record.commit for _, record in store.load(store.entries())]
    assert store.notices == []
    return commits


def append_in_a_process(repo, *folder, prelude="", env=(), **options):
    return subprocess.run(
        [sys.executable, "-c", APPEND.format(prelude=prelude), *folder],
        cwd=repo.root,
        env=os.environ | {"PYTHONPATH": str(ROOT)} | dict(env),
        capture_output=True,
        text=True,
        **options,
    )


@pytest.fixture
def remote(repo, tmp_path):
    repo.commit(SIZE)
    repo.git("clone", "--quiet", "--bare", ".", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    return Repo(tmp_path / "remote", create=False)


def clone(remote, name):
    remote.git("clone", "--quiet", "--depth=1", remote.root.as_uri(), remote.root.parent / name)
    return Repo(remote.root.parent / name, create=False)


def test_jobs_that_push_at_the_same_moment_lose_nothing(repo, remote):
    # Two of them share a clone, and so race for the local branch too.
    roots = [repo.root, repo.root, clone(remote, "b").root, clone(remote, "c").root]
    place, together = HistoryPlace(push=True), Barrier(len(roots), timeout=60)

    def job(number):
        store = place.open(Repository(roots[number]))
        together.wait()
        store.append(night(number, {}))
        together.wait()
        place.publish(store)

    with ThreadPoolExecutor(len(roots)) as pool:
        list(pool.map(job, range(len(roots))))

    fresh = HistoryPlace().open(Repository(clone(remote, "fresh").root))
    assert sorted(stored(fresh)) == [commit(number) for number in range(len(roots))]


def test_nothing_is_pushed_unasked_and_a_refused_push_is_made_up_for(repo, remote):
    assert repo.run("nightly").status == 0
    assert remote.git("branch", "--list", "perfwatch-data") == ""
    remote.write({"hooks/pre-receive": "#!/bin/sh\nexit 1"})
    remote.git("config", "core.hooksPath", remote.root / "hooks")
    repo.commit({"size": "1200"})

    refused = repo.run("nightly", "--push")

    assert (refused.status, refused.verdicts) == (2, {"size": "regressed"})
    assert "the next --push sends them" in refused.stdout
    remote.write({"hooks/pre-receive": None})
    assert repo.run("history", "--push").status == 0
    assert clone(remote, "fresh").run("history").result["nights"] == 2


def test_a_history_that_cannot_be_reached_is_not_taken_for_a_first_night(repo, remote):
    shutil.rmtree(remote.root)

    assert "Cannot fetch" in repo.run("nightly", "--push").stderr
    assert repo.git("branch", "--list", "perfwatch-data") == ""
    assert "Only the records in this clone" in repo.run("nightly").stdout


@pytest.mark.parametrize("step", ["hash-object", "commit-tree", "update-ref"])
@pytest.mark.slow
def test_a_kill_at_any_step_leaves_the_branch_readable_and_writable(repo, tmp_path, step):
    repo.commit(SIZE)
    store = HistoryPlace().open(Repository(repo.root))
    store.append(night(0, {}))
    (git := tmp_path / "git").write_text(
        f'#!/bin/sh\n{shutil.which("git")} "$@"; status=$?\n'
        f'case "$*" in *{step}*) kill -KILL "$VICTIM";; esac; exit $status\n'
    )
    git.chmod(0o755)

    killed = append_in_a_process(
        repo,
        prelude="import os; os.environ['VICTIM'] = str(os.getpid())",
        env={"PATH": f"{tmp_path}:{os.environ['PATH']}", "TMPDIR": str(tmp_path)},
    )

    assert killed.returncode == -signal.SIGKILL, killed.stderr
    store.append(night(2, {}))
    assert stored(store) == [commit(n) for n in ((0, 1, 2) if step == "update-ref" else (0, 2))]
    repo.git("fsck", "--strict")


@pytest.mark.parametrize("fault", ["killed", "refused"])
@pytest.mark.parametrize("in_folder", [True, False], ids=["folder", "branch"])
@pytest.mark.slow
def test_a_write_that_stops_half_way_loses_nothing(repo, tmp_path, in_folder, fault):
    """A limit on file size acts as a full disk does, or with its signal, as a kill."""
    repo.commit(SIZE)
    folder = [tmp_path / "history"] if in_folder else []
    store = HistoryPlace(None, *folder).open(Repository(repo.root))
    store.append(night(0, {}))
    fatal = "import signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL)"

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    done = append_in_a_process(
        repo,
        *folder,
        prelude=fatal * (fault == "killed"),
        env={"TMPDIR": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=limit,
    )

    assert done.returncode == (-signal.SIGXFSZ if fault == "killed" else 1)
    assert ("Cannot write" in done.stderr) == (fault == "refused")
    store.append(night(2, {}))
    assert stored(store) == [commit(0), commit(2)]


@pytest.mark.parametrize("damage", [b"", b"\xff\x00", b'{"kind": "night"}', b"[" * 100_000])
def test_a_damaged_record_is_named_and_the_others_load(tmp_path, damage):
    store = FolderStore(tmp_path)
    store.append(*(night(number, {0: case(0)}) for number in range(3)))
    path = store.entries()[1].path
    (tmp_path / path).write_bytes(damage)

    listed = perfwatch("history", "--folder", tmp_path, cwd=tmp_path)

    assert (listed.status, "over 2 nights" in listed.stdout) == (0, True)
    assert f"{path} in {tmp_path} is damaged" in listed.stdout


def test_a_broken_git_object_takes_no_other_record_with_it(repo):
    repo.commit(SIZE)
    store = HistoryPlace().open(Repository(repo.root))
    store.append(*(night(number, {0: case(0)}) for number in range(3)))
    path = store.entries()[1].path
    name = repo.git("rev-parse", f"perfwatch-data:{path}")
    (repo.root / ".git/objects" / name[:2] / name[2:]).unlink()

    listed = repo.run("history")

    assert listed.result["nights"] == 2
    assert path in listed.stdout


def test_a_damaged_anchor_does_not_forgive_a_regression(repo, tmp_path):
    repo.commit(SIZE)
    repo.run("nightly", "--folder", tmp_path / "history")
    (anchor,) = (tmp_path / "history").rglob("*-anchor-*")
    anchor.write_text("{")
    repo.commit({"size": "1200"})

    second = repo.run("nightly", "--folder", tmp_path / "history")

    assert (second.status, anchor.name in second.stdout) == (1, True)
    assert repo.git("branch", "--list", "perfwatch-data") == ""
    for record in (tmp_path / "history").rglob("*.json"):
        record.write_text("{")
    blind = repo.run("nightly", "--folder", tmp_path / "history")
    assert (blind.status, "may be in a damaged record" in blind.stderr) == (2, True)


def test_two_configs_do_not_share_an_anchor_but_one_may_move(repo, tmp_path):
    repo.commit(SIZE | {"other.yml": config("size")})
    store = FolderStore(tmp_path / "history")
    store.append(
        Anchor(date=night(0, {}).date, commit=commit(0), benchmarks=["size"]),
        night(0, {0: case(0)}, name="size").model_copy(update={"config": "other.yml"}),
    )
    words = ["nightly", "--folder", tmp_path / "history"]

    for flags in ([], ["--accept", "Why"]):
        refused = perfwatch(*words, *flags, cwd=repo.root)
        assert (refused.status, "belongs to other.yml" in refused.stderr) == (2, True)
    repo.write({"other.yml": None})
    assert perfwatch(*words, "--accept", "Why", cwd=repo.root).status == 0


@pytest.mark.parametrize("words", [["nightly"], ["nightly", "--accept", "Why"], ["history"]])
def test_a_newer_format_is_refused_with_advice(repo, tmp_path, words):
    repo.commit(SIZE)
    store = FolderStore(tmp_path / "history")
    store.append(night(0, {}))
    path = tmp_path / "history" / store.entries()[0].path
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"format_version": FORMAT_VERSION + 1})
    )

    refused = perfwatch(*words, "--folder", tmp_path / "history", cwd=repo.root)

    assert (refused.status, "Upgrade perfwatch" in refused.stderr) == (2, True)
    assert len(store.entries()) == 1


@pytest.mark.parametrize(
    ("sample", "guilty"),
    [("history-format-1-causes", "afbbcee64a"), ("history-format-2", "979ef7e211")],
)
def test_the_frozen_samples_of_causes_still_read(tmp_path, sample, guilty):
    """In format 1 they were kept in an import."""
    folder = ROOT / "tests/data" / sample

    perfwatch("history", "--folder", folder, "--json", "out.json", cwd=tmp_path)

    history = json.loads((tmp_path / "out.json").read_text())
    ((step,),) = (trend["change_points"] for trend in history["trends"])
    assert (step["cause"][:10], history["nights"], history["notices"]) == (guilty, 4, [])
    store = FolderStore(folder)
    (record,) = (each for _, each in store.load(store.entries()) if isinstance(each, Causes))
    assert [(each.benchmark, each.commit) for each in record.causes] == [("size", step["cause"])]


def test_the_frozen_sample_of_format_1_still_reads(tmp_path):
    """Never write the sample again: users' branches hold records like these."""
    sample = ROOT / "tests/data/history-format-1"

    listed = perfwatch("history", "--folder", sample, "--json", "out.json", cwd=tmp_path)

    history = json.loads((tmp_path / "out.json").read_text())
    assert (listed.status, history["nights"], history["notices"]) == (0, 3, [])
    levels = {each["name"]: [p["level"] for p in each["points"]] for each in history["trends"]}
    assert levels == {
        "bytes": pytest.approx([1000, 1200, 1212]),
        "Shop/checkout": pytest.approx([0.01, 0.02]),
    }
    assert [each["reason"] for each in history["acceptances"]] == ["The index is worth its size"]
    store = FolderStore(sample)
    _, last = list(store.load([each for each in store.entries() if each.kind == "night"]))[-1]
    (comparison,) = last.benchmarks[0].comparisons
    assert (comparison.cases[0].baseline, last.machine.cores) == ((1200, 1200), 2)
