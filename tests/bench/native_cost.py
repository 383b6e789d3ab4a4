"""Measures what the native source costs: for each handle, to other processes, and to Tomcat serving gzip."""
import argparse
import os
import resource
import statistics
import subprocess
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from accounts import cpu_seconds
from harness.jdk import installed_jdk
from harness.jvm import Jvm
from harness.tomcat import Tomcat
from harness.tracer import Tracer
from rounds import interleave, jvm_in_folder, mean_ratio, summary

CLASSES = {"buffer": "java.nio.DirectByteBuffer", "memory": "<native memory>", "inflater": "java.util.zip.Inflater",
           "deflater": "java.util.zip.Deflater", "file": "<file>", "socket": "<socket>"}
HANDLES, OPENS, STARTS = 2_000, 50_000, 30
CLIENTS, WARM_UP_RESPONSES, SETTLING_S, TURN_S = 4, 10_000, 2, 1
THROUGHPUT_TARGET = 0.97


@contextmanager
def tracing(jvm, folder):
    with Tracer(jvm.pid, [], folder) as tracer:
        tracer.await_tracing()
        yield tracer


def created(report, kind):
    return sum(site["created"] for site in report["sites"]
               if (site["source"], site["class"]) == ("native", CLASSES[kind]))


def time_handles(jvm):
    return {kind: jvm.call("NativeCost.nanosEach", kind, HANDLES) for kind in CLASSES}


def time_opens():
    start = time.thread_time_ns()
    for _ in range(OPENS):
        os.close(os.open(os.devnull, os.O_RDONLY))
    return (time.thread_time_ns() - start) / OPENS


def time_starts():
    """The kernel considers a file's probes whenever a process maps it."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    for _ in range(STARTS):
        subprocess.run(["true"], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1e9 / STARTS


def time_everything(jvm):
    """This process stands for the others: it has the JVM's C library, and is never traced."""
    return {"handles": time_handles(jvm), "open and close a file": time_opens(), "start a program": time_starts()}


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
    for name in "open and close a file", "start a program":
        print_added(name, [[side[name] for side in pair] for pair in pairs])


def serve_turn(clients, pids):
    def read():
        return clients.call("Load.answered"), time.monotonic(), cpu_seconds(pids)

    time.sleep(SETTLING_S)
    before = read()
    time.sleep(TURN_S)
    responses, seconds, cpu = (end - start for start, end in zip(before, read()))
    return {"responses": responses, "a second": responses / seconds, "a CPU second": responses / cpu}


def serve_traced_turn(server, clients, folder):
    with tracing(server, folder) as tracer:
        turn = serve_turn(clients, [server.pid, tracer.process.pid])
        assert created(tracer.stop(), "deflater") >= turn["responses"] - CLIENTS, "the pages are not compressed"
    return turn


def measure_tomcat(jdk, count):
    with ExitStack() as stack:
        def new_folder():
            return Path(stack.enter_context(TemporaryDirectory()))

        def start_jvm(*flags, **options):
            return stack.enter_context(Jvm(jdk, flags, new_folder(), **options))

        tomcat = Tomcat(start_jvm, "-XX:+UseG1GC", "-Xms256m", "-Xmx256m", compression="on")
        clients = tomcat.load("/listing", CLIENTS, pause_ms=0)
        while clients.call("Load.answered") < WARM_UP_RESPONSES:
            time.sleep(0.5)
        rounds = interleave(count, {"plain": partial(serve_turn, clients, [tomcat.jvm.pid]),
                                    "traced": partial(serve_traced_turn, tomcat.jvm, clients, new_folder())})
    print(f"Tomcat serving gzip, {count} rounds of {TURN_S} s a side; the target is a ratio of {THROUGHPUT_TARGET}")
    for rate in "a second", "a CPU second":
        pairs = [(sides["plain"][rate], sides["traced"][rate]) for sides in rounds]
        plain, traced = zip(*pairs)
        print(f"    responses {rate}: {summary(plain, 0)} untraced, {summary(traced, 0)} traced; "
              f"ratio {mean_ratio(pairs)}")


def main():
    parts = {"handles": (measure_handles, 9), "tomcat": (measure_tomcat, 40)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, help="default: 9 for handles, 40 for tomcat")
    parser.add_argument("--only", choices=parts)
    arguments, jdk = parser.parse_args(), installed_jdk()
    print(f"JDK {jdk.version}; median (lowest to highest); ratios are traced over untraced (95% interval)", flush=True)
    for name, (measure, rounds) in parts.items():
        if arguments.only in (None, name):
            measure(jdk, arguments.rounds or rounds)


if __name__ == "__main__":
    main()
