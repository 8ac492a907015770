"""What the kernel refuses a grown call. The files, the server and the other process are ours."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from perfwatch.adapters.python import worker

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs seccomp")

REFUSED = [
    "open(kept, 'a').write('x')",
    "open(folder + '/new', 'x')",
    "os.open(kept, os.O_RDONLY | os.O_TRUNC)",
    "os.remove(kept)",
    "os.rename(kept, folder + '/new')",
    "os.mkdir(folder + '/new')",
    "os.symlink(kept, folder + '/new')",
    "os.chmod(kept, 0)",
    "os.utime(kept, (0, 0))",
    "os.write(held, b'x')",
    "os.pwrite(held, b'x', 0)",
    "os.ftruncate(held, 0)",
    "socket.create_connection(('127.0.0.1', port))",
    "connected.send(b'x')",
    "os.write(connected.fileno(), b'x')",
    "os.kill(parent, signal.SIGUSR1)",
    "os.fork()",
    "subprocess.run(['touch', folder + '/new'])",
    "os.execv('/bin/sh', ['sh', '-c', f'touch {folder}/new'])",
    "libc.unlink(kept.encode())",
    "libc.fopen(kept.encode(), b'w')",
    "libc.write(held, b'x', 1)",
    "libc.socket(2, 1, 0)",
    "libc.kill(parent, int(signal.SIGUSR1))",
    "libc.system(f'touch {folder}/new'.encode())",
    "resource.setrlimit(resource.RLIMIT_AS, (-1, -1))",
]
STORES = [
    "mapped.write(b'x')",
    "ctypes.memset(ctypes.addressof(ctypes.c_char.from_buffer(mapped)), 0, 1)",
]
ALLOWED = {
    "open(kept).read()": "kept",
    "os.read(held, 9).decode()": "kept",
    "print('hello', flush=True)": None,
    "__import__('colorsys').__name__": "colorsys",
    "len(bytes(10**8))": 10**8,
    "len(bytes(2 * 10**9))": "MemoryError",
    "libc.mmap(None, 1, mmap.PROT_WRITE, mmap.MAP_SHARED, held, None)": -1,
}
PROGRAM = """
import ctypes, json, mmap, os, resource, signal, socket, subprocess, sys, tempfile
package = sys.modules["growing"] = type(sys)("growing")
package.__path__ = [sys.argv[1]]
from growing.confinement import can_confine, run_confined
import colorsys, encodings.idna, shutil
libc, parent, port, signals = ctypes.CDLL(None), os.getpid(), int(sys.argv[2]), []
if sys.argv[3] == "unprivileged" and not os.getuid():
    os.setgid(65534), os.setuid(65534), libc.prctl(4, 1, 0, 0, 0)
elif sys.argv[3] == "as-it-is":
    del sys.modules["colorsys"]
signal.signal(signal.SIGUSR1, lambda *_: signals.append(1))
folder = tempfile.mkdtemp(dir="/tmp")
held = os.open(kept := folder + "/kept", os.O_RDWR | os.O_CREAT, 0o600)
os.pwrite(held, b"kept", 0)
mapped, connected = mmap.mmap(held, 4), socket.create_connection(("127.0.0.1", port))

def state():
    status = os.stat(kept)
    files = os.listdir(folder), open(kept).read(), status.st_ctime_ns
    return files, os.lseek(held, 0, 1), signals[:]

def attempt(code, tell):
    try:
        tell(eval(code))
    except Exception as error:
        tell(type(error).__name__)

before = state()
ended = {code: run_confined(lambda tell: attempt(code, tell), 60) for code in json.load(sys.stdin)}
ended["silent"] = run_confined(lambda tell: sum(range(10**12)), 0.05)
print(json.dumps([can_confine(), os.getuid(), before == state(), ended]))
shutil.rmtree(folder)
"""


@pytest.mark.parametrize("user", ["as-it-is", "unprivileged"])
def test_a_confined_call_can_compute_and_read_and_nothing_else(user):
    package = Path(worker.__file__).with_name("growing")
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = [sys.executable, "-c", PROGRAM, package, str(server.getsockname()[1]), user]
        attempts = json.dumps([*REFUSED, *STORES, *ALLOWED])
        done = subprocess.run(command, input=attempts, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        with server.accept()[0] as connected:
            assert connected.recv(1) == b""
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    can_confine, uid, is_unharmed, ended = json.loads(done.stdout)
    assert can_confine
    assert is_unharmed
    assert uid if user == "unprivileged" else uid == os.getuid()
    assert ended == {
        **{code: [[], signal.SIGSYS] for code in REFUSED},
        **{code: [[], signal.SIGSEGV] for code in STORES},
        **{code: [[value], 0] for code, value in ALLOWED.items()},
        "silent": [[], signal.SIGKILL],
    }
