"""ZGC and Shenandoah, and collectors that are not followed."""
import os
import signal
import time

import pytest

from harness.concurrent_modes import MODES
from harness.waiting import wait_until
from reports import (BLOCKER, EXACT, RESOURCE, Counts, assert_exact, losses, position, resource_counts, sites_of,
                     suspects)

STORM_SECONDS = int(os.environ.get("STORM_SECONDS", 3))
STORM_SITES = range(6)
QUIET_WHEN_IDLE = ["-XX:+UnlockExperimentalVMOptions", "-XX:+UnlockDiagnosticVMOptions", "-XX:-ZProactive",
                   "-XX:ShenandoahGuaranteedGCInterval=0", "-XX:-ShenandoahPacing",
                   "-XX:GuaranteedSafepointInterval=0"]
VARIANTS = [("25-GenZGC", "-XX:+UseCompactObjectHeaders"), ("25-GenShenandoah", "-XX:+UseCompactObjectHeaders"),
            ("17-ZGC", "-XX:ObjectAlignmentInBytes=16"), ("21-Shenandoah", "-XX:ObjectAlignmentInBytes=16"),
            ("25-Shenandoah", "-XX:-UseCompressedOops")]


def cases(variants=()):
    plain = [pytest.param(mode.version, mode, "", id=name) for name, mode in MODES.items()]
    return pytest.mark.parametrize("version, mode, flag", plain + [
        pytest.param(MODES[name].version, MODES[name], flag, id=name + flag) for name, flag in variants])


def rare_paths(jvm, mode):
    """How often each of the collector's rare paths has run."""
    if mode.name == "Generational ZGC":
        return {"young inside old": jvm.gc_log.overlaps(), "stall": jvm.gc_log.count("stall")}
    kinds = {"ZGC": ["stall"], "Shenandoah": ["degenerated", "full"],
             "Generational Shenandoah": ["degenerated", "full", "old marking"]}[mode.name]
    return {kind: jvm.gc_log.count(kind) for kind in kinds}


def report_at_rest(jvm, tracer):
    """Addresses are compared with the heap afterwards, so no cycle may run from here on."""
    jvm.call("Resources.finalizeDropped")
    jvm.call("Heap.collectFully")
    census = jvm.call("Resources.census")

    def is_frozen_between_cycles():
        jvm.process.send_signal(signal.SIGCONT)
        log = jvm.gc_log.path.read_text()
        time.sleep(0.5)
        jvm.process.send_signal(signal.SIGSTOP)
        return log == jvm.gc_log.path.read_text()

    wait_until(is_frozen_between_cycles, "the collector rests")
    return tracer.stop(), census


@cases(VARIANTS)
def test_no_object_is_lost_or_misplaced_in_a_storm(start_jvm, attach, mode, flag):
    jvm = start_jvm(*mode.flags, *QUIET_WHEN_IDLE, *flag.split(), "-Xms192m", "-Xmx192m", log_gc=True)
    jvm.call("Storm.start")
    jvm.call("Background.collectFully", 1)  # so that the attach falls into a cycle
    wait_until(lambda: jvm.gc_log.count("cycle") >= 3, "cycles run back to back")
    before = {site: jvm.call("Resources.created", site) for site in STORM_SITES}
    tracer = attach(jvm, "--objects", *EXACT)
    first_serials = {site: range(before[site], jvm.call("Resources.created", site) + 2) for site in STORM_SITES}
    jvm.call("Background.stop")
    untraced, until = rare_paths(jvm, mode), time.monotonic() + STORM_SECONDS
    jvm.call("Storm.start")

    def has_blown_over():
        jvm.call("Storm.burst", 200)
        if "Shenandoah" in mode.name and rare_paths(jvm, mode)["full"] < untraced["full"] + STORM_SECONDS / 10:
            jvm.call("Storm.exhaust")
        time.sleep(0.3)
        return time.monotonic() > until and all(count > untraced[path] for path, count in rare_paths(jvm, mode).items())

    wait_until(has_blown_over, "every rare path has run")
    jvm.call("Background.stop")
    report, census = report_at_rest(jvm, tracer)

    print(rare_paths(jvm, mode), report["collections"], "cycles", sum(s["created"] for s in sites_of(report, RESOURCE)))
    assert report["collector"] == mode.name
    assert_exact(jvm, report, census, first_serials=first_serials)


@cases()
def test_the_queue_and_its_blocker_are_read_while_cycles_run(start_jvm, attach, mode, flag):
    # Cycles this frequent could free replaced code before a busy machine lets us name its frames.
    jvm = start_jvm(*mode.flags, "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:-UseCodeCacheFlushing")
    jvm.call("Background.collectFully", 30)
    tracer = attach(jvm)
    made_at = jvm.call("Blocker.block", "SLEEP")
    jvm.call("Resources.createEverywhere", 50, 1)  # mostly garbage, so that its pages are emptied
    for site in 8, 20:
        jvm.call("Resources.drop", site)
    jvm.call("Resources.queueDropped")
    census = jvm.call("Resources.census")
    report = tracer.stop()
    queue = report["finalizer_queue"]

    assert losses(report) == {}
    assert resource_counts(report) == {number: Counts(live=len(site["kept"]), queued=len(site["dropped"]))
                                       for number, site in enumerate(census["sites"])}
    assert queue["length"] == jvm.call("Heap.queueLength")
    assert queue["stuck"] and queue["finalizing"]["class"] == BLOCKER
    assert position(made_at) in map(position, queue["finalizing"]["stack"])
    assert list(map(position, queue["finalizer_stack"])) == list(map(position, jvm.call("Blocker.finalizerStack")))
    assert {thread["name"] for site in sites_of(report, BLOCKER) for thread in site["threads"]} == {"main"}


@pytest.mark.parametrize("version, name", [(8, "CMS"), (11, "CMS"), (8, "ParNew")])
def test_another_collector_gives_creation_counts_and_the_queue_by_class(start_jvm, attach, name):
    jvm = start_jvm({"CMS": "-XX:+UseConcMarkSweepGC", "ParNew": "-XX:+UseParNewGC"}[name], "-Xmx64m")
    tracer = attach(jvm)
    jvm.call("Blocker.block", "SLEEP")
    jvm.call("Resources.keep", 0, 300)
    jvm.call("Resources.discard", 1, 700)
    jvm.call("Resources.queueDropped")
    report = tracer.stop()

    assert resource_counts(report) == {0: Counts(unknown=300), 1: Counts(unknown=700)}
    assert {"class": RESOURCE, "count": 700} in report["finalizer_queue"]["older_than_attach"]
    assert report["finalizer_queue"]["stuck"] and not suspects(report)
    assert name in report["unfollowed_because"] and "Objects were not followed" in tracer.text


@pytest.mark.parametrize("version, flag, reason", [
    (17, "-XX:+UseEpsilonGC", "through the Epsilon collector"), (11, "-XX:+UseZGC", "laid out in a way")])
def test_what_cannot_be_followed_gets_no_verdict(start_jvm, attach, flag, reason):
    jvm = start_jvm("-XX:+UnlockExperimentalVMOptions", flag, "-Xmx256m")
    tracer = attach(jvm)
    jvm.call("Resources.keep", 0, 300)
    report = tracer.stop()

    assert resource_counts(report) == {0: Counts(unknown=300)}
    assert {(site["verdict"], site["unconfirmed_because"]) for site in report["sites"]
            if site["source"] != "native"} == {("unconfirmed", "not_followed")}
    assert report["summary"].startswith("No verdict") and reason in report["summary"]


@pytest.mark.parametrize("version", [17, 25])
def test_shenandoahs_floor_is_what_lives_however_much_is_allocated_meanwhile(start_jvm, attach):
    jvm = start_jvm("-XX:+UseShenandoahGC", "-Xmx256m")
    jvm.call("Crowd.gather", 90_000)
    live = sum(size for _, size in jvm.histogram().values())
    jvm.call("Background.collectYoung", 0)
    tracer = attach(jvm, "-i", "200ms")
    examined = 1
    for _ in range(5):
        report = tracer.await_interim_report(lambda report: report["old_collections"] > examined)
        examined = report["old_collections"]
        assert report["heap"]["floor_bytes"] == pytest.approx(live, rel=0.05)
