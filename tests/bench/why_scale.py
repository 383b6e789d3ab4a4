"""Measures the time and memory that `why` takes for a heap dump of small objects, and for a tenth of it."""
import argparse
import os
import subprocess
import time

from harness.jdk import installed_jdk
from harness.tracer import Tracer, tracer_path
from rounds import jvm_in_folder


def measure(capture, dump):
    started = time.monotonic()
    with subprocess.Popen([tracer_path(), "why", capture, dump], stdout=subprocess.PIPE, text=True) as process:
        text = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0 and "static field workloads.BigHeap.nodes" in " ".join(text.split()), text
    return (f"{time.monotonic() - started:.1f} s | {usage.ru_utime + usage.ru_stime:.1f} s | "
            f"{usage.ru_maxrss >> 10:,} MB")


def run(megabytes, compressed):
    jdk = installed_jdk()
    with jvm_in_folder(jdk, ["-XX:+UseParallelGC", f"-Xms{2 * megabytes}m", f"-Xmx{2 * megabytes}m"]) as (jvm, folder):
        capture, dump = folder / "big.jleak", folder / "big.hprof"
        with Tracer(jvm.pid, ["-o", capture], folder) as tracer:
            tracer.await_tracing()
            jvm.call("BigHeap.fill", megabytes)
            jvm.dump_heap(dump, "-all", *(["-gz=1"] if compressed else []))
            tracer.stop()
        jvm.exit()
        print(f"| {dump.stat().st_size >> 20:,} MB | {measure(capture, dump)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=2048, help="of the larger dump, before compression")
    parser.add_argument("--gzip", action="store_true")
    options = parser.parse_args()
    print("| File | Time | CPU time | Peak memory |\n|---|---|---|---|")
    for megabytes in options.megabytes // 10, options.megabytes:
        run(megabytes, options.gzip)


if __name__ == "__main__":
    main()
