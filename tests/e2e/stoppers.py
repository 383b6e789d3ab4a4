"""Ways to keep processes from running. Each is a context manager that takes their pids."""
import ctypes
import os
import signal
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness.needs import leave_out
from harness.waiting import wait_until

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
ALL_THREADS = 0x40000000


def threads_of(pids):
    return [int(tid) for pid in pids for tid in os.listdir(f"/proc/{pid}/task")]


@contextmanager
def by_signal(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: ") T " in Path(f"/proc/{pid}/stat").read_text(), "it stops")
    try:
        yield
    finally:
        for pid in reversed(pids):
            os.kill(pid, signal.SIGCONT)


@contextmanager
def by_debugger(*pids):
    ptrace, held = ctypes.CDLL(None).ptrace, []
    try:
        while new := [tid for tid in threads_of(pids) if tid not in held]:
            for tid in new:
                if ptrace(PTRACE_SEIZE, tid, None, None) == 0:
                    held.append(tid)
                    ptrace(PTRACE_INTERRUPT, tid, None, None)
                    os.waitpid(tid, ALL_THREADS)
                else:
                    assert tid not in threads_of(pids), "ptrace is refused"
        yield
    finally:
        for tid in held:
            ptrace(PTRACE_DETACH, tid, None, None)


@contextmanager
def _frozen(pids, is_wanted, controller, control, freeze, thaw, is_frozen):
    """The new cgroup lies under our own."""
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    root = next((mount[1] for mount in mounts if is_wanted(mount[2], mount[3].split(","))), None)
    if not root:
        leave_out(f"no hierarchy with {control} is mounted")
    ours = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())[controller]
    group = Path(tempfile.mkdtemp(prefix="jleakbpf-test-", dir=root + ours))
    try:
        for pid in pids:
            (group / "cgroup.procs").write_text(str(pid))
        (group / control).write_text(freeze)
        wait_until(lambda: is_frozen(group), "the cgroup is frozen")
        yield
    finally:
        (group / control).write_text(thaw)
        for pid in (group / "cgroup.procs").read_text().split():
            (group.parent / "cgroup.procs").write_text(pid)
        group.rmdir()


def by_freezer_1(*pids):
    return _frozen(pids, lambda kind, options: kind == "cgroup" and "freezer" in options, "freezer", "freezer.state",
                   "FROZEN", "THAWED", lambda group: "FROZEN" in (group / "freezer.state").read_text())


def by_freezer_2(*pids):
    return _frozen(pids, lambda kind, _: kind == "cgroup2", "", "cgroup.freeze", "1", "0",
                   lambda group: "frozen 1" in (group / "cgroup.events").read_text())
