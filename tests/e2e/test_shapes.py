"""Programs that each need one of the judge's rarer rules. `make test` has their recordings instead."""
import pytest

import corpus
from reports import describe, passes_through, suspects

pytestmark = pytest.mark.sweep

SURVEYED = {  # handler: answer, seconds, requests before the attach, heap
    "crawl": ("level", 40, 0, "400g"), "spike": ("leak", 30, 0, "1g"), "lateBatch": ("growing", 136, 0, "1g"),
    "oversizedCache": ("leak", 30, 0, "256m"), "slowLeakAmongSessions": ("holder", 50, 60_000, "512m"),
    "lateLine": ("leak", 35, 40_000, "512m"), "oneLargeEntry": ("leak", 30, 0, "256m"),
    "manyThreads": ("line", 30, 0, "256m"), "secondTooth": ("healthy", 49, 0, "1g"),
    "afterWarmUp": ("leak", 45, 0, "2g"), "twoSteps": ("healthy", 30, 0, "1g"),
    "fillingSlots": ("growing", 30, 0, "1g"), "oversizedSlots": ("leak", 30, 0, "256m"),
    "growingArray": ("leak", 30, 0, "1g"), "growingInSlots": ("leak", 30, 4000, "1g"),
}
COLLECTED = {  # handler: answer, requests before the attach
    "besideFullCache": ("healthy", 40_000), "beyondFullCache": ("healthy", 40_000), "sharedFactory": ("leak", 0)}


def check(report, capture, answer, handler):
    """Its words are those of tests/unit/test_corpus.c."""
    corpus.record(capture, answer, "guilty", handler)
    holder = report["heap_survey"] and report["heap_survey"]["holders"][0]["verdict"]

    assert describe(site for site in suspects(report) if not passes_through(site, "workloads.Shapes", "guilty")) == []
    assert answer == "holder" or bool(suspects(report)) == (answer in ("leak", "line")), report["summary"]
    assert holder in {"leak": ["leak", None], "holder": ["leak"], "growing": ["unconfirmed"],
                      "healthy": ["ok", "unconfirmed", None]}.get(answer, ["ok"]), report["summary"]


@pytest.mark.parametrize("handler", SURVEYED)
def test_by_surveys(start_jvm, attach, tmp_path, handler):
    answer, seconds, requests_before, heap = SURVEYED[handler]
    jvm = start_jvm("-XX:+UseG1GC", f"-Xmx{heap}")
    jvm.call("Service.start", "Shapes", handler, 0)
    jvm.call("Service.serveAtOnce", requests_before)
    tracer = attach(jvm, "-o", tmp_path / "trace.jleak")
    for _ in range(seconds):
        jvm.call("Service.serveFor", 1)
    check(tracer.stop(), tmp_path / "trace.jleak", answer, handler)


@pytest.mark.parametrize("handler", COLLECTED)
def test_by_collections(start_jvm, attach, tmp_path, handler):
    answer, requests_before = COLLECTED[handler]
    jvm = start_jvm("-XX:+UseG1GC", "-Xms256m", "-Xmx256m", "-Xmn4m")
    jvm.call("Service.start", "Shapes", handler, 0)
    jvm.call("Service.serveAtOnce", requests_before)
    tracer = attach(jvm, "--no-surveys", "-o", tmp_path / "trace.jleak")
    jvm.call("Service.serve", 30_000, 3000)
    check(tracer.stop(), tmp_path / "trace.jleak", answer, handler)
