"""The first and last update of each release, on each of its collectors. `make builds-test` fetches them."""
import itertools

import pytest

from cases import case
from compilers import C1, C2, compilation_log, was_compiled
from harness.concurrent_modes import SHENANDOAH, ZGC
from harness.jdk import BUILDS, COLLECTORS, release_of
from harness.tracer import run_survey
from harness.waiting import wait_until
from reports import assert_exact, losses, passes_through, resource_counts
from scenarios import collector_flags, run_young_collections
from test_concurrent import QUIET_WHEN_IDLE, report_at_rest
from test_stacks import EVERY_TIER, ROUNDS, WITNESS, reported_stacks, true_stacks
from test_survey import COUNT, CROWD, NO_DEAD_SPACE, assert_matches_histogram, held, histogram_without_filler

pytestmark = pytest.mark.sweep
UPDATES = [list(updates) for _, updates in itertools.groupby(BUILDS, release_of)]
SWEPT = list(dict.fromkeys(build for updates in UPDATES for build in (updates[0], updates[-1])))


def concurrent_modes(release):
    modes = {"ZGC": [ZGC], "Shenandoah": [SHENANDOAH]} if release >= 17 else {}
    if release in (21, 22):
        modes["GenZGC"] = [ZGC, "-XX:+ZGenerational"]
    if release == 23:
        modes["SingleZGC"] = [ZGC, "-XX:-ZGenerational"]
    if release >= 24:
        modes["GenShenandoah"] = [SHENANDOAH, "-XX:+UnlockExperimentalVMOptions", "-XX:ShenandoahGCMode=generational"]
    return modes


def pairs(pausing):
    return [case(build, flags, is_routine=False, id=f"{build}-{name}") for build in SWEPT
            for name, flags in ({name: [f"-XX:+Use{name}GC"] for name in COLLECTORS} if pausing else
                                concurrent_modes(release_of(build))).items()]


@pytest.mark.parametrize("version, collector", itertools.product(SWEPT, COLLECTORS))
def test_objects_are_followed_through_pauses(start_jvm, attach, jdk, collector):
    jvm = start_jvm(*collector_flags(jdk, collector), log_gc=True)
    tracer = attach(jvm, "--objects")
    run_young_collections(jvm, 1)
    jvm.call("Resources.finalizeDropped")
    jvm.call("Blocker.block", "SLEEP")
    jvm.call("Resources.drop", 4)
    jvm.call("Resources.queueDropped")
    census = jvm.call("Resources.census")
    report = tracer.stop()

    assert_exact(jvm, report, census)
    assert jvm.gc_log.count("full") > 0 and sum(counts.freed for counts in resource_counts(report).values()) > 0


@pytest.mark.parametrize("version, flags", pairs(pausing=False))
def test_objects_are_followed_through_cycles(start_jvm, attach, flags):
    jvm = start_jvm(*flags, *QUIET_WHEN_IDLE, "-Xmx128m", log_gc=True)
    tracer = attach(jvm, "--objects")
    for seed in range(4):
        jvm.call("Resources.createEverywhere", 20, seed)
        jvm.call("Heap.collectYoung", 1)
        jvm.call("Heap.collectFully")
    jvm.call("Resources.drop", 4)
    report, census = report_at_rest(jvm, tracer)

    assert_exact(jvm, report, census)
    assert jvm.gc_log.count("cycle") > 0 and sum(counts.freed for counts in resource_counts(report).values()) > 0


@pytest.mark.parametrize("version, flags", pairs(pausing=True) + pairs(pausing=False))
def test_a_survey_counts_as_jcmd_does(start_jvm, jdk, flags, tmp_path):
    jvm = start_jvm(*flags, "-Xmx512m", *NO_DEAD_SPACE)
    jvm.call("Crowd.gather", 4 * COUNT)
    found, histogram = run_survey(tmp_path, "heap", "-p", jvm.pid)[0], histogram_without_filler(jvm, jdk, flags)

    assert_matches_histogram(found, histogram)
    assert (found["holders"][0]["name"], found["unreadable_references"]) == (CROWD + "orders", 0)


@pytest.mark.parametrize("version", SWEPT)
def test_stacks_equal_throwables_in_every_tier(start_jvm, attach):
    jvm = start_jvm(*EVERY_TIER)
    tracer = attach(jvm)
    jvm.call("Stacks.createInEveryShape", ROUNDS)
    report = tracer.stop()

    assert reported_stacks(report) == true_stacks(jvm) and losses(report) == {}
    log = compilation_log(jvm)
    assert was_compiled(log, "Stacks::outer", C1) and was_compiled(log, "Stacks::outer", C2)


@pytest.mark.parametrize("kind, site_class", [("loader", "<class loader>"), ("thread", "<thread>")])
@pytest.mark.parametrize("version", SWEPT)
def test_a_hook_that_a_build_may_have_inlined_sees_its_site(start_jvm, attach, kind, site_class):
    jvm = start_jvm("-Xmx256m")
    jvm.call("Outside.leak", kind)

    attach(jvm, "-i", "1s").await_interim_report(lambda report: any(
        site["class"] == site_class and site["live"] > 10 and passes_through(site, "workloads.Outside", "guilty")
        for site in report["sites"]))


@pytest.mark.parametrize("flag", ["-XX:+UseG1GC", ZGC])
@pytest.mark.parametrize("version", [build for build in SWEPT if release_of(build) >= 20])
def test_virtual_threads_have_their_stacks_and_locals(start_jvm, attach, flag, tmp_path):
    threads, per_thread = 200, 40
    jvm = start_jvm("-Xmx200m", "--enable-preview", "-Djdk.virtualThreadScheduler.parallelism=1", flag)
    tracer = attach(jvm, "--events", tmp_path / "events.jsonl", "--class", WITNESS)
    assert jvm.call("VirtualThreads.create", threads, per_thread) > 0.9 * threads * per_thread
    report = tracer.stop()
    assert reported_stacks(report) == true_stacks(jvm) and losses(report) == {}

    # Without the property, which later releases set themselves, a parked thread of JDK 20 is garbage.
    jvm = start_jvm("-Xmx200m", "--enable-preview", "-Djdk.trackAllThreads=true", flag)
    jvm.call("Locals.hold")
    wait_until(lambda: 'a local variable of virtual thread "sleeper" in workloads.Locals.park' in {
        one["path"][0] for one in run_survey(tmp_path, "heap", "-p", jvm.pid)[0]["holders"] if held(one) > 1e6},
        "it has parked, and a survey names its local")
