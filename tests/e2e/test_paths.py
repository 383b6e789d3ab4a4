"""No path that we write costs a capture or a heap dump, and kill -9 leaves no stray file."""
import gzip
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness.footprint import status
from harness.process import Process
from harness.tracer import run_tracer, tracer_path
from harness.waiting import wait_until
from launchers import with_folder_bound

CAPTURE = gzip.decompress((Path(__file__).parents[1] / "fixtures/version-1.jleak.gz").read_bytes())
NAMINGS = {"itself": os.rename, "symlink": os.symlink, "hard link": os.link}


def assert_refused(result, cause, exit_status=1):
    assert result.returncode == exit_status and cause in result.stderr and "Tracing" not in result.stderr


def test_evidence_is_refused_under_any_name(start_jvm, tmp_path, new_folder):
    jvm, capture = start_jvm("-Xmx32m", f"-Dtag={tmp_path}"), tmp_path / "input.jleak"
    capture.write_bytes(CAPTURE)
    evidence = [("a capture", CAPTURE), ("a heap dump", jvm.dump_heap(tmp_path / "plain.hprof").read_bytes()),
                ("a heap dump", jvm.dump_heap(tmp_path / "packed.hprof.gz", "-gz=1").read_bytes())]
    commands = [["-p", jvm.pid, "-d", "1ms", "--events"], ["-p", jvm.pid, "-d", "1ms", "-o"], ["report", capture, "-o"],
                ["--all", "--match", f"tag={tmp_path}", "-d", "1ms", "-o"]]
    for kind, content in evidence:
        for give_name in NAMINGS.values():
            folder = new_folder("evidence")
            (folder / "original").write_bytes(content)
            give_name(folder / "original", folder / "out.json")
            for command in commands:
                assert_refused(run_tracer(*command, folder / "out.json"), f"is {kind}, which is never overwritten")
                assert (folder / "out.json").read_bytes() == content


def test_an_input_is_no_output(start_jvm, tmp_path):
    capture, symbols = tmp_path / "input.jleak", tmp_path / "libjvm.debug"
    capture.write_bytes(CAPTURE)
    symbols.write_text("symbols")
    (tmp_path / "out.txt").symlink_to(capture)
    os.link(symbols, tmp_path / "events")

    assert_refused(run_tracer("report", capture, "-o", capture), "never overwritten")
    assert_refused(run_tracer("report", capture, "-o", tmp_path / "out.txt"), "never overwritten")
    assert_refused(run_tracer("-p", start_jvm().pid, "--symbols", symbols, "--events", tmp_path / "events"),
                   "is the --symbols file", 2)
    assert (capture.read_bytes(), symbols.read_text()) == (CAPTURE, "symbols")


@pytest.mark.parametrize("option, cause", [("-o", "are one file"), ("--events", "cannot both write")])
@pytest.mark.parametrize("naming", ["symlink", "hard link"])
def test_one_file_takes_one_output(start_jvm, tmp_path, option, cause, naming):
    capture, other = tmp_path / "new.jleak", tmp_path / "other.txt"
    if naming == "hard link":
        capture.touch()
    NAMINGS[naming](capture, other)

    assert_refused(run_tracer("-p", start_jvm().pid, "-d", "1ms", "-o", capture, option, other), cause, 2)


def test_the_same_output_may_be_named_twice(start_jvm, tmp_path):
    twice = ["-o", tmp_path / "a.jleak", "-o", tmp_path / "a.json"] * 2

    assert run_tracer("-p", start_jvm().pid, "-d", "1ms", *twice).returncode == 0
    assert run_tracer("report", tmp_path / "a.jleak").returncode == 0


def test_a_name_that_another_trace_has_reserved_is_refused(start_jvm, running, tmp_path):
    capture, fifo, pid = tmp_path / "theirs.jleak", tmp_path / "fifo.txt", start_jvm().pid
    os.mkfifo(fifo)
    (tmp_path / "ours.json").symlink_to(capture)
    first = running.enter_context(Process([tracer_path(), "-p", pid, "-o", capture, "-o", fifo], tmp_path))
    first.await_line("Waiting for a reader")

    for option in "-o", "--events":
        assert_refused(run_tracer("-p", pid, "-d", "1ms", option, tmp_path / "ours.json"), "taken by another trace")
    assert capture.stat().st_size == 0


def pause(tracer):
    tracer.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: status(tracer.process.pid)["State"][0] == "T", "the tracer stops")


@pytest.mark.parametrize("option, name, arrive", [
    ("-o", "out.txt", os.rename), ("-o", "out.txt", shutil.copyfile), ("-o", "out.jleak", os.rename),
    ("-o", "out.jleak", shutil.copyfile), ("--events", "out", shutil.copyfile)])
def test_a_capture_that_arrives_during_the_trace_is_kept(start_jvm, attach, tmp_path, option, name, arrive):
    path, jvm = tmp_path / name, start_jvm()
    (tmp_path / "other").write_bytes(CAPTURE)
    tracer = attach(jvm, option, path)
    wait_until(lambda: name == "out.txt" or path.exists() and (name == "out" or path.stat().st_size), "it is written")
    pause(tracer)
    arrive(tmp_path / "other", path)
    tracer.process.send_signal(signal.SIGCONT)
    jvm.call("Resources.keep", 0, 5)
    tracer.stop(status=1)

    assert "never overwritten" in tracer.progress and path.read_bytes() == CAPTURE


def test_a_capture_that_arrives_before_the_first_event_is_kept(jdk, tmp_path):
    events, capture = tmp_path / "events", tmp_path / "old.jleak"
    capture.write_bytes(CAPTURE)
    result = run_tracer("--events", events, "--", "sh", "-c", f"ln {capture} {events}; exec {jdk.java} -version")

    assert result.returncode == 1 and "never overwritten" in result.stderr and capture.read_bytes() == CAPTURE


def test_a_capture_that_is_moved_away_is_written_anew(start_jvm, attach, tmp_path):
    capture = tmp_path / "trace.jleak"
    tracer = attach(start_jvm(), "-o", capture)
    wait_until(lambda: capture.stat().st_size, "it is written")
    capture.rename(tmp_path / "moved.jleak")
    tracer.stop()

    assert [run_tracer("report", path).returncode for path in tmp_path.glob("*.jleak")] == [0, 0]


def test_a_mounted_file_is_rewritten_in_place(start_jvm, tmp_path):
    inner, outer = tmp_path / "inner.jleak", tmp_path / "outer"
    inner.touch()
    outer.touch()
    result = run_tracer("-p", start_jvm().pid, "-d", "1s", "-i", "200ms", "-o", inner,
                        launcher=with_folder_bound(inner, outer))

    assert result.returncode == 0 and result.stdout.count("Pid ") > 1
    assert run_tracer("report", outer).returncode == 0 and not inner.stat().st_size


def test_a_tracer_that_is_killed_as_it_writes_leaves_no_other_file(start_jvm, attach, new_folder):
    folder, jvm = new_folder("outputs"), start_jvm("-Xmx256m")
    tracer = attach(jvm, "-i", "100ms", "-o", folder / "a.jleak", "-o", folder / "a.csv", "--objects")
    jvm.call("Resources.keep", 0, 100_000)
    wait_until(lambda: (folder / "a.csv").exists(), "each file is written")

    def is_writing():
        listing = subprocess.run(["find", f"/proc/{tracer.process.pid}/fd", "-lname", f"{folder}/*", "-not", "-lname",
                                  f"{folder}/a.*"], capture_output=True)
        return len(listing.stdout.split()) > 1  # the draft, and the stream on it

    def stop_in_a_write():
        if not is_writing():
            return False
        pause(tracer)
        return is_writing() or tracer.process.send_signal(signal.SIGCONT)

    wait_until(stop_in_a_write, "the tracer is caught in a write")
    tracer.process.kill()
    tracer.process.wait()

    assert sorted(os.listdir(folder)) == ["a.csv", "a.jleak"]
    assert run_tracer("report", folder / "a.jleak").returncode == 0
