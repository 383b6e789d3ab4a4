"""A JVM that calls exec has ended, and nothing of the program that follows reaches its report."""
import ctypes
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness.footprint import status
from harness.jvm import workload_classes
from harness.process import Process
from harness.tracer import read_report, run_tracer, tracer_path
from harness.waiting import DEADLINE_S, wait_until
from reports import Counts, resource_counts

NO_JVM = "EXEC_SCRIPT=exec cat"


@pytest.fixture
def preload(tmp_path):
    library = tmp_path / "exec_on_signal.so"
    source = Path(__file__).with_name("exec_on_signal.c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", library], check=True)
    return ["env", f"LD_PRELOAD={library}"]


def call_exec(pid, thread="first"):
    """The kernel's probes follow the first thread into its new program."""
    threads = sorted(map(int, os.listdir(f"/proc/{pid}/task")))
    tid = pid if thread == "first" else next(tid for tid in threads if tid != pid)
    assert ctypes.CDLL(None).tgkill(pid, tid, signal.SIGUSR1) == 0


def assert_says_exec(report, tracer):
    assert report["jvm_ended"] and report["jvm_called_exec"] and "called exec" in report["summary"]
    assert "has ended by calling exec" in " ".join(tracer.text.split())
    assert "The JVM has called exec" in tracer.progress and "cannot rule out a leak" in tracer.progress


@pytest.mark.parametrize("thread, launcher", [
    ("first", []), ("other", []), ("first", ["setarch", "-R"]), ("other", ["setarch", "-R"])],
    ids=["first", "other", "first-same-addresses", "other-same-addresses"])
def test_nothing_of_a_new_jvm_is_reported(start_jvm, attach, preload, tmp_path, thread, launcher):
    capture, events = tmp_path / "trace.jleak", tmp_path / "events"
    jvm = start_jvm("-Xmx64m", launcher=launcher + preload)
    tracer = attach(jvm, "-i", "200ms", "--fail-on-leak", "-o", capture, "--events", events, "--class", "workloads.*")
    jvm.call("Resources.keep", 0, 40)
    tracer.await_interim_report(lambda report: resource_counts(report) == {0: Counts(live=40)})
    tracer.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: status(tracer.process.pid)["State"][0] == "T", "the tracer stops")
    call_exec(jvm.pid, thread)
    jvm.await_start()
    jvm.call("Resources.keep", 1, 70)
    jvm.call("Heap.collectFully")
    assert jvm.call("Resources.created", 0) == 0
    tracer.process.send_signal(signal.SIGCONT)

    report = tracer.await_report(status=1)
    assert_says_exec(report, tracer)
    assert (resource_counts(report), report["old_collections"]) == ({0: Counts(live=40)}, 0)
    assert [json.loads(line)["class"] for line in events.open()].count("workloads.Resource") == 40
    assert run_tracer("report", capture, "--fail-on-leak", "-o", tmp_path / "again.json").returncode == 1
    assert read_report(tmp_path / "again.json")["jvm_called_exec"]


def test_a_program_that_is_no_jvm_ends_the_trace(start_jvm, attach, preload):
    jvm = start_jvm("-Xmx64m", launcher=[*preload, NO_JVM])
    tracer = attach(jvm, "--fail-on-leak")
    call_exec(jvm.pid, "other")

    assert_says_exec(tracer.await_report(status=1), tracer)
    wait_until(lambda: status(jvm.pid)["Name"] == "cat", "the new program runs")


def test_an_exit_is_no_exec(start_jvm, attach):
    jvm = start_jvm("-Xms512m", "-XX:+AlwaysPreTouch")  # slow to free
    tracer = attach(jvm, "--fail-on-leak")
    jvm.process.kill()

    report = tracer.await_report()
    assert report["jvm_ended"] and not report["jvm_called_exec"]


def test_a_started_program_is_awaited_after_its_exec(running, jdk, preload, tmp_path):
    path, gate = tmp_path / "report.json", tmp_path / "gate"
    os.mkfifo(gate)
    tracer = running.enter_context(Process(
        [tracer_path(), "--fail-on-leak", "-o", path, "--", *preload, f"EXEC_SCRIPT=read line < {gate}", jdk.java,
         "-cp", workload_classes(), "workloads.Gate", "wait"], tmp_path))
    tracer.wait_until(lambda: "uid" in tracer.text, "its main method runs")
    call_exec(int(tracer.await_line(r"Tracing\D*(\d+)")[1]))

    def is_traced():
        return any(name.read_text() == "member\n" for name in Path(f"/proc/{tracer.process.pid}/task").glob("*/comm"))

    with gate.open("w") as line:
        wait_until(lambda: not is_traced(), "the tracer has seen the exec")
        line.write("go\n")

    assert tracer.process.wait(DEADLINE_S) == 1 and "cannot rule out" in tracer.progress
    assert read_report(path)["jvm_called_exec"]
