"""A real server, which nothing asks to collect."""
import time

import pytest

from harness.tomcat import Tomcat
from reports import passes_through, suspects

pytestmark = pytest.mark.sweep

WINDOW_S = 120
FREQUENT_MARKING = ["-XX:+UseG1GC", "-Xmx512m", "-Xmn32m", "-XX:InitiatingHeapOccupancyPercent=1",
                    "-XX:-G1UseAdaptiveIHOP"]


def trace_until_a_suspect(start_jvm, attach, path):
    """Returns the first report that has a suspect, or the last of the window."""
    tomcat = Tomcat(start_jvm, *FREQUENT_MARKING)
    clients = tomcat.load(path)
    tracer = attach(tomcat.jvm, "-i", "1s", "-d", f"{WINDOW_S}s")
    while True:
        has_ended = tracer.process.poll() is not None
        report = tracer.await_interim_report(lambda _: True)
        if has_ended or suspects(report):
            break
        time.sleep(0.5)
    assert clients.call("Load.answered") > 1000
    assert tomcat.jvm.gc_log.count("remark") >= 4 and tomcat.jvm.gc_log.count("full") == 0
    return report


def test_a_leaking_servlet_leads_the_report(start_jvm, attach):
    report = trace_until_a_suspect(start_jvm, attach, "/leaking")

    leader = report["sites"][0]
    assert leader["verdict"] == "leak"
    assert all(passes_through(site, "workloads.CatalogServlet", "audit") for site in suspects(report))
    names = [thread["name"] for thread in leader["threads"] if thread["name"]]  # the smallest share a nameless row
    assert names and all(name.startswith("http-nio-") for name in names)


def test_without_the_leak_no_report_has_a_suspect(start_jvm, attach):
    report = trace_until_a_suspect(start_jvm, attach, "/healthy")

    assert suspects(report) == []
    assert report["duration_seconds"] >= WINDOW_S - 1
    assert any(site["live"] for site in report["sites"] if passes_through(site, "workloads.CatalogServlet", "render"))
