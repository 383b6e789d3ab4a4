"""A running jleakbpf."""
import json
import os
import signal
import subprocess

from harness.process import Process
from harness.waiting import DEADLINE_S, wait_until


def tracer_path():
    return os.environ["JLEAKBPF"]


def run_tracer(*arguments, launcher=(), program=None, **popen_options):
    """Runs a command that is expected to end by itself."""
    command = [*launcher, program or tracer_path(), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S, **popen_options)


def read_report(path):
    """The part of a JSON report that is about its only JVM."""
    document = json.loads(path.read_text())
    assert document["schema"] == 1
    [report] = document["jvms"]
    for site in report["sites"]:
        assert site["created"] == site["live"] + site["queued"] + site["freed"] + site["unknown"]
    return report


def run_survey(folder, *arguments, run=run_tracer):
    """Runs `heap` or `why`. Returns the JSON report's `heap_survey`, and the text on one line."""
    result = run(*arguments, "-o", folder / "survey.json")
    assert result.returncode == 0, result.stderr
    return read_report(folder / "survey.json")["heap_survey"], " ".join(result.stdout.split())


class Tracer(Process):
    def __init__(self, pid, options, folder, terminal=None):
        self.report_path = folder / "report.json"
        super().__init__([tracer_path(), "-p", pid, "-o", self.report_path, *options], folder, terminal)

    def await_tracing(self):
        self.await_line("Tracing")

    def stop(self, by=signal.SIGINT, status=0):
        """Ends the trace, and returns the JVM's part of the JSON report."""
        self.process.send_signal(by)
        return self.await_report(status)

    def await_report(self, status=0):
        assert self.process.wait(DEADLINE_S) == status, self.progress[-2000:]
        return read_report(self.report_path)

    def await_interim_report(self, is_wanted):
        """Under -i, waits for a report of which is_wanted() is true, and returns it."""
        def wanted_report():
            try:
                report = read_report(self.report_path)
                return is_wanted(report) and report
            except (FileNotFoundError, json.JSONDecodeError):  # none has been written yet
                return False

        return wait_until(wanted_report, "an interim report shows what the workload did")
