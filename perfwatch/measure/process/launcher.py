"""Starts, times and reaps the measured processes. Run as a script, under `python -S -I`.

A child reports the size of the process that forked it as its own peak memory, so this process
stays small: it imports next to nothing and speaks marshal over its stdin and stdout. When stdin
closes, as it does however perfwatch dies, it kills everything that it started.
"""

import marshal
import os
import select
import signal
import sys
import time

# Program, arguments, folder, environment, and the files for stdout and stderr.
Spec = tuple[str, list[str], str, dict[str, str], str, str]
# How it ended ("exit", "timeout" or "flood"), its status, and the fields of `usage.Clocks`.
Report = tuple[str, int, float, float, float, float | None, int, int, int | None]

_POLL_S = 0.05
_REMOVAL_ATTEMPTS = 3
_REMOVING_THREADS = 16
_PR_SET_CHILD_SUBREAPER = 36
# Stopping for the release and exiting give up the core once each. Any wait adds to that.
_SWITCHES_WITHOUT_WAITING = 2
_MEMORY_UNIT = 1 if sys.platform == "darwin" else 1024


class _Child:
    def __init__(self, spec: Spec, core: int | None) -> None:
        self._logs = [_new_log(path) for path in spec[4:]]
        self.ending = "exit"
        self.pid = os.fork()
        if self.pid == 0:
            _become(spec, self._logs)
        os.waitpid(self.pid, os.WUNTRACED)
        if core is not None:
            os.sched_setaffinity(self.pid, {core})
        self._before = _scheduler_times(self.pid)
        # Opened now: once the process has ended, only root could open it.
        self._traffic = _open(f"/proc/{self.pid}/io")
        self.started = 0.0

    def release(self) -> None:
        self.started = time.perf_counter()
        os.kill(self.pid, signal.SIGCONT)

    def stop(self, ending: str) -> None:
        self.ending = ending
        _kill(-self.pid)

    def reap(self, now: float, waiter_queued: float) -> Report | None:
        after = written = None
        if self._before:
            # The statistics vanish with the process, so look before reaping it.
            if os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
                return None
            after, written = _scheduler_times(self.pid), self._written()
        pid, status, usage = os.wait4(self.pid, 0 if after else os.WNOHANG)
        if pid == 0:
            return None
        for descriptor in (self._traffic, *self._logs):
            if descriptor is not None:
                os.close(descriptor)
        wall, cpu = now - self.started, usage.ru_utime + usage.ru_stime
        own, slept = cpu, None
        if self._before and after:
            cpu -= self._before[0]
            own, queued = after[0] - self._before[0], after[1] - self._before[1]
            # Time that the hypervisor took looks like waiting, but gives up no core.
            gave_up_core = usage.ru_nvcsw > _SWITCHES_WITHOUT_WAITING
            slept = max(0.0, wall - own - queued - waiter_queued) if gave_up_core else 0.0
        memory, faults = usage.ru_maxrss * _MEMORY_UNIT, usage.ru_minflt + usage.ru_majflt
        code = os.waitstatus_to_exitcode(status)
        return self.ending, code, wall, cpu, own, slept, memory, faults, written

    def _written(self) -> int | None:
        if self._traffic is None:
            return None
        try:
            return int(os.read(self._traffic, 512).split()[3]) - self.output_size()
        except OSError:
            return None

    def output_size(self) -> int:
        return sum(os.fstat(log).st_size for log in self._logs if log is not None)


def _new_log(path: str) -> int | None:
    """A new file: after an old one is emptied, its next writer waits for the disk."""
    try:
        if os.path.lexists(path):
            os.unlink(path)
        return os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
    except OSError:
        return None


def _become(spec: Spec, logs: list[int | None]) -> None:
    program, arguments, folder, environment = spec[:4]
    try:
        os.setsid()
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for descriptor, log in enumerate(logs, 1):
            os.dup2(-1 if log is None else log, descriptor)
    except OSError:
        program = ""
    try:
        os.kill(os.getpid(), signal.SIGSTOP)
        os.chdir(folder)
        os.execve(program, arguments, environment)
    except (OSError, ValueError) as error:
        os.write(2, f"cannot start {arguments[0]!r} in {folder!r}: {error}\n".encode())
    finally:
        os._exit(127)


def _open(path: str) -> int | None:
    try:
        return os.open(path, os.O_RDONLY)
    except OSError:
        return None


def _scheduler_times(pid: int | str) -> tuple[float, float] | None:
    """Seconds on a core, and seconds in the queue for one."""
    descriptor = _open(f"/proc/{pid}/schedstat")
    if descriptor is None:
        return None
    running, queued, turns = os.read(descriptor, 128).split()
    os.close(descriptor)
    # A kernel that keeps no statistics writes zeros.
    return (int(running) / 1e9, int(queued) / 1e9) if int(turns) else None


def _kill(pid: int) -> None:
    try:  # noqa: SIM105 - contextlib would make this process larger
        os.kill(pid, signal.SIGKILL)
    except OSError:
        pass


class _Launcher:
    def __init__(self) -> None:
        self._groups: list[int] = []
        self._wakeups, alarm = os.pipe()
        os.set_blocking(alarm, False)
        signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())

    def run(self, specs: list[Spec], core: int | None, timeout: float, limit: int) -> list[Report]:
        children = []
        for spec in specs:
            children.append(_Child(spec, core))
            self._groups.append(children[-1].pid)
        _send([child.pid for child in children])
        for child in children:
            child.release()
        reports: dict[_Child, Report] = {}
        while len(reports) < len(children):
            now, queued = self._wait()
            for child in (child for child in children if child not in reports):
                if report := child.reap(now, queued):
                    reports[child] = report
                elif now - child.started > timeout:
                    child.stop("timeout")
                elif child.output_size() > limit:
                    child.stop("flood")
        if sys.platform == "linux":
            # `sweep` finds what is left. A finished group's number may go to another process.
            self._groups.clear()
        return [reports[child] for child in children]

    def _wait(self) -> tuple[float, float]:
        """The time of waking, and how long this process then queued for a core."""
        before = _scheduler_times("self")
        ready, _, _ = select.select([0, self._wakeups], [], [], _POLL_S)
        now = time.perf_counter()
        after = _scheduler_times("self")
        if 0 in ready:
            sys.exit()
        if ready:
            os.read(self._wakeups, 4096)
        return now, after[1] - before[1] if before and after else 0.0

    def sweep(self) -> set[int]:
        """Kill what the runs left behind, and return the sessions that it belonged to.

        Orphans, even daemons and those that have ended since, become this process's children.
        """
        while self._groups:
            _kill(-self._groups.pop())
        sessions: set[int] = set()
        try:
            while True:
                if sys.platform == "linux":
                    os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
                orphans = _children()
                for pid in orphans:
                    _kill(pid)
                pid, status = os.waitpid(-1, 0)
                # A script that stops its own helper need not wait for it to die.
                if pid in orphans and os.waitstatus_to_exitcode(status) != -signal.SIGTERM:
                    sessions.add(orphans[pid])
        except ChildProcessError:
            return sessions


def _children() -> dict[int, int]:
    """Each with its session."""
    found = {}
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else []):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                _, parent, _, session = file.read().rpartition(b")")[2].split()[:4]
        except (OSError, ValueError):
            continue
        if int(parent) == os.getpid():
            found[int(name)] = int(session)
    return found


def _send(message: list[int] | tuple[list[Report], set[int]]) -> None:
    os.write(1, marshal.dumps(message))


def _adopt_orphans() -> None:
    """The setting outlives `exec`, which then sheds the memory that ctypes took."""
    import ctypes

    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.execv(sys.executable, [sys.executable, "-S", "-I", *sys.argv, "adopting"])


def main() -> None:
    if sys.platform == "linux" and "adopting" not in sys.argv:
        _adopt_orphans()
    launcher = _Launcher()
    try:
        while size := int.from_bytes(sys.stdin.buffer.read(4)):
            *request, keep_leftovers = marshal.loads(sys.stdin.buffer.read(size))
            reports = launcher.run(*request)
            _send((reports, set() if keep_leftovers else launcher.sweep()))
    except (BrokenPipeError, EOFError):
        pass
    finally:
        launcher.sweep()
        _remove(sys.argv[1])


def _remove(folder: str) -> None:
    """Done here so that it happens even if perfwatch is killed outright."""
    if folder:
        import shutil
        from concurrent.futures import ThreadPoolExecutor
        from contextlib import suppress

        # Some disks wait over a millisecond for each file, and `node_modules` has many thousands.
        with suppress(RuntimeError), ThreadPoolExecutor(_REMOVING_THREADS) as pool:
            for each, _, _ in os.walk(folder, topdown=False):
                pool.submit(shutil.rmtree, each, ignore_errors=True)
        # Other launchers may still be ending runs that write there.
        for _ in range(_REMOVAL_ATTEMPTS):
            shutil.rmtree(folder, ignore_errors=True)
            if not os.path.exists(folder):
                return
            time.sleep(_POLL_S)


if __name__ == "__main__":
    main()
