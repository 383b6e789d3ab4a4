"""Estimates from samples and from a thinned table, against amounts that the workload knows."""
import pytest

from cases import on_every_pausing_pair, on_every_version
from reports import EXACT, RESOURCE, Counts, locate_objects, losses, passes_through, resource_counts, sites_of
from scenarios import ATTEMPTS, collector_flags

MB = 1 << 20
# 64 samples a megabyte, whatever the heap's size.
SMALL_BUFFERS = ["-XX:TLABSize=16k", "-XX:-ResizeTLAB"]


def about(amount):
    """Four standard deviations of an estimate from 250 entries."""
    return pytest.approx(amount, rel=0.25)


def block_sites(report, method):
    return [site for site in sites_of(report, "byte[]") if passes_through(site, "workloads.Blocks", method)]


def block_bytes(report, method):
    return sum(site["live_bytes"] for site in block_sites(report, method))


def test_a_flood_of_finalizable_objects_is_thinned_without_bias(start_jvm, attach):
    limit, per_site = 20_000, 100_000
    jvm = start_jvm("-Xmx256m", "-Xmn2m")
    tracer = attach(jvm, "--objects", "--max-objects", limit, *EXACT)
    for early_then_late in 0, 1:
        jvm.call("Resources.keep", early_then_late, per_site)
    jvm.call("Heap.collectFully")
    census = jvm.call("Resources.census")
    report = tracer.stop()

    assert report["lost"]["thinned"] > 0
    assert [site.live for site in resource_counts(report).values()] == [about(per_site)] * 2
    for site in sites_of(report, RESOURCE):
        assert site["exact"] is False
        assert 0 < site["live_margin"] < per_site / 4
    assert 0 < sum(map(len, locate_objects(jvm, report, census).values())) <= limit
    assert "--max-objects" in tracer.text


def test_a_flood_of_samples_is_thinned_without_bias_and_spares_exact_sites(start_jvm, attach):
    jvm = start_jvm("-Xmx256m", *SMALL_BUFFERS)
    tracer = attach(jvm, "--max-objects", 2000, *EXACT)
    jvm.call("Resources.keep", 0, 50)
    jvm.call("Blocks.keep", 32, 0)
    jvm.call("Blocks.keep", 0, 32)
    jvm.call("Heap.collectYoung", 1)  # until then, a table that is all but full rations small sites too
    jvm.call("Resources.keep", 1, 6)  # the table may be all but crowded, and then spares 1/256 of its room
    jvm.call("Heap.collectFully")
    report = tracer.stop()

    assert report["lost"]["thinned"] > 0
    assert [block_bytes(report, method) for method in ("first", "second")] == [about(32 * MB)] * 2
    assert resource_counts(report) == {0: Counts(live=50), 1: Counts(live=6)}
    assert all(site["exact"] and site["live_margin"] == 0 for site in sites_of(report, RESOURCE))


@on_every_pausing_pair(routine=[(8, "G1"), (11, "Parallel"), (25, "Serial")])
def test_short_lived_threads_do_not_inflate_bytes(start_jvm, attach, collector):
    threads, block = 800, 1024
    jvm = start_jvm(f"-XX:+Use{collector}GC", "-Xmx256m", "-Xmn64m", "-Xint")
    tracer = attach(jvm)
    jvm.call("Blocks.keepOnShortThreads", threads)
    report = tracer.stop()

    assert report["sampling"]["offered"] >= threads
    assert 0 < block_bytes(report, "first") < 2 * threads * block


def test_what_short_lived_threads_allocate_unseen_is_counted_as_missed(start_jvm, attach):
    threads, blocks, block = 300, 20, 1024
    jvm = start_jvm("-Xmx256m", "-Xmn64m")
    tracer = attach(jvm)
    jvm.call("Blocks.keepUnseenOnShortThreads", threads)
    report = tracer.stop()

    assert report["sampling"]["missed_bytes"] + block_bytes(report, "first") == about(threads * blocks * block)
    assert report["sampling"]["scarce"] and "of that went unsampled" in tracer.text


@on_every_version(routine=[8, 25])
def test_a_finalizable_object_is_not_sampled_too_nor_is_its_finalizer(start_jvm, attach):
    objects = 50_000
    jvm = start_jvm("-XX:+UseG1GC", "-Xmx128m", *SMALL_BUFFERS)
    tracer = attach(jvm, *EXACT)
    jvm.call("Resources.keep", 0, objects)
    report = tracer.stop()

    assert report["sampling"]["offered"] > 100
    assert {site["source"] for site in sites_of(report, RESOURCE)} == {"finalizable"}
    assert resource_counts(report) == {0: Counts(live=objects)}
    assert sites_of(report, "java.lang.ref.Finalizer") == []


@on_every_version(routine=[8, 17, 25])
def test_g1_deaths_in_the_old_generation_need_no_full_collection(start_jvm, attach, jdk):
    jvm = start_jvm(*collector_flags(jdk, "G1"), *SMALL_BUFFERS, log_gc=True)
    until_drop, until_end = attach(jvm), attach(jvm)
    jvm.call("Blocks.keep", 6, 6)
    jvm.call("Heap.collectYoung", 4)  # past the tenuring threshold
    assert block_bytes(until_drop.stop(), "first") == about(6 * MB)

    jvm.call("Blocks.dropFirst")
    goal = jvm.gc_log.count("remark") + 3  # a cycle under way still finds them alive
    for _ in range(10 * ATTEMPTS):
        jvm.call("Heap.collectYoung", 1)
        if jvm.gc_log.count("remark") >= goal:
            break
    report = until_end.stop()

    assert jvm.gc_log.count("remark") >= goal and jvm.gc_log.count("mixed") > 0 and jvm.gc_log.count("full") == 0
    assert (block_bytes(report, "first"), block_bytes(report, "second")) == (0, about(6 * MB))
    assert losses(report) == {}


@pytest.mark.parametrize("version", [8])
@pytest.mark.parametrize("refill, is_scarce", [("-XX:+FastTLABRefill", True), ("-XX:-FastTLABRefill", False)])
def test_scarce_samples_are_reported_with_their_remedy(start_jvm, attach, refill, is_scarce):
    jvm = start_jvm("-XX:+UseParallelGC", "-XX:TieredStopAtLevel=1", "-Xbatch", "-Xmn16m", refill)
    jvm.call("Heap.collectYoung", 10)
    tracer = attach(jvm)
    jvm.call("Heap.collectYoung", 30)
    sampling = tracer.stop()["sampling"]

    assert sampling["scarce"] == is_scarce
    assert (sampling["missed_bytes"] > sampling["covered_bytes"]) == is_scarce
    assert ("-XX:-FastTLABRefill" in tracer.text) == is_scarce


@on_every_version(routine=[8, 25])
def test_a_site_lists_the_threads_and_groups_that_made_its_objects(start_jvm, attach):
    makers = [("importer", "batch", 12), ("worker", "web", 4)]
    jvm = start_jvm("-XX:+UseG1GC", "-Xmx128m", *SMALL_BUFFERS)
    tracer = attach(jvm)
    for maker in makers:
        jvm.call("Blocks.keepOnThread", *maker)

    [site] = block_sites(tracer.stop(), "first")
    assert [(thread["name"], thread["group"], thread["bytes"], thread["objects"]) for thread in site["threads"]] == [
        (name, group, about(megabytes * MB), about(megabytes * 1024)) for name, group, megabytes in makers]
