"""The kernel's breakpoints are the only change to the JVM, and they go with the tracer."""
import signal

import pytest

from harness.footprint import code_of
from harness.waiting import wait_until

BREAKPOINT = 0xCC


def code_of_libjvm(jvm):
    return next(code for path, code in code_of(jvm).items() if path.endswith("/libjvm.so"))


def new_bytes(before, after):
    page = 4096
    changed_pages = (at for at in range(0, len(before), page) if before[at:at + page] != after[at:at + page])
    return {after[i] for at in changed_pages for i in range(at, at + page) if before[i] != after[i]}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda ending: ending.name)
def test_no_breakpoint_outlives_the_tracer(start_jvm, attach, ending):
    jvm, bystander = start_jvm("-Xmx64m"), start_jvm("-Xmx64m")
    original = code_of_libjvm(jvm)
    tracer = attach(jvm)
    assert new_bytes(original, code_of_libjvm(jvm)) == {BREAKPOINT}
    assert new_bytes(original, code_of_libjvm(bystander)) == set()

    jvm.call("Background.discard", 0, 100, 1)
    jvm.call("Background.collectFully", 10)
    tracer.process.send_signal(ending)
    wait_until(lambda: tracer.process.poll() is not None, "the tracer ends")
    wait_until(lambda: code_of_libjvm(jvm) == original, "the JVM's code is as it was")

    jvm.call("Background.stop")
    jvm.call("Resources.discard", 0, 100)
    jvm.call("Resources.finalizeDropped")
    assert jvm.exit() == 0
