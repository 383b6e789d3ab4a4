"""A running workload. tests/workloads/Driver.java is the other end."""
import json
import os
import re
import select
import subprocess
from pathlib import Path

from harness.gc_log import GcLog
from harness.waiting import DEADLINE_S


def workload_classes():
    return Path(os.environ["JLEAKBPF_WORKLOADS"])


def _as_source_spells(name):
    primitives = dict(zip("BCDFIJSZ", "byte char double float int long short boolean".split()))
    element = name.lstrip("[")
    dimensions = len(name) - len(element)
    return (primitives.get(element, element[1:-1]) if dimensions else element) + "[]" * dimensions


class Jvm:
    def __init__(self, jdk, flags, folder, log_gc=False, launcher=(), classes=None):
        """`launcher` is a command that runs its arguments, in a namespace for example."""
        self.jdk, self.flags = jdk, list(flags)
        self._errors = folder / "jvm.err"
        if log_gc:
            self.gc_log = GcLog(folder / "gc.log")
            self.flags += self.gc_log.flags(jdk)
        command = [*launcher, jdk.java, *self.flags, "-cp", classes or workload_classes(), "workloads.Driver"]
        with self._errors.open("w") as errors:
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors,
                                            cwd=folder, bufsize=0)
        self.pid = self.process.pid
        self._unread = b""
        self.await_start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()

    def await_start(self):
        self._reply("its start")

    def call(self, command, *arguments):
        """Runs a public static method of a workload, such as "Heap.retain", and returns its result."""
        line = " ".join(map(str, [command, *arguments]))
        self.process.stdin.write(f"{line}\n".encode())
        return self._reply(line)

    def exit(self):
        """Lets the program end by itself, and returns its status."""
        self.process.stdin.close()
        return self.process.wait(DEADLINE_S)

    @property
    def errors(self):
        return self._errors.read_text(errors="replace")

    def dump_heap(self, path, *options):
        subprocess.run([self.jdk.home / "bin/jcmd", str(self.pid), "GC.heap_dump", *options, path], check=True,
                       stdout=subprocess.DEVNULL, timeout=DEADLINE_S)
        return path

    def histogram(self):
        """{class: (objects, bytes)} after a full collection, without the gaps that a collector has filled."""
        text = subprocess.run([self.jdk.home / "bin/jcmd", str(self.pid), "GC.class_histogram"], check=True,
                              capture_output=True, text=True, timeout=DEADLINE_S).stdout
        classes = {}
        for objects, size, name in re.findall(r"^ *\d+: +(\d+) +(\d+) +(\S+)", text, re.M):
            before = classes.get(_as_source_spells(name), (0, 0))
            classes[_as_source_spells(name)] = before[0] + int(objects), before[1] + int(size)
        return {name: amount for name, amount in classes.items() if not name.startswith("jdk.internal.vm.Filler")}

    def read_memory(self, address, size):
        with open(f"/proc/{self.pid}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, address)

    def _reply(self, to):
        while True:
            while b"\n" not in self._unread:
                assert select.select([self.process.stdout], [], [], DEADLINE_S)[0], f"the JVM hangs in {to}"
                received = self.process.stdout.read(1 << 20)
                assert received, f"the JVM ended in {to}: {self.errors[-2000:]}"
                self._unread += received
            line, self._unread = self._unread.split(b"\n", 1)
            if line.startswith(b"REPLY "):
                return json.loads(line.removeprefix(b"REPLY "))
            print(line.decode(errors="replace"))
