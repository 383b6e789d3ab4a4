"""A busy JVM that is watched in turns, beside a twin that never is.

Work is divided by CPU time, so that it does not matter how much of the machine a JVM was given. A shared core also
changes its speed, by far more than we cost. So the twin takes a tenth of the same core, and its pace is the measure of
each moment.
"""
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from accounts import cpu_seconds, probe_hits_and_seconds
from harness.jvm import Jvm
from harness.tracer import Tracer

TWIN_NICENESS = 10
BURST_MS, BETWEEN_BURSTS_MS = 4, 45
TRAP_S = 2.5e-6  # the kernel does not time it
JFR_SETTINGS = """<?xml version="1.0"?><configuration version="2.0"><event name="jdk.OldObjectSample">
<setting name="enabled">true</setting><setting name="stackTrace">true</setting><setting name="cutoff">0 ns</setting>
</event></configuration>"""


@dataclass
class Reading:
    work: float
    jvm_s: float
    twin_work: float
    twin_s: float
    clock_s: float
    daemon_s: float = 0
    hits: float = 0
    bpf_s: float = 0

    def __sub__(self, earlier):
        return Reading(*(now - then for now, then in zip(vars(self).values(), vars(earlier).values())))

    def pace(self):
        return self.work / (self.jvm_s + self.daemon_s) / (self.twin_work / self.twin_s)

    def pace_by_clock(self):
        """Counts the time for which it waited, too."""
        return self.work / self.clock_s / (self.twin_work / self.twin_s)

    def pace_alone(self):
        """Counts what slows the twin too, such as the tracer's use of the shared cache."""
        return self.work / (self.jvm_s + self.daemon_s)

    def in_probes_s(self):
        return self.hits * TRAP_S + self.bpf_s


class Twins(ExitStack):
    def __init__(self, jdk, flags, start, warm_up_cpu_s, start_twin=None):
        """start(start_jvm) sets one to work, and returns its Jvm and a function that counts what it has done."""
        super().__init__()
        self._jdk, self._flags = jdk, flags
        self._waiters = self.enter_context(ThreadPoolExecutor())
        self._programs = [start(self._start_jvm), (start_twin or start)(self._start_jvm)]
        (self.jvm, _), (self._twin, _) = self._programs
        while cpu_seconds([self._twin.pid]) < warm_up_cpu_s:
            time.sleep(0.5)
        _confine(self.jvm, 0)
        _confine(self._twin, TWIN_NICENESS)

    def give_twin_bursts(self):
        """For a loop that waits for its own threads, and so would run faster whenever the other JVM waited too."""
        self._twin.call("Loops.workInBursts", BURST_MS, BETWEEN_BURSTS_MS)
        for thread in _threads_of(self._twin):
            with suppress(ProcessLookupError):
                os.sched_setscheduler(thread, os.SCHED_FIFO, os.sched_param(1))

    def give_twin_half(self):
        """For a loop that works in cycles, of which a tenth of the core would not finish one in a turn."""
        _confine(self._twin, 0)

    def read(self, tracer=None, after=None):
        """Reads each JVM once it has returned from the call that `after` names, if any."""
        def read_one(program):
            jvm, count = program
            if after:
                jvm.call(after)
            return count(), cpu_seconds([jvm.pid])

        watched, twin = (self._waiters.map if after else map)(read_one, self._programs)
        clock_s = time.monotonic()
        ours = (cpu_seconds([tracer.process.pid]), *probe_hits_and_seconds(tracer.process.pid)) if tracer else ()
        return Reading(*watched, *twin, clock_s, *ours)

    def measure(self, seconds, tracer=None):
        before = self.read(tracer)
        time.sleep(seconds)
        return self.read(tracer) - before

    @contextmanager
    def under_jleakbpf(self, *options):
        with Tracer(self.jvm.pid, list(options), self._new_folder()) as tracer:
            tracer.await_tracing()
            yield tracer
            tracer.stop()

    @contextmanager
    def under_jfr(self):
        settings = self._new_folder() / "old.jfc"
        settings.write_text(JFR_SETTINGS)
        assert "Started" in self.jvm.call("Work.diagnose", "jfrStart", f"name=old,settings={settings}")
        time.sleep(1)
        yield
        self.jvm.call("Work.diagnose", "jfrStop", "name=old")

    @contextmanager
    def under_async_profiler(self, asprof):
        subprocess.run([asprof, "start", "-e", "alloc", "--live", str(self.jvm.pid)], check=True, capture_output=True)
        yield
        subprocess.run([asprof, "stop", str(self.jvm.pid)], check=True, capture_output=True)

    def rivals(self, asprof):
        """The other tools, by name. JFR's first start loads and recompiles much, so that is done now."""
        with self.under_jfr():
            time.sleep(2)
        profiler = {"async-profiler": lambda: self.under_async_profiler(asprof)} if asprof else {}
        return {"JFR": self.under_jfr} | profiler

    def _new_folder(self):
        return Path(self.enter_context(TemporaryDirectory()))

    def _start_jvm(self, *flags, **options):
        return self.enter_context(Jvm(self._jdk, flags or self._flags, self._new_folder(), **options))


def _threads_of(jvm):
    return map(int, os.listdir(f"/proc/{jvm.pid}/task"))


def _confine(jvm, niceness):
    """Only now, as a JVM that starts on one core chooses other settings."""
    for thread in _threads_of(jvm):
        with suppress(ProcessLookupError):
            os.sched_setaffinity(thread, {max(os.sched_getaffinity(0))})
            os.setpriority(os.PRIO_PROCESS, thread, niceness)
