"""Past --max-cpu or --max-pause we estimate, say so, find a leak all the same, and blame nothing healthy."""
import time

import pytest

from cases import case
from harness.waiting import wait_until
from reports import (EXACT, RESOURCE, Counts, account, assert_exact, assert_within_margin, describe, locate_objects,
                     losses, passes_through, resource_counts, sites_of, suspects)
from scenarios import SHIFTS_BUFFER_KB, await_rests, trace_in_shifts

ITEM, LOOPS, HANDLES = "workloads.Hoard$Item", "workloads.Loops", "workloads.Handles"
KEPT_ONE_IN = 1000


def start_loop(start_jvm, name, *flags):
    jvm = start_jvm("-XX:+UseG1GC", "-Xms64m", "-Xmx256m", "-Xmn16m", *flags)
    jvm.call("Loops.start", name)
    return jvm


def await_breaks(tracer, reason, count):
    return tracer.await_interim_report(lambda report: report["lost"][reason] >= count)


def loop_sites(report, method):
    return [site for site in report["sites"] if site["source"] == "native" and passes_through(site, LOOPS, method)]


def on_loops(*routine, others=()):
    return pytest.mark.parametrize("version, loop", [case(25, loop, is_routine=loop in routine)
                                                     for loop in (*routine, *others)])


@on_loops("gunzip", "file", others=["arena", "socket"])
def test_one_handle_in_a_thousand_is_found_in_a_hot_loop(start_jvm, attach, loop):
    jvm = start_loop(start_jvm, loop)
    tracer = attach(jvm, "-i", "1s")
    jvm.call("Loops.keepOneIn", KEPT_ONE_IN)
    jvm.call("Background.collectYoung", 1000)
    report = tracer.await_interim_report(lambda report: any(site["source"] == "native" for site in suspects(report)))

    assert report["lost"]["handles_rested"] > 1
    assert all(passes_through(site, LOOPS, "leak") for site in suspects(report)), describe(suspects(report))
    assert report["summary"].startswith("Leak: ") and "Loops.leak" in report["summary"]
    assert not any(site["exact"] for site in loop_sites(report, "use"))
    assert "watched only part of the time" in tracer.text and "--max-cpu" in tracer.text


@pytest.mark.parametrize("habit", [["Loops.pool", 2000], ["Loops.forget"]], ids=["pool", "cleaner"])
@on_loops("gunzip", others=["file"])
def test_a_release_in_a_rest_is_no_leak_even_while_the_total_grows(start_jvm, attach, loop, habit):
    jvm = start_loop(start_jvm, loop)
    jvm.call("Handles.prepare")
    jvm.call(*habit)
    jvm.call("Handles.inBackground", "keep", {"gunzip": "deflater", "file": "socketChannel"}[loop], 2, 0)
    tracer = attach(jvm, "-i", "1s")
    jvm.call("Background.collectFully", 1000)

    def blames_no_innocent(report):
        assert not any(passes_through(site, LOOPS) for site in suspects(report)), describe(suspects(report))
        left_open = sum(site["unknown"] for site in loop_sites(report, "holdOn"))
        return report["lost"]["handles_rested"] >= 10 and left_open > 50

    tracer.await_interim_report(blames_no_innocent)


@on_loops("file", others=["arena", "gunzip"])
def test_a_leak_beside_a_pool_gets_the_growth(start_jvm, attach, loop):
    jvm = start_loop(start_jvm, loop)
    jvm.call("Loops.pool", 2000)
    tracer = attach(jvm, "-i", "1s")
    jvm.call("Loops.keepOneIn", KEPT_ONE_IN)

    def leak_leads(report):
        assert not any(passes_through(site, LOOPS, "holdOn") for site in suspects(report)), describe(suspects(report))
        leak, pool = (sum(site["growth_objects_per_minute"] or 0 for site in loop_sites(report, method))
                      for method in ("leak", "holdOn"))
        return leak > 2 * pool and sum(site["unknown"] for site in loop_sites(report, "holdOn")) > 4000

    tracer.await_interim_report(leak_leads)


@pytest.mark.parametrize("version", [25])
def test_surveys_give_the_growth_of_streams_once_their_probes_have_rested(start_jvm, attach):
    jvm = start_loop(start_jvm, "gunzip")
    tracer = attach(jvm, "-i", "1s")
    began_s, done_before = time.monotonic(), jvm.call("Loops.done")
    jvm.call("Loops.keepOneIn", KEPT_ONE_IN)
    report = tracer.await_interim_report(lambda report: report["duration_seconds"] > 10
                                         and account(report, "zlib_streams")["verdict"] == "leak")
    leaked_per_s = (jvm.call("Loops.done") - done_before) / KEPT_ONE_IN / (time.monotonic() - began_s)

    assert report["lost"]["handles_rested"]
    assert account(report, "zlib_streams")["growth_per_second"] == pytest.approx(leaked_per_s, rel=0.4)


@pytest.mark.parametrize("version", [25])
def test_memory_that_is_freed_in_bursts_is_no_leak_beside_a_real_one(start_jvm, attach):
    jvm = start_loop(start_jvm, "arena")
    jvm.call("Handles.inBatches", "memory")
    jvm.call("Handles.inBackground", "keep", "memory", 40, 0)
    tracer = attach(jvm, "-i", "1s")

    def blames_no_innocent(report):
        assert all(passes_through(site, HANDLES, "keep") for site in suspects(report)), describe(suspects(report))
        return suspects(report) and report["duration_seconds"] > 15

    report = tracer.await_interim_report(blames_no_innocent)
    assert sum(site["unknown"] for site in report["sites"] if not passes_through(site, HANDLES, "keep")) > 1000


@on_loops("file", others=["arena", "gunzip", "socket", "buffer"])
def test_a_hot_loop_that_closes_everything_leaves_the_other_sources_exact(start_jvm, attach, loop):
    jvm = start_loop(start_jvm, loop, "-XX:MaxDirectMemorySize=1g")
    tracer = attach(jvm, "-i", "300ms", "--objects")
    for breaks in range(1, 6):
        await_breaks(tracer, "handles_rested", breaks)
        jvm.call("Resources.keep", 0, 100)
    jvm.call("Loops.pause")
    report = tracer.stop()

    kept, = sites_of(report, RESOURCE)  # a real leak, which a long enough trace convicts
    assert describe(site for site in suspects(report) if site != kept) == []
    assert resource_counts(report) == {0: Counts(live=500)} and kept["exact"]
    assert not any(site["exact"] for site in loop_sites(report, "use"))


@pytest.mark.parametrize("version", [25])
def test_the_whole_cpu_buys_exact_counts_of_a_hot_loop(start_jvm, attach):
    jvm = start_loop(start_jvm, "gunzip")
    jvm.call("Loops.pause")
    tracer, before = attach(jvm, *EXACT), jvm.call("Loops.done")
    jvm.call("Loops.resume")
    wait_until(lambda: jvm.call("Loops.done") > before + 300_000, "it has run for a while")
    jvm.call("Loops.pause")
    report = tracer.stop()

    assert losses(report) == {}
    assert sum(site["closed"] for site in loop_sites(report, "use")) == jvm.call("Loops.done") - before


def test_finalizable_objects_that_are_captured_in_shifts_stand_for_the_rest(start_jvm, attach):
    jvm = start_jvm("-Xmx512m")
    tracer = attach(jvm, "-i", "300ms")
    jvm.call("Background.keep", 0, 1000, 20)
    await_breaks(tracer, "objects_rested", 8)
    jvm.call("Background.stop")
    kept = jvm.call("Resources.created", 0)
    report = tracer.stop()

    sites = sites_of(report, RESOURCE)
    assert not any(site["exact"] for site in sites) and report["lost"]["cpu_guard"] > kept / 2
    assert sum(site["live"] for site in sites) == pytest.approx(kept, rel=0.3)
    assert_within_margin(sites, kept)
    assert "--max-cpu" in tracer.text


def test_a_burst_that_a_rest_hides_is_within_the_margin(start_jvm, attach):
    jvm = start_jvm("-Xmx256m")
    tracer = attach(jvm)
    jvm.call("Hoard.keep", 500_000, 2, 1)
    report = tracer.stop()

    assert report["lost"]["objects_rested"] and not report["unfollowed_because"]
    assert_within_margin(sites_of(report, ITEM), 500_000)


@pytest.mark.parametrize("kind, kept", [("file", 15_000), ("buffer", 20_000)])
def test_a_burst_of_handles_is_within_the_margin(start_jvm, attach, kind, kept):
    jvm = start_jvm("-Xmx256m")
    jvm.call("Handles.prepare")
    tracer = attach(jvm, "-i", "200ms", "--max-cpu", 0.5)
    tracer.await_interim_report(bool)
    jvm.call("Handles.keep", kind, kept)
    report = tracer.stop()

    assert report["lost"]["handles_rested"]
    assert_within_margin([site for site in report["sites"]
                          if site["source"] == "native" and passes_through(site, "workloads.Handles", "keep")], kept)


def test_a_burst_from_hundreds_of_callers_is_exact(start_jvm, attach):
    jvm = start_jvm("-Xmx256m")
    tracer = attach(jvm)
    jvm.call("Hoard.keep", 200_000, 400, 4)
    jvm.call("Heap.collectFully")
    report = tracer.stop()

    assert losses(report) == {}
    assert [(site["live"], site["exact"]) for site in sites_of(report, ITEM)] == [(500, True)] * 400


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


def test_a_loop_that_the_probes_slow_down_is_not_underestimated(start_jvm, attach):
    jvm = start_loop(start_jvm, "allocate", "-XX:-UseTLAB")
    before = jvm.call("Loops.done")
    tracer = attach(jvm, "-i", "300ms")
    await_rests(tracer, 10)
    jvm.call("Loops.pause")
    report = tracer.stop()

    made = sum(site["created"] for site in sites_of(report, "byte[]") if passes_through(site, LOOPS))
    assert made == pytest.approx(100 * (jvm.call("Loops.done") - before), rel=0.4)


def test_large_objects_are_seen_while_sampling_rests(start_jvm, attach):
    jvm = start_loop(start_jvm, "allocate", "-XX:TLABSize=8k", "-XX:-ResizeTLAB")
    tracer = attach(jvm, "-i", "300ms")
    await_rests(tracer, 1)
    jvm.call("Paced.keepLarge", 10)
    report = tracer.stop()

    assert report["lost"]["sampling_rested"] >= 2
    assert sum(site["live"] for site in paced_sites(report, "keepLarge")) == 10


@pytest.mark.parametrize("version, collector", [
    (17, "G1"), case(25, "Serial", is_routine=False), (21, "Z"), case(25, "Shenandoah", is_routine=False)])
def test_objects_are_unknown_after_a_break_in_following_and_later_ones_followed(start_jvm, attach, collector):
    jvm = start_jvm(f"-XX:+Use{collector}GC", "-Xmx64m")
    tracer = attach(jvm, "-i", "200ms", "--objects", "--max-cpu", 0.5, "--fail-on-leak", "--no-surveys")
    jvm.call("Resources.keep", 0, 100)
    jvm.call("Loops.start", "collect")
    await_breaks(tracer, "following_rested", 1)
    jvm.call("Loops.pause")

    def captures_again():
        jvm.call("Resources.keep", 1, 1)
        time.sleep(0.2)
        return 1 in resource_counts(tracer.await_interim_report(bool))

    wait_until(captures_again, "the break is over")
    jvm.call("Resources.keep", 2, 100)
    jvm.call("Heap.collectFully")
    census = jvm.call("Resources.census")
    report = tracer.stop(status=1)

    assert resource_counts(report)[0] == Counts(unknown=100) and report["lost"]["not_followed"] >= 100
    assert len(locate_objects(jvm, report, census)[2]) == 100 and not report["unfollowed_because"]
    assert "cannot rule out a leak" in tracer.progress


@pytest.mark.parametrize("version, loop", [(21, "safepoint"), (21, "class")])
def test_objects_stay_exact_through_a_storm_of_safepoints_or_unloading(start_jvm, attach, loop):
    jvm = start_loop(start_jvm, loop)
    tracer = attach(jvm, "-i", "300ms", "--objects", "--max-cpu", 1)
    done = jvm.call("Loops.done")
    while jvm.call("Loops.done") < done + 60_000:
        jvm.call("Resources.keep", 0, 2)
        time.sleep(0.05)
    jvm.call("Loops.pause")
    census = jvm.call("Resources.census")
    report = tracer.stop()

    assert (report["lost"].pop("clock_rested") > 0) == (loop == "safepoint")
    assert_exact(jvm, report, census)


def assert_thinned(report, objects):
    sites = sites_of(report, ITEM)
    assert not any(site["exact"] for site in sites)
    assert sum(len(site["objects"]) for site in sites) < objects / 2
    assert sum(site["live"] for site in sites) == pytest.approx(objects, rel=0.25)
    assert_within_margin(sites, objects)
    assert suspects(report) == []


@pytest.mark.parametrize("collector", ["G1", "Serial"])
def test_past_its_time_in_a_pause_it_thins_the_table(start_jvm, attach, collector):
    jvm = start_jvm(f"-XX:+Use{collector}GC", "-Xmx256m")
    tracer = attach(jvm, "--max-pause", "1ms", "--objects", *EXACT)
    jvm.call("Hoard.keep", 200_000, 2, 1)
    for _ in range(4):
        jvm.call("Heap.collectFully")
    report = tracer.stop()

    assert losses(report).keys() == {"pause_guard", "thinned"}
    assert_thinned(report, 200_000)
    assert "--max-pause" in tracer.text


@pytest.mark.parametrize("version, collector", [(17, "Parallel"), (25, "Shenandoah")])
def test_passes_that_cost_too_much_thin_the_table_and_go_on_following(start_jvm, attach, collector):
    jvm = start_jvm(f"-XX:+Use{collector}GC", "-Xmx256m")
    tracer = attach(jvm, "--max-pause", "1s", "--objects", "-i", "1s")
    jvm.call("Hoard.keep", 40_000, 100, 1)
    jvm.call("Background.collectFully", 10)
    await_breaks(tracer, "pass_guard", 2)
    jvm.call("Background.stop")
    jvm.call("Heap.collectFully")
    report = tracer.stop()

    assert losses(report).keys() - {"handles_rested"} == {"pass_guard", "thinned"}  # a collector reads files too
    assert_thinned(report, 40_000)
