"""A running `jleakbpf agent` or `jleakbpf --all`, which sees only JVMs that carry its tag."""
import http.client
import re
import signal
import subprocess
import uuid
from collections import namedtuple

from harness.tracer import tracer_path
from harness.waiting import DEADLINE_S, wait_until

Answer = namedtuple("Answer", "status body")


def new_tag():
    """A JVM flag."""
    return f"-Dtraced.by={uuid.uuid4()}"


class Fleet:
    def __init__(self, command, tag, folder, launcher=()):
        self._text, self._progress = folder / "stdout", folder / "stderr"
        with self._text.open("w") as text, self._progress.open("w") as progress:
            self.process = subprocess.Popen([*launcher, tracer_path(), *map(str, command), f"--match={tag}"],
                                            stdin=subprocess.DEVNULL, stdout=text, stderr=progress)
        self.await_line("Listening|Watching")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @property
    def text(self):
        return self._text.read_text()

    @property
    def progress(self):
        return self._progress.read_text()

    def await_line(self, pattern):
        def has_said_it():
            assert self.process.poll() is None, self.progress[-2000:]
            return re.search(f"^(?:{pattern})", self.progress, re.M)

        return wait_until(has_said_it, f"it says {pattern}")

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
        found, text = [], self.get("/metrics").body.decode()
        for labels, value in re.findall(rf"^jleakbpf_{name}\{{(.*)\}} (\S+)$", text, re.M):
            labels = dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels))
            if all(labels[key] == str(given) for key, given in wanted.items()):
                found.append((labels, float(value)))
        return found

    def total(self, name, **wanted):
        return sum(value for _, value in self.metrics(name, **wanted))

    def await_total(self, name, value, **wanted):
        wait_until(lambda: self.total(name, **wanted) == value, f"{name} {wanted} is {value}")
