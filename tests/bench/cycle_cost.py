"""Measures what following 100,000 objects adds to the cycles and pauses of ZGC and Shenandoah, and counts the stalls of
a steady workload. Two JVMs do the same work in turns, and one of them is traced."""
import argparse
import re
import statistics
from collections import Counter, namedtuple
from functools import partial

from harness.concurrent_modes import MODES
from harness.jdk import find_jdk
from harness.tracer import Tracer
from rounds import interleave, jvm_in_folder, summary

OBJECTS, MEGABYTES_PER_SECOND, STEADY_ROUNDS = 100_000, 400, 2
TIMES_LOG = "times.log"
FLAGS = ["-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch", "-XX:+UnlockExperimentalVMOptions",
         "-XX:+UnlockDiagnosticVMOptions", "-XX:-ZProactive",
         f"-Xlog:gc,gc+start,gc+phases,safepoint:file={TIMES_LOG}:uptimenanos"]

Cycle = namedtuple("Cycle", "whole_ms paused_ms")


def time_cycle(jvm, folder):
    """Pauses are read from the safepoint lines: the collector's own figures end before the last probe of a pause."""
    jvm.call("CycleCost.renew", OBJECTS)
    with (folder / TIMES_LOG).open() as log:
        log.read()
        jvm.call("Heap.collectFully")
        lines = log.read()
    stamps = re.findall(r"^\[(\d+)ns *\] GC\(", lines, re.M)
    pauses = re.findall(r'Safepoint "(?:Z|X|Shenandoah).*At safepoint: (\d+) ns', lines)
    assert stamps and pauses, lines
    return Cycle((int(stamps[-1]) - int(stamps[0])) / 1e6, sum(map(int, pauses)) / 1e6)


def count_steady_events(jvm, seconds):
    before = {kind: jvm.gc_log.count(kind) for kind in ("cycle", "stall", "degenerated", "full")}
    rate = jvm.call("CycleCost.allocateSteadily", MEGABYTES_PER_SECOND, seconds)
    return Counter({kind: jvm.gc_log.count(kind) - count for kind, count in before.items()}, rate=rate / STEADY_ROUNDS)


def measure(jdk, mode, options):
    start = partial(jvm_in_folder, jdk, mode.flags + FLAGS, log_gc=True)
    with start() as untraced, start() as traced, Tracer(traced[0].pid, ["--max-cpu", 100], traced[1]) as tracer:
        tracer.await_tracing()
        sides = {"untraced": untraced, "traced": traced}
        timers = {name: partial(time_cycle, *side) for name, side in sides.items()}
        _warm_up, *cycles = interleave(1 + options.rounds, timers)
        steady = interleave(STEADY_ROUNDS, {name: partial(count_steady_events, jvm, options.seconds)
                                            for name, (jvm, _) in sides.items()})
        items = [site for site in tracer.stop()["sites"] if site["class"] == "workloads.CycleCost$Item"]
    assert [sum(site[state] for site in items) for state in ("live", "unknown")] == [OBJECTS, 0]
    return cycles, steady


def print_costs(cycles, steady):
    for label, field, digits in ("cycle", "whole_ms", 1), ("its pauses", "paused_ms", 3):
        untraced, traced = ([getattr(pair[side], field) for pair in cycles] for side in ("untraced", "traced"))
        added = [ours - theirs for ours, theirs in zip(traced, untraced)]
        ratios = [ours / theirs for ours, theirs in zip(traced, untraced)]
        print(f"    {label}: {statistics.median(untraced):.{digits}f} ms untraced, {summary(added, digits)} added, "
              f"ratio {summary(ratios, 2)}")
    for side in "untraced", "traced":
        events = sum((pair[side] for pair in steady), Counter())
        print(f"    steady, {side}: {events['rate']:.0f} MB/s, {events['cycle']} cycles, {events['stall']} stalls, "
              f"{events['degenerated']} degenerated, {events['full']} full", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", action="append", choices=MODES, help="repeatable (default: all)")
    parser.add_argument("--rounds", type=int, default=7, help="timed cycles of each JVM")
    parser.add_argument("--seconds", type=int, default=2, help=f"length of each of the {STEADY_ROUNDS} steady rounds")
    options = parser.parse_args()
    print(f"{OBJECTS:,} objects, {options.rounds} rounds; median (lowest to highest)")
    for name in options.mode or MODES:
        jdk = find_jdk(MODES[name].version)
        print(name if jdk else f"{name}: left out, as its JDK is missing", flush=True)
        if jdk:
            print_costs(*measure(jdk, MODES[name], options))


if __name__ == "__main__":
    main()
