"""Measures the agent: its cost beside many small JVMs, how soon it attaches, and what short-lived JVMs leave behind."""
import argparse
import os
import time
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from accounts import cpu_seconds
from harness import footprint
from harness.agent import Agent, new_tag
from harness.jdk import COLLECTORS, VERSIONS, find_jdk, installed_jdk
from harness.waiting import wait_until
from rounds import jvm_in_folder, summary

SMALL = ["-Xmx32m", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
SCRAPE_INTERVAL_S, SETTLING_S = 15, 15
PATIENT_POLL_S, JVMS_PER_READING = 0.25, 50
MB = 1e6

Holdings = namedtuple("Holdings", "descriptors threads maps resident_bytes bpf_bytes")


def thread_count(agent):
    return int(footprint.status(agent.process.pid)["Threads"])


def holdings(agent):
    pid = agent.process.pid
    objects = footprint.bpf_objects(pid)
    return Holdings(len(footprint.descriptors(pid)), thread_count(agent), sum(kind == "map" for kind, _ in objects),
                    footprint.resident_bytes_without_maps(pid), footprint.locked_bytes(objects))


def describe(held):
    return (f"{held.descriptors} descriptors, {held.threads} threads, {held.maps} BPF maps; "
            f"{held.resident_bytes / MB:.1f} MB resident + {held.bpf_bytes / MB:.1f} MB of BPF = "
            f"{(held.resident_bytes + held.bpf_bytes) / MB:.1f} MB")


def cpu_s(agent):
    return cpu_seconds([agent.process.pid])


@contextmanager
def agent_with_tag():
    tag = new_tag()
    with TemporaryDirectory() as folder, Agent(["--data-dir", f"{folder}/data"], tag, Path(folder)) as agent:
        yield agent, tag


def serve(agent, jvms, seconds):
    """Once a second each JVM makes finalizable objects and garbage. Returns the agent's share of a core."""
    began_s, began_cpu_s = time.monotonic(), cpu_s(agent)
    with ThreadPoolExecutor(len(jvms)) as pool:
        for second in range(seconds):
            list(pool.map(lambda jvm: jvm.call("AgentCost.serve", second), jvms))
            if second % SCRAPE_INTERVAL_S == 0:
                assert agent.total("traced_jvms") == len(jvms), agent.progress
            time.sleep(max(0, began_s + second + 1 - time.monotonic()))
    return (cpu_s(agent) - began_cpu_s) / (time.monotonic() - began_s)


def measure_steady(count, seconds):
    jdks = [jdk for jdk in map(find_jdk, VERSIONS) if jdk]
    jvms, delays = [], []
    with agent_with_tag() as (agent, tag), ExitStack() as running:
        for number in range(count):
            flags = [tag, *SMALL, f"-XX:+Use{COLLECTORS[number % len(COLLECTORS)]}GC"]
            began_s = time.monotonic()
            jvms.append(running.enter_context(jvm_in_folder(jdks[number % len(jdks)], flags))[0])
            agent.await_tracing(jvms[-1].pid)
            delays.append(time.monotonic() - began_s)
        print(f"From a JVM's start to its attach: {summary(delays, 2)} s (target: 2)")
        serve(agent, jvms, SETTLING_S)
        print(f"CPU with {count} JVMs: {serve(agent, jvms, seconds):.2%} of a core (target: 2%)")
        print(f"Holding: {describe(holdings(agent))} (target: 250)")
        print(f"A scrape: {len(agent.get('/metrics').body) / 1000:.0f} kB; lost: {agent.total('lost_total'):.0f}")


def measure_churn(count, at_once):
    jdk = installed_jdk()
    with agent_with_tag() as (agent, tag), ThreadPoolExecutor(at_once) as pool:
        def live_briefly(_):
            with jvm_in_folder(jdk, [tag, *SMALL, "-Xint", "-XX:+UseSerialGC"]) as (jvm, _):
                wait_until(lambda: time.sleep(PATIENT_POLL_S) or f"Tracing pid {jvm.pid} " in agent.progress,
                           "it is traced")
                jvm.call("Resources.keep", 0, 100)

        def settle():
            agent.await_total("traced_jvms", 0)
            wait_until(lambda: thread_count(agent) <= idle.threads, "it has let go")
            time.sleep(2)
            return holdings(agent)

        wait_until(lambda: agent.get("/readyz").status == 200, "it is ready")
        time.sleep(1)  # until it has closed that connection
        idle = holdings(agent)
        print(f"At the start: {describe(idle)}")
        done = 0
        for total in [*range(JVMS_PER_READING, count, JVMS_PER_READING), count]:
            list(pool.map(live_briefly, range(done, total)))
            done = total
            print(f"After {done} JVMs: {describe(settle())}")
        print(f"CPU to attach and let go: {cpu_s(agent) / count:.2f} s for each JVM")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jvms", type=int, default=30, help="how many run side by side; 0 skips that part")
    parser.add_argument("--seconds", type=int, default=60, help="for how long they are measured")
    parser.add_argument("--short-lived", type=int, default=500, help="how many come and go; 0 skips that part")
    parser.add_argument("--at-once", type=int, default=8, help="how many of those live at a time")
    arguments = parser.parse_args()
    if arguments.jvms:
        measure_steady(arguments.jvms, arguments.seconds)
    if arguments.short_lived:
        measure_churn(arguments.short_lived, arguments.at_once)
    print(f"Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
