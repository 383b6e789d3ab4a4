"""Whenever the tracer is killed or stopped, the JVM goes on unharmed. Whenever the JVM is killed, the tracer copes."""
import os
import random
import re
import signal
import time
from collections import Counter

import pytest

from cases import PAUSING_PAIRS, case
from harness.concurrent_modes import MODES
from harness.footprint import bpf_objects, code_of, status, still_loaded
from harness.jdk import COLLECTORS
from harness.tracer import Tracer
from harness.waiting import DEADLINE_S, wait_until
from reports import Counts, assert_exact, describe, losses, resource_counts, suspects
from scenarios import trace_in_shifts

SEED = int(os.environ.get("SAFETY_SEED", 1))
SETUPS = {f"{version}-{collector}": (version, [f"-XX:+Use{collector}GC"]) for version, collector in PAUSING_PAIRS}
SETUPS |= {name: (mode.version, mode.flags) for name, mode in MODES.items()}
PHASES = ("loading", "arming", "tracing", "collection", "detaching")
KILL, STOP = signal.SIGKILL, signal.SIGSTOP
EVERY_BLOW = [(blow, phase) for blow in (KILL, STOP) for phase in PHASES]
ROUTINE_BLOWS = [(KILL, "loading"), (KILL, "arming"), (KILL, "collection"), (KILL, "detaching"),
                 (STOP, "arming"), (STOP, "collection")]
ROUTINE_JVM_KILLS = [("8-Parallel", "arming"), ("21-G1", "collection")]
KEPT = 500


class Victim:
    """A busy JVM, whose log shows whether it is inside a collection."""

    def __init__(self, start_jvm, jdk, flags, folder):
        self._log = folder / "gc.log"
        logging = [f"-Xlog:gc,gc+start:file={self._log}"]
        if jdk.version == 8:
            logging = [f"-Xloggc:{self._log}", "-XX:+PrintGCDetails"]
        self.jvm = start_jvm(*flags, *logging, "-Xmx64m", "-Xmn8m")
        self.jvm.call("Digests.start")
        self.answers = self.jvm.call("Digests.await", 2)

    def open_collection(self):
        """The log so far, if it ends with the start of a collection or of a phase. JDK 8 leaves that line open."""
        log = self._log.read_text()
        last_line = log[log.rfind("\n", 0, -1) + 1:]
        return re.search(r"\[gc,start|Collection \([^)]*\)+$|GC [^\n]*\Z", last_line) and log


def await_moment(phase, tracer, victim, chance):
    """Returns the tracer's BPF objects, and a function that says whether the phase has lasted until it is called."""
    pid, held = tracer.process.pid, set()

    def holds(kind, count):
        held.update(bpf_objects(pid))
        return sum(known == kind for known, _ in held) >= count or "Tracing" in tracer.progress

    if phase in ("loading", "arming"):
        kind, count = ("prog" if phase == "loading" else "link"), chance.randint(1, 8)
        wait_until(lambda: holds(kind, count), f"the tracer is {phase}")
        return held, lambda: "Tracing" not in tracer.progress
    tracer.await_tracing()
    held = bpf_objects(pid)
    assert {kind for kind, _ in held} >= {"prog", "map", "link"} and still_loaded(held)
    victim.jvm.call("Resources.keep", 0, KEPT)
    time.sleep(chance.uniform(0, 1.2 if phase == "tracing" else 0.2))
    if phase == "collection":
        log = wait_until(victim.open_collection, "a collection is under way")
        return held, lambda: victim.open_collection() == log
    if phase == "detaching":
        tracer.process.send_signal(signal.SIGINT)
        time.sleep(chance.uniform(0, 0.1))
    return held, lambda: not tracer.text


@pytest.fixture
def start_tracer(running, new_folder):
    """Unlike `attach`, returns at once."""
    return lambda jvm: running.enter_context(Tracer(jvm.pid, [], new_folder("tracer")))


def assert_unloaded(held):
    wait_until(lambda: not still_loaded(held), "the tracer's programs, maps and links are gone")


def sit_out_a_stop(tracer, victim, phase):
    """The JVM allocates and collects while every thread of the tracer stands still. Then the trace ends normally."""
    pid = tracer.process.pid
    wait_until(lambda: tracer.process.poll() is not None or status(pid)["State"][0] == "T", "the tracer stops")
    held = bpf_objects(pid) if tracer.process.returncode is None else set()
    victim.jvm.call("Resources.keep", 1, KEPT)
    victim.jvm.call("Digests.await", 3)
    tracer.process.send_signal(signal.SIGCONT)
    if phase != "detaching":
        tracer.await_tracing()
        tracer.process.send_signal(signal.SIGINT)
    report = tracer.await_report()
    if phase in ("tracing", "collection"):
        assert resource_counts(report) == {0: Counts(live=KEPT), 1: Counts(live=KEPT)}
    assert losses(report).keys() <= {"frame_unknown", "queue_unread"}
    assert not suspects(report), describe(suspects(report))
    return held


@pytest.mark.parametrize("version, flags, blows", [
    pytest.param(*SETUPS["17-G1"], ROUTINE_BLOWS, id="routine"),
    *(case(*setup, EVERY_BLOW, id=name, is_routine=False) for name, setup in SETUPS.items())])
def test_a_killed_or_stopped_tracer_leaves_no_trace(start_jvm, start_tracer, jdk, tmp_path, capsys, flags, blows):
    chance, struck = random.Random(f"{SEED} {jdk.version} {flags}"), Counter()
    victim = Victim(start_jvm, jdk, flags, tmp_path)
    jvm, errors = victim.jvm, victim.jvm.errors
    original = code_of(jvm)

    def strike(blow, phase):
        tracer = start_tracer(jvm)
        held, has_lasted = await_moment(phase, tracer, victim, chance)
        tracer.process.send_signal(blow)
        is_hit = has_lasted()
        if blow == STOP:
            held |= sit_out_a_stop(tracer, victim, phase)
        tracer.process.wait(DEADLINE_S)
        assert_unloaded(held)
        wait_until(lambda: original.items() <= code_of(jvm).items(), "the JVM's code is as it was")
        for site in 0, 1:
            jvm.call("Resources.drop", site)
        assert jvm.call("Digests.await", 2) == victim.answers
        struck[f"{blow.name} {phase if is_hit else 'late'}"] += 1
        return is_hit

    for blow, phase in blows:
        is_brief = phase in ("loading", "arming", "detaching")  # a busy machine may let every try miss
        is_hit = any(strike(blow, phase) for _ in range(3 if is_brief else 20))
        assert is_hit or is_brief, f"no {blow.name} came in time for the {phase}"
    assert (jvm.exit(), jvm.errors, capsys.readouterr().out) == (0, errors, "")
    print(dict(struck))


@pytest.mark.parametrize("version, flags, phase", [
    case(*setup, phase, id=f"{name}-{phase}", is_routine=(name, phase) in ROUTINE_JVM_KILLS)
    for name, setup in SETUPS.items() for phase in PHASES])
def test_a_killed_jvm_ends_the_trace_cleanly(start_jvm, start_tracer, jdk, tmp_path, flags, phase):
    chance = random.Random(f"{SEED} {jdk.version} {flags} {phase}")
    victim = Victim(start_jvm, jdk, flags, tmp_path)
    tracer = start_tracer(victim.jvm)
    held, _ = await_moment(phase, tracer, victim, chance)
    victim.jvm.process.kill()
    tracer.process.wait(DEADLINE_S)

    assert_unloaded(held)
    if "Tracing" not in tracer.progress:
        assert tracer.process.returncode == 1 and "it ended while we were attaching" in tracer.progress
        return
    report = tracer.await_report()
    assert report["jvm_ended"] or phase == "detaching"
    assert not suspects(report), describe(suspects(report))
    if phase not in ("loading", "arming"):
        [counts] = resource_counts(report).values()
        assert (counts.live + counts.unknown, counts.queued, counts.freed) == (KEPT, 0, 0)


@pytest.mark.parametrize("collector", [case(collector, is_routine=collector == "G1") for collector in COLLECTORS])
def test_a_tracer_stays_exact_when_another_is_killed_and_a_third_stopped(start_jvm, attach, collector):
    jvm = start_jvm(f"-XX:+Use{collector}GC", "-Xmx64m", "-Xmn8m")
    killed, stopped, bystander = (attach(jvm, "--objects") for _ in range(3))
    jvm.call("Background.keep", 0, 5, 5)
    jvm.call("Background.discard", 1, 20, 5)
    jvm.call("Background.collectFully", 20)
    jvm.call("Heap.collectYoung", 5)
    stopped.process.send_signal(STOP)
    killed.process.kill()
    killed.process.wait(DEADLINE_S)
    jvm.call("Heap.collectYoung", 5)
    jvm.call("Background.stop")
    stopped.process.send_signal(signal.SIGCONT)
    jvm.call("Resources.finalizeDropped")

    census = jvm.call("Resources.census")
    for tracer in stopped, bystander:
        assert_exact(jvm, tracer.stop(), census)


@pytest.mark.parametrize("victim, moment", [
    pytest.param(victim, moment, marks=[pytest.mark.sweep] if moment else [])
    for victim in ("tracer", "jvm") for moment in range(5)])
def test_either_may_be_killed_while_the_sampling_probes_come_and_go(start_jvm, attach, victim, moment):
    code = {}

    def attach_to_known_code(jvm, *options):
        code.update(code_of(jvm))
        return attach(jvm, *options)

    jvm, tracer = trace_in_shifts(start_jvm, attach_to_known_code)
    time.sleep(random.Random(f"{SEED} {victim} {moment}").uniform(0, 2))
    held = bpf_objects(tracer.process.pid)
    if victim == "jvm":
        jvm.process.kill()
        assert tracer.await_report()["jvm_ended"]
    else:
        tracer.process.kill()
        made = jvm.call("Paced.made")
        wait_until(lambda: jvm.call("Paced.made") > made, "the JVM goes on")
        wait_until(lambda: code.items() <= code_of(jvm).items(), "the JVM's code is as it was")
    assert_unloaded(held)
