"""The one watcher of opened files."""

import sys

import pytest

from perfwatch.measure.reach.opens import noticing_opens, watching_files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")


def test_each_open_is_told_once_and_no_watcher_misleads_another(tmp_path):
    (file := tmp_path / "a").touch()
    with watching_files([file]) as outer, noticing_opens(tmp_path, ["a"]) as opened:
        assert (opened(), outer.drain()) == (None, set())
        for _ in range(2):
            file.read_bytes()
            assert (opened(), opened(), outer.drain()) == ("a", None, {file})


def test_silence_proves_nothing_where_the_file_system_never_reports(tmp_path, monkeypatch):
    monkeypatch.setattr("inotify_simple.INotify.read", lambda *_, **__: [])
    (file := tmp_path / "a").touch()
    with watching_files([file]) as watch, noticing_opens(tmp_path, ["a"]) as opened:
        assert (watch.unknown, opened()) == ({file}, "a")
