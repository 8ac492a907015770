"""How long a process may keep a core that another one wants. Linux 6.12 and later heed this."""

import ctypes
import os
import platform
import struct
import sys
from functools import cache

# The C library has no wrapper for sched_setattr before version 2.41.
_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274, "riscv64": 274, "ppc64le": 355, "s390x": 345}
# Size, policy, flags, nice, priority, runtime, deadline and period.
_ATTRIBUTES = struct.Struct("=IIQiIQQQ")
_KEEP_POLICY = 0x08


def set_turn(pid: int, seconds: float) -> None:
    """Its later children inherit the setting. Zero is the system's own, a few milliseconds."""
    number = _SCHED_SETATTR.get(platform.machine())
    if sys.platform != "linux" or number is None:
        return
    try:
        nice, runtime = os.getpriority(os.PRIO_PROCESS, pid), round(seconds * 1e9)
    except ProcessLookupError:
        # Whoever waits for it will tell how it ended.
        return
    attributes = _ATTRIBUTES.pack(_ATTRIBUTES.size, 0, _KEEP_POLICY, nice, 0, runtime, 0, 0)
    _libc().syscall(ctypes.c_long(number), ctypes.c_long(pid), attributes, None)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)
