"""Slow leaks of threads and classes among thousands a second that come and go, so that the probes work in shifts."""
import time

import pytest

from cases import case
from corpus import record
from harness.tracer import run_survey
from reports import account, describe, leaking, passes_through, sites_of, suspects

HAYSTACK = "workloads.Haystack"
NEVER_FULL = 1 << 30


@pytest.mark.sweep
@pytest.mark.parametrize("version, kind, name, per_second", [
    (21, "thread", "threads", 1), (8, "loader", "classes", 5), (21, "loader", "classes", 5),
    (17, "class", "classes", 10), (25, "class", "classes", 10)])
def test_the_needle_has_its_line_and_its_own_pace(start_jvm, attach, tmp_path, version, kind, name, per_second):
    jvm = start_jvm("-Xmx256m")
    jvm.call("Haystack.churn", kind)
    jvm.call("Haystack.keep", kind, per_second, NEVER_FULL)
    began = time.monotonic()
    tracer = attach(jvm, "-i", "2s", "-o", tmp_path / "trace.jleak")
    tracer.await_interim_report(lambda report: suspects(report) and report["duration_seconds"] > 45)
    kept_per_second = jvm.call("Haystack.kept") / (time.monotonic() - began)
    report = tracer.stop()
    record(tmp_path / "trace.jleak", "outside", "guilty", name, f"haystack-{kind}-{version}")

    assert leaking(report)[0] == name and "mappings" not in leaking(report), report["summary"]
    assert all(passes_through(site, HAYSTACK, "guilty") and not site["exact"] for site in suspects(report))
    assert "(Haystack.java:" in report["summary"]
    assert account(report, name)["growth_per_second"] == pytest.approx(kept_per_second, rel=0.25)
    assert kind == "thread" or (account(report, name)["full_in_seconds"] or NEVER_FULL) > 3600


@pytest.mark.sweep
@pytest.mark.parametrize("version", [8, 17, 25])
def test_a_cache_of_loaders_that_has_filled_does_not_grow(start_jvm, attach):
    jvm = start_jvm("-Xmx256m")
    jvm.call("Haystack.churn", "loader")
    jvm.call("Haystack.keep", "loader", 10, 100)
    counts, estimates = [], []

    def has_lasted(report):
        counts.append(account(report, "classes")["used"])
        estimates.append(sum(site["live"] for site in sites_of(report, "<class>")))
        return report["duration_seconds"] > 60

    report = attach(jvm, "-i", "1s").await_interim_report(has_lasted)

    assert sum(site["freed"] for site in sites_of(report, "<class>")) > 1000, "none was unloaded"
    assert (leaking(report), describe(suspects(report))) == ([], [])
    assert account(report, "classes")["verdict"] == "ok", report["summary"]
    assert sorted(estimates)[len(estimates) * 9 // 10] < 2 * max(counts)


@pytest.mark.parametrize("version, surveys", [case(17, 150, is_routine=True), case(21, 300, is_routine=False),
                                              case(8, 300, is_routine=False)])
def test_no_survey_loses_the_heap_while_classes_are_unloaded(start_jvm, tmp_path, surveys):
    jvm = start_jvm("-Xmx256m")
    jvm.call("Haystack.churn", "loader")
    reachable = [run_survey(tmp_path, "heap", "-p", jvm.pid)[0]["reachable_bytes"] for _ in range(surveys)]

    assert min(reachable) > sorted(reachable)[surveys // 2] / 2
