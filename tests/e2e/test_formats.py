"""The CSV, collapsed and pprof files agree with the JSON report of the same trace."""
import csv
import re
import shutil
import subprocess

import pytest

from harness.needs import leave_out
from harness.tracer import run_survey
from harness.waiting import DEADLINE_S
from reports import RESOURCE, sites_of, spelled_out


def total(report, *fields):
    return sum(site[field] for site in report["sites"] for field in fields)


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def pprof(path, *options):
    go = shutil.which("go") or leave_out("go is missing: run `sudo scripts/install-packages readers`")
    run = subprocess.run([go, "tool", "pprof", *options, path], capture_output=True, text=True, timeout=DEADLINE_S)
    assert (run.returncode, run.stderr) == (0, "")
    return run.stdout


@pytest.fixture
def trace(start_jvm, attach):
    """Returns the JSON report, and the names that must stay text."""
    def run(*options):
        jvm = start_jvm()
        tracer = attach(jvm, *options)
        jvm.call("Resources.discard", 2, 9)
        jvm.call("Resources.finalizeDropped")
        jvm.call("Blocker.block", "SLEEP")
        jvm.call("Resources.keep", 0, 30)
        jvm.call("Resources.discard", 1, 20)
        jvm.call("Resources.queueDropped")
        names = jvm.call("Exhibits.createWithMarkup")
        return tracer.stop(), names

    return run


def test_go_reads_the_profile_with_matching_totals(trace, tmp_path):
    path = tmp_path / "heap.pb.gz"
    report, names = trace("-o", path)

    raw = pprof(path, "-raw")
    assert "PeriodType: space bytes" in raw
    assert "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes[dflt]" in raw
    samples = [list(map(int, row)) for row in re.findall(r"^ *(\d+) +(\d+) +(\d+) +(\d+):", raw, re.M)]
    created, created_bytes, held, held_bytes = map(sum, zip(*samples))
    assert (created, held) == (total(report, "created"), total(report, "live", "queued"))
    assert created_bytes > held_bytes == total(report, "live_bytes", "queued_bytes")
    frame = sites_of(report, RESOURCE)[0]["stack"][-1]
    assert "{class}.{method} {file}:{line}".format(**frame) in raw
    assert spelled_out(names["class"]) in raw and "\x1b" not in raw

    top = pprof(path, "-top", "-sample_index=inuse_objects", "-nodefraction=0")
    assert re.search(rf"^ *50 .* {RESOURCE}$", top, re.M)


def test_go_reads_a_survey_with_each_path_as_a_stack(start_jvm, tmp_path):
    jvm, path = start_jvm("-Xmx256m"), tmp_path / "heap.pb.gz"
    jvm.call("Crowd.gather", 10_000)
    found, _ = run_survey(tmp_path, "heap", "-p", jvm.pid, "-o", path)
    top = pprof(path, "-top", "-cum", "-unit=B")

    assert f"of {found['reachable_bytes']}B total" in top
    assert re.search(rf" {found['holders'][0]['counted_bytes']}B .* static workloads.Crowd.orders$", top, re.M)


def test_sites_as_csv_and_collapsed_stacks(trace, tmp_path):
    report, names = trace("-o", tmp_path / "sites.csv", "-o", tmp_path / "sites.collapsed")

    rows = read_csv(tmp_path / "sites.csv")
    fields = "verdict source created live queued freed unknown live_bytes queued_bytes".split()
    assert [[row[field] for field in fields] for row in rows] == \
        [[str(site[field]) for field in fields] for site in report["sites"]]
    assert "'" + spelled_out(names["class"]) in [row["class"] for row in rows]

    lines = [line.rsplit(" ", 1) for line in (tmp_path / "sites.collapsed").read_text("utf-8").splitlines()]
    assert sum(int(count) for _, count in lines) == total(report, "live_bytes", "queued_bytes")
    assert len(dict(lines)) == len(lines)
    assert spelled_out(names["class"]) in [stack.split(";")[-1] for stack, _ in lines]


def test_objects_as_csv(trace, tmp_path):
    report, names = trace("--objects", "-o", tmp_path / "objects.csv")

    rows = read_csv(tmp_path / "objects.csv")
    assert [(int(row["id"]), row["address"], row["state"]) for row in rows] == \
        [(entry["id"], entry["address"], entry["state"]) for site in report["sites"] for entry in site["objects"]]
    assert all(0 <= float(row["born_seconds"]) <= report["duration_seconds"] for row in rows)
    assert "'" + spelled_out(names["class"]) in [row["class"] for row in rows]
    assert "'" + spelled_out(names["thread"], "\x1b\n;") in [row["thread"] for row in rows]
