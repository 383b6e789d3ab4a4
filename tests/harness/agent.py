"""A running `jleakbpf agent` or `jleakbpf --all`, which sees only JVMs that carry its tag."""
import http.client
import re
import signal
import uuid
from collections import namedtuple

from harness.process import Process
from harness.tracer import tracer_path
from harness.waiting import DEADLINE_S, wait_until

Answer = namedtuple("Answer", "status body")


def new_tag():
    """A JVM flag."""
    return f"-Dtraced.by={uuid.uuid4()}"


def series_in(text, name):
    """(labels, value) for each series of one metric in an answer from /metrics."""
    return [(dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)), float(value))
            for labels, value in re.findall(rf"^jleakbpf_{name}\{{(.*)\}} (\S+)$", text, re.M)]


class Fleet(Process):
    def __init__(self, command, tag, folder, launcher=()):
        super().__init__([*launcher, tracer_path(), *command, f"--match={tag}"], folder)
        self.await_line("Listening|Watching")

    def await_tracing(self, pid):
        self.await_line(f"Tracing pid {pid} ")

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(DEADLINE_S)


class Agent(Fleet):
    def __init__(self, options, tag, folder, launcher=()):
        super().__init__(["agent", "--listen", "127.0.0.1:0", *options], tag, folder, launcher)
        self.port = int(self.await_line(r"Listening on .*:(\d+)")[1])

    def get(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE_S)
        try:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return Answer(response.status, response.read())
        finally:
            connection.close()

    def metrics(self, name, **wanted):
        """A list of (labels, value) for the series that have these labels."""
        return [(labels, value) for labels, value in series_in(self.get("/metrics").body.decode(), name)
                if all(labels[key] == str(given) for key, given in wanted.items())]

    def total(self, name, **wanted):
        return sum(value for _, value in self.metrics(name, **wanted))

    def await_total(self, name, value, **wanted):
        wait_until(lambda: self.total(name, **wanted) == value, f"{name} {wanted} is {value}")
