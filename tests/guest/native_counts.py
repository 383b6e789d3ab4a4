"""A few of each native resource: a check that is small enough for an emulated machine."""
from reports import losses
from test_native import CLASSES, native_sites, totals


def assert_native_resources_are_counted(jvm, trace):
    closed, kept = 5, 3
    jvm.call("Handles.prepare")
    kinds = ["inflater", "deflater", "file", "socket"]
    for kind in kinds:  # the JDK opens files of its own on first use
        jvm.call("Handles.keep", kind, 1)
    tracer = trace(jvm)
    for kind in kinds:
        jvm.call("Handles.close", kind, closed)
    for kind in *kinds, "buffer", "memory":
        jvm.call("Handles.keep", kind, kept)
    report = tracer.stop()

    assert losses(report) == {} and report["native"]["untraced"] == {}
    for kind in kinds:
        assert totals(native_sites(report, "close"), CLASSES[kind], ["live", "closed"]) == (0, closed), kind
    for kind in *kinds, "buffer", "memory":
        assert totals(native_sites(report, "keep"), CLASSES[kind], ["live"]) == (kept,), kind
