"""A program that runs beside a test."""
import re
import subprocess

from harness.waiting import wait_until


class Process:
    """Its output goes to files in `folder`. It is killed at the end of a `with` block."""

    def __init__(self, command, folder, terminal=None, cwd=None):
        """`terminal` is a descriptor to use as standard error."""
        self._text, self._progress = folder / "stdout", folder / "stderr"
        with self._text.open("w") as text, self._progress.open("w") as progress:
            self.process = subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, stdout=text,
                                            stderr=terminal or progress, cwd=cwd)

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

    def wait_until(self, condition, what):
        """Fails at once if the program ends and the condition is still false."""
        def holds():
            status = self.process.poll()
            value = condition()
            assert value or status is None, f"it ended with status {status} before {what}: {self.progress[-2000:]}"
            return value

        return wait_until(holds, what)

    def await_line(self, pattern):
        """Returns the match with the start of a line of standard error."""
        return self.wait_until(lambda: re.search(f"^(?:{pattern})", self.progress, re.M), f"it says {pattern}")
