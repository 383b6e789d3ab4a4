"""What the kernel has counted for a process, which a noisy machine disturbs less than the wall clock."""
import ctypes
import os
import re
import time
from contextlib import contextmanager
from pathlib import Path

SYS_BPF, BPF_ENABLE_STATS = 321, 32


def cpu_seconds(pids):
    """Linux derives the id of a process's CPU clock from its pid, as clock_getcpuclockid(3) does."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


@contextmanager
def timing_bpf():
    descriptor = ctypes.CDLL(None).syscall(SYS_BPF, BPF_ENABLE_STATS, bytes(4), 4)
    assert descriptor >= 0, "the kernel does not time BPF programs"
    try:
        yield
    finally:
        os.close(descriptor)


def _sum_of(field, kind, pid):
    """Over the process's BPF programs ("prog") or maps ("map")."""
    texts = []
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            texts.append(path.read_text())
        except FileNotFoundError:
            continue
    return sum(int(re.search(rf"^{field}:\s+(\d+)", text, re.M)[1]) for text in texts if f"\n{kind}_type:" in text)


def memory_bytes(pid):
    """The peak resident size, which includes the mapped tables, and on top of it every map with a descriptor."""
    peak_kb = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    return peak_kb * 1024 + _sum_of("memlock", "map", pid)
