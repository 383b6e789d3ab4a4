"""`heap` on running JVMs, and `why` on their dumps with no capture."""
import os
import re
import shutil
import signal
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cases import case, on_every_collector
from harness.hprof import Dump
from harness.jdk import Jdk
from harness.jvm import workload_classes
from harness.tomcat import Tomcat
from harness.tracer import run_survey, run_tracer
from harness.waiting import wait_until
from launchers import NOBODY, as_nobody, in_container, only_child

COUNT = 30_000
# The JVM's histogram counts the dead space that its full collection leaves, as int[]. The second flag is Parallel's.
NO_DEAD_SPACE = ["-XX:MarkSweepDeadRatio=0", "-XX:HeapMaximumCompactionInterval=0"]
CROWD = "static workloads.Crowd."
SURVEYS_UNDER_LOAD = int(os.environ.get("SURVEYS", 8))
BUSTLE_BYTES = 49_152 * 216
H2_JAR = "/usr/share/java/h2.jar"


@pytest.fixture
def survey(tmp_path):
    return lambda jvm, *options: run_survey(tmp_path, "heap", "-p", jvm.pid, *options)[0]


@pytest.fixture
def survey_dump(tmp_path):
    return lambda jvm: run_survey(tmp_path, "why", jvm.dump_heap(tmp_path / "heap.hprof"))[0]


def holder(found, *words):
    """The largest whose path has all of these."""
    matching = [one for one in found["holders"] if all(word in " ".join(one["path"]) for word in words)]
    assert matching, f"no holder has {words}: {[one['path'] for one in found['holders'][:12]]}"
    return matching[0]


def held(one):
    return one["retained_bytes"] + one["shared_bytes"]


def leading(found, count):
    return [(one["path"], one["entries"]) for one in found["holders"][:count]]


def histogram_without_filler(jvm, jdk, flags):
    """The JVM's own count, after Crowd.gather of 4 * COUNT."""
    histogram = jvm.histogram()
    if jdk.version < 21 and "G1" in flags[0]:  # it fills the ends of large arrays' regions, as int[] too
        histogram["int[]"] = histogram["int[]"][0], 4 * COUNT * 176
    return histogram


def assert_matches_histogram(found, histogram):
    classes = {row["class"]: (row["objects"], row["bytes"]) for row in found["classes"]}
    assert found["reachable_bytes"] == pytest.approx(sum(size for _, size in histogram.values()), rel=0.01)
    for name in sorted(histogram, key=lambda name: -histogram[name][1])[:10]:
        assert classes[name] == pytest.approx(histogram[name], rel=0.01), name


def safepoint_log(jdk, path):
    if jdk.version == 8:
        return [f"-Xloggc:{path}", "-XX:+PrintGCApplicationStoppedTime"]
    return [f"-Xlog:safepoint:file={path}"]


@on_every_collector(routine=["8-G1", "11-Parallel", "17-ZGC", "21-Serial", "25-G1", "25-GenZGC", "21-Shenandoah"])
def test_an_idle_heap_is_counted_as_the_jvm_counts_it_with_no_safepoint(start_jvm, survey, jdk, flags, tmp_path):
    log = tmp_path / "safepoints.log"
    jvm = start_jvm(*flags, "-Xmx512m", *NO_DEAD_SPACE, *safepoint_log(jdk, log))
    jvm.call("Crowd.gather", 4 * COUNT)
    jvm.call("Heap.retain", 20)
    jvm.call("Heap.release")
    surveys = []

    def has_no_safepoint():
        before = log.read_text()
        surveys.append(survey(jvm))
        return log.read_text() == before

    assert any(has_no_safepoint() for _ in range(8))  # the JVM has some of its own, at first
    found, histogram = surveys[-1], histogram_without_filler(jvm, jdk, flags)
    assert_matches_histogram(found, histogram)
    assert found["unreadable_references"] == 0
    assert (found["holders"][0]["name"], found["holders"][0]["entries"]) == (CROWD + "orders", 4 * COUNT)


@pytest.mark.parametrize("version, flag", [
    (8, "-XX:-UseCompressedOops"), (17, "-XX:ObjectAlignmentInBytes=16"), (25, "-XX:+UseCompactObjectHeaders"),
    case(8, "-XX:+UseConcMarkSweepGC", is_routine=False), case(21, "-XX:HeapBaseMinAddress=40g", is_routine=False)])
def test_other_layouts_read_the_same_live_and_from_a_dump(start_jvm, survey, survey_dump, flag):
    jvm = start_jvm(flag, "-Xmx512m", "-XX:MarkSweepDeadRatio=0", *([] if "Conc" in flag else ["-XX:+UseSerialGC"]))
    jvm.call("Crowd.gather", COUNT)
    found, dumped = survey(jvm), survey_dump(jvm)

    assert_matches_histogram(found, jvm.histogram())
    assert dumped["reachable_bytes"] == pytest.approx(found["reachable_bytes"], rel=0.01)
    assert leading(dumped, 6) == leading(found, 6)


def test_each_holder_is_where_its_objects_accumulate(start_jvm, survey):
    jvm = start_jvm("-Xmx512m")
    jvm.call("Crowd.gather", COUNT)
    found = survey(jvm)

    assert [one["name"] for one in found["holders"][:6]] == [
        CROWD + "orders", CROWD + "recent", CROWD + "sorted", CROWD + "linked", "workloads.Crowd$Service.journal",
        CROWD + "log"]
    assert [one["entries"] for one in found["holders"][:6]] == [COUNT] * 5 + [None]
    assert found["holders"][4]["path"] == [CROWD + "services", "java.util.HashMap.table",
                                           "java.util.HashMap$Node.value",
                                           "workloads.Crowd$Service.journal", "java.util.ArrayList.elementData"]
    assert found["holders"][3]["classes"] == [
        {"class": "double[]", "objects": COUNT, "bytes": 96 * COUNT},
        {"class": "java.util.LinkedList$Node", "objects": COUNT, "bytes": 24 * COUNT}]
    assert found["holders"][3]["retained_bytes"] == 120 * COUNT
    for _ in range(3):
        jvm.call("Heap.collectYoung", 8)
        assert leading(survey(jvm), 6) == leading(found, 6)


def test_plumbing_is_not_taken_for_a_holder(start_jvm, survey, survey_dump):
    jvm = start_jvm("-Xmx256m")
    jvm.call("Plumbing.fill", 4000)
    for found in survey(jvm), survey_dump(jvm):
        assert holder(found, "Plumbing.ranking")["entries"] == pytest.approx(4000, rel=0.01)
        assert held(holder(found, 'thread "job-*-*-*-*-*"')) > 4e6
        assert held(holder(found, "Plumbing.buffers")) > 4000 * 64
        assert all(held(one) < 10_000 for one in found["holders"] if "Plumbing.firstBuffer" in one["path"][0])


def test_what_two_holders_share_is_retained_by_neither(start_jvm, survey, survey_dump):
    jvm = start_jvm("-Xmx512m")
    jvm.call("Crowd.share", COUNT)
    for found in survey(jvm), survey_dump(jvm), survey(jvm):
        by_id, by_name = holder(found, "byId"), holder(found, "byName")
        assert [by_id["shared_bytes"], by_name["shared_bytes"]] == pytest.approx([512 * COUNT] * 2, rel=0.01)
        assert max(by_id["retained_bytes"], by_name["retained_bytes"]) < 60 * COUNT
        assert {by_id["shares_with"], by_name["shares_with"]} == {1, 2}
        assert by_id["counted_bytes"] > 512 * COUNT > by_name["counted_bytes"]


def test_what_is_held_loosely_is_shown_apart(start_jvm, survey):
    jvm = start_jvm("-Xms512m", "-Xmn400m", "-XX:+UseSerialGC")
    jvm.call("Crowd.holdLoosely", 5000)
    found = survey(jvm)

    assert jvm.call("Heap.collections") == 0
    assert [found[f"{kind}_bytes"] for kind in ("soft", "weak", "finalizer")] == pytest.approx(
        [5000 * 1016, 5000 * 2016, 15_000 * 1032], rel=0.03)
    assert all(held(one) < 1e6 for one in found["holders"])
    assert found["reachable_bytes"] < found["soft_bytes"] + found["finalizer_bytes"] + 4e6


@on_every_collector(routine=["8-Parallel", "17-G1", "21-ZGC", "25-GenZGC", "25-Shenandoah"])
def test_threads_and_methods_are_named(start_jvm, survey, jdk, flags):
    jvm = start_jvm(*flags, "-Xmx256m")
    jvm.call("Locals.hold")
    expected = {
        'thread "keeper-*"', 'a local variable of thread "parker" in workloads.Locals.park',
        'a local variable of thread "spinner" in workloads.Locals.spin',
        *(['a local variable of virtual thread "sleeper" in workloads.Locals.park',
           'a local variable of virtual thread "runner" in workloads.Locals.spin'] if jdk.version >= 21 else [])}
    for _ in range(2):
        for _ in range(5):  # a spinning thread's registers can be read only while it has a CPU
            found = survey(jvm)
            roots = {one["path"][0] for one in found["holders"] if held(one) > 1e6}
            assert all(any(whole.startswith(root) for whole in expected) for root in roots)
            assert roots >= {root for root in expected if not root.endswith(".spin")}
            if roots == expected:
                break
        assert roots == expected
        assert holder(found, "keeper", "for the ThreadLocal in workloads.Locals.perThread")["entries"] == 3 * 2000
        jvm.call("Heap.collectFully")


@pytest.mark.parametrize("version, kind, compilers", [
    (8, "platform", "-Xmixed"), (21, "platform", "-Xmixed"), (25, "virtual", "-Xmixed"),
    *(pytest.param(version, kind, compilers, marks=pytest.mark.sweep)
      for version in (8, 11, 17, 21, 25) for kind in ("platform", "virtual")[:1 + (version >= 21)]
      for compilers in ("-Xint", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
                        "-XX:-TieredCompilation -XX:CompileThreshold=100 -XX:-UseCompressedOops"))])
def test_waiting_threads_hold_their_locals_and_not_what_is_made_where_their_tasks_were(
        start_jvm, survey, kind, compilers):
    threads, held_by_each = 500, 9
    jvm = start_jvm(*compilers.split(), "-Xms256m", "-Xmx256m", "-Xmn128m")
    jvm.call("Idlers.start", threads, kind)
    jvm.call("Heap.collectFully")
    jvm.call("Idlers.litter", 90)
    counts = {row["class"]: row["objects"] for row in survey(jvm)["classes"]}

    assert counts["workloads.Idlers$Held"] == threads * held_by_each == jvm.histogram()["workloads.Idlers$Held"][0]
    assert counts.get("workloads.Idlers$Litter", 0) <= 2


@pytest.mark.parametrize("version", [17])
def test_a_call_that_waits_for_its_class_holds_its_arguments(start_jvm, survey):
    jvm = start_jvm("-XX:TieredStopAtLevel=1", "-Xbatch", "-Xmx256m")
    jvm.call("Idlers.startInResolution")
    jvm.call("Heap.collectFully")  # now the copies in dead registers lead nowhere
    counts = {row["class"]: row["objects"] for row in survey(jvm)["classes"]}

    assert counts["workloads.Idlers$Held"] == 2 == jvm.histogram()["workloads.Idlers$Held"][0]


@pytest.mark.parametrize("version, flag", [(8, "-Xmixed"), (21, "-Xint")])
def test_a_thread_that_keeps_calling_the_jvm_keeps_its_locals(start_jvm, survey, flag):
    jvm = start_jvm(flag, "-Xmx256m")
    jvm.call("Locals.holdWhileCallingTheJvm")
    for _ in range(5 * SURVEYS_UNDER_LOAD):
        assert held(holder(survey(jvm), 'a local variable of thread "caller"')) > 2e6


@pytest.mark.parametrize("version", [8])
def test_a_thread_that_moves_while_its_stack_is_read_keeps_its_name(start_jvm, survey):
    jvm = start_jvm("-Xmx256m", "-Xmn8m")
    jvm.call("Locals.holdWhileCallingTheJvm")
    surveys = [survey(jvm) for _ in range(20 * SURVEYS_UNDER_LOAD)]

    assert jvm.call("Heap.collections") > len(surveys), "too few collections fell into the surveys"
    assert all(held(holder(found, 'a local variable of thread "caller"')) > 2e6 for found in surveys)


@pytest.mark.parametrize("version", [8, 21])
def test_a_path_begins_at_a_static_field_unless_the_loader_is_what_is_held(start_jvm, survey, survey_dump):
    jvm = start_jvm("-Xmx256m")
    jvm.call("Redeployed.deploy", 1)
    assert holder(survey(jvm), "cache")["path"][0] == "static workloads.Redeployed$Application.cache"

    jvm.call("Redeployed.deploy", 60)
    for found in survey(jvm), survey_dump(jvm):
        assert found["holders"][0]["path"][:2] == ['thread "main"', "java.lang.Thread.threadLocals"]
        assert held(found["holders"][0]) > 60 * 216_000 > 10 * held(found["holders"][1])


def collect_often(jvm, flags):
    if "ZGC" in flags[0] or "Shenandoah" in flags[0]:
        return "cycle"
    jvm.call("Background.collectYoung", 300)
    return "young"


@on_every_collector(routine=["8-G1", "21-Parallel", "25-G1", "21-ZGC", "25-GenZGC", "25-Shenandoah"])
def test_no_holder_is_lost_under_load(start_jvm, survey, jdk, flags):
    generational = "+ZGenerational" in flags[-1] or jdk.version == 25
    pace = (["-XX:ZCollectionInterval" + ("Minor" if generational else "") + "=0.3"] if "ZGC" in flags[0] else
            ["-XX:+UnlockExperimentalVMOptions", "-XX:ShenandoahGuaranteedGCInterval=300",
             *(["-XX:ShenandoahGuaranteedYoungGCInterval=300"] if jdk.version == 25 else [])]
            if "Shenandoah" in flags[0] else ["-Xmn48m"])
    jvm = start_jvm(*flags, *pace, "-Xms1g", "-Xmx1g", log_gc=True)
    jvm.call("Crowd.gather", 3 * COUNT)
    jvm.call("Bustle.start")
    kind = collect_often(jvm, flags)
    places = ["Bustle.queue", "Bustle.list", "Bustle.map", "Bustle.perThread"] + ["virtual"] * (jdk.version >= 21)
    began, before, shares = time.monotonic(), jvm.gc_log.count(kind), []
    for _ in range(SURVEYS_UNDER_LOAD):
        found = survey(jvm)
        shares.append([round(held(holder(found, place)) / BUSTLE_BYTES, 2) for place in places])
        assert holder(found, "Crowd.orders")["entries"] == pytest.approx(3 * COUNT, rel=0.05)
    collections = jvm.gc_log.count(kind) - before
    pace = collections / (time.monotonic() - began)

    print(f"{pace:.1f} collections a second; least {list(map(min, zip(*shares)))}, most {list(map(max, zip(*shares)))}")
    assert min(map(min, shares)) > 0.5
    assert collections >= SURVEYS_UNDER_LOAD / 4 and jvm.call("Bustle.rehashes") > 2


@pytest.mark.parametrize("collector", ["G1", "Serial"])
def test_a_survey_that_a_full_collection_spoiled_is_taken_again(start_jvm, survey, collector):
    jvm = start_jvm(f"-XX:+Use{collector}GC", "-Xmx512m", "-XX:MarkSweepDeadRatio=0")
    jvm.call("Crowd.gather", 5 * COUNT)
    jvm.call("Heap.collectFully")
    at_rest = survey(jvm)
    jvm.call("Background.collectFully", 500)
    before = jvm.call("Heap.collections")
    while jvm.call("Heap.collections") < before + 5:
        assert leading(survey(jvm), 5) == leading(at_rest, 5)


@pytest.mark.sweep
@pytest.mark.parametrize("version", [21])
def test_entries_that_move_between_their_claim_and_their_visit_are_not_lost(start_jvm, survey):
    for seed in range(20):
        jvm = start_jvm("-XX:+UseZGC", "-Xmx256m")
        jvm.call("Crowd.gather", COUNT)
        jvm.call("Heap.collectFully")
        with ThreadPoolExecutor() as pool:
            found = pool.submit(survey, jvm)
            time.sleep(0.004 * seed)
            jvm.call("Heap.collectFully")
        assert holder(found.result(), CROWD + "orders")["entries"] == pytest.approx(COUNT, rel=0.005)
        jvm.process.kill()


def test_a_jvm_that_ends_meanwhile_gives_no_figures(start_jvm, running, tmp_path):
    jvm = start_jvm("-XX:+UseSerialGC", "-Xmx512m")
    jvm.call("Crowd.gather", 5 * COUNT)
    jvm.call("Background.collectFully", 0)
    killer = running.enter_context(subprocess.Popen(["sh", "-c", f"sleep 1.5; kill -9 {jvm.pid}"]))
    result = run_tracer("heap", "-p", jvm.pid, "-o", tmp_path / "heap.json")

    assert killer.wait() == 0 and (result.returncode, result.stdout) == (1, "")
    assert "it ended before its heap was surveyed" in " ".join(result.stderr.split())
    assert not (tmp_path / "heap.json").exists() or not (tmp_path / "heap.json").read_text()


@pytest.mark.parametrize("damage", ["class", "length", "overlap", "few"])
def test_a_damaged_heap_is_refused_or_its_loss_shown(start_jvm, tmp_path, damage):
    jvm = start_jvm("-XX:+UseSerialGC", "-Xmx256m")
    jvm.call("Crowd.gather", COUNT)
    notes = [order["note"] for order in Dump(jvm.dump_heap(tmp_path / "heap.hprof"))
             .instances("workloads.Crowd$Order").values()]
    offset, value = {"class": (8, 0xdeadbeef), "few": (8, 0), "length": (12, 0x7fffffff),
                     "overlap": (12, 1 << 20)}[damage]
    jvm.process.send_signal(signal.SIGSTOP)
    with open(f"/proc/{jvm.pid}/mem", "wb", buffering=0) as memory:
        for note in notes[:3] if damage == "few" else notes:
            os.pwrite(memory.fileno(), struct.pack("<I", value), note + offset)
    result = run_tracer("heap", "-p", jvm.pid)

    if damage == "few":
        assert "Lost: 3 references led to no object" in result.stdout
    else:
        assert (result.returncode, result.stdout) == (1, "") and "its heap makes no sense" in result.stderr


@pytest.mark.parametrize("version, flag", [(8, "-XX:+UseG1GC"), (21, "-XX:+UseZGC"), (25, "-XX:+UseZGC"),
                                           (25, "-XX:+UseShenandoahGC")])
def test_a_stripped_jvm_in_a_container(start_jvm, survey, jdk, flag, public_folder, tmp_path):
    stripped = jdk.with_private_libjvm(public_folder / "stripped")
    subprocess.run(["strip", "--remove-section=.gnu_debuglink", stripped.libjvm], check=True)
    inner, classes = Jdk(public_folder / "jdk", jdk.version), public_folder / "classes"
    launcher = in_container({inner.home: jdk.home, classes: workload_classes(),
                             inner.home / jdk.libjvm.parent.relative_to(jdk.home): stripped.libjvm.parent})
    jvm = start_jvm(flag, "-Xmx256m", "-XX:-UsePerfData", jdk=inner, classes=classes, launcher=launcher)
    jvm.pid = only_child(jvm.process.pid)
    jvm.call("Crowd.gather", COUNT)
    jvm.call("Heap.collectFully")

    listed = run_tracer("list", "--match", str(classes)).stdout
    assert "partly: libjvm.so has no symbols. It gets holders and accounts; lines for" in listed
    assert holder(survey(jvm), CROWD + "orders")["entries"] == COUNT


def test_the_right_to_read_the_process_is_enough(start_jvm, run_unprivileged, public_folder):
    classes = shutil.copytree(workload_classes(), public_folder / "classes")
    jvm = start_jvm("-Xmx256m", classes=classes, launcher=as_nobody())
    jvm.call("Crowd.gather", COUNT)
    shutil.chown(public_folder, NOBODY)
    found, _ = run_survey(public_folder, "heap", "-p", jvm.pid, run=run_unprivileged)

    assert holder(found, CROWD + "orders")["entries"] == COUNT


def test_every_format_and_diff(start_jvm, survey, tmp_path):
    jvm = start_jvm("-Xmx256m")
    jvm.call("Crowd.gather", COUNT)
    before, after = tmp_path / "before.jleak", tmp_path / "after.jleak"
    found = survey(jvm, "-o", before, "-o", tmp_path / "heap.txt", "-o", tmp_path / "heap.collapsed")
    text = (tmp_path / "heap.txt").read_text()
    stacks = dict(line.rsplit(" ", 1) for line in (tmp_path / "heap.collapsed").read_text().splitlines())

    assert len(text.splitlines()) <= 50 and "line 1" not in text + before.read_text(errors="replace")
    assert sum(map(int, stacks.values())) == found["reachable_bytes"]
    assert stacks[CROWD + "linked;java.util.LinkedList.first;double[]"] == str(96 * COUNT)
    assert run_survey(tmp_path, "report", before) == (found, " ".join(text.split()))
    assert run_tracer("report", before, "--fail-on-leak").returncode == 1

    jvm.call("Crowd.share", COUNT)
    jvm.call("Crowd.holdLoosely", COUNT)
    survey(jvm, "-o", after)
    changes = run_tracer("diff", before, after).stdout
    changed = re.findall(r"Crowd\.(\w+) ->", changes)
    assert changed in (["byId", "byName", "references"], ["byName", "byId", "references"])
    assert "No holder shrank" in changes and "No holder grew" in run_tracer("diff", after, before).stdout


def first_holder_is_the_dumps(jvm, survey, survey_dump):
    found, dumped = survey(jvm)["holders"][0], survey_dump(jvm)["holders"][0]
    assert found["path"] == dumped["path"]
    assert held(found) == pytest.approx(held(dumped), rel=0.2)
    return found


@pytest.mark.sweep
def test_tomcats_leaking_servlet_is_the_first_holder(start_jvm, survey, survey_dump):
    tomcat = Tomcat(start_jvm, "-Xmx512m")
    clients = tomcat.load("/leaking", pause_ms=0)
    wait_until(lambda: clients.call("Load.answered") > 40_000, "it has leaked 60 MB")

    assert first_holder_is_the_dumps(tomcat.jvm, survey, survey_dump)["name"].endswith("CatalogServlet.auditTrail")


@pytest.mark.sweep
def test_h2s_table_is_the_first_holder(start_jvm, survey, survey_dump):
    assert Path(H2_JAR).exists()
    jvm = start_jvm("-Xmx512m", classes=f"{workload_classes()}:{H2_JAR}")
    jvm.call("Work.fillTable", 400_000)
    jvm.call("Work.query")
    first = first_holder_is_the_dumps(jvm, survey, survey_dump)

    assert held(first) > 50e6 and "org.h2.mvstore.Page" in " ".join(first["path"])
