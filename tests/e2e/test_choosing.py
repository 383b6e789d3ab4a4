"""-p by name, and --until-sure."""
import re
import uuid
import zipfile

import pytest

from harness.jvm import workload_classes
from harness.process import Process
from harness.tracer import run_tracer
from launchers import alone, beside, only_child


@pytest.fixture
def machine(running, new_folder):
    """A pid namespace, and the launcher of commands in it."""
    init = running.enter_context(Process([*alone(), "sh", "-c", "echo ready >&2; exec sleep 1000"], new_folder("init")))
    init.await_line("ready")
    return beside(only_child(init.process.pid))


@pytest.fixture
def choose(machine):
    return lambda *arguments: run_tracer("heap", *arguments, launcher=machine)


def chosen(result):
    assert result.returncode == 0, result.stderr
    return re.search(r"Chose pid \d+, which runs (\S+)\.", result.stderr)[1]


def listed(result):
    assert (result.returncode, result.stdout) == (2, "")
    return sorted(re.findall(r"^  \d+ +([^\s,]+)", result.stderr, re.M))


def test_a_source_file_program_goes_by_its_name(running, jdk, machine, choose, tmp_path):
    source = tmp_path / "Orders.java"
    source.write_text('class Orders { public static void main(String[] arguments) throws Exception {'
                      'System.err.println("ready"); Thread.sleep(1000_000); } }')
    running.enter_context(Process([*machine, jdk.java, source], tmp_path)).await_line("ready")

    assert chosen(choose("-p", "orders")) == "Orders"


def test_a_jvm_is_chosen_by_what_it_runs(running, start_jvm, jdk, machine, choose, in_cgroup, tmp_path):
    assert listed(choose()) == []
    container = uuid.uuid4().hex * 2
    start_jvm(launcher=[*in_cgroup(container), *machine])
    assert chosen(choose()) == chosen(run_tracer("-d", "100ms", launcher=machine)) == "workloads.Driver"

    tmp_path /= "my app"
    tmp_path.mkdir()
    with zipfile.ZipFile(tmp_path / "orders-1.2.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Main-Class: workloads.Gate\nClass-Path: classes/\n")
    (tmp_path / "classes").symlink_to(workload_classes())
    orders = running.enter_context(Process([*machine, jdk.java, "-jar", tmp_path / "orders-1.2.jar", "wait"], tmp_path))
    orders.wait_until(lambda: "uid" in orders.text, "its main method runs")
    for name in "workloads.Driver", "driver", " Driver\r", container[:12].upper(), f"containerd://{container}":
        assert chosen(choose("-p", name)) == "workloads.Driver"
    for name in "orders", "Orders-1.2.jar", "target/orders-1.2.jar":
        assert chosen(choose("-p", name)) == "orders-1.2.jar"
    for arguments in [], ["-p", "river"], ["-p", "jar"], ["-p", "("]:
        assert listed(choose(*arguments)) == ["orders-1.2.jar", "workloads.Driver"]

    start_jvm(launcher=machine)
    assert listed(choose("-p", "Driver")) == ["workloads.Driver"] * 2


def test_a_leak_ends_the_trace_once_its_line_is_named(start_jvm, attach):
    jvm = start_jvm("-Xmx256m")
    jvm.call("Service.start", "Leaks", "growingMap", 0)
    tracer = attach(jvm, "--until-sure", "--fail-on-leak")
    for _ in range(45):
        if tracer.process.poll() is None:
            jvm.call("Service.serveFor", 2)
    report = tracer.await_report(status=3)

    assert "verdict is sure" in tracer.progress and "(Leaks.java:" in report["summary"]


@pytest.mark.sweep
def test_a_minute_of_calm_ends_it_too(start_jvm, attach):
    report = attach(start_jvm(), "--until-sure", "--fail-on-leak").await_report()

    assert report["summary"].startswith("No suspect:") and report["duration_seconds"] >= 60
