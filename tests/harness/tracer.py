"""A running jleakbpf."""
import json
import os
import re
import signal
import subprocess

from harness.waiting import DEADLINE_S, wait_until


def tracer_path():
    return os.environ["JLEAKBPF"]


def run_tracer(*arguments, launcher=(), program=None, **popen_options):
    """Runs a command that is expected to end by itself."""
    command = [*launcher, program or tracer_path(), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S, **popen_options)


class Tracer:
    def __init__(self, pid, options, folder, terminal=None):
        """`terminal` is a descriptor to use as standard error."""
        self._report, self._text, self._progress = folder / "report.json", folder / "stdout", folder / "stderr"
        command = [tracer_path(), "-p", str(pid), "-o", self._report, *map(str, options)]
        with self._text.open("w") as text, self._progress.open("w") as progress:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=text, stderr=terminal or progress)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @property
    def text(self):
        """Standard output so far."""
        return self._text.read_bytes().decode()

    @property
    def progress(self):
        """Standard error so far."""
        return self._progress.read_bytes().decode()

    def await_tracing(self):
        def is_tracing():
            return re.search(r"^Tracing", self.progress, re.M)

        wait_until(lambda: is_tracing() or self.process.poll() is not None, "the tracer says Tracing")
        assert is_tracing(), f"the tracer ended with status {self.process.returncode}: {self.progress[-2000:]}"

    def stop(self, by=signal.SIGINT, status=0):
        """Ends the trace, and returns the JVM's part of the JSON report."""
        self.process.send_signal(by)
        return self.await_report(status)

    def await_report(self, status=0):
        assert self.process.wait(DEADLINE_S) == status, self.progress[-2000:]
        return self._read_report()

    def await_interim_report(self, is_wanted):
        """Under -i, waits for a report of which is_wanted() is true, and returns it."""
        def wanted_report():
            try:
                report = self._read_report()
                return is_wanted(report) and report
            except (FileNotFoundError, json.JSONDecodeError):  # none has been written yet
                return False

        return wait_until(wanted_report, "an interim report shows what the workload did")

    def _read_report(self):
        document = json.loads(self._report.read_text())
        assert document["schema"] == 1
        [report] = document["jvms"]
        for site in report["sites"]:
            assert site["created"] == site["live"] + site["queued"] + site["freed"] + site["unknown"]
        return report
