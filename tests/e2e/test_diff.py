"""`diff` answers "did my fix work?", whichever trace is the longer."""
import gzip
import re
import subprocess
import time
from pathlib import Path

import pytest

from cases import case
from harness.jvm import workload_classes
from harness.tracer import run_tracer

TESTS = Path(__file__).parents[1]
LONG_S, SHORT_S, BRIEF_S = 38, 27, 8


def diff(before, after, *options):
    """The first sentence, and all of it."""
    result = run_tracer("diff", before, after, *options)
    assert (result.returncode, result.stderr) == (0, "")
    return " ".join(result.stdout.split("\n\n")[0].split()), " ".join(result.stdout.split())


@pytest.fixture
def edited_classes(tmp_path):
    """Every line of Repairs.java has moved."""
    source = tmp_path / "Repairs.java"
    source.write_text("\n" * 100 + (TESTS / "workloads/Repairs.java").read_text())
    subprocess.run(["javac", "--release", "8", "-nowarn", "-cp", workload_classes(), "-d", tmp_path / "edited", source],
                   check=True)
    return f"{tmp_path / 'edited'}:{workload_classes()}"


@pytest.mark.parametrize("kind, name", [case("heap", "static workloads.Repairs.open", is_routine=True),
                                        case("descriptors", "descriptors", is_routine=True),
                                        case("threads", "threads", is_routine=False)])
def test_each_answer_on_traces_of_different_lengths(start_jvm, attach, edited_classes, tmp_path, kind, name):
    tracers = []

    def record(forgetful, *lengths, **options):
        jvm = start_jvm("-Xmx256m", "-XX:+UseSerialGC", **options)
        if forgetful is not None:
            jvm.call("Repairs.serve", kind, forgetful)
        captures = [tmp_path / f"{jvm.pid}-{seconds}.jleak" for seconds in lengths]
        tracers.extend(attach(jvm, "-d", f"{seconds}s", "-o", path) for seconds, path in zip(lengths, captures))
        return captures

    [long_leak] = record(1, LONG_S)
    long_fixed, short_fixed, brief_fixed = record(0, LONG_S, SHORT_S, BRIEF_S, classes=edited_classes)
    short_leak, brief_leak = record(1, SHORT_S, BRIEF_S, classes=edited_classes)
    [short_worse] = record(3, SHORT_S, classes=edited_classes)
    [idle] = record(None, SHORT_S)
    for tracer in tracers:
        tracer.await_report()

    for before, after, answer, reason in [
        (long_leak, short_fixed, "Fixed", "no longer"), (short_leak, long_fixed, "Fixed", "no longer"),
        (long_leak, short_leak, "Unchanged", "and now"), (short_leak, long_leak, "Unchanged", "and now"),
        (long_leak, short_worse, "Worse", "and now"), (short_worse, long_leak, "Slower, but still leaking", "and now"),
        (short_fixed, long_leak, "New leak", "did not before"), (long_fixed, short_leak, "New leak", "did not before"),
        (long_leak, brief_fixed, "Cannot tell", "too short"),
        (long_leak, brief_leak, "Cannot tell", "warm-up|may yet level off"),
        (long_leak, idle, "Cannot tell", "nearly idle"), (idle, long_leak, "Leaking", "may not be new"),
    ]:
        sentence, text = diff(before, after)
        assert sentence.startswith(f"{answer}: {name} ") and re.search(reason, sentence), text
        assert "#2" not in text or kind == "threads", text  # each kept Timer takes much of the heap too
    assert re.search(r"this line, before: leak, [^>]*; after: leak, [^>]*> at \S*acquire\(Repairs.java:1\d\d",
                     diff(long_leak, short_leak)[1])
    assert diff(long_fixed, short_fixed)[0].startswith("Nothing to compare")


@pytest.mark.sweep
def test_a_leak_that_only_pauses_is_never_fixed(start_jvm, attach, tmp_path):
    bursty, loaded, drained = (start_jvm("-Xmx256m") for _ in range(3))
    tracers = {}

    def record(name, jvm, seconds):
        tracers[name] = attach(jvm, "-d", f"{seconds}s", "-o", tmp_path / f"{name}.jleak")

    bursty.call("Outside.leakInBursts", "pipe", 20, 30)
    loaded.call("Repairs.serve", "heap", 1)
    drained.call("Repairs.serve", "heap", 1)
    record("bursts", bursty, 125)
    record("between", bursty, 26)
    record("loaded", loaded, 45)
    record("drained", drained, 45)
    time.sleep(15)
    drained.call("Background.stop")
    for tracer in tracers.values():
        tracer.await_report()

    for before, after in ("bursts", "between"), ("loaded", "drained"):
        sentence, text = diff(tmp_path / f"{before}.jleak", tmp_path / f"{after}.jleak")
        print(sentence)
        assert sentence.startswith("Cannot tell"), text


@pytest.fixture
def recorded(tmp_path):
    def unpack(name):
        [packed] = (TESTS / "fixtures").rglob(f"{name}.jleak.gz")
        (tmp_path / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
        return tmp_path / packed.stem
    return unpack


def test_a_recording_is_unchanged_from_itself(recorded):
    for packed in (TESTS / "fixtures").rglob("*.jleak.gz"):
        capture = recorded(packed.name.removesuffix(".jleak.gz"))
        status = run_tracer("report", capture, "--fail-on-leak").returncode
        sentence, text = diff(capture, capture)

        assert sentence.startswith({3: "Unchanged", 0: "Nothing", 1: ("Unchanged", "Nothing")}[status]), packed.name
        assert set(re.findall(r"#\d+ (\w+)", text)) <= {"unchanged"}, packed.name
