"""What cannot be traced gets status 1 and one line with the pid and the cause."""
import os
import re
from pathlib import Path

import pytest

from harness.tracer import run_tracer


def assert_refused(pid, cause, *options, run=run_tracer, **how):
    result = run("-p", pid, "-d", "1s", *options, **how)
    assert (result.returncode, result.stdout) == (1, ""), result.stderr
    [line] = result.stderr.splitlines()
    assert re.search(rf"\b{pid}\b", line)
    assert re.search(cause, line, re.I)


def test_no_such_process():
    never_a_pid = int(Path("/proc/sys/kernel/pid_max").read_text())
    assert_refused(never_a_pid, "no such process")


def test_not_a_jvm(start_impostor):
    assert_refused(start_impostor().pid, "not a .*JVM")


def test_a_libjvm_that_is_not_hotspot(start_impostor):
    assert_refused(start_impostor("libjvm.so").pid, "HotSpot")


def test_an_openj9_without_its_description(start_impostor):
    assert_refused(start_impostor("libjvm.so", "libj9vm29.so").pid, "OpenJ9.*j9ddr.dat")


def test_a_thread_id(start_jvm):
    jvm = start_jvm()
    thread = next(task for task in os.listdir(f"/proc/{jvm.pid}/task") if int(task) != jvm.pid)
    assert_refused(thread, rf"thread.*\b{jvm.pid}\b")


def test_no_privilege(start_jvm, run_unprivileged):
    assert_refused(start_jvm().pid, "sudo", run=run_unprivileged)


@pytest.mark.parametrize("option", ["-o", "--events"])
def test_an_unwritable_output_fails_before_tracing(start_jvm, tmp_path, option):
    path = str(tmp_path / "no-such-folder/report.json")
    assert_refused(start_jvm().pid, re.escape(path), option, path)
