"""Every leak leads its report, and no healthy program has a suspect."""
import os

import pytest

from cases import case
from harness.jdk import COLLECTORS, VERSIONS
from reports import describe, passes_through, suspects

RUNS = int(os.environ.get("VERDICT_RUNS", 3))
REQUESTS, REQUESTS_PER_FULL_GC = 30_000, 3000
# A small young generation means small allocation buffers, and so many samples.
HEAP = ["-Xmx192m", "-Xmn4m", "-XX:MaxTenuringThreshold=1"]
# These examine the old generation a few times a second, with no System.gc().
UNPROMPTED = {
    "G1": ["-Xms192m", "-XX:InitiatingHeapOccupancyPercent=0", "-XX:G1MixedGCCountTarget=2"],
    "Serial": ["-Xms12m", "-XX:MinHeapFreeRatio=20", "-XX:MaxHeapFreeRatio=30"],
}
# On 25, Serial grows the old generation to its limit before it first collects it.
LAST_SERIAL_TO_COLLECT_BEFORE_GROWING = 21

# Handlers in Leaks.java and LookAlikes.java, and whether the program calls System.gc().
LEAKS = {
    "growingMap": False, "forgottenListeners": False, "unboundedQueue": False, "manyStacks": False,
    "threadLocals": True, "growingBuilder": True, "keyWithoutEquals": True, "classLoaders": True,
}
LOOK_ALIKES = {
    "lruCache": False, "cacheFullBeforeAttach": False, "oldGarbage": False, "sawtooth": False,
    "warmUp": True, "shortLivedThreads": True, "boundedPool": True, "weakMap": True,
}
REQUESTS_BEFORE_ATTACH = {"cacheFullBeforeAttach": 50_000}


def runs_of(handlers):
    """Each run of a handler has its own seed, and the next JDK and collector. `make test` takes the first."""
    def run(seed, turn, handler, calls_gc):
        collectors = COLLECTORS if calls_gc else ("G1", "G1", "Serial")
        version, collector = VERSIONS[turn % len(VERSIONS)], collectors[turn % len(collectors)]
        if not calls_gc and collector == "Serial":
            version = min(version, LAST_SERIAL_TO_COLLECT_BEFORE_GROWING)
        return case(handler, version, collector, seed, is_routine=seed == 0)

    runs = [run(seed, seed + index, *entry) for index, entry in enumerate(handlers.items()) for seed in range(RUNS)]
    return pytest.mark.parametrize("handler, version, collector, seed", runs)


def heap_flags(jdk, collector, calls_gc):
    flags = [f"-XX:+Use{collector}GC", *HEAP, *(["-Xms192m"] if calls_gc else UNPROMPTED[collector])]
    # On 8, C1 code would hide most samples of so short a run; test_sampling.py covers that.
    return [*flags, "-XX:-FastTLABRefill" if jdk.version == 8 else "-XX:-G1UseAdaptiveIHOP"]


@pytest.fixture
def trace_service(start_jvm, attach, jdk, handler, collector, seed):
    def trace(handler_class, calls_gc):
        jvm = start_jvm(*heap_flags(jdk, collector, calls_gc), log_gc=True)
        jvm.call("Service.start", handler_class, handler, seed)
        jvm.call("Service.serveAtOnce", REQUESTS_BEFORE_ATTACH.get(handler, 0))
        tracer = attach(jvm)
        jvm.call("Service.serve", REQUESTS, REQUESTS_PER_FULL_GC if calls_gc else 0)
        report = tracer.stop()

        assert report["old_collections"] >= 5
        assert (jvm.gc_log.count("requested") > 0) == calls_gc
        assert calls_gc or collector != "G1" or jvm.gc_log.count("full") == 0
        assert any(passes_through(site, f"workloads.{handler_class}") for site in report["sites"])
        return report

    return trace


@runs_of(LEAKS)
def test_a_leak_leads_the_report(trace_service, handler):
    report = trace_service("Leaks", LEAKS[handler])

    leader = report["sites"][0]
    assert leader["verdict"] == "leak", describe(report["sites"][:3])
    assert describe(site for site in suspects(report) if not passes_through(site, "workloads.Leaks", handler)) == []
    assert leader["growth_bytes_per_minute"] > 0 and leader["collections_survived"] > 0
    assert [thread["name"] for thread in leader["threads"]] == ["main"]
    if handler == "manyStacks":
        assert len(suspects(report)) > 10 and len({site["finding"] for site in suspects(report)}) == 1


@runs_of(LOOK_ALIKES)
def test_a_healthy_program_has_no_suspect(trace_service, handler):
    assert describe(suspects(trace_service("LookAlikes", LOOK_ALIKES[handler]))) == []


@pytest.mark.parametrize("handler_class, handler", [("Leaks", "growingMap"), ("LookAlikes", "oldGarbage")])
def test_growth_that_no_old_collection_examined_is_unconfirmed(start_jvm, attach, handler_class, handler):
    jvm = start_jvm("-XX:+UseSerialGC", "-Xms192m", *HEAP, log_gc=True)
    jvm.call("Service.start", handler_class, handler, 1)
    tracer = attach(jvm, "--fail-on-leak")
    jvm.call("Service.serve", 2 * REQUESTS, 0)  # the live objects are read only once a second
    report = tracer.stop(status=0)

    assert jvm.gc_log.count("full") == report["old_collections"] == 0
    sites = [site for site in report["sites"] if passes_through(site, f"workloads.{handler_class}", handler)]
    largest = max(sites, key=lambda site: site["live_bytes"])
    assert largest["verdict"] == "unconfirmed"
    assert largest["unconfirmed_because"] and largest["would_settle"]
