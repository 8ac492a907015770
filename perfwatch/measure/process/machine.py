"""What this machine is and can do."""

import math
import os
import platform
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from perfwatch.model.result import Machine

# Together they hold a quota and its period: the first in version 2, the others in version 1.
_QUOTA_FILES = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")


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


def core_count() -> int:
    """How many cores can be kept busy: a container may see many and have time for few."""
    return max(1, math.floor(min([len(usable_cores()), *_quotas(Path("/"))])))


def _quotas(system: Path) -> Iterator[float]:
    """In cores, of this process's control groups and of those above them."""
    groups = system / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, name = line.split(":", 2)
        group = PurePosixPath(name.lstrip("/"))
        # A container's own group is mounted at the top, under whatever name the host knows it.
        for part in (group, *group.parents):
            folder = system / "sys/fs/cgroup" / controllers / part
            files = [folder / file for file in _QUOTA_FILES if os.path.exists(folder / file)]
            numbers = " ".join(file.read_text() for file in files).split()
            if len(numbers) == 2 and numbers[0].isdigit():
                yield int(numbers[0]) / int(numbers[1])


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
        cores=core_count(),
        python=platform.python_version(),
    )
