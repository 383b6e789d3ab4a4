"""A site's stack is the one that Throwable gives."""
import re
from collections import Counter

import pytest

from compilers import C1, C2, LOGGED_FOREGROUND_COMPILERS, compilation_log, was_compiled, was_deoptimised
from harness.jdk import VERSIONS
from reports import losses, position, sites_of

WITNESS = "workloads.Stacks$Witness"
DEPTH_LIMIT = 256
ROUNDS = 1200
# Compile early, so that a short run executes code of every tier.
EAGER_COMPILERS = [
    *LOGGED_FOREGROUND_COMPILERS, "-XX:+PrintInlining", "-XX:Tier3InvocationThreshold=100",
    "-XX:Tier4InvocationThreshold=500", "-XX:Tier4MinInvocationThreshold=300", "-XX:Tier4CompileThreshold=600",
    *(f"-XX:CompileCommand=dontinline,workloads.Stacks::{name}" for name in ("count", "deoptimised", "neverInlined")),
]


def reported_stacks(report):
    """Counts objects by stack, less the frame of Object's constructor, which Throwable never sees."""
    stacks = Counter()
    for site in report["sites"]:
        if site["class"].endswith("Witness"):
            stack = [position(frame) for frame in site["stack"]]
            assert stack[0][:2] in [("java.lang.Object", "<init>"), ("java.lang.Object", "clone")]
            key = site["class"], tuple(stack[1:] if stack[0][1] == "<init>" else stack)
            assert key not in stacks, "one stack is two sites"
            stacks[key] = site["created"]
    return {stack: created for (_, stack), created in stacks.items()}


def true_stacks(jvm):
    return {tuple(map(position, entry["stack"])): entry["created"] for entry in jvm.call("Stacks.counts")}


@pytest.mark.parametrize("version", [*VERSIONS, pytest.param(None, id="installed")])
def test_stacks_equal_throwables_in_every_tier(start_jvm, attach):
    jvm = start_jvm(*EAGER_COMPILERS)
    tracer = attach(jvm)
    jvm.call("Stacks.createInEveryShape", ROUNDS)
    report = tracer.stop()

    assert reported_stacks(report) == true_stacks(jvm)
    assert losses(report) == {}
    log = compilation_log(jvm)
    for method in "outer", "recurse", "withStackArguments", "indirectly", "deoptimised":
        assert was_compiled(log, f"Stacks::{method}", C1) and was_compiled(log, f"Stacks::{method}", C2)
    assert re.search(r"Stacks::middle .*inline \(hot\)", log)
    assert was_deoptimised(log, "Stacks::deoptimised")


def test_a_stack_cut_at_the_depth_limit_says_so(start_jvm, attach):
    jvm = start_jvm()
    tracer = attach(jvm)
    jvm.call("Stacks.createAtDepth", DEPTH_LIMIT - 30)
    jvm.call("Stacks.createAtDepth", DEPTH_LIMIT + 200)
    report = tracer.stop()

    whole, cut = sorted(sites_of(report, WITNESS), key=lambda site: len(site["stack"]))
    shallow, deep = sorted(true_stacks(jvm), key=len)
    assert tuple(map(position, whole["stack"][1:])) == shallow
    assert len(cut["stack"]) >= DEPTH_LIMIT
    assert tuple(map(position, cut["stack"][1:])) == deep[:len(cut["stack"]) - 1]
    assert (whole["stack_end"], cut["stack_end"]) == ("complete", "too_deep")
    assert tracer.text.count("cut at the depth limit") == 1
