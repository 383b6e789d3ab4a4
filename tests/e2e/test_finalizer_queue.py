"""What the report says about the finalizer queue and its thread."""
import re

import pytest

from cases import case
from compilers import C2, LOGGED_FOREGROUND_COMPILERS, compilation_log, was_compiled, was_deoptimised
from harness.jdk import VERSIONS
from harness.waiting import wait_until
from reports import (BLOCKER, EXACT, RESOURCE, Counts, as_java_prints, losses, position, resource_counts, site_number,
                     suspects)
from scenarios import pile_up

WAYS = "SLEEP", "MONITOR", "SPIN"
ROUTINE = [(8, "SPIN"), (8, "MONITOR"), (11, "MONITOR"), (17, "SPIN"), (21, "SLEEP"), (25, "SPIN"), (25, "MONITOR")]
STUCK_CASES = [case(version, way, is_routine=(version, way) in ROUTINE) for version in VERSIONS for way in WAYS]


def assert_stuck_in_blocker(report, jvm):
    queue = report["finalizer_queue"]
    assert queue["stuck"] is True
    assert queue["finalizing"]["class"] == BLOCKER
    assert list(map(position, queue["finalizer_stack"])) == list(map(position, jvm.call("Blocker.finalizerStack")))


def assert_blames(report, text, made_at):
    maker = next(frame for frame in report["finalizer_queue"]["finalizing"]["stack"] if frame["method"] != "<init>")
    assert position(maker) == position(made_at)
    headline = " ".join(text.split("\n\n")[0].split())
    assert f"stuck in {BLOCKER}.finalize()" in headline and as_java_prints(made_at) in headline


@pytest.mark.parametrize("version, way", STUCK_CASES)
def test_a_stuck_finalizer_is_the_headline(start_jvm, attach, way):
    jvm = start_jvm("-Xmx64m")
    early = attach(jvm)
    made_at = pile_up(jvm, {0: 700}, way)
    late = attach(jvm)
    jvm.call("Resources.discard", 1, 300)
    jvm.call("Resources.queueDropped")

    report = early.stop()
    assert_stuck_in_blocker(report, jvm)
    assert_blames(report, early.text, made_at)
    assert resource_counts(report) == {0: Counts(queued=700), 1: Counts(queued=300)}

    report = late.stop()
    assert_stuck_in_blocker(report, jvm)
    assert not report["finalizer_queue"]["finalizing"]["stack"]  # it was made before the attach
    assert resource_counts(report) == {1: Counts(queued=300)}
    assert {"class": RESOURCE, "count": 700} in report["finalizer_queue"]["older_than_attach"]
    assert "Queued objects older than the attach" in late.text


@pytest.mark.parametrize("version", VERSIONS)
def test_the_blocker_is_named_when_the_finalizer_threads_code_is_compiled(start_jvm, attach):
    never_deoptimise = ["-XX:PerMethodTrapLimit=0", "-XX:PerBytecodeTrapLimit=0"]
    jvm = start_jvm("-Xmx128m", *LOGGED_FOREGROUND_COMPILERS, *never_deoptimise)
    jvm.call("Resources.discard", 0, 60_000)
    jvm.call("Resources.finalizeDropped")
    tracer = attach(jvm)
    made_at = pile_up(jvm, {0: 100})

    report = tracer.stop()
    assert_stuck_in_blocker(report, jvm)
    assert_blames(report, tracer.text, made_at)
    log = compilation_log(jvm)
    assert was_compiled(log, "Finalizer::runFinalizer", C2) and not was_deoptimised(log, "Finalizer::runFinalizer")


def test_a_slow_finalizer_is_a_backlog_but_not_stuck(start_jvm, attach):
    heavy, light = 5, 6
    jvm = start_jvm("-Xmx64m")
    jvm.call("Resources.finalizeSlowly", 5)
    tracer = attach(jvm, "-d", "6s", "--fail-on-leak")
    jvm.call("Background.discard", heavy, 90, 20)
    jvm.call("Background.discard", light, 10, 20)
    jvm.call("Background.collectFully", 200)

    report = tracer.await_report(status=3)
    queue = report["finalizer_queue"]
    assert queue["stuck"] is False
    assert queue["growth_per_second"] > 0
    assert [(site_number(site["stack"]), site["verdict"]) for site in report["sites"][:2]] == [
        (heavy, "backlog"), (light, "backlog")]
    assert sum(counts.freed for counts in resource_counts(report).values()) > 0


def test_a_queue_that_drains_is_no_suspect(start_jvm, attach):
    bursts, burst = 6, 500
    jvm = start_jvm()
    jvm.call("Resources.finalizeSlowly", 1)
    tracer = attach(jvm, "--fail-on-leak")
    for _ in range(bursts):
        jvm.call("Resources.discard", 0, burst)
        jvm.call("Resources.finalizeDropped")

    report = tracer.stop(status=0)
    assert suspects(report) == []
    queue = report["finalizer_queue"]
    assert (queue["length"], queue["stuck"], queue["finalizing"]) == (0, False, None)
    assert resource_counts(report) == {0: Counts(freed=bursts * burst)}


@pytest.mark.parametrize("version", [8, 25])
def test_finalized_objects_are_freed_before_a_collection_takes_them(start_jvm, attach):
    jvm = start_jvm("-Xms256m", "-Xmn128m")
    tracer = attach(jvm)
    jvm.call("Resources.keep", 0, 10)
    jvm.call("Resources.discard", 0, 1000)
    jvm.call("Resources.finalizeDropped")
    jvm.call("Resources.discard", 0, 5)  # dead too, but no collection has proved it
    collections = jvm.call("Heap.collections")

    assert resource_counts(tracer.stop()) == {0: Counts(live=15, freed=1000)}
    assert jvm.call("Heap.collections") == collections <= 2  # Parallel counts a full one twice


def test_a_queue_of_a_million_is_read_exactly_between_collections(start_jvm, attach):
    queued = {0: 600_000, 1: 400_000}
    jvm = start_jvm("-XX:+UseG1GC", "-Xmx512m", "-Xmn32m")
    tracer = attach(jvm, *EXACT)
    jvm.call("Blocker.block", "SLEEP")
    jvm.call("Background.collectYoung", 100)
    for site, count in queued.items():
        jvm.call("Resources.discard", site, count)
    jvm.call("Resources.queueDropped")
    collections = jvm.call("Heap.collections")
    wait_until(lambda: jvm.call("Heap.collections") > collections + 3, "collections run again")

    shortest = jvm.call("Heap.queueLength")
    report = tracer.stop()
    assert shortest <= report["finalizer_queue"]["length"] <= jvm.call("Heap.queueLength")
    assert resource_counts(report) == {site: Counts(queued=count) for site, count in queued.items()}
    assert losses(report).keys() <= {"queue_unread"}


@pytest.mark.parametrize("version", [8, 17])
def test_a_blocker_on_the_secondary_finalizer_thread_is_named(start_jvm, attach):
    jvm = start_jvm("-Xmx64m")
    tracer = attach(jvm, "-i", "500ms")
    made_at = jvm.call("Blocker.blockSecondary")
    tracer.await_interim_report(lambda report: report["finalizer_queue"]["stuck"])
    report = tracer.stop()

    assert_blames(report, tracer.text.split("=====\n\n")[-1], made_at)
    assert [(site["queued"], site["freed"]) for site in report["sites"] if site["class"] == BLOCKER] == [(1, 0)]


def test_a_long_pause_is_not_a_stuck_finalizer(start_jvm, attach):
    jvm = start_jvm("-XX:+UseSerialGC", "-Xms900m", "-Xmx900m", "-Xmn500m")
    jvm.call("Heap.retainTangle", 14)
    jvm.call("Resources.finalizeSlowly", 2)
    jvm.call("Resources.discard", 0, 5000)
    jvm.call("Heap.collectFully")
    tracer = attach(jvm, "-i", "300ms")
    pause_ms = jvm.call("Heap.timeFullCollection")
    tracer.stop()

    assert pause_ms > 1000 and jvm.call("Heap.queueLength") > 0
    assert "stuck in" not in tracer.text


def test_an_object_that_a_collection_catches_before_it_is_listed_is_not_freed(start_jvm, attach):
    jvm = start_jvm("-XX:+UseSerialGC", "-Xmn2m")
    tracer = attach(jvm, "-i", "100ms")
    for site in range(16):
        jvm.call("Background.keep", site, 30, 20)
    jvm.call("Background.collectYoung", 1)
    wait_until(lambda: tracer.text.count("Pid ") >= 15, "many reports were made amid collections")
    jvm.call("Background.stop")
    tracer.stop()

    assert set(re.findall(r"queued, ([\d,]+) freed of", tracer.text)) == {"0"}


def test_finalizable_objects_that_are_kept_are_a_leak(start_jvm, attach):
    keeping, discarding = 0, 1
    jvm = start_jvm("-Xmx64m")
    tracer = attach(jvm, "-i", "500ms")
    jvm.call("Background.keep", keeping, 2, 20)
    jvm.call("Background.discard", discarding, 50, 20)
    jvm.call("Background.collectFully", 300)
    tracer.await_interim_report(lambda report: report["old_collections"] >= 10)
    report = tracer.stop()

    assert [(site["verdict"], site_number(site["stack"])) for site in suspects(report) if site["class"] == RESOURCE] \
        == [("leak", keeping)]
