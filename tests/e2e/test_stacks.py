"""A site's stack is the one that Throwable gives."""
import json
import re
import signal
import subprocess
import zipfile
from collections import Counter
from pathlib import Path

import pytest

from cases import INSTALLED, case, on_every_version
from compilers import C1, C2, EAGER_COMPILERS, compilation_log, was_compiled, was_deoptimised
from harness.concurrent_modes import MODES
from harness.jdk import VERSIONS
from harness.jvm import workload_classes
from reports import losses, passes_through, position, sites_of

WITNESS = "workloads.Stacks$Witness"
DEPTH_LIMIT = 256
ROUNDS = 1200
EVERY_TIER = [
    *EAGER_COMPILERS, "-XX:+PrintInlining",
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


@pytest.mark.parametrize("version", [*VERSIONS, INSTALLED])
def test_stacks_equal_throwables_in_every_tier(start_jvm, attach):
    jvm = start_jvm(*EVERY_TIER)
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
    tracer = attach(jvm, "--class", WITNESS)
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


@on_every_version(routine=[8, 25])
def test_full_frames_add_hidden_stub_and_native_ones(start_jvm, attach):
    jvm = start_jvm(*EVERY_TIER)
    tracer = attach(jvm, "--frames", "full")
    jvm.call("Stacks.createInEveryShape", ROUNDS)
    sites = [site for site in tracer.stop()["sites"] if site["class"].endswith("Witness")]

    frames = [frame for site in sites for frame in site["stack"]]
    assert {frame.get("kind") for frame in frames} == {None, "hidden", "stub", "native"}
    assert any(frame["class"] == "libjvm.so" and "register_finalizer" in frame["method"] for frame in frames)
    assert "register_finalizer" in tracer.text
    java_stacks = Counter()
    for site in sites:
        stack = [position(frame) for frame in site["stack"] if "kind" not in frame]
        java_stacks[tuple(stack[1:] if stack[0][1] == "<init>" else stack)] += site["created"]
    assert java_stacks == true_stacks(jvm)


@pytest.mark.parametrize("version, flag", [
    case(version, flag, is_routine=not flag) for version in (21, 25)
    for flag in ("", "-Xint", "-XX:-UseCompressedOops", "-XX:+UseSerialGC", "-XX:+UseParallelGC")] + [
    case(mode.version, " ".join(mode.flags), is_routine=True) for mode in MODES.values() if mode.version >= 21])
def test_resumed_virtual_threads_have_their_own_stacks_and_names(start_jvm, attach, tmp_path, flag):
    threads, per_thread = 200, 100
    events = tmp_path / "events.jsonl"
    jvm = start_jvm("-Xmx200m", "-Xmn16m", "-Djdk.virtualThreadScheduler.parallelism=1", *flag.split())
    tracer = attach(jvm, "--events", events, "--class", WITNESS)
    if "ZGC" in flag or "Shenandoah" in flag:
        jvm.call("Background.collectFully", 10)  # moves the chunks, and leaves stale references to them
    unmounts = jvm.call("VirtualThreads.create", threads, per_thread)
    report = tracer.stop()

    assert unmounts > 0.9 * threads * per_thread
    assert reported_stacks(report) == true_stacks(jvm)
    assert losses(report) == {}
    with events.open() as lines:
        names = Counter(json.loads(line)["thread"] for line in lines)
    assert names == {f"virtual-{number}": per_thread for number in range(threads)}


@pytest.mark.parametrize("version", [25, case("22.0.1", is_routine=False)])
def test_a_stack_goes_on_through_an_upcall(start_jvm, attach, jdk, tmp_path):
    source = Path(__file__).parents[1] / "fixtures/Upcalls.java"
    subprocess.run([jdk.home / "bin/javac", "-cp", workload_classes(), "-d", tmp_path, source], check=True)
    jvm = start_jvm(classes=f"{workload_classes()}:{tmp_path}")
    tracer = attach(jvm, "--class", WITNESS)
    jvm.call("Upcalls.sort", 500)
    report = tracer.stop()

    assert reported_stacks(report) == true_stacks(jvm) and losses(report) == {}
    assert all("sort" in [method for _, method, *_ in stack] for stack in true_stacks(jvm))


@pytest.mark.parametrize("version", [11])
def test_graal_lends_an_allocation_no_neighbours_line(start_jvm, attach):
    jvm = start_jvm(*EAGER_COMPILERS, "-XX:+UnlockExperimentalVMOptions", "-XX:+UseJVMCICompiler", "-Xmx256m")
    jvm.call("Neighbours.allocate", 2000)
    tracer = attach(jvm)
    jvm.call("Neighbours.allocate", 500_000)
    sites = [site for site in sites_of(tracer.stop(), "long[]") if passes_through(site, "workloads.Neighbours")]
    by_graal = [site for site in sites if site["top_frame_guessed"]]

    assert by_graal and all(site["stack"][0]["line"] < 0 for site in by_graal)
    assert all(site["stack"][0]["method"] in ("guilty", "step", "allocate") for site in sites)
    assert all(site["stack"][0]["method"] == "guilty" for site in sites if site not in by_graal)
    assert was_compiled(compilation_log(jvm), "Neighbours::step", C2)


def agent_flag(folder, premain_class):
    """The jar holds only a manifest: the class is on the class path."""
    with zipfile.ZipFile(folder / "agent.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", f"Premain-Class: {premain_class}\nCan-Redefine-Classes: true\n")
    return f"-javaagent:{jar.filename}"


@on_every_version(routine=[8, 17, 25])
@pytest.mark.parametrize("fate", ["unload", "redefine"])
def test_discarded_code_never_lends_its_name_to_other_code(start_jvm, attach, tmp_path, fate):
    generations, objects = 30, 300
    jvm = start_jvm("-Xmx64m", *EAGER_COMPILERS, agent_flag(tmp_path, "workloads.Generations"))
    tracer = attach(jvm)
    assert jvm.call(f"Generations.{fate}", generations, objects) >= generations - 1
    reported, truth = reported_stacks(tracer.stop()), true_stacks(jvm)

    assert list(truth.values()) == [objects] * generations
    assert sum(reported.values()) == generations * objects
    named = {stack: count for stack, count in reported.items() if all(frame[0] != "<unknown>" for frame in stack)}
    assert {stack: count for stack, count in named.items() if count > truth.get(stack, 0)} == {}
    assert sum(named.values()) >= generations * objects / 3
    assert re.search(r"Plugin\d*::execute", compilation_log(jvm))


@on_every_version(routine=[8, 17, 25])
def test_deoptimised_code_keeps_its_names_through_an_unloading(start_jvm, attach):
    jvm = start_jvm(*EAGER_COMPILERS, "-XX:CompileCommand=dontinline,workloads.Stacks::createAndStay")
    jvm.call("Stacks.compileWhatWillRetire", 10 * ROUNDS)
    tracer = attach(jvm)
    tracer.process.send_signal(signal.SIGSTOP)
    jvm.call("Stacks.createInRetiredCode")
    tracer.process.send_signal(signal.SIGCONT)
    report = tracer.stop()

    assert reported_stacks(report) == true_stacks(jvm) != {}
    assert was_deoptimised(compilation_log(jvm), "Stacks::retired")
