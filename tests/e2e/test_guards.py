"""Past --max-cpu or --max-pause we sample, say so, and still estimate well."""
import pytest

from harness.waiting import wait_until
from reports import losses, passes_through, sites_of, suspects

ITEM = "workloads.Hoard$Item"


def assert_estimated(report, objects):
    sites = sites_of(report, ITEM)
    assert not any(site["exact"] for site in sites)
    assert sum(site["live"] for site in sites) == pytest.approx(objects, rel=0.25)
    assert suspects(report) == []


def test_past_its_share_of_the_cpu_it_passes_objects_over(start_jvm, attach):
    jvm = start_jvm("-Xmx512m")
    tracer = attach(jvm, "--max-cpu", "0.01%", "-i", "200ms")
    jvm.call("Hoard.keep", 50_000, 2, 1)
    objects = 50_000

    def is_guarded():
        nonlocal objects
        jvm.call("Hoard.keep", 10_000, 2, 1)
        objects += 10_000
        return tracer.await_interim_report(bool)["lost"]["cpu_guard"] > 100_000

    wait_until(is_guarded, "many objects have been passed over")
    report = tracer.stop()

    assert not losses(report).keys() & {"thinned", "table_full", "not_followed"}
    assert_estimated(report, objects)
    assert "--max-cpu" in tracer.text


def start_flood_of_samples(start_jvm, attach, buffer_kb):
    jvm = start_jvm("-Xmx256m", "-XX:+UseSerialGC", f"-XX:TLABSize={buffer_kb}k", "-XX:-ResizeTLAB")
    tracer = attach(jvm, "-i", "500ms")
    jvm.call("Work.allocate")
    return jvm, tracer


def await_rests(tracer, count):
    tracer.await_interim_report(lambda report: report["lost"]["sampling_rested"] >= count)


def test_sampling_probes_that_cost_too_much_come_off_in_turns(start_jvm, attach):
    buffer_kb, objects_per_step, object_bytes = 128, 100_000, 100
    jvm, tracer = start_flood_of_samples(start_jvm, attach, buffer_kb)
    await_rests(tracer, 10)
    objects = jvm.call("Work.steps") * objects_per_step
    report = tracer.stop()

    sites = [site for site in sites_of(report, "byte[]") if passes_through(site, "workloads.Work", "descend")]
    assert sum(site["created"] for site in sites) == pytest.approx(objects, rel=0.35)
    assert report["sampling"]["offered"] < 0.6 * objects * object_bytes / (buffer_kb << 10)
    assert suspects(report) == []
    assert "--max-cpu" in tracer.text


def test_large_objects_are_seen_while_sampling_rests(start_jvm, attach):
    jvm, tracer = start_flood_of_samples(start_jvm, attach, 64)
    await_rests(tracer, 1)
    jvm.call("Blocks.keepLarge", 4, 24 << 20)
    report = tracer.stop()

    assert sum(site["live"] for site in sites_of(report, "byte[]")
               if passes_through(site, "workloads.Blocks", "keepLarge")) == 4


@pytest.mark.parametrize("collector", ["G1", "Serial"])
def test_past_its_time_in_a_pause_it_thins_the_table(start_jvm, attach, collector):
    jvm = start_jvm(f"-XX:+Use{collector}GC", "-Xmx256m")
    tracer = attach(jvm, "--max-pause", "5ms", "--objects")
    jvm.call("Hoard.keep", 200_000, 2, 1)
    for _ in range(4):
        jvm.call("Heap.collectFully")
    report = tracer.stop()

    assert losses(report).keys() == {"pause_guard", "thinned"}
    assert sum(len(site["objects"]) for site in sites_of(report, ITEM)) < 100_000
    assert_estimated(report, 200_000)
    assert "--max-pause" in tracer.text
