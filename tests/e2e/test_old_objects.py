"""So many old objects that G1's are swept outside its pauses, and tidied away a slice at a time."""
import pytest

from cases import on_every_version
from reports import EXACT, assert_exact, losses, passes_through, sites_of
from scenarios import ATTEMPTS

MEGABYTES, PER_SITE = 30, 15_000  # a block is a kilobyte
FLAGS = ["-XX:+UseG1GC", "-Xms256m", "-Xmx256m", "-Xmn16m", "-XX:MaxTenuringThreshold=1", "-XX:G1HeapWastePercent=0",
         "-XX:+ExplicitGCInvokesConcurrent"]


def run_cycle(jvm):
    """A marking, and the mixed pauses after it."""
    jvm.call("Heap.collectFully")
    jvm.call("Heap.collectYoung", 12)


@on_every_version(routine=[8, 17, 25])
def test_the_dead_are_found_and_the_living_followed(start_jvm, attach):
    jvm = start_jvm(*FLAGS, log_gc=True)
    tracer = attach(jvm, "--objects", *EXACT)
    for site in range(4):  # the first two fill regions of their own, and the others share theirs
        for _ in range(50):
            jvm.call("Resources.keep", site, PER_SITE // 25 if site < 2 else PER_SITE // 50)
            if site >= 2:
                jvm.call("Resources.keep", site + 2, PER_SITE // 50)
        jvm.call("Heap.collectYoung", 3)
    for site in 0, 2, 3:
        jvm.call("Resources.drop", site)
    for attempt in range(ATTEMPTS):
        jvm.call("Resources.finalizeDropped")
        run_cycle(jvm)
        jvm.call("Resources.keep", 6, 1000)  # into regions that have been freed
        if attempt >= 2 and jvm.gc_log.count("mixed") > 0:
            break
    census = jvm.call("Resources.census")
    report = tracer.stop()

    assert jvm.gc_log.count("mixed") > 0 and jvm.gc_log.count("full") == 0
    assert report["old_collections"] >= 3
    assert_exact(jvm, report, census)


@pytest.mark.parametrize("then", ["young", "full"])
def test_objects_of_a_freed_region_are_dead_at_once(start_jvm, attach, then):
    """Unlike a finalizable object, which is also known by the JVM's list, these are known dead by the sweep alone."""
    jvm = start_jvm(*FLAGS, "-XX:+DTraceAllocProbes", log_gc=True)
    tracer = attach(jvm, "--class", "byte[]", "--max-pause", "10s")
    jvm.call("Blocks.keep", MEGABYTES, 0)
    jvm.call("Blocks.keep", 0, MEGABYTES)
    jvm.call("Heap.collectYoung", 3)
    jvm.call("Blocks.dropFirst")
    jvm.call("Heap.collectFully")
    if then == "full":
        jvm.call("Work.diagnose", "gcClassHistogram", "-all=false")
    else:
        jvm.call("Heap.collectYoung", 2)
    report = tracer.stop()

    def live(method):
        return sum(site["live"] for site in sites_of(report, "byte[]")
                   if passes_through(site, "workloads.Blocks", method))

    assert jvm.gc_log.count("remark") > 0 and losses(report) == {}
    assert (live("first"), live("second")) == (0, MEGABYTES * 1024)
