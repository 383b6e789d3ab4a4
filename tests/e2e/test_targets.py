"""JVMs in awkward circumstances."""
import json
import os
import signal
import unicodedata
from pathlib import Path

import pytest

from harness.jdk import Jdk
from harness.jvm import workload_classes
from launchers import NOBODY, in_container, only_child
from reports import Counts, assert_exact, resource_counts, sites_of
from scenarios import pile_up


def assert_traceable(jvm, attach):
    tracer = attach(jvm, "--objects")
    jvm.call("Resources.createEverywhere", 10, 1)
    jvm.call("Blocker.block", "SPIN")  # a running thread is the hardest to find from outside its namespace
    jvm.call("Resources.drop", 0)
    jvm.call("Resources.queueDropped")
    census = jvm.call("Resources.census")
    report = tracer.stop()
    assert_exact(jvm, report, census)
    assert report["pid"] == jvm.pid
    assert report["finalizer_queue"]["finalizer_stack"][0]["method"] == "spin"


def test_another_users_jvm_in_another_pid_and_mount_namespace(start_jvm, attach, jdk, public_folder):
    inner_jdk, inner_classes = Jdk(public_folder / "jdk", jdk.version), public_folder / "classes"
    launcher = in_container({inner_jdk.home: jdk.home, inner_classes: workload_classes()})
    jvm = start_jvm("-Xmx64m", "-XX:-UsePerfData", jdk=inner_jdk, classes=inner_classes, launcher=launcher)
    jvm.pid = only_child(jvm.process.pid)

    status = Path(f"/proc/{jvm.pid}/status").read_text()
    assert f"\t{jvm.pid}\t1\n" in status and f"Uid:\t{NOBODY}" in status
    assert not inner_jdk.java.exists()
    assert_traceable(jvm, attach)


def test_a_libjvm_replaced_on_disk(start_jvm, attach, jdk, tmp_path):
    private = jdk.with_private_libjvm(tmp_path / "jdk")
    jvm = start_jvm("-Xmx64m", jdk=private)
    upgrade = tmp_path / "upgrade"
    upgrade.write_text("another build")
    os.replace(upgrade, private.libjvm)

    assert f"{private.libjvm} (deleted)" in Path(f"/proc/{jvm.pid}/maps").read_text()
    assert_traceable(jvm, attach)


@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_the_report_comes_when_the_jvm_ends(start_jvm, attach, ending):
    jvm = start_jvm("-Xmx64m", "-Xint")
    tracer = attach(jvm, "-i", "500ms")
    pile_up(jvm, {0: 683})
    jvm.call("Resources.keep", 1, 1)
    # The lists and the code go with the JVM, so let the tracer read them first. The table of objects stays.
    tracer.await_interim_report(lambda report: resource_counts(report) == {0: Counts(queued=683), 1: Counts(live=1)})
    jvm.call("Resources.keep", 1, 549)
    if ending == "exit":
        assert jvm.exit() == 0
    else:
        jvm.process.kill()

    report = tracer.await_report()
    assert report["jvm_ended"]
    assert resource_counts(report) == {0: Counts(queued=683), 1: Counts(live=550)}


@pytest.mark.parametrize("version", [8, 25])
def test_hostile_names_stay_text(start_jvm, attach, tmp_path):
    events = tmp_path / "events.jsonl"
    jvm = start_jvm()
    tracer = attach(jvm, "--events", events)
    names = jvm.call("HostileNames.create")
    report = tracer.stop()

    [site] = sites_of(report, names["class"])
    assert (site["stack"][1]["class"], site["stack"][1]["file"]) == (names["class"], names["file"])
    births = [json.loads(line) for line in events.read_bytes().splitlines()]
    assert [birth["thread"] for birth in births if birth["class"] == names["class"]] == [names["thread"]]
    assert "%s%n" in tracer.text
    assert {c for c in tracer.text if unicodedata.category(c) == "Cc"} <= {"\n", "\t"}
    assert "\nTracing" not in tracer.text


def test_the_report_says_when_the_queue_was_not_read_after_the_last_collection(start_jvm, attach):
    jvm = start_jvm("-Xmx64m")
    tracer = attach(jvm, "-i", "200ms")
    tracer.await_interim_report(lambda report: report["finalizer_queue"]["read_at_seconds"] is not None)
    tracer.process.send_signal(signal.SIGSTOP)
    jvm.call("Heap.collectFully")
    assert jvm.exit() == 0
    tracer.process.send_signal(signal.SIGCONT)

    assert tracer.await_report()["finalizer_queue"]["predates_collection"]
    assert "last read before its last collection" in " ".join(tracer.text.split())
