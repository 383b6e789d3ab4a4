"""Measures what the DTrace flags, and jleakbpf --class on top of them, add to an allocation and to a call."""
import argparse
import statistics
import time

from harness.jdk import installed_jdk
from harness.tracer import Tracer
from rounds import interleave, jvm_in_folder, summary

CHOSEN = "workloads.DtraceCost$Chosen"
TIMES = 20_000
SETTLING_S = 0.3
ALLOCATIONS, METHODS = "-XX:+DTraceAllocProbes", "-XX:+DTraceMethodProbes"
COMPILED_WITH_NO_COLLECTION = ["-XX:+UseSerialGC", "-Xms256m", "-Xmn128m", "-Xbatch", "-XX:CompileCommand=quiet",
                               "-XX:CompileCommand=dontinline,workloads.DtraceCost::callee"]


def time_loops(jvm):
    return jvm.call("DtraceCost.nanosEach", TIMES)


def time_traced_loops(jvm, folder):
    with Tracer(jvm.pid, ["--class", CHOSEN], folder) as tracer:
        tracer.await_tracing()
        jvm.call("DtraceCost.nanosEach", 1)  # a class is captured until the tracer has seen it and passed it over
        time.sleep(SETTLING_S)
        nanos = time_loops(jvm)
        assert sum(site["created"] for site in tracer.stop()["sites"] if site["source"] == "usdt") == TIMES + 1
    return nanos


def measure(jdk, flags, count):
    with (jvm_in_folder(jdk, COMPILED_WITH_NO_COLLECTION) as (plain, _),
          jvm_in_folder(jdk, COMPILED_WITH_NO_COLLECTION + flags) as (flagged, folder)):
        for jvm in [plain, flagged] * 20:
            time_loops(jvm)
        return interleave(count, {
            "plain": lambda: time_loops(plain),
            "flagged": lambda: time_loops(flagged),
            "traced": lambda: time_traced_loops(flagged, folder),
        })


def print_costs(rounds):
    for loop in rounds[0]["plain"]:
        plain, flagged, traced = ([nanos[side][loop] for nanos in rounds] for side in ("plain", "flagged", "traced"))
        ratios = [ours / theirs for ours, theirs in zip(traced, flagged)]
        print(f"    {loop}: {statistics.median(plain):.0f} ns without flags, {statistics.median(flagged):.0f} with, "
              f"{summary(traced, 0)} traced; traced over untraced {summary(ratios, 1)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    count, jdk = parser.parse_args().rounds, installed_jdk()
    print(f"JDK {jdk.version}, {count} rounds of {TIMES:,} operations; median (lowest to highest)")
    for flags in [ALLOCATIONS], [METHODS], [ALLOCATIONS, METHODS]:
        print(*flags, flush=True)
        print_costs(measure(jdk, flags, count))


if __name__ == "__main__":
    main()
