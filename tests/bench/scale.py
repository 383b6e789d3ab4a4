"""Measures time and memory with millions of tracked objects, and at ten times the usual objects, sites and threads."""
import time
from contextlib import contextmanager

from accounts import cpu_seconds, memory_bytes
from harness.jdk import installed_jdk
from harness.tracer import Tracer
from rounds import jvm_in_folder

ITEM = "workloads.Hoard$Item"
IDLE_S = 5
SIZES = {"usual": (100_000, 1000, 20), "objects": (1_000_000, 1000, 20), "sites": (100_000, 10_000, 20),
         "threads": (100_000, 1000, 200), "most": (5_000_000, 10, 1)}


@contextmanager
def tracing_exactly(jvm, folder, objects):
    with Tracer(jvm.pid, ["--max-cpu", 100], folder) as tracer:
        tracer.await_tracing()
        yield tracer
        report = tracer.stop()
    sites = [site for site in report["sites"] if site["class"] == ITEM]
    assert not any(report["lost"].values()), report["lost"]
    assert all(site["exact"] for site in sites) and sum(site["live"] for site in sites) == objects


def main():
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


if __name__ == "__main__":
    main()
