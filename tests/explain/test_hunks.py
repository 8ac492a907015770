"""Any hunks of a real diff can be undone, and undoing all gives the baseline, byte for byte."""

import os

import pytest

from perfwatch.checkout.repository import Repository
from perfwatch.checkout.workspace import open_workspace

LONG = "".join(f"line {at}\n" for at in range(30))


@pytest.fixture
def workspace(repo):
    with open_workspace(Repository(repo.root)) as opened:
        yield opened


def commit_bytes(repo, workspace, files):
    for name, content in files.items():
        (repo.root / name).write_bytes(content)
    return workspace.commit(repo.commit({}))


def test_hunks_have_the_candidates_line_numbers(repo, workspace):
    old = commit_bytes(repo, workspace, {"a": b"gone\na\nb\nc\nd\ne\n}\n\nf\ng\nh\n"})
    new = commit_bytes(repo, workspace, {"a": b"a\nnew\nnewer\nb\nd\nE\n}\n\nF\ng\nh\n"})
    spans = [(hunk.start, hunk.end) for hunk in workspace.hunks(old, new)]
    assert spans == [(1, 1), (2, 3), (4, 4), (6, 9)]


@pytest.mark.parametrize(
    ("before", "after", "first_undone"),
    [
        (b"a\r\nb\r\nc\r\n", b"A\r\nb\r\nC\r\n", b"a\r\nb\r\nC\r\n"),
        (b"a\nb\nc", b"A\nb\nC\n", b"a\nb\nC\n"),
        (b"a\nb\nc\nd", b"A\nb\nC\nd", b"a\nb\nC\nd"),
        (b"\xe9\rx\x0c\nb\n\n-- c\n", b"A\nb\n\n++ c\n", b"\xe9\rx\x0c\nb\n\n++ c\n"),
        (b"@@ x\ndiff --git a\n\\ c\n", b"@@ y\ndiff --git a\n", b"@@ x\ndiff --git a\n"),
    ],
)
def test_one_hunk_is_undone_and_no_byte_else(repo, workspace, before, after, first_undone):
    repo.git("config", "diff.suppressBlankEmpty", "true")
    old, new = (commit_bytes(repo, workspace, {"a b,é": each}) for each in (before, after))
    hunks = workspace.hunks(old, new)
    assert len(hunks) == 2
    assert workspace.read(workspace.without(new, hunks, [0]).content, "a b,é") == first_undone


def test_every_kind_of_change_is_undone_alone_and_together(repo, workspace):
    repo.write({"deleted": "x\n", "moved": LONG, "mode": "m\n", "folder": "f\n", "link": "l\n"})
    old = commit_bytes(repo, workspace, {"binary": b"\0a", "emptied": b"e\n"})
    repo.write({"deleted": None, "moved": None, "folder": None, "link": None})
    repo.write({"added": "y\n", "there/moved": LONG + "more\n", "folder/inside": "i\n"})
    (repo.root / "mode").chmod(0o755)
    os.symlink("added", repo.root / "link")
    new = commit_bytes(repo, workspace, {"binary": b"\0b", "emptied": b"", "empty": b""})
    before, hunks = repo.state(), workspace.hunks(old, new)
    assert len(hunks) == 11
    for at, hunk in enumerate(hunks):
        assert hunk.file.path in workspace.changed_paths(new, workspace.without(new, hunks, [at]))
    assert not workspace.changed_paths(old, workspace.without(new, hunks, range(len(hunks))))
    rename, edit = (at for at, hunk in enumerate(hunks) if hunk.file.path == "there/moved")
    assert workspace.read(workspace.without(new, hunks, [edit]).content, "there/moved") == (
        LONG.encode()
    )
    assert workspace.read(workspace.without(new, hunks, [rename]).content, "moved").endswith(
        b"more\n"
    )
    assert repo.state() == before
