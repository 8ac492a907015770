"""Which two trees get measured, and that the user's repository stays as it was."""

import os
import shutil

import pytest

import perfwatch
from tests.support.repos import Repo
from tests.support.repos import perfwatch as command_line


def sized(command="cat size", top=""):
    entry = f"{{command: '{command}', format: number, deterministic: true}}"
    return f"{top}\nbenchmarks:\n  size: {entry}\n"


def values(outcome):
    assert outcome.result, outcome.text
    return outcome.case["baseline"][0], outcome.case["candidate"][0]


@pytest.fixture
def two(repo):
    repo.first = repo.commit({"perfwatch.yml": sized(), "size": "100", "sub/file": ""})
    repo.second = repo.commit({"size": "200"})
    return repo


def test_two_refs(two):
    two.git("tag", "-a", "-m", "v1", "v1", "HEAD~1")
    two.write({"size": "999"})
    outcome = two.check("v1", "HEAD")
    assert (outcome.status, values(outcome)) == (1, (100, 200))
    assert outcome.result["baseline"]["commit"] == two.first
    assert outcome.result["candidate"]["commit"] == two.second


def test_the_default_is_the_merge_base_against_the_working_tree(two):
    two.commit({"size": "300"})
    two.git("switch", "--quiet", "--create", "feature", two.second)
    two.commit({"perfwatch.yml": sized("cat size extra 2>/dev/null || true"), ".gitignore": "no"})
    two.write({"size": "15", "staged": "", "extra": "0", "no": ""})
    two.git("add", "staged")
    before = two.state()
    outcome = two.check()
    assert (outcome.status, values(outcome)) == (0, (200, 150))
    assert outcome.result["candidate"]["dirty"]
    assert two.state() == before


def test_identical_trees_are_nothing_to_compare(two):
    outcome = two.check()
    assert (outcome.status, outcome.result) == (2, None)
    assert "nothing to compare" in outcome.stderr
    assert values(two.check("HEAD")) == (200, 200)


def test_a_start_from_a_subfolder_finds_the_config_above(two):
    assert values(two.check("HEAD~1", cwd="sub")) == (100, 200)


def test_a_config_in_a_subfolder_runs_there(two):
    two.commit({"sub/perfwatch.yml": sized(), "sub/size": "1"})
    two.write({"sub/size": "2"})
    assert values(two.check(cwd="sub")) == (1, 2)
    assert values(two.check("--config", "sub/perfwatch.yml")) == (200, 200)


def test_the_variables_of_a_git_hook_lead_nowhere(two, monkeypatch):
    two.commit({"perfwatch.yml": sized("git rev-list --count HEAD")})
    before = two.state()
    with monkeypatch.context() as hook:
        hook.setenv("GIT_DIR", str(two.root / ".git"))
        hook.setenv("GIT_INDEX_FILE", ".git/index")
        assert values(two.check("HEAD~2", "HEAD")) == (1, 3)
    assert two.state() == before


def test_a_linked_worktree_and_a_sparse_checkout(two, tmp_path):
    two.commit({"perfwatch.yml": sized("cat size sub/file")})
    two.git("worktree", "add", "--quiet", "--detach", tmp_path / "linked: one")
    linked = Repo(tmp_path / "linked: one", create=False)
    linked.git("sparse-checkout", "set", "elsewhere")
    linked.write({"size": "201"})
    assert values(linked.check()) == (200, 201)


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_counts(two, flag):
    two.git("update-index", flag, "size")
    two.write({"size": "300"})
    before = two.state()
    assert values(two.check()) == (200, 300)
    assert two.state() == before


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_files_outside_a_sparse_checkout(two, index):
    two.commit({"perfwatch.yml": sized("cat size sub/* kept/*"), "kept/zero": "0", "sub/one": "1"})
    two.git("sparse-checkout", "set", "--cone", index, "elsewhere")
    two.write({"sub/one": "2", "sub/two": "3"})
    assert values(two.check()) == (20010, 200230)


def test_an_untracked_repository_without_a_commit(two):
    Repo(two.root / "sub" / "new").write({"digit": "5"})
    Repo(two.root / "empty")
    two.write({"perfwatch.yml": sized("cat size sub/new/digit || true")})
    assert values(two.check()) == (200, 2005)


def test_the_outputs_of_a_check_are_no_change(two, tmp_path):
    flags = ("--json", "a.json", "--markdown", "a.md", "--html", "a.html")
    two.write({"a.log": command_line("check", "HEAD~1", *flags, cwd=two.root).stdout})
    two.write({"own.md": "from a template"})
    assert "nothing to compare" in two.check("--markdown", "own.md").stderr


def test_the_build_runs_once_a_side_and_sees_tags(two, tmp_path):
    log = tmp_path / "builds"
    two.git("tag", "v1", two.first)
    build = f"build: git describe --tags >> {log} && cp size built"
    two.commit({"perfwatch.yml": sized("cat built", build)})
    assert values(two.check(two.first, "HEAD")) == (100, 200)
    assert [line[:4] for line in log.read_text().split()] == ["v1", "v1-2"]


def test_a_failed_build_shows_the_end_of_its_output(two):
    two.write({"perfwatch.yml": sized(top="build: seq 1000; echo no compiler >&2; exit 3")})
    before = two.state()
    outcome = two.check("HEAD~1")
    assert outcome.status == 2
    assert f"build of HEAD~1 ({two.first[:10]}) exited with status 3" in outcome.stderr
    assert "1000\nno compiler" in outcome.stderr
    assert "\n900\n" not in outcome.stderr
    assert two.state() == before


def test_from_candidate_gives_both_sides_the_same_benchmark(two):
    config = sized("sh bench/run", "from_candidate: [bench/]")
    two.write({"perfwatch.yml": config, "bench/run": "echo $(($(cat size) + 1))"})
    assert values(two.check("HEAD~1")) == (101, 201)


@pytest.mark.parametrize("ref", ["nope", "HEAD~9", "--output=x", "HEAD:size", "f" * 40, ""])
def test_a_bad_ref_is_named(two, ref):
    with pytest.raises(perfwatch.PerfwatchError, match="is not a commit"):
        perfwatch.check(ref, repo=two.root)


def test_outside_a_repository(tmp_path):
    outcome = command_line("check", cwd=tmp_path)
    assert (outcome.status, "not in a git checkout" in outcome.stderr) == (2, True)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
@pytest.mark.parametrize("variable", ["GITHUB_WORKSPACE", "CI_PROJECT_DIR"])
def test_another_users_checkout_is_trusted_only_as_the_ci_jobs_own(two, monkeypatch, variable):
    Repo(two.root / "inner").commit({"digit": "5"})
    two.commit({"perfwatch.yml": sized("cat size inner/digit || true")})
    for path in (two.root, *two.root.rglob("*")):
        os.chown(path, 1001, 1001)
    monkeypatch.setenv(variable, str(two.root.parent / "elsewhere"))
    refused = two.check(two.first)
    assert (refused.status, "git will not open the checkout" in refused.stderr) == (2, True)
    assert "safe.directory" in refused.stderr
    monkeypatch.setenv(variable, str(two.root))
    assert values(two.check(two.first, cwd="sub")) == (100, 2005)


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="not installed: git-lfs")
# Git LFS adds to its own cache whatever passes its filters.
@pytest.mark.writes(".git/lfs/*")
class TestLargeFiles:
    @pytest.fixture
    def clone(self, repo, tmp_path):
        """As actions/checkout leaves it under `lfs: false`."""
        repo.git("lfs", "install", "--local", "--skip-repo")
        repo.git("lfs", "track", "*.bin")
        repo.commit({"size": "100", "a b.bin": "1", "film.bin": "old", "gone.bin": "old"})
        repo.commit({"size": "200", "a b.bin": "2", "film.bin": "new", "gone.bin": None})
        repo.git("clone", "--quiet", repo.root.as_uri(), tmp_path / "clone")
        clone = Repo(tmp_path / "clone", create=False)
        clone.git("lfs", "install", "--local", "--skip-repo")
        return clone

    def downloads(self, clone):
        return sum(path.is_file() for path in (clone.root / ".git/lfs/objects").rglob("*"))

    def test_none_is_downloaded_if_the_checkout_has_none(self, clone):
        clone.write({"perfwatch.yml": sized()})
        before = clone.state()
        outcome = clone.check("HEAD~1")
        assert (values(outcome), self.downloads(clone)) == ((100, 200), 0)
        assert "lacks the Git LFS content of a b.bin" in outcome.stdout
        assert clone.state() == before

    def test_each_side_gets_its_own_content_of_those_that_the_checkout_has(self, clone):
        clone.git("lfs", "pull", "--include", "a*")
        clone.write({"perfwatch.yml": sized("cat a*.bin")})
        assert (values(clone.check("HEAD~1")), self.downloads(clone)) == ((1, 2), 2)

    def test_a_checkout_with_all_of_them_gives_the_baseline_all_of_its_own(self, repo, clone):
        repo.write({"perfwatch.yml": sized("cat *.bin | wc -c"), "film.bin": "edited"})
        assert values(repo.check("HEAD~1")) == (7, 7)


class TestShallowClone:
    @pytest.fixture
    def shallow(self, two, tmp_path):
        two.git("clone", "--quiet", "--depth=1", two.root.as_uri(), tmp_path / "shallow")
        return Repo(tmp_path / "shallow", create=False)

    @pytest.mark.writes(".git/objects/*", ".git/shallow")
    def test_a_missing_commit_is_fetched(self, two, shallow):
        before = shallow.state()
        assert values(shallow.check(two.first)) == (100, 200)
        assert shallow.state() == before

    def test_a_missing_parent_comes_with_the_remedy(self, shallow):
        outcome = shallow.check("HEAD~1")
        assert (outcome.status, "git fetch --unshallow" in outcome.stderr) == (2, True)


class TestSubmodules:
    @pytest.fixture
    def library(self, repo, tmp_path):
        upstream = Repo(tmp_path / "library")
        upstream.commit({"size": "100"})
        repo.git("submodule", "add", "--quiet", upstream.root.as_uri(), "lib")
        repo.commit({"perfwatch.yml": sized("cat lib/size")})
        return Repo(repo.root / "lib", create=False)

    def test_each_side_gets_its_own_pin(self, repo, library):
        library.commit({"size": "200"})
        repo.commit({})
        assert values(repo.check("HEAD~1", "HEAD")) == (100, 200)
        repo.git("submodule", "deinit", "--quiet", "lib")
        assert values(repo.check("HEAD~1", "HEAD")) == (100, 200)

    @pytest.mark.parametrize("moved", [False, True], ids=["in place", "named otherwise"])
    @pytest.mark.slow
    def test_a_build_finds_it_initialised(self, repo, library, tmp_path, moved):
        inner = Repo(tmp_path / "inner")
        inner.commit({"digit": "5"})
        library.git("submodule", "add", "--quiet", "--name", "a.b c", inner.root.as_uri(), "inner")
        library.commit({})
        folder = "vendor" if moved else "lib"
        if moved:
            repo.git("mv", "lib", folder)
        build = """
            set -e
            test "$(git submodule status --recursive | grep -c '^ ')" = 2
            git submodule --quiet foreach --recursive 'echo $name' | grep 'a.b c'
            git submodule update --init --recursive
            test -z "$(git status --porcelain)"
        """
        config = sized(f"cat {folder}/size {folder}/inner/digit", "build: sh configure")
        repo.commit({"configure": build, "perfwatch.yml": config})
        repo.write({f"{folder}/size": "300"})
        assert values(repo.check()) == (1005, 3005)

    def test_uncommitted_changes_inside_one_count(self, repo, library):
        library.write({"size": "300"})
        before = repo.state(), library.state()
        assert values(repo.check()) == (100, 300)
        assert (repo.state(), library.state()) == before

    def test_one_that_differs_but_was_never_fetched_is_an_error(self, repo, library, tmp_path):
        library.commit({"size": "200"})
        repo.commit({})
        repo.git("clone", "--quiet", ".", tmp_path / "clone")
        outcome = Repo(tmp_path / "clone", create=False).check("HEAD~1")
        assert (outcome.status, "git submodule update" in outcome.stderr) == (2, True)
