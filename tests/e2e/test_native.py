"""Direct memory, zlib streams and descriptors."""
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from cases import INSTALLED, case
from harness.jdk import VERSIONS
from harness.waiting import wait_until
from reports import EXACT, describe, losses, passes_through, suspects

HANDLES = "workloads.Handles"
CLASSES = {"buffer": "java.nio.DirectByteBuffer", "memory": "<native memory>", "inflater": "java.util.zip.Inflater",
           "deflater": "java.util.zip.Deflater", "file": "<file>", "channel": "<file>", "socket": "<socket>",
           "accepted": "<socket>", "socketChannel": "<socket>"}
CLOSED, KEPT, FORGOTTEN = 400, 13, 7
BUFFER_BYTES, MEMORY_BYTES = 4096, 1024
CLEANED_KINDS = ["buffer", "inflater", "deflater", "file", "socket"]
FIELDS = "created", "live", "closed", "cleaned"


def native_sites(report, fate):
    """Those of one method of Handles, but for the other ends of its connections and for files that the JDK opens."""
    return [site for site in report["sites"] if site["source"] == "native" and passes_through(site, HANDLES, fate)
            and not any(frame["method"].endswith("Peer") for frame in site["stack"])
            and (site["class"] != "<file>" or site["stack"][0]["method"].startswith("open"))]


def totals(sites, class_name, fields=FIELDS):
    return tuple(sum(site[field] for site in sites if site["class"] == class_name) for field in fields)


def started(start_jvm, *flags):
    # In search of a critical native, old JDKs open its library as they compile a native method.
    jvm = start_jvm("-Xmx128m", "-XX:MaxDirectMemorySize=64m", "-XX:+IgnoreUnrecognizedVMOptions",
                    "-XX:-CriticalJNINatives", *flags)
    jvm.call("Handles.prepare")
    return jvm


@pytest.mark.parametrize("version", [*VERSIONS, INSTALLED])
def test_each_kind_is_counted_exactly_by_its_fate(start_jvm, attach):
    jvm = started(start_jvm)
    for kind in CLASSES:  # the JDK opens files of its own on first use
        jvm.call("Handles.keep", kind, 1)
    jvm.call("Handles.runChild")
    before = jvm.call("Handles.directBytes")
    tracer = attach(jvm, "-i", "200ms", "--top", 50, *EXACT)
    for kind in CLASSES:
        if kind != "buffer":
            jvm.call("Handles.close", kind, CLOSED)
        jvm.call("Handles.keep", kind, KEPT)
    for kind in CLEANED_KINDS:
        jvm.call("Handles.forget", kind, FORGOTTEN)
    jvm.call("Handles.listFolder", 5)
    assert jvm.call("Handles.runChild") == 0
    jvm.call("Background.collectFully", 100)
    tracer.await_interim_report(lambda report: FORGOTTEN * len(CLEANED_KINDS) <= sum(
        site["cleaned"] for site in native_sites(report, "forget")))
    jvm.call("Background.stop")
    report = tracer.stop()

    assert losses(report) == {} and report["native"]["untraced"] == {}
    assert all(site["exact"] for site in report["sites"] if site["source"] == "native")
    for name, kinds in Counter(CLASSES.values()).items():
        extra = name == CLASSES["memory"]  # each block is reallocated once
        closed, kept = 0 if name == CLASSES["buffer"] else kinds * CLOSED * (1 + extra), kinds * KEPT
        forgotten = FORGOTTEN * [CLASSES[kind] for kind in CLEANED_KINDS].count(name)
        assert totals(native_sites(report, "close"), name) == (closed, 0, closed, 0), name
        assert totals(native_sites(report, "keep"), name) == (kept * (1 + extra), kept, kept * extra, 0), name
        assert totals(native_sites(report, "forget"), name) == (forgotten, 0, 0, forgotten), name
    assert totals(native_sites(report, "listFolder"), "<file>", ["live"]) == (0,)
    assert {site["class"] for site in report["sites"] if site["source"] == "native" and site["forgets_close"]} == {
        CLASSES[kind] for kind in CLEANED_KINDS if kind != "buffer"}
    assert "close() is forgotten here" in tracer.text

    assert totals(report["sites"], CLASSES["memory"], ["live_bytes"]) == (KEPT * MEMORY_BYTES,)
    native = [site for site in report["sites"] if site["source"] == "native"]
    direct_bytes = jvm.call("Handles.directBytes")
    assert totals(native, CLASSES["buffer"], ["live_bytes"]) == (direct_bytes - before,) == (KEPT * BUFFER_BYTES,)
    assert report["native"]["direct_bytes"] == {"used": direct_bytes, "limit": 64 << 20}
    assert report["native"]["descriptors"]["used"] == len(os.listdir(f"/proc/{jvm.pid}/fd"))
    assert "handles.txt" not in tracer.text + str(report)


@pytest.mark.parametrize("version", [21])
def test_libzip_may_be_loaded_after_the_attach(start_jvm, attach):
    jvm = started(start_jvm)
    assert "libzip.so" not in Path(f"/proc/{jvm.pid}/maps").read_text()
    tracer = attach(jvm)
    jvm.call("Handles.keep", "inflater", KEPT)

    assert totals(native_sites(tracer.stop(), "keep"), CLASSES["inflater"]) == (KEPT, KEPT, 0, 0)


def native_suspects(report):
    return [site for site in suspects(report) if site["source"] == "native"]


@pytest.mark.parametrize("version, kind, limit", [
    (17, "buffer", "MaxDirectMemorySize"), (25, "deflater", ""), (21, "socket", "the limit on open files"),
    (8, "file", "the limit on open files")])
def test_a_leak_leads_among_many_well_closed_handles(start_jvm, attach, kind, limit):
    jvm = started(start_jvm)
    jvm.call("Handles.inBackground", "keep", kind, 2, 0)
    jvm.call("Handles.inBackground", "close", "file" if kind == "socket" else kind, 20, 0)
    jvm.call("Background.collectFully", 250)
    report = attach(jvm, "-i", "1s").await_interim_report(native_suspects)

    leaks = native_suspects(report)
    assert [(site["verdict"], site["class"], site["finding"]) for site in leaks] == [("leak", CLASSES[kind], 1)], \
        describe(leaks)
    assert all(passes_through(site, HANDLES, "keep") for site in suspects(report))
    assert limit in report["summary"]


@pytest.mark.parametrize("fate, kind", [case(fate, kind, is_routine=fate == "pool")
                                        for fate in ("close", "pool") for kind in ("memory", "inflater", "file")])
def test_closing_everything_or_a_bounded_pool_is_no_suspect(start_jvm, attach, fate, kind):
    jvm = started(start_jvm)
    jvm.call("Handles.pool", kind, 1500, 1500)  # full before the attach, and turning over more slowly than we trace
    jvm.call("Handles.inBackground", fate, kind, 1, 1500)
    report = attach(jvm, "-i", "1s").await_interim_report(lambda seen: seen["duration_seconds"] > 25)

    assert totals(native_sites(report, fate), CLASSES[kind], ["created"]) > (100,)
    assert describe(suspects(report)) == []
    assert not any(site.get("forgets_close") for site in report["sites"])


@pytest.mark.parametrize("version", [8])
@pytest.mark.parametrize("kind", ["inflater", "file", "socket"])
def test_a_finalizable_resource_is_one_finding_and_its_queue_is_split(start_jvm, attach, kind):
    jvm = started(start_jvm)
    tracer = attach(jvm)
    jvm.call("Blocker.block", "SLEEP")
    jvm.call("Handles.close", kind, 40)
    jvm.call("Handles.forget", kind, FORGOTTEN)
    jvm.call("Heap.collectFully")
    wait_until(lambda: jvm.call("Heap.queueLength") >= 40 + FORGOTTEN, "they are queued")
    report = tracer.stop()

    for fate, split in ("close", (40, 0)), ("forget", (0, FORGOTTEN)):
        [handles] = [site for site in native_sites(report, fate) if site["created"] == sum(split)]
        [objects] = [site for site in report["sites"] if site["finding"] == handles["finding"] and site != handles]
        assert (objects["source"], objects["verdict"]) == ("finalizable", "backlog")
        assert (objects["queued_closed"], objects["queued_never_closed"]) == split
        assert (handles["closed"], handles["live"]) == split
    assert re.search(f"0 had been closed and {FORGOTTEN} never closed", tracer.text)


def test_handles_beyond_their_table_are_counted_as_lost(start_jvm, attach):
    room, count = 1024, 1500
    jvm = started(start_jvm)
    tracer = attach(jvm, "--max-objects", 1000)
    jvm.call("Handles.keep", "buffer", count)
    report = tracer.stop()

    assert totals(native_sites(report, "keep"), CLASSES["buffer"], ["live", "unknown"]) == (room, count - room)
    assert report["lost"]["handles_full"] >= count - room


def test_code_that_does_not_decode_is_left_untraced(start_jvm, attach, jdk, tmp_path):
    jdk = jdk.with_private_libjvm(tmp_path / "jdk")
    libzip = jdk.libjvm.parents[1] / "libzip.so"
    library = bytearray(libzip.read_bytes())
    symbols = subprocess.run(["nm", "-D", libzip], capture_output=True, text=True, check=True).stdout
    library[int(re.search(r"(\w+) T Java_java_util_zip_Deflater_init", symbols)[1], 16)] = 0x06  # no instruction
    libzip.unlink()
    libzip.write_bytes(library)
    tracer = attach(start_jvm(jdk=jdk))
    report = tracer.stop()

    assert list(report["native"]["untraced"]) == ["zlib"]
    assert "does not decode cleanly" in report["native"]["untraced"]["zlib"]
    assert "Inflaters and Deflaters are not traced" in tracer.text
