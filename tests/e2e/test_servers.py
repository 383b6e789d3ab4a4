"""Real servers under steady load, which nothing asks to collect."""
import json
import math
import os
import time
from collections import defaultdict

import pytest

import corpus
from harness.tomcat import SMALL_CLIENT, Tomcat, server_classes
from harness.tracer import read_report
from reports import describe, passes_through, suspects

pytestmark = pytest.mark.sweep

SECONDS, WARM_S = int(os.environ.get("SERVER_SECONDS", 300)), 60


def start_tomcat(start_jvm, jvm):
    clients = Tomcat(start_jvm, jvm=jvm, compression="on").load("/healthy", clients=2, pause_ms=10)
    return lambda: clients.call("Load.answered")


def start_h2(_, jvm):
    jvm.call("Work.queryEvery", 1)
    return lambda: jvm.call("Work.steps")


def start_zookeeper(start_jvm, jvm):
    client = start_jvm(*SMALL_CLIENT, classes=server_classes())
    client.call("Coordinator.load", jvm.call("Coordinator.start"), 10)
    return lambda: client.call("Coordinator.answered")


SERVERS = {"tomcat": start_tomcat, "h2": start_h2, "zookeeper": start_zookeeper}


def reports_of(tracer):
    """Each interim report, and the last."""
    seen_s = 0
    while tracer.process.poll() is None:
        time.sleep(1)
        try:
            report = read_report(tracer.report_path)
        except (FileNotFoundError, json.JSONDecodeError):  # none has been written yet
            continue
        if report["duration_seconds"] > seen_s:
            seen_s = report["duration_seconds"]
            yield report
    yield tracer.await_report()


def margins_that_hold(report, before, after):
    """For each sampled class. Any of the objects that were there before the attach may have lived on."""
    sums = defaultdict(lambda: [0, 0])
    for site in report["sites"]:
        if site["source"] == "sampled":
            sums[site["class"]][0] += site["live"]
            sums[site["class"]][1] += site["live_margin"] ** 2
    return {name: after.get(name, (0,))[0] - before.get(name, (0,))[0] <= live + math.sqrt(variance)
            and live - math.sqrt(variance) <= after.get(name, (0,))[0] for name, (live, variance) in sums.items()}


@pytest.mark.parametrize("is_warm", [False, True], ids=["cold", "warm"])
@pytest.mark.parametrize("server", SERVERS)
def test_a_healthy_server_has_no_suspect_and_its_margins_hold(start_jvm, attach, tmp_path, server, is_warm):
    jvm = start_jvm("-Xmx512m", classes=server_classes())
    answered = is_warm and SERVERS[server](start_jvm, jvm)
    time.sleep(WARM_S * is_warm)
    before = jvm.histogram()
    tracer = attach(jvm, "-i", "10s", "-d", f"{SECONDS}s", "-o", tmp_path / "trace.jleak")
    answered = answered or SERVERS[server](start_jvm, jvm)
    reports = list(reports_of(tracer))
    after = jvm.histogram()
    held = margins_that_hold(reports[-1], before, after)
    corpus.record(tmp_path / "trace.jleak", "steady", server, "warm" if is_warm else "cold")
    print(*(f"{report['duration_seconds']:.0f} s: {report['summary'][:200]}" for report in reports
            if not report["summary"].startswith("No suspect")), sep="\n")
    print(f"{sum(held.values())} of {len(held)} margins hold; not",
          [(name, after.get(name)) for name in held if not held[name]])

    assert answered() > 1000 and len(reports) >= SECONDS // 10 - 1
    for report in reports:
        assert describe(suspects(report)) == [] and report["accounts"][0]["verdict"] in ("ok", "unconfirmed")
        assert ".java:" not in report["summary"] or not is_warm and report["duration_seconds"] < WARM_S
    assert sum(held.values()) >= 0.9 * len(held) > 0


def test_a_slow_leak_in_a_heap_that_is_mostly_leaked_is_named_within_90_seconds(start_jvm, attach, tmp_path):
    tomcat = Tomcat(start_jvm, "-Xmx2g")
    tomcat.jvm.call("OrderServlet.age", 1400)
    clients = tomcat.load("/orders")
    report = attach(tomcat.jvm, "-d", "90s", "-o", tmp_path / "trace.jleak").await_report()
    corpus.record(tmp_path / "trace.jleak", "leak", "audit", "tomcat")
    print(report["summary"], report["surveys"], "surveys")

    assert clients.call("Load.answered") > 1000 and report["heap_survey"]["holders"][0]["retained_bytes"] > 1.3e9
    assert report["summary"].startswith("Leak: static workloads.OrderServlet.pending grows by")
    assert "(OrderServlet.java:" in report["summary"]
    assert all(passes_through(site, "workloads.OrderServlet", "audit") for site in suspects(report))
    assert report["accounts"][0]["growth_per_second"] == pytest.approx(50_000, rel=0.3)


@pytest.mark.parametrize("leaves_hook", ["true", "false"])
def test_redeploying_leaks_class_loaders_only_if_a_shutdown_hook_is_left(start_jvm, attach, leaves_hook):
    jvm = start_jvm(classes=server_classes())
    jvm.call("Redeployer.start", leaves_hook)
    report = attach(jvm, "-d", "60s").await_report()
    [classes] = [one for one in report["accounts"] if one["name"] == "classes"]
    print(report["summary"])

    assert sum(site["created"] for site in report["sites"] if site["class"] == "<class loader>") > 20
    if leaves_hook == "false":
        assert suspects(report) == [] and "leak" not in {one["verdict"] for one in report["accounts"]}
    else:
        assert report["summary"].startswith("Leak: class loaders grow by")
        assert "ApplicationShutdownHooks.hooks" in report["heap_survey"]["holders"][classes["holder"] - 1]["path"][0]
