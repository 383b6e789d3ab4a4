"""What runs out outside the heap, on JVMs that nothing asks to collect."""
import json
import math
import os
import re
import shlex
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest

from cases import case, on_every_version
from harness.agent import Agent, new_tag
from harness.natives import load_natives
from harness.needs import leave_out
from harness.tracer import read_report, run_tracer
from reports import account, describe, leaking, passes_through, suspects

OUTSIDE = "workloads.Outside"
BLOCK_BYTES = 64 << 10
HEALTHY_SECONDS = 35
TENURING = ["-Xms512m", "-Xmx512m", "-Xmn8m", "-XX:MaxTenuringThreshold=0", "-XX:MaxDirectMemorySize=256m"]
# Its account, the class of its site, and whether a Java object stands for it.
LEAKS = {
    "pipe": ("descriptors", "<pipe>", True), "selector": ("descriptors", "<selector>", True),
    "watcher": ("descriptors", "<event descriptor>", True),
    "listing": ("descriptors", "<duplicate descriptor>", True),
    "stream": ("zlib_streams", "java.util.zip.Inflater", True), "thread": ("threads", "<thread>", False),
    "loader": ("classes", "<class loader>", True), "class": ("classes", "<class>", False),
    "mapping": ("mappings", "<mapping>", True), "buffer": ("direct_memory", "java.nio.DirectByteBuffer", True),
    "malloc": ("native_memory", "<malloc in libblocks.so>", False),
}
ROUTINE = {"pipe": 17, "listing": 21, "thread": 8, "loader": 25, "class": 11, "mapping": 21, "malloc": 17}


@pytest.fixture
def start(start_jvm, tmp_path):
    def started(*flags, **options):
        jvm = start_jvm(*flags, **options)
        load_natives(jvm, tmp_path)
        return jvm
    return started


@pytest.mark.parametrize("version, kind", [case(version, kind, is_routine=ROUTINE.get(kind) == version)
                                           for kind in LEAKS for version in (8, 11, 17, 21, 25)])
def test_a_leak_is_named_with_its_account_and_line(start, attach, tmp_path, kind):
    name, site_class, has_wrapper = LEAKS[kind]
    jvm = start("-Xmx256m")
    jvm.call("Outside.leak", kind)
    tracer = attach(jvm, "-i", "2s", "-o", tmp_path / "trace.jleak", "--fail-on-leak")

    def names_the_line(report):
        assert not any(passes_through(site, OUTSIDE, "tidy") for site in suspects(report)), describe(suspects(report))
        return any(site["class"] == site_class for site in suspects(report)) and report["duration_seconds"] > 25

    tracer.await_interim_report(names_the_line)
    report = tracer.stop(status=3)

    assert names_the_line(report) and name in leaking(report), report["summary"]
    assert all(passes_through(site, OUTSIDE, "guilty") for site in suspects(report) if site["source"] == "native")
    assert report["summary"].startswith("Leak: ") and "(Outside.java:" in report["summary"]
    if has_wrapper:
        assert "Outside.kept" in report["heap_survey"]["holders"][account(report, name)["holder"] - 1]["path"][0]
    if kind == "thread":
        started_per_second = jvm.call("Outside.stepsPerMinute") / 60
        assert account(report, name)["growth_per_second"] == pytest.approx(started_per_second, rel=0.2)
        assert account(report, name)["parts"][0]["name"] == "poller-*"
        assert [(one["name"], one["group"]) for one in suspects(report)[0]["threads"]][0] == ("poller-*", "main")
    if kind == "malloc":
        [site] = suspects(report)
        assert report["lost"]["stack_broken"] == 0  # the JVM's own threads call malloc too
        assert site["live_bytes"] == pytest.approx(site["live"] * BLOCK_BYTES, rel=0.01)
        assert site["growth_objects_per_minute"] == pytest.approx(jvm.call("Outside.stepsPerMinute"), rel=0.2)

    assert run_tracer("report", tmp_path / "trace.jleak", "-o", tmp_path / "again.json").returncode == 0
    again = read_report(tmp_path / "again.json")
    assert (again["summary"], again["accounts"]) == (report["summary"], report["accounts"])


@pytest.mark.sweep
@pytest.mark.parametrize("version, kind, name", [(21, "largeMalloc", "native_memory"), (8, "thread", "threads")])
def test_a_leak_in_bursts_is_named_with_its_line(start, attach, kind, name):
    jvm = start("-Xmx256m")
    jvm.call("Outside.leakInBursts", kind, 25, 10)
    report = attach(jvm, "-i", "2s").await_interim_report(
        lambda report: any(site["source"] == "native" for site in suspects(report)))

    assert name in leaking(report) and all(passes_through(site, OUTSIDE, "guilty") for site in suspects(report))
    assert {part["name"]: part["used"] for part in account(report, "process_memory")["parts"]}["metaspace"] < 8e6


@pytest.mark.sweep
def test_one_rest_does_not_drown_a_leak_of_large_blocks_in_its_margin(start, attach):
    def leaked(report):
        return [site for site in report["sites"] if passes_through(site, OUTSIDE, "guilty") and site["live"] > 5]

    jvm = start("-Xmx256m")
    jvm.call("Outside.leak", "malloc")
    tracer = attach(jvm, "-i", "1s")
    tracer.await_interim_report(leaked)
    jvm.call("Outside.giveBack", "smallMalloc", 50_000)
    report = tracer.await_interim_report(lambda report: report["duration_seconds"] > 50)

    assert suspects(report) and all(passes_through(site, OUTSIDE, "guilty") for site in suspects(report))
    assert not any(site["exact"] for site in leaked(report))
    assert sum(site["live_margin"] for site in leaked(report)) < sum(site["live"] for site in leaked(report)) / 8
    assert sum(site["live"] - site["live_margin"] for site in leaked(report)) <= jvm.call("Outside.kept")


@pytest.mark.sweep
def test_of_two_leaks_in_one_holder_the_sooner_leads(start, attach):
    jvm = start("-Xmx256m")
    jvm.call("Outside.leakBesideArrays", "mapping")
    report = attach(jvm, "-i", "2s").await_interim_report(
        lambda report: {"byte[]", "<mapping>"} <= {site["class"] for site in suspects(report)})

    assert leaking(report)[:2] == ["heap", "mappings"]
    assert "leakBesideArrays" in report["summary"] and "the heap is full in" in report["summary"]


@pytest.mark.sweep
def test_the_first_of_two_lines_is_not_given_the_whole_growth(start, attach):
    jvm = start("-Xmx256m")
    jvm.call("Outside.leakFilesAndSockets")
    report = attach(jvm, "-i", "2s").await_interim_report(lambda report: len(suspects(report)) == 2)

    assert re.search(r"\(Outside\.java:\d+\) \(the first of 2 leaks\)", report["summary"])


@pytest.mark.sweep
@pytest.mark.parametrize("version", [11, 21])
def test_classes_that_come_and_go_do_not_hide_a_leak_of_blocks(start, attach):
    jvm = start("-Xmx256m")
    for _ in range(15):
        jvm.call("Outside.churn", "loader")
    jvm.call("Outside.leak", "malloc")
    report = attach(jvm, "-i", "2s").await_interim_report(
        lambda report: any(site["class"] == LEAKS["malloc"][1] for site in suspects(report)))

    assert all(passes_through(site, OUTSIDE, "guilty") for site in suspects(report)), describe(suspects(report))
    assert report["old_collections"] > 0 and "classes" not in leaking(report), report["summary"]


@pytest.mark.sweep
@pytest.mark.parametrize("version", [25])
def test_malloc_is_watched_beside_a_loop_of_arenas(start, attach):
    jvm = start("-Xmx256m")
    jvm.call("Loops.start", "arena")
    jvm.call("Outside.leak", "malloc")
    report = attach(jvm, "-i", "2s").await_interim_report(
        lambda report: any(site["verdict"] != "ok" for site in report["sites"]))

    assert passes_through(report["sites"][0], OUTSIDE, "guilty"), describe(report["sites"])
    assert report["lost"]["handles_rested"] and "<malloc in Unsafe>" not in {site["class"] for site in report["sites"]}


@pytest.mark.sweep
@pytest.mark.parametrize("cache", [(20_000, 20_000, 10), (5000, 0, 2), (0, 0, 0)], ids=["full", "filling", "none"])
def test_a_leak_too_late_in_each_burst_for_shifts_is_blamed_on_nothing_else(start, attach, cache):
    jvm = start("-Xmx256m")
    jvm.call("Outside.leakLateInBursts", *cache)
    report = attach(jvm, "-i", "2s").await_interim_report(lambda report: report["duration_seconds"] > 55)
    blamed = [site for site in suspects(report) if site["source"] == "native"]

    assert "native_memory" in leaking(report) and report["lost"]["armed_rested"] > 10
    assert all(passes_through(site, OUTSIDE, "guilty") for site in blamed), describe(blamed)
    assert "it is the allocator's own" not in report["summary"]


@pytest.mark.sweep
def test_a_full_cache_that_turns_over_in_bursts_is_never_blamed_for_the_leak_behind_it(start, attach):
    jvm, size = start("-Xmx256m"), 5000
    jvm.call("Outside.leakAfterTurning", size, 2000)

    def has_lasted(report):
        blamed = [site for site in suspects(report) if site["source"] == "native"]
        assert all(passes_through(site, OUTSIDE, "guilty") for site in blamed), describe(blamed)
        return report["duration_seconds"] > 55

    report = attach(jvm, "-i", "2s").await_interim_report(has_lasted)
    cache = max((site for site in report["sites"] if site["source"] == "native"), key=lambda site: site["freed"])

    assert "native_memory" in leaking(report) and report["lost"]["armed_rested"] > 3
    assert not cache["exact"] and cache["live"] - 2 * cache["live_margin"] <= size


@pytest.mark.sweep
def test_a_leak_at_the_start_of_each_burst_is_named_with_its_line(start, attach):
    jvm = start("-Xmx256m")
    jvm.call("Outside.leakEarlyInBursts")
    report = attach(jvm, "-i", "2s").await_interim_report(
        lambda report: any(site["source"] == "native" for site in suspects(report)))

    assert report["lost"]["armed_rested"] > 3
    assert all(passes_through(site, OUTSIDE, "guilty") for site in suspects(report)), describe(suspects(report))


@pytest.mark.sweep
def test_fragmentation_is_named_and_no_line(start, attach):
    jvm = start("-Xmx256m")
    jvm.call("Outside.leak", "hole")
    report = attach(jvm, "-i", "2s").await_interim_report(leaking)

    assert "native_memory" in leaking(report) and describe(suspects(report)) == []
    assert "the allocator's own fragmentation" in report["summary"]


@pytest.mark.sweep
def test_the_gate_does_not_pass_native_growth_that_is_too_young_to_judge(start):
    jvm = start("-Xmx256m")
    jvm.call("Outside.leak", "hole")
    result = run_tracer("-p", jvm.pid, "-d", "30s", "--fail-on-leak")

    assert result.returncode == 1 and "growth of its native memory" in result.stderr, result.stderr
    assert result.stdout.startswith("Unconfirmed growth: native memory grows")


@pytest.mark.sweep
def test_a_leak_of_loaders_has_its_line_before_the_dropped_ones_are_unloaded(start, attach):
    jvm = start("-Xmx256m", "-XX:MetaspaceSize=1g", "-XX:+UseSerialGC")
    jvm.call("Outside.leak", "loader")
    report = attach(jvm, "-i", "2s").await_interim_report(
        lambda report: any(site["class"] == "<class loader>" for site in suspects(report)))

    assert report["old_collections"] == 0
    assert all(passes_through(site, OUTSIDE, "guilty") for site in suspects(report)), describe(suspects(report))


@pytest.mark.sweep
@pytest.mark.parametrize("version", [17, 25])
def test_kept_loaders_do_not_seem_to_go_at_an_old_collection(start, attach, tmp_path):
    """Here collections are the hazard: after each, classes are unknown until they are listed again."""
    jvm = start("-Xmx256m", "-XX:+UseG1GC")
    jvm.call("Outside.leak", "loader")
    jvm.call("Background.collectFully", 2500)
    tracer = attach(jvm, "-o", tmp_path / "trace.jleak")
    time.sleep(HEALTHY_SECONDS)
    report = tracer.stop()
    with closing(sqlite3.connect(tmp_path / "trace.jleak")) as capture:
        levels = [objects for [objects] in capture.execute(
            "SELECT objects FROM reading_levels WHERE site ="
            " (SELECT site FROM sites WHERE class = '<class loader>' ORDER BY freed, live DESC) ORDER BY rowid")]

    assert report["old_collections"] >= 3 and levels == sorted(levels)
    assert any(0 < earlier == later for earlier, later in zip(levels, levels[1:])), "no reading awaited a listing"
    assert any(site["class"] == "<class loader>" for site in suspects(report)), report["summary"]
    assert all(passes_through(site, OUTSIDE, "guilty") for site in suspects(report)), describe(suspects(report))


@pytest.mark.sweep
@pytest.mark.parametrize("version, kind", [(8, "loader"), (11, "loader"), (8, "mapping"), (8, "buffer")])
def test_what_collections_release_has_its_line_under_a_collector_that_is_not_followed(start, attach, kind):
    jvm = start("-Xmx256m", "-XX:+UseConcMarkSweepGC", "-XX:CMSTriggerInterval=10000")
    jvm.call("Outside.leakEveryOther", kind)
    report = attach(jvm, "-i", "2s").await_interim_report(
        lambda report: any(site["class"] == LEAKS[kind][1] and site["freed"] for site in suspects(report)))

    assert report["unfollowed_because"] and " at workloads." in report["summary"]
    assert all(passes_through(site, OUTSIDE, "guilty") for site in suspects(report)), describe(suspects(report))


@pytest.mark.sweep
@pytest.mark.parametrize("version", [8, 21])
def test_a_line_that_leaks_only_some_of_its_loaders_is_named_before_the_rest_are_unloaded(start, attach):
    jvm = start("-Xmx256m", "-XX:MetaspaceSize=1g")
    jvm.call("Outside.leakEveryOther", "loader")
    report = attach(jvm, "-i", "2s").await_interim_report(
        lambda report: any(site["class"] == "<class loader>" for site in suspects(report)))
    [site] = [site for site in suspects(report) if site["class"] == "<class loader>"]

    assert site["freed"] == 0 and passes_through(site, OUTSIDE, "guilty")
    assert site["growth_objects_per_minute"] == pytest.approx(jvm.call("Outside.stepsPerMinute") / 2, rel=0.2)


@pytest.mark.sweep
def test_dropped_loaders_take_no_blame_for_a_leak_of_those_that_define_no_class(start, attach):
    def has_watched_the_leak(report):
        assert not any(passes_through(site, OUTSIDE, "tidy") for site in suspects(report)), describe(suspects(report))
        return "classes" in leaking(report) and report["duration_seconds"] > 50

    jvm = start("-Xmx256m", "-XX:MetaspaceSize=1g")
    jvm.call("Outside.leakBesideGarbage", "emptyLoader", "loader")
    report = attach(jvm, "-i", "2s").await_interim_report(has_watched_the_leak)

    assert any(site["class"] == "<class loader>" and site["live"] > 100 for site in report["sites"])


@pytest.mark.sweep
def test_loaders_that_fill_the_heap_lead_with_its_deadline(start, attach):
    jvm = start("-Xmx256m")
    jvm.call("Outside.leak", "heavyLoader")
    report = attach(jvm, "-i", "2s").await_interim_report(lambda report: {"heap", "classes"} <= set(leaking(report)))

    assert report["summary"].startswith("Leak: class loaders grow")
    assert "the heap grows too, and reaches its limit in" in report["summary"]
    assert "is reached in" not in report["summary"]


@pytest.mark.sweep
def test_threads_that_fill_the_heap_lead_with_their_line(start, attach):
    jvm = start("-Xmx256m")
    jvm.call("Outside.leak", "heavyThread")
    report = attach(jvm, "-i", "2s").await_interim_report(
        lambda report: "heap" in leaking(report) and any(site["class"] == "<thread>" for site in suspects(report)))

    assert report["summary"].startswith("Leak: threads grow")
    assert "the heap grows too, and reaches its limit in" in report["summary"]
    assert account(report, "heap")["next_step"].startswith("Shut down the thread")


@pytest.mark.sweep
def test_native_memory_points_to_the_streams_that_fill_it(start, attach):
    jvm = start("-Xmx256m")
    jvm.call("Outside.leak", "deflater")
    report = attach(jvm, "-i", "2s").await_interim_report(lambda report: "native_memory" in leaking(report))

    assert "zlib streams" in account(report, "native_memory")["next_step"]


@pytest.mark.sweep
def test_memory_that_is_never_touched_is_not_given_as_resident(start, attach):
    jvm = start("-Xmx256m")
    jvm.call("Outside.leak", "untouched")
    report = attach(jvm, "-i", "2s").await_interim_report(suspects)
    native = account(report, "native_memory")

    assert native["asked_for_per_second"] * 60 == pytest.approx(
        jvm.call("Outside.stepsPerMinute") * 4 * BLOCK_BYTES, rel=0.2)
    assert native["growth_per_second"] < native["asked_for_per_second"] / 4 and "asked for)" in report["summary"]
    assert (native["full_in_seconds"] or math.inf) > 2 * account(report, "process_memory")["limit"] / native[
        "asked_for_per_second"]


@pytest.mark.sweep
def test_a_jvm_that_starts_threads_without_a_break_is_surveyed_often_enough_for_a_verdict(start, attach):
    jvm = start("-Xmx512m")
    jvm.call("Crowd.gather", 200_000)
    jvm.call("Outside.keep", "thread", 1500)
    jvm.call("Loops.start", "thread")
    report = attach(jvm, "-i", "2s").await_interim_report(lambda report: report["surveys"] >= 6)

    assert report["duration_seconds"] < 60


@on_every_version(routine=[21])
def test_a_copy_that_jni_code_never_releases_is_named_with_its_line(start, attach):
    jvm = start("-Xmx256m")
    jvm.call("Outside.leak", "copy")
    report = attach(jvm, "-i", "2s").await_interim_report(suspects)

    [site] = suspects(report)
    assert report["duration_seconds"] < 45
    assert site["class"] == "<malloc in libjvm.so>" and passes_through(site, OUTSIDE, "guilty")
    assert "missing a Release" in report["summary"]


def test_the_agent_exports_a_leaking_account(start, running, tmp_path):
    tag = new_tag()
    jvm = start(tag, "-Xmx256m", launcher=["prlimit", "--nofile=8000"])
    agent = running.enter_context(Agent([], tag, tmp_path))
    agent.await_tracing(jvm.pid)
    jvm.call("Outside.leak", "pipe")
    agent.await_total("account_leak", 1, account="descriptors")

    used, limit, growth, full_in = (agent.total(f"account_{name}", account="descriptors")
                                    for name in ("used", "limit", "growth_per_second", "full_in_seconds"))
    assert [labels["account"] for labels, _ in agent.metrics("account_leak")] == ["descriptors"]
    assert limit == 8000 and full_in == pytest.approx((limit - used) / growth, rel=0.25)
    assert agent.total("suspect") == 1
    resident = agent.total("account_used", account="process_memory")
    assert agent.total("resident_bytes") == pytest.approx(resident, rel=0.1)


@pytest.mark.sweep
def test_the_agents_index_gives_the_heaps_deadline_for_loaders_that_fill_it(start, running, tmp_path):
    tag = new_tag()
    jvm = start(tag, "-Xmx256m")
    agent = running.enter_context(Agent([], tag, tmp_path))
    agent.await_tracing(jvm.pid)
    jvm.call("Outside.leak", "heavyLoader")
    for name in ("heap", "classes"):
        agent.await_total("account_leak", 1, account=name)
    page = agent.get("/").body.decode()

    assert "Leak: class loaders grow" in page and re.search(r"<b>full in \dm \d+s</b><small>heap: ", page)


def test_diff_gives_the_accounts_that_changed(start, tmp_path):
    jvm = start("-Xmx256m")
    before, after = tmp_path / "before.jleak", tmp_path / "after.jleak"
    jvm.call("Outside.keep", "pipe", 1)
    assert run_tracer("heap", "-p", jvm.pid, "-o", before).returncode == 0
    jvm.call("Outside.keep", "pipe", 50)
    assert run_tracer("heap", "-p", jvm.pid, "-o", after).returncode == 0

    assert "+100 descriptors:" in " ".join(run_tracer("diff", before, after).stdout.split())
    assert "-100 descriptors:" in " ".join(run_tracer("diff", after, before).stdout.split())
    assert "Accounts that changed" not in run_tracer("diff", after, after).stdout


def test_a_pool_is_named_and_none_of_its_callers(start, attach):
    jvm = start("-Xmx256m")
    jvm.call("Outside.leak", "slab")
    tracer = attach(jvm, "-i", "2s")

    def names_the_pool(report):
        assert describe(site for site in suspects(report) if site["source"] == "native") == []
        return "direct_memory" in leaking(report) and report["duration_seconds"] > 25

    report = tracer.await_interim_report(names_the_pool)
    assert account(report, "direct_memory")["pool"] == "workloads.Outside$SlabPool"
    assert "a borrower is not giving back" in report["summary"] and ".java:" not in report["summary"]
    assert "pool" in {site["unconfirmed_because"] for site in report["sites"]}


def test_dead_buffers_in_the_old_generation_are_a_finding(start, attach):
    jvm = start(*TENURING)
    jvm.call("Outside.leakBesideTurnOver", "tinyBuffer", "buffer", 40)
    report = attach(jvm, "-i", "2s").await_interim_report(leaking)

    direct = report["accounts"][0]
    assert (direct["name"], direct["awaits_collection"], report["old_collections"]) == ("direct_memory", True, 0)
    assert "are dead" in report["summary"] and "MaxDirectMemorySize is reached in" in report["summary"]
    steps_left = (direct["limit"] - direct["used"]) / BLOCK_BYTES
    assert direct["full_in_seconds"] == pytest.approx(60 * steps_left / jvm.call("Outside.stepsPerMinute"), rel=0.25)
    assert "Outside.kept" not in report["summary"] + json.dumps(direct)


@pytest.mark.sweep
@pytest.mark.parametrize("version", [11, 17, 25])
def test_dead_buffers_are_not_charged_to_a_leak_beside_them(start, attach):
    jvm = start(*TENURING)
    jvm.call("Outside.leakBesideTurnOver", "smallBuffer", "buffer", 40)
    report = attach(jvm, "-i", "1s").await_interim_report(lambda report: "Outside.kept" in report["summary"])

    direct = account(report, "direct_memory")
    kept_per_second = BLOCK_BYTES / 16 * jvm.call("Outside.stepsPerMinute") / 60
    assert direct["used"] > 5 * kept_per_second * report["duration_seconds"], "no dead ones piled up"
    assert direct["growth_per_second"] == pytest.approx(kept_per_second, rel=0.25)
    assert [passes_through(site, OUTSIDE, "guilty") for site in suspects(report)] == [True]


@pytest.mark.parametrize("version, method, kind, holder", [
    case(21, "leakIntoLocal", "buffer", 'a local variable of thread "hoarder"', is_routine=True),
    case(8, "leakIntoLocal", "buffer", 'a local variable of thread "hoarder"', is_routine=False),
    case(17, "leakBesideBatches", "buffer", "Outside.kept", is_routine=False),
    case(21, "leakBesideBoundedCache", "buffer", "Outside.kept", is_routine=False),
    *[case(version, "leak", kind, "registered with a Cleaner", is_routine=False)
      for version in (11, 25) for kind in ("cleanableBuffer", "selfHeldBuffer")]])
def test_buffers_are_a_leak_wherever_they_are_held(start, attach, method, kind, holder):
    jvm = start("-Xmx256m", "-XX:MaxDirectMemorySize=2g")
    jvm.call(f"Outside.{method}", kind)
    report = attach(jvm, "-i", "2s").await_interim_report(lambda report: suspects(report) and leaking(report))

    assert holder in report["summary"] and "are dead" not in report["summary"]
    assert all(passes_through(site, OUTSIDE, "guilty") for site in suspects(report)), describe(suspects(report))
    assert account(report, "direct_memory")["growth_per_second"] == pytest.approx(
        BLOCK_BYTES * jvm.call("Outside.stepsPerMinute") / 60, rel=0.25)


@pytest.mark.sweep
@pytest.mark.parametrize("version", [17, 25])
def test_bursts_of_buffers_that_overdraw_the_budget_take_no_blame_for_a_leak(start, attach):
    jvm = start("-Xmx256m", "-XX:MaxDirectMemorySize=2g")
    jvm.call("Outside.leakBesideBatchesOf", "buffer", 1700)

    def has_lasted(report):
        assert all(passes_through(site, OUTSIDE, "guilty") for site in suspects(report)), describe(suspects(report))
        return report["duration_seconds"] > HEALTHY_SECONDS

    report = attach(jvm, "-i", "1s").await_interim_report(has_lasted)

    assert leaking(report)[0] == "direct_memory" and "Outside.kept" in report["summary"]
    leak, = [site for site in report["sites"] if site["source"] == "native" and passes_through(site, OUTSIDE, "guilty")]
    assert not leak["exact"] and leak["live"] - leak["live_margin"] <= jvm.call("Outside.kept")


@pytest.mark.sweep
@pytest.mark.parametrize("version", [8, 21])
def test_the_pace_within_a_burst_does_not_stand_for_a_rest(start, attach):
    jvm = start("-Xmx256m", "-XX:MaxDirectMemorySize=2g")
    tracer = attach(jvm, "-i", "1s")
    jvm.call("Outside.leakInBursts", "smallBuffer", 1200, 1)
    report = tracer.await_interim_report(lambda report: report["duration_seconds"] > 20)

    leak, = [site for site in report["sites"] if site["source"] == "native" and passes_through(site, OUTSIDE, "guilty")]
    assert report["lost"]["handles_rested"] and 1 / 3 < leak["live"] / jvm.call("Outside.kept") < 3


@pytest.mark.sweep
@pytest.mark.parametrize("version", [11, 25])
def test_buffers_that_the_actions_of_dead_objects_hold_are_dead(start, attach):
    jvm = start(*TENURING)
    jvm.call("Outside.turnOver", "cleanableBuffer", 40)

    assert "are dead" in attach(jvm, "-i", "2s").await_interim_report(leaking)["summary"]


@pytest.mark.sweep
@pytest.mark.parametrize("version", [11, 25])
@pytest.mark.parametrize("method", ["lendFromStock", "keepFreed"])
def test_a_list_of_buffers_that_grows_with_no_new_memory_is_no_leak(start, attach, method):
    jvm = start("-Xmx256m", "-XX:+UseSerialGC", "-XX:MaxDirectMemorySize=2g")
    jvm.call(f"Outside.{method}", "buffer")

    def has_lasted(report):
        assert (leaking(report), describe(suspects(report))) == ([], []), report["summary"]
        return report["duration_seconds"] > HEALTHY_SECONDS

    report = attach(jvm, "-i", "1s").await_interim_report(has_lasted)

    assert any(holder["name"] == "static workloads.Outside.kept" and holder["entries"] > 300
               for holder in report["heap_survey"]["holders"])


@pytest.mark.sweep
def test_a_bounded_cache_of_buffers_that_is_still_filling_is_unconfirmed(start, attach):
    jvm = start("-Xmx256m")
    jvm.call("Outside.fillBoundedCache", "buffer")
    report = attach(jvm, "-i", "2s").await_interim_report(lambda report: report["duration_seconds"] > HEALTHY_SECONDS)

    assert account(report, "direct_memory")["unconfirmed_because"] == "evicts"
    assert (leaking(report), describe(suspects(report))) == ([], [])


@pytest.mark.sweep
@pytest.mark.parametrize("version", [11, 21])
def test_young_garbage_never_sets_the_pace_of_a_leak_of_buffers(start, attach):
    jvm = start("-Xmx256m", "-Xmn64m", "-XX:MaxDirectMemorySize=96m")
    jvm.call("Outside.leakBesideGarbage", "buffer", "buffer")
    readings = []

    def has_lasted(report):
        readings.append(account(report, "direct_memory"))
        return report["duration_seconds"] > HEALTHY_SECONDS

    attach(jvm, "-i", "1s").await_interim_report(has_lasted)

    assert any(later["used"] < earlier["used"] for earlier, later in zip(readings, readings[1:])), "none was collected"
    paces = sorted(reading["growth_per_second"] for reading in readings if reading["verdict"] == "leak")
    assert [paces[0], paces[-1]] == pytest.approx([BLOCK_BYTES * jvm.call("Outside.stepsPerMinute") / 60] * 2, rel=0.25)


@pytest.mark.sweep
@pytest.mark.parametrize("version", [11, 21, 25])
@pytest.mark.parametrize("kind, verdict", [("tinyBuffer", "ok"), ("selfHeld", "unconfirmed")])
def test_what_a_cleaner_keeps_for_the_dead_is_no_leak_and_hides_none(start, attach, kind, verdict):
    jvm = start(*TENURING)
    jvm.call("Outside.leakBesideTurnOver", kind, "cleanable", 40)
    report = attach(jvm, "-i", "2s").await_interim_report(lambda report: report["duration_seconds"] > HEALTHY_SECONDS)

    registry = max(report["heap_survey"]["holders"], key=lambda holder: holder["retained_bytes"])
    assert registry["path"][0] == "what is registered with a Cleaner" and registry["retained_bytes"] > 20e6
    assert (registry["verdict"], describe(suspects(report)), report["old_collections"]) == (verdict, [], 0)


@pytest.mark.parametrize("version, kept, dropped, kept_bytes", [
    case(17, "buffer", "smallBuffer", BLOCK_BYTES, is_routine=True),
    case(8, "smallBuffer", "buffer", BLOCK_BYTES / 16, is_routine=False),
    case(25, "buffer", "smallBuffer", BLOCK_BYTES, is_routine=False)])
def test_garbage_is_no_part_of_the_rate_of_a_leak_of_buffers(start, attach, kept, dropped, kept_bytes):
    jvm = start("-Xmx2g", "-Xmn1g")
    jvm.call("Outside.leakBesideGarbage", kept, dropped)
    report = attach(jvm, "-i", "1s").await_interim_report(leaking)

    kept_per_second = kept_bytes * jvm.call("Outside.stepsPerMinute") / 60
    assert report["collections"] == 0
    assert account(report, "direct_memory")["growth_per_second"] == pytest.approx(kept_per_second, rel=0.25)


def test_a_leak_that_has_reached_its_limit_is_still_named(start, attach):
    jvm = start("-Xmx256m", launcher=["prlimit", "--nofile=400"])
    tracer = attach(jvm, "-i", "1s")
    jvm.call("Outside.leakUpTo", "pipe", 192)
    report = tracer.await_interim_report(lambda report: report["duration_seconds"] > 25)

    assert jvm.call("Outside.kept") == 192 and account(report, "descriptors")["limit"] == 400
    assert leaking(report) == ["descriptors"] and passes_through(suspects(report)[0], OUTSIDE, "guilty")


@pytest.mark.parametrize("work, grows", [
    case(["Outside.fillThreadPool"], "threads", is_routine=True, id="threadPool"),
    case(["Outside.turnOver", "malloc", 200], "native_memory", is_routine=True, id="nativeCache"),
    case(["Outside.turnOver", "selector", 150], "descriptors", is_routine=False, id="connectionPool"),
    case(["Outside.turnOver", "slab", 200], "direct_memory", is_routine=False, id="warmingPool"),
    case(["Outside.churn", "loader"], "classes", is_routine=True, id="droppedLoaders"),
    case(["Outside.churn", "proxy"], "classes", is_routine=False, id="droppedProxies"),
    case(["Outside.churn", "buffer"], "direct_memory", is_routine=False, id="droppedBuffers"),
    case(["Outside.churn", "mapping"], "mappings", is_routine=False, id="droppedMappings")])
def test_what_levels_off_or_is_garbage_is_no_suspect(start, attach, work, grows):
    jvm = start("-Xmx2g", "-Xmn1g")
    tracer = attach(jvm, "-i", "1s")
    first = tracer.await_interim_report(bool)
    jvm.call(*work)

    def has_lasted(report):
        assert (leaking(report), describe(suspects(report))) == ([], []), report["summary"]
        return report["duration_seconds"] > HEALTHY_SECONDS

    report = tracer.await_interim_report(has_lasted)
    before = sum(one["used"] for one in first["accounts"] if one["name"] == grows)
    assert account(report, grows)["used"] > before + (8e6 if grows.endswith("memory") else 100)


@pytest.mark.parametrize("version", [17])
def test_a_cleaner_is_told_by_its_stack_and_not_by_its_name(start_jvm, attach):
    jvm = start_jvm()
    tracer = attach(jvm, "-i", "300ms")
    jvm.call("Outside.leaveToCleaner", "janitor", 7)
    jvm.call("Outside.closeOnThread", "Cleaner-1", 5)
    jvm.call("Heap.collectFully")

    def fates(report, method):
        return [(site["closed"], site["cleaned"]) for site in report["sites"]
                if site["class"] == "<selector>" and passes_through(site, OUTSIDE, method)]

    tracer.await_interim_report(lambda report: fates(report, "leaveToCleaner") == [(0, 7)])
    assert fates(tracer.stop(), "closeOnThread") == [(5, 0)]


def accounts_of(jvm, folder):
    assert run_tracer("heap", "-p", jvm.pid, "-o", folder / "heap.json").returncode == 0
    return {one["name"]: one for one in read_report(folder / "heap.json")["accounts"]}


@on_every_version(routine=[11, 25])
def test_the_parts_of_its_memory_agree_with_the_kernel_and_the_jvm(start_jvm, jdk, tmp_path):
    jvm = start_jvm("-Xms200m", "-Xmx200m", "-XX:+AlwaysPreTouch", "-XX:NativeMemoryTracking=summary")
    jvm.call("Outside.keep", "class", 15_000)
    jvm.call("Outside.keep", "buffer", 500)
    jvm.call("Outside.keep", "thread", 100)
    summary = subprocess.run([jdk.home / "bin/jcmd", str(jvm.pid), "VM.native_memory", "summary"], check=True,
                             capture_output=True, text=True).stdout
    accounts = accounts_of(jvm, tmp_path)
    resident = int(re.search(r"Rss: +(\d+)", Path(f"/proc/{jvm.pid}/smaps_rollup").read_text())[1]) << 10
    tracked = {name: int(size) << 10
               for name, size in re.findall(r"- +([\w ]+) \(reserved=\d+KB, committed=(\d+)KB", summary)}
    parts = {part["name"]: part["used"] for part in accounts["process_memory"]["parts"]}
    print(resident, parts, tracked)

    def about(size):
        return pytest.approx(size, abs=0.05 * resident)

    assert sum(parts.values()) == accounts["process_memory"]["used"] == pytest.approx(resident, rel=0.01)
    assert parts["heap"] == about(tracked["Java Heap"]) and parts["code"] == about(tracked["Code"])
    assert parts["metaspace"] == about(tracked["Class"] + tracked.get("Metaspace", 0)) and parts["metaspace"] > 8e6
    assert parts["direct buffers"] == jvm.call("Handles.directBytes") and parts["thread stacks"] > 100 * 4096
    assert accounts["classes"]["used"] > 15_000 and accounts["classes"]["loaders"] < 100
    assert accounts["threads"]["used"] == len(os.listdir(f"/proc/{jvm.pid}/task"))
    assert accounts["mappings"]["used"] == pytest.approx(Path(f"/proc/{jvm.pid}/maps").read_text().count("\n"), abs=10)


def test_the_limit_on_memory_is_the_least_of_its_cgroups(start_jvm, running, tmp_path):
    ours = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    if "memory" in ours:
        top, file = Path("/sys/fs/cgroup/memory" + ours["memory"]), "memory.limit_in_bytes"
    else:
        top, file = Path("/sys/fs/cgroup"), "memory.max"
    if not os.access(top, os.W_OK):
        leave_out("cgroups cannot be made")
    outer = Path(tempfile.mkdtemp(prefix="jleakbpf-test-", dir=top))
    running.callback(outer.rmdir)
    (outer / "inner").mkdir()
    running.callback((outer / "inner").rmdir)
    (outer / file).write_text(str(300 << 20))
    join = f'echo $$ > {shlex.quote(str(outer / "inner/cgroup.procs"))} && exec "$@"'
    jvm = start_jvm("-Xmx64m", launcher=["sh", "-c", join, "sh"])

    assert accounts_of(jvm, tmp_path)["process_memory"]["limit"] == 300 << 20


def test_a_limit_is_read_from_a_containers_own_view_of_its_cgroup(start_jvm, tmp_path):
    view = f'mount -t tmpfs none /sys/fs/cgroup && echo {200 << 20} > /sys/fs/cgroup/memory.max && exec "$@"'
    jvm = start_jvm("-Xmx64m", launcher=["unshare", "--mount", "sh", "-c", view, "sh"])

    assert accounts_of(jvm, tmp_path)["process_memory"]["limit"] == 200 << 20


def test_a_stripped_jvm_has_its_accounts_judged(start, attach, stripped):
    jvm = start("-Xmx256m", jdk=stripped[0])
    jvm.call("Outside.leak", "thread")
    report = attach(jvm, "-i", "2s").await_interim_report(lambda report: "threads" in leaking(report))

    assert report["summary"].startswith("Leak: threads grow by") and report["symbols_wanted"]
    assert account(report, "threads")["parts"][0]["name"] == "poller-*"
