"""Each object keeps its identity through every kind of collection."""
import pytest

from cases import PAUSING_PAIRS, case, on_every_pausing_pair
from reports import RESOURCE, assert_exact, resource_counts, site_number, suspects
from scenarios import KEEPING_SITE, collector_flags, overflow_old_generation, run_young_collections

# A flag, the pairs that have it, and those of them that `make test` runs.
VARIANTS = [
    ("-Xint", PAUSING_PAIRS, [(17, "G1")]),
    ("-XX:TieredStopAtLevel=1", PAUSING_PAIRS, [(8, "Parallel")]),
    ("-XX:-UseCompressedOops", PAUSING_PAIRS, [(11, "Serial"), (25, "G1")]),
    ("-XX:ObjectAlignmentInBytes=16", PAUSING_PAIRS, [(17, "Parallel"), (21, "G1")]),
    ("-XX:HeapBaseMinAddress=40g", PAUSING_PAIRS, [(8, "G1"), (25, "Serial")]),
    ("-XX:+UseCompactObjectHeaders", [pair for pair in PAUSING_PAIRS if pair[0] >= 25],
     [(25, "Parallel"), (25, "G1")]),
    ("-XX:-UseParallelOldGC", [(8, "Parallel"), (11, "Parallel")], [(8, "Parallel")]),
]
SEEDS = range(1, 4)

CASES = [case(*pair, "", seed, is_routine=seed == 1) for pair in PAUSING_PAIRS for seed in SEEDS]
CASES += [case(*pair, flag, 1, is_routine=pair in routine) for flag, pairs, routine in VARIANTS for pair in pairs]


@pytest.mark.parametrize("version, collector, flag, seed", CASES)
def test_counts_and_addresses_are_exact(start_jvm, attach, jdk, collector, flag, seed):
    jvm = start_jvm(*collector_flags(jdk, collector), *flag.split(), log_gc=True)
    until_first_full_collection, until_end = attach(jvm, "--objects"), attach(jvm, "--objects")

    run_young_collections(jvm, seed)
    jvm.call("Blocker.block", "SLEEP")  # from here on no count changes behind the test's back
    jvm.call("Resources.discard", 1, 500)
    jvm.call("Heap.collectYoung", 1)
    census = jvm.call("Resources.census")
    assert_exact(jvm, until_first_full_collection.stop(), census, dropped_are_queued=False)
    assert jvm.gc_log.count("full") == 0

    overflow_old_generation(jvm, seed)
    jvm.call("Resources.drop", 4)
    jvm.call("Resources.collectWhileLocked", KEEPING_SITE, "full")
    jvm.call("Resources.queueDropped")
    census = jvm.call("Resources.census")
    report = until_end.stop()
    assert_exact(jvm, report, census)
    assert jvm.gc_log.count("full") > 0
    assert sum(counts.freed for counts in resource_counts(report).values()) > 0
    assert (report["pid"], report["collector"]) == (jvm.pid, collector)
    assert report["java_version"].removeprefix("1.").startswith(str(jdk.version))


@on_every_pausing_pair(routine=[(8, "Parallel"), (11, "G1"), (21, "Serial"), (25, "G1")])
def test_attach_in_the_middle_of_heavy_collection(start_jvm, attach, collector):
    keeping, discarding = 0, 1
    jvm = start_jvm(f"-XX:+Use{collector}GC", "-Xmx256m", "-Xmn8m")
    jvm.call("Background.keep", keeping, 5, 1)
    jvm.call("Background.discard", discarding, 20, 1)
    jvm.call("Background.collectYoung", 1)
    jvm.call("Background.collectFully", 5)

    traces = []
    for _ in range(3):
        before = {site: jvm.call("Resources.created", site) for site in (keeping, discarding)}
        tracer = attach(jvm, "--objects")
        # One more may have been under construction when the probes were armed.
        traces.append((tracer, {site: range(before[site], jvm.call("Resources.created", site) + 2) for site in before}))
    jvm.call("Heap.collectYoung", 20)
    jvm.call("Background.stop")
    jvm.call("Resources.finalizeDropped")

    census = jvm.call("Resources.census")
    for tracer, first_serials in traces:
        assert_exact(jvm, tracer.stop(), census, first_serials=first_serials)


def test_the_few_guilty_callers_lead_the_report(start_jvm, attach):
    guilty = [8, 20, 44]
    jvm = start_jvm()
    tracer = attach(jvm, "--objects")
    jvm.call("Resources.createEverywhere", 400, 1)
    jvm.call("Resources.finalizeDropped")
    jvm.call("Blocker.block", "SLEEP")
    for site in guilty:
        jvm.call("Resources.drop", site)
    jvm.call("Resources.queueDropped")

    census = jvm.call("Resources.census")
    report = tracer.stop()
    assert_exact(jvm, report, census)
    backlog = [site for site in suspects(report) if site["class"] == RESOURCE]
    assert sorted(site_number(site["stack"]) for site in backlog) == guilty
    assert backlog == sorted(backlog, key=lambda site: -site["queued"])
    assert report["sites"][:len(guilty)] == backlog
