"""On OpenJ9, each object keeps its identity through every kind of collection, and into a dump."""
import re
import subprocess

import pytest

from harness.jvm import workload_classes
from harness.needs import needed_openj9
from harness.tracer import run_tracer
from reports import EXACT, assert_exact, locate_objects, losses, resource_counts
from scenarios import ATTEMPTS, KEEPING_SITE, OBJECTS_PER_SITE, overflow_old_generation, run_young_collections

SMALL_HEAP = ["-Xms64m", "-Xmx64m", "-Xmn24m"]
CALLERS, GUILTY, TICKETS_EACH = 300, (7, 64, 128, 199, 255, 299), 40


@pytest.fixture
def jdk():
    return needed_openj9()


def make_objects_until(jvm, kind, times, provoke):
    for attempt in range(ATTEMPTS):
        jvm.call("Resources.createEverywhere", OBJECTS_PER_SITE, attempt)
        provoke()
        if jvm.gc_log.count(kind) >= times:
            return
    raise AssertionError(f"the log has too little of: {kind}")


def assert_followed(jvm, tracer):
    """With no further full collection."""
    jvm.call("Blocker.block", "SLEEP")
    census = jvm.call("Resources.census")
    assert_exact(jvm, tracer.stop(), census, dropped_are_queued=False)


@pytest.mark.parametrize("flag", ["", "-Xint", "-Xnocompressedrefs", "-Xcompactgc", "-Xcompactgc -Xnocompressedrefs",
                                  "-Xgcpolicy:optthruput -Xcompactgc", "-Xgcpolicy:optavgpause", "-Xmx20g -Xcompactgc"])
def test_counts_and_addresses_are_exact(start_jvm, attach, flag):
    jvm = start_jvm(*SMALL_HEAP, *flag.split(), log_gc=True)
    tracer = attach(jvm, "--objects", *EXACT)
    if "policy" in flag:
        make_objects_until(jvm, "full", 6, lambda: jvm.call("Heap.collectYoung", 2))
        jvm.call("Resources.keep", KEEPING_SITE, OBJECTS_PER_SITE)
    else:
        run_young_collections(jvm, 1)
    jvm.call("Resources.collectWhileLocked", KEEPING_SITE, "full")
    jvm.call("Blocker.block", "SLEEP")
    jvm.call("Resources.drop", 4)
    jvm.call("Resources.queueDropped")
    census = jvm.call("Resources.census")
    report = tracer.stop()

    assert_exact(jvm, report, census)
    assert "compact" not in flag or jvm.gc_log.count("compaction") >= 2
    assert sum(counts.freed for counts in resource_counts(report).values()) > 0
    assert report["collector"].startswith("OpenJ9") and report["java_version"].startswith(str(jvm.jdk.version))


@pytest.mark.parametrize("flag", ["-Xcompressedrefs", "-Xnocompressedrefs"])
def test_a_scavenge_that_backs_out(start_jvm, attach, flag):
    """The JVM then forgets to finalize the nursery's objects, so only those that are kept have a known fate."""
    jvm = start_jvm(*SMALL_HEAP, flag, log_gc=True)
    tracer = attach(jvm, "--objects", *EXACT)
    for seed in 1, 2:
        overflow_old_generation(jvm, seed)
    jvm.call("Heap.collectFully")
    census = jvm.call("Resources.census")
    report = tracer.stop()

    found, counts = locate_objects(jvm, report, census), resource_counts(report)
    assert losses(report) == {} and census["sites"][KEEPING_SITE]["kept"]
    for number, truth in enumerate(census["sites"]):
        assert sorted(serial for serial, entry in found[number].items() if entry["state"] == "live") == truth["kept"]
        assert sum(counts[number]) == truth["created"]


@pytest.mark.parametrize("flag", ["-Xcompressedrefs", "-Xnocompressedrefs"])
def test_a_nursery_that_grows_and_shrinks(start_jvm, attach, flag):
    def idle_between_scavenges():
        for _ in range(4):
            jvm.call("Heap.collectYoung", 1)
            jvm.call("Heap.rest", 400)

    jvm = start_jvm("-Xms8m", "-Xmx256m", flag, log_gc=True)
    tracer = attach(jvm, "--objects", *EXACT)
    make_objects_until(jvm, "nursery grew", 3, lambda: jvm.call("Heap.collectYoung", 20))
    make_objects_until(jvm, "nursery shrank", jvm.gc_log.count("nursery shrank") + 2, idle_between_scavenges)
    assert_followed(jvm, tracer)


def test_a_global_collection_that_marks_concurrently(start_jvm, attach):
    def promote():
        jvm.call("Heap.retain", 8)
        jvm.call("Resources.census")

    jvm = start_jvm("-Xmx512m", "-Xmn2m", log_gc=True)
    tracer = attach(jvm, "--objects", *EXACT)
    make_objects_until(jvm, "concurrent marking", 6, promote)
    assert_followed(jvm, tracer)


def compile_callers(jdk, folder):
    """Caller n is the method on line n + 2."""
    source = folder / "Callers.java"
    source.write_text("package workloads; public class Callers {\n" + "".join(
        f"public static Object caller{n}() {{ return Tickets.issue({n}); }}\n" for n in range(CALLERS)) + "}\n")
    subprocess.run([jdk.home / "bin/javac", "-cp", workload_classes(), "-d", folder, source], check=True)
    return f"{workload_classes()}:{folder}"


def leave_tickets_in_the_queue(jvm):
    for _ in range(TICKETS_EACH):
        jvm.call("Tickets.callAll", CALLERS, ",".join(map(str, GUILTY)))
    jvm.call("Tickets.finalizeDropped")
    jvm.call("Blocker.block", "SLEEP")
    jvm.call("Tickets.dropKept")


def read_system_dump(jdk, dump):
    """By jdmpview: {address: caller} of the Tickets in the queue."""
    text = subprocess.run([jdk.home / "bin/jdmpview", "-core", dump], check=True, capture_output=True, text=True,
                          input="!gccheck none,finalizable:none:scan,nocheck\nx/j workloads/Tickets$Ticket\n").stdout
    queue = re.search(r"created by application class loaders>([\s<>0-9A-F]*)", text)[1]
    callers = {int(address, 16): int(caller)
               for address, caller in re.findall(r"Ticket @ (0x\w+)\s+declared fields:\s+.* caller = (\d+)", text)}
    return {int(address, 16): callers[int(address, 16)] for address in re.findall(r"\w+", queue)}


def whois_tickets(capture, *questions):
    """{address in the first dump: caller}"""
    result = run_tracer("whois", capture, *questions)
    assert result.returncode == 0, result.stderr
    tickets = {}
    for block in result.stdout.split("\n\n"):
        if "Tickets$Ticket" in block.splitlines()[0]:
            address = re.findall(r"lay at (0x\w+) in the dump of .*, queued for finalization$", block, re.M)[-1]
            caller, line = map(int, re.search(r"Tickets.issue.*\n.*caller(\d+)\(Callers.java:(\d+)\)", block).groups())
            assert line == caller + 2
            tickets[int(address, 16)] = caller
    return tickets


@pytest.mark.parametrize("flag", ["-Xcompressedrefs", "-Xnocompressedrefs"])
def test_each_queued_object_of_a_system_dump_has_its_caller(start_jvm, attach, jdk, tmp_path, flag):
    capture, dump = tmp_path / "run.jleak", tmp_path / "system.dmp"
    jvm = start_jvm("-Xmx64m", flag, classes=compile_callers(jdk, tmp_path), log_gc=True)
    tracer = attach(jvm, "-o", capture)
    leave_tickets_in_the_queue(jvm)
    subprocess.run([jdk.home / "bin/jcmd", str(jvm.pid), "Dump.system", dump], check=True, capture_output=True)
    jvm.call("Heap.collectYoung", 20)  # no object stays where the dump has it
    report = tracer.stop()

    queued = read_system_dump(jdk, dump)
    dump.unlink()
    assert sorted(queued.values()) == sorted(GUILTY * TICKETS_EACH)
    assert whois_tickets(capture, *map(hex, queued)) == queued
    assert whois_tickets(capture, "--queued") == queued
    backlog = [site for site in report["sites"] if site["verdict"] == "backlog" and "Ticket" in site["class"]]
    assert sorted(site["stack"][2]["line"] - 2 for site in backlog) == sorted(GUILTY)


def test_the_dumps_of_an_out_of_memory_error_have_their_own_addresses(start_jvm, attach, jdk, tmp_path):
    """By default it writes a system dump, then compacts and writes a heap dump."""
    capture = tmp_path / "run.jleak"
    jvm = start_jvm("-Xmx64m", f"-Xdump:directory={tmp_path}", "-Xdump:heap:defaults:opts=CLASSIC",
                    "-XX:+ExitOnOutOfMemoryError", classes=compile_callers(jdk, tmp_path))
    tracer = attach(jvm, "-o", capture)
    leave_tickets_in_the_queue(jvm)
    with pytest.raises(AssertionError, match="the JVM ended"):
        jvm.call("Heap.retain", 100)
    assert tracer.await_report()["lost"]["dump_missed"] == 0

    [system], heap = tmp_path.glob("core.*.dmp"), min(tmp_path.glob("heapdump.*.txt"))
    queued = read_system_dump(jdk, system)
    system.unlink()
    assert len(queued) == len(GUILTY) * TICKETS_EACH and whois_tickets(capture, "--queued") == queued
    in_heap_dump = re.findall(r"^(0x\w+) \[\d+\] OBJ workloads/Tickets\$Ticket", heap.read_text(), re.M)
    assert sorted(whois_tickets(capture, *in_heap_dump).values()) == sorted(queued.values())
