"""Makes the seeds of each fuzzer, and runs one after another. Findings are kept beside the programs."""
import argparse
import os
import random
import re
import signal
import sqlite3
import struct
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from dump_seed import ITEMS, small_dump
from harness.jdk import find_jdk, installed_jdk
from harness.jvm import Jvm
from harness.tracer import Tracer

SUBJECTS = [(8, "Parallel"), (11, "Serial"), (17, "G1"), (21, "Z"), (25, "Shenandoah"), (25, "Z")]
COMPILED_FRAMES = ["-Xcomp", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,workloads.Blocker::*",
                   "-XX:CompileCommand=compileonly,java.io.BufferedReader::*"]
ORDER_BYTES = 12  # of an order in overlay.c, and an edit in fuzz_capture.c
QUARANTINE_MB = 16  # more than an input frees; with the default of 256, each allocation is of cold memory
SITES_KEPT, HOLDERS_KEPT = 8, 4
SET_EDGE, FIRST_EDGES = 3, (0, 2, 3, 7)  # edits that give a whole column NULL, -1, INT_MAX or 9e35
WITH_CLASS_FILTER = 0x80


def random_orders(count):
    return [random.randbytes(1 + ORDER_BYTES * random.randint(0, 6)) for _ in range(count)]


def start_incident(running, jdk, flags, folder, trace=lambda jvm: None):
    jvm = running.enter_context(Jvm(jdk, ["-Xmx64m", *flags], Path(tempfile.mkdtemp(dir=folder))))
    jvm.call("Handles.prepare")
    tracer = trace(jvm)
    jvm.call("Blocker.block", "SLEEP")
    jvm.call("Handles.keep", "buffer", 2)
    jvm.call("Handles.keep", "inflater", 2)
    jvm.call("Resources.keep", 0, 3)
    jvm.call("Resources.discard", 1, 5)
    jvm.call("Resources.queueDropped")
    return jvm, tracer


def stopped_jvms(running, folder):
    subjects = [(jdk, collector) for version, collector in SUBJECTS if (jdk := find_jdk(version))]
    pids = []
    for jdk, collector in subjects or [(installed_jdk(), "G1")]:
        jvm, _ = start_incident(running, jdk, [f"-XX:+Use{collector}GC", *COMPILED_FRAMES], folder)
        jvm.process.send_signal(signal.SIGSTOP)
        pids.append(str(jvm.pid))
    return random_orders(60), {"FUZZ_PIDS": " ".join(pids)}


def small_capture(running, folder):
    capture = folder / "seed.jleak"

    def trace(jvm):
        tracer = running.enter_context(Tracer(jvm.pid, ["-o", capture, "--objects"], folder))
        tracer.await_tracing()
        return tracer

    jvm, tracer = start_incident(running, installed_jdk(), ["-Xmn4m"], folder, trace)
    jvm.dump_heap(folder / "unused.hprof")
    tracer.stop()
    jvm.process.kill()
    with closing(sqlite3.connect(capture, isolation_level=None)) as database:
        for column, kept in ("site", SITES_KEPT), ("holder", HOLDERS_KEPT):
            for table, in database.execute("SELECT s.name FROM sqlite_schema s, pragma_table_info(s.name) c "
                                           "WHERE s.type = 'table' AND c.name = ?", [column]).fetchall():
                database.execute(f"DELETE FROM {table} WHERE {column} >= {kept}")
        # What so short a run lacks.
        database.executescript("""
            UPDATE sites SET verdict = 'leak', unconfirmed_because = NULL, growth_bytes_per_second = 9 WHERE site = 3;
            UPDATE sites SET verdict = 'unconfirmed', unconfirmed_because = 'few_samples' WHERE site = 4;
            INSERT INTO constructors (jvm, site, signature, count) VALUES (0, 0, '(I)V', 1);
            INSERT INTO unmatched_globs (jvm, glob, near_miss, nearest_class) VALUES (0, 'B', 'package', 'a.B');
            INSERT INTO queued_without_site (jvm, class, count) VALUES (0, 'a.B', 2);
            DELETE FROM survey_classes WHERE rowid > 8;
            UPDATE holders SET verdict = 'leak', unconfirmed_because = NULL, shares_with = 0 WHERE holder = 0;
            INSERT INTO losses (jvm, reason, count) VALUES (0, 'unheard_of', 1);
            VACUUM""")
        [columns] = database.execute("SELECT count(*) FROM sqlite_schema s, pragma_table_info(s.name)").fetchone()
    edges = [struct.pack("<BHBBq", random.randrange(WITH_CLASS_FILTER), column, 0, SET_EDGE, edge)
             for column in range(columns) for edge in random.sample(FIRST_EDGES, 2)]
    return edges + random_orders(40), {"FUZZ_CAPTURE": str(capture)}


def dumps(*_):
    """None is gzipped: it would stand in for the plain one, and no mutation of it gets past zlib."""
    return [small_dump(), *(small_dump([item]) for item in range(ITEMS))], {}


def placements(*_):
    container = "0123456789abcdef" * 4
    cgroups = [f"0::/kubepods.slice/cri-containerd-{container}.scope\n", f"3:cpu:/\n2:pids:/docker/{container}/a\n"]
    return [f"{text}\0shop-1_prod_app-{container}.log".encode() for text in cgroups], {}


# Each gives the seeds and the environment. Fuzzers with the same one share its result.
PREPARATIONS = {"fuzz_vmstructs": stopped_jvms, "fuzz_metadata": stopped_jvms, "fuzz_survey": stopped_jvms,
                "fuzz_capture": small_capture, "fuzz_hprof": dumps, "fuzz_placement": placements}


def fuzz(program, seeds, environment, seconds):
    corpus, log = program.with_suffix(".corpus"), program.with_suffix(".log")
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    command = [program, corpus, f"-max_total_time={seconds}", f"-max_len={4 * max(map(len, seeds))}", "-timeout=10",
               "-malloc_limit_mb=256", f"-artifact_prefix={program}-", "-print_coverage=1", "-len_control=0"]
    with log.open("w") as output:
        status = subprocess.run(command, stderr=output, env={
            **os.environ, **environment, "G_SLICE": "always-malloc", "G_DEBUG": "fatal-warnings",
            "UBSAN_OPTIONS": "print_stacktrace=1", "ASAN_OPTIONS": f"quarantine_size_mb={QUARANTINE_MB}"}).returncode
    text = log.read_text(errors="replace")
    done = re.search(r"^#(\d+)\s+DONE\s+cov: (\d+)", text, re.M)
    if status == 0 and done:
        print(f"{program.name}: {done[1]} runs reached {done[2]} edges; see {log}", flush=True)
    else:
        print(*[line for line in text.splitlines() if not re.match(r"#\d|(UN)?COVERED|  UNCOVERED", line)][-80:],
              f"{program.name}: FAILED; see {log}", sep="\n", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="for each fuzzer")
    parser.add_argument("programs", nargs="+", type=Path)
    options = parser.parse_args()
    prepared, passed = {}, True
    with tempfile.TemporaryDirectory(prefix="jleakbpf-fuzz-") as folder, ExitStack() as running:
        for program in options.programs:
            prepare = PREPARATIONS[program.name]
            if prepare not in prepared:
                prepared[prepare] = prepare(running, Path(folder))
            passed &= fuzz(program.resolve(), *prepared[prepare], options.seconds)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
