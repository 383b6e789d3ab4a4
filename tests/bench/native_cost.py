"""Measures what the native source costs while its probes are on: for each handle, and to other processes."""
import argparse
import resource
import statistics
import subprocess
from contextlib import contextmanager
from functools import partial

from harness.jdk import installed_jdk
from harness.tracer import Tracer
from rounds import interleave, jvm_in_folder, mean_ratio, summary

CLASSES = {"buffer": "java.nio.DirectByteBuffer", "memory": "<native memory>", "inflater": "java.util.zip.Inflater",
           "deflater": "java.util.zip.Deflater", "file": "<file>", "socket": "<socket>"}
HANDLES, STARTS = 2_000, 30


@contextmanager
def tracing(jvm, folder):
    with Tracer(jvm.pid, ["--max-cpu", 100], folder) as tracer:
        tracer.await_tracing()
        yield tracer


def created(report, kind):
    return sum(site["created"] for site in report["sites"]
               if (site["source"], site["class"]) == ("native", CLASSES[kind]))


def time_handles(jvm):
    return {kind: jvm.call("NativeCost.nanosEach", kind, HANDLES) for kind in CLASSES}


def time_starts():
    """The kernel considers a file's probes whenever a process maps it."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    for _ in range(STARTS):
        subprocess.run(["true"], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1e9 / STARTS


def time_everything(jvm):
    """This process stands for the others: it has the JVM's C library, and is never traced."""
    return {"handles": time_handles(jvm), "start a program": time_starts()}


def time_everything_traced(jvm, folder):
    with tracing(jvm, folder) as tracer:
        nanos = time_everything(jvm)
        report = tracer.stop()
    assert all(created(report, kind) >= HANDLES for kind in CLASSES)
    return nanos


def print_added(name, pairs):
    print(f"    {name}: {statistics.median(plain for plain, _ in pairs):,.0f} ns untraced, "
          f"{summary([traced - plain for plain, traced in pairs], 0)} added; ratio {mean_ratio(pairs)}")


def measure_handles(jdk, count):
    with jvm_in_folder(jdk, ["-XX:+UseSerialGC", "-Xms256m", "-Xmn128m", "-Xbatch"]) as (jvm, folder):
        for _ in range(5):
            time_handles(jvm)
        rounds = interleave(count, {"plain": partial(time_everything, jvm),
                                    "traced": partial(time_everything_traced, jvm, folder)})
    pairs = [(sides["plain"], sides["traced"]) for sides in rounds]
    print(f"The traced JVM, {count} rounds of {HANDLES:,} handles")
    for kind in CLASSES:
        for step in ["acquire"] if kind == "buffer" else ["acquire", "release"]:
            print_added(f"{kind}, {step}", [[side["handles"][kind][step] for side in pair] for pair in pairs])
    print("Another process, meanwhile")
    print_added("start a program", [[side["start a program"] for side in pair] for pair in pairs])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    arguments, jdk = parser.parse_args(), installed_jdk()
    print(f"JDK {jdk.version}; median (lowest to highest); ratios are traced over untraced (95% interval)", flush=True)
    measure_handles(jdk, arguments.rounds)


if __name__ == "__main__":
    main()
