"""`why` and `whois`, on the heap dumps of traced JVMs."""
import gzip
import re
import shutil

import pytest

from cases import case, on_every_collector, on_every_pausing_pair
from harness.hprof import Dump
from harness.tracer import run_tracer
from harness.waiting import wait_until
from launchers import NOBODY
from reports import as_java_prints

COUNT = 200
HELD = "workloads.Holders$"


def output_of(*arguments, run=run_tracer):
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def answers(text):
    """{class: what `why` says of it, on one line}"""
    blocks = [block.split() for block in text.split("\n\n-----")[0].split("\n\n")[1:]]
    return {words[2]: " ".join(words) for words in reversed(blocks)}


def why(capture, dump):
    return answers(output_of("why", capture, dump, "--top", 100))


@pytest.fixture
def record(start_jvm, attach, tmp_path):
    """Traces one command and a dump. Returns the capture and the dump."""
    def run(*command, flags=(), dump_options=(), name="run"):
        jvm = start_jvm("-Xmx128m", *flags)
        tracer = attach(jvm, "-o", tmp_path / f"{name}.jleak")
        jvm.call(*command)
        dump = jvm.dump_heap(tmp_path / f"{name}.hprof", *dump_options)
        tracer.stop()
        jvm.process.kill()
        return tmp_path / f"{name}.jleak", dump

    return run


@on_every_pausing_pair(routine=[(17, "G1")])
def test_any_user_can_explain_an_out_of_memory_error(start_jvm, attach, run_unprivileged, public_folder, collector):
    capture, dump = public_folder / "incident.jleak", public_folder / "incident.hprof"
    jvm = start_jvm("-Xmx64m", f"-XX:+Use{collector}GC", "-XX:+HeapDumpOnOutOfMemoryError", f"-XX:HeapDumpPath={dump}",
                    "-XX:+ExitOnOutOfMemoryError")
    tracer = attach(jvm, "-o", capture, "-i", "1s")
    jvm.call("Blocker.block", "SLEEP")
    for served in range(200, 1601, 200):
        *ticket_lines, session_line = jvm.call("Incident.serve", 200)
        jvm.call("Heap.collectFully")
        tracer.await_interim_report(lambda report: report["finalizer_queue"]["length"] >= 2 * served)
    with pytest.raises(AssertionError, match="the JVM ended"):
        jvm.call("Incident.serve", 1_000_000)
    tracer.await_report()

    for path in capture, dump:
        shutil.chown(path, NOBODY)
    blocks = output_of("report", capture, run=run_unprivileged).split("\n\n")
    assert any(re.match(r"#\d+ +leak", block) and as_java_prints(session_line) in block for block in blocks)

    text = output_of("why", capture, dump, run=run_unprivileged)
    blocks = [" ".join(block.split()) for block in text.split("\n\n")]
    # The leak is convicted by its sessions, by their arrays, or by both.
    leaks = [block for block in blocks if re.match(r"#\d+ leak", block) and "Incident$Session" in block]
    assert leaks and all("static field workloads.Incident.sessions" in block for block in leaks), "\n".join(blocks)
    for line in ticket_lines:
        assert any(as_java_prints(line) in block and "held by the finalizer queue" in block for block in blocks)

    heap = Dump(dump)
    tickets = heap.instances("workloads.Incident$Ticket")
    queued = [finalizer["referent"] for finalizer in heap.instances("java.lang.ref.Finalizer").values()
              if finalizer["referent"] in tickets]
    assert len(queued) > 2 * served
    blocks = output_of("whois", capture, *map(hex, queued), run=run_unprivileged).strip().split("\n\n")
    assert len(blocks) == len(queued)
    for address, block in zip(queued, blocks):
        assert "workloads.Incident$Ticket" in block.splitlines()[0]
        assert as_java_prints(ticket_lines[tickets[address]["caller"]]) in block


@on_every_collector(routine=["8-Parallel", "17-G1", "21-ZGC", "25-GenZGC", "25-Shenandoah"])
def test_each_kind_of_holder_is_named(record, flags):
    said = why(*record("Holders.hold", COUNT, flags=flags))
    for name, field in ("InMap", "map"), ("InTree", "tree"), ("InList", "list"):
        assert f"{COUNT} of {COUNT} held by the static field workloads.Holders.{field}:" in said[HELD + name]
        assert "any number of times" in said[HELD + name]
    assert 'held by a thread-local of thread "keeper"' in said[HELD + "InThreadLocal"]
    assert "the ThreadLocal in workloads.Holders.perThread" in said[HELD + "InThreadLocal"]
    assert r'local variable of thread "работа\u001b[2J": in workloads.Holders.parkWithLocal(' in said[HELD + "InLocal"]
    assert "static field" not in said[HELD + "Soft"]  # some collectors have cleared these references


@pytest.mark.parametrize("version", [21, 25])
def test_a_virtual_threads_local_is_named(record, version):
    said = why(*record("Holders.holdOnVirtualThreads"))
    assert 'a local variable of virtual thread "spinner": in workloads.Holders.spinMounted(' in said[HELD + "Mounted"]
    unmounted = said[HELD + "Unmounted"]
    if version == 21:
        assert "unmounted virtual thread. This JDK's dumps omit those roots" in unmounted
    else:
        assert 'a local variable of virtual thread "sleeper": in workloads.Holders.parkUnmounted(' in unmounted


@pytest.mark.parametrize("version", [case(version, is_routine=version == 25) for version in (17, 21, 25)])
def test_a_compressed_dump_reads_like_a_plain_one(record, tmp_path):
    capture, dump = record("Holders.hold", COUNT, dump_options=["-gz=1"])
    plain = tmp_path / "plain.hprof"
    plain.write_bytes(gzip.decompress(dump.read_bytes()))
    assert why(capture, dump) == why(capture, plain) != {}


def test_another_runs_dump_is_explained_without_the_join(record):
    capture, own = record("Holders.hold", COUNT)
    _, other = record("Crowd.gather", 10_000, name="other")
    text = " ".join(output_of("why", capture, other).split())
    assert "not from this trace: it was written at" in text and "holder is static workloads.Crowd.orders" in text

    header_size = 31
    other.write_bytes(own.read_bytes()[:header_size] + other.read_bytes()[header_size:])
    text = " ".join(output_of("why", capture, other).split())
    assert "not from this trace: its time fits" in text and "holder is static workloads.Crowd.orders" in text


def test_each_dump_is_saved_and_the_latest_four_are_kept(start_jvm, attach, tmp_path):
    capture, jvm = tmp_path / "run.jleak", start_jvm("-Xmx128m")
    tracer = attach(jvm, "-o", capture)
    jvm.call("Holders.hold", COUNT)
    dumps = [jvm.dump_heap(tmp_path / f"{number}.hprof") for number in range(5)]
    wait_until(lambda: "the trace knows" in run_tracer("why", capture, dumps[-1]).stdout,
               "the last dump is in the capture")
    tracer.process.kill()

    assert "1 heap dump forgotten" in output_of("report", capture) and why(capture, dumps[1])
    assert "kept the addresses of its latest 4 dumps" in " ".join(output_of("why", capture, dumps[0]).split())
