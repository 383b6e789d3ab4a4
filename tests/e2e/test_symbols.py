"""A libjvm that is stripped of its symbols."""
import re
import shutil
import subprocess

import pytest

from cases import INSTALLED
from harness.needs import needed_jdk
from harness.tracer import run_tracer
from launchers import with_folder_bound
from reports import BLOCKER, RESOURCE, Counts, resource_counts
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

    assert report["sites"] == [] and {"class": RESOURCE, "count": 700} in report["finalizer_queue"]["older_than_attach"]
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
