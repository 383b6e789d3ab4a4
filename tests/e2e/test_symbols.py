"""A libjvm that is stripped of its symbols."""
import re
import shutil
import subprocess

import pytest

from cases import INSTALLED, case
from harness.needs import needed_jdk
from harness.process import Process
from harness.tracer import read_report, run_tracer
from launchers import with_folder_bound
from reports import BLOCKER, RESOURCE, Counts, leaking, passes_through, resource_counts, suspects
from scenarios import pile_up


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def assert_traced(jvm, tracer):
    jvm.call("Resources.keep", 0, 100)
    jvm.call("Heap.collectFully")
    assert resource_counts(tracer.stop()) == {0: Counts(live=100)}


@pytest.mark.parametrize("version", [8, 25, INSTALLED])
def test_without_symbols_the_queue_and_its_thread_are_still_reported(start_jvm, attach, stripped):
    jvm = start_jvm(jdk=stripped[0])
    pile_up(jvm, {0: 700})
    tracer = attach(jvm)
    report = tracer.stop()

    assert {site["source"] for site in report["sites"]} <= {"native"}
    assert {"class": RESOURCE, "count": 700} in report["finalizer_queue"]["older_than_attach"]
    assert BLOCKER in [frame["class"] for frame in report["finalizer_queue"]["finalizer_stack"]]
    assert "stripped" in tracer.text and "--symbols FILE" in report["symbols_wanted"]
    doctor = run_tracer("doctor", "-p", jvm.pid)
    assert doctor.returncode == 1 and "FAIL  libjvm.so is stripped" in doctor.stdout


@pytest.mark.parametrize("version", [17])
def test_seeing_nothing_is_not_taken_for_finding_nothing(start_jvm, attach, stripped, tmp_path):
    seeing, blind = tmp_path / "seeing.jleak", tmp_path / "blind.jleak"
    jvm = start_jvm()
    assert_traced(jvm, attach(jvm, "-o", seeing))
    tracer = attach(start_jvm(jdk=stripped[0]), "-o", blind, "--fail-on-leak")
    tracer.stop(status=1)

    assert "cannot rule out a leak, as libjvm.so has no symbols" in tracer.progress
    assert run_tracer("report", blind, "--fail-on-leak").returncode == 1
    assert "libjvm.so has no symbols" in run_tracer("whois", blind, 5).stderr
    text = run_tracer("diff", seeing, blind).stdout
    assert "libjvm.so has no symbols" in " ".join(text.split("After:")[1].split()) and "Fixed" not in text


@pytest.mark.parametrize("version, flag, kind, name, site_class", [
    (17, "-XX:+UseG1GC", "thread", "threads", "<thread>"), (21, "-XX:+UseZGC", "pipe", "descriptors", "<pipe>"),
    case(8, "-XX:+UseParallelGC", "stream", "zlib_streams", "java.util.zip.Inflater", is_routine=False),
    case(25, "-XX:+UseShenandoahGC", "mapping", "mappings", "<mapping>", is_routine=False)])
def test_sites_outside_the_heap_need_no_symbols(start_jvm, attach, stripped, flag, kind, name, site_class):
    jvm = start_jvm(flag, "-Xmx256m", jdk=stripped[0])
    jvm.call("Outside.leak", kind)
    tracer = attach(jvm, "-i", "2s")
    tracer.await_interim_report(lambda report: name in leaking(report) and suspects(report))
    report = tracer.stop()

    assert report["symbols_wanted"] and "(Outside.java:" in report["summary"]
    assert all(site["class"] == site_class and passes_through(site, "workloads.Outside", "guilty")
               for site in suspects(report))


@pytest.mark.sweep
def test_unsafes_memory_is_not_called_the_jvms_own(start_jvm, attach, stripped):
    jvm = start_jvm("-Xmx256m", jdk=stripped[0])
    jvm.call("Outside.leak", "buffer")
    report = attach(jvm, "-i", "2s").await_interim_report(suspects)

    assert {site["class"] for site in suspects(report)} == {"<malloc in Unsafe>"}
    assert "direct_memory" in leaking(report) and "JVM's own" not in report["summary"]


@pytest.mark.parametrize("version", [21])
def test_a_queue_that_cannot_be_read_does_not_pass_the_gate(start_jvm, attach, stripped):
    jvm = start_jvm("-XX:+UseZGC", "-Xmx256m", jdk=stripped[0])
    pile_up(jvm, {0: 40_000})
    tracer = attach(jvm, "-d", "6s", "--fail-on-leak")
    report = tracer.await_report(status=1)

    assert "wait for finalizers" in report["summary"] and "queue could not be read" in tracer.progress


def test_symbols_come_from_the_users_debuginfod(start_jvm, stripped, running, new_folder, tmp_path):
    """It cannot be kept to loopback, so it gets a network of its own."""
    served, cache = new_folder("served"), tmp_path / "cache"
    stripped[1].rename(served / "libjvm.debug")
    server = running.enter_context(Process(["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh",
                                            "debuginfod", "-vv", "-d", ":memory:", "-F", served], new_folder("server")))
    server.wait_until(lambda: "fts traversed" in server.text + server.progress, "it has read the file")
    jvm = start_jvm(jdk=stripped[0])
    jvm.call("Background.keep", 0, 5, 10)

    def trace(urls):
        result = run_tracer("-p", jvm.pid, "-d", "1s", "-o", tmp_path / "trace.json", launcher=[
            "nsenter", f"--net=/proc/{server.process.pid}/ns/net", "env", "no_proxy=*",
            f"DEBUGINFOD_CACHE_PATH={cache}", f"DEBUGINFOD_URLS={urls}"])
        assert result.returncode == 0, result.stderr
        return read_report(tmp_path / "trace.json")

    assert trace("")["symbols_wanted"] and not cache.exists()
    assert trace("http://127.0.0.1:1")["symbols_wanted"]
    shutil.rmtree(cache)
    report = trace("http://127.0.0.1:8002")
    assert not report["symbols_wanted"] and resource_counts(report)[0].live > 0


def test_the_package_to_install_is_named(start_jvm, attach, stripped, jdk):
    jvm = start_jvm(launcher=with_folder_bound(jdk.libjvm, stripped[0].libjvm))

    assert f"openjdk-{jdk.version}-dbg" in attach(jvm).stop()["symbols_wanted"]


def test_symbols_are_found_by_build_id_in_the_targets_root(start_jvm, attach, stripped, tmp_path):
    jdk, symbols = stripped
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", jdk.libjvm))[1]
    folder = tmp_path / "debug/.build-id" / build_id[:2]
    folder.mkdir(parents=True)
    symbols.rename(folder / f"{build_id[2:]}.debug")
    jvm = start_jvm(jdk=jdk, launcher=with_folder_bound("/usr/lib/debug", tmp_path / "debug"))

    assert_traced(jvm, attach(jvm))


@pytest.mark.parametrize("version", [21])  # which has no build id, so the link's checksum decides
def test_symbols_are_found_by_debuglink(start_jvm, attach, stripped):
    jdk, symbols = stripped
    run("objcopy", f"--add-gnu-debuglink={symbols}", jdk.libjvm)
    shutil.move(symbols, jdk.libjvm.parent)
    jvm = start_jvm(jdk=jdk)
    assert_traced(jvm, attach(jvm))

    with (jdk.libjvm.parent / symbols.name).open("ab") as changed:
        changed.write(b"\0")
    assert attach(jvm).stop()["symbols_wanted"]


@pytest.mark.parametrize("version", [17, INSTALLED])
def test_a_given_file_is_used_only_if_it_matches(start_jvm, attach, stripped, jdk):
    jvm = start_jvm(jdk=stripped[0])
    assert_traced(jvm, attach(jvm, "--symbols", jdk.libjvm))

    for wrong, cause in [(needed_jdk(11).libjvm, "does not match"), (stripped[0].libjvm, "no symbol table"),
                         (__file__, "not an ELF"), ("/no/such/file", "cannot read")]:
        result = run_tracer("-p", jvm.pid, "--symbols", wrong)
        assert result.returncode == 1 and cause in result.stderr
