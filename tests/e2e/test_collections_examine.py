"""With surveys off, old collections are the examinations. These programs call System.gc() to bring some."""
import pytest

import corpus
from cases import case
from reports import describe, passes_through, suspects

REQUESTS, REQUESTS_PER_FULL_GC = 30_000, 3000
# A small young generation means small allocation buffers, and so many samples.
HEAP = ["-Xms128m", "-Xmx128m", "-Xmn4m"]


@pytest.fixture
def trace_service(start_jvm, attach, tmp_path):
    def trace(handler_class, handler, collector, collect_every=REQUESTS_PER_FULL_GC, requests_before=0):
        jvm = start_jvm(f"-XX:+Use{collector}GC", *HEAP)
        jvm.call("Service.start", handler_class, handler, 0)
        jvm.call("Service.serveAtOnce", requests_before)
        tracer = attach(jvm, "--no-surveys", "-o", tmp_path / "trace.jleak")
        jvm.call("Service.serve", REQUESTS, collect_every)
        report = tracer.stop()

        assert report["heap_survey"] is None and report["surveys"] == 0
        assert any(passes_through(site, f"workloads.{handler_class}") for site in report["sites"])
        answer = "leak" if handler_class == "Leaks" and collect_every else "healthy"
        corpus.record(tmp_path / "trace.jleak", answer, handler, f"{report['old_collections']}-collections")
        return report

    return trace


@pytest.mark.parametrize("handler, version, collector", [
    ("growingMap", 17, "G1"), ("unboundedQueue", 11, "Serial"), ("manyStacks", 21, "Parallel"),
    ("growingBuilder", 8, "G1"), case("classLoaders", 25, "G1", is_routine=False)])
def test_a_leak_leads_the_report(trace_service, handler, collector):
    report = trace_service("Leaks", handler, collector)

    leader = report["sites"][0]
    assert leader["verdict"] == "leak", describe(report["sites"][:3])
    assert describe(site for site in suspects(report) if not passes_through(site, "workloads.Leaks", handler)) == []
    assert leader["growth_bytes_per_minute"] > 0 and leader["collections_survived"] > 0
    assert [thread["name"] for thread in leader["threads"]] == ["main"]
    if handler == "manyStacks":
        assert len(suspects(report)) > 10 and len({site["finding"] for site in suspects(report)}) == 1


@pytest.mark.parametrize("handler, collector", [
    ("lruCache", "G1"), ("cacheFullBeforeAttach", "Serial"), ("sawtooth", "Parallel"), ("warmUp", "G1"),
    ("boundedPool", "Serial"), ("weakMap", "G1")])
def test_a_healthy_program_has_no_suspect(trace_service, handler, collector):
    report = trace_service("LookAlikes", handler, collector, requests_before=50_000 * ("Before" in handler))

    assert report["old_collections"] >= 5 and describe(suspects(report)) == []


def test_what_nothing_has_examined_is_no_growth(trace_service):
    report = trace_service("Leaks", "growingMap", "Serial", collect_every=0)

    assert report["old_collections"] == 0 and {site["verdict"] for site in report["sites"]} == {"ok"}
    assert report["summary"].startswith("No verdict on the heap")
