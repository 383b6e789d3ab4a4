"""A command's JVMs, however it starts them, and what --fail-on-leak makes of them."""
import json
import os
import signal
import subprocess
import sys
import zipfile
from xml.etree import ElementTree

import pytest

from harness.jvm import workload_classes
from harness.process import Process
from harness.tracer import run_tracer, tracer_path
from harness.waiting import DEADLINE_S, wait_until
from launchers import NOBODY, only_child
from reports import Counts, passes_through, resource_counts, suspects


@pytest.fixture
def suite(jdk):
    return lambda *arguments: [jdk.java, "-Xmx512m", "-cp", workload_classes(), "workloads.Suite", *map(str, arguments)]


@pytest.fixture
def jar(jdk, tmp_path):
    """The same, from a jar of this name."""
    def command(name, *arguments):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("META-INF/MANIFEST.MF", "Main-Class: workloads.Suite\nClass-Path: classes/\n")
        if not (tmp_path / "classes").exists():
            (tmp_path / "classes").symlink_to(workload_classes())
        return [jdk.java, "-Xmx512m", "-jar", tmp_path / name, *arguments]

    return command


@pytest.fixture
def gate(tmp_path):
    """Returns the result, with the report's `jvms` and the XML's `cases`."""
    def run(*command, options=()):
        result = run_tracer("--fail-on-leak", "-o", tmp_path / "leaks.json", "-o", tmp_path / "leaks.XML", *options,
                            "--", *command, errors="replace")
        result.jvms = json.loads((tmp_path / "leaks.json").read_text())["jvms"]
        [xml] = ElementTree.parse(tmp_path / "leaks.XML").getroot()
        result.cases = [(case.get("name"), case[0].tag, case[0].get("message")) for case in xml]
        for count, tag in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
            assert int(xml.get(count)) == len(xml.findall(f"testcase/{tag}"))
        return result

    return run


def test_every_jvm_is_traced_from_its_start_through_shells_forks_and_orphans(gate, suite, tmp_path):
    os.mkfifo(tmp_path / "done")
    script = f"""(setsid sh -c '"$@"; echo > {tmp_path}/done' sh "$@" &)
                 env -i "$@" "$@" &
                 read line < {tmp_path}/done; wait"""
    result = gate("sh", "-c", script, "sh", *suite("clean", 0), options=["--events", tmp_path / "events"])
    events = [json.loads(line) for line in (tmp_path / "events").read_text().splitlines()]

    assert result.returncode == 0 and "in time" not in result.stderr, result.stderr
    assert [resource_counts(jvm) for jvm in result.jvms] == [{0: Counts(live=7)}] * 3
    assert sorted(event["pid"] for event in events if event["class"] == "workloads.Resource") == sorted(
        [jvm["pid"] for jvm in result.jvms] * 7)
    assert [case[:2] for case in result.cases] == [
        (f"workloads.Suite{number}", "system-out") for number in ("", " #2", " #3")]


def test_a_jvm_behind_a_set_user_id_program_is_found(jdk, public_folder):
    subprocess.run(["install", "-m", "4750", "-g", str(NOBODY), "/usr/bin/env", public_folder], check=True)
    result = run_tracer("--", public_folder / "env", jdk.java, "-version", cwd="/",
                        env={**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)})

    assert result.returncode == 0 and result.stderr.count("Tracing pid") == 1


def test_other_jvms_are_left_alone_and_orphans_are_reaped(running, start_jvm, suite, tmp_path):
    os.mkfifo(tmp_path / "go")
    tracer = running.enter_context(Process(
        [tracer_path(), "--", "sh", "-c", f'(cat {tmp_path}/go &); "$@"; exec sleep 1000', "sh", *suite("clean", 0)],
        tmp_path))
    tracer.await_line("Tracing")
    orphan = only_child(tracer.process.pid, "cat")
    start_jvm().call("Resources.keep", 0, 1)
    (tmp_path / "go").write_text("")
    wait_until(lambda: not os.path.exists(f"/proc/{orphan}"), "the orphan is reaped")
    tracer.process.send_signal(signal.SIGTERM)

    assert tracer.process.wait(DEADLINE_S) == 0 and tracer.progress.count("Tracing pid") == 1


def test_a_forked_test_of_three_seconds_fails_the_build(gate, jar, suite):
    result = gate(*jar("sbt-launch.jar", "clean", 0, *suite("leak", 3000)))

    assert result.returncode == 3, result.stdout
    assert suspects(result.jvms[0]) and all(
        passes_through(site, "workloads.Suite", "runCase") for site in suspects(result.jvms[0]))
    assert result.cases[0] == ("workloads.Suite", "failure", result.jvms[0]["summary"])


def test_a_build_tools_own_growth_does_not_count(gate, jar, suite, tmp_path):
    result = gate(*jar("sbt-launch.jar", "leak", 5000, *suite("clean", 0)), options=["-o", tmp_path / "build.jleak"])

    assert result.returncode == 0 and suspects(result.jvms[1]) and "does not count" in result.stderr
    assert [case[:2] for case in result.cases] == [("workloads.Suite", "system-out"), ("sbt-launch.jar", "skipped")]
    assert run_tracer("report", "--fail-on-leak", tmp_path / "build.jleak").returncode == 0


@pytest.mark.parametrize("name, behaviour, milliseconds, cause", [
    ("gradle-wrapper.jar", "clean", 0, "--no-daemon"), ("tests.jar", "load", 1000, "ended holding much"),
    ("sbt-launch.jar", "leak", 5000, "only the build tool")])
def test_a_gate_that_could_not_have_seen_a_leak_says_why(gate, jar, name, behaviour, milliseconds, cause):
    result = gate(*jar(name, behaviour, milliseconds))

    assert result.returncode == 1 and cause in result.stderr
    assert result.cases[0][1] == "error" and cause in result.cases[0][2]


def test_a_trace_that_is_too_short_does_not_pass(start_jvm):
    result = run_tracer("-p", start_jvm().pid, "-d", "200ms", "--fail-on-leak")

    assert result.returncode == 1 and "examined too seldom" in result.stderr


def test_a_fork_that_cannot_be_traced_runs_on_and_keeps_the_gate_from_passing(gate, suite, tmp_path):
    subprocess.run(["cc", "-shared", "-x", "c", "/dev/null", "-o", tmp_path / "libjvm.so"], check=True)
    impostor = ["env", f"LD_PRELOAD={tmp_path}/libjvm.so", sys.executable, "-c",
                "import threading\nfor _ in range(6): threading.Timer(0.5, print, ['ran']).start()"]
    result = gate(*suite("clean", 0, *impostor))
    alone = run_tracer("--", *impostor)

    assert (alone.returncode, alone.stdout) == (1, "") and "jleakbpf: pid" in alone.stderr
    assert result.returncode == 1 and "could not be traced" in result.stderr and result.stdout.count("ran") >= 6
    assert result.cases[-1][:2] == ("untraced JVMs", "error")


def test_a_name_stays_text_in_the_xml(gate, jar):
    [case] = gate(*jar("<a>&\"]]>\x1b\uffff.jar", "clean", 0)).cases

    assert case[0].startswith('<a>&"]]>\\u001b')


def test_another_jvm_does_not_stand_in_for_gradles_daemon(gate, jar, suite):
    result = gate(*suite("clean", 0, *jar("gradle-wrapper.jar", "clean", 0)))

    assert result.returncode == 1 and "--no-daemon" in result.stderr


def test_a_trace_that_ends_before_its_build_does_not_pass(gate, jar):
    result = gate(*jar("sbt-launch.jar", "clean", 8000), options=["-d", "5s"])

    assert result.returncode == 1 and "ended before the command" in result.stderr
