"""What this machine is and can do."""

import os
import platform
import re
from pathlib import Path

from perfwatch.model.result import Machine


def usable_cores() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def separate_cores() -> list[int]:
    """One thread of each usable core: a core's threads share its caches all the time."""
    by_siblings: dict[object, int] = {}
    for core in usable_cores():
        path = Path(f"/sys/devices/system/cpu/cpu{core}/topology/thread_siblings_list")
        by_siblings.setdefault(path.read_text() if path.exists() else core, core)
    return list(by_siblings.values())


def can_share_core() -> bool:
    return hasattr(os, "sched_setaffinity")


def describe_machine() -> Machine:
    cpuinfo = Path("/proc/cpuinfo")
    model = (
        re.search(r"^model name\s*: (.*)", cpuinfo.read_text(), re.M) if cpuinfo.exists() else None
    )
    return Machine(
        system=f"{platform.system()} {platform.machine()}",
        processor=model[1] if model else platform.processor(),
        cores=len(usable_cores()),
        python=platform.python_version(),
    )
