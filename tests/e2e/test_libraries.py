"""What runs out outside the heap, through libraries that people use."""
import time

import pytest

import corpus
from harness.tomcat import Tomcat, server_classes
from reports import account, as_java_prints, describe, leaking, passes_through, suspects

pytestmark = pytest.mark.sweep

LIBRARIES = "workloads.Libraries"
JNI = "-Djava.library.path=/usr/lib/x86_64-linux-gnu/jni"
SECONDS = 60


@pytest.fixture
def trace(start_jvm, attach, tmp_path):
    def traced(*call):
        jvm = start_jvm("-Xmx512m", JNI, classes=server_classes())
        jvm.call(*call)
        tracer = attach(jvm, "-o", tmp_path / "trace.jleak")
        time.sleep(SECONDS)
        return tracer.stop()
    return traced


@pytest.mark.parametrize("version, kind, name, site_class", [
    (11, "jna", "native_memory", "<malloc in lib"), (17, "sqlite", "native_memory", "<malloc in libsqlite3"),
    (21, "eventLoop", "threads", "<thread>"), (25, "eventLoopGroup", "descriptors", "<selector>"),
    (17, "rhino", "classes", "<class loader>"), (11, "lucene", "mappings", "<mapping>"),
    (21, "unpooled", "direct_memory", "java.nio.DirectByteBuffer"),
    (25, "compress", "zlib_streams", "java.util.zip.Inflater")])
def test_a_leak_through_a_library_is_named_with_its_account_and_caller(trace, tmp_path, kind, name, site_class):
    report = trace("Libraries.leak", kind)
    corpus.record(tmp_path / "trace.jleak", "outside", "guilty", name, kind)
    print(report["summary"])

    assert name in leaking(report) and report["summary"].startswith("Leak: ")
    assert any(site["class"].startswith(site_class) for site in suspects(report)), describe(suspects(report))
    assert "(Libraries.java:" in report["summary"]
    for site in suspects(report):  # a leaked thread also keeps what it makes itself
        assert passes_through(site, LIBRARIES, "guilty") or (
            site["source"] == "sampled" and not passes_through(site, LIBRARIES)), describe([site])


def assert_names_own_frame(tracer, class_name, method):
    report = tracer.await_report()
    first = suspects(report)[0]
    frame = first["stack"][first["own_frame"]]
    print(tracer.text)

    assert (frame["class"], frame["method"]) == (class_name, method)
    assert as_java_prints(frame) in report["summary"] and f"> {as_java_prints(frame)}" in tracer.text
    assert f"{frame['file']}:{frame['line']}" in first["next_step"] and "Next: " in tracer.text
    return first


def test_the_own_frame_under_netty(start_jvm, attach):
    jvm = start_jvm("-Xmx512m", classes=server_classes())
    jvm.call("Libraries.leak", "unpooled")
    site = assert_names_own_frame(attach(jvm, "-d", "35s"), LIBRARIES, "acquire")

    assert site["stack"][site["own_frame"] - 1]["class"].startswith("io.netty.")


def test_the_own_frames_under_http_client_and_over_tomcat(start_jvm, attach):
    tomcat = Tomcat(start_jvm, "-Xmx256m")
    tomcat.load("/leaking", clients=1)
    client = start_jvm("-Xmx256m", classes=server_classes())
    client.call("PriceClient.start", Tomcat(start_jvm, "-Xmx256m").port)
    tracers = attach(client, "-d", "45s"), attach(tomcat.jvm, "-d", "45s")
    site = assert_names_own_frame(tracers[0], "workloads.PriceClient", "ask")
    assert_names_own_frame(tracers[1], "workloads.CatalogServlet", "audit")

    assert site["stack"][site["own_frame"] - 1]["class"].startswith("org.apache.http.")


@pytest.mark.parametrize("version, kind, size, name, reaches", [
    (17, "pooled", 150, "direct_memory", 64e6), (21, "hikari", 120, "descriptors", 240),
    (11, "sqlite", 150, "native_memory", 30e6), (25, "rhino", 100, "classes", 500)])
def test_what_a_library_fills_and_then_turns_over_is_no_suspect(trace, tmp_path, kind, size, name, reaches):
    report = trace("Libraries.turnOver", kind, size)
    corpus.record(tmp_path / "trace.jleak", "healthy", name, kind)
    print(report["summary"])

    assert (leaking(report), describe(suspects(report))) == ([], []) and ".java:" not in report["summary"]
    assert account(report, name)["used"] > reaches
