"""Past --max-cpu or --max-pause we sample, say so, and still estimate well."""
import pytest

from harness.waiting import wait_until
from reports import losses, passes_through, sites_of, suspects
from scenarios import SHIFTS_BUFFER_KB, await_rests, trace_in_shifts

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


def paced_sites(report, method):
    return [site for site in sites_of(report, "byte[]") if passes_through(site, "workloads.Paced", method)]


def test_samples_taken_in_shifts_give_the_right_amounts_and_find_a_leak(start_jvm, attach):
    jvm, tracer = trace_in_shifts(start_jvm, attach)
    jvm.call("Background.collectFully", 1500)
    await_rests(tracer, 12)
    tracer.await_interim_report(suspects)
    blocks = jvm.call("Paced.made")
    report = tracer.stop()

    assert sum(site["created"] for site in paced_sites(report, "step")) == pytest.approx(blocks, rel=0.3)
    assert report["sampling"]["offered"] < 0.6 * blocks / SHIFTS_BUFFER_KB
    assert all(site in paced_sites(report, "leak") for site in suspects(report))
    assert "--max-cpu" in tracer.text


def test_large_objects_are_seen_while_sampling_rests(start_jvm, attach):
    jvm, tracer = trace_in_shifts(start_jvm, attach)
    jvm.call("Paced.keepLarge", 10)
    report = tracer.stop()

    assert report["lost"]["sampling_rested"] >= 2
    assert sum(site["live"] for site in paced_sites(report, "keepLarge")) == 10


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
