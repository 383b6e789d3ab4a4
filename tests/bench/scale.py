"""Measures time and memory with millions of tracked objects, and at ten times the usual objects, sites and threads."""
import argparse
import re
import statistics
import time
from contextlib import contextmanager

from accounts import cpu_seconds, memory_bytes
from harness.jdk import installed_jdk
from harness.tracer import Tracer
from rounds import interleave, jvm_in_folder, summary

ITEM = "workloads.Hoard$Item"
OLD_OBJECTS, PAUSE_ROUNDS, PAUSES_PER_TURN, IDLE_S = 1_000_000, 15, 10, 5
SIZES = {"usual": (100_000, 1000, 20), "objects": (1_000_000, 1000, 20), "sites": (100_000, 10_000, 20),
         "threads": (100_000, 1000, 200), "most": (5_000_000, 10, 1)}


@contextmanager
def tracing_exactly(jvm, folder, objects):
    with Tracer(jvm.pid, [], folder) as tracer:
        tracer.await_tracing()
        yield tracer
        report = tracer.stop()
    sites = [site for site in report["sites"] if site["class"] == ITEM]
    assert not any(report["lost"].values()), report["lost"]
    assert all(site["exact"] for site in sites) and sum(site["live"] for site in sites) == objects


def young_pause_ms(jvm):
    jvm.call("Heap.collectYoung", PAUSES_PER_TURN)
    pauses = re.findall(r"Pause Young.* ([\d.]+)ms", jvm.gc_log.path.read_text())
    return statistics.median(map(float, pauses[-PAUSES_PER_TURN:]))


def measure_pauses():
    for collector in "G1", "Parallel", "Serial":
        flags = [f"-XX:+Use{collector}GC", "-Xms512m", "-Xmx512m", "-Xmn16m"]
        with jvm_in_folder(installed_jdk(), flags, log_gc=True) as (plain, _), \
                jvm_in_folder(installed_jdk(), flags, log_gc=True) as (traced, folder), \
                tracing_exactly(traced, folder, OLD_OBJECTS):
            for jvm in plain, traced:
                jvm.call("Hoard.keep", OLD_OBJECTS, 10, 1)
                jvm.call("Heap.collectFully")
                jvm.call("Heap.collectYoung", 2 * PAUSES_PER_TURN)
            rounds = interleave(PAUSE_ROUNDS, {"plain": lambda: young_pause_ms(plain),
                                               "traced": lambda: young_pause_ms(traced)})
        print(f"{collector}: a young pause takes {summary([turn['plain'] for turn in rounds], 2)} ms untraced; "
              f"{OLD_OBJECTS:,} old objects add {summary([turn['traced'] - turn['plain'] for turn in rounds], 2)}",
              flush=True)


def measure_sizes():
    for objects, stacks, threads in SIZES.values():
        with jvm_in_folder(installed_jdk(), ["-XX:+UseG1GC", "-Xmx1g"]) as (jvm, folder), \
                tracing_exactly(jvm, folder, objects) as tracer:
            rate = jvm.call("Hoard.keep", objects, stacks, threads)
            jvm.call("Heap.collectFully")
            busy_s = cpu_seconds([tracer.process.pid])
            time.sleep(IDLE_S)
            share = (cpu_seconds([tracer.process.pid]) - busy_s) / IDLE_S
            memory = memory_bytes(tracer.process.pid)
        print(f"{objects:,} objects, {stacks:,} stacks, {threads} threads: exact at {rate:,.0f} objects a CPU second; "
              f"then the daemon takes {share:.1%} of a core and {memory / 1e6:.0f} MB "
              f"(the target is {50 + 64 * objects / 1e6:.0f})", flush=True)


def main():
    parts = {"pauses": measure_pauses, "sizes": measure_sizes}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for name, measure in parts.items():
        if only in (None, name):
            measure()


if __name__ == "__main__":
    main()
