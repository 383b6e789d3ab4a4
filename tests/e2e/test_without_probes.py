"""Where the kernel takes no probes, a trace goes on with holders and accounts. Here it lacks the privilege."""
import shutil

import pytest

from harness.agent import Agent, new_tag
from harness.jvm import workload_classes
from harness.process import Process
from harness.tracer import read_report, run_tracer, tracer_path
from harness.waiting import DEADLINE_S, wait_until
from launchers import as_nobody, with_folder_replaced
from reports import account, leaking

NOTE = "Holders and accounts only, with no lines: "


@pytest.fixture
def hobble():
    """The launcher under which no probe loads, and a word of the cause that jleakbpf then gives."""
    return ["setpriv", "--bounding-set=-bpf,-sys_admin,-perfmon"], "sudo"


def assert_one_note(text, cause):
    [note] = [line for line in text.splitlines() if NOTE in line]
    assert cause in note


def test_leaks_get_their_holder_and_account(start_jvm, running, hobble, tmp_path):
    launcher, cause = hobble
    jvm = start_jvm("-Xmx256m", launcher=launcher)
    jvm.call("Service.startServing", "Leaks", "growingMap")
    jvm.call("Outside.leak", "pipe")
    tracer = running.enter_context(Process([*launcher, tracer_path(), "-p", jvm.pid, "-d", "35s", "--fail-on-leak",
                                            "-o", tmp_path / "trace.json", "-o", tmp_path / "trace.jleak"], tmp_path))
    assert tracer.process.wait(DEADLINE_S) == 3, tracer.progress
    report = read_report(tmp_path / "trace.json")
    holder = report["heap_survey"]["holders"][0]

    assert (holder["name"], holder["verdict"]) == ("static workloads.Leaks.responses", "leak")
    assert "descriptors" in leaking(report) and account(report, "descriptors")["holder"]
    assert report["sites"] == [] and cause in report["no_probes_because"]
    assert_one_note(tracer.progress, cause)
    assert NOTE in run_tracer("report", tmp_path / "trace.jleak").stdout


@pytest.mark.parametrize("behaviour, status", [("leak", 3), ("clean", 0)])
def test_the_gate_finds_a_forked_jvm_and_judges_it(jdk, hobble, behaviour, status):
    launcher, cause = hobble
    result = run_tracer("--fail-on-leak", "--", "sh", "-c", '"$@"; true', "sh",
                        jdk.java, "-cp", workload_classes(), "workloads.Suite", behaviour, 8000, launcher=launcher)

    assert result.returncode == status, result.stderr + result.stdout
    assert_one_note(result.stderr, cause)


def test_the_agent_serves_accounts(start_jvm, running, hobble, tmp_path):
    launcher, cause = hobble
    tag = new_tag()
    jvm = start_jvm(tag, launcher=launcher)
    agent = running.enter_context(Agent([], tag, tmp_path, launcher))
    agent.await_tracing(jvm.pid)

    wait_until(lambda: agent.total("account_used", pid=jvm.pid, account="descriptors") >= 3, "the account is read")
    assert_one_note(agent.progress, cause)
    assert agent.stop() == 0


def test_list_and_doctor_say_what_a_jvm_gets(start_jvm, hobble):
    launcher, cause = hobble
    tag = new_tag()
    jvm = start_jvm(tag, launcher=launcher)
    listed = run_tracer("list", f"--match={tag}", launcher=launcher)
    doctor = run_tracer("doctor", "-p", jvm.pid, launcher=launcher)

    assert "partly: no probe could be loaded. It gets holders and accounts; no lines" in listed.stdout
    assert cause in listed.stderr and cause in doctor.stdout
    assert doctor.returncode == 1 and "it gets holders and accounts; no lines" in doctor.stdout


def test_a_user_traces_a_jvm_of_their_own(start_jvm, run_unprivileged, public_folder):
    jvm = start_jvm(launcher=as_nobody(), classes=shutil.copytree(workload_classes(), public_folder / "classes"))
    jvm.call("Crowd.gather", 30_000)
    result = run_unprivileged("-p", jvm.pid, "-d", "3s")

    assert result.returncode == 0 and NOTE in result.stderr
    assert "workloads.Crowd.orders" in result.stdout and "Descriptors: " in result.stdout


@pytest.mark.parametrize("folder, files, cause", [
    ("/sys/kernel/security", {"lockdown": "none integrity [confidentiality]"}, "lockdown"),
    ("/sys/kernel/btf", {}, "BTF"),
    ("/sys/bus/event_source/devices", {}, "uprobe"),
], ids=["lockdown", "no BTF", "no uprobes"])
def test_what_the_kernel_lacks_is_named(start_jvm, folder, files, cause):
    result = run_tracer("-p", start_jvm().pid, "-d", "1s", launcher=with_folder_replaced(folder, files))

    assert result.returncode == 0 and "Descriptors: " in result.stdout
    assert_one_note(result.stderr, cause)
