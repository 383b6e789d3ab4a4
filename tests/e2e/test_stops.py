"""The time for which a JVM is stopped is no time, and the report says how long it was."""
import time

import pytest

from cases import case
from harness.jdk import VERSIONS
from harness.tracer import read_report, run_tracer
from harness.waiting import wait_until
from reports import BLOCKER, RESOURCE, Counts, resource_counts
from stoppers import by_debugger, by_freezer_1, by_freezer_2, by_signal

STOP_S = 4
STOPPERS = by_signal, by_debugger, by_freezer_1, by_freezer_2
ROUTINE = [(17, by_signal, False), (8, by_debugger, False), (25, by_freezer_1, False), (21, by_freezer_2, False),
           (8, by_signal, True), (17, by_freezer_1, True), (25, by_freezer_2, True)]


def finalizing(report):
    return report["finalizer_queue"]["finalizing"] or {"class": None}


@pytest.mark.parametrize("version, stopper, with_tracer", [
    case(version, stopper, with_tracer, is_routine=(version, stopper, with_tracer) in ROUTINE)
    for version in VERSIONS for stopper in STOPPERS for with_tracer in (False, True)])
def test_a_stop_inside_finalize_is_no_part_of_the_call(start_jvm, attach, tmp_path, stopper, with_tracer):
    capture = tmp_path / "trace.jleak"
    jvm = start_jvm("-Xmx64m")
    tracer = attach(jvm, "-i", "100ms", "-o", capture)
    jvm.call("Held.enter")
    before = tracer.await_interim_report(lambda report: finalizing(report)["class"] == "workloads.Held")
    with stopper(jvm.pid, *[tracer.process.pid] * with_tracer):
        time.sleep(STOP_S)
        if not with_tracer:
            assert tracer.await_interim_report(lambda report: report["jvm_stopped"])
    after = tracer.await_interim_report(lambda report: report["stopped_seconds"] and not report["jvm_stopped"])
    jvm.call("Held.release")

    running_s = after["duration_seconds"] - after["stopped_seconds"]
    assert before["stopped_seconds"] == 0 and after["stopped_seconds"] > STOP_S / 2
    assert finalizing(after)["seen_seconds"] <= running_s
    assert all(site["oldest_age_seconds"] <= running_s + 0.01 for site in after["sites"] if site["queued"])

    # A hang is told by the longest call before it.
    jvm.call("Blocker.block", "SLEEP")
    hung = tracer.await_interim_report(
        lambda report: finalizing(report)["class"] == BLOCKER and finalizing(report)["seen_seconds"] > 1
        and (report["finalizer_queue"]["stuck"] or finalizing(report)["seen_seconds"] > 3 * (running_s + 1)))
    assert hung["finalizer_queue"]["stuck"]
    report = tracer.stop()
    assert "The JVM was stopped or frozen for" in tracer.text
    run_tracer("report", capture, "-o", tmp_path / "again.json")
    assert read_report(tmp_path / "again.json")["stopped_seconds"] == report["stopped_seconds"]


@pytest.mark.parametrize("version, flags", [(8, ["-XX:-UsePerfData"]), (17, []), (25, [])])
def test_an_idle_jvm_is_not_stopped_when_only_the_tracer_is(start_jvm, attach, flags):
    jvm = start_jvm(*flags)
    tracer = attach(jvm)
    with by_signal(tracer.process.pid):
        time.sleep(STOP_S)

    report = tracer.stop()
    assert report["duration_seconds"] > STOP_S and report["stopped_seconds"] == 0


def test_a_rate_is_per_second_of_running(start_jvm, attach):
    jvm = start_jvm("-Xmx64m")
    tracer = attach(jvm, "-i", "200ms")
    jvm.call("Background.keep", 0, 2, 20)
    jvm.call("Background.collectFully", 200)
    for collections in 4, 8, 12:
        tracer.await_interim_report(lambda report: report["old_collections"] >= collections)
        with by_signal(jvm.pid):
            time.sleep(STOP_S)
    tracer.await_interim_report(lambda report: report["old_collections"] >= 16)

    report = tracer.stop()
    [site] = [site for site in report["sites"] if site["class"] == RESOURCE]
    average = site["live"] / (report["duration_seconds"] - report["stopped_seconds"])
    assert site["verdict"] == "leak" and report["stopped_seconds"] > STOP_S
    assert site["growth_objects_per_minute"] / 60 == pytest.approx(average, rel=0.4)


def test_a_jvm_that_never_ran_does_not_pass_the_gate(start_jvm, attach):
    jvm = start_jvm()
    with by_signal(jvm.pid):
        tracer = attach(jvm, "-d", "1s", "--fail-on-leak")
        report = tracer.await_report(status=1)

    assert report["jvm_stopped"] and report["summary"].startswith("No verdict: the JVM was stopped")
    assert "cannot rule out a leak, as the JVM was stopped" in tracer.progress


def test_a_jvm_that_is_stopped_in_a_collection_is_reported(start_jvm, attach, tmp_path):
    log = tmp_path / "gc.log"
    jvm = start_jvm("-XX:+UseSerialGC", "-Xmx300m", f"-Xlog:gc,gc+start:file={log}")
    jvm.call("Heap.retainTangle", 2)
    tracer = attach(jvm, "--objects", "-i", "200ms")
    jvm.call("Resources.keep", 0, 30)
    tracer.await_interim_report(resource_counts)
    jvm.call("Background.collectFully", 0)
    tracer.await_interim_report(lambda report: report["old_collections"])

    def report_if_in_collection():
        with by_signal(jvm.pid):
            tracer.await_interim_report(lambda report: report["jvm_stopped"])
            return "gc,start" in log.read_text().splitlines()[-1] and tracer.stop()

    report = wait_until(report_if_in_collection, "a stop falls in a collection")
    assert report["jvm_stopped"] and resource_counts(report) == {0: Counts(live=30)}
