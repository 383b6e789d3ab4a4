"""--class is exact on a JVM with the DTrace flags, and says that it is not on one without."""
from collections import Counter, defaultdict

import pytest

from cases import INSTALLED
from compilers import C2, EAGER_COMPILERS, compilation_log, was_compiled
from reports import RESOURCE, assert_exact, losses, sites_of

LINK = "workloads.Links$Link"
ALLOCATIONS, METHODS = "-XX:+DTraceAllocProbes", "-XX:+DTraceMethodProbes"
ROUNDS, KEEP_EVERY = 2000, 10
OF_BASE = "(Lworkloads/Links$Base;)V"
# The outermost constructor calls of each method in Links.java.
CONSTRUCTORS = {
    "direct": {OF_BASE: ROUNDS},
    "chained": {"()V": ROUNDS},
    "nestedInArguments": {OF_BASE: 2 * ROUNDS, "(I)V": ROUNDS},
    "nestedInConstructor": {"(J)V": ROUNDS, "()V": ROUNDS},
    "eitherOnOneLine": {"()V": ROUNDS // 2, "(I)V": ROUNDS // 2},
    "overTwoLines": {"(I)V": ROUNDS},
}
CREATED = {method: sum(calls.values()) for method, calls in CONSTRUCTORS.items()}
# Flags, and the tier that they must reach.
MODES = {"interpreter": (["-Xint"], None), "C1": (["-XX:TieredStopAtLevel=1"], 1), "C2": ([], C2)}

with_probes = pytest.mark.parametrize("version", [8, INSTALLED])


def by_method(report, field):
    totals = defaultdict(Counter) if field == "constructors" else Counter()
    for site in sites_of(report, LINK):
        method = next(frame["method"] for frame in site["stack"] if frame["method"] != "<init>")
        totals[method] += Counter(site[field]) if field == "constructors" else site[field]
    return dict(totals)


def trace_links(start_jvm, attach, mode, *probes):
    flags, tier = MODES[mode]
    jvm = start_jvm("-Xmn4m", *probes, *EAGER_COMPILERS, *flags)
    tracer = attach(jvm, "--class", "workloads.*$Link")
    jvm.call("Links.create", ROUNDS)
    jvm.call("Heap.collectFully")
    report = tracer.stop()

    if ALLOCATIONS not in probes:  # then sampling goes on, to estimate what is alive
        report["sites"] = [site for site in report["sites"] if site["source"] != "sampled"]
    assert tier is None or was_compiled(compilation_log(jvm), "Links::createInEveryWay", tier)
    assert {(site["class"], site["source"], site["exact"]) for site in report["sites"]} == {(LINK, "usdt", True)}
    assert losses(report) == {}
    assert by_method(report, "created") == CREATED
    assert mode != "interpreter" or not any(site["top_frame_guessed"] for site in report["sites"])
    return report


@with_probes
@pytest.mark.parametrize("mode", MODES)
def test_the_allocation_probe_follows_every_instance(start_jvm, attach, mode):
    report = trace_links(start_jvm, attach, mode, ALLOCATIONS)

    assert by_method(report, "live") == {method: count // KEEP_EVERY for method, count in CREATED.items()}
    assert not any(site.get("constructors") for site in report["sites"])


@with_probes
@pytest.mark.parametrize("mode", MODES)
def test_both_probes_count_each_object_under_its_outermost_constructor(start_jvm, attach, mode):
    report = trace_links(start_jvm, attach, mode, ALLOCATIONS, METHODS)

    assert by_method(report, "live") == {method: count // KEEP_EVERY for method, count in CREATED.items()}
    assert by_method(report, "constructors") == CONSTRUCTORS
    assert all(sum(site["constructors"].values()) == site["created"] for site in report["sites"])


@with_probes
def test_the_method_probe_alone_counts_constructions_and_follows_nothing(start_jvm, attach):
    report = trace_links(start_jvm, attach, "interpreter", METHODS)

    # Only the allocation probe tells this(new Link()) from this(), so that one signature is not checked.
    assert {**by_method(report, "constructors"), "nestedInConstructor": 0} == {**CONSTRUCTORS, "nestedInConstructor": 0}
    assert by_method(report, "unknown") == CREATED


@with_probes
def test_a_finalizable_chosen_class_is_counted_once(start_jvm, attach):
    jvm = start_jvm("-Xmn4m", ALLOCATIONS, METHODS)
    tracer = attach(jvm, "--class", RESOURCE, "--objects")
    jvm.call("Resources.createEverywhere", 20, 1)
    jvm.call("Resources.finalizeDropped")
    census = jvm.call("Resources.census")
    report = tracer.stop()

    assert_exact(jvm, report, census)
    assert len({site["source"] for site in report["sites"]}) == 1


def test_without_the_flags_the_report_says_that_it_is_sampled(start_jvm, attach):
    jvm = start_jvm("-Xmn4m")
    tracer = attach(jvm, "--class", LINK)
    jvm.call("Links.create", 20 * ROUNDS)
    report = tracer.stop()

    assert {(site["class"], site["source"], site["exact"]) for site in report["sites"]} == {(LINK, "sampled", False)}
    assert "sampled" in tracer.text and ALLOCATIONS in tracer.text


@pytest.mark.parametrize("depth, unseen", [(200, 0), (300, 44)])
def test_nested_constructions_are_counted_or_reported_as_lost(start_jvm, attach, depth, unseen):
    jvm = start_jvm(ALLOCATIONS, METHODS, "-Xint")
    tracer = attach(jvm, "--class", LINK)
    jvm.call("Links.nest", depth)
    report = tracer.stop()

    assert by_method(report, "created") == {"chain": depth}
    assert by_method(report, "constructors") == {"chain": {OF_BASE: depth - unseen}}
    # What the JVM makes without a constructor counts too, until --class has passed over its class.
    assert unseen <= report["lost"]["constructor_unseen"] <= 2 * unseen
