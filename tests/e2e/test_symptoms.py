"""Runs the commands of the README and the symptom page as they are written, on a shop that has each bug in turn."""
import os
import re
import subprocess
import uuid
from pathlib import Path

import pytest

from harness.manual import CHECKOUT, examples
from harness.needs import leave_out
from harness.process import Process
from harness.tracer import tracer_path
from harness.waiting import wait_until
from launchers import NOBODY, as_nobody, only_child

README, SYMPTOMS = examples("README.md"), examples("docs/symptoms.md")
SHOP, DEMO = CHECKOUT / "tests/workloads/shop", CHECKOUT / "demo"
LONGEST_COMMAND_S = 660


def marked_line(sources, comment):
    """As a stack prints the place of the one line that has this comment."""
    [place] = [f"({path.name}:{number})" for path in sources.glob("*.java")
               for number, line in enumerate(path.read_text().splitlines(), 1) if f"// {comment}" in line]
    return place


class Host:
    """A pid namespace in which jleakbpf is installed, so that the commands can find no JVM but the test's."""

    def __init__(self, running, new_folder, folder, jdk):
        self._running, self._new_folder, self.folder, self._jdk = running, new_folder, folder, jdk
        os.chown(folder, NOBODY, NOBODY)
        script = 'mount -t tmpfs -o mode=755 none /usr/local/bin; cp "$0" /usr/local/bin; echo up; exec sleep infinity'
        init = self._start(["unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-ec", script, tracer_path()])
        init.wait_until(lambda: init.text, "the namespace is ready")
        self._init = only_child(init.process.pid)
        self._enter = ["nsenter", f"--target={self._init}", "--pid", "--mount", f"--wdns={folder}",
                       "env", "PATH=/usr/local/bin:/usr/bin"]

    def _start(self, command):
        return self._running.enter_context(Process(command, self._new_folder("process")))

    def start(self, *command):
        return self._start([*self._enter, *command])

    def start_shop(self, bug, *flags, sources=SHOP, launcher=()):
        classes = self._new_folder("classes")
        subprocess.run(["javac", "-d", classes, *sources.glob("*.java")], check=True, capture_output=True)
        subprocess.run(["jar", "cfe", self.folder / "shop.jar", "com.acme.shop.Shop", "-C", classes, "."], check=True)
        # The demo ends with its standard input.
        shop = self.start(*launcher, *as_nobody(), "bash", "-c", 'exec "$@" < <(sleep infinity)', "bash",
                          self._jdk.java, *(flags or ["-Xmx512m"]), "-jar", "shop.jar", bug)
        shop.wait_until(lambda: "The shop is open" in shop.text, "the shop is open")
        return shop

    def stop_shop(self, shop):
        subprocess.run(["kill", str(only_child(shop.process.pid))], check=True)
        shop.process.wait()

    def run(self, example):
        """Returns the output on one line. A command without sudo runs without privileges."""
        user = [] if example.command.startswith("sudo ") else as_nobody()
        result = subprocess.run([*self._enter, *user, "sh", "-c", example.command], capture_output=True, text=True,
                                timeout=LONGEST_COMMAND_S)
        print(f"$ {example.command}\n{result.stdout}")
        assert result.returncode == 0, result.stderr
        assert example.is_borne_out_by(result.stdout), f"the manual shows:\n{example.shown}"
        return " ".join(result.stdout.split())


@pytest.fixture
def host(running, new_folder, public_folder, jdk):
    return Host(running, new_folder, public_folder, jdk)


@pytest.fixture
def in_container_cgroup(running):
    """A launcher that joins a cgroup of 1 GiB, under our own, whose container id begins as the example's does."""
    ours = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    top, limit = (f"/sys/fs/cgroup/memory{ours['memory']}", "memory.limit_in_bytes") if "memory" in ours else (
        "/sys/fs/cgroup", "memory.max")
    if not os.access(top, os.W_OK):
        leave_out("cgroups cannot be made")
    group = Path(top, f"docker-{('3f4c9a1b2d7e' + uuid.uuid4().hex * 2)[:64]}.scope")
    group.mkdir()
    running.callback(group.rmdir)
    running.callback(wait_until, lambda: not (group / "cgroup.procs").read_text(), "the cgroup is empty")
    (group / limit).write_text(str(1 << 30))
    return ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', group]


def first_sentence(text):
    return text.split(" Pid ")[0]


def blames_the_pending_orders(text):
    return re.match(f"Leak: .*Orders.PENDING .*{re.escape(marked_line(SHOP, 'leaks: heap'))}", first_sentence(text))


def test_no_section_with_commands_lacks_a_test():
    assert list(README) == ["jleakbpf", "Record once, study anywhere"]
    assert list(SYMPTOMS) == ["From symptom to command", "The heap is full", "Did the fix work?",
                              "The container is killed", "Too many open files", "The finalizer is stuck",
                              "Last night's dump"]


def test_the_readmes_first_screen(host):
    trace, *building = README["jleakbpf"]
    assert all(example.command.startswith("sudo make ") for example in building)  # fresh-debian-test runs these
    host.start_shop("heap")

    assert blames_the_pending_orders(host.run(trace))


@pytest.mark.sweep
def test_recording_and_converting(host):
    record, convert = README["Record once, study anywhere"]
    host.start_shop("heap")

    assert blames_the_pending_orders(host.run(record)) and blames_the_pending_orders(host.run(convert))
    assert "Orders.PENDING" in (host.folder / "incident.html").read_text()


@pytest.mark.sweep
def test_a_full_heap_and_its_fix(host):
    listing, doctor = SYMPTOMS["From symptom to command"]
    survey, trace = SYMPTOMS["The heap is full"]
    trace_again, diff = SYMPTOMS["Did the fix work?"]
    shop = host.start_shop("heap")

    assert re.search(r"shop\.jar .* yes$", host.run(listing))
    assert "accepts the probes" in host.run(doctor)
    assert re.search("Catalog.PAGES, with .* in 20,000 entries", first_sentence(host.run(survey)))
    assert blames_the_pending_orders(host.run(trace))

    host.stop_shop(shop)
    host.start_shop("none")
    assert host.run(trace_again).startswith("No suspect")
    assert re.match("Fixed: .*Orders.PENDING", host.run(diff))


@pytest.mark.sweep
def test_a_container_that_outgrows_its_limit(in_container_cgroup, host):
    trace, convert = SYMPTOMS["The container is killed"]
    host.start_shop("native", "-Xmx128m", launcher=in_container_cgroup)
    text = host.run(trace)

    assert marked_line(SHOP, "leaks: native") in first_sentence(text) and "limit on memory" in first_sentence(text)
    assert re.search(r"Process memory: [\d.]+ MB of 1.1 GB", text)
    assert first_sentence(host.run(convert)) == first_sentence(text)
    assert "Feeds" in (host.folder / "container.html").read_text()


@pytest.mark.sweep
def test_too_many_open_files(host):
    [trace] = SYMPTOMS["Too many open files"]
    host.start_shop("files", launcher=["prlimit", "--nofile=4096"])
    verdict = first_sentence(host.run(trace))

    assert marked_line(SHOP, "leaks: files") in verdict and "limit on open files" in verdict


@pytest.mark.sweep
def test_a_stuck_finalizer(host):
    [trace] = SYMPTOMS["The finalizer is stuck"]
    host.start_shop("", sources=DEMO)
    verdict = first_sentence(host.run(trace))

    assert "is stuck" in verdict and marked_line(DEMO, "never committed") in verdict


@pytest.mark.sweep
def test_last_nights_dump(host):
    alone, joined = SYMPTOMS["Last night's dump"]
    shop = host.start_shop("heap", "-Xmx56m", "-XX:+HeapDumpOnOutOfMemoryError", "-XX:HeapDumpPath=java_pid4242.hprof")
    night = host.start("jleakbpf", "-o", "night.jleak")
    assert night.process.wait(LONGEST_COMMAND_S) == 0 and "OutOfMemoryError" in shop.progress

    assert "Orders.PENDING" in first_sentence(host.run(alone))
    assert "Orders.PENDING" in (host.folder / "dump.html").read_text()
    assert re.search(f"{re.escape(marked_line(SHOP, 'leaks: heap'))}.* held by .*Orders.PENDING", host.run(joined))
