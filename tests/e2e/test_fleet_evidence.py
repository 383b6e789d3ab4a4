"""What the agent and --all know of a JVM is kept, or else its loss is shown."""
import json
import os
import subprocess
from collections import Counter
from contextlib import suppress

import pytest

from harness.agent import Agent, Fleet, new_tag, series_in
from harness.tracer import run_tracer
from harness.waiting import wait_until
from reports import Counts, resource_counts
from scenarios import pile_up

OLDER = [f"2020010{day}T000000Z_older_1.jleak" for day in range(1, 5)]


@pytest.fixture
def tag():
    return new_tag()


@pytest.fixture
def start_agent(running, tag, new_folder):
    return lambda *options: running.enter_context(Agent(options, tag, new_folder("agent")))


@pytest.fixture
def start_suspect(start_jvm, tag):
    def start(agent):
        jvm = start_jvm(tag)
        agent.await_tracing(jvm.pid)
        pile_up(jvm, {1: 300})
        agent.await_total("finalizer_stuck", 1, pid=jvm.pid)
        agent.await_total("site_queued_objects", 301, pid=jvm.pid)
        return jvm

    return start


def fill(disk):
    with suppress(OSError), (disk / "ballast").open("wb", buffering=0) as ballast:
        ballast.write(bytes(16 << 20))
    assert os.statvfs(disk).f_bfree == 0


def saved_report(agent, name):
    return json.loads(agent.get(f"/captures/{name}/report.json").body)["jvms"][0]


def test_a_stopped_agent_saves_the_suspects_that_run_on(start_agent, start_suspect, start_jvm, tag, tmp_path):
    data = tmp_path / "data"
    agent = start_agent("--data-dir", data)
    agent.await_tracing(start_jvm(tag).pid)
    suspect = start_suspect(agent)
    assert agent.stop() == 0

    [capture] = data.iterdir()
    assert f"Pid {suspect.pid} has a suspect, and runs on. Its capture is {capture.name}." in agent.progress
    agent = start_agent("--data-dir", data)
    report = saved_report(agent, capture.name)
    assert (report["pid"], report["jvm_ended"], resource_counts(report)) == (
        suspect.pid, False, {1: Counts(queued=300)})
    assert capture.name.encode() in agent.get("/").body and agent.total("last_capture_timestamp_seconds") > 0


@pytest.mark.parametrize("lacking", ["blocks", "inodes"])
def test_on_a_full_disk_the_oldest_capture_gives_way(start_agent, start_suspect, small_disk, lacking):
    disk = small_disk("4m" if lacking == "blocks" else f"8m,nr_inodes={1 + len(OLDER)}")
    for name in OLDER:
        (disk / name).write_bytes(bytes(1 << 20))
    assert 0 in (os.statvfs(disk).f_bfree, os.statvfs(disk).f_ffree)
    agent = start_agent("--data-dir", disk)
    start_suspect(agent).process.kill()
    name = agent.await_line(r".*Its capture is (\S+)\.$|.*not kept")[1]

    kept = sorted(os.listdir(disk))
    removed = len(OLDER) + 1 - len(kept)
    assert kept == [*OLDER[removed:], name] and 0 < removed < len(OLDER)
    assert resource_counts(saved_report(agent, name)) == {1: Counts(queued=300)}
    assert (agent.total("removed_captures_total"), agent.total("lost_captures_total")) == (removed, 0)
    assert f"removed to make room: {removed}.".encode() in agent.get("/").body


@pytest.mark.parametrize("cause", ["other files fill the disk", "Read-only file system", "larger than --data-limit",
                                   "no --data-dir"])
def test_a_capture_that_cannot_be_saved_is_counted_and_shown(start_agent, start_suspect, small_disk, cause):
    disk = small_disk("1m")
    (disk / OLDER[0]).write_bytes(b"too small to make room")
    options = {"no --data-dir": [], "larger than --data-limit": ["--data-dir", disk, "--data-limit", "4K"]}
    agent = start_agent(*options.get(cause, ["--data-dir", disk]))
    if "fill" in cause:
        fill(disk)
    if "Read-only" in cause:
        subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    jvm = start_suspect(agent)
    jvm.process.kill()
    agent.await_line(f".*{cause}")
    agent.await_total("traced_jvms", 0)

    page = agent.get("/").body.decode()
    assert all(words in page for words in ("could not be saved: 1", f"_{jvm.pid}.jleak", cause, "stuck"))
    assert agent.total("lost_captures_total") == 1 and agent.total("last_lost_capture_timestamp_seconds") > 0
    assert set(os.listdir(disk)) - {"ballast"} == {OLDER[0]}, "nothing is removed in vain"


def test_the_next_agent_shows_what_was_lost_at_the_stop(start_agent, start_suspect, small_disk):
    disk = small_disk("64k")
    fill(disk)
    agent = start_agent("--data-dir", disk)
    jvm = start_suspect(agent)
    assert agent.stop() == 0 and "its capture was not kept" in agent.progress

    agent = start_agent("--data-dir", disk)
    assert agent.total("lost_captures_total") == 1 and agent.total("last_lost_capture_timestamp_seconds") > 0
    assert f"_{jvm.pid}.jleak".encode() in agent.get("/").body and os.listdir(disk) == ["ballast"]


def fill_table_of_sites(fleet, jvm, after_each=lambda: None):
    def has_started_anew():
        jvm.call("Labyrinth.explore", 500)
        after_each()
        return fleet.progress.count(f"Tracing pid {jvm.pid} ") > 1

    wait_until(has_started_anew, "the trace starts anew")


def test_a_trace_that_starts_anew_is_shown_and_its_counters_go_on(start_agent, start_jvm, tag):
    agent = start_agent("--max-cpu", 100, "--max-objects", 5000)
    jvm = start_jvm(tag, "-XX:+UseSerialGC", "-Xmx64m")
    agent.await_tracing(jvm.pid)
    jvm.call("Resources.discard", 0, 20_000)
    jvm.call("Resources.finalizeDropped")
    wait_until(lambda: agent.total("lost_total"), "the first trace has lost some")
    assert [value for _, value in agent.metrics("trace_restarts_total")] == [0]
    highest = {}

    def read_counters():
        text = agent.get("/metrics").body.decode()
        for name in "lost_total", "old_collections_total":
            for labels, value in series_in(text, name):
                assert value >= highest.get(key := labels.get("reason", name), 0), f"{key} went back"
                highest[key] = value

    fill_table_of_sites(agent, jvm, read_counters)
    agent.await_total("trace_restarts_total", 1, pid=jvm.pid)
    read_counters()

    present = json.loads(agent.get(f"/jvms/{jvm.pid}/report.json").body)["jvms"][0]
    assert any(highest[reason] > count for reason, count in present["lost"].items())
    assert b"Its trace started anew" in agent.get("/").body and f"pid {jvm.pid} starts anew" in agent.progress


def test_all_reports_both_traces_of_a_jvm_that_started_anew(start_jvm, running, tag, tmp_path):
    jvm = start_jvm(tag, "-XX:+UseSerialGC", "-Xmx64m")
    fleet = running.enter_context(Fleet(["--all", "--max-cpu", 100, "-o", tmp_path / "all.json"], tag, tmp_path))
    fleet.await_tracing(jvm.pid)
    jvm.call("Resources.keep", 0, 10)
    fill_table_of_sites(fleet, jvm)
    jvm.call("Resources.keep", 1, 20)

    assert fleet.stop() == 0 and f"pid {jvm.pid} starts anew" in fleet.progress
    first, second = json.loads((tmp_path / "all.json").read_text())["jvms"]
    assert (resource_counts(first), resource_counts(second)) == ({0: Counts(live=10)}, {1: Counts(live=20)})


def test_a_heap_dump_gets_a_capture_that_explains_it(start_agent, start_jvm, tag, tmp_path):
    agent = start_agent("--data-dir", tmp_path / "data")
    jvm = start_jvm(tag)
    agent.await_tracing(jvm.pid)
    jvm.call("Resources.keep", 0, 40)
    dump = jvm.dump_heap(tmp_path / "heap.hprof")
    name = agent.await_line(r"Pid \d+ wrote a heap dump. Its capture is (\S+)\.$")[1]

    assert "40 of 40 held by" in run_tracer("why", tmp_path / "data" / name, dump).stdout
    assert agent.stop() == 0 and os.listdir(tmp_path / "data") == [name]


def test_events_tell_the_jvms_apart(running, start_jvm, tag, tmp_path):
    fleet = running.enter_context(Fleet(["--all", "--events", tmp_path / "events"], tag, tmp_path))
    counts = {start_jvm(tag): count for count in (30, 70)}
    for jvm, count in counts.items():
        fleet.await_tracing(jvm.pid)
        jvm.call("Resources.keep", 0, count)
    assert fleet.stop() == 0
    events = map(json.loads, (tmp_path / "events").read_text().splitlines())

    assert Counter(event["pid"] for event in events if event["class"] == "workloads.Resource") == {
        jvm.pid: count for jvm, count in counts.items()}
