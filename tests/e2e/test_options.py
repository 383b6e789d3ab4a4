"""What each option does to a trace."""
import json
import os
import signal
import time
from collections import Counter

import pytest

from harness.waiting import wait_until
from reports import (EXACT, RESOURCE, Counts, as_java_prints, assert_exact, resource_counts, site_number, sites_of,
                     suspects)
from scenarios import pile_up


def test_events_stream_every_birth(start_jvm, attach, tmp_path):
    per_site, sites, threads = 5, 64, 4
    path, start = tmp_path / "events.jsonl", time.time()
    jvm = start_jvm()
    tracer = attach(jvm, "--events", path, "--objects", "--class", RESOURCE)
    jvm.call("Resources.createEverywhere", per_site, 1)
    wait_until(lambda: path.read_text().count("\n") >= per_site * sites, "the events are written during the trace")
    report = tracer.stop()

    events = {event["id"]: event for event in map(json.loads, path.read_text().splitlines())}
    assert Counter(site_number(event["stack"]) for event in events.values()) == dict.fromkeys(range(sites), per_site)
    for event in events.values():
        assert event["class"] == RESOURCE
        assert event["thread"] == f"creator-{site_number(event['stack']) * threads // sites}"
        assert start <= event["time"] <= time.time()
    listed = [(entry["id"], site["stack"]) for site in sites_of(report, RESOURCE) for entry in site["objects"]]
    assert listed
    assert all(events[object_id]["stack"] == stack for object_id, stack in listed)


def test_class_filters_by_glob_with_dots_or_slashes(start_jvm, attach):
    witness = "workloads.Stacks$Witness"
    expected = {"workloads.R*rce": {RESOURCE}, "workloads/*Witness": {witness}, "com.acme.*": set()}
    jvm = start_jvm()
    tracers = {glob: attach(jvm, "--class", glob) for glob in expected}
    jvm.call("Resources.keep", 0, 10)
    jvm.call("Stacks.createAtDepth", 0)

    assert {glob: {site["class"] for site in tracer.stop()["sites"]} for glob, tracer in tracers.items()} == expected


def test_top_limits_the_text_report_only(start_jvm, attach, tmp_path):
    path = tmp_path / "report.txt"
    jvm = start_jvm()
    tracer = attach(jvm, "--top", 2, "--no-surveys", "-o", path, "--class", RESOURCE, *EXACT)
    for site in range(5):
        jvm.call("Resources.keep", site, 7001 + 100 * site)

    sites = sites_of(tracer.stop(), RESOURCE)
    assert [site_number(site["stack"]) for site in sites] == [4, 3, 2, 1, 0]
    text = path.read_text()
    assert [f"{site['live']:,} live" in text for site in sites] == [True, True, False, False, False]
    creation = next(frame for frame in sites[0]["stack"] if frame["method"] != "<init>")
    assert as_java_prints(creation) in text
    assert tracer.text == text


def test_interval_prints_reports_during_the_trace(start_jvm, attach):
    jvm = start_jvm()
    tracer = attach(jvm, "-i", "500ms")
    for site, count in (0, 771), (1, 883):
        jvm.call("Resources.keep", site, count)
        wait_until(lambda: f"{count} live" in tracer.text, "a report shows the new objects")
        tracer.await_interim_report(lambda report: resource_counts(report).get(site) == Counts(live=count))

    assert resource_counts(tracer.stop()) == {0: Counts(live=771), 1: Counts(live=883)}


def test_duration_ends_the_trace_no_sooner_than_asked(start_jvm, attach):
    jvm = start_jvm()
    start = time.monotonic()
    report = attach(jvm, "-d", "2s").await_report()

    assert time.monotonic() - start >= 2
    assert (report["pid"], suspects(report)) == (jvm.pid, [])


def test_fail_on_leak_alone_changes_the_status(start_jvm, attach):
    jvm = start_jvm("-Xmx64m")
    failing, plain = attach(jvm, "--fail-on-leak"), attach(jvm)
    pile_up(jvm, {0: 1000})

    assert suspects(failing.stop(status=3))
    assert suspects(plain.stop(status=0))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM], ids=lambda ending: ending.name)
def test_a_signal_ends_the_trace_normally(start_jvm, attach, ending):
    jvm = start_jvm()
    tracer = attach(jvm, "--objects")
    jvm.call("Resources.keep", 3, 50)
    census = jvm.call("Resources.census")

    assert_exact(jvm, tracer.stop(by=ending), census)
    assert RESOURCE in tracer.text
    assert not {"\r", "\033"} & set(tracer.progress + tracer.text), "terminal codes went to a file"


def test_a_terminal_gets_a_status_line(start_jvm, attach, running):
    screen, terminal = os.openpty()
    running.callback(os.close, screen)
    running.callback(os.close, terminal)
    os.set_blocking(screen, False)
    shown = bytearray()

    def screen_shows(text):
        try:
            shown.extend(os.read(screen, 4096))
        except BlockingIOError:
            pass
        return text in shown

    jvm = start_jvm()
    tracer = attach(jvm, terminal=terminal)
    wait_until(lambda: screen_shows(b"Tracing") and screen_shows(b"\n"), "the tracer says Tracing")
    shown.clear()
    jvm.call("Resources.keep", 0, 777)
    wait_until(lambda: screen_shows(b"| No suspect"), "the status line gives the verdict")

    assert b"\r" in shown and b"\n" not in shown, "the status line must overwrite itself"
    assert resource_counts(tracer.stop()) == {0: Counts(live=777)}

    attach(jvm, terminal=terminal)
    wait_until(lambda: screen_shows(b"| No suspect") and shown.count(b"Tracing"), "another trace begins")
    pile_up(jvm, {1: 30})
    wait_until(lambda: screen_shows(b"| The finalizer thread is stuck"), "the status line gives the suspect")
