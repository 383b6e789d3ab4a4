"""The product on arm64, with the JDK of Debian. The workloads are small, as the machine is emulated."""
import platform

import pytest

from compilers import C2, LOGGED_FOREGROUND_COMPILERS, compilation_log, was_compiled
from harness.tracer import run_survey
from native_counts import assert_native_resources_are_counted
from reports import EXACT, account, assert_exact, leaking, losses, passes_through, resource_counts, suspects
from test_chosen_classes import ALLOCATIONS, LINK, by_method
from test_stacks import reported_stacks, true_stacks
from test_survey import CROWD, assert_matches_histogram

SMALL_JVM = ["-Xms64m", "-Xmx64m"]
QUICK_JVM = [*SMALL_JVM, "-XX:TieredStopAtLevel=1"]
# Only the workload is compiled, and early: the compilers are emulated too.
WORKLOAD_ONLY = [*LOGGED_FOREGROUND_COMPILERS, "-XX:CompileCommand=quiet",
                 "-XX:CompileCommand=compileonly,workloads.*::*"]
TIERS = {
    "interpreter": (None, ["-Xint"]),
    "C1": (1, [*WORKLOAD_ONLY, "-XX:TieredStopAtLevel=1", "-XX:CompileThresholdScaling=0.02"]),
    "C2": (C2, [*WORKLOAD_ONLY, "-XX:Tier3InvocationThreshold=5", "-XX:Tier4InvocationThreshold=20",
                "-XX:Tier4MinInvocationThreshold=10", "-XX:Tier4CompileThreshold=20", "-XX:Tier0InvokeNotifyFreqLog=1",
                "-XX:Tier3InvokeNotifyFreqLog=1"]),
}


@pytest.fixture(autouse=True)
def _on_arm64(monkeypatch):
    assert platform.machine() == "aarch64"
    monkeypatch.setenv("JLEAKBPF_DEBUG", "1")  # a refusal then shows the end of the verifier's log


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("collector", ["Serial", "Parallel", "G1"])
def test_counts_addresses_and_stacks_are_exact(start_jvm, attach, collector, tier):
    level, flags = TIERS[tier]
    jvm = start_jvm(*SMALL_JVM, *flags, f"-XX:+Use{collector}GC", "-Xmn4m", "-XX:MaxTenuringThreshold=2", log_gc=True)
    tracer = attach(jvm, *EXACT, "--objects")
    jvm.call("Stacks.createInEveryShape", 40)
    for seed in range(3):
        jvm.call("Resources.createEverywhere", 4, seed)
        jvm.call("Heap.collectYoung", 2)
    jvm.call("Resources.drop", 4)
    jvm.call("Resources.finalizeDropped")
    jvm.call("Blocker.block", "SLEEP")
    jvm.call("Resources.drop", 8)
    jvm.call("Resources.queueDropped")
    census = jvm.call("Resources.census")
    report = tracer.stop()

    assert report["no_probes_because"] is None
    assert_exact(jvm, report, census)
    assert reported_stacks(report) == true_stacks(jvm)
    assert resource_counts(report)[8].queued > 0 and any(site["source"] == "sampled" for site in report["sites"])
    assert jvm.gc_log.count("young") > 0 and jvm.gc_log.count("full") > 0
    assert not level or was_compiled(compilation_log(jvm), "Stacks::outer", level)


def test_a_survey_counts_as_jcmd_does_and_names_locals(start_jvm, tmp_path):
    jvm = start_jvm(*QUICK_JVM, "-XX:+UseSerialGC", "-XX:MarkSweepDeadRatio=0")
    jvm.call("Crowd.gather", 30_000)
    found = run_survey(tmp_path, "heap", "-p", jvm.pid)[0]
    assert_matches_histogram(found, jvm.histogram())
    assert found["holders"][0]["name"] == CROWD + "orders"

    jvm.call("Locals.hold")
    roots = [holder["path"][0] for holder in run_survey(tmp_path, "heap", "-p", jvm.pid)[0]["holders"]]
    assert 'a local variable of thread "parker" in workloads.Locals.park' in roots
    assert any(root.startswith('a local variable of thread "spinner"') for root in roots)


def test_a_leak_of_descriptors_is_named(start_jvm, attach):
    jvm = start_jvm(*QUICK_JVM)
    jvm.call("Outside.leak", "pipe")
    tracer = attach(jvm, "-i", "2s")
    tracer.await_interim_report(lambda report: "descriptors" in leaking(report) and suspects(report))
    report = tracer.stop()

    assert "(Outside.java:" in report["summary"] and account(report, "descriptors")["holder"]
    assert all(site["class"] == "<pipe>" and passes_through(site, "workloads.Outside", "guilty")
               for site in suspects(report))


@pytest.mark.parametrize("tier", TIERS)
def test_a_chosen_class_is_exact(start_jvm, attach, tier):
    rounds = 100
    jvm = start_jvm(*SMALL_JVM, *TIERS[tier][1], ALLOCATIONS)
    jvm.call("Links.create", rounds)
    tracer = attach(jvm, "--class", LINK)
    jvm.call("Links.create", rounds)
    report = tracer.stop()

    assert losses(report) == {} and by_method(report, "created")["chained"] == rounds


def test_native_resources_are_counted(start_jvm, attach):
    assert_native_resources_are_counted(start_jvm(*QUICK_JVM), lambda jvm: attach(jvm, *EXACT))
