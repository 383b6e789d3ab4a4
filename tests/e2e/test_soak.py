"""A long trace of a JVM that keeps loading and unloading classes runs in level memory."""
import os
import time

import pytest

from harness.footprint import descriptors, map_bytes, status_bytes
from reports import Counts, counts_of, describe, losses, suspects

SECONDS = int(os.environ.get("SOAK_SECONDS", 60))
WARM_UP_S = 600  # until then the tracer's bounded caches and series are still filling
READINGS = 60
MB = 1 << 20
ALLOWED_GROWTH = 2 * MB


@pytest.mark.sweep
def test_memory_stays_level_while_classes_come_and_go(start_jvm, attach):
    jvm = start_jvm("-XX:+UseG1GC", "-Xms64m", "-Xmx64m", "-Xmn8m", "-XX:TLABSize=32k", "-XX:-ResizeTLAB")
    tracer = attach(jvm, "--max-cpu", 100, "-i", f"{max(SECONDS // READINGS, 1)}s")
    pid = tracer.process.pid
    jvm.call("Plugins.start", 20)
    memory, open_files = [], []
    for reading in range(1, READINGS + 1):
        time.sleep(SECONDS / READINGS)
        assert not suspects(report := tracer.await_interim_report(bool)), describe(suspects(report))
        resident, maps = status_bytes(pid, "VmRSS"), map_bytes(pid)
        memory.append(resident + maps)
        open_files.append(len(descriptors(pid)))
        print(f"{reading * SECONDS / READINGS:5.0f} s: {resident / MB:.1f} MB resident, {maps / MB:.1f} MB of maps, "
              f"{len(report['sites'])} sites", flush=True)
    truth = jvm.call("Plugins.finish")
    report = tracer.stop()
    print(truth, losses(report))

    assert truth["unloaded"] >= 0.9 * truth["loads"]
    in_plugins = [site for site in report["sites"] if site["stack"] and site["stack"][0]["file"] == "Plugin.java"]
    assert any(site["source"] == "sampled" for site in in_plugins)
    plugins = [counts_of(site) for site in report["sites"]
               if site["source"] == "finalizable" and site["class"].startswith("Plugin")]
    assert Counts(*map(sum, zip(*plugins))) == Counts(live=truth["live"], freed=truth["created"] - truth["live"])
    assert losses(report).keys() <= {"frame_unknown"}
    assert not suspects(report), describe(suspects(report))
    if SECONDS >= 3 * WARM_UP_S:
        early, late = slice(READINGS // 3, READINGS // 2), slice(-READINGS // 6, None)
        assert max(memory[late]) <= max(memory[early]) + ALLOWED_GROWTH
        assert min(open_files[late]) <= max(open_files[early])
