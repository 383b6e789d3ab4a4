"""A leak of the JDK's own finalizable classes, on a JVM with no flags."""
import pytest

from harness.waiting import wait_until
from reports import as_java_prints, losses

REQUESTS = 150


def request_handler(site):
    """The frame of the method that ReportService.serve called."""
    methods = [frame["method"] for frame in site["stack"]]
    return site["stack"][methods.index("serve") - 1]


@pytest.mark.parametrize("version", [8])
def test_the_lines_that_never_close_zip_files_and_sockets_come_first(start_jvm, attach, tmp_path):
    jvm = start_jvm()
    jvm.call("ReportService.start", tmp_path / "templates.zip")
    tracer = attach(jvm)
    jvm.call("ReportService.serve", REQUESTS)
    for _ in range(2):  # the second time for objects that only finalizable ones held
        jvm.call("Resources.discard", 0, 1)
        jvm.call("Resources.finalizeDropped")
        wait_until(lambda: jvm.call("Heap.queueLength") == 0, "the queue is empty")
    report = tracer.stop()

    leaks, others = report["sites"][:2], report["sites"][2:]
    assert {(site["class"], request_handler(site)["method"], site["live"]) for site in leaks} == {
        ("java.util.zip.ZipFile", "export", REQUESTS), ("java.net.SocksSocketImpl", "export", REQUESTS)}
    busier = [site for site in others if site["created"] == 3 * REQUESTS]
    assert {request_handler(site)["method"] for site in busier} == {"preview", "listTemplates", "checkHealth"}
    assert all(site["freed"] == site["created"] for site in busier)
    assert all(as_java_prints(request_handler(site)) in tracer.text for site in leaks)
    assert losses(report) == {}
