"""Measures what a loop over one probed operation keeps under a default trace, JFR and async-profiler.

Work is divided by the JVM's CPU time, and compared with the seconds before and after, as a leak slows some loops.
Besides the whole turn, it gives the worst of its seconds, and the first second of a loop that starts after the trace
has seen a quiet program. A loop that collections dominate is too uneven for that, so the kernel's count of the time in
the probes is given too.
"""
import argparse
import time
from contextlib import nullcontext
from dataclasses import astuple, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from accounts import timing_bpf
from harness.jdk import find_jdk
from harness.natives import load_natives
from rounds import interleave, mean_ratio
from twins import Reading, Twins

LOOPS = ["arena", "buffer", "file", "gunzip", "socket", "allocate", "large", "finalizable", "thread", "safepoint",
         "collect", "class", "arena+leak", "gunzip+leak", "malloc", "malloc+malloc", "thread+thread", "class+loader"]
LUMPY = {"buffer", "finalizable", "safepoint", "collect", "class", "class+loader"}  # these do nothing in some seconds
UNLOADING = {"class", "class+loader"}
WAITING = {"thread", "thread+thread"}
FLAGS = ["-XX:+UseG1GC", "-Xms512m", "-Xmx512m"]
WARM_UP_CPU_S, QUIET_S, KEPT_ONE_IN = 4, 1.5, 1000
ROUNDS_PER_JVM = 16  # a leak of threads reaches thousands in that time


def start_loop(name, start_jvm):
    jvm = start_jvm()
    loop, _, leak = name.partition("+")
    if loop == "malloc":
        with TemporaryDirectory() as folder:
            load_natives(jvm, Path(folder))
    jvm.call("Loops.start", loop)
    if leak == "leak":
        jvm.call("Loops.keepOneIn", KEPT_ONE_IN)
    elif leak:
        jvm.call("Outside.leak", leak)
    return jvm, partial(jvm.call, "Loops.done")


def take_turn(twins, watching, seconds):
    with watching() as tracer:
        readings = [twins.read(tracer)]
        for _ in range(seconds):
            time.sleep(1)
            readings.append(twins.read(tracer))
    return [replace(later - earlier, daemon_s=0) for earlier, later in zip(readings, readings[1:])]


def take_whole_cycles(twins, watching, seconds):
    """From one unloading to another, so that each turn pays for the classes that it made. The attach is part of it."""
    def read_at_unloading(tracer=None):
        return replace(twins.read(tracer, after="Loops.awaitUnloading"), daemon_s=0)

    before = read_at_unloading()
    with watching() as tracer:
        time.sleep(seconds)
        return [read_at_unloading(tracer) - before]


def turn_hot(twins, watching):
    twins.jvm.call("Loops.pause")
    with watching() as tracer:
        time.sleep(QUIET_S)
        before = twins.read(tracer)
        twins.jvm.call("Loops.resume")
        time.sleep(1)
        return [replace(twins.read(tracer) - before, daemon_s=0)]


def total(seconds):
    """A second that went to the collector has no pace of its own."""
    return Reading(*map(sum, zip(*map(astuple, seconds))))


def between_rests(turn, rest):
    """Returns the unwatched seconds around a turn, and its own."""
    before, seconds = rest(), turn()
    return before + rest(), seconds


def run_rounds(name, count, arguments):
    start_twin = partial(start_loop, "allocate" if name in LUMPY - UNLOADING else "thread" if name in WAITING else name)
    short_s = arguments.trace if name in LUMPY - UNLOADING else arguments.turn
    take = take_whole_cycles if name in UNLOADING else take_turn
    with timing_bpf(), Twins(find_jdk(25), FLAGS, partial(start_loop, name), WARM_UP_CPU_S, start_twin) as twins:
        if name in WAITING:
            twins.give_twin_bursts()
        if name in UNLOADING:
            twins.give_twin_half()
        rivals = {} if arguments.alone else twins.rivals(arguments.async_profiler)
        turns = {side: partial(take, twins, watching, short_s) for side, watching in rivals.items()}
        turns["jleakbpf"] = partial(take, twins, twins.under_jleakbpf, arguments.trace)
        sides = {side: partial(between_rests, turn, partial(take, twins, nullcontext, short_s))
                 for side, turn in turns.items()}
        if not arguments.steady:
            sides["turning hot"] = lambda: (turn_hot(twins, nullcontext), turn_hot(twins, twins.under_jleakbpf))
        return interleave(count, sides)


def rounds_of_each_jvm(rounds):
    return [min(rounds - done, ROUNDS_PER_JVM) for done in range(0, rounds, ROUNDS_PER_JVM)]


def measure(name, arguments):
    rounds = [turns for count in rounds_of_each_jvm(arguments.rounds) for turns in run_rounds(name, count, arguments)]

    def kept(side, seconds=slice(None), pace=Reading.pace):
        return mean_ratio([(pace(total(turns[side][0])), pace(total(turns[side][1][seconds]))) for turns in rounds])

    def seconds_of(*sides):
        return [second for turns in rounds for side in sides if side in turns for second in turns[side][1]]

    figures = [f"{side} {kept(side)}" for side in sorted(rounds[0]) if side != "turning hot" or name not in LUMPY]
    if name not in LUMPY:
        worst = min(kept("jleakbpf", slice(second, second + 1)) for second in range(arguments.trace))
        figures += [f"from its third second {kept('jleakbpf', slice(2, None))}", f"its worst second {worst}"]
    if name in WAITING:
        figures.append(f"by the clock {kept('jleakbpf', pace=Reading.pace_by_clock)}")
    if name in UNLOADING:
        figures.append(f"without its twin {kept('jleakbpf', pace=Reading.pace_alone)}")
    traced = seconds_of("jleakbpf")
    dearest_s = max(part.in_probes_s() / part.clock_s for part in seconds_of("jleakbpf", "turning hot"))
    print(f"{name}: {'; '.join(figures)}; "
          f"in the probes {sum(map(Reading.in_probes_s, traced)) / sum(second.jvm_s for second in traced):.1%}, "
          f"and at most {1e3 * dearest_s:.0f} ms in a second", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--trace", type=int, default=8, help="the seconds of jleakbpf's turn")
    parser.add_argument("--turn", type=int, default=2, help="those of the others")
    parser.add_argument("--only", choices=LOOPS, nargs="+")
    parser.add_argument("--alone", action="store_true", help="leave out the other tools")
    parser.add_argument("--steady", action="store_true", help="leave out the loop that turns hot")
    parser.add_argument("--async-profiler", metavar="ASPROF", help="the path of an installed asprof")
    arguments = parser.parse_args()
    print(f"{arguments.rounds} rounds; throughput kept (95% interval)")
    for name in arguments.only or LOOPS:
        measure(name, arguments)


if __name__ == "__main__":
    main()
