"""Forks that the kernel ends as soon as they try to affect anything outside themselves.

A seccomp filter lists the system calls that they may make, so it holds for C code and for calls
that are yet to be invented. It needs no privileges, and cannot be lifted.
"""

from __future__ import annotations

import gc
import marshal
import os
import resource
import select
import signal
import stat
import struct
import sys
from contextlib import suppress
from io import BytesIO

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    Tell = Callable[[object], None]

MOST_MEMORY = 1 << 30
_MOST_CPU_S = 20
# The filter's name for each kind of machine, and its place in the pairs of numbers below.
_MACHINES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}
_MMAP = (9, 222)
# fmt: off
_HARMLESS = {
    "read": (0, 63), "pread64": (17, 67), "readv": (19, 65), "lseek": (8, 62), "close": (3, 57),
    "stat": (4, None), "fstat": (5, 80), "lstat": (6, None), "newfstatat": (262, 79),
    "statx": (332, 291), "access": (21, None), "faccessat": (269, 48), "faccessat2": (439, 439),
    "readlink": (89, None), "readlinkat": (267, 78), "getdents64": (217, 61), "getcwd": (79, 17),
    "mmap": _MMAP, "munmap": (11, 215), "mremap": (25, 216), "mprotect": (10, 226),
    "brk": (12, 214), "futex": (202, 98), "sched_yield": (24, 124), "sched_getaffinity": (204, 123),
    "rt_sigaction": (13, 134), "rt_sigprocmask": (14, 135), "rt_sigreturn": (15, 139),
    "sigaltstack": (131, 132), "setitimer": (38, 103), "getpid": (39, 172), "gettid": (186, 178),
    "getuid": (102, 174), "geteuid": (107, 175), "getgid": (104, 176), "getegid": (108, 177),
    "clock_gettime": (228, 113), "clock_getres": (229, 114), "gettimeofday": (96, 169),
    "time": (201, None), "getrusage": (98, 165), "times": (100, 153), "getrandom": (318, 278),
    "uname": (63, 160), "sysinfo": (99, 179), "exit": (60, 93), "exit_group": (231, 94),
}
# fmt: on
_WRITE, _WRITEV, _OPEN, _OPENAT = (1, 64), (20, 66), (2, None), (257, 56)
_IOCTL, _FCNTL, _MADVISE = (16, 29), (72, 25), (28, 233)
# Whether it is a terminal (twice), the terminal's size, and close on exec.
_ASKING_IOCTLS = (0x5401, 0x802C542A, 0x5413, 0x5451)
# F_GETFD, F_SETFD and F_GETFL; and the advice that allocators give about their own pages.
_ASKING_FCNTLS, _PRIVATE_ADVICE = (1, 2, 3), (0, 1, 2, 3, 4, 8, 14, 15)
_LOAD, _AND, _IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
_ALLOW, _KILL = (_RETURN, 0, 0, 0x7FFF0000), (_RETURN, 0, 0, 0x80000000)
_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 1, 4, 22, 38
_FIXED_PRIVATE_ANONYMOUS = 0x32


def can_confine() -> bool:
    """Tries it, since a sandbox may accept a filter and then not apply it."""

    def overstep(tell: Tell) -> None:
        tell("confined")
        os.getppid()

    return sys.platform == "linux" and run_confined(overstep, 30) == (["confined"], signal.SIGSYS)


def run_confined(work: Callable[[Tell], None], patience_s: float) -> tuple[list[Any], int]:
    """What `work` told, and the signal that ended it or 0. That is SIGSYS if it was refused.

    It is killed once it has been silent for `patience_s`.
    """
    # Here, so that the forks need not each import it.
    with suppress(ImportError):
        import ctypes  # noqa: F401

    reading, writing = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            sys.settrace(None)
            _confine(writing)
            with open(writing, "wb") as pipe:

                def tell(message: Any) -> None:
                    pipe.write(marshal.dumps(message))
                    pipe.flush()

                # The fork may have been made inside a trace function, where nothing is traced.
                sys.call_tracing(work, (tell,))
        finally:
            os._exit(0)
    os.close(writing)
    told, waiting = [], select.poll()
    waiting.register(reading)
    with open(reading, "rb", buffering=0) as heard:
        chunks = []
        while (is_in_time := waiting.poll(1000 * patience_s)) and (chunk := heard.read(1 << 16)):
            chunks.append(chunk)
    if not is_in_time:
        os.kill(pid, signal.SIGKILL)
    status = os.waitpid(pid, 0)[1]
    stream = BytesIO(b"".join(chunks))
    with suppress(EOFError, ValueError, TypeError):
        while True:
            told.append(marshal.load(stream))
    return told, os.WTERMSIG(status) if os.WIFSIGNALED(status) else 0


def _confine(pipe: int) -> None:
    """Raises an error unless all of it holds."""
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)
    libc.syscall.restype = ctypes.c_long

    def call(function: Any, *numbers: int) -> None:
        if function(*map(ctypes.c_ulong, numbers)) == -1:
            raise OSError(ctypes.get_errno(), "the process cannot be confined")

    machine, at = _MACHINES[os.uname().machine]
    sys.dont_write_bytecode = True
    # Or a finalizer of the parent's garbage could have this fork refused.
    gc.freeze()
    signal.set_wakeup_fd(-1)
    _disarm_descriptors(pipe)
    with open("/proc/self/maps") as maps:
        shared = [line.split()[0] for line in maps if line.split()[1].endswith("s")]
    # A store into a shared mapping is a write that needs no system call.
    for start, end in ([int(edge, 16) for edge in span.split("-")] for span in shared):
        call(
            libc.syscall,
            _MMAP[at],
            start,
            end - start,
            0,
            _FIXED_PRIVATE_ANONYMOUS,
            0,
            0,
        )
    with open("/proc/self/statm") as sizes:
        in_use = int(sizes.read().split()[0]) * resource.getpagesize()
    _limit(resource.RLIMIT_AS, in_use + MOST_MEMORY)
    _limit(resource.RLIMIT_CPU, _MOST_CPU_S)
    steps = list(_filter(machine, at, pipe))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    call(libc.prctl, _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    # A core dump would be a write too.
    call(libc.prctl, _PR_SET_DUMPABLE, 0, 0, 0, 0)
    call(libc.prctl, _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call(libc.prctl, _PR_SET_SECCOMP, 2, ctypes.addressof(program), 0, 0)


def _limit(kind: int, most: int) -> None:
    most = min(each for each in (most, *resource.getrlimit(kind)) if each >= 0)
    resource.setrlimit(kind, (most, most))


def _disarm_descriptors(pipe: int) -> None:
    """A file stays readable, at a position of its own. All else leads nowhere."""
    for descriptor in {*map(int, os.listdir("/proc/self/fd")), 1, 2} - {pipe}:
        try:
            if descriptor in (1, 2) or not stat.S_ISREG(os.fstat(descriptor).st_mode):
                raise OSError
            position = os.lseek(descriptor, 0, os.SEEK_CUR)
            other = os.open(f"/proc/self/fd/{descriptor}", os.O_RDONLY)
            os.lseek(other, position, os.SEEK_SET)
        except OSError:
            other = os.open(os.devnull, os.O_WRONLY if descriptor in (1, 2) else os.O_RDONLY)
        if other != descriptor:
            os.dup2(other, descriptor)
            os.close(other)


def _filter(machine: int, at: int, pipe: int) -> Iterator[tuple[int, int, int, int]]:
    """In classic BPF, over the call's number, the machine and the arguments."""
    writing = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
    # The call, which argument decides, the bits of it that count, and what those may be.
    limited: list[tuple[Sequence[int | None], int, int, Sequence[int]]] = [
        (_WRITE, 0, ~0, (1, 2, pipe)),
        (_WRITEV, 0, ~0, (1, 2)),
        (_OPEN, 1, writing, (0,)),
        (_OPENAT, 2, writing, (0,)),
        (_IOCTL, 1, ~0, _ASKING_IOCTLS),
        (_FCNTL, 1, ~0, _ASKING_FCNTLS),
        (_MADVISE, 2, ~0, _PRIVATE_ADVICE),
    ]
    yield from ((_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, machine), _KILL, (_LOAD, 0, 0, 0))
    for numbers in _HARMLESS.values():
        if (number := numbers[at]) is not None:
            yield from ((_IF_EQUAL, 0, 1, number), _ALLOW)
    for pair, argument, bits, allowed in limited:
        if (number := pair[at]) is not None:
            yield _IF_EQUAL, 0, 2 * len(allowed) + 3, number
            yield from ((_LOAD, 0, 0, 16 + 8 * argument), (_AND, 0, 0, bits & 0xFFFFFFFF))
            for value in allowed:
                yield from ((_IF_EQUAL, 0, 1, value), _ALLOW)
            yield _KILL
    yield _KILL
