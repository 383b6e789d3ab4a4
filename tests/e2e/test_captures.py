"""The capture file, and the commands that read it."""
import gzip
import json
import os
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from harness.tracer import read_report, run_tracer, tracer_path
from harness.waiting import wait_until
from reports import EXACT, RESOURCE, Counts, as_java_prints, resource_counts, sites_of

ENDINGS = "txt", "json", "csv", "collapsed", "pb.gz", "html"
FIXTURES = Path(__file__).parents[1] / "fixtures"
MANUAL = Path(__file__).parents[2] / "docs/capture-format.md"


def outputs(folder, name):
    return [argument for ending in ENDINGS for argument in ("-o", folder / f"{name}.{ending}")]


def report_of(capture, *options):
    result = run_tracer("report", capture, "-o", capture.with_suffix(".json"), *options)
    assert result.returncode == 0, result.stderr
    return read_report(capture.with_suffix(".json"))


def record_incident(start_jvm, attach, capture, *options):
    jvm = start_jvm("-Xmx64m", "-Xmn4m", "-XX:+DTraceMethodProbes")
    jvm.call("Handles.prepare")
    tracer = attach(jvm, "-o", capture, *options)
    jvm.call("Blocker.block", "SLEEP")
    jvm.call("Resources.keep", 0, 30)
    jvm.call("Resources.discard", 1, 70)
    jvm.call("Handles.keep", "buffer", 5)
    jvm.call("Heap.retain", 4)
    jvm.call("Resources.queueDropped")
    return jvm, tracer


@pytest.mark.parametrize("options", [[], ["--objects", "--top", 3, "--class", "workloads.*", "--class", "Nothing"]])
def test_report_gives_any_user_what_the_live_run_gave(start_jvm, attach, run_unprivileged, public_folder, options):
    public_folder.chmod(0o777)
    capture = public_folder / "incident.jleak"
    _, tracer = record_incident(start_jvm, attach, capture, *outputs(public_folder, "live"), *options)
    tracer.stop()
    result = run_unprivileged("report", capture, "--fail-on-leak", *outputs(public_folder, "later"))

    assert (result.returncode, result.stdout) == (3, tracer.text)
    for ending in ENDINGS:
        assert (public_folder / f"later.{ending}").read_bytes() == (public_folder / f"live.{ending}").read_bytes()


def test_a_killed_tracer_leaves_a_whole_capture(start_jvm, attach, tmp_path):
    capture = tmp_path / "incident.jleak"
    _, tracer = record_incident(start_jvm, attach, capture)
    truth = {0: Counts(live=30), 1: Counts(queued=70)}
    wait_until(lambda: capture.stat().st_size and resource_counts(report_of(capture)) == truth,
               "the capture is up to date")
    tracer.process.kill()
    tracer.process.wait()

    report = report_of(capture, "--objects", "--class", RESOURCE)
    assert resource_counts(report) == truth and sum(len(site["objects"]) for site in report["sites"]) == 100


def test_a_full_disk_keeps_the_last_capture(start_jvm, attach, small_disk):
    disk = small_disk("2m")
    jvm = start_jvm()
    tracer = attach(jvm, "-o", disk / "incident.jleak", *EXACT)
    jvm.call("Resources.keep", 0, 30)
    wait_until(lambda: "30 live" in run_tracer("report", disk / "incident.jleak").stdout, "they are in the capture")
    jvm.call("Resources.keep", 1, 100_000)
    wait_until(lambda: "Free some space" in tracer.progress, "the disk is full")

    assert resource_counts(tracer.stop(status=1))[1] == Counts(live=100_000)
    assert "30 live" in run_tracer("report", disk / "incident.jleak").stdout


def test_a_capture_is_never_overwritten(start_jvm, tmp_path):
    capture = tmp_path / "Incident.JLEAK"
    capture.write_text("precious")
    result = run_tracer("-p", start_jvm().pid, "-o", capture)

    assert result.returncode == 1 and "never overwritten" in result.stderr and capture.read_text() == "precious"


def test_a_name_is_reserved_before_anything_is_written(start_jvm, tmp_path):
    capture, fifo, pid = tmp_path / "incident.jleak", tmp_path / "fifo.txt", start_jvm().pid
    os.mkfifo(fifo)
    with subprocess.Popen([tracer_path(), "-p", str(pid), "-d", "1s", "-o", capture, "-o", fifo],
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as first:
        assert "Waiting for a reader" in first.stderr.readline()
        second = run_tracer("-p", pid, "-d", "1s", "-o", capture)
        fifo.read_text()

    assert second.returncode == 1 and "taken by another trace" in second.stderr
    assert first.returncode == 0 and report_of(capture)["pid"] == pid


def test_a_refused_trace_leaves_no_capture(tmp_path):
    assert run_tracer("-p", os.getpid(), "-o", tmp_path / "incident.jleak").returncode == 1
    assert not list(tmp_path.iterdir())


def test_what_a_class_filter_left_out_has_not_gone(start_jvm, attach, tmp_path):
    filtered = tmp_path / "filtered.jleak"
    jvm = start_jvm()
    tracer = attach(jvm, "-o", filtered, "--class", "Nothing")
    jvm.call("Resources.keep", 0, 100)
    tracer.stop()

    assert "left out by --class" in run_tracer("whois", filtered, 50).stderr


def test_app_is_kept_in_the_capture_and_can_be_replaced(start_jvm, attach, tmp_path):
    def own_class(report):
        [site] = sites_of(report, RESOURCE)
        return site["stack"][site["own_frame"]]["class"]

    capture = tmp_path / "incident.jleak"
    jvm = start_jvm()
    tracer = attach(jvm, "-o", capture, "--app", "workloads.Driver", "--app", "com.absent")
    jvm.call("Resources.keep", 0, 100)

    assert own_class(tracer.stop()) == own_class(report_of(capture)) == "workloads.Driver"
    assert "> at workloads.Driver." in tracer.text
    assert own_class(report_of(capture, "--app", "workloads.*")) == "workloads.Sites"
    assert run_tracer("diff", capture, capture, "--app", "workloads").returncode == 0


def test_whois_takes_an_id_or_an_address(start_jvm, attach, tmp_path):
    capture = tmp_path / "incident.jleak"
    site = sites_of(record_incident(start_jvm, attach, capture, "--objects")[1].stop(), RESOURCE)[0]
    known = site["objects"][0]
    answers = {run_tracer("whois", capture, query).stdout
               for query in (known["id"], known["address"], f" #{known['address'].upper()}\r")}

    [answer] = answers
    assert f"Object {known['id']} of" in answer and RESOURCE in answer and 'by thread "main"' in answer
    assert re.search(r"born \d{4}-.* after the attach", answer)
    assert all(as_java_prints(frame) in answer for frame in site["stack"] if frame["class"].startswith("workloads"))
    assert run_tracer("whois", capture, "0x10").returncode == 1 and run_tracer("whois", capture, "x").returncode == 2


@pytest.fixture
def version_1(tmp_path):
    capture = tmp_path / "version-1.jleak"
    capture.write_bytes(gzip.decompress((FIXTURES / "version-1.jleak.gz").read_bytes()))
    return capture


def assert_holds(new, old):
    """Later releases may add fields, and reword sentences."""
    if isinstance(old, dict):
        for key in old.keys() - {"summary", "would_settle"}:
            assert_holds(new[key], old[key])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == old


def test_a_version_1_capture_opens_whole(version_1):
    [recorded] = json.loads(gzip.decompress((FIXTURES / "version-1.json.gz").read_bytes()))["jvms"]
    assert_holds(report_of(version_1), recorded)
    with closing(sqlite3.connect(version_1)) as database:
        [address] = database.execute("SELECT address FROM dump_objects").fetchone()
    assert "in the dump of" in run_tracer("whois", version_1, hex(address)).stdout


def test_the_manual_names_every_table_and_column(version_1, tmp_path):
    run_tracer("report", version_1, "-o", tmp_path / "new.jleak")
    with closing(sqlite3.connect(tmp_path / "new.jleak")) as database:
        rows = database.execute("SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c")
        names = {name for row in rows for name in row}

    assert len(names) > 100 and names - set(re.findall(r"`(\w+)`", MANUAL.read_text())) == set()


@pytest.mark.parametrize("damage, cause", [
    (lambda whole: whole[:len(whole) // 2], "truncated"), (lambda whole: whole[:40], "truncated"),
    (lambda whole: b"", "truncated"), (lambda whole: b"{}" + whole, "not a jleakbpf capture"),
    (lambda whole: whole[:68] + bytes(4) + whole[72:], "not a jleakbpf capture"),
    (lambda whole: whole[:63] + b"\x63" + whole[64:], "newer jleakbpf"),
    (lambda whole: whole[:8192] + bytes(len(whole) - 8192), "damaged")])
def test_a_bad_file_gets_a_message_that_says_which(version_1, damage, cause):
    version_1.write_bytes(damage(version_1.read_bytes()))
    result = run_tracer("report", version_1)

    assert (result.returncode, result.stdout) == (1, "") and cause in result.stderr
