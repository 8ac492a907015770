"""Where /proc is not Linux's own, as in gVisor."""

import os
import socket
import subprocess
import sys

import pytest

from perfwatch.errors import MeasureError
from perfwatch.measure.process import observer, tree

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


@pytest.fixture
def held():
    """A listening socket, and a tree in which a grandchild holds it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = ["sh", "-c", "sh -c 'echo $$; read _'; :"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, pass_fds=[listener.fileno()], **pipes) as shell:
            grandchild = int(shell.stdout.readline())
            yield listener, tree.Tree(shell.pid), grandchild


@pytest.mark.parametrize("lists_children", [True, False])
def test_descendants_are_found_with_or_without_lists_of_children(held, monkeypatch, lists_children):
    listener, processes, grandchild = held
    if not lists_children:
        monkeypatch.setattr(observer, "_lists_children", lambda: False)
        monkeypatch.delattr(observer, "_listed_children")
    assert processes.processes() == [grandchild]
    assert processes.listens_on(listener.getsockname()[1])


@pytest.mark.parametrize(("state", "listens"), [("0A", True), ("01", False)])
def test_a_listener_is_found_after_other_sockets(held, monkeypatch, tmp_path, state, listens):
    listener, processes, _ = held
    row = "0: 0100007F:0050 00000000:0000 {} 0:0 0:0 0 0 0 {} 1\n".format
    header = "sl local_address rem_address st tx_queue rx_queue tr tm->when retrnsmt uid\n"
    (tmp_path / "tcp").write_text(
        header + row("06", 0) + row(state, os.fstat(listener.fileno()).st_ino)
    )
    monkeypatch.setattr(tree, "_SOCKET_TABLES", (tmp_path / "tcp", tmp_path / "missing"))
    assert (processes.listens_on(80), processes.listens_on(81)) == (listens, False)


def test_a_peak_that_the_system_does_not_tell_is_not_taken_for_zero(held, monkeypatch):
    monkeypatch.setattr(tree, "read_proc", lambda path: b"VmRSS:\t22644 kB\n")
    with pytest.raises(MeasureError, match="Take `memory` out of `metrics`"):
        held[1].peak_memory()
