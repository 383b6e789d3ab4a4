"""list, doctor, and tracing a program from its start."""
import os
import re
import shutil
import signal
import subprocess
import uuid

import pytest

from harness.jdk import VERSIONS
from harness.jvm import workload_classes
from harness.tracer import read_report, run_tracer, tracer_path
from launchers import NOBODY, only_child, with_folder_replaced
from reports import Counts, resource_counts
from scenarios import pile_up


def gate(jdk, *arguments, flags=(), classes=None):
    return ["--", jdk.java, *flags, "-cp", classes or workload_classes(), "workloads.Gate", *arguments]


@pytest.mark.parametrize("version", [8, 21])
def test_list_shows_each_jvm_and_none_of_its_arguments(start_jvm):
    tag = f"-Dsecret={uuid.uuid4()}"
    stuck, idle = start_jvm(tag, "-XX:+UseSerialGC"), start_jvm(tag, "-XX:+UseG1GC")
    pile_up(stuck, {0: 1234})
    result = run_tracer("list", "--match", tag)

    rows = {row[0]: row[1:] for row in (re.split(r"  +", line) for line in result.stdout.splitlines()[1:])}
    assert rows.keys() == {str(stuck.pid), str(idle.pid)} and "secret" not in result.stdout
    main_class, version, collector, _, queue, traceable = rows[str(stuck.pid)]
    assert (main_class, collector, traceable) == ("workloads.Driver", "Serial", "yes")
    assert version.removeprefix("1.").startswith(str(stuck.jdk.version))
    assert queue == f"{stuck.call('Heap.queueLength'):,}"


def test_list_blames_a_match_that_nothing_meets():
    assert "matches --match" in run_tracer("list", "--match", uuid.uuid4()).stderr


def test_doctor_gives_the_fix_for_each_failure(start_jvm, run_unprivileged):
    jvm = start_jvm()
    healthy = run_tracer("doctor", "-p", jvm.pid)
    assert healthy.returncode == 0 and "FAIL" not in healthy.stdout and "accepts the probes" in healthy.stdout

    no_btf = run_tracer("doctor", launcher=with_folder_replaced("/sys/kernel/btf", {}))
    assert no_btf.returncode == 1 and no_btf.stdout.count("FAIL") == 1 and "CONFIG_DEBUG_INFO_BTF" in no_btf.stdout

    unprivileged = run_unprivileged("doctor", "-p", jvm.pid)
    assert unprivileged.returncode == 1 and unprivileged.stdout.count("FAIL") == 2 and "sudo" in unprivileged.stdout

    not_a_jvm = run_tracer("doctor", "-p", os.getpid())
    assert not_a_jvm.returncode == 1 and "not a JVM" in not_a_jvm.stdout


@pytest.mark.parametrize("version, flag", [*((version, "-XX:+UseG1GC") for version in VERSIONS), (8, "-Xint"),
                                           (25, "-XX:+UseZGC"), (21, "-XX:+UseShenandoahGC")])
def test_a_started_program_is_traced_from_before_its_main_class(jdk, tmp_path, flag):
    result = run_tracer("-o", tmp_path / "report.json", *gate(jdk, "clean", 0, flags=[flag]))

    assert result.returncode == 0, result.stderr
    assert resource_counts(read_report(tmp_path / "report.json")) == {0: Counts(live=50), 2: Counts(live=5)}


@pytest.mark.parametrize("behaviour, own_status, status", [("leak", 0, 3), ("clean", 0, 0), ("leak", 7, 7)])
def test_the_leak_gate_puts_the_programs_failure_first(jdk, behaviour, own_status, status):
    assert run_tracer("--fail-on-leak", *gate(jdk, behaviour, own_status)).returncode == status


@pytest.mark.parametrize("version", [17])
def test_the_leak_gate_does_not_pass_a_collector_that_is_not_followed(jdk):
    flags = "-XX:+UnlockExperimentalVMOptions", "-XX:+UseEpsilonGC"
    result = run_tracer("--fail-on-leak", *gate(jdk, "clean", 0, flags=flags))

    assert result.returncode == 1 and re.search("cannot rule out a leak.*Epsilon", result.stderr)


@pytest.mark.parametrize("delay_ms", [520, 600, 680])  # across the period of the looks at the thread
def test_the_last_state_does_not_call_a_blocked_finalizer_idle(jdk, tmp_path, delay_ms):
    run_tracer("-o", tmp_path / "report.json", "--", jdk.java, "-XX:+UseSerialGC", "-cp", workload_classes(),
               "workloads.LastMoment", delay_ms)
    report = read_report(tmp_path / "report.json")
    queue = report["finalizer_queue"]

    assert not (queue["length"] and queue["finalizer_state"] == "idle")
    assert {site["freed"] for site in report["sites"] if site["class"] == "workloads.LastMoment"} == {0}


def test_under_sudo_the_program_and_the_files_are_the_invokers(jdk, public_folder):
    classes = shutil.copytree(workload_classes(), public_folder / "classes")
    outputs = [public_folder / name for name in ("report.json", "incident.jleak", "events.jsonl")]
    result = run_tracer("-o", outputs[0], "-o", outputs[1], "--events", outputs[2],
                        *gate(jdk, "clean", 0, classes=classes), cwd=public_folder,
                        env={**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)})

    assert result.returncode == 0 and result.stdout.startswith(f"uid {NOBODY}\n")
    assert {(path.stat().st_uid, path.stat().st_gid) for path in outputs} == {(NOBODY, NOBODY)}


def test_a_signal_ends_the_trace_and_then_the_program(jdk):
    with subprocess.Popen([tracer_path(), *gate(jdk, "wait", "0")], stdout=subprocess.PIPE, text=True) as tracer:
        assert tracer.stdout.readline().startswith("uid")
        program = only_child(tracer.pid, "java")
        tracer.send_signal(signal.SIGTERM)

        assert f"Pid {program}," in tracer.stdout.read() and tracer.wait() == 0
        assert not os.path.exists(f"/proc/{program}")


@pytest.mark.parametrize("command, status, cause", [
    (["no-such-program"], 1, "cannot start"), (["true"], 1, "before it had started"),
    (["sh", "-c", "exit 5"], 5, "before it had started")])
def test_a_program_that_is_no_jvm(command, status, cause):
    result = run_tracer("--", *command)

    assert result.returncode == status and cause in result.stderr


@pytest.mark.parametrize("version", [8, 17])
def test_a_jvm_that_refuses_its_options_is_not_taken_for_a_script(jdk):
    result = run_tracer("--", jdk.java, "-Xnope")

    assert result.returncode == 1 and "check its options" in result.stderr and "daemon" not in result.stderr


def test_a_script_may_exec_the_jvm(jdk):
    result = run_tracer("--", "sh", "-c", 'true; exec "$@"', "sh", *gate(jdk, "clean", 0)[1:])

    assert result.returncode == 0 and "workloads.Resource" in result.stdout
