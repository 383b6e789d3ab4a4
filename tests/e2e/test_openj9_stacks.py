"""On OpenJ9, a site's stack is the one that Throwable gives."""
import json
import re
from collections import Counter

import pytest

from harness.needs import needed_openj9
from reports import EXACT, losses, position
from test_stacks import DEPTH_LIMIT, WITNESS, agent_flag, true_stacks

ROUNDS = 1200


@pytest.fixture
def jdk():
    return needed_openj9()


def witness_sites(report):
    return [site for site in report["sites"] if site["class"].endswith("Witness")]


def reported_stacks(report):
    """Object.clone() is Java code here, and the workload takes it for one native frame."""
    stacks = Counter()
    for site in witness_sites(report):
        stack = [position(frame) for frame in site["stack"] if "kind" not in frame]
        if stack[0][1] == "primitiveClone":
            assert stack[1][:2] == ("java.lang.Object", "clone")
            stack[:2] = [("java.lang.Object", "clone", "Object.java", -2)]
        stacks[tuple(stack)] += site["created"]
    return stacks


def logged_compiler(folder, options):
    return f"-Xjit:{options},verbose={{compileEnd|inlining}},vlog={folder}/jit"


def compiler_log(folder):
    return "".join(path.read_text() for path in folder.glob("jit.*"))


@pytest.mark.parametrize("references", ["-Xcompressedrefs", "-Xnocompressedrefs"])
@pytest.mark.parametrize("level", ["noOpt", "cold", "warm", "hot", "scorching"])
def test_stacks_equal_throwables_at_every_level(start_jvm, attach, tmp_path, level, references):
    options = f"disableAsyncCompilation,{{workloads/Stacks*}}(count=100,optLevel={level})"
    jvm = start_jvm(references, logged_compiler(tmp_path, options))
    tracer = attach(jvm, *EXACT)
    jvm.call("Stacks.createInEveryShape", ROUNDS)
    report = tracer.stop()

    assert reported_stacks(report) == true_stacks(jvm)
    assert losses(report) == {}
    log = compiler_log(tmp_path)
    for method in "outer", "recurse", "withStackArguments", "indirectly":
        assert re.search(rf"\+ \({level.replace('noOpt', 'no-opt')}\) workloads/Stacks\.{method}", log)
    assert level == "noOpt" or re.search(r"#INL: .* inlined .* workloads/Stacks\.middle", log)


@pytest.mark.parametrize("flag", ["-Xint", "-Xjit", "-Xjit:count=0"])
def test_full_frames_add_hidden_and_native_ones(start_jvm, attach, flag):
    jvm = start_jvm(flag)
    tracer = attach(jvm, "--frames", "full", *EXACT)
    jvm.call("Stacks.createInEveryShape", ROUNDS)
    report = tracer.stop()

    assert {frame.get("kind") for site in witness_sites(report) for frame in site["stack"]} >= {"hidden", "native"}
    assert reported_stacks(report) == true_stacks(jvm)


def test_code_and_classes_from_a_shared_cache(start_jvm, attach, tmp_path):
    for run in "fills", "uses":
        folder = tmp_path / run
        folder.mkdir()
        jvm = start_jvm(f"-Xshareclasses:name=test,cacheDir={tmp_path}", "-Xscmx32m", "-Xaot:forceAOT",
                        logged_compiler(folder, "disableAsyncCompilation,count=100,scount=1"))
        tracer = attach(jvm, *EXACT)
        jvm.call("Stacks.createInEveryShape", ROUNDS)
        assert reported_stacks(tracer.stop()) == true_stacks(jvm)
        jvm.exit()
    assert "(AOT load) workloads/Stacks.outer" in compiler_log(folder)


def test_a_stack_cut_at_the_depth_limit_says_so(start_jvm, attach):
    jvm = start_jvm()
    tracer = attach(jvm, "--class", WITNESS)
    jvm.call("Stacks.createAtDepth", DEPTH_LIMIT + 200)
    [cut], [deep] = witness_sites(tracer.stop()), true_stacks(jvm)

    assert cut["stack_end"] == "too_deep" and len(cut["stack"]) >= DEPTH_LIMIT - 1
    assert tuple(map(position, cut["stack"])) == deep[:len(cut["stack"])]


def test_events_have_the_stacks_and_names_of_virtual_threads(start_jvm, attach, jdk, tmp_path):
    if jdk.version < 21:
        pytest.skip("virtual threads need JDK 21")
    threads, per_thread, events = 50, 100, tmp_path / "events.jsonl"
    jvm = start_jvm("-Xmx200m", "-Djdk.virtualThreadScheduler.parallelism=1")
    tracer = attach(jvm, "--events", events, "--class", "workloads/St*$Wit?ess", *EXACT)
    unmounts = jvm.call("VirtualThreads.create", threads, per_thread)
    report = tracer.stop()

    assert unmounts > 0.9 * threads * per_thread
    assert reported_stacks(report) == true_stacks(jvm) and losses(report) == {}
    births = [json.loads(line) for line in events.read_text().splitlines()]
    assert Counter(birth["thread"] for birth in births) == {f"virtual-{n}": per_thread for n in range(threads)}
    assert Counter(tuple(map(position, birth["stack"])) for birth in births) == true_stacks(jvm)
    assert len({birth["id"] for birth in births}) == len(births)


@pytest.mark.parametrize("fate", ["unload", "redefine"])
def test_discarded_code_never_lends_its_name_to_other_code(start_jvm, attach, tmp_path, fate):
    generations, objects = 30, 300
    jvm = start_jvm("-Xmx64m", logged_compiler(tmp_path, "disableAsyncCompilation,count=50"),
                    agent_flag(tmp_path, "workloads.Generations"))
    tracer = attach(jvm)
    assert jvm.call(f"Generations.{fate}", generations, objects) >= generations - 1
    reported, truth = reported_stacks(tracer.stop()), true_stacks(jvm)

    assert sum(reported.values()) == generations * objects
    named = {stack: count for stack, count in reported.items() if all(frame[0] != "<unknown>" for frame in stack)}
    assert {stack: count for stack, count in named.items() if count > truth.get(stack, 0)} == {}
    assert sum(named.values()) >= generations * objects / 3
    assert re.search(r"Plugin\d*\.execute", compiler_log(tmp_path))
