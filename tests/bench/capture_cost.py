"""capture_cost.py EMPTY_PROBE: measures the time to attach, and a capture's cost as a multiple of an empty uprobe's.

Each round times one JVM with no probe, with the empty one and with jleakbpf, in a new order, so that the machine's
changes of speed cancel out in the round's ratio.
"""
import re
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from functools import partial

from harness.jdk import installed_jdk
from harness.tracer import Tracer
from rounds import interleave, jvm_in_folder, summary

ROUNDS, OBJECTS, FRAMES = 7, 20_000, 30
ATTACH_TARGET_S, RATIO_TARGET = 0.3, 3
NO_COLLECTION_IN_A_BATCH = ["-XX:+UseSerialGC", "-Xms256m", "-Xmn128m"]
MODES = {
    "interpreted": ["-Xint"],
    "compiled": ["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,workloads.CaptureCost::nest*"],
}


def file_offset_of_capture_hook(libjvm):
    symbols = subprocess.check_output(["nm", libjvm], text=True)
    address = int(re.search(r"^(\w+) [tT] _ZN13InstanceKlass18register_finalizerE\w+$", symbols, re.M)[1], 16)
    sections = subprocess.check_output(["readelf", "--sections", "--wide", libjvm], text=True)
    text_address, text_offset = re.search(r" \.text +PROGBITS +(\w+) (\w+)", sections).groups()
    return address - int(text_address, 16) + int(text_offset, 16)


@contextmanager
def empty_probe(command):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as probe:
        assert probe.stdout.readline() == b"attached\n"
        yield


@contextmanager
def jleakbpf(jvm, folder, attach_times):
    start = time.monotonic()
    with Tracer(jvm.pid, ["--max-cpu", 100], folder) as tracer:
        tracer.await_tracing()
        attach_times.append(time.monotonic() - start)
        yield
        [site] = [site for site in tracer.stop()["sites"] if site["class"] == "workloads.CaptureCost$Item"]
        assert (site["created"], site["unknown"], len(site["stack"])) == (OBJECTS, 0, FRAMES)


def time_batch(jvm, probe):
    with probe():
        return jvm.call("CaptureCost.nanosPerObject", OBJECTS)


def measure_rounds(jvm, probes):
    """Returns, for each round, {name of the probe: nanoseconds per object}."""
    for _ in range(3):
        time_batch(jvm, nullcontext)
    return interleave(ROUNDS, {name: partial(time_batch, jvm, probe) for name, probe in probes.items()})


def print_costs(mode, rounds):
    empty, capture = ([nanos[probe] - nanos["none"] for nanos in rounds] for probe in ("empty", "jleakbpf"))
    ratios = [ours / theirs for ours, theirs in zip(capture, empty)]
    print(f"{FRAMES} {mode} frames: an empty uprobe adds {summary(empty, 0)} ns, a capture {summary(capture, 0)} ns")
    print(f"    ratio {summary(ratios, 1)}; the target is under {RATIO_TARGET}", flush=True)


def main(empty_probe_program):
    jdk, attach_times = installed_jdk(), []
    hook = [jdk.libjvm, hex(file_offset_of_capture_hook(jdk.libjvm))]
    print(f"JDK {jdk.version}, {ROUNDS} rounds of {OBJECTS:,} objects; median (lowest to highest)", flush=True)
    for mode, flags in MODES.items():
        with jvm_in_folder(jdk, NO_COLLECTION_IN_A_BATCH + flags) as (jvm, folder):
            print_costs(mode, measure_rounds(jvm, {
                "none": nullcontext,
                "empty": lambda: empty_probe([empty_probe_program, str(jvm.pid), *hook]),
                "jleakbpf": lambda: jleakbpf(jvm, folder, attach_times),
            }))
    print(f"From start to Tracing: {summary(attach_times, 2)} s; the target is under {ATTACH_TARGET_S} s")


if __name__ == "__main__":
    main(sys.argv[1])
