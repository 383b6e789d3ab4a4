"""The agent and --all, when a JVM calls exec."""
import json
import shlex
import subprocess
from pathlib import Path

import pytest

from harness.agent import Agent, Fleet, new_tag
from harness.footprint import status
from harness.jvm import workload_classes
from harness.waiting import wait_until
from reports import RESOURCE, Counts, resource_counts
from scenarios import pile_up
from test_exec import NO_JVM, call_exec

ENDED_LIMIT = 64


@pytest.fixture
def tag():
    return new_tag()


@pytest.fixture
def agent(running, tag, tmp_path):
    return running.enter_context(Agent(["--data-dir", tmp_path / "data"], tag, tmp_path))


@pytest.fixture
def exec_library(tmp_path):
    library = tmp_path / "exec_on_signal.so"
    source = Path(__file__).with_name("exec_on_signal.c")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", library], check=True)
    return library


@pytest.fixture
def start_execing_jvm(start_jvm, tag, exec_library):
    return lambda *settings: start_jvm(tag, "-Xmx64m", launcher=["env", f"LD_PRELOAD={exec_library}", *settings])


def replace_jvm(fleet, jvm, thread="first"):
    call_exec(jvm.pid, thread)
    jvm.await_start()
    assert jvm.call("Resources.created", 1) == 0
    fleet.wait_until(lambda: fleet.progress.count(f"Tracing pid {jvm.pid} ") == 2, "the new JVM is traced")


@pytest.mark.parametrize("thread", ["first", "other"])
def test_the_agent_saves_the_old_jvm_and_serves_the_new(agent, start_execing_jvm, thread):
    jvm = start_execing_jvm()
    agent.await_tracing(jvm.pid)
    pile_up(jvm, {1: 300})
    agent.await_total("site_queued_objects", 301)
    agent.await_total("suspect", 1)
    replace_jvm(agent, jvm, thread)
    jvm.call("Resources.keep", 2, 70)
    agent.await_total("site_live_objects", 70, **{"class": RESOURCE})

    assert [value for _, value in agent.metrics("followed")] == [1] and agent.total("suspect") == 0
    new = json.loads(agent.get(f"/jvms/{jvm.pid}/report.json").body)["jvms"][0]
    name = agent.await_line(rf"Pid {jvm.pid} ended with a suspect. Its capture is (\S+)\.$")[1]
    old = json.loads(agent.get(f"/captures/{name}/report.json").body)["jvms"][0]
    assert (resource_counts(old), old["jvm_called_exec"]) == ({1: Counts(queued=300)}, True)
    assert (resource_counts(new), new["jvm_called_exec"]) == ({2: Counts(live=70)}, False)


def test_a_pid_that_is_no_longer_a_jvm_is_not_served(agent, start_execing_jvm):
    jvm = start_execing_jvm(NO_JVM)
    agent.await_total("followed", 1, pid=jvm.pid)
    call_exec(jvm.pid)
    wait_until(lambda: status(jvm.pid)["Name"] == "cat", "the new program runs")

    wait_until(lambda: agent.get(f"/jvms/{jvm.pid}/report.json").status == 404, "it is let go")
    assert agent.metrics("followed") == [] and agent.total("traced_jvms") == agent.total("untraced_jvms") == 0
    assert jvm.process.poll() is None


@pytest.mark.parametrize("becomes_jvm", [True, False])
def test_a_refusal_ends_with_the_program_that_was_refused(agent, start_cat, exec_library, jdk, tag, tmp_path,
                                                          becomes_jvm):
    subprocess.run(["cc", "-shared", "-x", "c", "/dev/null", "-o", tmp_path / "libjvm.so"], check=True)
    program = [jdk.java, tag, "-cp", workload_classes(), "workloads.Driver"] if becomes_jvm else ["cat"]
    impostor = start_cat(tmp_path / "libjvm.so", exec_library, name=tag,
                         EXEC_SCRIPT="unset LD_PRELOAD; exec " + shlex.join(map(str, program)))
    agent.await_total("untraced_jvms", 1)
    call_exec(impostor.pid)

    agent.await_total("untraced_jvms", 0)
    agent.await_total("followed", int(becomes_jvm), pid=impostor.pid)
    assert impostor.poll() is None


def test_all_reports_both_jvms_of_a_pid(start_execing_jvm, running, tag, tmp_path):
    jvm, path = start_execing_jvm(), tmp_path / "all.json"
    fleet = running.enter_context(Fleet(["--all", "-i", "200ms", "-o", path], tag, tmp_path))

    def reports():
        return json.loads(path.read_text())["jvms"] if path.exists() else []

    fleet.await_tracing(jvm.pid)
    jvm.call("Resources.keep", 1, 40)
    wait_until(lambda: list(map(resource_counts, reports())) == [{1: Counts(live=40)}], "they are reported")
    replace_jvm(fleet, jvm)
    jvm.call("Resources.keep", 2, 70)

    assert fleet.stop() == 0
    assert [(report["pid"], report["jvm_called_exec"], resource_counts(report)) for report in reports()] == [
        (jvm.pid, True, {1: Counts(live=40)}), (jvm.pid, False, {2: Counts(live=70)})]


@pytest.mark.sweep
def test_many_ended_jvms_do_not_push_out_one_that_fails_the_gate(start_execing_jvm, start_jvm, running, tag, tmp_path):
    fleet = running.enter_context(Fleet(["--all", "--fail-on-leak"], tag, tmp_path))
    first = start_execing_jvm(NO_JVM)
    fleet.await_tracing(first.pid)
    call_exec(first.pid)
    for _ in range(ENDED_LIMIT // 4 + 1):
        for jvm in [start_jvm(tag, "-Xmx32m") for _ in range(4)]:
            fleet.await_tracing(jvm.pid)
            jvm.exit()

    assert fleet.stop() == 1
    assert "JVMs that ended are left out" in fleet.progress and f"pid {first.pid}: --fail-on-leak" in fleet.progress
