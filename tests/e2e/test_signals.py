"""A started program gets each signal once, whoever sends it and however."""
import os
import select
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from harness.footprint import status
from harness.jvm import workload_classes
from harness.tracer import read_report, tracer_path
from harness.waiting import DEADLINE_S, wait_until
from launchers import only_child

INT, TERM, HUP = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


class Session:
    """A command that leads a session on a terminal of its own."""

    def __init__(self, jdk, folder, wrapper, program_wrapper, main):
        self.log, self.report, self._errors = folder / "signals", folder / "report.json", folder / "stderr"
        self.keyboard, terminal = os.openpty()
        # The report goes to a file, as nobody reads the screen. Under nohup, SIGHUP would be inherited as ignored.
        command = ["env", "--default-signal", "setsid", "--ctty", *wrapper,
                   "sh", "-c", f'exec "$@" >{folder}/stdout 2>{self._errors}', "sh",
                   tracer_path(), "-o", self.report, "--", *program_wrapper, jdk.java, "-Xmx32m", "-cp",
                   workload_classes(), *(main or ["workloads.Signals", self.log])]
        self.leader = subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal)
        os.close(terminal)
        wait_until(lambda: self._errors.exists() and "Ctrl-C" in self._errors.read_text(), "the trace begins")
        self.program = int(self._errors.read_text().split()[2])
        self.tracer = int(status(self.program)["PPid"])
        self._program_fd = os.pidfd_open(self.program)
        output = folder / "stdout" if main else self.log
        wait_until(lambda: output.exists() and output.read_text(), "the program is ready")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(self._program_fd, signal.SIGKILL)
        self.leader.wait(DEADLINE_S)
        os.close(self._program_fd)
        os.close(self.keyboard)

    def hang_up(self):
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), self.keyboard)

    def noted(self):
        return self.log.read_text().split()[1:]

    def assert_got(self, *expected):
        """Then sends another signal to the tracer alone. Any needless one would be passed on before it."""
        last = HUP if TERM in expected else TERM
        wait_until(lambda: self.report.exists() and len(self.noted()) >= len(expected), "the trace and the signal end")
        for count in 1, 2:
            os.kill(self.tracer, last)
            wait_until(lambda: self.noted().count(last.name) >= count, "a signal to the tracer alone is passed on")
        assert self.noted() == [number.name for number in (*expected, last, last)]
        assert read_report(self.report)["pid"] == self.program


@pytest.fixture
def start(running, jdk, tmp_path):
    return lambda *wrapper, program_wrapper=(), main=None: running.enter_context(
        Session(jdk, tmp_path, wrapper, program_wrapper, main))


@pytest.mark.parametrize("wrapper", [[], ["timeout", "--foreground", "1h"], ["sudo"]],
                         ids=["plain", "timeout", "sudo"])
def test_ctrl_c(start, wrapper):
    session = start(*wrapper)
    os.write(session.keyboard, b"\3")
    session.assert_got(INT)


def test_ctrl_c_reaches_a_program_in_another_session(start):
    session = start(program_wrapper=["setsid"])
    assert os.getsid(session.program) == session.program
    os.write(session.keyboard, b"\3")
    session.assert_got(INT)


@pytest.mark.parametrize("number", [INT, TERM, HUP], ids=lambda number: number.name)
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["alone", "group"])
def test_kill(start, send, number):
    session = start()
    send(session.tracer, number)
    session.assert_got(number)


def test_the_groups_signal_does_not_swallow_a_later_one(start):
    session = start()
    os.killpg(session.tracer, INT)
    session.assert_got(INT)
    os.kill(session.tracer, INT)
    wait_until(lambda: session.noted().count("SIGINT") == 2, "it is passed on")


@pytest.mark.parametrize("wrapper, number", [
    (["timeout", "1h"], signal.SIGALRM), (["timeout", "--foreground", "1h"], signal.SIGALRM), (["sudo"], TERM)],
    ids=["timeout", "timeout-foreground", "sudo"])
def test_a_wrapper_sends_sigterm(start, wrapper, number):
    session = start(*wrapper)
    assert session.leader.pid != session.tracer
    session.leader.send_signal(number)
    session.assert_got(TERM)


def test_a_hangup_goes_to_the_sessions_leader_alone(start):
    session = start()
    assert os.getsid(session.program) == session.tracer
    session.hang_up()
    session.assert_got(HUP)


def test_a_hangup_goes_to_the_whole_group_when_the_leader_dies(start):
    session = start("sh", "-c", '"$@"; :', "sh")
    assert os.getsid(session.program) != session.tracer
    session.hang_up()
    session.assert_got(HUP)


def test_to_end_by_ctrl_c_is_no_failure(start):
    session = start(main=["workloads.Gate", "wait"])
    os.write(session.keyboard, b"\3")

    assert session.leader.wait(DEADLINE_S) == 0 and read_report(session.report)


def test_the_witness_has_another_name_and_does_not_outlive_a_killed_tracer(start):
    session = start()
    witness = only_child(session.tracer, "signal-witness")
    assert Path(f"/proc/{witness}/cmdline").read_bytes().rstrip(b"\0") == b"signal-witness"
    with open(os.pidfd_open(witness)) as ended:
        session.leader.kill()
        assert select.select([ended], [], [], DEADLINE_S)[0]
