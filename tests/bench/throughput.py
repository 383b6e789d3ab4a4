"""Measures what services and a loop that only allocates keep under jleakbpf, JFR and async-profiler.

Work is divided by the CPU time of the JVM and of whatever watches it. jleakbpf's turn starts with its attach.
"""
import argparse
import time
from contextlib import nullcontext
from functools import partial

from accounts import timing_bpf
from harness.jdk import installed_jdk
from harness.jvm import workload_classes
from harness.tomcat import Tomcat
from rounds import interleave, mean_ratio, summary
from twins import TRAP_S, Twins

WARM_UP_CPU_S = 15
H2_JAR = "/usr/share/java/h2.jar"


def start_loop(start_jvm):
    jvm = start_jvm()
    jvm.call("Loops.start", "allocate")
    return jvm, partial(jvm.call, "Loops.done")


def start_h2(start_jvm):
    jvm = start_jvm(classes=f"{workload_classes()}:{H2_JAR}")
    jvm.call("Work.query")
    return jvm, partial(jvm.call, "Work.steps")


def start_tomcat(start_jvm, **connector_attributes):
    tomcat = Tomcat(start_jvm, **connector_attributes)
    return tomcat.jvm, partial(tomcat.load("/listing", pause_ms=0).call, "Load.answered")


WORKLOADS = {"loop": start_loop, "h2": start_h2, "tomcat": start_tomcat,
             "gzip": partial(start_tomcat, compression="on"),
             "connections": partial(start_tomcat, maxKeepAliveRequests="1")}


def take_turn(twins, watching, seconds):
    with watching() as tracer:
        first = twins.read(tracer)
        time.sleep(seconds / 2)
        middle = twins.read(tracer)
        time.sleep(seconds / 2)
        last = twins.read(tracer)
    return {"whole": last - first, "later half": last - middle}


def print_direct_account(turns, part):
    costs = {"traps": lambda turn: turn.hits * TRAP_S, "BPF": lambda turn: turn.bpf_s,
             "daemon": lambda turn: turn.daemon_s, "in all": lambda turn: turn.in_probes_s() + turn.daemon_s}
    print(f"        {part}, in ms per CPU second: " + "; ".join(
        f"{name} {summary([1e3 * cost(turn[part]) / turn[part].jvm_s for turn in turns], 1)}"
        for name, cost in costs.items()), flush=True)


def measure(name, arguments):
    flags = ["-XX:+UseG1GC", f"-Xms{arguments.heap}", f"-Xmx{arguments.heap}"]
    with Twins(installed_jdk(), flags, WORKLOADS[name], WARM_UP_CPU_S) as twins:
        ours = {"jleakbpf": twins.under_jleakbpf, "--no-surveys": partial(twins.under_jleakbpf, "--no-surveys")}
        sides = {"none": nullcontext, **ours, **twins.rivals(arguments.async_profiler)}
        rounds = interleave(arguments.rounds, {
            side: partial(take_turn, twins, watching, arguments.trace if side in ours else arguments.turn)
            for side, watching in sides.items()})
    print(f"{name}: {arguments.rounds} rounds; throughput kept (95% interval)")
    for side in list(sides)[1:]:
        pairs = [(turns["none"]["whole"].pace(), turns[side]["whole"].pace()) for turns in rounds]
        print(f"    {side}: {mean_ratio(pairs)}", flush=True)
        for part in ("whole", "later half") if side in ours else ():
            print_direct_account([turns[side] for turns in rounds], part)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--trace", type=float, default=60, help="the seconds of jleakbpf's turn")
    parser.add_argument("--turn", type=float, default=4, help="those of the others")
    parser.add_argument("--heap", default="512m", help="sets G1's region size, and so how often a sample is offered")
    parser.add_argument("--only", choices=WORKLOADS, nargs="+")
    parser.add_argument("--async-profiler", metavar="ASPROF", help="the path of an installed asprof")
    arguments = parser.parse_args()
    for name in arguments.only or WORKLOADS:
        with timing_bpf():
            measure(name, arguments)


if __name__ == "__main__":
    main()
