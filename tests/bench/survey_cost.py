"""Measures a survey's CPU time and memory beside the JVM's own class histogram, and what a busy JVM keeps meanwhile."""
import argparse
import os
import subprocess
import time
from functools import partial

from accounts import cpu_seconds
from harness.jdk import find_jdk
from harness.tracer import tracer_path
from rounds import interleave, jvm_in_folder, mean_ratio, summary
from twins import Twins

CROWD_BYTES = 1110  # for each of its count
HEAPS = {"collections": lambda megabytes: ("Crowd.gather", megabytes * 10**6 // CROWD_BYTES),
         "random": lambda megabytes: ("BigHeap.fill", megabytes * 5 // 3)}


def survey(jvm):
    with subprocess.Popen([tracer_path(), "heap", "-p", str(jvm.pid)], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return {"cpu_s": usage.ru_utime + usage.ru_stime, "megabytes": usage.ru_maxrss / 1000}


def histogram(jvm):
    before = cpu_seconds([jvm.pid])
    jvm.call("Work.diagnose", "gcClassHistogram", "-all=false")
    return {"cpu_s": cpu_seconds([jvm.pid]) - before}


def measure_size(shape, megabytes, count):
    flags = ["-XX:+UseG1GC", f"-Xms{megabytes * 3 // 2}m", f"-Xmx{megabytes * 3 // 2}m"]
    with jvm_in_folder(find_jdk(21), flags) as (jvm, _):
        jvm.call(*HEAPS[shape](megabytes))
        rounds = interleave(count, {"survey": partial(survey, jvm), "histogram": partial(histogram, jvm)})
    ours, theirs = ([sides[side]["cpu_s"] for sides in rounds] for side in ("survey", "histogram"))
    print(f"{shape}, {megabytes:,} MB: survey {summary(ours, 1)} s, histogram {summary(theirs, 1)} s, ratio "
          f"{mean_ratio(list(zip(theirs, ours)))}; {max(sides['survey']['megabytes'] for sides in rounds):.0f} MB",
          flush=True)


def start_busy(start_jvm):
    jvm = start_jvm()
    jvm.call("Crowd.gather", 300_000)
    jvm.call("Loops.start", "allocate")
    return jvm, partial(jvm.call, "Loops.done")


def measure_throughput(count):
    def during(work):
        before = twins.read()
        work()
        return (twins.read() - before).pace()

    with Twins(find_jdk(21), ["-XX:+UseG1GC", "-Xms2g", "-Xmx2g"], start_busy, 6) as twins:
        rounds = interleave(count, {"none": partial(during, partial(time.sleep, 1)),
                                    "survey": partial(during, partial(survey, twins.jvm))})
    print(f"Work per CPU second kept during a survey: {mean_ratio([(one['none'], one['survey']) for one in rounds])}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--megabytes", type=int, nargs="*", default=[1000, 10_000])
    parser.add_argument("--shapes", choices=HEAPS, nargs="+", default=["collections"])
    parser.add_argument("--busy-rounds", type=int, default=30)
    arguments = parser.parse_args()
    for shape in arguments.shapes:
        for megabytes in arguments.megabytes:
            measure_size(shape, megabytes, arguments.rounds)
    if arguments.busy_rounds:
        measure_throughput(arguments.busy_rounds)


if __name__ == "__main__":
    main()
