"""Waits for conditions. The deadline only turns a hang into a failure: no test depends on speed."""
import os
import time

DEADLINE_S = int(os.environ.get("DEADLINE_S", 120))


def wait_until(condition, what):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + DEADLINE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.005)
    return value
