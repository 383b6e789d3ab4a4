"""Drives a JVM into a backlog, or through the collector's rare paths, which its GC log must prove."""

# A small old generation that fills quickly, and a G1 that marks and mixes at the first opportunity.
SMALL_HEAP = ["-Xms64m", "-Xmx64m", "-Xmn24m", "-XX:MaxTenuringThreshold=2", "-XX:-UseAdaptiveSizePolicy",
              "-XX:InitiatingHeapOccupancyPercent=0", "-XX:G1HeapWastePercent=0"]
OBJECTS_PER_SITE = 100
KEEPING_SITE = 0
SHIFTS_BUFFER_KB = 8
ATTEMPTS = 30


def pile_up(jvm, counts, way="SLEEP"):
    """Queues {site number: count} objects behind a stuck finalizer. Returns the frame that made the blocker."""
    made_at = jvm.call("Blocker.block", way)
    for site, count in counts.items():
        jvm.call("Resources.discard", site, count)
    jvm.call("Resources.queueDropped")
    return made_at


def collector_flags(jdk, collector):
    fixed_threshold = ["-XX:-G1UseAdaptiveIHOP"] if jdk.version > 8 else []
    return [f"-XX:+Use{collector}GC", *SMALL_HEAP, *fixed_threshold]


def run_young_collections(jvm, seed):
    """Ages, promotes and frees objects without a full collection. G1 goes on until it has run mixed pauses."""
    needs_mixed = "-XX:+UseG1GC" in jvm.flags
    for attempt in range(ATTEMPTS):
        jvm.call("Resources.createEverywhere", OBJECTS_PER_SITE, seed * ATTEMPTS + attempt)
        jvm.call("Resources.keep", KEEPING_SITE, OBJECTS_PER_SITE)
        jvm.call("Resources.collectWhileLocked", KEEPING_SITE, "young")
        jvm.call("Heap.release")
        jvm.call("Heap.retain", 1)  # garbage for the next mixed pause
        jvm.call("Heap.collectYoung", 3)
        if attempt >= 3 and (not needs_mixed or jvm.gc_log.count("mixed") >= 2):
            break
    else:
        raise AssertionError("G1 ran no mixed pause")
    assert jvm.gc_log.count("young") > 0


def overflow_old_generation(jvm, seed):
    """Makes a young collection run out of room for its survivors, among them new objects."""
    for attempt in range(ATTEMPTS):
        jvm.call("Heap.release")
        jvm.call("Heap.collectFully")
        for _ in range(15):  # gently: a collector that expects many survivors runs a full collection instead
            jvm.call("Heap.retain", 2)
            jvm.call("Heap.collectYoung", 1)
        jvm.call("Heap.collectYoung", 8)
        failures = jvm.gc_log.count("failed")
        jvm.call("Resources.createEverywhere", OBJECTS_PER_SITE, seed * ATTEMPTS + attempt)
        jvm.call("Heap.retain", 16)
        jvm.call("Heap.collectYoung", 1)
        jvm.call("Heap.release")
        if jvm.gc_log.count("failed") > failures:
            return
    raise AssertionError("no evacuation or promotion failed")


def trace_in_shifts(start_jvm, attach):
    """A JVM that allocates at a steady pace, in many more buffers than the budget has room for."""
    jvm = start_jvm("-Xmx256m", "-XX:+UseG1GC", f"-XX:TLABSize={SHIFTS_BUFFER_KB}k", "-XX:-ResizeTLAB")
    tracer = attach(jvm, "-i", "300ms")
    jvm.call("Paced.start")
    await_rests(tracer, 1)
    return jvm, tracer


def await_rests(tracer, count):
    return tracer.await_interim_report(lambda report: report["lost"]["sampling_rested"] >= count)
