"""Measures what an untraced process keeps of its loop of system calls, while a JVM on the same C library is traced.

The traced JVM is level, or leaks descriptors, mappings and blocks of malloc, so that every probe in that library is on.
"""
import argparse
import time
from contextlib import contextmanager, nullcontext
from functools import partial

from harness.jdk import find_jdk
from harness.natives import load_natives
from harness.tracer import Tracer
from loops import FLAGS, WARM_UP_CPU_S, rounds_of_each_jvm, start_loop
from rounds import interleave, jvm_in_folder, mean_ratio
from twins import Twins

LEAKS = {"malloc": "<malloc in libblocks.so>", "mapping": "<mapping>", "pipe": "<pipe>"}
SETTLING_S = 3


@contextmanager
def traced(jvm, folder, site_classes):
    (folder / "report.json").unlink(missing_ok=True)
    with Tracer(jvm.pid, ["-i", "1s"], folder) as tracer:
        tracer.await_interim_report(lambda report: site_classes <= {site["class"] for site in report["sites"]})
        yield
        tracer.stop()


def run_rounds(twins, leaks, count, seconds):
    """Both sides share a JVM that has settled. Just after one starts, the ratio to the twin is up to 3% higher."""
    with jvm_in_folder(find_jdk(25), ["-Xmx64m"]) as (jvm, folder):
        def take_turn(is_traced):
            with traced(jvm, folder, set(leaks.values())) if is_traced else nullcontext():
                return twins.measure(seconds).pace()

        load_natives(jvm, folder)
        for kind in leaks:
            jvm.call("Outside.leak", kind)
        time.sleep(SETTLING_S)
        return interleave(count, {side: partial(take_turn, side) for side in (False, True)})


def measure(leaks, arguments):
    start, start_twin = partial(start_loop, "file"), partial(start_loop, "allocate")
    with Twins(find_jdk(25), FLAGS, start, WARM_UP_CPU_S, start_twin) as twins:
        rounds = [turns for count in rounds_of_each_jvm(arguments.rounds)
                  for turns in run_rounds(twins, leaks, count, arguments.turn)]
    return mean_ratio([(turns[False], turns[True]) for turns in rounds])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--turn", type=int, default=3, help="the seconds of a turn")
    arguments = parser.parse_args()
    print(f"While no account grows it keeps {measure({}, arguments)} (target: 0.99)", flush=True)
    print(f"While three grow it keeps {measure(LEAKS, arguments)} (target: 0.97)")


if __name__ == "__main__":
    main()
