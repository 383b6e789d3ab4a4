"""Every program loads on this kernel, and traces exactly. The workloads are small, as the machine is emulated.

The verifier skips the code that a JVM's settings turn off, so each collector and source is a case of its own.
The cases run in one process and in order: the last one looks at what the others loaded."""
import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness.concurrent_modes import MODES
from harness.footprint import descriptors
from harness.tracer import tracer_path
from native_counts import assert_native_resources_are_counted
from private_stacks import has_private_stack, plain_probe_gets_private_stack
from reports import EXACT, RESOURCE, assert_exact, losses, resource_counts, sites_of
from scenarios import await_rests, trace_in_shifts
from test_chosen_classes import ALLOCATIONS, LINK, METHODS, by_method
from test_concurrent import QUIET_WHEN_IDLE, report_at_rest
from test_stacks import WITNESS, reported_stacks, true_stacks

# Under emulation C2 would take most of a CPU.
SMALL_JVM = ["-Xms64m", "-Xmx64m", "-XX:TieredStopAtLevel=1"]
PAUSING = [(8, "G1"), (17, "G1"), (25, "G1"), (17, "Parallel"), (25, "Parallel"), (21, "Serial")]
CONCURRENT = ["17-ZGC", "25-GenZGC", "21-Shenandoah", "25-GenShenandoah"]

verified_instructions = Counter()  # the most that each program has taken


def programs_of(tracer):
    """{name: the fields of its fdinfo} of each program that the tracer holds."""
    listing = subprocess.run(["bpftool", "--json", "prog"], capture_output=True, check=True).stdout
    names = {program["id"]: program.get("name") for program in json.loads(listing)}
    return {names[int(info["prog_id"])]: info for info in descriptors(tracer.process.pid) if "verified_insns" in info}


def all_programs():
    bpf_object = Path(tracer_path()).with_suffix(".bpf.o")
    symbols = subprocess.run(["objdump", "--syms", bpf_object], capture_output=True, text=True, check=True).stdout
    return set(re.findall(r" g +F (?!\.text)\S+\s+\w+ (\w+)$", symbols, re.M))


@pytest.fixture
def trace(attach, monkeypatch):
    monkeypatch.setenv("JLEAKBPF_DEBUG", "1")  # a refusal then shows the end of the verifier's log

    def start(jvm, *options):
        tracer = attach(jvm, *EXACT, *options)
        programs = programs_of(tracer)
        for name, info in programs.items():
            verified_instructions[name] = max(verified_instructions[name], int(info["verified_insns"]))
        sharing = [name for name, info in programs.items() if has_private_stack(int(info["prog_id"]))]
        assert programs and not sharing, f"these must begin with use_own_stack(): {sharing}"
        return tracer

    return start


def create_and_collect(jvm, collect):
    for seed in range(3):
        jvm.call("Resources.createEverywhere", 4, seed)
        collect()
    jvm.call("Resources.drop", 4)


def assert_followed(jvm, report, census):
    assert_exact(jvm, report, census)
    counts = resource_counts(report).values()
    assert sum(site.live for site in counts) > 0 and sum(site.freed for site in counts) > 0


@pytest.mark.parametrize("version, collector", PAUSING)
def test_objects_are_followed_through_pauses(start_jvm, trace, collector):
    marks_at_once = ["-XX:InitiatingHeapOccupancyPercent=0"]
    jvm = start_jvm(*SMALL_JVM, f"-XX:+Use{collector}GC", "-Xmn4m", "-XX:MaxTenuringThreshold=2", *marks_at_once,
                    log_gc=True)
    tracer = trace(jvm, "--objects")
    create_and_collect(jvm, lambda: jvm.call("Heap.collectYoung", 2))
    jvm.call("Resources.finalizeDropped")
    jvm.call("Blocker.block", "SLEEP")
    jvm.call("Resources.drop", 8)
    jvm.call("Resources.queueDropped")
    census = jvm.call("Resources.census")
    report = tracer.stop()

    assert_followed(jvm, report, census)
    assert report["collector"] == collector and resource_counts(report)[8].queued > 0
    assert jvm.gc_log.count("young") > 0 and jvm.gc_log.count("full") > 0
    assert any(site["source"] == "sampled" for site in report["sites"])


@pytest.mark.parametrize("version, mode", [pytest.param(MODES[name].version, MODES[name], id=name)
                                           for name in CONCURRENT])
def test_objects_are_followed_through_cycles(start_jvm, trace, mode):
    jvm = start_jvm(*SMALL_JVM, *mode.flags, *QUIET_WHEN_IDLE, log_gc=True)
    tracer = trace(jvm, "--objects")
    create_and_collect(jvm, lambda: jvm.call("Heap.collectFully"))
    report, census = report_at_rest(jvm, tracer)

    assert_followed(jvm, report, census)
    assert report["collector"] == mode.name and jvm.gc_log.count("cycle") > 0


@pytest.mark.parametrize("version, flag", [(21, "-XX:+UseG1GC"), (25, "-XX:+UseZGC")])
def test_virtual_threads_have_their_stacks_and_names(start_jvm, trace, tmp_path, flag):
    threads, per_thread = 10, 5
    events = tmp_path / "events.jsonl"
    jvm = start_jvm(*SMALL_JVM, flag, "-Djdk.virtualThreadScheduler.parallelism=1")
    tracer = trace(jvm, "--events", events, "--class", WITNESS)
    assert jvm.call("VirtualThreads.create", threads, per_thread) > 0
    report = tracer.stop()

    assert losses(report) == {} and reported_stacks(report) == true_stacks(jvm)
    assert Counter(json.loads(line)["thread"] for line in events.read_text().splitlines()) == {
        f"virtual-{number}": per_thread for number in range(threads)}


@pytest.mark.parametrize("version", [25])
def test_full_frames_reach_into_the_jvm(start_jvm, trace):
    jvm = start_jvm(*SMALL_JVM)
    tracer = trace(jvm, "--frames", "full", "--objects")
    create_and_collect(jvm, lambda: jvm.call("Resources.finalizeDropped"))
    jvm.call("Resources.finalizeDropped")
    census = jvm.call("Resources.census")
    report = tracer.stop()

    assert_followed(jvm, report, census)
    assert all(any("register_finalizer" in frame["method"] for frame in site["stack"])
               for site in sites_of(report, RESOURCE))


@pytest.mark.parametrize("version, probes, frames", [
    pytest.param(None, [ALLOCATIONS], "java", id="installed-allocations"),
    pytest.param(None, [ALLOCATIONS, METHODS], "java", id="installed-both"),
    pytest.param(8, [ALLOCATIONS, METHODS], "full", id="8-both-full")])
def test_a_chosen_class_is_exact(start_jvm, trace, probes, frames):
    rounds, kept = 20, 2
    jvm = start_jvm(*SMALL_JVM, *probes)
    jvm.call("Links.create", 0)  # every call traps once we trace, so load the classes before
    jvm.call("Heap.collectFully")
    tracer = trace(jvm, "--class", LINK, "--frames", frames)
    jvm.call("Links.create", rounds)
    jvm.call("Heap.collectFully")
    report = tracer.stop()
    for site in report["sites"]:
        site["stack"] = [frame for frame in site["stack"] if "kind" not in frame]

    assert losses(report) == {}
    assert {(site["source"], site["exact"]) for site in report["sites"]} == {("usdt", True)}
    assert (by_method(report, "created")["chained"], by_method(report, "live")["chained"]) == (rounds, kept)
    assert METHODS not in probes or by_method(report, "constructors")["chained"] == {"()V": rounds}


def test_native_resources_are_counted(start_jvm, trace):
    assert_native_resources_are_counted(start_jvm(*SMALL_JVM), trace)


def test_the_sampling_probes_come_back_after_each_rest(start_jvm, trace):
    _, tracer = trace_in_shifts(start_jvm, lambda jvm, *options: trace(jvm, *options, "--max-cpu", 2))
    before = await_rests(tracer, 2)
    await_rests(tracer, before["lost"]["sampling_rested"] + 5)
    report = tracer.stop()

    assert report["sampling"]["offered"] > before["sampling"]["offered"] and not report["lost"]["sampling_refused"]


def test_private_stacks_begin_with_linux_6_13():
    """If a later kernel gives none, it no longer shows that our programs avoid them."""
    release = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    assert plain_probe_gets_private_stack() == (release >= (6, 13))


@pytest.mark.parametrize("version", [17])
def test_threads_that_share_a_cpu_keep_their_objects_apart(start_jvm, attach):
    """The threads spend much of their time in a probe, so they are often preempted there."""
    jvm = start_jvm(*SMALL_JVM, "-XX:+UseSerialGC", launcher=["taskset", "--cpu-list", "0"])
    tracer = attach(jvm, "--objects", *EXACT)
    jvm.call("Resources.createEverywhere", 600, 1)
    jvm.call("Resources.finalizeDropped")
    census = jvm.call("Resources.census")

    assert_followed(jvm, tracer.stop(), census)


def test_the_cases_above_loaded_every_program(capsys):
    assert set(verified_instructions) == all_programs() != set()
    with capsys.disabled():
        print(f"\n{len(verified_instructions)} programs; most instructions verified:",
              verified_instructions.most_common(3))
