"""Every way to make a descriptor, on each C library."""
import os
from collections import Counter
from pathlib import Path

import pytest

from cases import case
from harness.natives import load_natives, on_musl
from reports import describe, passes_through, suspects

OUTSIDE = "workloads.Outside"
KEPT, GIVEN_BACK = 3, 2
# The descriptors that one of each holds on JDK 8.
KINDS = {
    "file": {"<file>": 1}, "socket": {"<socket>": 1}, "pipe": {"<pipe>": 2},
    "selector": {"<selector>": 1, "<pipe>": 2}, "watcher": {"<event descriptor>": 1, "<socket>": 2},
    "listing": {"<file>": 1, "<duplicate descriptor>": 1},
    "duplicate": {"<duplicate descriptor>": 1}, "received": {"<duplicate descriptor>": 1},
}
GLIBC, ALPINES_MUSL, DEBIANS_MUSL = "libc.so.6", "ld-musl-x86_64.so.1", "libc.so"


@pytest.fixture
def jvm(start_jvm, jdk, tmp_path, library):
    started = start_jvm("-Xmx256m", jdk=jdk if library == GLIBC else on_musl(jdk, tmp_path, library))
    load_natives(started, tmp_path, "cc" if library == GLIBC else "musl-gcc")
    mapped = {Path(line.split()[-1]).name for line in Path(f"/proc/{started.pid}/maps").read_text().splitlines()}
    assert mapped & {GLIBC, ALPINES_MUSL, DEBIANS_MUSL} == {library}
    return started


def open_descriptors(jvm):
    return len(os.listdir(f"/proc/{jvm.pid}/fd"))


@pytest.mark.parametrize("version", [8])
@pytest.mark.parametrize("library, options", [
    case(GLIBC, [], is_routine=True), case(ALPINES_MUSL, [], is_routine=True), case(DEBIANS_MUSL, [], is_routine=False),
    case(GLIBC, ["--frames", "full"], is_routine=True), case(ALPINES_MUSL, ["--frames", "full"], is_routine=False)])
def test_each_descriptor_is_counted_where_it_was_made(jvm, attach, options):
    for kind in KINDS:
        jvm.call("Outside.keep", kind, 1)
    tracer = attach(jvm, *options)
    before = open_descriptors(jvm)
    for kind in KINDS:
        jvm.call("Outside.keep", kind, KEPT)
        jvm.call("Outside.giveBack", kind, GIVEN_BACK)
    gained = open_descriptors(jvm) - before
    report = tracer.stop()
    each = sum(map(Counter, KINDS.values()), Counter())

    def count(method, field):
        return sum((Counter({site["class"]: site[field]}) for site in report["sites"]
                    if site["class"] in each and passes_through(site, OUTSIDE, method)), Counter())

    assert count("guilty", "live") == {name: KEPT * number for name, number in each.items()}
    assert count("guilty", "live").total() == gained
    assert all(count("tidy", "closed")[name] >= GIVEN_BACK * number for name, number in each.items())


@pytest.mark.parametrize("version, library", [(8, ALPINES_MUSL)])
@pytest.mark.parametrize("kind, site_class", [case("pipe", "<pipe>", is_routine=False),
                                              case("mapping", "<mapping>", is_routine=True)])
def test_a_leak_on_musl_is_named_with_its_line(jvm, attach, kind, site_class):
    jvm.call("Outside.leak", kind)
    report = attach(jvm, "-i", "2s").await_interim_report(
        lambda report: any(site["class"] == site_class for site in suspects(report)))

    assert all(passes_through(site, OUTSIDE, "guilty") for site in suspects(report)), describe(suspects(report))
    assert report["summary"].startswith("Leak: ") and "(Outside.java:" in report["summary"]
