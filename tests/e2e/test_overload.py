"""When something runs out, counts still add up, the report says what was lost, and nothing healthy is blamed."""
import ctypes
import os
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from harness.footprint import mappings, status, status_bytes
from harness.jdk import COLLECTORS
from harness.waiting import wait_until
from reports import (EXACT, RESOURCE, Counts, assert_exact, assert_within_margin, describe, losses, resource_counts,
                     site_number, sites_of, suspects)

MB = 1 << 20
STACK_SLOTS = 1 << 16
SYS_PROCESS_MADVISE, MADV_PAGEOUT = 440, 21


@contextmanager
def stopped(tracer):
    """Meanwhile nothing drains the rings, frees stack ids or adds to the table."""
    tracer.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: status(tracer.process.pid)["State"][0] == "T", "the tracer stops")
    yield
    tracer.process.send_signal(signal.SIGCONT)


def churn(jvm, count):
    """Objects that come and go, through enough old collections for a verdict."""
    for _ in range(6):
        jvm.call("Resources.keep", 2, count)
        jvm.call("Resources.drop", 2)
        jvm.call("Resources.finalizeDropped")
        time.sleep(0.2)


def assert_shown(report, tracer, *reasons):
    for reason in reasons:
        assert report["lost"][reason] > 0, losses(report)
    assert "\nGaps in this trace:\n" in tracer.text
    assert not suspects(report), describe(suspects(report))


def numbered_sites(report, number):
    return [site for site in sites_of(report, RESOURCE) if site_number(site["stack"]) == number]


def test_a_full_table(start_jvm, attach):
    limit = 7  # too few for rationing to keep room
    jvm = start_jvm("-Xmx64m")
    tracer = attach(jvm, "--max-objects", limit)
    jvm.call("Resources.keep", 0, 1000)
    churn(jvm, 100)
    report = tracer.stop()

    assert_shown(report, tracer, "table_full")
    kept = resource_counts(report)[0]
    assert 1000 - limit <= kept.unknown <= report["lost"]["table_full"] and kept.freed == 0
    assert_within_margin(numbered_sites(report, 0), 1000)
    assert_within_margin(numbered_sites(report, 2), 0)
    assert all(site["created"] in (1000, 600) for site in sites_of(report, RESOURCE) if site["exact"])


def test_nine_in_ten_margins_hold_in_a_thinned_table(start_jvm, attach):
    """From sites that keep no entry at all to those that keep hundreds."""
    jvm = start_jvm("-Xmx256m", "-Xmn4m")
    kept = {number: 100 * (number + 1) for number in range(len(jvm.call("Resources.census")["sites"]))}
    held = []
    for _ in range(4):
        tracer = attach(jvm, "--max-objects", 2000, *EXACT)
        for number, count in kept.items():
            jvm.call("Resources.keep", number, count)
        jvm.call("Heap.collectFully")
        report = tracer.stop()

        assert_shown(report, tracer, "thinned")
        held += [abs(site["live"] + site["unknown"] - kept[site_number(site["stack"])]) <= site["live_margin"]
                 for site in sites_of(report, RESOURCE) if not site["exact"]]
    assert len(held) > 3 * len(kept) and sum(held) >= 0.9 * len(held)


def test_a_site_is_not_exact_when_its_compiled_form_was_thinned_away(start_jvm, attach):
    """The probes see the interpreted and the compiled form of a site as two stacks."""
    jvm = start_jvm("-XX:+UseSerialGC", "-Xms256m", "-Xmn128m", "-Xbatch")
    tracer = attach(jvm, "--max-objects", 1024, *EXACT)
    jvm.call("Resources.keep", 1, 1)
    jvm.call("Resources.keep", 0, 100_000)
    jvm.call("Resources.keep", 1, 1)
    report = tracer.stop()

    assert report["lost"]["thinned"] and resource_counts(report)[1] == Counts(live=1)
    assert not any(site["exact"] for site in sites_of(report, RESOURCE))
    assert_within_margin(numbered_sites(report, 0), 100_000)
    assert_within_margin(numbered_sites(report, 1), 2)


@pytest.mark.sweep
def test_a_table_that_is_not_grown_in_time(start_jvm, attach):
    count = 450_000
    jvm = start_jvm("-XX:+UseSerialGC", "-Xmx256m", "-Xmn128m")
    tracer = attach(jvm, *EXACT)
    with stopped(tracer):
        jvm.call("Resources.keep", 0, count)
    wait_until(lambda: status(tracer.process.pid)["State"][0] == "S", "the tracer has caught up")
    jvm.call("Heap.collectFully")
    report = tracer.stop()

    assert_shown(report, tracer, "table_late")
    [counts] = resource_counts(report).values()
    assert counts == Counts(live=count - counts.unknown, unknown=counts.unknown)
    assert 0 < counts.unknown <= report["lost"]["table_late"]


@pytest.mark.sweep
def test_a_full_ring_of_events(start_jvm, attach, tmp_path):
    events, batches, batch = tmp_path / "events.jsonl", 6, 100_000
    jvm = start_jvm("-XX:+UseSerialGC", "-Xmx128m")
    tracer = attach(jvm, "--events", events, "--class", RESOURCE, *EXACT)
    with stopped(tracer):
        for _ in range(batches):
            jvm.call("Resources.discard", 0, batch)
            jvm.call("Resources.finalizeDropped")
            jvm.call("Heap.collectFully")
    report = tracer.stop()

    assert_shown(report, tracer, "ring_full")
    assert resource_counts(report) == {0: Counts(freed=batches * batch)}
    with events.open() as lines:
        assert 0 < batches * batch - sum(1 for _ in lines) <= report["lost"]["ring_full"]
    events.unlink()


def test_more_stacks_than_their_ring_and_their_map_hold(start_jvm, attach):
    paths, reasons = STACK_SLOTS + 5000, ["ring_full", "stack_table_full"]
    jvm = start_jvm("-XX:+UseSerialGC", "-Xmx128m", "-Xmn64m", "-XX:TLABSize=16k", "-XX:-ResizeTLAB")
    jvm.call("Maze.discard", 0)
    tracer = attach(jvm, *EXACT)
    jvm.call("Resources.keep", 0, 100)
    with stopped(tracer):
        jvm.call("Maze.discard", paths)
        jvm.call("Maze.keepFromFurtherIn", "inflater", 3)
        jvm.call("Maze.finalizeAll")
    churn(jvm, 100)
    report = tracer.stop()

    assert_shown(report, tracer, *reasons)
    assert resource_counts(report)[0] == Counts(live=100)
    nameless = {site["source"]: site for site in sites_of(report, "<unknown>")}
    assert nameless.keys() == {"finalizable", "sampled"} and not nameless["sampled"]["exact"]
    assert any(site["source"] == "native" and site["resource"] == "zlib" and site["live"] == 3 and not site["stack"]
               for site in sites_of(report, "java.util.zip.Inflater"))
    named = sum(site["created"] for site in sites_of(report, "workloads.Maze$Prize") + sites_of(report, RESOURCE))
    assert 0 < 100 + paths + 600 - named == nameless["finalizable"]["created"]
    assert nameless["finalizable"]["created"] <= sum(report["lost"][reason] for reason in reasons)


def test_a_full_disk_spoils_only_the_files_on_it(start_jvm, attach, small_disk):
    disk = small_disk("64k")
    jvm = start_jvm("-Xmx64m")
    tracer = attach(jvm, "--objects", "--events", disk / "events.jsonl", "-o", disk / "report.html")
    jvm.call("Resources.keep", 0, 2000)
    wait_until(lambda: "No space left" in tracer.progress, "the disk is full")
    churn(jvm, 100)
    census = jvm.call("Resources.census")
    report = tracer.stop(status=1)

    assert_exact(jvm, report, census)
    assert not suspects(report), describe(suspects(report))
    assert "events.jsonl" in tracer.progress and "report.html" in tracer.progress


@pytest.fixture
def swap_file(tmp_path):
    path = tmp_path / "swap"
    path.touch(mode=0o600)
    try:
        subprocess.run(["fallocate", "--length", "256M", path], check=True)
        subprocess.run(["/sbin/mkswap", "--quiet", path], check=True)
        refusal = subprocess.run(["/sbin/swapon", path], capture_output=True, text=True)
        if refusal.returncode:
            pytest.skip(f"this kernel or file system cannot swap: {refusal.stderr}")
        yield
        subprocess.run(["/sbin/swapoff", path], check=True)
    finally:
        path.unlink()


def swap_out(jvm, at_least):
    """Pages out this process alone: its heap, metadata, compiled code and stacks."""
    libc, pidfd = ctypes.CDLL(None), os.pidfd_open(jvm.pid)

    def is_swapped_out():
        for start, size, permissions, path in mappings(jvm.pid):
            if "w" in permissions and not path.startswith("/"):
                libc.syscall(SYS_PROCESS_MADVISE, pidfd, (ctypes.c_size_t * 2)(start, size), 1, MADV_PAGEOUT, 0)
        return status_bytes(jvm.pid, "VmSwap") >= at_least and status_bytes(jvm.pid, "RssAnon") < at_least / 2

    wait_until(is_swapped_out, "the heap is in swap")
    os.close(pidfd)


@pytest.mark.sweep
@pytest.mark.parametrize("collector", COLLECTORS)
def test_a_swapped_out_heap_loses_nothing(swap_file, start_jvm, attach, collector):
    jvm = start_jvm(f"-XX:+Use{collector}GC", "-Xmx96m", "-Xmn16m")
    jvm.call("Heap.retain", 32)
    swap_out(jvm, 32 * MB)
    tracer = attach(jvm, "--objects")
    for step in [("Resources.createEverywhere", 50, 1), ("Heap.collectYoung", 2), ("Resources.finalizeDropped",),
                 ("Resources.createEverywhere", 50, 2), ("Resources.drop", 4), ("Resources.finalizeDropped",)]:
        swap_out(jvm, 32 * MB)
        jvm.call(*step)
    census = jvm.call("Resources.census")
    swap_out(jvm, 32 * MB)
    report = tracer.stop()

    assert_exact(jvm, report, census)
    assert not suspects(report), describe(suspects(report))
