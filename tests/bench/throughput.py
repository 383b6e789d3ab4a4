"""Measures the throughput that a busy JVM keeps under jleakbpf, JFR's old-object sampling and async-profiler.

Every side measures the same JVM, for one turn a round. Work is divided by the CPU time of the JVM and of whatever
watches it, so that it does not matter how much of the machine they were given. A shared core also changes its
speed, by far more than we cost. So an unwatched twin of the JVM takes a tenth of the same core, and its pace is the
measure of each turn.
"""
import argparse
import os
import subprocess
import time
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from accounts import cpu_seconds, probe_hits_and_seconds, timing_bpf
from harness.jdk import installed_jdk
from harness.jvm import Jvm, workload_classes
from harness.tomcat import Tomcat
from harness.tracer import Tracer
from rounds import interleave, mean_ratio, summary

WARM_UP_CPU_S, TWIN_NICENESS, SETTLING_S = 15, 10, 1
THRIFTY_SHARE = "0.1%"  # makes the sampling probes work in shifts
COSTS = "probe hits", "ms in BPF", "ms in the daemon"
H2_JAR = "/usr/share/java/h2.jar"
JFR_SETTINGS = """<?xml version="1.0"?><configuration version="2.0"><event name="jdk.OldObjectSample">
<setting name="enabled">true</setting><setting name="stackTrace">true</setting><setting name="cutoff">0 ns</setting>
</event></configuration>"""


def start_loop(start_jvm):
    jvm = start_jvm()
    jvm.call("Work.allocate")
    return jvm, partial(jvm.call, "Work.steps")


def start_h2(start_jvm):
    jvm = start_jvm(classes=f"{workload_classes()}:{H2_JAR}")
    jvm.call("Work.query")
    return jvm, partial(jvm.call, "Work.steps")


def start_tomcat(start_jvm):
    tomcat = Tomcat(start_jvm)
    return tomcat.jvm, partial(tomcat.load("/listing", pause_ms=0).call, "Load.answered")


def run(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


@contextmanager
def jleakbpf(jvm, folder, settling_s, *options):
    with Tracer(jvm.pid, options, folder) as tracer:
        tracer.await_tracing()
        time.sleep(settling_s)
        yield tracer.process.pid
        assert any(site["source"] == "sampled" for site in tracer.stop()["sites"])


@contextmanager
def jfr(jvm, folder):
    (folder / "old.jfc").write_text(JFR_SETTINGS)
    assert "Started" in jvm.call("Work.diagnose", "jfrStart", f"name=old,settings={folder / 'old.jfc'}")
    yield
    jvm.call("Work.diagnose", "jfrStop", "name=old")


@contextmanager
def async_profiler(asprof, jvm):
    run(asprof, "start", "-e", "alloc", "--live", jvm.pid)
    yield
    run(asprof, "stop", jvm.pid)


def confine(jvm, niceness):
    """Only now, as a JVM that starts on one core chooses other settings."""
    for thread in map(int, os.listdir(f"/proc/{jvm.pid}/task")):
        with suppress(ProcessLookupError):
            os.sched_setaffinity(thread, {max(os.sched_getaffinity(0))})
            os.setpriority(os.PRIO_PROCESS, thread, niceness)


def take_turn(watching, programs, turn_s):
    with watching() as watcher:
        def read():
            ours = (cpu_seconds([watcher]), *probe_hits_and_seconds(watcher)) if watcher else (0, 0, 0)
            return *(value for jvm, count in programs for value in (count(), cpu_seconds([jvm.pid]))), *ours

        time.sleep(SETTLING_S)
        before = read()
        time.sleep(turn_s)
        work, jvm_s, twin_work, twin_s, daemon_s, hits, bpf_s = (end - start for start, end in zip(before, read()))
    rate = work / (jvm_s + daemon_s)
    return {"by the twin's pace": rate / (twin_work / twin_s), "by CPU time alone": rate,
            "probe hits": hits / jvm_s, "ms in BPF": 1e3 * bpf_s / jvm_s, "ms in the daemon": 1e3 * daemon_s / jvm_s}


def measure(name, start, arguments):
    with ExitStack() as stack:
        def new_folder():
            return Path(stack.enter_context(TemporaryDirectory()))

        def start_jvm(*flags, **options):
            flags = flags or ["-XX:+UseG1GC", f"-Xms{arguments.heap}", f"-Xmx{arguments.heap}", "-Xmn256m"]
            return stack.enter_context(Jvm(installed_jdk(), flags, new_folder(), **options))

        programs = [start(start_jvm), start(start_jvm)]
        (jvm, _), (twin, _) = programs
        sides = {"none": nullcontext, "jleakbpf": partial(jleakbpf, jvm, new_folder(), arguments.settle),
                 "JFR": partial(jfr, jvm, new_folder())}
        if name == "loop":
            sides[f"jleakbpf --max-cpu {THRIFTY_SHARE}"] = partial(
                jleakbpf, jvm, new_folder(), arguments.settle, "--max-cpu", THRIFTY_SHARE)
        if arguments.async_profiler:
            sides["async-profiler"] = partial(async_profiler, arguments.async_profiler, jvm)
        sides = {side: partial(take_turn, sides[side], programs, arguments.turn) for side in sides}
        while cpu_seconds([twin.pid]) < WARM_UP_CPU_S:
            time.sleep(0.5)
        confine(jvm, 0)
        confine(twin, TWIN_NICENESS)
        sides["JFR"]()  # its first start loads and recompiles much
        rounds = interleave(arguments.rounds, sides)
    print(f"{name}: {arguments.rounds} rounds of {arguments.turn} s a side; throughput kept (95% interval)")
    for side in list(sides)[1:]:
        print(f"    {side}: " + "; ".join(
            f"{mean_ratio([(turns['none'][rate], turns[side][rate]) for turns in rounds])} {rate}"
            for rate in ("by the twin's pace", "by CPU time alone")))
        for cost in COSTS if side.startswith("jleakbpf") else []:
            print(f"        {summary([turns[side][cost] for turns in rounds], 1)} {cost} per CPU second")


def main():
    workloads = {"loop": start_loop, "h2": start_h2, "tomcat": start_tomcat}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--settle", type=float, default=22, help="seconds for jleakbpf to use up its reserves")
    parser.add_argument("--turn", type=float, default=3, help="in seconds")
    parser.add_argument("--heap", default="6g", help="sets G1's region size, and so how often the JVM offers a sample")
    parser.add_argument("--only", choices=workloads)
    parser.add_argument("--async-profiler", metavar="ASPROF", help="the path of an installed asprof")
    arguments = parser.parse_args()
    for name, start in workloads.items():
        if arguments.only in (None, name):
            with timing_bpf():
                measure(name, start, arguments)


if __name__ == "__main__":
    main()
