"""What the kernel has counted for a process, which a noisy machine disturbs less than the wall clock."""
import ctypes
import json
import os
import re
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

SYS_BPF, BPF_ENABLE_STATS = 321, 32
CHUNK_KB = 328  # struct chunk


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


def _values_of(field, kind, pid):
    """Over the process's BPF programs ("prog") or maps ("map")."""
    texts = []
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            texts.append(path.read_text())
        except FileNotFoundError:
            continue
    return [int(re.search(rf"^{field}:\s+(\d+)", text, re.M)[1]) for text in texts if f"\n{kind}_type:" in text]


def _sum_of(field, kind, pid):
    return sum(_values_of(field, kind, pid))


def seconds_by_program(pid):
    ours = _values_of("prog_id", "prog", pid)
    programs = json.loads(subprocess.run(["/usr/sbin/bpftool", "-j", "prog"], check=True, capture_output=True).stdout)
    return {program["name"]: program.get("run_time_ns", 0) / 1e9 for program in programs if program["id"] in ours}


def probe_hits_and_seconds(pid):
    """Counted only inside timing_bpf(). The time leaves out the trap, and includes any preemption."""
    return _sum_of("run_cnt", "prog", pid), _sum_of("run_time_ns", "prog", pid) / 1e9


def memory_bytes(pid):
    """The peak resident size and every BPF map, each counted once. Only the tables' chunks have no descriptor."""
    peak_kb = int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    mapped = re.findall(r"bpf-map\nSize:\s+(\d+).*?Rss:\s+(\d+)", Path(f"/proc/{pid}/smaps").read_text(), re.S)
    counted_twice_kb = sum(int(resident) for size, resident in mapped if int(size) != CHUNK_KB)
    return (peak_kb - counted_twice_kb) * 1024 + _sum_of("memlock", "map", pid)
